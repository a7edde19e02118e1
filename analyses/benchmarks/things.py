"""THINGS through the command line, and nine times as many trials simulated from that fit."""

import subprocess
import sys
import threading
import timeit
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

import numpy as np
import psutil

import bayessim as bs
from analyses.benchmarks.real_data import described, timed
from bayessim.backend.build import build
from bayessim.backend.run import runner
from bayessim.embedding.search.starts import points_from, sampling_init

SIMULATED_TRIALS = 4_700_000


@contextmanager
def peak_memory(itself: bool) -> Iterator[list[int]]:
    """Samples the resident bytes of this process's descendants together, and perhaps its own."""
    samples, done, me = [0], threading.Event(), psutil.Process()

    def watch() -> None:
        while not done.wait(0.1):
            with suppress(psutil.Error):
                processes = [me] * itself + me.children(recursive=True)
                samples.append(sum(process.memory_info().rss for process in processes))

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield samples
    finally:
        done.set()
        thread.join()


def real(options: Namespace) -> dict:
    """The time includes starting Python, reading the file and saving the fit."""
    folder, saved = options.data / "things", options.fits / "things.nc"
    command = [sys.executable, "-m", "bayessim", "fit", folder / "train.csv.gz", "-o", saved]

    def fit() -> int:
        with peak_memory(itself=False) as samples:
            subprocess.run([*command, "--seed", "1", "--progress"], check=True)
        return max(samples)

    peak, times = timed(options, fit)
    found, test = bs.load(saved), bs.read_trials(folder / "test.csv.gz")
    accuracy = round(found.score(test).loc["all", "accuracy"], 4)
    return described(found, test) | times | {"accuracy": accuracy, "peak_gb": round(peak / 1e9, 2)}


def gradient_ms(fit: bs.Fit) -> float:
    study = fit.specification
    program = build(study.source)
    last = fit.predictor.take(fit.late_draws(1))
    init = sampling_init(study, *points_from(last, study, np.random.default_rng(0)))
    with runner(program, study.data) as stan, stan.worker() as worker:
        position = worker.checked_position(init)
        steps = partial(worker.leapfrog, position, 0 * position, 0 * position, 25)
        return 1000 * min(timeit.repeat(steps, number=1, repeat=3)) / 25


def simulated(options: Namespace) -> dict:
    """Needs the fit that `real` saves. The short fit starts from it, and ends with its verdict."""
    with peak_memory(itself=True) as samples:
        source = bs.load(options.fits / "things.nc")
        shown = bs.random_displays(source.stimuli, SIMULATED_TRIALS, odd_one_out=True, seed=1)
        trials = source.simulate(shown, seed=1)
        del shown
        fit = source.model.fit(trials, seed=1, start=source, chains=2, warmup=50, draws=20)
    small, large = gradient_ms(source), gradient_ms(fit)
    return {
        "peak_gb": round(max(samples) / 1e9, 2),
        "seconds": round(fit.info["seconds"]),
        "axes": [each.posterior.sizes["dimension"] for each in (source, fit)],
        "gradient_ms": [round(small, 1), round(large, 1)],
        "gradient_ratio": round(large / small, 2),
    }

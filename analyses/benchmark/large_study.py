"""Time and memory at ten times the bird study's size."""

import threading
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np
import pandas as pd
import psutil

import bayessim as bs
from analyses.benchmark.speed import step_seconds

MODEL = bs.Model(max_dimensions=12)


def study(n_stimuli: int, n_trials: int) -> bs.Trials:
    """The bird study's mix of trial types, at 40 trials a participant."""
    rng = np.random.default_rng(n_stimuli)
    coordinates = pd.DataFrame(rng.normal(0, 0.2, (n_stimuli, 3)))
    subject = bs.VirtualSubject(
        coordinates, bs.Exponential(tau=1, beta=10, gamma=0.001), lapse=0.05
    )
    large = round(0.54 * n_trials)
    table = pd.concat(
        [
            bs.random_displays(subject.stimuli, large, seed=rng),
            bs.random_displays(
                subject.stimuli, n_trials - large, n_references=2, n_select=1, seed=rng
            ),
        ]
    )
    return subject.respond(table.assign(participant=np.arange(n_trials) // 40), seed=rng)


def size(trials: bs.Trials) -> int:
    """Trials plus distinct pairs."""
    pairs = [
        np.sort(np.stack(trials.option_pairs(rows), axis=-1).reshape(-1, 2), axis=1)
        for _, rows in trials.by_type()
    ]
    return len(trials) + len(np.unique(np.concatenate(pairs) @ [len(trials.stimuli), 1]))


@contextmanager
def peak_memory() -> Iterator[list[int]]:
    """Samples the resident bytes of this process and its children together."""
    samples, done, me = [0], threading.Event(), psutil.Process()

    def watch() -> None:
        while not done.wait(0.05):
            with suppress(psutil.Error):
                samples.append(sum(p.memory_info().rss for p in (me, *me.children())))

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield samples
    finally:
        done.set()
        thread.join()


def run(options: Namespace) -> dict:
    small, large = study(208, 16_000), study(2000, 160_000)
    with peak_memory() as samples:
        fit = MODEL.fit(large, seed=1, chains=2, warmup=50, draws=50, thin=1, max_tree_depth=3)
        fit.log_predictive(large)
        fit.similarity()
    short = {"max_tree_depth": 4, "check": False}
    seconds = {
        "small": step_seconds(MODEL, small, (2, 200), **short),
        "large": step_seconds(MODEL, large, (2, 60), start=fit, **short),
        "large, two threads": step_seconds(MODEL, large, (2, 60), start=fit, cores=2, **short),
    }
    return {
        "ms": {name: round(1000 * value, 2) for name, value in seconds.items()},
        "time_ratio": round(seconds["large"] / seconds["small"], 1),
        "size_ratio": round(size(large) / size(small), 1),
        "gain_from_two_threads": round(seconds["large"] / seconds["large, two threads"], 2),
        "peak_gb": round(max(samples) / 1e9, 2),
    }

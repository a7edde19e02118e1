"""The time of one gradient of plain.stan, the unit in which speed is stated."""

import shutil
import statistics
import time
from functools import cache
from pathlib import Path

import cmdstanpy

import bayessim as bs
from analyses.folders import OUTPUT


@cache
def _program() -> cmdstanpy.CmdStanModel:
    OUTPUT.mkdir(exist_ok=True)
    return cmdstanpy.CmdStanModel(
        stan_file=shutil.copy2(Path(__file__).with_name("plain.stan"), OUTPUT)
    )


def gradient_seconds(trials: bs.Trials, dimensions: int = 3, repeats: int = 1) -> float:
    """One measurement can be a quarter off, so a figure that rests on it takes several."""
    return statistics.median(_step_seconds(trials, dimensions) for _ in range(repeats))


def _step_seconds(trials: bs.Trials, dimensions: int) -> float:
    """The marginal time of a leapfrog step, so that start-up does not count."""
    data = {
        "n_stimuli": len(trials.stimuli),
        "n_dimensions": dimensions,
        "n_trials": len(trials),
        "shown": trials.shown + 1,
        "n_references": trials.per_row("n_references"),
        "n_select": trials.per_row("n_select"),
    }
    program, seconds, steps = _program(), [], []
    for draws in (2, 12):
        began = time.perf_counter()
        run = program.sample(
            data,
            chains=1,
            seed=1,
            inits=0.5,
            iter_warmup=0,
            iter_sampling=draws,
            adapt_engaged=False,
            step_size=1e-5,
            max_treedepth=4,
            show_progress=False,
        )
        seconds.append(time.perf_counter() - began)
        steps.append(run.method_variables()["n_leapfrog__"].sum() + draws)  # and one to begin each
    return (seconds[1] - seconds[0]) / (steps[1] - steps[0])

"""The marginal time of `fit()` for each leapfrog step on the bird data, against the baseline."""

import time
from argparse import Namespace

import numpy as np

import bayessim as bs
from analyses.benchmarks.baseline import gradient_seconds


def step_seconds(model: bs.Model, trials: bs.Trials, draws: tuple[int, int], **options) -> float:
    """Two fits with one seed share their warm-up. The rest is sampling, output and diagnosis."""
    options = {"seed": 1, "chains": 1, "cores": 1, "warmup": 50, "thin": 1} | options
    seconds, steps = [], []
    for count in draws:
        began = time.perf_counter()
        fit = model.fit(trials, draws=count, progress=False, **options)
        seconds.append(time.perf_counter() - began)
        steps.append(int(fit.idata["sample_stats"]["n_steps"].sum()))
    return (seconds[1] - seconds[0]) / (steps[1] - steps[0])


def run(options: Namespace) -> dict:
    trials = bs.read_trials(options.data / "birds16.csv")
    table = trials.to_frame()
    grouped = bs.read_trials(table.assign(group=np.array(["a", "b"])[trials.participant % 2]))
    unranked = bs.read_trials(table.assign(ranked=False))

    def plain(kernel: str | bs.Kernel = "exponential") -> bs.Model:
        return bs.Model(kernel, 3, attention="group", lapse=False)

    cases = {
        "default": (bs.Model(), trials),
        "shared attention": (bs.Model(attention="group"), trials),
        "exponential": (plain(), trials),
        "student_t": (plain("student_t"), trials),
        "heavy_tailed": (plain("heavy_tailed"), trials),
        "unranked": (plain(), unranked),
        "two groups": (plain(), grouped),
        "lapses and sharpness": (bs.Model(dimensions=3, attention="group"), trials),
        "free rho": (plain(bs.Exponential(rho=bs.LogNormal(0.7, 0.3))), trials),
    }
    plain().fit(trials[:200], chains=1, draws=20, warmup=50)  # builds and imports are not timed
    results, before = {}, gradient_seconds(trials)
    for name, (model, data) in cases.items():
        ours, after = (
            step_seconds(model, data, (20, 320)),
            gradient_seconds(trials),
        )
        baseline, before = (before + after) / 2, after
        results[name] = {
            "ms": round(1000 * ours, 3),
            "baseline_ms": round(1000 * baseline, 1),
            "times_faster": round(baseline / ours, 1),
        }
    return results

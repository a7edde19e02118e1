"""The designer's speed, as ratios of CPU time within one run, and its memory.

python -m analyses.benchmarks.design_benchmark DATA_FOLDER
"""

import argparse
import itertools
import os
import resource
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import entr

import bayessim as bs
from analyses.experiments.experiment_2 import KERNEL, MODEL
from analyses.experiments.experiment_runs import SAMPLER
from analyses.folders import RESULTS


def cpu_seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The least of some runs, with child processes."""

    def now() -> float:
        return time.process_time() + sum(os.times()[2:4])

    times = []
    for _ in range(repeats):
        began = now()
        work()
        times.append(now() - began)
    return min(times)


def enumerated_gain(fit: bs.Fit, displays: pd.DataFrame) -> np.ndarray:
    """Eq. 14 over all 56 outcomes, vectorised, with each distinct pair's similarity found once."""
    pairs = displays.melt("query", [f"ref{r}" for r in range(1, 9)])[["query", "value"]]
    index, distinct = pd.factorize(pd.MultiIndex.from_frame(pairs))
    draws = fit.similarity_draws(distinct).values.reshape(-1, len(distinct)).T.copy()
    first, second = np.transpose(list(itertools.permutations(range(8), 2)))
    gains = []
    for part in np.array_split(index.reshape(8, -1), len(displays) // 50, axis=1):
        s = draws[part]
        total = s.sum(axis=0)
        p = s[first] / total * s[second] / (total - s[first])
        gains.append(entr(p.mean(axis=2)).sum(axis=0) - entr(p).sum(axis=0).mean(axis=1))
    return np.concatenate(gains)


def candidate_sets(stimuli: list[str], queries: int) -> pd.DataFrame:
    """What the paper's heuristic scores: all 495 sets of 8 among 12 candidates, for each query."""
    rng, rows = np.random.default_rng(0), []
    for _ in range(queries):
        query, *candidates = rng.choice(stimuli, 13, replace=False)
        rows += [(query, *chosen) for chosen in itertools.combinations(candidates, 8)]
    names = ["query", *(f"ref{r}" for r in range(1, 9))]
    return pd.DataFrame(rows, columns=names).assign(n_select=2, ranked=True)


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("data", type=Path, help="the folder of birds16_truth.csv")
    arguments.add_argument("--publish", action="store_true", help="put the table in results/")
    options = arguments.parse_args()
    truth = pd.read_csv(options.data / "birds16_truth.csv", index_col="stimulus")
    subject, stimuli = bs.VirtualSubject(truth, KERNEL), list(truth.index)
    trials = subject.respond(bs.design_trials(stimuli, 2000, seed=1), seed=1)
    fit = MODEL.fit(trials, seed=1, draws=500, warmup=100, **SAMPLER)

    rows = {}
    for name, displays in (
        ("score 4,950 candidate sets", candidate_sets(stimuli, 10)),
        ("score 4,950 random displays", bs.random_displays(stimuli, 4950, seed=1)),
    ):
        np.testing.assert_allclose(
            bs.information_gain(fit, displays), enumerated_gain(fit, displays)
        )
        rows[name] = [
            cpu_seconds(lambda score=score, displays=displays: score(fit, displays), 3)
            for score in (bs.information_gain, enumerated_gain)
        ]
    trials += subject.respond(bs.design_trials(fit, 100, seed=2), seed=2)
    rows["design 100 trials, against the shortest warm refit"] = [
        cpu_seconds(lambda: bs.design_trials(fit, 100, seed=2)),
        cpu_seconds(lambda: MODEL.fit(trials, seed=2, start=fit, draws=200, **SAMPLER)),
    ]
    table = pd.DataFrame(rows, index=["seconds", "baseline_seconds"]).T
    table["ratio"] = table["baseline_seconds"] / table["seconds"]

    many = bs.design_trials(range(2000), 500, seed=1)
    prior = bs.Model(dimensions=8).prior(many, draws=1000, seed=1)
    table.loc["design 100 trials for 2,000 stimuli in 8 dimensions"] = {
        "seconds": cpu_seconds(lambda: bs.design_trials(prior, 100, seed=1))
    }
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    table.loc[table.index[-1], "peak_gb"] = peak
    print(table.round(2).to_string())
    if options.publish:
        table.round(2).to_csv(RESULTS / "design_benchmark.csv", index_label="task")


if __name__ == "__main__":
    main()

"""The cost of the greedy search, against recomputing the Gram matrix for each candidate.

python -m analyses.benchmarks.dual_process_benchmark DATA_FOLDER
python -m analyses.benchmarks.dual_process_benchmark --quick        # on simulated data
"""

import argparse
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from threadpoolctl import threadpool_limits

from analyses.folders import OUTPUT
from bayessim.dual_process import (
    CandidateScorer,
    DualProcessClassifier,
    FeatureRange,
    KernelSettings,
    choose_measures,
    dual_process_kernel,
    stratified_folds,
)

type Gram = Callable[[np.ndarray, np.ndarray, KernelSettings], np.ndarray]


def gram_by_feature(X: np.ndarray, measures: np.ndarray, settings: KernelSettings) -> np.ndarray:
    """Sum every feature's terms afresh, with the arithmetic that the search spends on one."""
    n = len(X)
    common, distance = np.zeros((2, n, n))
    for values, measure in zip(X.T.copy(), measures, strict=True):
        total = common if measure <= 2 else distance
        total += settings.terms(values, values, measure)
    return settings.combine(common, distance, measures, distance.sum() / (n * (n - 1)) or 1.0)


def gram_by_kernel(X: np.ndarray, measures: np.ndarray, settings: KernelSettings) -> np.ndarray:
    """The fastest recomputation we have: all the features on m1 cost one matrix product."""
    return dual_process_kernel(X, X, measures, settings.eps1, settings.eps2, normalise=True)


def search_by_recomputing(
    gram: Gram, X: np.ndarray, score: Callable, settings: KernelSettings, order: np.ndarray
) -> np.ndarray:
    measures = np.ones(X.shape[1], dtype=int)
    best = score(gram(X, measures, settings))
    for feature in order:
        for measure in (2, 3, 4):
            candidate = measures.copy()
            candidate[feature] = measure
            value = score(gram(X, candidate, settings))
            if value > best + 1e-12:
                best, measures = value, candidate
    return measures


def time_searches(X: np.ndarray, y: np.ndarray, seed: int, n_visits: int) -> list[dict]:
    """CPU seconds for each way of searching the same features, which must choose alike."""
    start = DualProcessClassifier(measures=np.ones(X.shape[1]), random_state=seed).fit(X, y)
    folds, settings = stratified_folds(y, 3, seed), start.settings_
    order = np.random.default_rng(seed).permutation(X.shape[1])[:n_visits]
    scoring = []

    def score(gram: np.ndarray) -> float:
        began = time.process_time()
        value = scorer(gram)
        scoring.append(time.process_time() - began)
        return value

    searches = {
        "incremental": lambda: choose_measures(X, score, settings, order),
        "by feature": lambda: search_by_recomputing(gram_by_feature, X, score, settings, order),
        "by kernel": lambda: search_by_recomputing(gram_by_kernel, X, score, settings, order),
    }
    rows, choices = [], []
    for name, search in searches.items():
        scoring.clear()
        scorer = CandidateScorer(y, folds, start.C_)
        began = time.process_time()
        choices.append(search())
        seconds = time.process_time() - began
        rows.append(
            {
                "seed": seed,
                "search": name,
                "features_visited": len(order),
                "features_moved": int(np.sum(choices[-1] != 1)),
                "seconds": seconds,
                "gram_seconds": seconds - sum(scoring),
            }
        )
        rows[-1]["ratio"] = seconds / rows[0]["seconds"]
        rows[-1]["gram_ratio"] = rows[-1]["gram_seconds"] / rows[0]["gram_seconds"]
    if any((choice != choices[0]).any() for choice in choices):
        raise RuntimeError("The searches chose different measures, so their times do not compare.")
    return rows


def peak_memory(X: np.ndarray, y: np.ndarray) -> dict:
    """The peak that Python and NumPy allocate during a whole fit, in n × n matrices."""
    tracemalloc.start()
    DualProcessClassifier(progress=False).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    n, k = X.shape
    return {"stimuli": n, "features": k, "megabytes": peak / 1e6, "matrices": peak / (8 * n * n)}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, nargs="?", help="the folder of feature tables")
    parser.add_argument("--quick", action="store_true", help="a small simulated table")
    parser.add_argument("--visits", type=int, default=314, help="time this many features a search")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--output", type=Path, default=OUTPUT)
    options = parser.parse_args(arguments)
    if options.quick:
        X, y = make_classification(60, 6, random_state=0)
    elif options.data is None:
        parser.error("give the data folder, or --quick")
    else:
        table = pd.read_csv(options.data / "digit_features.csv")
        X, y = table.drop(columns="label").to_numpy(float), table["label"].to_numpy()
    X = FeatureRange.of(X).scale(X)

    with threadpool_limits(1):
        runs = [time_searches(X, y, seed, options.visits) for seed in range(options.repeats)]
        memory = pd.DataFrame(peak_memory(part, y) for part in (X[:, ::10], X))
    speed = pd.DataFrame(row for run in runs for row in run)
    options.output.mkdir(parents=True, exist_ok=True)
    for name, result in (("speed", speed), ("memory", memory)):
        result.round(3).to_csv(options.output / f"dual_process_{name}.csv", index=False)
        print(result.round(2).to_string(index=False))


if __name__ == "__main__":
    main()

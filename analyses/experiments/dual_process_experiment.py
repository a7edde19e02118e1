"""Klauninger and Eidenberger's experiment: the dual-process kernel against standard kernels.

python -m analyses.experiments.dual_process_experiment DATA_FOLDER
python -m analyses.experiments.dual_process_experiment --quick        # on simulated data
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.datasets import make_classification
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.svm import SVC
from tqdm.auto import tqdm

from analyses.folders import OUTPUT
from bayessim.dual_process import (
    CandidateScorer,
    DualProcessClassifier,
    FeatureRange,
    choose_measures,
    class_scores,
    plot_class_scores,
    stratified_folds,
)

CLASS_COLUMNS = {"digit": "label", "segment": "category"}
BASELINES = {
    "linear": SVC(kernel="linear"),
    "quadratic": SVC(kernel="poly", degree=2, coef0=1),
    "polynomial": SVC(kernel="poly", degree=3, coef0=1),
    "RBF": SVC(kernel="rbf"),
}
PENALTIES = [0.01, 0.1, 1, 10, 100, 1000]
GAMMA_FACTORS = [0.1, 1, 10]
DEFAULT, REFERENCE = "dual-process", "linear, tuned"
LEAK = ", chosen on test set (leaks)"
SCORES = ["precision", "recall", "fallout", "f1"]

type Table = tuple[np.ndarray, np.ndarray]


def read_table(folder: Path, name: str, max_rows: int) -> Table:
    table, column = pd.read_csv(folder / f"{name}_features.csv"), CLASS_COLUMNS[name]
    if len(table) > max_rows:
        # A repeated row could land on both sides of a split.
        table = table.drop_duplicates()
    if len(table) > max_rows:
        table, _ = train_test_split(
            table, train_size=max_rows, stratify=table[column], random_state=0
        )
    return table.drop(columns=column).to_numpy(float), table[column].to_numpy()


def simulate_table() -> Table:
    X, y = make_classification(60, 5, n_informative=3, n_classes=3, class_sep=2, random_state=0)
    y[0] = 3  # A class of one, as in the paper.
    return X, y


def baselines(X: np.ndarray, y: np.ndarray, seed: int, quick: bool) -> dict[str, BaseEstimator]:
    """Each standard kernel at scikit-learn's defaults, and tuned on the classifier's own folds."""
    folds = stratified_folds(y, 3, seed)
    held_out = np.unique(np.concatenate([y[rows] for _, rows in folds]))
    scorer = make_scorer(f1_score, labels=held_out, average="macro", pos_label=None)
    models = {}
    for name, svm in BASELINES.items():
        grid = {"C": PENALTIES[2:4] if quick else PENALTIES}
        if name != "linear" and not quick:
            grid["gamma"] = [factor / (X.shape[1] * X.var()) for factor in GAMMA_FACTORS]
        models[f"{name}, untuned"] = clone(svm).fit(X, y)
        search = GridSearchCV(svm, grid, scoring=scorer, cv=folds, error_score="raise")
        models[f"{name}, tuned"] = search.fit(X, y)
    return models


def choose_on_test_set(
    honest: DualProcessClassifier, training: Table, test: Table, seed: int
) -> DualProcessClassifier:
    """The paper's protocol, which leaks. It starts just where the honest search does."""
    penalty = clone(honest).set_params(measures=np.ones_like(honest.measures_)).fit(*training).C_
    y, n = np.concatenate([training[1], test[1]]), len(training[1])
    split = [(np.arange(n), np.arange(n, len(y)))]
    measures = choose_measures(
        training[0],
        CandidateScorer(y, split, penalty),
        honest.settings_,
        np.random.default_rng(seed).permutation(np.flatnonzero(honest.range_.varies)),
        validation=test[0],
    )
    return clone(honest).set_params(measures=measures, C=penalty).fit(*training)


def run_split(X: np.ndarray, y: np.ndarray, seed: int, quick: bool) -> Iterator[pd.DataFrame]:
    """Each method's scores by class on one stratified half split."""
    train, test = stratified_folds(y, 2, seed)[0]
    scaled = FeatureRange.of(X[train]).scale(X)
    training, testing = (scaled[train], y[train]), (scaled[test], y[test])
    models = baselines(*training, seed, quick)
    for name, normalise in ((DEFAULT, True), ("eq. 5", False)):
        honest = DualProcessClassifier(normalise=normalise, random_state=seed, progress=False)
        models[name] = honest.fit(*training)
        models[name + LEAK] = choose_on_test_set(honest, training, testing, seed)
    for name, model in models.items():
        scores = class_scores(testing[1], model.predict(testing[0]), classes=np.unique(y))
        scores = scores.reset_index().assign(method=name, seed=seed)
        if isinstance(model, DualProcessClassifier):
            scores = scores.assign(
                alpha=model.alpha_,
                C=model.C_,
                min_eigenvalue=model.min_eigenvalue_,
                measures="".join(map(str, model.measures_)),
            )
        yield scores


def summarise(scores: pd.DataFrame) -> pd.DataFrame:
    """The mean and SD over splits of each macro score, and of the paired gap to the reference."""
    keys = ["table", "method", "seed"]
    runs = scores.groupby(keys, sort=False)[SCORES].mean()
    # The paper's average gives 0 to a class with no test case, which shrinks every gap.
    runs["f1_tested"] = scores[scores["support"] > 0].groupby(keys)["f1"].mean()
    for column in ("f1", "f1_tested"):
        reference = runs[column].xs(REFERENCE, level="method")
        paired = reference.reindex(runs.index.droplevel("method")).to_numpy()
        runs[f"{column}_gap"] = runs[column] - paired
    fits = scores.groupby(keys)[["alpha", "min_eigenvalue", "measures"]].first()
    runs[["alpha", "min_eigenvalue"]] = fits[["alpha", "min_eigenvalue"]]
    runs["features_off_m1"] = fits["measures"].str.count("[234]").astype(float)
    summary = runs.groupby(keys[:2], sort=False).agg(["mean", "std"])
    summary.columns = ["_".join(column) for column in summary.columns]
    return summary


def draw(scores: pd.DataFrame, path: Path) -> None:
    methods = [f"{name}, tuned" for name in BASELINES] + [DEFAULT, DEFAULT + LEAK]
    figure, axes = plt.subplots(2, 3, figsize=(10.5, 7.2), layout="constrained")
    for method, ax in zip(methods, axes.flat, strict=True):
        runs = scores[scores["method"] == method].set_index("class")
        plot_class_scores(runs, ax, legend=method == methods[0])
        ax.set_title(method, fontsize="medium")
    figure.savefig(path, dpi=90)
    plt.close(figure)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, nargs="?", help="the folder of feature tables")
    parser.add_argument("--quick", action="store_true", help="two splits of simulated data")
    parser.add_argument("--max-rows", type=int, default=426, help="subsample larger tables")
    parser.add_argument("--output", type=Path, default=OUTPUT)
    options = parser.parse_args(arguments)
    if options.quick:
        tables = {"simulated": simulate_table()}
    elif options.data is None:
        parser.error("give the data folder, or --quick")
    else:
        tables = {name: read_table(options.data, name, options.max_rows) for name in CLASS_COLUMNS}

    options.output.mkdir(parents=True, exist_ok=True)
    results = []
    for name, (X, y) in tables.items():
        seeds = tqdm(range(2 if options.quick else 10), desc=name, unit="split")
        runs = [run for seed in seeds for run in run_split(X, y, seed, options.quick)]
        results.append(pd.concat(runs, ignore_index=True).assign(table=name))
        results[-1].to_csv(options.output / f"dual_process_{name}_by_class.csv", index=False)
        draw(results[-1], options.output / f"dual-process-{name}.png")
    summary = summarise(pd.concat(results, ignore_index=True)).round(4)
    summary.to_csv(options.output / "dual_process_summary.csv")
    print(summary.filter(regex="^f1").to_string())


if __name__ == "__main__":
    main()

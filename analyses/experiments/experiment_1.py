"""Roads and Mozer's Experiment 1: which kernel predicts the bird judgments best?

    ./run python -m analyses.experiments.experiment_1 DATA_FOLDER

First as in the paper: maximum likelihood, ten folds, and a search for the number of dimensions
inside each. Then by LOO, under the default model. A run that is stopped resumes where it was.
"""

import argparse
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import ttest_rel

import bayessim as bs
from analyses.folders import OUTPUT, RESULTS

PAPER = {"lapse": False, "smoothing": 0, "sensitivity": False}
PAPER_LOSS = {"exponential": 2.93, "student_t": 2.92, "heavy_tailed": 2.98}


def nested_folds(trials: bs.Trials, arguments: argparse.Namespace, shared: dict) -> pd.DataFrame:
    """A row for each kernel and trial: its fold, the dimensions chosen without it, and its loss."""
    fold = bs.assign_folds(trials, arguments.folds, seed=arguments.seed)
    table = pd.DataFrame({"fold": fold, "type": np.array(trials.types)[trials.type_index]})
    parts = []
    for kernel, model in bs.model_grid(dimensions=1, **PAPER).items():
        for k in np.unique(fold):
            train, test = trials[fold != k], trials[fold == k]
            search = bs.search_dimensions(
                model,
                train,
                min_dimensions=arguments.min_dimensions,
                priors=False,
                starts=arguments.search_starts,
                **shared,
            )
            best = search.model.point_estimate(
                train, priors=False, seed=arguments.seed, cores=arguments.cores
            )
            loss = -best.log_predictive(test)
            parts.append(table[fold == k].assign(kernel=kernel, D=search.dimensions, loss=loss))
            print(f"{kernel}, fold {k}: D={search.dimensions}, loss {loss.mean():.4f}", flush=True)
    return pd.concat(parts).astype({"type": str})


def summaries(scores: pd.DataFrame) -> dict[str, pd.DataFrame]:
    by_type = scores.pivot_table("loss", ["kernel", "fold"], "type")
    folds = scores.groupby(["kernel", "fold"]).agg(D=("D", "first"), loss=("loss", "mean"))
    loss = folds["loss"].unstack("kernel")
    kernels = scores.pivot_table("loss", "kernel", "type").assign(
        loss=loss.mean(), sd_over_folds=loss.std(), paper=pd.Series(PAPER_LOSS)
    )
    pairs = {}
    for first, second in combinations(loss, 2):
        gaps = loss[first] - loss[second]
        pairs[f"{first} - {second}"] = {
            "difference": gaps.mean(),
            "se": gaps.sem(),
            "p_value": ttest_rel(loss[first], loss[second]).pvalue,
        }
    differences = pd.DataFrame(pairs).T.rename_axis("kernels")
    return {"folds": folds.join(by_type), "kernels": kernels, "differences": differences}


def by_loo(trials: bs.Trials, arguments: argparse.Namespace, shared: dict) -> pd.DataFrame:
    sampler = {name: getattr(arguments, name) for name in ("chains", "warmup", "draws", "thin")}
    fits = bs.fit_models(bs.model_grid(attention="group"), trials, **sampler, **shared)
    table, kinds = bs.compare(fits), np.array(trials.types)[trials.type_index].astype(str)
    for name, fit in fits.items():
        print(name, fit.diagnose(), fit.dimensions(), fit.parameters().round(3), sep="\n")
        for kind, value in fit.loo().elpd_i.to_pandas().groupby(kinds).mean().items():
            table.loc[name, kind] = -value
        table.loc[name, "max_r_hat"] = fit.diagnose().table["r_hat"].max()
    return table


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds birds16.csv")
    parser.add_argument("--only", choices=["paper", "loo"], help="run one of the two parts")
    parser.add_argument("--results", type=Path, default=RESULTS)
    parser.add_argument("--output", type=Path, default=OUTPUT / "experiment_1")
    numbers = {"seed": 1, "cores": None, "folds": 10, "min-dimensions": 1, "search-starts": 1}
    numbers |= {"chains": 4, "warmup": None, "draws": None, "thin": None}
    for name, default in numbers.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    arguments = parser.parse_args(argv)

    trials = bs.read_trials(arguments.data / "birds16.csv")
    shared = {"seed": arguments.seed, "cores": arguments.cores, "folder": arguments.output}
    arguments.results.mkdir(parents=True, exist_ok=True)

    def report(name: str, table: pd.DataFrame) -> None:
        print(table.round(4), end="\n\n", flush=True)
        table.to_csv(arguments.results / f"experiment_1_{name}.csv", float_format="%.6g")

    if arguments.only != "loo":
        for name, table in summaries(nested_folds(trials, arguments, shared)).items():
            report(name, table)
    if arguments.only != "paper":
        report("loo", by_loo(trials, arguments, shared))


if __name__ == "__main__":
    main()

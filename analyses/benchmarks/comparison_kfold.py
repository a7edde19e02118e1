"""How far LOO and K-fold cross-validation agree on the bird data.

    ./run python -m analyses.benchmarks.comparison_kfold DATA_FOLDER

Every fit starts afresh. Those to all the trials are Experiment 1's, and come from its folder.
"""

import argparse
from pathlib import Path

import pandas as pd

import bayessim as bs
from analyses.folders import OUTPUT, RESULTS


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds birds16.csv")
    parser.add_argument("--kernels", nargs="+", default=["exponential", "student_t"])
    parser.add_argument("--by", nargs="+", default=["trial"], choices=["trial", "participant"])
    parser.add_argument("--results", type=Path, default=RESULTS)
    parser.add_argument("--output", type=Path, default=OUTPUT / "experiment_1")
    numbers = {"seed": 1, "cores": None, "folds": 5, "fold-chains": 1}
    numbers |= {"chains": 4, "warmup": None, "draws": None, "thin": None}
    for name, default in numbers.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    arguments = parser.parse_args(argv)

    trials, models = (
        bs.read_trials(arguments.data / "birds16.csv"),
        bs.model_grid(arguments.kernels, attention="group"),
    )
    options = {n: getattr(arguments, n) for n in ("seed", "cores", "warmup", "draws", "thin")}
    options["folder"] = arguments.output
    fits = bs.fit_models(models, trials, chains=arguments.chains, **options)
    loo = pd.DataFrame({name: fit.loo().elpd_i.values for name, fit in fits.items()})
    tables = {"loo": bs.compare(fits)}
    for by in arguments.by:
        result = bs.cross_validate(
            models, trials, folds=arguments.folds, by=by, chains=arguments.fold_chains, **options
        )
        tables[f"{arguments.folds}-fold by {by}"] = result.table.assign(
            r_with_loo=result.pointwise.corrwith(loo)
        )
    for name, table in tables.items():
        print(name, table.round(4), sep="\n", end="\n\n")
    joined = pd.concat(tables, names=["method"])
    joined.to_csv(arguments.results / "comparison_kfold.csv", float_format="%.6g")


if __name__ == "__main__":
    main()

"""Roads and Mozer's Experiment 2: worker hours to r = 0.95 under four ways to collect trials.

    python -m analyses.experiments.experiment_2 DATA_FOLDER

The truth is the authors' own fit of their bird data, birds16_truth.csv. Finished runs are kept,
so the command can be stopped and repeated. `--quick` simulates a small truth and needs no data.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import bayessim as bs
from analyses.experiments.experiment_runs import (
    Condition,
    collect,
    hours_to_criterion,
    parser,
    plot_curves,
    report,
    summarise,
)

KERNEL = bs.Exponential(tau=1, beta=13.536111, gamma=0.0014754)
MODEL = bs.Model("exponential", 3, attention=None, lapse=False, smoothing=0.03)
WAVES = (*range(400, 4401, 200), *range(4800, 12001, 400))
# Each condition's strategy, sizes and number of references.
PLANS = {
    "random-2-choose-1": ("uniform", (20_000, 55_000, 85_000, 125_000), 2),
    "random-8-choose-2": ("uniform", (2000, 4500, 7500, 10_000, 13_000), 8),
    "heuristic-8-choose-2": ("heuristic", WAVES, 8),
    "search-8-choose-2": ("search", WAVES, 8),
}


def main() -> None:
    arguments = parser(__doc__, "experiment_2")
    arguments.add_argument("data", nargs="?", type=Path, help="the folder of birds16_truth.csv")
    options = arguments.parse_args()
    if options.quick:
        truth = pd.DataFrame(np.random.default_rng(0).normal(0, 0.12, (16, 3)))
    elif options.data is None:
        arguments.error("Name the data folder, or use --quick.")
    else:
        truth = pd.read_csv(options.data / "birds16_truth.csv", index_col="stimulus")
    subject = bs.VirtualSubject(truth, KERNEL)
    conditions = {
        name: Condition(
            lambda run: subject, MODEL, strategy, (60, 160) if options.quick else sizes, references
        )
        for name, (strategy, sizes, references) in PLANS.items()
    }
    waves = collect(conditions, options)
    summary = summarise(hours_to_criterion(waves))
    report("experiment_2", waves, summary, plot_curves(waves, "Worker hours"), options)


if __name__ == "__main__":
    main()

"""Plans that were made without any data, against simulated studies.

    python -m analyses.benchmarks.design_before_data DATA_FOLDER

Plans from a count of stimuli are set beside studies of fresh random stimuli, under the default
model. Plans from a virtual subject are set beside the published runs of Experiments 2 and 3.
"""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import bayessim as bs
from analyses.experiments import experiment_2, experiment_3
from analyses.experiments.experiment_runs import (
    CRITERION,
    Condition,
    collect,
    hours_to_criterion,
    parser,
)
from analyses.folders import RESULTS
from bayessim.design.assumptions import assumed_subjects

# Stimuli, dimensions, accuracy, references, strategy, and the sizes at which a study is fitted.
STUDIES = {
    "40-stimuli-random": (40, 3, 0.75, 8, "random", (500, 1000, 1800, 3200)),
    "40-stimuli-search": (40, 3, 0.75, 8, "search", (150, 300, 500, 750, 1100, 1600, 2400)),
    "20-stimuli-triplets": (20, 2, 0.8, 2, "random", (400, 800, 1600, 3200, 6400)),
    "60-stimuli-6-dimensions": (60, 6, 0.7, 8, "random", (2500, 5000, 10_000, 20_000)),
}
# Each condition's references and strategy.
EXPERIMENTS = {
    "random-2-choose-1": (2, "random"),
    "random-8-choose-2": (8, "random"),
    "search-8-choose-2": (8, "search"),
    "shared-random": (8, "random"),
    "shared-search": (8, "search"),
}


def subject_of(n_stimuli: int, dimensions: int, accuracy: float, run: int) -> bs.VirtualSubject:
    rng = np.random.default_rng(1000 + run)  # not the plan's own stimuli
    return assumed_subjects(n_stimuli, dimensions, accuracy, None, rng)[0][0]


def planned_hours(source, references: int, strategy: str, **assumptions) -> pd.Series:
    kind = {"n_references": references, "n_select": min(2, references - 1)}
    plan = bs.plan_study(source, strategy=strategy, seed=1, **kind, **assumptions)
    return plan.needed(CRITERION).loc["hours"]


def main() -> None:
    arguments = parser(__doc__, "design_before_data")
    arguments.add_argument("data", type=Path, help="the folder of birds16_truth.csv")
    options = arguments.parse_args()
    conditions = {
        name: Condition(
            partial(subject_of, *assumed),
            bs.Model(attention="group"),
            strategy,
            sizes,
            references,
            participants=[f"p{i}" for i in range(10)],
        )
        for name, (*assumed, references, strategy, sizes) in STUDIES.items()
    }
    waves = [collect(conditions, options)]
    waves += [pd.read_csv(RESULTS / f"experiment_{number}_waves.csv") for number in (2, 3)]
    crossings = hours_to_criterion(pd.concat(waves)).groupby(["condition", "run"])["hours"]
    table = crossings.agg(lambda hours: hours.sum(skipna=False)).rename("hours").to_frame()

    truth = pd.read_csv(options.data / "birds16_truth.csv", index_col="stimulus")
    birds, plans, rows = bs.VirtualSubject(truth, experiment_2.KERNEL), {}, {}
    for name, (count, dimensions, accuracy, *how, _) in STUDIES.items():
        plans[name] = planned_hours(count, *how, dimensions=dimensions, accuracy=accuracy)
    for name, how in EXPERIMENTS.items():
        if name in experiment_2.PLANS:
            plans[name] = planned_hours(birds, *how)
    for name, run in table.index:
        if name in plans:
            rows[name, run] = plans[name]
        elif name in EXPERIMENTS:
            subject = experiment_3.virtual_subject(100, run)
            rows[name, run] = planned_hours(subject, *EXPERIMENTS[name])
    forecasts = pd.DataFrame(rows).T.rename_axis(table.index.names).add_suffix("_hours")
    table = table.join(forecasts, how="inner").round(3)
    table["in_band"] = table["hours"].between(table["low_hours"], table["high_hours"])
    print(table.groupby("condition").mean().round(2).to_string())
    if options.publish:
        table.to_csv(RESULTS / "design_before_data.csv")


if __name__ == "__main__":
    main()

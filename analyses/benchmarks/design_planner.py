"""The planner's forecasts against the truth of Experiments 2 and 3.

    python -m analyses.benchmarks.design_planner

Run those experiments first. An early fit of each run is the pilot, and its later fits are what
the plan should have foreseen.
"""

import argparse
from pathlib import Path

import pandas as pd

import bayessim as bs
from analyses.experiments.experiment_runs import CRITERION, SECONDS, hours_to_criterion
from analyses.folders import OUTPUT, RESULTS

# Each condition's experiment and strategy, and the size of its pilot.
PILOTS = {
    "random-8-choose-2": ("experiment_2", "random", 2000),
    "search-8-choose-2": ("experiment_2", "search", 1200),
    "shared-random": ("experiment_3", "random", 1500),
    "shared-search": ("experiment_3", "search", 900),
}


def check_run(waves: pd.DataFrame, pilot: bs.Fit, strategy: str) -> dict:
    size = len(pilot.trials)
    plan = bs.plan_study(pilot, strategy=strategy, seconds=SECONDS[8], seed=1)
    later = waves[waves["size"] > size]
    later = later.assign(total=later["size"] - size).set_index(["total", "group"])
    forecast = plan.forecast(later.index.unique("total")).loc[later.index]
    hours = plan.needed(CRITERION).loc["hours"] + size * SECONDS[8] / 3600
    return {
        "pilot_r": waves.loc[waves["size"] == size, "r"].mean(),
        "hours": hours_to_criterion(waves)["hours"].sum(skipna=False),
        **hours.add_suffix("_hours"),
        "largest_error_in_r": (forecast["r"] - later["r"]).abs().max(),
        "in_band": later["r"].between(forecast["low"], forecast["high"]).mean(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=OUTPUT)
    parser.add_argument("--publish", action="store_true", help="put the table in results/")
    options = parser.parse_args()
    rows = {}
    for name, (experiment, strategy, size) in PILOTS.items():
        for path in sorted((options.output / experiment / "runs").glob(f"{name}-*.csv")):
            pilot = bs.load(path.with_name(f"{path.stem}-{size}.nc"))
            run = int(path.stem.rpartition("-")[2])
            rows[name, run] = check_run(pd.read_csv(path), pilot, strategy)
    if not rows:
        parser.error(f"{options.output} holds no runs of Experiments 2 and 3.")
    table = pd.DataFrame(rows).T.rename_axis(["condition", "run"]).sort_index().round(3)
    print(table.to_string())
    if options.publish:
        table.to_csv(RESULTS / "design_planner.csv")


if __name__ == "__main__":
    main()

"""Plans that were made without any data, against simulated studies.

    python -m analyses.benchmarks.design_before_data DATA_FOLDER

Plans from a count of stimuli are set beside studies of fresh random stimuli, under the default
model. Plans from a virtual subject are set beside the published runs of Experiments 2 and 3.
Finished studies are kept.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import bayessim as bs
from analyses.experiments import experiment_2, experiment_3
from analyses.experiments.experiment_runs import (
    CRITERION,
    SECONDS,
    Condition,
    hours_to_criterion,
    run_once,
)
from analyses.folders import OUTPUT, RESULTS
from bayessim.design.assumptions import assumed_subjects

FOLDER = OUTPUT / "design_before_data"
GOALS = (0.85, CRITERION)
# Each condition's references and strategy.
EXPERIMENTS = {
    "random-2-choose-1": (2, "random"),
    "random-8-choose-2": (8, "random"),
    "search-8-choose-2": (8, "search"),
    "shared-random": (8, "random"),
    "shared-search": (8, "search"),
}


@dataclass(frozen=True)
class Study:
    n_stimuli: int
    dimensions: int
    accuracy: float
    references: int
    strategy: str
    sizes: tuple[int, ...]  # at which it is fitted; some lie near those that the goals need
    runs: int  # few stimuli can lie in very different ways, so they need more

    def subject(self, run: int) -> bs.VirtualSubject:
        rng = np.random.default_rng([run, self.n_stimuli, self.references, 2])  # not the plan's
        return assumed_subjects(self.n_stimuli, self.dimensions, self.accuracy, None, rng)[0][0]


STUDIES = {
    "12-random": Study(12, 2, 0.75, 8, "random", (100, 270), 30),
    "20-triplets": Study(20, 2, 0.8, 2, "random", (850, 2400), 30),
    "20-search": Study(20, 3, 0.75, 8, "search", (100, 200, 350, 550), 12),
    "40-random": Study(40, 3, 0.75, 8, "random", (500, 1400), 10),
    "40-search": Study(40, 3, 0.75, 8, "search", (120, 240, 450, 750, 1200), 8),
}


def waves_of(name: str, run: int, folder: Path) -> pd.DataFrame:
    """A row for each fit of one study."""
    study, path = STUDIES[name], folder / f"{name}-{run}.csv"
    if not path.exists():
        how = study.strategy, study.sizes, study.references
        people = [f"p{i}" for i in range(10)]
        condition = Condition(study.subject, bs.Model(), *how, participants=people, criterion=1)
        folder.mkdir(parents=True, exist_ok=True)
        run_once(name, condition, run, 200, folder).to_csv(path, index=False)
    return pd.read_csv(path)


def hours_for(name: str, folder: Path, goal: float, r: str = "r") -> np.ndarray:
    """Each run's, from the fit at the size that is nearest to the goal over all runs, since
    (1 - r**2) / r**2 falls about as 1 / trials."""
    runs = [waves_of(name, each, folder) for each in range(1, STUDIES[name].runs + 1)]
    factors = np.array([(waves[r] ** -2 - 1) / (goal**-2 - 1) for waves in runs])
    nearest = np.abs(np.log(factors).mean(axis=0)).argmin()
    return runs[0]["hours"][nearest] * factors[:, nearest]


def plan_of(source, references: int, strategy: str, **assumptions) -> bs.Plan:
    kind = {"n_references": references, "n_select": min(2, references - 1)}
    seconds = SECONDS[references]
    return bs.plan_study(source, strategy=strategy, seconds=seconds, seed=1, **kind, **assumptions)


def summarised(table: pd.DataFrame) -> pd.DataFrame:
    """Each condition's mean hours and forecast, and how often the band held."""
    table = table.assign(in_band=table["hours"].between(table["low"], table["high"]))
    found = table.groupby(["condition", "goal"], sort=False).agg(
        runs=("hours", "size"),
        hours=("hours", "mean"),
        standard_error=("hours", "sem"),
        forecast=("forecast", "mean"),
        in_band=("in_band", "sum"),
    )
    return found.assign(error=found["forecast"] / found["hours"] - 1).round(3)


def from_counts(folder: Path) -> list[dict]:
    rows = []
    for name, study in STUDIES.items():
        assumed = {"dimensions": study.dimensions, "accuracy": study.accuracy}
        plan = plan_of(study.n_stimuli, study.references, study.strategy, **assumed)
        for goal in GOALS:
            planned = {"condition": name, "goal": goal, **plan.needed(goal).loc["hours"]}
            for run, hours in enumerate(hours_for(name, folder, goal), 1):
                rows.append({**planned, "run": run, "hours": hours})
    return rows


def from_subjects(data: Path) -> list[dict]:
    waves = pd.concat(pd.read_csv(RESULTS / f"experiment_{n}_waves.csv") for n in (2, 3))
    hours = hours_to_criterion(waves).groupby(["condition", "run"])["hours"].sum()
    truth = pd.read_csv(data / "birds16_truth.csv", index_col="stimulus")
    birds, rows = bs.VirtualSubject(truth, experiment_2.KERNEL), []
    for name, how in EXPERIMENTS.items():
        shared = plan_of(birds, *how) if name in experiment_2.PLANS else None
        for run, taken in hours[name].items():
            plan = shared or plan_of(experiment_3.virtual_subject(100, run), *how)
            planned = {"condition": name, "goal": CRITERION, **plan.needed(CRITERION).loc["hours"]}
            rows.append({**planned, "run": run, "hours": taken})
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of birds16_truth.csv")
    parser.add_argument("--output", type=Path, default=FOLDER)
    parser.add_argument("--publish", action="store_true", help="put the table in results/")
    options = parser.parse_args()
    table = pd.DataFrame(from_counts(options.output) + from_subjects(options.data))
    print(summarised(table).to_string())
    if options.publish:
        table.round(3).to_csv(RESULTS / "design_before_data.csv", index=False)


if __name__ == "__main__":
    main()

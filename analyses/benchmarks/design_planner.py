"""Plans from a pilot, against the simulated studies that went on from it.

    python -m analyses.benchmarks.design_planner

The studies are those of design_before_data, and the pilot is each one's fit at r of about 0.87.
`hours` is what the true correlation took, and `expected_hours` what `expected_correlation` took.
"""

import argparse
from pathlib import Path

import pandas as pd

import bayessim as bs
from analyses.benchmarks.design_before_data import FOLDER, STUDIES, hours_for, plan_of, summarised
from analyses.experiments.experiment_runs import CRITERION, SECONDS
from analyses.folders import RESULTS

PILOTS = {"20-triplets": 850, "40-random": 500, "40-search": 450}  # their sizes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=FOLDER)
    parser.add_argument("--publish", action="store_true", help="put the table in results/")
    options = parser.parse_args()
    rows = []
    for name, size in PILOTS.items():
        study = STUDIES[name]
        taken = (hours_for(name, options.output, CRITERION, r) for r in ("r", "estimated_r"))
        for run, (hours, expected) in enumerate(zip(*taken, strict=True), 1):
            pilot = bs.load(options.output / f"{name}-{run}-{size}.nc")
            further = plan_of(pilot, study.references, study.strategy).needed(CRITERION)
            planned = further.loc["hours"] + size * SECONDS[study.references] / 3600
            row = {"condition": name, "goal": CRITERION, "run": run, **planned}
            rows.append(row | {"hours": hours, "expected_hours": expected})
    table = pd.DataFrame(rows)
    for measure in ("hours", "expected_hours"):
        print(f"Against {measure}:\n{summarised(table.assign(hours=table[measure])).to_string()}")
    if options.publish:
        table.round(3).to_csv(RESULTS / "design_planner.csv", index=False)


if __name__ == "__main__":
    main()

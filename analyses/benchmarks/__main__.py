"""Measure speed, accuracy, mixing and calibration, and write each part's result as JSON."""

import argparse
import json
import warnings
from pathlib import Path

import bayessim as bs
from analyses.benchmarks import (
    bias,
    calibration,
    categories,
    dimensions,
    groups,
    guessing,
    individuals,
    kind_calibration,
    other_judgments,
    real_data,
    reliability,
    speed,
    structure,
    things,
)
from analyses.folders import OUTPUT, RESULTS

PARTS = {
    "speed": speed.run,
    "birds-shared": real_data.shared_attention,
    "new-people": individuals.new_people,
    "people-alike": individuals.alike,
    "people-coverage": individuals.coverage,
    "many-people": individuals.many_people,
    "psiz": real_data.psiz,
    "bias": bias.run,
    "bias-individuals": bias.individuals,
    "calibration": calibration.run,
    "calibration-individuals": calibration.run_individuals,
    "dimensions": dimensions.run,
    "colours": other_judgments.colours,
    "colours-tenth": other_judgments.colours_tenth,
    "shape-ratings": other_judgments.shapes,
    "shapes-joint": other_judgments.shapes_joint,
    "motion": other_judgments.motion,
    "perfumes": other_judgments.perfumes,
    "calibration-kinds": kind_calibration.own_likelihood,
    "calibration-people": kind_calibration.as_people,
    "reliability": reliability.run,
    "guessing": guessing.run,
    "guessing-real": guessing.run_real,
    "groups": groups.simulated,
    "groups-attention-only": groups.attention_only,
    "groups-time": groups.time_taken,
    "groups-colours": groups.colours,
    "groups-colour-halves": groups.colour_halves,
    "groups-helm": groups.helm,
    "groups-shapes": groups.shapes,
    "things": things.real,
    "things-simulated": things.simulated,
    "trees": structure.trees,
    "sparse-dimensions": structure.features,
    "sparse-things": structure.things,
    "classics": structure.classics,
    "rocks-categories": categories.rocks,
    "rocks-tenth": categories.rocks_tenth,
    "rocks-features": categories.rocks_features,
    "rocks-joint": categories.rocks_joint,
    "consonants": categories.consonants,
    "quadruples": categories.quadruples,
    "morse": categories.morse,
    "calibration-categories": categories.calibration,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m analyses.benchmarks", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of real data sets")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--results", type=Path, default=RESULTS)
    parser.add_argument("--fits", type=Path, default=OUTPUT, help="where to keep the fits")
    parser.add_argument(
        "--psiz",
        nargs="+",
        metavar="WORD",
        help="a command that takes a trial table and a number of dimensions, fits PsiZ on the "
        "fixed split and prints 'held-out loss L in S s'",
    )
    options = parser.parse_args()
    warnings.simplefilter("ignore", bs.ConvergenceWarning)  # verdicts go into the results
    for folder in (options.results, options.fits):
        folder.mkdir(parents=True, exist_ok=True)
    for part in options.parts:
        if part == "psiz" and not options.psiz:
            print("psiz: left out, since --psiz was not given")
            continue
        text = json.dumps(PARTS[part](options), indent=1, default=float)
        (options.results / f"benchmark_{part.replace('-', '_')}.json").write_text(text + "\n")
        print(f"{part}: {text}", flush=True)


if __name__ == "__main__":
    main()

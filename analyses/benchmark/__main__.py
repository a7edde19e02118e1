"""Measure speed, accuracy, mixing and calibration, and write each part's result as JSON."""

import argparse
import json
import warnings
from pathlib import Path

import bayessim as bs
from analyses.benchmark import calibration, dimensions, large_study, real_data, speed

PARTS = {
    "speed": speed.run,
    "birds": real_data.birds,
    "birds-new-people": real_data.birds_new_people,
    "faces": real_data.faces,
    "words": real_data.words,
    "odd-one-out": real_data.odd_one_out,
    "psiz": real_data.psiz,
    "calibration": calibration.run,
    "dimensions": dimensions.run,
    "large": large_study.run,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m analyses.benchmark", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of real data sets")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--results", type=Path, default=Path("analyses/results"))
    parser.add_argument("--fits", type=Path, help="a folder in which to keep the fits")
    parser.add_argument(
        "--psiz",
        nargs="+",
        metavar="WORD",
        help="a command that takes a trial table and a number of dimensions, fits PsiZ on the "
        "fixed split and prints 'held-out loss L in S s'",
    )
    options = parser.parse_args()
    warnings.simplefilter("ignore", bs.ConvergenceWarning)  # verdicts go into the results
    options.results.mkdir(parents=True, exist_ok=True)
    for part in options.parts:
        if part == "psiz" and not options.psiz:
            print("psiz: left out, since --psiz was not given")
            continue
        text = json.dumps(PARTS[part](options), indent=1, default=float)
        (options.results / f"benchmark_{part.replace('-', '_')}.json").write_text(text + "\n")
        print(f"{part}: {text}", flush=True)


if __name__ == "__main__":
    main()

"""Default fits of the real studies, each in a process of its own, beside an earlier version's."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd

import bayessim as bs
from analyses.benchmarks import studies
from analyses.benchmarks.baseline import gradient_seconds
from analyses.folders import OUTPUT, RESULTS

TABLE, KEY = RESULTS / "default_fits.csv", ["study", "version", "seed"]
USUAL = [*(name for name in studies.CHOICES if name != "videos"), *studies.RATINGS]


def measured(checkout: Path, *arguments: object) -> dict:
    command = [sys.executable, studies.__file__, *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    return json.loads(subprocess.check_output(command, env=environment))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of real data sets")
    parser.add_argument("--studies", nargs="+", default=USUAL, help=studies.study.__doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    parser.add_argument("--earlier", type=Path, help="a checkout of another version")
    parser.add_argument("--fits", type=Path, default=OUTPUT, help="where to keep the fits")
    options = parser.parse_args()
    baseline = gradient_seconds(bs.read_trials(options.data / "birds16.csv"), repeats=5)
    print(f"A baseline gradient takes {1000 * baseline:.1f} ms.", flush=True)
    checkouts = {"this": Path(bs.__file__).parents[1], "earlier": options.earlier}
    for name in options.studies:
        for seed in options.seeds:
            for version, checkout in checkouts.items():
                if not checkout:
                    continue
                kept = [options.fits / f"{name}.nc"] * (version == "this")
                row = {"study": name, "version": version, "seed": seed}
                row |= measured(checkout, name, options.data, seed, *kept)
                row["baseline_gradients"] = round(row["seconds"] / baseline)
                print(row, flush=True)
                rows = [pd.read_csv(TABLE)] if TABLE.exists() else []
                table = pd.concat([*rows, pd.DataFrame([row])]).drop_duplicates(KEY, keep="last")
                table.sort_values(KEY).to_csv(TABLE, index=False)


if __name__ == "__main__":
    main()

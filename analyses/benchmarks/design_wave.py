"""The CPU time of one wave of Experiment 2, a warm refit and a design, beside an earlier version.

    python -m analyses.benchmarks.design_wave CHECKOUT

CHECKOUT holds the earlier version, as `git archive` gives it. Both get the trials of the first
designed run of Experiment 2, so run that first. At each size they fit all but the last 200 from a
cold start, untimed, and then refit and design as the experiment does.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

import bayessim as bs
from analyses.experiments.experiment_runs import SAMPLER
from analyses.folders import OUTPUT, RESULTS

SIZES = tuple(range(800, 4001, 400))  # many, since the cost of a NUTS refit varies threefold
# Runs under either version. os.times() counts the child processes that have ended.
WAVES = f"""
import os, sys
import bayessim as bs

def now():
    return sum(os.times()[:4])

model = bs.Model("exponential", 3, attention=None, lapse=False, smoothing=0.03)
trials = bs.read_trials(sys.argv[1])
for size in {SIZES}:
    fit = model.fit(trials[: size - 200], seed=1, draws=50, warmup=100, **{SAMPLER})
    bs.design_trials(fit, 1, seed=1)
    began = now()
    fit = model.fit(trials[:size], seed=2, start=fit, draws=200, warmup=50, **{SAMPLER})
    fitted = now()
    bs.design_trials(fit, 200, seed=2)
    print(size, fitted - began, now() - fitted)
"""


def timed_waves(checkout: Path, trials: Path) -> pd.DataFrame:
    threads = {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": str(checkout.resolve())}
    command = [sys.executable, "-c", WAVES, trials]
    text = subprocess.check_output(command, cwd=checkout, env=os.environ | threads, text=True)
    rows = [map(float, line.split()) for line in text.splitlines()]
    return pd.DataFrame(rows, columns=["size", "refit", "design"]).set_index("size")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, help="the earlier version")
    parser.add_argument("--publish", action="store_true", help="put the table in results/")
    options = parser.parse_args()
    run = OUTPUT / "experiment_2" / "runs" / f"search-8-choose-2-1-{SIZES[-1]}.nc"
    with tempfile.TemporaryDirectory() as folder:
        trials = Path(folder) / "trials.csv"
        bs.load(run).trials.to_frame().to_csv(trials, index=False)
        now, earlier = (timed_waves(x, trials) for x in (RESULTS.parents[1], options.checkout))
    table = now.join(earlier.add_prefix("earlier_")).rename(index=int)
    table.loc["all"] = table.sum()
    table["ratio"] = (table["earlier_refit"] + table["earlier_design"]) / (
        table["refit"] + table["design"]
    )
    print(table.round(2).to_string())
    if options.publish:
        table.round(2).to_csv(RESULTS / "design_wave.csv")


if __name__ == "__main__":
    main()

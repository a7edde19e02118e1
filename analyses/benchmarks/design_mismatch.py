"""Designed against random trials, where the fitted model is wrong.

    python -m analyses.benchmarks.design_mismatch

The truth has a heavy-tailed kernel, five dimensions, and one participant in five who always
answers at random. The model has the exponential kernel and three dimensions. Both strategies get
the same number of trials, and each run draws 60 stimuli of its own.
"""

from functools import partial

import numpy as np
import pandas as pd

import bayessim as bs
from analyses.experiments.experiment_runs import Condition, collect, parser, plot_curves, report

KERNEL = bs.HeavyTailed(tau=2, kappa=1, alpha=3)
SPREADS = (1.0, 0.8, 0.6, 0.45, 0.3)
LAPSES = {f"p{i:02}": float(i % 5 == 0) for i in range(20)}
MODEL = bs.Model("exponential", 3, attention="group")
SIZES = (400, 800, 1200, 1800, 2400)


def virtual_subject(n_stimuli: int, run: int) -> bs.VirtualSubject:
    coordinates = np.random.default_rng(run).normal(0, SPREADS, (n_stimuli, len(SPREADS)))
    return bs.VirtualSubject(pd.DataFrame(coordinates), KERNEL, lapse=LAPSES)


def main() -> None:
    options = parser(__doc__, "design_mismatch").parse_args()
    subject = partial(virtual_subject, 16 if options.quick else 60)
    sizes = (60, 160) if options.quick else SIZES
    conditions = {
        name: Condition(subject, MODEL, strategy, sizes, participants=list(LAPSES), criterion=1)
        for name, strategy in (("random", "uniform"), ("search", "search"))
    }
    waves = collect(conditions, options)
    summary = waves.groupby(["size", "condition"])["r"].agg(["mean", "min", "max"])
    report("design_mismatch", waves, summary, plot_curves(waves, "Worker hours"), options)


if __name__ == "__main__":
    main()

"""Roads and Mozer's Experiment 3: worker hours until novices and experts both reach r = 0.95.

    python -m analyses.experiments.experiment_3

Each run draws 100 stimuli of its own, which all conditions share. Finished runs are kept, so the
command can be stopped and repeated.
"""

from functools import partial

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

KERNEL = bs.Exponential(tau=1, beta=10, gamma=0.001)
ATTENTION = {"novice": [1.8, 1.8, 0.2, 0.2], "expert": [0.2, 0.2, 1.8, 1.8]}
MODEL = bs.Model(
    "exponential", 4, attention="group", sensitivity=False, lapse=False, smoothing=0.03
)
WAVES = tuple(range(300, 9000, 200))


def virtual_subject(n_stimuli: int, run: int) -> bs.VirtualSubject:
    coordinates = np.random.default_rng(run).normal(0, np.sqrt(0.03), (n_stimuli, 4))
    return bs.VirtualSubject(pd.DataFrame(coordinates), KERNEL, ATTENTION)


def conditions(quick: bool) -> dict[str, Condition]:
    def condition(strategy: str, sizes: tuple[int, ...], groups=tuple(ATTENTION), **options):
        subject = partial(virtual_subject, 16 if quick else 100)
        sizes = (60, 160) if quick else sizes
        return Condition(subject, MODEL, strategy, sizes, groups=groups, **options)

    alone = (1200, 2600, 4000, 6000, 8500)
    return {
        "independent-novice": condition("uniform", alone, ("novice",)),
        "independent-expert": condition("uniform", alone, ("expert",)),
        "shared-random": condition("uniform", (1500, 3000, 4400, 6000, 8500)),
        "shared-search": condition("search", WAVES),
        "shared-search-for-parameters": condition(
            "search", WAVES, design_options={"aim": "parameters"}
        ),
    }


def as_one_condition(table: pd.DataFrame) -> pd.DataFrame:
    """The two independent studies are the two groups of one condition."""
    return table.assign(
        condition=table["condition"].str.replace(r"(?<=^independent).*", "", regex=True)
    )


def main() -> None:
    options = parser(__doc__, "experiment_3").parse_args()
    waves = collect(conditions(options.quick), options)
    summary = summarise(as_one_condition(hours_to_criterion(waves)))
    experts = as_one_condition(waves[waves["group"] == "expert"])
    report("experiment_3", waves, summary, plot_curves(experts, "Expert worker hours"), options)


if __name__ == "__main__":
    main()

"""How many more trials a running study needs before it may stop.

A study may stop when the lower end of `expected_correlation` reaches the goal. Its mean would leave
half of all studies short of the goal, even where the model is right.
"""

import math
from typing import NamedTuple

LEAST_TO_FORECAST = 0.3  # a fit below this has hardly found the structure
# The forecast's own error in the log of the study's final size, as half of a 90% range: a part
# for the luck of the answers, and a share of the growth that it forecasts.
LUCK, SHARE_OF_GROWTH = 0.25, 0.3


class FurtherTrials(NamedTuple):
    about: int
    low: int
    high: int


def trials_to_stop(assured: float, n_trials: int, goal: float) -> FurtherTrials | None:
    """The further trials of all groups together, with a 90% range; None if nobody can tell yet.

    The odds of error, (1 - r**2) / r**2, fall as 1 / trials, as those of a mean of noisy
    measurements do. This is the Spearman-Brown formula.

    Args:
        assured: The least of `expected_correlation(fit)["low"]`.
        n_trials: How many trials that fit had.
        goal: What `assured` is to reach.
    """
    if assured >= goal:
        return FurtherTrials(0, 0, 0)
    if not assured >= LEAST_TO_FORECAST or goal >= 1:
        return None
    growth = math.log((assured**-2 - 1) / (goal**-2 - 1))
    doubt = math.hypot(LUCK, SHARE_OF_GROWTH * growth)
    ends = (growth, growth - doubt, growth + doubt)
    return FurtherTrials(*(max(1, math.ceil(n_trials * math.expm1(end))) for end in ends))

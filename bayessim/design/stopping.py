"""When a study may stop, and how many more trials it needs until then.

A study may stop when the lower end of `expected_correlation` reaches the goal. Its mean would leave
half of all studies short of the goal, even where the model is right.
"""

import math
from typing import NamedTuple

import pandas as pd

from bayessim.design.draws import predictor_of
from bayessim.fitting.estimate import Estimate
from bayessim.fitting.true_correlation import MOST_DRAWS, draw_correlations
from bayessim.posterior.intervals import summarise

LEAST_TO_FORECAST = 0.3  # a fit below this has hardly found the structure
# The forecast's own error in the log of the study's final size, as half of a 90% range: a part
# for the luck of the answers, and a share of the growth that it forecasts.
LUCK, SHARE_OF_GROWTH = 0.15, 0.22


def expected_correlation(fit: Estimate, probability: float = 0.9) -> pd.DataFrame:
    """The correlation of `fit.similarity()` with the true similarities, as a rule for stopping.

    If the model holds, the truth is like one more draw. So each draw's matrix is correlated with
    the mean of the other draws. There is a row for each group, or else the one row "all", with the
    mean, standard deviation and central interval of those correlations. Stop when `low`, and not
    just the mean, has reached your goal.
    """
    found = draw_correlations(predictor_of(fit, MOST_DRAWS))
    return summarise(found, probability).rename_axis("group")


class FurtherTrials(NamedTuple):
    about: int
    low: int
    high: int


def trials_to_stop(assured: float, n_trials: int, goal: float) -> FurtherTrials | None:
    """The further trials of all groups together, with a 90% range; None if nobody can tell yet.

    With random trials, (1 - r**2) / r**2 falls as 1 / trials, which is the Spearman-Brown formula.
    Designed trials get better with the fit, and at best 1 - r**2 itself falls so. The forecast
    lies midway, and so it serves for any trial type and any share of random trials.

    Args:
        assured: The least of `expected_correlation(fit)["low"]`.
        n_trials: How many trials that fit had.
        goal: What `assured` is to reach.
    """
    if assured >= goal:
        return FurtherTrials(0, 0, 0)
    if not assured >= LEAST_TO_FORECAST or goal >= 1:
        return None
    growth = math.log((1 / assured - assured) / (1 / goal - goal))
    doubt = math.hypot(LUCK, SHARE_OF_GROWTH * growth)
    ends = (growth, growth - doubt, growth + doubt)
    return FurtherTrials(*(max(1, math.ceil(n_trials * math.expm1(end))) for end in ends))

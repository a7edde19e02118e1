"""The power to find that two groups attend differently, by a normal approximation.

Each person's log weights scatter about their group's, and their trials measure them with some
error. The contrast of two groups is then a two-sample t test with both variances, but for the
model's prior on groups, which draws the estimate towards 0 by more than it narrows the interval.
"""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import stats

from bayessim.arguments import is_number, whole_number
from bayessim.embedding.parts import attention
from bayessim.errors import InputError
from bayessim.fitting import lapses
from bayessim.posterior.intervals import interval_ends

MOST_PARTICIPANTS = 100_000
# How much people differ in these, as the model's priors expect. Both can pass for low weights.
SHARPNESS_SPREAD = float(np.exp(lapses.SHARPNESS_SPREAD.numbers[0]))
LAPSE_SPREAD = float(np.exp(lapses.SPREAD.numbers[0]))
ATTENTION_SPREAD, SENSITIVITY_SPREAD = attention.OWN.numbers[1], attention.SHARED.numbers[1]


def contrast_of(dimension: int | tuple[int, int], dimensions: int) -> np.ndarray:
    """The coefficients on the log weights of one dimension, or of the difference of two."""
    named = list(dimension) if isinstance(dimension, tuple | list) else [dimension]
    numbers = [whole_number("dimension", number, 1, dimensions) for number in named]
    if len(numbers) not in (1, 2) or len(set(numbers)) < len(numbers):
        raise InputError(
            f"dimension is {dimension!r}. Give one, or two different ones such as (1, 2)."
        )
    contrast = np.zeros(dimensions)
    contrast[np.array(numbers) - 1] = [1, -1][: len(numbers)]
    return contrast


def people_covariance(spread: float, sensitivity_spread: float, dimensions: int) -> np.ndarray:
    """Of people's log weights. Attention moves each of them, and sensitivity all together."""
    for name, value in (("spread", spread), ("sensitivity_spread", sensitivity_spread)):
        if not is_number(value) or value < 0:
            raise InputError(
                f"{name} is {value!r}. Give a standard deviation of at least 0, such as 0.5."
            )
    return spread**2 * np.eye(dimensions) + sensitivity_spread**2


def covariance_of_one_pair(
    contrast: np.ndarray, between_people: np.ndarray, information: np.ndarray
) -> np.ndarray:
    """Of the measured log ratios, with one person in each of the two hardest groups.

    `information` has a matrix for each group: what all of one person's trials tell about their
    log weights, log sharpness and log odds of a lapse.
    """
    prior = np.diag([*np.full(len(contrast), 1e-12), SHARPNESS_SPREAD**-2, LAPSE_SPREAD**-2])
    each = between_people + np.linalg.inv(information + prior)[:, :-2, :-2]
    return each[np.argsort(each @ contrast @ contrast)[-2:]].mean(axis=0) * 2


@dataclass(frozen=True, eq=False)
class GroupTest:
    """Whether the central interval of a contrast lies wholly on the true side of 0."""

    difference: float  # in the contrast; the groups differ in nothing else
    contrast: np.ndarray
    covariance: np.ndarray  # with one person in each group
    probability: float

    def power(self, participants: int) -> float:
        contrast, noise = self.contrast, self.covariance / participants
        prior = 2 * people_covariance(ATTENTION_SPREAD, SENSITIVITY_SPREAD, len(contrast))
        # The posterior mean is the measured log ratios times these.
        weights = np.linalg.solve(prior + noise, prior @ contrast)
        mean = abs(self.difference) * weights @ contrast / (contrast @ contrast)
        scatter, width = np.sqrt(weights @ noise @ weights), np.sqrt(weights @ noise @ contrast)
        freedom = 2 * participants - 2
        critical = stats.t.ppf(interval_ends(self.probability)[1], freedom) * width / scatter
        return float(stats.nct.sf(critical, freedom, min(mean / scatter, 100)))


def fewest(chance: Callable[[int], float], power: float) -> int:
    """The participants in each group that give this power."""
    sizes = range(2, MOST_PARTICIPANTS + 1)
    at = bisect_left(sizes, power, key=chance)
    if at == len(sizes):
        raise InputError(
            f"Not even {sizes[-1]:,} participants in each group give a power of {power}. Plan "
            "for a larger difference, or name the numbers of participants."
        )
    return sizes[at]

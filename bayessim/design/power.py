"""The power to find that two groups attend differently, by a normal approximation.

Each person's log weights scatter about their group's, and their trials measure them with some
error. The contrast of two groups is then a two-sample t test with both variances.
"""

from bisect import bisect_left

import numpy as np
from scipy import stats

from bayessim.arguments import is_number, whole_number
from bayessim.errors import InputError
from bayessim.fitting.lapses import LOG_SPREAD_PRIOR, SHARPNESS_LOG_SPREAD_PRIOR
from bayessim.posterior.intervals import interval_ends

MOST_PARTICIPANTS = 100_000
# How much people differ in these, as the model's priors expect. Both can pass for low weights.
SHARPNESS_SPREAD = float(np.exp(SHARPNESS_LOG_SPREAD_PRIOR[0]))
LAPSE_SPREAD = float(np.exp(LOG_SPREAD_PRIOR[0]))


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


def variance_of_one_pair(
    contrast: np.ndarray, between_people: np.ndarray, information: np.ndarray
) -> float:
    """The contrast's variance with one person in each of the two groups that it is largest for.

    `information` has a matrix for each group: what all of one person's trials tell about their
    log weights, log sharpness and log odds of a lapse.
    """
    prior = np.diag([*np.full(len(contrast), 1e-12), SHARPNESS_SPREAD**-2, LAPSE_SPREAD**-2])
    measured = np.linalg.inv(information + prior)[:, :-2, :-2]
    variances = np.sort((between_people + measured) @ contrast @ contrast)
    return float(variances[-2:].mean() * 2)


def t_test_power(effect: float, participants: int, probability: float) -> float:
    """The chance that the central interval lies wholly on the true side of 0.

    `effect` is the difference over its standard error with one person in each group.
    """
    freedom = 2 * participants - 2
    critical = stats.t.ppf(interval_ends(probability)[1], freedom)
    return float(stats.nct.sf(critical, freedom, min(abs(effect) * np.sqrt(participants), 100)))


def participants_for(power: float, effect: float, probability: float) -> int:
    """The fewest in each group."""
    sizes = range(2, MOST_PARTICIPANTS + 1)
    at = bisect_left(sizes, power, key=lambda n: t_test_power(effect, n, probability))
    if at == len(sizes):
        raise InputError(
            f"Not even {sizes[-1]:,} participants in each group give a power of {power}. Plan for "
            "a larger difference, or name the numbers of participants."
        )
    return sizes[at]

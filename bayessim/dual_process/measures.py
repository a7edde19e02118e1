"""The four measures of Klauninger and Eidenberger, for features already scaled to [0, 1]."""

import numpy as np
from numpy.typing import NDArray

from bayessim.errors import InputError

type Floats = NDArray[np.float64]
type Integers = NDArray[np.intp]

PRODUCT, CO_OCCURRENCE, CITY_BLOCK, HAMMING = 1, 2, 3, 4
MEASURE_NAMES = {
    PRODUCT: "dot product",
    CO_OCCURRENCE: "co-occurrence",
    CITY_BLOCK: "city block",
    HAMMING: "Hamming",
}
COMMON = (PRODUCT, CO_OCCURRENCE)
DISTINCTIVE = (CITY_BLOCK, HAMMING)
COUNTED = (CO_OCCURRENCE, HAMMING)

# A value on a threshold counts, whichever way rounding fell.
TOLERANCE = 1e-12


def quantise(values: Floats, eps: float) -> Floats:
    """Keep the values that lie within `eps` of 1, and zero the rest."""
    return values * (values >= 1 - eps - TOLERANCE)


def predicate_terms(
    x: Floats, y: Floats, eps1: float, eps2: float
) -> tuple[Floats, Floats, Floats]:
    """The terms of a (in both), b (in x only) and c (in y only): eq. 1 to 3 before summing."""
    return quantise((x + y) / 2, eps1), quantise(x - y, eps2), quantise(y - x, eps2)


def measure_terms(x: Floats, y: Floats, measure: int, eps1: float, eps2: float) -> Floats:
    """What each feature adds to a measure, element by element; `x` and `y` broadcast."""
    if measure == PRODUCT:
        return x * y
    if measure == CO_OCCURRENCE:
        return quantise((x + y) / 2, eps1)
    if measure == CITY_BLOCK:
        return np.abs(x - y)
    if measure == HAMMING:
        return quantise(np.abs(x - y), eps2)
    raise InputError(f"There is no measure {measure!r}; use 1, 2, 3 or 4.")


def default_thresholds(scaled: Floats) -> tuple[float, float]:
    """eps1 = 1 − mean and eps2 = 1 − standard deviation, over all the training values."""
    return 1 - float(np.mean(scaled)), 1 - float(np.std(scaled))


def common_share(measures: Integers) -> float:
    """The paper's alpha: the share of the features that are on m1 or m2."""
    return float(np.mean(measures <= CO_OCCURRENCE))

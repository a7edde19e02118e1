"""How the correlation with the true similarities grows with the trials."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

HORIZON = 1000  # a curve ends at this multiple of the trials that it was worked out from
STEP = 0.03  # the study grows by this share from one point of a curve to the next


@dataclass(frozen=True)
class LearningCurve:
    """Each array is (step, group).

    Attributes:
        trials: The group's further trials.
        log_error: The log of the mean of 1 - r**2 after them, over the studies that could happen.
        spread: The standard deviation of log(1 - r**2) over those.
    """

    trials: np.ndarray
    log_error: np.ndarray
    spread: np.ndarray

    def correlation(self, deviations: float = 0.0) -> np.ndarray:
        """The mean forecast; or the r that is so many standard deviations above the median."""
        shift = self.spread * (self.spread / 2 + deviations) if deviations else 0
        error = np.exp(self.log_error - shift)
        return np.maximum.accumulate(np.sqrt((1 - error).clip(min=0)))


def log_error_of(r: ArrayLike) -> np.ndarray:
    """The log of the share of the true similarities' variance that a fit leaves unexplained."""
    return np.log((1 - np.square(np.clip(r, 0, None))).clip(min=1e-12))

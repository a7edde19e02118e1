"""Min-max scaling that is learnt from the training stimuli alone."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bayessim.dual_process.inputs import feature_matrix
from bayessim.dual_process.measures import Floats
from bayessim.errors import InputError


@dataclass(frozen=True, eq=False)
class FeatureRange:
    """The lowest and highest training value of each feature."""

    low: Floats
    high: Floats

    @classmethod
    def of(cls, training: ArrayLike) -> Self:
        values = feature_matrix(training)
        return cls(values.min(axis=0), values.max(axis=0))

    @property
    def varies(self) -> NDArray[np.bool_]:
        """Which features differ by more than rounding error, which scaling would blow up."""
        size = np.maximum(np.abs(self.low), np.abs(self.high))
        return self.high - self.low > 4 * np.spacing(size)

    def scale(self, features: ArrayLike) -> Floats:
        """Map to [0, 1], clipping to the training range. A constant feature is always 0."""
        values = feature_matrix(features)
        if values.shape[1] != len(self.low):
            raise InputError(f"Expected {len(self.low)} features, but got {values.shape[1]}.")
        shifted = np.clip(values, self.low, self.high) - self.low
        span = self.high - self.low
        return np.divide(shifted, span, out=np.zeros_like(shifted), where=self.varies)

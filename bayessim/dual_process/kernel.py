"""The dual-process kernel: eq. 5 of the paper, and a form that suits many features."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from bayessim.dual_process.inputs import measure_codes, require_proportion, unit_feature_matrix
from bayessim.dual_process.measures import (
    CITY_BLOCK,
    CO_OCCURRENCE,
    HAMMING,
    PRODUCT,
    Floats,
    Integers,
    common_share,
    default_thresholds,
    measure_terms,
)
from bayessim.errors import InputError

GENERALISATIONS: dict[str, Callable[[Floats], Floats]] = {
    "gaussian": lambda distance: np.exp(-0.5 * distance**2),
    "shepard": lambda distance: np.exp(-distance),
    # The paper gives no formula for this one.
    "tenenbaum": lambda distance: np.exp(-distance) / (1 + distance),
}


@dataclass(frozen=True)
class KernelSettings:
    """Everything about the kernel but the choice of measures. `alpha=None` follows that choice."""

    eps1: float
    eps2: float
    alpha: float | None = None
    generalisation: str = "gaussian"
    normalise: bool = False

    def __post_init__(self) -> None:
        require_proportion(self.eps1, "eps1")
        require_proportion(self.eps2, "eps2")
        if self.alpha is not None:
            require_proportion(self.alpha, "alpha")
        if self.generalisation not in list(GENERALISATIONS):
            raise InputError(
                f"There is no generalisation {self.generalisation!r}; "
                f"use one of {', '.join(map(repr, GENERALISATIONS))}."
            )
        if not isinstance(self.normalise, bool | np.bool_):
            raise InputError(f"normalise must be True or False, not {self.normalise!r}.")

    @classmethod
    def for_training(
        cls,
        scaled: Floats,
        eps1: float | None,
        eps2: float | None,
        alpha: float | None,
        generalisation: str,
        normalise: bool,
    ) -> Self:
        """Take any threshold that is None from the training values."""
        default1, default2 = default_thresholds(scaled)
        eps1 = default1 if eps1 is None else eps1
        eps2 = default2 if eps2 is None else eps2
        return cls(eps1, eps2, alpha, generalisation, normalise)

    def alpha_for(self, measures: Integers) -> float:
        return common_share(measures) if self.alpha is None else float(self.alpha)

    def terms(self, x: Floats, y: Floats, measure: int) -> Floats:
        """One feature's term for every pair of a value in `x` and a value in `y`."""
        return measure_terms(x[:, None], y[None, :], measure, self.eps1, self.eps2)

    def sums(self, X: Floats, Y: Floats, measures: Integers) -> tuple[Floats, Floats]:
        """m1 + m2 and m3 + m4 for every pair of a row of `X` and a row of `Y`."""
        common = X[:, measures == PRODUCT] @ Y[:, measures == PRODUCT].T
        distance = cdist(X[:, measures == CITY_BLOCK], Y[:, measures == CITY_BLOCK], "cityblock")
        # One feature at a time, so that memory never grows as pairs × features.
        for measure, total in ((CO_OCCURRENCE, common), (HAMMING, distance)):
            for feature in np.flatnonzero(measures == measure):
                total += self.terms(X[:, feature], Y[:, feature], measure)
        return common, distance

    def combine(self, common: Floats, distance: Floats, measures: Integers, unit: float) -> Floats:
        """The kernel from its two sums. Only the normalised form uses the distance `unit`."""
        alpha, generalise = self.alpha_for(measures), GENERALISATIONS[self.generalisation]
        if self.normalise:
            return common / len(measures) + (1 - alpha) * generalise(distance / unit)
        return alpha / 2 * common + (1 - alpha) / 2 * generalise(distance)


def distance_unit(training_distance: Floats) -> float:
    """The mean distance between two different training stimuli, or 1 if there is none."""
    total, n = float(training_distance.sum()), len(training_distance)
    return total / (n * (n - 1)) if total > 0 else 1.0


def dual_process_kernel(
    X: ArrayLike,
    Y: ArrayLike | None = None,
    measures: ArrayLike | None = None,
    eps1: float | None = None,
    eps2: float | None = None,
    *,
    alpha: float | None = None,
    generalisation: str = "gaussian",
    normalise: bool = False,
) -> Floats:
    """The similarity of each row of `X` to each row of `Y`, by eq. 5 of the paper.

    Args:
        X: (stimulus, feature) values in [0, 1].
        Y: The same; `X` if omitted. As in scikit-learn's kernels this is the training set, so
            default thresholds and the mean distance come from it alone.
        measures: For each feature, 1 (dot product), 2 (co-occurrence), 3 (city block) or
            4 (Hamming). Required.
        eps1: Two values co-occur when their mean is at least 1 − eps1. Default 1 − mean of `Y`.
        eps2: They differ when they are at least 1 − eps2 apart. Default 1 − SD of `Y`.
        alpha: The weight of common features. Default: the share of features on 1 or 2.
        generalisation: "gaussian", "shepard" or "tenenbaum".
        normalise: Use (m1 + m2)/k + (1 − alpha)·g((m3 + m4) / its mean within `Y`) instead.
    """
    rows = unit_feature_matrix(X, "X")
    training = rows if Y is None else unit_feature_matrix(Y, "Y")
    if rows.shape[1] != training.shape[1]:
        raise InputError(f"X has {rows.shape[1]} features, but Y has {training.shape[1]}.")
    labelled = isinstance(X, pd.DataFrame) and isinstance(Y, pd.DataFrame)
    if labelled and list(pd.DataFrame(X).columns) != list(pd.DataFrame(Y).columns):
        raise InputError("X and Y must have the same columns in the same order.")
    codes = measure_codes(measures, rows.shape[1])
    settings = KernelSettings.for_training(training, eps1, eps2, alpha, generalisation, normalise)

    common, distance = settings.sums(rows, training, codes)
    unit = 1.0
    if normalise:
        unit = distance_unit(distance if Y is None else settings.sums(training, training, codes)[1])
    return settings.combine(common, distance, codes, unit)

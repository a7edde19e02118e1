"""The weighted Minkowski distance (Roads and Mozer's eq. 6). Twin of distance.stan."""

from typing import Any

import numpy as np


def minkowski(
    gap: np.ndarray, weight: np.ndarray | None = None, rho: Any = 2.0, smoothing: Any = 0.0
) -> np.ndarray:
    """`sqrt(d**2 + smoothing**2)` for differences of coordinates along the last axis.

    `weight` broadcasts against `gap`; `rho` and `smoothing` broadcast against the result.
    """
    if np.all(rho == 2):
        squared = np.einsum("...d,...d->...", gap, gap if weight is None else gap * weight)
    else:
        terms = np.abs(gap) ** np.asarray(rho)[..., None]
        squared = (terms if weight is None else terms * weight).sum(axis=-1) ** (2 / rho)
    return np.sqrt(squared + np.square(smoothing))

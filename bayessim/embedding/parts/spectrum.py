"""How the scales of the axes fall from the widest to the narrowest. Twin of stan/parts/space.stan.

The log scale of axis j is -(j**bend - 1) / (reach**bend - 1), plus a small departure of its own.
A bend near 0 is a power law with a long tail of narrow axes, and a large one is a cliff.
"""

from typing import Any

import numpy as np
from scipy.optimize import least_squares

from bayessim.fitting.learned import log_normal_text

# docs/model.md gives the reasons.
REACH_PRIOR = (2.5, 1.0)  # median of reach - 1, and sd of its logarithm
MEAN_BEND = 2.0  # of an exponential prior
FIRST_FREEDOM = 0.5  # axis j's log scale departs from the spectrum with an sd of this over j
LEAST_SCALE = 0.001  # beside the first axis
PIVOT_SHARE = 0.4  # of the axes; it affects only efficiency
FIRST_BENDS = (0.05, 12.0)


class Spectrum:
    def __init__(self, dimensions: int) -> None:
        self._axes = np.arange(1, dimensions + 1)
        self._freedom = FIRST_FREEDOM / self._axes
        self._pivot = max(2.0, PIVOT_SHARE * dimensions)

    def data(self) -> dict[str, Any]:
        return {
            "spectrum_prior": [np.log(REACH_PRIOR[0]), REACH_PRIOR[1], MEAN_BEND],
            "axis_freedom": self._freedom,
            "least_scale": LEAST_SCALE,
            "pivot": self._pivot,
        }

    def scales(self, spectrum_raw: np.ndarray, scale_own: np.ndarray) -> np.ndarray:
        """From Stan's parameters. Their squares sum to 1."""
        height, bend = np.exp(spectrum_raw[0]), np.logaddexp(0, spectrum_raw[1])
        return self._scales(height * _fall(self._axes, bend) / _fall(self._pivot, bend), scale_own)

    def nearest(
        self, spreads: np.ndarray, stimuli: int, resolution: float
    ) -> dict[str, np.ndarray]:
        """Stan's parameters for axes with these spreads, whose squares sum to 1."""

        def misses(x: np.ndarray) -> np.ndarray:
            ratios = np.hypot(self.scales(x[:2], x[2:]), resolution) / np.hypot(spreads, resolution)
            return np.r_[np.sqrt(2 * stimuli) * np.log(ratios), x[:2] / 2, x[2:]]

        bounds = np.full((2, 2 + len(spreads)), [[-8.0], [8.0]])
        bounds[:, 1] = np.log(np.expm1(FIRST_BENDS))
        found = least_squares(misses, np.zeros(2 + len(spreads)), bounds=bounds, ftol=1e-4).x
        return {"spectrum_raw": found[:2], "scale_own": found[2:]}

    def prior_draws(self, shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
        reach = 1 + rng.lognormal(np.log(REACH_PRIOR[0]), REACH_PRIOR[1], (*shape, 1))
        bend = rng.exponential(MEAN_BEND, (*shape, 1))
        own = rng.normal(size=(*shape, len(self._axes)))
        return self._scales(_fall(self._axes, bend) / _fall(reach, bend), own)

    def in_words(self) -> str:
        reach = log_normal_text(*REACH_PRIOR)
        return (
            "the log scale of axis j is normal about −(j^bend − 1) / (reach^bend − 1) with "
            f"standard deviation {FIRST_FREEDOM:g} / j, reach − 1 is {reach} "
            f"and bend is exponential with mean {MEAN_BEND:g}"
        )

    def _scales(self, fallen: np.ndarray, own: np.ndarray) -> np.ndarray:
        scales = np.exp(self._freedom * own - fallen) + LEAST_SCALE
        return scales / np.linalg.norm(scales, axis=-1, keepdims=True)


def _fall(axis: Any, bend: Any) -> np.ndarray:
    return np.expm1(bend * np.log(axis)) / bend

"""How the scales of the axes fall from the widest to the narrowest. Twin of stan/parts/space.stan.

The log scale of axis j is -(j**bend - 1) / (reach**bend - 1), plus a small departure of its own.
A bend near 0 is a power law with a long tail of narrow axes, and a large one is a cliff.
A smooth maximum over the later axes then keeps the scales in order.
"""

from collections.abc import Mapping
from operator import itemgetter
from typing import Any

import numpy as np
from scipy.optimize import least_squares

from bayessim.fitting.learned import log_normal_text
from bayessim.fitting.named_priors import NamedPrior
from bayessim.similarity.priors import Gamma, LogNormal, Normal

# The draws of all that has a prior on the scales: their size, and then the spectrum's `terms`.
TERMS = "scale_terms"
# docs/model.md gives the reasons.
REACH = NamedPrior(
    "reach",
    LogNormal(np.log(2.5), 1),
    "how many axes after the first the scale has fallen to 1 / e",
    TERMS,
    itemgetter((..., 1)),
)
BEND = NamedPrior(
    "bend", Gamma(1, 0.5), "how abruptly the scales fall", TERMS, itemgetter((..., 2)), "shape"
)
FREEDOM = NamedPrior(
    "axis_freedom",
    Normal(0, 0.5),
    "how far the log scale of axis j departs from that fall, times j",
    TERMS,
    itemgetter((..., slice(3, None))),
    "mu",
)
LEAST_SCALE = 0.001  # beside the first axis
ORDER_SHARPNESS = 20.0
PIVOT_SHARE = 0.4  # of the axes; it affects only efficiency
FIRST_BENDS = (0.05, 12.0)


class Spectrum:
    def __init__(self, dimensions: int, settings: Mapping[str, Any]) -> None:
        self.named_priors = [x.under(settings) for x in (REACH, BEND, FREEDOM)]
        self._reach, (_, rate), (_, freedom) = (x.numbers for x in self.named_priors)
        self._mean_bend = 1 / rate
        self._axes = np.arange(1, dimensions + 1)
        self._freedom = freedom / self._axes
        self._pivot = max(2.0, PIVOT_SHARE * dimensions)

    def data(self) -> dict[str, Any]:
        return {
            "spectrum_prior": [*self._reach, self._mean_bend],
            "axis_freedom": self._freedom,
            "least_scale": LEAST_SCALE,
            "order_sharpness": ORDER_SHARPNESS,
            "pivot": self._pivot,
        }

    def scales(self, spectrum_raw: np.ndarray, scale_own: np.ndarray) -> np.ndarray:
        """From Stan's parameters. Their squares sum to 1."""
        height, bend = np.exp(spectrum_raw[0]), np.logaddexp(0, spectrum_raw[1])
        return self._scales(height * _fall(self._axes, bend) / _fall(self._pivot, bend), scale_own)

    def terms(self, spectrum_raw: np.ndarray, scale_own: np.ndarray) -> list[np.ndarray]:
        """What its named priors are of, from draws of Stan's parameters."""
        height, bend = np.exp(spectrum_raw[..., :1]), np.logaddexp(0, spectrum_raw[..., 1:])
        log_reach = np.log1p(bend * _fall(self._pivot, bend) / height) / bend
        return [np.expm1(log_reach), bend, self._freedom[0] * scale_own]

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
        reach = 1 + rng.lognormal(*self._reach, (*shape, 1))
        bend = rng.exponential(self._mean_bend, (*shape, 1))
        own = rng.normal(size=(*shape, len(self._axes)))
        return self._scales(_fall(self._axes, bend) / _fall(reach, bend), own)

    def in_words(self) -> str:
        reach = log_normal_text(*self._reach)
        return (
            "the log scale of axis j is normal about −(j^bend − 1) / (reach^bend − 1) with "
            f"standard deviation {self._freedom[0]:g} / j, reach − 1 is {reach} "
            f"and bend is exponential with mean {self._mean_bend:g}; a scale is raised "
            "where it would be below a later one"
        )

    def _scales(self, fallen: np.ndarray, own: np.ndarray) -> np.ndarray:
        backwards = ORDER_SHARPNESS * (self._freedom * own - fallen)[..., ::-1]
        ordered = np.logaddexp.accumulate(backwards, axis=-1)[..., ::-1] / ORDER_SHARPNESS
        scales = np.exp(ordered) + LEAST_SCALE
        return scales / np.linalg.norm(scales, axis=-1, keepdims=True)


def _fall(axis: Any, bend: Any) -> np.ndarray:
    return np.expm1(bend * np.log(axis)) / bend

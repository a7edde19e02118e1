"""The part for parameters that the user either fixes or gives a prior."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayessim.fitting.labelled import Draws
from bayessim.fitting.named_priors import NamedPrior
from bayessim.fitting.part import Part, Start
from bayessim.similarity.priors import Prior


class Learned[S: Start](Part[S, Draws]):
    """`theta` holds a number or a prior for each parameter, and `lowest` their lower bounds."""

    stan_files: tuple[str, ...] = ("learned",)

    def __init__(self, theta: Sequence[float | Prior], lowest: Sequence[float]) -> None:
        self.theta = theta
        self.learned = {i: x for i, x in enumerate(theta) if isinstance(x, Prior)}
        bounds = [prior.support(lowest[i]) for i, prior in self.learned.items()]
        self.lowest, self.highest = np.reshape(bounds, (-1, 2)).T

    def data(self) -> dict[str, Any]:
        priors = self.learned.values()
        numbers = np.reshape([list(vars(prior).values()) for prior in priors], (-1, 2))
        return {
            "n_theta": len(self.theta),
            "n_learned": len(priors),
            "theta_fixed": [0.0 if isinstance(x, Prior) else float(x) for x in self.theta],
            "learned": [i + 1 for i in self.learned],
            "prior_family": [prior.family for prior in priors],
            "prior_a": numbers[:, 0],
            "prior_b": numbers[:, 1],
            "lowest": self.lowest,
            "highest": self.highest,
        }

    def widths(self) -> dict[str, float]:
        return {"theta_learned": 0.05}

    def within_bounds(self, earlier: ArrayLike, fresh: ArrayLike) -> np.ndarray:
        """For each learned parameter, its earlier value if today's prior allows that."""
        usable = (self.lowest < np.asarray(earlier)) & (np.asarray(earlier) < self.highest)
        return np.where(usable, earlier, fresh)


def kernel_priors(parameters: Mapping[str, Any]) -> list[NamedPrior]:
    return [
        NamedPrior(name, x, f"the kernel's {name}", name, argument=True)
        for name, x in parameters.items()
        if isinstance(x, Prior)
    ]


def prior_text(value: float | Prior, lowest: float) -> str:
    if not isinstance(value, Prior):
        return f"fixed at {value:g}"
    return f"{value}, above {lowest:g}" if value.distribution().cdf(lowest) else str(value)


def log_normal_text(log_median: float, spread: float) -> str:
    return f"LogNormal(log {np.exp(log_median):g}, {spread:g})"

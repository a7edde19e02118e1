"""The part for the kernel. bayessim/similarity/kernels.py holds its NumPy forms."""

from typing import Any

import numpy as np
import xarray as xr

from bayessim.embedding.parts.point import Point
from bayessim.fitting.labelled import DRAWS, Draws
from bayessim.fitting.learned import Learned, kernel_priors, prior_text
from bayessim.fitting.part import Shape, Variables
from bayessim.similarity.kernels import SLOPE, Exponential, HeavyTailed, Kernel, StudentT

FORMULAS = {
    Exponential: "an exponential-family kernel, exp(−beta · d^tau) + gamma,",
    StudentT: "a Student-t kernel, (1 + d² / alpha)^(−(alpha + 1) / 2),",
    HeavyTailed: "a heavy-tailed kernel, (kappa + d^tau)^(−alpha),",
}


class KernelPart(Learned[Point]):
    stan_files = ("learned", "kernel")

    def __init__(self, kernel: Kernel, smoothing: float) -> None:
        self.kernel, self.smoothing = kernel, smoothing
        theta = kernel.quantiles() | kernel.priors
        super().__init__(list(theta.values()), [kernel.lower_bound(name) for name in theta])
        # A parameter that the kernel derives, as beta from tau, is a variable like the learned.
        self.varying = [name for name, x in kernel.parameters.items() if not isinstance(x, float)]
        self.named_priors = kernel_priors(kernel.parameters)

    def data(self) -> dict[str, Any]:
        return super().data() | {
            "kernel": self.kernel.stan_number,
            "smoothing": self.smoothing,
            "slope": SLOPE,
            "euclidean": int(self.kernel.rho == 2),
        }

    def usable(self, point: Point) -> dict[str, float]:
        """The learned parameters at a point; the prior's median, for one that it lacks."""
        names, medians = list(self.kernel.priors), self.kernel.quantiles()
        earlier = [point.theta.get(name, np.nan) for name in names]
        values = self.within_bounds(earlier, [medians[name] for name in names])
        return dict(zip(names, values.tolist(), strict=True))

    def init(self, start: Point) -> dict[str, Any]:
        return {"theta_learned": list(self.usable(start).values())}

    def prior_draws(self, drawn: Variables, shape: Shape, rng: np.random.Generator) -> Variables:
        theta = self.kernel.quantiles({name: rng.random(shape) for name in self.kernel.priors})
        return {"theta": np.stack([np.broadcast_to(x, shape) for x in theta.values()], axis=-1)}

    def of_stan(self, variables: Variables) -> dict[str, Any]:
        """Each parameter as (chain, draw)."""
        by_name = zip(self.kernel.parameters, np.moveaxis(variables["theta"], -1, 0), strict=True)
        return self.kernel.completed(dict(by_name))

    def labelled(self, variables: Variables, posterior: xr.Dataset) -> xr.Dataset:
        theta = self.of_stan(variables)
        return posterior.assign({name: (DRAWS, theta[name]) for name in self.varying})

    def values(self, draws: Draws) -> dict[str, Any]:
        """Each parameter as a number or as draws."""
        return self.kernel.parameters | {name: draws.flat(name) for name in self.varying}

    def rho(self, posterior: xr.Dataset) -> float | xr.DataArray:
        return self.kernel.rho if isinstance(self.kernel.rho, float) else posterior["rho"]

    def priors(self) -> dict[str, str]:
        return {
            name: f"{SLOPE:g} / tau" if x is None else prior_text(x, self.kernel.lower_bound(name))
            for name, x in self.kernel.parameters.items()
        }

    def sentences(self) -> list[str]:
        kind = type(self.kernel)
        formula = FORMULAS.get(kind, f"the kernel {kind.__name__}")
        distance = "Euclidean distance d"
        if self.kernel.rho != 2:
            distance = "Minkowski distance d, with exponent rho"
        smoothing = (
            f"To round the kernel's cusp, d was smoothed to √(d² + {self.smoothing:g}²), in the "
            "kernel's unit of length."
        )
        similarity = f"The similarity of two stimuli was {formula} of their {distance}."
        return [similarity, smoothing] if self.smoothing else [similarity]

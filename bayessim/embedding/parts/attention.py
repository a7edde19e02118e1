"""The part for groups' weights on the axes: their attention and sensitivity."""

from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr
from scipy.linalg import helmert

from bayessim.embedding.geometry.axes import Axes
from bayessim.embedding.geometry.full_weights import Weighting
from bayessim.embedding.parts.point import Point
from bayessim.fitting.labelled import DRAWS
from bayessim.fitting.named_priors import NamedPrior
from bayessim.fitting.part import Part, Shape, Variables
from bayessim.fitting.settings import Settings
from bayessim.similarity.priors import Normal

# docs/model.md gives the reasons.
OWN = NamedPrior("group_attention", Normal(0, 0.75), "a group's log weight on one axis", fixed="mu")
SHARED = NamedPrior(
    "group_sensitivity", Normal(0, 0.5), "what a group adds to all its log weights", fixed="mu"
)
ALONE = replace(SHARED, prior=Normal(0, np.hypot(0.75, 0.5)))  # without attention


def contrast_densities(rows: np.ndarray, own: float, shared: float) -> list[xr.DataArray]:
    """`contrasts_lpdf` of attention.stan for (chain, draw, row, axis), in two terms: between the
    axes, and along their sum."""
    count = rows.shape[-1]
    between, along = count * rows.var(axis=-1), count * rows.mean(axis=-1) ** 2
    terms = between / own**2, along / (own**2 + count * shared**2)
    return [xr.DataArray(-x.sum(axis=-1) / 2, dims=DRAWS) for x in terms]


class Attention(Part[Point, Axes]):
    """Its rows of weights are the groups', then one for each individual of `individual_group`."""

    stan_files = ("attention",)

    def __init__(
        self,
        n_groups: int,
        individual_group: np.ndarray,
        dimensions: int,
        attention: bool,
        settings: Settings,
    ) -> None:
        sensitivity = settings["sensitivity"]
        self.n_groups, self.dimensions, self.sensitivity = n_groups, dimensions, sensitivity
        self.weighting = Weighting(
            "group", "", attention and n_groups > 1, sensitivity and n_groups > 1
        )
        self.n_values = n_groups * (dimensions + 1)
        self._row_group = np.r_[np.arange(n_groups), individual_group]
        self._basis = helmert(n_groups).T
        self._columns = dimensions if self.weighting.attention else int(sensitivity)
        self._shared = self.weighting.attention and not sensitivity
        own, shared = OWN.under(settings), (SHARED if attention else ALONE).under(settings)
        self.named_priors = [own] * self.weighting.attention + [shared] * self.weighting.sensitivity
        # A lone column of contrasts takes its whole prior from the first.
        self._spreads = (own.numbers[1], shared.numbers[1]) if attention else (shared.numbers[1], 0)

    def data(self) -> dict[str, Any]:
        return {
            "G": self.n_groups,
            "n_rows": len(self._row_group),
            "row_group": self._row_group + 1,
            "group_basis": self._basis,
            "group_attention": int(self.weighting.attention),
            "sensitivity": int(self.sensitivity),
            "attention_spread": self._spreads[0],
            "sensitivity_spread": self._spreads[1],
        }

    def widths(self) -> dict[str, float]:
        return {"contrast": 0.05, "attention_shared": 0.1}

    def init(self, start: Point) -> dict[str, Any]:
        contrast = self._basis.T @ start.log_weight
        if not self.weighting.attention:
            contrast = contrast.mean(axis=1, keepdims=True)[:, : self._columns]
        shared = start.log_weight.mean(axis=0)[: self._shared * self.dimensions]
        return {"contrast": contrast, "attention_shared": shared}

    def prior_draws(self, drawn: Variables, shape: Shape, rng: np.random.Generator) -> Variables:
        contrasts = (*shape, self.n_groups - 1)
        contrast = np.zeros((*contrasts, self.dimensions))
        if self.weighting:
            contrast += rng.normal(0, self._spreads[0], (*contrasts, self._columns))
            contrast += rng.normal(0, self._spreads[1] * self.sensitivity, (*contrasts, 1))
        log_weight = self._basis @ contrast
        if self._shared:
            spread = self._spreads[0] / np.sqrt(self.n_groups)
            log_weight += rng.normal(0, spread, (*shape, 1, self.dimensions))
            log_weight -= np.log(np.exp(log_weight).mean(axis=-1, keepdims=True))
        return {
            "log_weight": log_weight[:, :, self._row_group],
            "log_weight_centre": log_weight.mean(axis=2),
        }

    def weights(self, variables: Variables, rows: slice) -> np.ndarray:
        """Full weights, on the scale where the groups' sensitivities have a geometric mean of 1."""
        return np.exp(variables["log_weight"][:, :, rows] - self._log_level(variables)[..., None])

    def labelled(self, variables: Variables, posterior: xr.Dataset) -> xr.Dataset:
        rho = variables["theta"][..., :1]
        stretch = np.exp((self._log_level(variables) - variables["log_weight_centre"]) / rho)
        posterior["z"].values *= stretch[:, :, None]
        weights = self.weights(variables, slice(self.n_groups))
        return posterior.assign(self.weighting.split(weights, rho))

    def identified(self, draws: Axes) -> dict[str, xr.DataArray]:
        return draws.identified(self.weighting)

    def tested(self, draws: Axes) -> dict[str, xr.DataArray]:
        return draws.tested(self.weighting)

    def placeholders(self, posterior: xr.Dataset) -> dict[str, xr.DataArray]:
        return self.weighting.placeholders(posterior)

    def log_priors(self, draws: Axes) -> dict[str, xr.DataArray]:
        if not self.weighting:
            return {}
        logs = self.weighting.log_weights(draws.posterior, draws.rho).values
        # Without sensitivity, the groups' mean has the prior of a contrast.
        rows = logs if self._shared else (self._basis.T @ logs)[..., : self._columns]
        both = zip((OWN.name, SHARED.name), contrast_densities(rows, *self._spreads), strict=True)
        return {name: x for name, x in both if name in [x.name for x in self.named_priors]}

    def priors(self) -> dict[str, str]:
        texts, (own, shared) = {}, self._spreads
        if self.weighting.attention:
            texts["attention"] = f"groups' log weights on each axis Normal(0, {own:g})"
        if self.weighting.sensitivity:
            texts["sensitivity"] = (
                f"a further Normal(0, {shared:g}) on all of a group's log weights"
                if self.weighting.attention
                else f"groups' log weights, alike on all axes, Normal(0, {own:.2f})"
            )
        return texts

    def sentences(self) -> list[str]:
        own = ["attention weights on the dimensions"] * self.weighting.attention
        own += ["sensitivity, a factor on all distances"] * self.weighting.sensitivity
        sentence = f"Each of the {self.n_groups} groups had its own {' and its own '.join(own)}."
        return [sentence] if own else []

    def _log_level(self, variables: Variables) -> np.ndarray:
        of_groups = np.exp(variables["log_weight"][:, :, : self.n_groups])
        return np.log(of_groups.mean(axis=-1)).mean(axis=-1, keepdims=True)

"""A model is put together from parts. docs/architecture.md shows how to add one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xarray as xr

from bayessim.fitting.labelled import Draws
from bayessim.fitting.named_priors import NamedPrior

type Variables = Mapping[str, np.ndarray]  # as Stan names them, with (chain, draw) first
type Shape = tuple[int, int]  # chains and draws


@dataclass(frozen=True, kw_only=True)
class Start:
    """What a chain's first values are made from. `draw` is one of an earlier fit, or empty."""

    draw: xr.Dataset = field(default_factory=xr.Dataset)
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))


class Part[S: Start, D: Draws]:
    """One piece of a model, applied to one study. It overrides only what it has."""

    stan_files: tuple[str, ...] = ()  # in stan/parts/
    n_values: int = 0  # about how many numbers it adds to a draw
    nanoseconds: float = 0  # what it adds to a gradient, beyond its pairs, options and parameters
    named_priors: Sequence[NamedPrior] = ()  # those that this study uses, under its settings

    def data(self) -> dict[str, Any]:
        """The data that its Stan files declare."""
        return {}

    def widths(self) -> dict[str, float]:
        """A guess at each Stan parameter's posterior width, in the order of their declarations."""
        return {}

    def init(self, start: S) -> dict[str, Any]:
        """Each Stan parameter's first value."""
        return {}

    def prior_draws(self, drawn: Variables, shape: Shape, rng: np.random.Generator) -> Variables:
        """What Stan would return without any answers. `drawn` is from the earlier parts."""
        return {}

    def labelled(self, variables: Variables, posterior: xr.Dataset) -> xr.Dataset:
        """The earlier parts' `posterior`, with this part's variables as users see them."""
        return posterior

    def adjusted(
        self, log_s: np.ndarray, draws: Draws, first: np.ndarray, second: np.ndarray
    ) -> np.ndarray:
        """The NumPy twin of what its Stan file does to `log_s`, here as (pair, draw)."""
        return log_s

    def identified(self, draws: D) -> dict[str, xr.DataArray]:
        """Its quantities of more than one number that the data identify, for export."""
        return {}

    def tested(self, draws: D) -> dict[str, xr.DataArray]:
        """What the verdict tests, beside similarities and the parameters of one number."""
        return self.identified(draws)

    def placeholders(self, posterior: xr.Dataset) -> dict[str, xr.DataArray]:
        """Variables that only ArviZ needs; see tree.py."""
        return {}

    def log_priors(self, draws: D) -> dict[str, xr.DataArray]:
        """Of the named priors that the draws tell, as (chain, draw) and up to a constant."""
        told = (x for x in self.named_priors if x.variable in draws.posterior)
        return {x.name: x.log_density(draws.posterior) for x in told}

    def priors(self) -> dict[str, str]:
        """Each prior and fixed value, in words."""
        return {}

    def sentences(self) -> list[str]:
        """For the methods section of a paper."""
        return []

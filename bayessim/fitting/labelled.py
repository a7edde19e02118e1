"""Labelled draws as plain arrays."""

import numpy as np
import xarray as xr

DRAWS = ("chain", "draw")


class Draws:
    """Arrays here count the draws chain by chain."""

    def __init__(self, posterior: xr.Dataset) -> None:
        self.posterior = posterior
        self.n_draws = posterior.sizes["chain"] * posterior.sizes["draw"]

    def labels(self, dimension: str) -> tuple[str, ...]:
        known = dimension in self.posterior.coords
        return tuple(self.posterior[dimension].values.tolist()) if known else ()

    def flat(self, name: str) -> np.ndarray:
        """A variable with chains and draws joined on axis 0."""
        values = self.posterior.variables[name].values
        return values.reshape(self.n_draws, *values.shape[2:])

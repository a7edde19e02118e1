"""What the data identify of attention and sensitivity.

Stretching an axis and dividing everybody's weight on it changes no similarity. That leaves the
ratios, within an axis, of the *full weights*: attention times sensitivity**rho.
"""

from dataclasses import dataclass
from itertools import combinations
from operator import iadd
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayessim.errors import InputError
from bayessim.fitting.labelled import DRAWS

RATIO_NOTE = (
    "The weights include sensitivity, so a group that is merely noisier has a lower weight on "
    "every dimension. Only a difference between two dimensions' log ratios shows attention."
)
ADJUSTED_NOTE = (
    "The groups are compared at equal values of the covariates, so whatever those explain is not "
    "in these differences. For the whole difference, fit without covariates."
)


@dataclass(frozen=True)
class Weighting:
    """How a posterior holds the full weights of the groups, or of the individuals: as attention
    that sums to the number of dimensions, and as a sensitivity. A model may lack either."""

    whose: str  # the dimension that the variables run over
    prefix: str  # of their names
    attention: bool
    sensitivity: bool

    def __bool__(self) -> bool:
        return self.attention or self.sensitivity

    @property
    def attention_name(self) -> str:
        return f"{self.prefix}attention"

    @property
    def sensitivity_name(self) -> str:
        return f"{self.prefix}sensitivity"

    def split(self, weight: np.ndarray, rho: np.ndarray) -> dict[str, Any]:
        """The variables, from full weights as (chain, draw, whose, dimension)."""
        level, found = weight.mean(axis=-1), {}
        if self.attention:
            found[self.attention_name] = xr.Variable(
                (*DRAWS, self.whose, "dimension"), weight / level[..., None]
            )
        if self.sensitivity:
            found[self.sensitivity_name] = xr.Variable((*DRAWS, self.whose), level ** (1 / rho))
        return found

    def log_weights(self, posterior: xr.Dataset, rho: float | xr.DataArray) -> xr.DataArray:
        """Log full weights, as (chain, draw, whose, dimension)."""
        total = xr.zeros_like(posterior["dimension"], dtype=float)
        if self.attention:
            total = xr.ufuncs.log(posterior[self.attention_name])
        if self.sensitivity:
            level = rho * xr.ufuncs.log(posterior[self.sensitivity_name])
            total = iadd(total, level) if self.attention else total + level  # spares a large copy
        return total.transpose(*DRAWS, self.whose, "dimension")

    def placeholders(self, posterior: xr.Dataset) -> dict[str, xr.DataArray]:
        if self.sensitivity or not self.attention:
            return {}
        mean = xr.ufuncs.log(posterior[self.attention_name]).mean("dimension")
        return {f"{self.attention_name}_evenness": xr.ufuncs.exp(mean)}


def axis_differences(ratios: pd.DataFrame) -> pd.DataFrame:
    """For a column of draws for each dimension, a column for each pair, such as "1 - 2"."""
    require_two_dimensions(ratios.shape[1])
    gaps = {f"{a} - {b}": ratios[a] - ratios[b] for a, b in combinations(ratios, 2)}
    return pd.DataFrame(gaps).rename_axis(columns="dimensions")


def require_two_dimensions(count: int) -> None:
    if count < 2:
        raise InputError(
            "Only one dimension matters, so attention cannot be told from sensitivity. Leave out "
            "between_dimensions=True."
        )

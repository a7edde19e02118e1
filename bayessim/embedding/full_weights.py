"""What the data identify of attention and sensitivity.

Stretching an axis and dividing everybody's weight on it changes no similarity. That leaves the
ratios, within an axis, of the *full weights*: attention times sensitivity**rho.
"""

from itertools import combinations

import numpy as np
import pandas as pd
import xarray as xr

from bayessim.errors import InputError

# By whom: the variables of attention and of sensitivity, and the dimension that they run over.
OWNERS = {
    "group": ("attention", "sensitivity", "group"),
    "participant": ("individual_attention", "individual_sensitivity", "individual"),
}
RATIO_NOTE = (
    "The weights include sensitivity, so a group that is merely noisier has a lower weight on "
    "every dimension. Only a difference between two dimensions' log ratios shows attention."
)


def owner(by: str) -> tuple[str, str, str]:
    if by not in OWNERS:
        raise InputError(f"by={by!r} is unknown. Use 'group' or 'participant'.")
    return OWNERS[by]


def log_weights(posterior: xr.Dataset, rho: float | xr.DataArray, by: str) -> xr.DataArray:
    """Log full weights, as (chain, draw, group or individual, dimension)."""
    attention, sensitivity, whose = owner(by)
    total = xr.zeros_like(posterior["dimension"], dtype=float)
    for name, power in ((attention, 1.0), (sensitivity, rho)):
        if name in posterior:
            total = total + power * xr.ufuncs.log(posterior[name])
    return total.transpose("chain", "draw", whose, "dimension")


def typical_stretch(posterior: xr.Dataset, rho: float | xr.DataArray) -> np.ndarray:
    """(draw, dimension): the factors on the axes under the groups' geometric mean weights."""
    shape = posterior.sizes["chain"] * posterior.sizes["draw"], posterior.sizes["dimension"]
    if not {"attention", "sensitivity"} & set(posterior):
        return np.ones(shape)
    return np.exp((log_weights(posterior, rho, "group").mean("group") / rho).values).reshape(shape)


def axis_differences(ratios: pd.DataFrame) -> pd.DataFrame:
    """For a column of draws for each dimension, a column for each pair, such as "1 - 2"."""
    if ratios.shape[1] < 2:
        raise InputError(
            "Only one dimension matters, so attention cannot be told from sensitivity. Leave out "
            "between_dimensions=True."
        )
    gaps = {f"{a} - {b}": ratios[a] - ratios[b] for a, b in combinations(ratios, 2)}
    return pd.DataFrame(gaps).rename_axis(columns="dimensions")

"""Draws as long tables, numbered as R's packages number them."""

import numpy as np
import pandas as pd
import xarray as xr

from bayessim.arguments import whole_number
from bayessim.embedding.results.caveats import verdict_notes
from bayessim.errors import InputError
from bayessim.fitting.fit import Fit
from bayessim.noted import noted

MAX_ROWS = 5_000_000
SAMPLE = ("chain", "draw")


def kept_draws(fit: Fit, draws: bool | int, quantities: int) -> np.ndarray:
    """Positions among the chains' draws in turn: all, or so many evenly spaced."""
    total = fit.predictor.n_draws
    count = total if draws is True else min(whole_number("draws", draws, 1), total)
    if count * quantities > MAX_ROWS:
        room = MAX_ROWS // quantities
        raise InputError(
            f"{count:,} draws of {quantities:,} quantities are {count * quantities:,} rows; the "
            f"limit is {MAX_ROWS:,}. Name fewer stimuli, or keep fewer draws with draws={room}."
        )
    return np.arange(count) * total // count


def flattened(variable: xr.DataArray) -> tuple[pd.DataFrame, np.ndarray]:
    """A row of labels for each quantity, and the values as (quantity, draw)."""
    axes = [axis for axis in variable.dims if axis not in SAMPLE]
    labels = pd.DataFrame(index=[0])
    if axes:
        index = pd.MultiIndex.from_product([variable[axis].values for axis in axes], names=axes)
        labels = index.to_frame(index=False)
    return labels, variable.transpose(*axes, *SAMPLE).values.reshape(len(labels), -1)


def table(
    fit: Fit, kept: np.ndarray, labels: pd.DataFrame, values: np.ndarray, name: str
) -> pd.DataFrame:
    """A row for each draw and quantity, from `values` as (quantity, kept draw)."""
    draw = np.repeat(kept, len(labels))
    chain, iteration = np.divmod(draw, fit.posterior.sizes["draw"])
    numbers = pd.DataFrame({".chain": chain + 1, ".iteration": iteration + 1, ".draw": draw + 1})
    rows = labels.iloc[np.tile(np.arange(len(labels)), len(kept))].reset_index(drop=True)
    return noted(numbers.join(rows).assign(**{name: values.T.ravel()}), verdict_notes(fit))


def of_parameters(fit: Fit, draws: bool | int) -> pd.DataFrame:
    """The parameters that the data identify. A label that does not apply to one is empty."""
    labels, values = [pd.DataFrame({"parameter": []})], [np.empty((0, fit.predictor.n_draws))]
    for name, variable in fit.identified().items():
        own, its_values = flattened(variable)
        own = own.rename(columns={"individual": "participant"})  # one column, to join tables on
        labels.append(own.astype(object).assign(parameter=name))
        values.append(its_values)
    quantities = pd.concat(labels)
    kept = kept_draws(fit, draws, len(quantities))
    return table(fit, kept, quantities, np.vstack(values)[:, kept], "value")

"""Means and central intervals of draws."""

import numpy as np
import pandas as pd

from bayessim.errors import InputError


def summarise(draws: pd.DataFrame, probability: float) -> pd.DataFrame:
    """A row for each column of draws."""
    values = draws.to_numpy(dtype=float)
    ends = interval_ends(probability)
    low, high = np.quantile(values, ends, axis=0) if values.size else ([], [])
    found = {"mean": draws.mean().values, "sd": draws.std().values, "low": low, "high": high}
    return pd.DataFrame(found, index=draws.columns, dtype=float)


def interval_ends(probability: float) -> list[float]:
    """The two quantiles that bound a central interval."""
    if not 0 < probability < 1:
        raise InputError(f"probability is {probability!r}. Give a share, such as 0.9.")
    return [(1 - probability) / 2, (1 + probability) / 2]

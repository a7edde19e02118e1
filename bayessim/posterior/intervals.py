"""Means and central intervals of draws."""

import pandas as pd

from bayessim.errors import InputError


def summarise(draws: pd.DataFrame, probability: float) -> pd.DataFrame:
    """A row for each column of draws."""
    low, high = interval = interval_ends(probability)
    ends = draws.quantile(interval)
    return pd.DataFrame(
        {"mean": draws.mean(), "sd": draws.std(), "low": ends.loc[low], "high": ends.loc[high]}
    )


def interval_ends(probability: float) -> list[float]:
    """The two quantiles that bound a central interval."""
    if not 0 < probability < 1:
        raise InputError(f"probability is {probability!r}. Give a share, such as 0.9.")
    return [(1 - probability) / 2, (1 + probability) / 2]

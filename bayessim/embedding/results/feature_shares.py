"""How much of an embedding its tables of features account for."""

import numpy as np
import pandas as pd
import xarray as xr

from bayessim.embedding.geometry.frames import linear_maps
from bayessim.embedding.parts.feature_prior import LOADING, SHARE, FeaturePrior
from bayessim.fitting.labelled import Draws
from bayessim.posterior.intervals import summarise
from bayessim.wording import quote

DETECTED = 0.02  # the share that a table must exceed with a probability of 95%


def share_table(
    prior: FeaturePrior, draws: Draws, seen: np.ndarray, dimensions: list[int], probability: float
) -> pd.DataFrame:
    """`seen` holds the coordinates on the axes that users see, (draw, stimulus, dimension)."""
    loading = draws.flat(LOADING) @ linear_maps(draws.flat("z"), seen)
    used = np.array(dimensions) - 1
    parts = prior.variances(seen[..., used], loading[..., used])
    shares = np.dstack([draws.flat(SHARE), parts[:, :-1] / parts.sum(axis=1, keepdims=True)])
    names = pd.MultiIndex.from_tuples(
        [(table, dimension) for table in prior.tables for dimension in ["all", *dimensions]],
        names=["table", "dimension"],
    )
    return summarise(pd.DataFrame(shares.reshape(len(shares), -1)), probability).set_axis(names)


def overall_shares(posterior: xr.Dataset) -> pd.DataFrame:
    """A row for each table, with a 90% interval."""
    return summarise(posterior[SHARE].stack(sample=("chain", "draw")).to_pandas().T, 0.9)


def idle_tables(posterior: xr.Dataset) -> list[str]:
    table = overall_shares(posterior)
    beyond = " beyond the other tables" * (len(table) > 1)
    return [
        f"The table {quote(name)} explains nothing{beyond} that these trials can detect: with a "
        f"probability of 95%, at most {np.ceil(100 * high):.0f}% of the embedding's variance."
        for name, high in table.loc[table["low"] < DETECTED, "high"].items()
    ]

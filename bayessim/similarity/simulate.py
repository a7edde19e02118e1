"""Random displays, and the score of a recovered similarity matrix."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayessim.errors import InputError
from bayessim.trials import asked_type


def random_displays(
    stimuli: Sequence[Any],
    n_trials: int,
    *,
    n_references: int = 8,
    n_select: int = 2,
    ranked: bool = True,
    odd_one_out: bool = False,
    quadruple: bool = False,
    seed: int | np.random.Generator | None = None,
) -> pd.DataFrame:
    """A table of displays whose stimuli are drawn uniformly, without repeats within a trial."""
    kind = asked_type(len(stimuli), n_references, n_select, ranked, odd_one_out, quadruple)
    names = [f"item{i + 1}" for i in range(kind.width)]
    if kind.has_query:
        names = ["query", *(f"ref{r + 1}" for r in range(n_references))]
    rng = np.random.default_rng(seed)
    codes = np.empty((n_trials, len(names)), dtype=int)
    for column in range(len(names)):
        # A rank among the stimuli still unused, stepped past the used ones in rising order.
        code = rng.integers(len(stimuli) - column, size=n_trials)
        for used in np.sort(codes[:, :column], axis=1).T:
            code += code >= used
        codes[:, column] = code
    table = pd.DataFrame(np.array([str(label) for label in stimuli])[codes], columns=names)
    return table.assign(n_select=n_select, ranked=kind.ranked) if kind.has_query else table


def similarity_correlation(a: xr.DataArray, b: xr.DataArray) -> float:
    """Pearson's r between two similarity matrices, over the pairs of stimuli that both have."""
    a, b = xr.align(a, b)
    labels = a["stimulus"].values
    if len(labels) < 3:
        raise InputError("The two matrices share fewer than 3 stimuli. Check their labels.")
    upper = np.triu_indices(len(labels), 1)
    x, y = (m.sel(other=labels).transpose("stimulus", "other").values[upper] for m in (a, b))
    return float(np.corrcoef(x, y)[0, 1])

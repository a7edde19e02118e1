"""From each model's out-of-sample log probability of each trial to a ranking, in words too."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats import compare
from arviz_stats.utils import ELPDData
from scipy import stats

from bayessim.errors import warn
from bayessim.noted import listed

STANDARD_ERRORS = 2.0
SMALL_DIFFERENCE = 4.0  # below this many nats, the standard error of a difference is unreliable
FEW_PEOPLE = 10
IN_NATS = ("elpd", "se", "p_loo", "elpd_diff", "dse", "mcse")  # columns on the scale of elpd


def rank(
    pointwise: pd.DataFrame, participant: np.ndarray, mcse: pd.Series | None = None
) -> tuple[pd.DataFrame, list[str]]:
    """`pointwise` has a row for each trial and a column for each model, and `participant` holds
    each trial's code, -1 if unnamed. `mcse` is the Monte Carlo error of each column's sum.
    Returns the table, best first, and what it says."""
    pointwise = pointwise[pointwise.sum().sort_values(ascending=False, kind="stable").index]
    values, cluster = pointwise.to_numpy(), clusters(participant)
    gaps, count = values - values[:, :1], cluster.max() + 1
    difference, error = gaps.sum(axis=0), clustered_error(gaps, cluster)
    # With few people the clustered error is itself noisy, and can be tiny by luck.
    factor = stats.t.ppf(stats.norm.cdf(STANDARD_ERRORS), max(1, count - 1))
    by_trial = STANDARD_ERRORS * clustered_error(gaps, np.arange(len(gaps)))
    simulation = np.zeros(values.shape[1]) if mcse is None else mcse[pointwise.columns].to_numpy()
    margin = np.hypot(np.maximum(factor * error, by_trial), STANDARD_ERRORS * gap_mcse(simulation))
    table = pd.DataFrame(
        {
            "elpd": values.sum(axis=0),
            "se": clustered_error(values, cluster),
            "elpd_diff": difference,
            "dse": error,
            "mcse": simulation,
            "clearly_worse": -difference > margin.clip(SMALL_DIFFERENCE),
            "weight": stacking_weights(values),
            "loss": -values.mean(axis=0),
        },
        index=pointwise.columns.rename("model"),
    )
    return table, [*_conclusion(table), _error_note(participant, count, factor)]


def gap_mcse(mcse: np.ndarray) -> np.ndarray:
    """The Monte Carlo error of each model's difference from the first."""
    return np.r_[0, np.hypot(mcse[1:], mcse[0])]


def clusters(participant: np.ndarray) -> np.ndarray:
    """A code from 0 for each person. Unnamed trials stand alone, as do a lone person's."""
    alone = -1 - np.arange(len(participant))
    if len(np.unique(participant[participant >= 0])) < 2:
        return np.arange(len(participant))
    return np.unique(np.where(participant < 0, alone, participant), return_inverse=True)[1]


def clustered_error(values: np.ndarray, cluster: np.ndarray) -> np.ndarray:
    """The standard error of each column's sum, if clusters of rows are what was sampled."""
    totals = np.stack([np.bincount(cluster, column - column.mean()) for column in values.T])
    count = totals.shape[1]
    return np.sqrt(np.square(totals).sum(axis=1) * count / max(1, count - 1))


def stacking_weights(values: np.ndarray) -> np.ndarray:
    """The mixture of the columns' predictions with the best log score (Yao et al., 2018)."""
    relative = values - values.max(axis=1, keepdims=True)  # or the densities could underflow
    unused: dict[str, Any] = {
        "se": 0,
        "p": 0,
        "n_samples": 0,
        "warning": False,
        "good_k": 1,
        "scale": "log",
    }
    scores = {
        i: ELPDData(elpd=own.sum(), elpd_i=xr.DataArray(own), n_data_points=len(own), **unused)
        for i, own in enumerate(relative.T)
    }
    with warnings.catch_warnings(action="ignore"):  # about ArviZ's other columns
        weights = compare(scores, round_to="none")["weight"].sort_index().to_numpy(dtype=float)
    # ArviZ does not say when its optimiser fails. At the optimum, no model's slope is above 1.
    density = np.exp(relative)
    if not (density.T / (density @ weights)).mean(axis=1).max() < 1.01:
        warn("The stacking weights could not be found, and are left empty.")
        return np.full(len(weights), np.nan)
    return weights.clip(min=0).round(8)


def _conclusion(table: pd.DataFrame) -> list[str]:
    best, others = table.index[0], table.iloc[1:]
    worse, close = others.index[others["clearly_worse"]], others.index[~others["clearly_worse"]]
    notes = []
    if len(close):
        notes.append(
            f"{listed([best, *close])} cannot be told apart: the "
            f"{'difference is' if len(close) == 1 else 'differences from the first are'} "
            "too small to rule out chance."
        )
    if len(worse):
        notes.append(f"{best!r} predicts clearly better than {listed(worse)}.")
    return notes


def _error_note(participant: np.ndarray, count: int, factor: float) -> str:
    people = len(np.unique(participant[participant >= 0]))
    if people < 2:
        reason = "there is only one participant" if people else "no participants are named"
        return f"Standard errors treat the trials as independent, since {reason}."
    note = f"Standard errors are clustered by participant ({people:,} of them)."
    if count < FEW_PEOPLE:
        note += f" With so few, a clear difference must exceed {factor:.1f} standard errors, not 2."
    return note

"""What every answer needs: a sampled fit, draws for pairs of stimuli, and their summary."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from bayessim.chunks import CHUNK_VALUES, slices
from bayessim.errors import InputError
from bayessim.fitting.fit import Fit
from bayessim.fitting.predictor import Predictor
from bayessim.posterior.intervals import interval_ends

MAX_PAIRS = 5_000_000


def require_fit(fit: Any) -> None:
    if not isinstance(fit, Fit):
        raise InputError(
            f"This needs the uncertainty of a sampled fit, not a {type(fit).__name__}. "
            "Use model.fit(trials)."
        )


def check_pair_count(count: int, remedy: str) -> None:
    if count > MAX_PAIRS:
        raise InputError(
            f"That is {count:,} pairs of stimuli; the limit is {MAX_PAIRS:,}. {remedy}"
        )


def all_pairs(chosen: np.ndarray, remedy: str) -> tuple[np.ndarray, np.ndarray]:
    """Each pair of different stimuli once."""
    if len(chosen) < 2:
        raise InputError("Pairs need at least two stimuli. Name more.")
    check_pair_count(len(chosen) * (len(chosen) - 1) // 2, remedy)
    first, second = np.triu_indices(len(chosen), 1)
    return chosen[first], chosen[second]


def pair_chunks(count: int, predictor: Predictor) -> Iterable[slice]:
    return slices(count, CHUNK_VALUES // predictor.n_draws)


def summary(draws: np.ndarray, probability: float) -> pd.DataFrame:
    """A row for each row of (quantity, draw): mean, sd, and the central interval."""
    low, high = np.quantile(draws, interval_ends(probability), axis=1)
    return pd.DataFrame(
        {"mean": draws.mean(axis=1), "sd": draws.std(axis=1, ddof=1), "low": low, "high": high}
    )


def with_labels(
    fit: Fit, first: np.ndarray, second: np.ndarray, table: pd.DataFrame
) -> pd.DataFrame:
    """`table`, which has a row for each pair, behind the columns `stimulus` and `other`."""
    labels = np.array(fit.stimuli, dtype=object)
    names = pd.DataFrame({"stimulus": labels[first], "other": labels[second]})
    return names.join(table.reset_index(drop=True))

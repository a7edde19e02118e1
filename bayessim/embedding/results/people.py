"""Tables of how participants differ, and why."""

from itertools import combinations

import numpy as np
import pandas as pd
import xarray as xr

from bayessim.chunks import CHUNK_VALUES, slices
from bayessim.embedding.geometry.full_weights import require_two_dimensions
from bayessim.embedding.results.predictor import EmbeddingPredictor
from bayessim.errors import InputError
from bayessim.fitting.disputes import tested_pairs
from bayessim.posterior.intervals import summarise
from bayessim.threads import in_threads

CORRELATION_DRAWS = 200
MOST_PEOPLE_IN_PAIRS = 500
MAX_PAIRS_OF_PEOPLE = MOST_PEOPLE_IN_PAIRS**2 // 2


def by_dimension(
    logs: xr.DataArray, whose: str, probability: float, between_dimensions: bool
) -> pd.DataFrame:
    """Summarises draws of logs, (chain, draw, whose, dimension), or their differences."""
    values, axes = logs.values.reshape(-1, *logs.shape[2:]), logs["dimension"].values.tolist()
    if between_dimensions:
        require_two_dimensions(len(axes))
        first, second = np.triu_indices(len(axes), 1)
        values = values[..., first] - values[..., second]
        axes = [f"{a} - {b}" for a, b in combinations(axes, 2)]
    names = whose, "dimensions" if between_dimensions else "dimension"
    index = pd.MultiIndex.from_product([logs[logs.dims[2]].values.tolist(), axes], names=names)
    return _summary(values.reshape(len(values), -1), index, probability)


def correlations(
    predictor: EmbeddingPredictor, first: np.ndarray, second: np.ndarray, probability: float
) -> pd.DataFrame:
    """Between the log similarities of pairs of individuals, who are given by their positions."""
    if len(first) > MAX_PAIRS_OF_PEOPLE:
        raise InputError(
            f"That is {len(first):,} pairs of participants; the limit is {MAX_PAIRS_OF_PEOPLE:,}. "
            "Name one participant, or two."
        )
    few, pairs = predictor.thinned(CORRELATION_DRAWS), tested_pairs(len(predictor.stimuli))
    people, index = np.unique([first, second], return_inverse=True)
    first_place, second_place = index.reshape(2, -1)
    patterns = np.empty((few.n_draws, len(people), len(pairs[0])), np.float32)
    rows = few.individual_rows[people]

    def fill(some: slice) -> None:
        log_s = few.log_similarity_in_each(*pairs, rows[some]).transpose(2, 0, 1)
        log_s -= log_s.mean(axis=2, keepdims=True)
        log_s /= np.sqrt(np.vecdot(log_s, log_s))[..., None]
        patterns[:, some] = log_s

    in_threads(fill, slices(len(people), CHUNK_VALUES // patterns[:, 0].size))
    values = np.empty((few.n_draws, len(first)))
    for part in slices(few.n_draws, CHUNK_VALUES // len(people) ** 2):
        values[part] = (patterns[part] @ patterns[part].mT)[:, first_place, second_place]
    labels = np.array(predictor.specification.individuals.roster.labels, dtype=object)
    both = pd.MultiIndex.from_arrays(
        [labels[first], labels[second]], names=["participant", "other"]
    )
    return _summary(values.clip(-1, 1), both, probability)


def _summary(values: np.ndarray, rows: pd.Index, probability: float) -> pd.DataFrame:
    """Of (draw, row). Sorting each row's draws is quicker than seeking quantiles among them."""

    def of(part: slice) -> pd.DataFrame:
        rising = np.sort(np.ascontiguousarray(values[:, part].T))
        return summarise(pd.DataFrame(rising.T, copy=False), probability)

    parts = slices(max(1, len(rows)), CHUNK_VALUES // 8 // len(values))
    return pd.concat(in_threads(of, parts)).set_axis(rows)

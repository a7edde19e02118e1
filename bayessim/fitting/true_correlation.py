"""How close a posterior's mean similarities are to the unknown truth, judged from its own draws."""

import numpy as np
import pandas as pd

from bayessim.chunks import CHUNK_VALUES, slices
from bayessim.fitting.predictor import Predictor

EVERYONE = "all"
MOST_DRAWS = 200
MOST_PAIRS = 200_000


def draw_correlations(predictor: Predictor) -> pd.DataFrame:
    """A row for each draw and a column for each group."""
    first, second = scored_pairs(len(predictor.stimuli))
    rows = {group: int(predictor.group_rows(group)[0]) for group in predictor.groups}
    rows = rows or {EVERYONE: 0}
    found = {row: _with_the_others(predictor, first, second, row) for row in set(rows.values())}
    return pd.DataFrame({group: found[row] for group, row in rows.items()})


def scored_pairs(count: int) -> tuple[np.ndarray, np.ndarray]:
    """All pairs of `count` stimuli, or a fixed random sample where there are very many."""
    if count * (count - 1) // 2 <= MOST_PAIRS:
        first, second = np.triu_indices(count, 1)
        return first, second
    rng = np.random.default_rng(0)
    first = rng.integers(count, size=MOST_PAIRS)
    return first, (first + rng.integers(1, count, size=MOST_PAIRS)) % count


def _with_the_others(
    predictor: Predictor, first: np.ndarray, second: np.ndarray, row: int
) -> np.ndarray:
    count = predictor.n_draws
    sums, products = np.zeros(count), np.zeros((count, count))
    for part in slices(len(first), CHUNK_VALUES // count):
        rows = np.full(len(first[part]), row)
        similarity = np.exp(predictor.log_similarity(first[part], second[part], rows))
        sums += similarity.sum(axis=0)
        products += similarity.T @ similarity
    covariance = products - np.outer(sums, sums) / len(first)
    own = np.diag(covariance)
    with_others = covariance.sum(axis=1) - own
    others = covariance.sum() - 2 * with_others - own
    return with_others / np.sqrt(own * others)

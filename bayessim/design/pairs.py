"""Draws of the similarities of pairs, and samples of each stimulus's neighbours."""

import math
from collections.abc import Sequence
from functools import cache, cached_property, lru_cache

import numpy as np

from bayessim.chunks import slices
from bayessim.fitting.predictor import Predictor
from bayessim.trials import TrialType

ROUGH_DRAWS = 16
CACHED_NEARNESS = 20_000_000  # values
MOST_TABULATED = 10_000_000  # values
CHUNK_VALUES = 150_000

type Groups = int | np.ndarray


class PairSimilarities:
    """A predictor as the designers use it. A *group* is a position in `groups`, or else 0."""

    def __init__(self, predictor: Predictor, groups: Sequence[str]) -> None:
        self.predictor = predictor
        named: Sequence[str | None] = groups
        self.rows = [int(predictor.group_rows(group)[0]) for group in named or [None]]
        self.n_stimuli = len(predictor.stimuli)
        self.nearness = lru_cache(CACHED_NEARNESS // self.n_stimuli)(self._nearness)

    def log_similarity(self, group: Groups, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """(..., draw), for arguments that broadcast."""
        return self._of(self.predictor, group, first, second)

    def by_nearness(
        self, group: Groups, stimuli: np.ndarray, allowed: np.ndarray | None = None
    ) -> np.ndarray:
        """(stimulus, rank): the others, nearest first. `allowed` must include the stimuli."""
        asked = zip(np.broadcast_to(group, len(stimuli)).tolist(), stimuli.tolist(), strict=True)
        order = np.argsort(-np.array([self.nearness(*key) for key in asked]))
        others = (order != stimuli[:, None]) & (True if allowed is None else allowed[order])
        return order[others].reshape(len(stimuli), -1)

    def _nearness(self, group: int, stimulus: int) -> np.ndarray:
        """The log of the mean similarity to every stimulus, from a few draws."""
        log_s = self._few_draws(group, stimulus, np.arange(self.n_stimuli))
        top = log_s.max(axis=1)
        return (top + np.log(np.exp(log_s - top[:, None]).mean(axis=1))).astype(np.float32)

    def _few_draws(self, group: int, stimulus: int, others: np.ndarray) -> np.ndarray:
        return self._of(self._rough, group, stimulus, others)

    @cached_property
    def _rough(self) -> Predictor:
        return self.predictor.thinned(ROUGH_DRAWS)

    def _of(
        self, predictor: Predictor, group: Groups, first: int | np.ndarray, second: np.ndarray
    ) -> np.ndarray:
        arguments = np.broadcast_arrays(first, second, np.take(self.rows, group))
        log_s = predictor.log_similarity(*(x.ravel() for x in arguments))
        return log_s.reshape(*arguments[0].shape, -1)


class Float32Similarities(PairSimilarities):
    """In single precision, which is ample for a search. A small study's are worked out once."""

    def __init__(self, predictor: Predictor, groups: Sequence[str]) -> None:
        super().__init__(predictor, groups)
        posterior = predictor.posterior
        single = {k: x.astype(np.float32) for k, x in posterior.items() if x.dtype == float}
        self._single = predictor.of(posterior.assign(single))
        count, draws = self.n_stimuli, predictor.n_draws
        shape = (len(self.rows), count * (count + 1) // 2, draws)
        self._table = np.empty(shape, np.float32) if math.prod(shape) <= MOST_TABULATED else None
        if self._table is not None:
            high, low = np.tril_indices(count)
            for group, table in enumerate(self._table):
                for part in slices(len(table), CHUNK_VALUES // draws):
                    table[part] = self._worked_out(group, high[part], low[part])

    def log_similarity(self, group: Groups, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        if self._table is None:
            return self._worked_out(group, first, second)
        return self._table[group, _place(first, second)]

    def _worked_out(self, group: Groups, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            log_s = self._of(self._single, group, first, second)
        if not np.isfinite(log_s).all():  # the kernel has left the range of single precision
            log_s = super().log_similarity(group, first, second)
        return log_s.astype(np.float32, copy=False)

    def _few_draws(self, group: int, stimulus: int, others: np.ndarray) -> np.ndarray:
        if self._table is None:
            return super()._few_draws(group, stimulus, others)
        step = max(1, self.predictor.n_draws // ROUGH_DRAWS)
        return self._table[group, _place(stimulus, others), ::step]


def option_pairs(displays: np.ndarray, kind: TrialType) -> tuple[np.ndarray, np.ndarray]:
    """The two stimuli behind each option of displays (..., place), as in `Displays`."""
    first, second = kind.option_columns
    return displays[..., first], displays[..., second]


def sampled_ranks(
    shape: tuple[int, ...], count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Up to `count` columns for each row of `by_nearness`, and how many each stands for.

    This is a stratified sample: all of the nearest, then one from each ever wider band of rank.
    """
    starts, widths = _bands(shape[1], count)
    return starts + (rng.random((shape[0], len(widths))) * widths).astype(int), widths


def _place(first: int | np.ndarray, second: np.ndarray) -> np.ndarray:
    """A pair's position in the lower triangle, row by row."""
    high = np.maximum(first, second)
    return high * (high + 1) // 2 + np.minimum(first, second)


@cache
def _bands(total: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    count = min(count, total)
    edges = np.arange(count + 1)
    edges = edges + np.round((total - count) * (edges / count) ** 4).astype(int)
    return edges[:-1], np.diff(edges)

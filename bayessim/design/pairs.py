"""Draws of the similarities of pairs, and samples of each stimulus's neighbours."""

from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np

from bayessim.posterior.predictor import Predictor
from bayessim.trials import TrialType

ROUGH_DRAWS = 16
CACHED_NEARNESS = 20_000_000  # values


class Pairs:
    """A predictor as the designers use it. A *group* is a position in `groups`, or else 0."""

    def __init__(self, predictor: Predictor, groups: Sequence[str]) -> None:
        self.predictor = predictor
        self.rows = [int(predictor.group_rows(group)[0]) for group in groups] or [0]
        self.n_stimuli = len(predictor.stimuli)
        self._rough = predictor.thinned(ROUGH_DRAWS)
        self.nearness = lru_cache(CACHED_NEARNESS // self.n_stimuli)(self._nearness)

    def log_similarity(self, group: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """(pair, draw)"""
        return self.predictor.log_similarity(first, second, np.full(len(first), self.rows[group]))

    def neighbours(
        self,
        group: int,
        stimulus: int,
        count: int,
        rng: np.random.Generator,
        allowed: np.ndarray | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Up to `count` others, nearest first, and how many stimuli each stands for.

        They are all of the nearest, and then random ones from ever wider bands of rank.
        """
        order = np.argsort(-self.nearness(group, stimulus))
        order = order[(order != stimulus) & (True if allowed is None else allowed[order])]
        starts, widths = _bands(len(order), count)
        return order[starts + rng.integers(widths)], widths

    def _nearness(self, group: int, stimulus: int) -> np.ndarray:
        """The log of the mean similarity to every stimulus, from a few draws."""
        everyone = np.arange(self.n_stimuli)
        own, row = (np.full_like(everyone, x) for x in (stimulus, self.rows[group]))
        log_s = self._rough.log_similarity(own, everyone, row)
        top = log_s.max(axis=1)
        return (top + np.log(np.exp(log_s - top[:, None]).mean(axis=1))).astype(np.float32)


def option_pairs(displays: np.ndarray, kind: TrialType) -> tuple[np.ndarray, np.ndarray]:
    """The two stimuli behind each option of displays (..., place), as in `Displays`."""
    if kind.odd_one_out:
        return displays[..., [1, 0, 0]], displays[..., [2, 2, 1]]
    return displays[..., [0] * kind.n_references], displays[..., 1:]


@cache
def _bands(total: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    count = min(count, total)
    edges = np.arange(count + 1)
    edges = edges + np.round((total - count) * (edges / count) ** 4).astype(int)
    return edges[:-1], np.diff(edges)

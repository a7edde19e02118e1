"""What ratings and matrices share: an observation is a number for one pair."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from bayessim.chunks import CHUNK_VALUES, slices
from bayessim.fitting.answer_model import Pairs
from bayessim.judgments.pairs.pair_values import PairValues
from bayessim.likelihoods.checks import CheckedTask
from bayessim.likelihoods.task import Judge, SpaceDraws, positions_in
from bayessim.posterior.loo import VARIABLE, by_draw_and_trial, empty_matrix


class PairTask[J: PairValues](CheckedTask[J]):
    TELLS_SIZE = False
    HIDES_SENSITIVITY = True  # beside the gain, it would give a person two modes

    @classmethod
    def meaning(cls, data: Any) -> str:
        return data.direction

    @property
    def sign(self) -> int:
        return self.fitted.sign

    def accepts(self, data: Any) -> bool:
        return data.direction == self.fitted.direction

    def pairs(self, data: J) -> Pairs:
        return Pairs(np.arange(len(data)), data.shown[:, 0], data.shown[:, 1], data.value)

    @abstractmethod
    def drawn(
        self, space: SpaceDraws, data: J, rng: np.random.Generator
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """(observations, simulated values as (observation, draw)), a chunk at a time."""

    def simulated(self, space: SpaceDraws, data: J, rng: np.random.Generator) -> J:
        value = np.empty(len(data))
        for rows, drawn in self.drawn(space, data, rng):
            value[rows] = drawn[:, 0]
        return replace(data, value=value, **{n: getattr(self.fitted, n) for n in data.SETTINGS})

    def predicted(self, space: SpaceDraws, data: J) -> np.ndarray:
        return self.expected(space, data)

    def answer_groups(self, space: SpaceDraws, seed: int | None) -> dict[str, xr.Dataset]:
        likelihood, data = space.likelihood(self.fitted), self.fitted
        values = empty_matrix(likelihood, np.float32, "simulated answers", "predictive_check()")
        for rows, drawn in self.drawn(space, data, np.random.default_rng(seed)):
            values[:, rows] = drawn.T
        observed = xr.Dataset({VARIABLE: ("trial", data.value)}, {"trial": np.arange(len(data))})
        return {
            "observed_data": observed,
            "posterior_predictive": by_draw_and_trial(likelihood, values),
        }

    def closeness_chunks(
        self,
        space: SpaceDraws,
        data: J,
        rng: np.random.Generator | None = None,
        depth: int = 1,
        typical: bool = False,
    ) -> Iterator[tuple[Judge, np.ndarray, np.ndarray]]:
        """(judge, observations, their closeness). The caller makes `depth` values of each."""
        shown = positions_in(space, data)
        for judge in self.judges(space, data, rng, typical):
            for part in slices(len(judge.observations), CHUNK_VALUES // (space.n_draws * depth)):
                rows = judge.observations[part]
                first, second = shown[rows].T
                log_s = space.log_similarity(first, second, np.full(len(rows), judge.row))
                yield (
                    judge,
                    rows,
                    closeness_of(space, self.directed(log_s, data, rows, judge), judge),
                )

    def directed(self, log_s: np.ndarray, data: J, rows: np.ndarray, judge: Judge) -> np.ndarray:
        """With whatever depends on which stimulus of a pair comes first."""
        return log_s


def closeness_of(space: SpaceDraws, log_s: np.ndarray, judge: Judge) -> np.ndarray:
    """For `log_s` as (pair, draw). The twin of `closeness_line` in anchors.stan."""
    power = judge.traits["power"]
    base, near = np.exp(power * space.anchors(judge.row))
    return (np.exp(power * log_s) - base) / (near - base * (1 - 1e-6) + 1e-100)

"""What sorts and arrangements share: an observation is a set, and predictions are simulated."""

from abc import abstractmethod
from collections.abc import Iterator

import numpy as np

from bayessim.fitting.answer_model import Pairs
from bayessim.judgments.sets.item_sets import ItemSets
from bayessim.likelihoods.checks import CheckedTask
from bayessim.likelihoods.task import Judge, SpaceDraws, positions_in

EXPECTED_DRAWS, EXPECTED_ANSWERS = 400, 2400
MOST_VALUES = 20_000_000  # pairs × draws of one set


class SetTask[J: ItemSets](CheckedTask[J]):
    """An *answer* is one set's array, with the items last. Any axes before count answers."""

    @abstractmethod
    def answer(self, data: J, i: int) -> np.ndarray: ...

    @abstractmethod
    def pair_values(self, answers: np.ndarray) -> np.ndarray:
        """With the pairs of `np.triu_indices` in place of the answers' own axes."""

    @abstractmethod
    def answers(
        self,
        space: SpaceDraws,
        data: J,
        i: int,
        items: np.ndarray,
        judge: Judge,
        rng: np.random.Generator,
    ) -> Iterator[np.ndarray]:
        """Without end, one simulated answer to set `i` for each draw."""

    def sets(
        self, space: SpaceDraws, data: J, rng: np.random.Generator | None = None
    ) -> Iterator[tuple[int, np.ndarray, Judge]]:
        """Each observation, with its items' positions in the posterior."""
        shown, size = positions_in(space, data), data.size
        for judge in self.judges(space, data, rng):
            for i in judge.observations:
                yield i, shown[i, : size[i]], judge

    def pairs(self, data: J) -> Pairs:
        found = [
            (
                np.full(n * (n - 1) // 2, i),
                *data.shown[i][np.array(np.triu_indices(n, 1))],
                self.pair_values(self.answer(data, i)),
            )
            for i, n in enumerate(data.size)
        ]
        return Pairs(*map(np.concatenate, zip(*found, strict=True)))

    def expected(self, space: SpaceDraws, data: J) -> np.ndarray:
        most = max(1, MOST_VALUES // int(data.size.max()) ** 2)
        space, rng = space.thinned(min(EXPECTED_DRAWS, most)), np.random.default_rng(0)
        repeats, found = -(-EXPECTED_ANSWERS // space.n_draws), {}
        for i, items, judge in self.sets(space, data):
            answers = self.answers(space, data, i, items, judge, rng)
            total = sum(self.pair_values(next(answers)).mean(axis=0) for _ in range(repeats))
            found[i] = total / repeats
        return np.concatenate([found[i] for i in range(len(data))])

    def first_answers(
        self, space: SpaceDraws, data: J, rng: np.random.Generator, into: np.ndarray
    ) -> np.ndarray:
        """Fills `into`, as (observation, ..., item), under the first draw."""
        for i, items, judge in self.sets(space, data, rng):
            into[i, ..., : len(items)] = next(self.answers(space, data, i, items, judge, rng))[0]
        return into

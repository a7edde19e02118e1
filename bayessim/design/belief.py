"""A Gaussian sketch of the posterior, which trials can sharpen before anybody answers them.

The draws of a stimulus's similarities vary mostly along a few *factors*, those of its own
position. They form its *block*, and blocks are taken to be independent. A model without
coordinates has one block for everything. Log similarities are regressed on the factors, so a
trial's Fisher information about them becomes precision for the blocks that it touches. Only draws
of similarities are used, which makes this the same for every kernel and model.
"""

from dataclasses import dataclass

import numpy as np

from bayessim.design.pairs import Pairs

AIMS = ("similarity", "parameters")
BELIEF_DRAWS = 200
MOST_OWN_FACTORS = 10
SHARED_FACTORS = 24
NEIGHBOURS = 72
SHARED_PAIRS = 6000


@dataclass(frozen=True)
class Loadings:
    """Pairs in terms of the factors. A pair has a side for each block that it depends on."""

    block: np.ndarray  # (..., pair, side)
    slope: np.ndarray  # (..., pair, side, factor)

    def __getitem__(self, pairs: np.ndarray) -> "Loadings":
        return Loadings(self.block[pairs], self.slope[pairs])


class Belief:
    """Attributes:
    covariance: (block, factor, factor). The factors start independent, with variance 1.
    stakes: (group, block, factor, factor). Its product with the covariance is the squared
        error that is left in the group's standardised similarity matrix.
    worth: (block, factor, factor). Its product with a little precision is the gain.
    """

    def __init__(self, pairs: Pairs, aim: str, rng: np.random.Generator) -> None:
        self.pairs, self.aim = pairs, aim
        predictor, count = pairs.predictor, pairs.n_stimuli
        self.separate = "z" in predictor.posterior
        if self.separate:
            owners, each = [[i] for i in range(count)], NEIGHBOURS
            wanted = min(predictor.posterior.sizes["dimension"] + 1, MOST_OWN_FACTORS)
        else:
            each = min(count - 1, NEIGHBOURS)
            owners, wanted = (
                [rng.permutation(count)[: SHARED_PAIRS // each].tolist()],
                SHARED_FACTORS,
            )
        self._level, scale = self._levels(rng)
        groups, draws = scale.shape
        size = min(wanted, len(owners[0]) * (count - 1), draws - 1)
        self.factors = np.empty((len(owners), draws, size))
        self.stakes = np.empty((groups, len(owners), size, size))
        for block, own in enumerate(owners):
            sampled = [self._sample(group, own, each, rng) for group in range(groups)]
            log_s = np.concatenate([log_s for log_s, _ in sampled])
            self.factors[block] = _principal(log_s - log_s.mean(axis=1, keepdims=True), size)
            for group, (log_s, weight) in enumerate(sampled):
                slope = np.exp(log_s) / scale[group] @ self.factors[block]
                self.stakes[group, block] = slope.T * weight @ slope
        self.stakes /= self.stakes.trace(axis1=2, axis2=3).sum(axis=1).mean() + 1e-300
        self._precision = np.tile(np.eye(size), (len(owners), 1, 1))
        self.covariance, self.worth = self._precision.copy(), self._precision.copy()
        self._refresh(np.arange(len(owners)))

    def loadings(
        self, group: int, first: np.ndarray, second: np.ndarray
    ) -> tuple[np.ndarray, Loadings]:
        """Draws of the pairs' log similarities, and their regression on the factors."""
        log_s = self.pairs.log_similarity(group, first, second) - self._level[group]
        if not self.separate:
            return log_s, Loadings(np.zeros((len(first), 1), int), log_s[:, None] @ self.factors[0])
        block = np.column_stack([first, second])
        return log_s, Loadings(block, (log_s[:, None, None] @ self.factors[block])[:, :, 0])

    def worth_of(self, loadings: Loadings) -> np.ndarray:
        """(pair, pair). Its product with Fisher information about the pairs is the gain."""
        count, sides = loadings.block.shape
        block, slope = loadings.block.ravel(), loadings.slope.reshape(count * sides, -1)
        product = (slope[:, None] @ self.worth[block])[:, 0] @ slope.T
        product *= block[:, None] == block
        product = product.reshape(count, sides, count, sides)
        first, *rest = (product[:, a, :, b] for a in range(sides) for b in range(sides))
        return sum(rest, start=first)

    def precision_of(
        self, shown: np.ndarray, options: Loadings, fisher: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The blocks that displays (..., place) touch, and the precision that each would get."""
        blocks = shown if self.separate else np.zeros_like(shown[..., :1])
        touches = blocks[..., None, None] == options.block[..., None, :, :]
        slope = np.einsum("...bps,...psk->...bpk", touches, options.slope)
        return blocks, slope.swapaxes(-1, -2) @ fisher[..., None, :, :] @ slope

    def learn(self, blocks: np.ndarray, precision: np.ndarray) -> None:
        """Add precision to distinct blocks."""
        self._precision[blocks] += precision
        self._refresh(blocks)

    def error(self) -> np.ndarray:
        """What is left of each group's squared error."""
        return np.einsum("gbkl,bkl->g", self.stakes, self.covariance)

    def _refresh(self, blocks: np.ndarray) -> None:
        covariance = self.covariance[blocks] = np.linalg.inv(self._precision[blocks])
        if self.aim == "similarity":
            self.worth[blocks] = covariance @ self.stakes[:, blocks].sum(axis=0) @ covariance
        else:
            self.worth[blocks] = covariance

    def _levels(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """(group, draw): the mean log similarity, which no choice depends on; and beyond that
        the spread of the similarities, which no correlation depends on."""
        own = rng.permutation(self.pairs.n_stimuli)[: SHARED_PAIRS // NEIGHBOURS].tolist()
        shape = (len(self.pairs.rows), self.pairs.predictor.n_draws)
        self._level, level, scale = np.zeros(shape), np.empty(shape), np.empty(shape)
        for group in range(shape[0]):
            log_s, weight = self._sample(group, own, NEIGHBOURS, rng)
            level[group] = log_s.mean(axis=0)
            s, share = np.exp(log_s - level[group]), weight / weight.sum()
            scale[group] = np.sqrt(share @ np.square(s - share @ s)) + 1e-300
        return level, scale

    def _sample(
        self, group: int, stimuli: list[int], each: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Log similarities of these stimuli to samples of the others, and the samples' weights."""
        found = [self.pairs.neighbours(group, i, each, rng) for i in stimuli]
        second, weight = (np.concatenate(x) for x in zip(*found, strict=True))
        first = np.repeat(stimuli, len(second) // len(stimuli))
        return self.pairs.log_similarity(group, first, second) - self._level[group], weight


def _principal(centred: np.ndarray, count: int) -> np.ndarray:
    """(draw, factor), scaled so that a product with draws is their covariance with the factors."""
    scores = np.linalg.svd(centred, full_matrices=False)[2][:count].T
    return (scores - scores.mean(axis=0)) / np.sqrt(len(scores))

"""A normal approximation of the posterior, which trials can narrow before anybody answers them.

The draws of a stimulus's similarities vary mostly along a few *factors*, those of its own
position. They form its *block*, and blocks are taken to be independent. A model without
coordinates has one block for everything. Log similarities are regressed on the factors, so a
trial's Fisher information about them becomes precision for the blocks that it touches. Only draws
of similarities are used, which makes this the same for every kernel and model.

In the terms of optimal design, the aim "similarity" is the Bayesian L criterion (a weighted sum of
variances), and "parameters" is the D criterion (the log determinant of the precision). A contrast
of groups is an L criterion too, for the differences between their similarities.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from bayessim.chunks import slices
from bayessim.design.pairs import CHUNK_VALUES, Float32Similarities, Groups, sampled_ranks
from bayessim.embedding.results.predictor import EmbeddingPredictor

AIMS = ("similarity", "parameters")
APPROXIMATION_DRAWS = 200
MOST_OWN_FACTORS = 10
SHARED_FACTORS = 24
NEIGHBOURS = 72
SHARED_PAIRS = 6000
SPARE_FACTORS, POWER_STEPS = 4, 4


@dataclass(frozen=True)
class Loadings:
    """Pairs in terms of the factors. A pair has a side for each block that it depends on."""

    block: np.ndarray  # (..., pair, side)
    slope: np.ndarray  # (..., pair, side, factor)

    def __getitem__(self, pairs: np.ndarray | tuple[np.ndarray, ...]) -> "Loadings":
        return Loadings(self.block[pairs], self.slope[pairs])


class NormalApproximation:
    """A block-diagonal normal distribution of the factors.

    Attributes:
        covariance: (block, factor, factor). The factors start independent, with variance 1.
        loss_weights: (group, block, factor, factor). Its product with the covariance is the squared
            error that is left in the group's standardised similarity matrix.
        gain_gradient: (block, factor, factor). The gradient of the criterion in the precision, so
            that its product with a little more precision is the gain.
    """

    def __init__(
        self, pairs: Float32Similarities, aim: str | np.ndarray, rng: np.random.Generator
    ) -> None:
        """`aim` is one of AIMS, or a contrast's weight for each group."""
        contrast = None if isinstance(aim, str) else aim
        self.pairs, self.aim = pairs, aim if isinstance(aim, str) else "similarity"
        predictor, count = pairs.predictor, pairs.n_stimuli
        self.separate = isinstance(predictor, EmbeddingPredictor)
        if self.separate:
            owners, each = np.arange(count)[:, None], NEIGHBOURS
            wanted = min(predictor.posterior.sizes["dimension"] + 1, MOST_OWN_FACTORS)
        else:
            each = min(count - 1, NEIGHBOURS)
            owners, wanted = rng.permutation(count)[None, : SHARED_PAIRS // each], SHARED_FACTORS
        self._level, scale = self._levels(rng)
        groups, draws = scale.shape
        wanted *= 1 if contrast is None else 2  # for the common place, and for the difference
        size = min(wanted, owners.shape[1] * (count - 1), draws - 1)
        self.factors = np.empty((len(owners), draws, size), dtype=np.float32)
        self.loss_weights = np.empty((groups, len(owners), size, size))
        for part in slices(len(owners), CHUNK_VALUES // (groups * each * draws)):
            if contrast is not None:
                self._aim_at(contrast, part, owners[part], each, rng)
                continue
            sampled = [self._sample(group, owners[part], each, rng) for group in range(groups)]
            self.factors[part] = _principal_components(
                np.hstack([x for x, _ in sampled]), size, rng
            )
            for group, (log_s, weight) in enumerate(sampled):
                slope = np.exp(log_s, dtype=float) @ (self.factors[part] / scale[group, :, None])
                self.loss_weights[group, part] = slope.mT * weight @ slope
        self.loss_weights /= self.loss_weights.trace(axis1=2, axis2=3).sum(axis=1).mean() + 1e-300
        self._precision = np.tile(np.eye(size), (len(owners), 1, 1))
        self.covariance, self.gain_gradient = self._precision.copy(), self._precision.copy()
        self._refresh(np.arange(len(owners)))

    def loadings(
        self, group: Groups, first: np.ndarray, second: np.ndarray
    ) -> tuple[np.ndarray, Loadings]:
        """Draws of the pairs' log similarities, and their regression on the factors.

        The arguments broadcast to (..., pair).
        """
        log_s = self._log_similarity(group, first, second)
        if not self.separate:
            block = np.zeros((*log_s.shape[:-1], 1), dtype=int)
            return log_s, Loadings(block, (log_s @ self.factors[0])[..., None, :])
        slope = np.concatenate([log_s[..., None, :] @ self.factors[x] for x in (first, second)], -2)
        return log_s, Loadings(np.stack(np.broadcast_arrays(first, second), axis=-1), slope)

    def gain_gradient_of(self, loadings: Loadings) -> np.ndarray:
        """(..., pair, pair). Its product with Fisher information about the pairs is the gain."""
        block, slope = np.moveaxis(loadings.block, -1, 0), np.moveaxis(loadings.slope, -2, 0)
        valued = np.einsum("...k,...kl->...l", slope, self.gain_gradient[block].astype(np.float32))
        first, *rest = (
            valued[a] @ slope[b].mT * same
            for a, b in itertools.product(range(len(block)), repeat=2)
            if (same := block[a][..., None] == block[b][..., None, :]).any()
        )
        return sum(rest, start=first)

    def precision_of(
        self, shown: np.ndarray, options: Loadings, fisher: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The blocks that displays (..., place) touch, and the precision that each would get."""
        blocks = shown if self.separate else np.zeros_like(shown[..., :1])
        touches = blocks[..., None, None] == options.block[..., None, :, :]
        slope = (touches.swapaxes(-2, -3) @ options.slope).swapaxes(-2, -3)
        return blocks, slope.swapaxes(-1, -2) @ fisher[..., None, :, :] @ slope

    def add_precision(self, blocks: np.ndarray, precision: np.ndarray) -> None:
        """The blocks must be distinct."""
        self._precision[blocks] += precision
        self._refresh(blocks)

    def error(self) -> np.ndarray:
        """What is left of each group's squared error."""
        return np.einsum("gbkl,bkl->g", self.loss_weights, self.covariance)

    def _aim_at(
        self,
        contrast: np.ndarray,
        blocks: slice,
        owners: np.ndarray,
        each: int,
        rng: np.random.Generator,
    ) -> None:
        """Sets these blocks' factors and loss. All groups need the same pairs for that."""
        seed = rng.integers(2**31)
        sampled = [
            self._sample(group, owners, each, np.random.default_rng(seed), ranked_by=0)
            for group in range(len(contrast))
        ]
        log_s, weight = np.stack([x for x, _ in sampled]), sampled[0][1]
        common = log_s.mean(axis=0)
        gap = np.tensordot(contrast.astype(np.float32), log_s, 1)
        # The difference gets factors of its own, however small it is beside the common part.
        spreads = [x.std(axis=2, keepdims=True).mean(axis=1, keepdims=True) for x in (common, gap)]
        both = np.hstack([common, gap * spreads[0] / (spreads[1] + 1e-30)])
        self.factors[blocks] = _principal_components(both, self.factors.shape[2], rng)
        slope = np.exp(common.mean(axis=2, keepdims=True), dtype=float) * gap @ self.factors[blocks]
        self.loss_weights[:, blocks] = slope.mT * weight @ slope

    def _refresh(self, blocks: np.ndarray) -> None:
        covariance = self.covariance[blocks] = np.linalg.inv(self._precision[blocks])
        if self.aim == "similarity":
            self.gain_gradient[blocks] = (
                covariance @ self.loss_weights[:, blocks].sum(axis=0) @ covariance
            )
        else:
            self.gain_gradient[blocks] = covariance

    def _levels(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """(group, draw): the mean log similarity, which no choice depends on; and beyond that
        the spread of the similarities, which no correlation depends on."""
        own = rng.permutation(self.pairs.n_stimuli)[None, : SHARED_PAIRS // NEIGHBOURS]
        shape = (len(self.pairs.rows), self.pairs.predictor.n_draws)
        self._level = np.zeros(shape, dtype=np.float32)
        level, scale = np.empty_like(self._level), np.empty(shape)
        for group in range(shape[0]):
            [log_s], weight = self._sample(group, own, NEIGHBOURS, rng)
            level[group] = log_s.mean(axis=0)
            s, share = np.exp(log_s - level[group], dtype=float), weight / weight.sum()
            s -= share @ s
            scale[group] = np.sqrt(share @ np.square(s, out=s)) + 1e-300
        return level, scale

    def _sample(
        self,
        group: int,
        owners: np.ndarray,
        each: int,
        rng: np.random.Generator,
        ranked_by: int | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Log similarities (block, pair, draw) of the stimuli (block, stimulus) to samples of the
        others, and the pairs' weights."""
        order = self.pairs.by_nearness(group if ranked_by is None else ranked_by, owners.ravel())
        ranks, weight = sampled_ranks(order.shape, each, rng)
        log_s = self._log_similarity(
            group, owners.reshape(-1, 1), np.take_along_axis(order, ranks, axis=1)
        )
        return log_s.reshape(len(owners), -1, log_s.shape[-1]), np.tile(weight, owners.shape[1])

    def _log_similarity(self, group: Groups, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """(..., draw), less the draw's level."""
        log_s = self.pairs.log_similarity(group, first, second)
        log_s -= self._level[group]
        return log_s


def _principal_components(log_s: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """The main factors (block, draw, factor) of draws (block, pair, draw): principal components.

    They are found by randomised subspace iteration, and scaled so that a product with draws is
    their covariance with the factors.
    """
    centred, draws = log_s - log_s.mean(axis=2, keepdims=True), log_s.shape[2]
    basis = rng.standard_normal((draws, min(count + SPARE_FACTORS, draws)), dtype=np.float32)
    for _ in range(POWER_STEPS):
        basis = np.linalg.qr(centred.mT @ (centred @ basis)).Q
    projected = (centred @ basis).astype(float)
    scores = basis @ np.linalg.eigh(projected.mT @ projected).eigenvectors[..., : -count - 1 : -1]
    return (scores - scores.mean(axis=1, keepdims=True)) / np.sqrt(draws)

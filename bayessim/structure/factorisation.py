"""Sparse, non-negative loadings whose products follow the order of a square of distances.

The similarity of two stimuli is taken to be the product of their loadings, plus a constant. With
`baselines`, each stimulus adds a constant of its own, as one with many features may be less like
everything else. The scale of that similarity is learned too, since ratings and choices imply
different ones. It is a falling, convex function of the squared distance, so it cannot collapse
into a step.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.optimize import nnls

SPARSITY = 0.03  # times a dimension's root mean square, this is the penalty on each of its loadings
KNOTS = (0.25, 0.5, 0.7, 0.85, 1.0)  # quantiles of the distances, at which the scale may bend
FIRST_SCALE = (0, 0, 0, 1, 0)
SCALE_PAIRS = 20_000
STEPS = 30


class Factorisation:
    """Of the pairs that are `used`, a square of truth values. It starts with `count` dimensions.

    Attributes:
        similarity: The square that is fitted, with a variance of 1.
        loadings: (stimulus, dimension)
    """

    def __init__(
        self,
        distances: np.ndarray,
        used: np.ndarray,
        count: int,
        baselines: bool,
        rng: np.random.Generator,
    ) -> None:
        self.squared = np.square(distances / distances.max(), dtype=np.float32)
        self.used, size = used, len(used)
        pairs = np.flatnonzero(np.triu(used))
        self._sample = rng.choice(pairs, min(len(pairs), SCALE_PAIRS), replace=False)
        self._knots = np.quantile(self.squared.flat[self._sample], KNOTS)
        self._set_scale(np.array(FIRST_SCALE))
        self.loadings = rng.random((size, count), np.float32) / np.float32(np.sqrt(count))
        self.baseline = np.zeros(size, np.float32)
        # At first without baselines, which could stand in for a feature by way of its absence.
        self.baselines = False
        self._descend(2 * STEPS)
        self.baselines = baselines
        self.settle(5)

    def settle(self, rounds: int) -> None:
        """Improve the loadings and the scale in turn."""
        for _ in range(rounds):
            self._descend(STEPS)
            self._learn_scale()
        self._descend(STEPS)

    def pruned(self, counts: Sequence[int]) -> Iterator[int]:
        """Drop the weakest dimensions, down to each of these falling counts. The scale stays."""
        for count in counts:
            if count < self.loadings.shape[1]:
                self.loadings = self.loadings[:, np.argsort(-self.loadings.var(axis=0))[:count]]
                self._descend(STEPS)
            yield count

    def predicted(self) -> np.ndarray:
        ones = np.ones_like(self.baseline)
        left = np.column_stack([self.loadings, self.baseline, ones])
        return left @ np.column_stack([self.loadings, ones, self.baseline]).T

    def error(self, pairs: np.ndarray) -> float:
        """The share of the similarities' variance that is left in these pairs."""
        return float(np.square(self.predicted() - self.similarity)[pairs].mean())

    @property
    def penalty(self) -> float:
        """On the scale of `error`."""
        return float(2 * SPARSITY * _size(self.loadings) @ self.loadings.mean(axis=0))

    def _descend(self, steps: int) -> None:
        """Projected gradient steps with Nesterov's momentum, and Newton's for the baselines."""
        size, pairs = len(self.used), self.used.sum(axis=1).clip(min=1).astype(np.float32)
        before, baselines = self.loadings, self.baselines
        for step in range(steps):
            current = self.loadings
            self._move(current + step / (step + 3) * (current - before))
            residual = self.predicted()
            residual -= self.similarity
            residual *= self.used
            off = residual.sum(axis=1) / pairs
            self.baseline -= off - off.mean() / 2 if baselines else off.mean() / 2
            # Baselines take up whatever the loadings' means change, so those drop out.
            free = self.loadings - baselines * self.loadings.mean(axis=0)
            gradient = residual @ free
            gradient -= baselines * gradient.mean(axis=0)
            gradient += SPARSITY * pairs.mean() * _size(current)
            curvature = 2 * np.abs(free.T @ free).sum(axis=0) + 0.1 * size
            self._move((self.loadings - gradient / curvature).clip(min=0))
            before = current

    def _move(self, loadings: np.ndarray) -> None:
        """The baselines make up for the move, so that each stimulus keeps its mean similarity."""
        change = loadings @ loadings.mean(axis=0) - self.loadings @ self.loadings.mean(axis=0)
        self.baseline -= change - change.mean() / 2 if self.baselines else change.mean() / 2
        self.loadings = loadings

    def _learn_scale(self) -> None:
        hinges = (self._knots - self.squared.flat[self._sample][:, None]).clip(min=0)
        wanted = self.predicted().flat[self._sample]
        weights = nnls(hinges - hinges.mean(axis=0), wanted - wanted.mean())[0]
        if weights.any():
            self._set_scale(weights)

    def _set_scale(self, weights: np.ndarray) -> None:
        similarity = np.zeros_like(self.squared)
        for knot, weight in zip(self._knots.tolist(), weights.tolist(), strict=True):
            similarity += weight * (knot - self.squared).clip(min=0)
        sample = similarity.flat[self._sample]
        self.similarity = (similarity - sample.mean()) / (sample.std() or 1)


def _size(loadings: np.ndarray) -> np.ndarray:
    return np.sqrt(np.square(loadings).mean(axis=0))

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

from bayessim.chunks import slices

SPARSITY = 0.03  # times a dimension's root mean square, this is the penalty on each of its loadings
KNOTS = (0.25, 0.5, 0.7, 0.85, 1.0)  # quantiles of the distances, at which the scale may bend
FIRST_SCALE = (0, 0, 0, 1, 0)
SCALE_PAIRS = 20_000
STEPS = 30
RESEEDS = 3
CACHED_VALUES = 200_000  # residuals at a time, to stay in the processor's cache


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
        self._descend(STEPS)
        for _ in range(RESEEDS):
            self._reseed()
            self._descend(STEPS // 2)
        self.baselines = baselines
        self.settle(4)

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
                while count < self.loadings.shape[1]:
                    self._drop_weakest()
                self._descend(STEPS)
            yield count

    def predicted(self) -> np.ndarray:
        left, right = self._factors()
        return left @ right

    def error(self, pairs: np.ndarray) -> float:
        """The share of the similarities' variance that is left in these pairs."""
        return float(np.square(self.predicted() - self.similarity)[pairs].mean())

    @property
    def penalty(self) -> float:
        """On the scale of `error`."""
        return float(2 * SPARSITY * _size(self.loadings) @ self.loadings.mean(axis=0))

    def _factors(self) -> tuple[np.ndarray, np.ndarray]:
        ones = np.ones_like(self.baseline)
        left = np.column_stack([self.loadings, self.baseline, ones])
        return left, np.vstack([self.loadings.T, ones, self.baseline])

    def _residual_times(self, columns: np.ndarray) -> np.ndarray:
        (left, right), product = self._factors(), np.empty_like(columns)
        for rows in slices(len(left), CACHED_VALUES // len(left)):
            residual = left[rows] @ right
            residual -= self.similarity[rows]
            residual *= self.used[rows]
            product[rows] = residual @ columns
        return product

    def _drop_weakest(self) -> None:
        """The dimension whose products the others can best make up for, by least squares."""
        free = (self.loadings - self.baselines * self.loadings.mean(axis=0)).astype(float)
        overlap = np.square(free.T @ free)
        inverse = np.linalg.inv(overlap + 1e-6 * (1 + overlap.max()) * np.eye(len(overlap)))
        weakest = inverse.diagonal().argmax()
        weights = (1 - inverse[weakest] / inverse[weakest, weakest]).clip(0, 4)
        self._move(np.delete(self.loadings * np.sqrt(weights, dtype=np.float32), weakest, axis=1))

    def _reseed(self) -> None:
        """Put the weakest dimension about the stimulus whose similarities are most underrated."""
        self._drop_weakest()
        lacking = ((self.similarity - self.predicted()) * self.used).clip(min=0)
        centre = np.square(lacking).sum(axis=1).argmax()
        seed = lacking[centre]
        seed[centre] = seed.max()
        self._move(np.column_stack([self.loadings, seed / np.sqrt(seed.max() or 1)]))

    def _descend(self, steps: int) -> None:
        """Projected gradient steps with Nesterov's momentum, and Newton's for the baselines."""
        size, pairs = len(self.used), self.used.sum(axis=1).clip(min=1).astype(np.float32)
        before, baselines = self.loadings, self.baselines
        for step in range(steps):
            current = self.loadings
            self._move(current + step / (step + 3) * (current - before))
            # Baselines take up whatever the loadings' means change, so those drop out.
            free = self.loadings - baselines * self.loadings.mean(axis=0)
            product = self._residual_times(np.column_stack([free, np.ones_like(pairs)]))
            gradient, off = product[:, :-1], product[:, -1] / pairs
            self.baseline -= off - off.mean() / 2 if baselines else off.mean() / 2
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

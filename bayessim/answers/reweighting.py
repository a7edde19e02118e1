"""A weight for each feature, cross-validated over stimuli.

A pair's dissimilarity is regressed on the squared differences of its features. The regression is
by partial least squares (conjugate gradients, stopped early), which starts from equal weights and
never forms the (pair, feature) matrix.
"""

from collections.abc import Iterator
from itertools import combinations, islice

import numpy as np

FOLDS = 5
INNER_FOLDS = 3
MOST_STEPS = 30
FEWEST_STIMULI = 12


def reweighted_distances(
    features: np.ndarray, dissimilarity: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """(stimulus, stimulus): each cell from weights that were fitted without both its stimuli."""
    varies = np.ptp(features, axis=0) > 0
    x = (features - features.mean(axis=0))[:, varies] / features.std(axis=0)[varies]
    fold = rng.permutation(len(x)) % FOLDS
    total, times = np.zeros_like(dissimilarity), np.zeros_like(dissimilarity)
    for held in combinations(range(FOLDS), 2):
        test = np.isin(fold, held)
        known, target = x[~test], dissimilarity[np.ix_(~test, ~test)]
        steps = _best_steps(known, target, rng)
        *_, weights = islice(weight_path(known, target), steps + 1)
        # Folds must agree in level and scale, or their differences would count as predictions.
        fitted = _pairs(squared_distances(known, weights))
        predicted = (squared_distances(x[test], weights) - fitted.mean()) / (fitted.std() or 1)
        total[np.ix_(test, test)] += predicted
        times[np.ix_(test, test)] += 1
    return total / times


def squared_distances(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    products = (x * weights) @ x.T
    own = np.diag(products)
    return own[:, None] + own - 2 * products


def weight_path(x: np.ndarray, target: np.ndarray) -> Iterator[np.ndarray]:
    """Equal weights, and then those of each step towards least squares with an intercept."""
    weights = np.ones(x.shape[1])
    yield weights
    residual, alike = _centred(target), _centred(squared_distances(x, weights))
    weights = weights * max(0, np.vdot(alike, residual) / (np.vdot(alike, alike) or 1))
    residual = residual - weights[0] * alike
    direction, earlier, first = np.zeros_like(weights), 1.0, None
    while True:
        slope = 2 * (residual.sum(axis=1) @ x**2 - ((residual @ x) * x).sum(axis=0))
        size = slope @ slope
        first = first or size
        if size <= 1e-20 * first:
            return
        direction, earlier = slope + size / earlier * direction, size
        change = _centred(squared_distances(x, direction))
        step = size / np.vdot(change, change)
        weights, residual = weights + step * direction, residual - step * change
        yield weights


def _best_steps(x: np.ndarray, target: np.ndarray, rng: np.random.Generator) -> int:
    """By the correlation over the pairs that have a held-out stimulus."""
    fold = rng.permutation(len(x)) % INNER_FOLDS
    scores = np.zeros(MOST_STEPS + 1)
    for held in range(INNER_FOLDS):
        kept = fold != held
        scored = np.triu(~np.outer(kept, kept), 1)
        truth = target[scored] - target[scored].mean()
        found = []
        for weights in islice(weight_path(x[kept], target[np.ix_(kept, kept)]), len(scores)):
            predicted = squared_distances(x, weights)[scored]
            found.append(predicted @ truth / (predicted.std() * np.linalg.norm(truth) or 1))
        scores += np.pad(found, (0, len(scores) - len(found)), mode="edge")
    return int(scores.argmax())


def _pairs(matrix: np.ndarray) -> np.ndarray:
    return matrix[np.triu_indices(len(matrix), 1)]


def _centred(matrix: np.ndarray) -> np.ndarray:
    """About the mean of its pairs, and with a diagonal of 0."""
    count = len(matrix)
    centred = matrix - (matrix.sum() - np.trace(matrix)) / (count * (count - 1))
    np.fill_diagonal(centred, 0)
    return centred

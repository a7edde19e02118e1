"""Summing a few parameters out of the likelihood of one person's counts."""

from collections.abc import Callable

import numpy as np
from scipy.stats import multivariate_t

POINTS, FREEDOM = 1000, 8  # of the importance sampler, and its Student-t
MOST_STEPS, NUDGE = 50, 1e-5
LEAST_CHANCE = 1e-12


def weighted_points(
    counts: np.ndarray, chances: Callable[[np.ndarray], np.ndarray], size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Points of the posterior, and log weights whose sum is the probability of the answers.

    `chances` turns (point, parameter) into (point, outcome). The parameters are standard normal.
    """

    def height(points: np.ndarray) -> np.ndarray:
        log_prior = -0.5 * (np.square(points).sum(axis=1) + size * np.log(2 * np.pi))
        return log_prior + np.log(chances(points) + LEAST_CHANCE) @ counts

    mode = np.zeros(size)
    for _ in range(MOST_STEPS):  # Fisher scoring
        p = chances(mode + NUDGE * np.eye(size + 1, size, -1)) + LEAST_CHANCE
        slope = (p[1:] - p[0]) / NUDGE
        precision = np.eye(size) + counts.sum() * (slope / p[0]) @ slope.T
        step = np.linalg.solve(precision, slope @ (counts / p[0]) - mode)
        tried = mode + np.outer([0, *0.5 ** np.arange(8)], step / max(1, np.abs(step).max()))
        heights = height(tried)
        mode = tried[heights.argmax()]
        if heights.max() < heights[0] + 0.01:
            break
    proposal = multivariate_t(mode, np.linalg.inv(precision), FREEDOM, seed=0)
    points = proposal.rvs(POINTS)
    return points, height(points) - proposal.logpdf(points) - np.log(POINTS)

"""How much a summed score would change under another seed.

All trials are scored by the same draws, so their Monte Carlo errors add up and do not average out.
"""

import numpy as np
from arviz_stats.base import array_stats

LEAST_DRAWS = 4  # in a chain, for an autocorrelation


def error_of_sum(weights: np.ndarray, chains: int) -> float:
    """The standard error of a sum of logs of means over draws, by the delta method.

    `weights` holds each draw's share of a trial's mean, summed over the trials.
    """
    influence = (len(weights) * (weights - weights.mean())).reshape(chains, -1)
    errors = [0.0]
    if influence.shape[1] >= LEAST_DRAWS and influence.any():
        errors.append(float(array_stats.mcse(influence, method="mean")))
    if chains > 1:  # shows a slow drift that fast noise hides from the autocorrelation
        errors.append(float(influence.mean(axis=1).std(ddof=1) / np.sqrt(chains)))
    return max(errors)

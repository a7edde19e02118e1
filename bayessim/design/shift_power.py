"""The power to find that a stimulus lies elsewhere for one of two groups.

Trials measure each stimulus's shift with a normal error, to which people's quirks add. Simulated
measurements then meet the model's own prior on the shifts, on a grid of scales.
"""

import numpy as np
from scipy.special import logsumexp, softmax
from scipy.stats import norm

from bayessim.embedding.parts import shifts

STUDIES, DRAWS = 400, 60
MOST_OTHERS = 40  # unmoved stimuli that are simulated; each then stands for several
LOG_SCALES = np.linspace(np.log(1e-4), np.log(30), 50)  # of one stimulus, before the cap


def power_of_shift(size: float, variance: np.ndarray, moved: float) -> float:
    """The chance of a `p_moved` over 0.9 for the one stimulus that moved, in a random direction.

    `variance` is (subject, stimulus, axis): that of a measured shift on its principal axes. All
    lengths are shares of the typical distance.
    """
    rng, (subjects, count, axes) = np.random.default_rng(0), variance.shape
    shown = 1 + min(count - 1, MOST_OTHERS)
    order = rng.permuted(np.tile(np.arange(count), (STUDIES, 1)), axis=1)[:, :shown]
    error = variance[np.arange(STUDIES)[:, None] % subjects, order]
    measured, direction = rng.normal(0, np.sqrt(error)), rng.normal(size=(STUDIES, axes))
    measured[:, 0] += size * direction / np.linalg.norm(direction, axis=1, keepdims=True)

    prior = shifts.capped(np.exp(LOG_SCALES)) ** 2 / axes
    total = error[:, :, None] + prior[:, None]  # (study, stimulus, scale, axis)
    evidence = -0.5 * (measured[:, :, None] ** 2 / total + np.log(total)).sum(axis=-1)
    likelihood = softmax(evidence, axis=-1)
    # The typical scale is on the same grid.
    given = softmax(norm.logpdf(LOG_SCALES, LOG_SCALES[:, None], shifts.UNEVENNESS), axis=1)
    typical = norm.logpdf(LOG_SCALES + shifts.lead_of_largest(count), *shifts.LARGEST.numbers)
    of_others = np.log(likelihood[:, 1:] @ given.T + 1e-300).sum(axis=1) * (count - 1) / (shown - 1)
    own = logsumexp((typical + of_others)[..., None] + np.log(given + 1e-300), axis=1)
    scale = softmax(own + evidence[:, 0], axis=1)

    kept = prior[:, None] / total[:, 0]
    noise = rng.normal(size=(DRAWS, STUDIES, 1, axes)) * np.sqrt(kept * error[:, :1])
    far = (np.linalg.norm(kept * measured[:, :1] + noise, axis=-1) > moved).mean(axis=0)
    return float(np.mean(np.vecdot(scale, far) > shifts.SURE))

"""ArviZ's convergence statistics for arrays of (chain, draw, quantity), and the pairs to test."""

import numpy as np
from arviz_stats.base import array_stats

TESTED_PAIRS = 500
_AXES = {"chain_axis": 0, "draw_axis": 1}


def tested_pairs(n_stimuli: int) -> tuple[np.ndarray, np.ndarray]:
    """All pairs if they are few; else random ones, in which every stimulus takes part."""
    if n_stimuli * (n_stimuli - 1) // 2 <= TESTED_PAIRS:
        return np.triu_indices(n_stimuli, 1)
    rng = np.random.default_rng(0)
    pairs: dict[tuple[int, ...], None] = {}
    while len(pairs) < TESTED_PAIRS:
        order = rng.permutation(n_stimuli)
        matched = np.resize(order, (-(-n_stimuli // 2), 2))
        pairs |= dict.fromkeys(map(tuple, np.sort(matched, axis=1).tolist()))
    first, second = np.array(list(pairs)[: max(TESTED_PAIRS, -(-n_stimuli // 2))]).T
    return first, second


def r_hat(draws: np.ndarray) -> np.ndarray:
    """Rank-normalised split R-hat. A single chain is compared with itself, in quarters."""
    if len(draws) == 1:
        half = draws.shape[1] // 2
        draws = np.stack([draws[0, :half], draws[0, half : 2 * half]])
    return array_stats.rhat(draws, **_AXES)


def bulk_ess(draws: np.ndarray) -> np.ndarray:
    return array_stats.ess(draws, method="bulk", **_AXES)


def tail_ess(draws: np.ndarray) -> np.ndarray:
    return array_stats.ess(draws, method="tail", prob=(0.05, 0.95), **_AXES)


def energy_fraction(energy: np.ndarray, jumps: np.ndarray | None) -> np.ndarray:
    """Each chain's E-BFMI. `jumps` holds squared changes of energy from one iteration to the next.

    Without them it is taken from the kept draws, which overstates it if they were thinned.
    """
    if jumps is None:
        return array_stats.bfmi(energy, **_AXES)
    with np.errstate(divide="ignore", invalid="ignore"):
        return jumps.mean(axis=1) / energy.var(axis=1, ddof=1)

"""ArviZ's convergence statistics for arrays of (chain, draw, quantity)."""

import numpy as np
from arviz_stats.base import array_stats

_AXES = {"chain_axis": 0, "draw_axis": 1}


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

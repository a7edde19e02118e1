"""Carrying other points along when a draw's coordinates are shifted, turned or stretched."""

import numpy as np

ROWS_AN_AXIS = 4


def linear_maps(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """For (..., stimulus, dimension) twice, the matrices that take differences between stimuli
    from the one to the other. The map is exact, so a few stimuli are enough to find it."""
    step = max(1, before.shape[-2] // (ROWS_AN_AXIS * before.shape[-1] + 1))
    source, target = (_centred(z[..., ::step, :]) for z in (before, after))
    size = np.linalg.norm(source, axis=-2, keepdims=True).clip(min=1e-100)  # spare axes are tiny
    return np.linalg.pinv(source / size, rtol=1e-12) @ target / size.mT


def carried(points: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """`points`, which lie among `before`, as they lie among `after`."""
    offsets = points - before.mean(axis=-2, keepdims=True)
    return offsets @ linear_maps(before, after) + after.mean(axis=-2, keepdims=True)


def _centred(z: np.ndarray) -> np.ndarray:
    return z - z.mean(axis=-2, keepdims=True)

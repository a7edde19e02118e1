"""Removing from draws of coordinates what the model cannot identify. No similarity changes.

Arrays here are (draw, stimulus, dimension).
"""

import numpy as np
from scipy.optimize import linear_sum_assignment

from bayessim.chunks import slices
from bayessim.threads import in_threads

REFERENCE_DRAWS = 200
ROUNDS = 4


def align_by_rotation(z: np.ndarray) -> np.ndarray:
    """Centred draws, each rotated onto their common mean, whose principal axes come in order."""
    z = z - z.mean(axis=1, keepdims=True)
    return _rotated_onto(z, _principal_shape(z))


def principal_rotations(z: np.ndarray) -> np.ndarray:
    """(draw, dimension, dimension): the rotations that `align_by_rotation` gives centred draws."""
    shape, parts = _principal_shape(z), slices(len(z), REFERENCE_DRAWS)
    return np.concatenate(in_threads(lambda part: _rotations(z[part], shape), parts))


def axis_overlaps(z: np.ndarray) -> np.ndarray:
    """The mean squared cosine between each axis of a draw and each axis of their common mean."""
    return np.square(_rotations(z, _shape_in_place(z))).mean(axis=0)


def steady_in_place(z: np.ndarray) -> np.ndarray:
    """Rotate centred draws onto their common mean, which stays on the axes that it has."""
    return _rotated_onto(z, _shape_in_place(z))


def align_by_permutation(
    z: np.ndarray, stretch: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Centred draws with matching axes swapped and flipped into place, the widest first.

    Widths are judged under the factors of `stretch`, (draw, dimension).
    Also returns (draw, dimension): which of its old axes each draw now has in each place.
    """
    z = z - z.mean(axis=1, keepdims=True)
    some = spaced(z)
    reference = some[-1]
    for _ in range(ROUNDS):
        matched, orders = _permuted(some.copy(), reference)
        reference = matched.mean(axis=0)
    if stretch is not None:
        matched *= np.take_along_axis(spaced(stretch), orders, axis=1)[:, None]
    reference = reference[:, np.argsort(-matched.mean(axis=0).var(axis=0))]
    return _permuted(z, reference * _signs(reference))


def _common_shape(z: np.ndarray) -> np.ndarray:
    """By generalised Procrustes analysis."""
    some = spaced(z)
    reference = some[-1]
    for _ in range(ROUNDS):
        reference = (some @ _rotations(some, reference)).mean(axis=0)
    return reference


def _principal_shape(z: np.ndarray) -> np.ndarray:
    shape = _common_shape(z)
    shape = shape @ np.linalg.eigh(shape.T @ shape)[1][:, ::-1]
    return shape * _signs(shape)


def _shape_in_place(z: np.ndarray) -> np.ndarray:
    shape = _common_shape(z)
    return shape @ _rotations(shape[None], z.mean(axis=0))[0]


def _rotated_onto(z: np.ndarray, reference: np.ndarray) -> np.ndarray:
    def rotate(part: slice) -> None:
        z[part] = z[part] @ _rotations(z[part], reference)

    in_threads(rotate, slices(len(z), REFERENCE_DRAWS))
    return z


def spaced(z: np.ndarray) -> np.ndarray:
    return z[:: -(-len(z) // REFERENCE_DRAWS)]


def _signs(reference: np.ndarray) -> np.ndarray:
    """Signs that point each axis at its farthest stimulus, so that pictures are repeatable."""
    farthest = np.take_along_axis(reference, np.abs(reference).argmax(axis=0)[None], axis=0)
    return np.where(farthest < 0, -1.0, 1.0)


def _rotations(z: np.ndarray, reference: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd(z.swapaxes(1, 2) @ reference)
    return left @ right


def _permuted(z: np.ndarray, reference: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    orders = np.empty((len(z), z.shape[2]), dtype=int)
    for draw, overlap in enumerate(reference.T @ z):
        places, orders[draw] = linear_sum_assignment(np.abs(overlap), maximize=True)
        z[draw] = z[draw][:, orders[draw]] * np.where(overlap[places, orders[draw]] < 0, -1, 1)
    return z, orders

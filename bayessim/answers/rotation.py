"""Turning the axes towards named directions, as far as the model leaves them free."""

from collections.abc import Sequence

import numpy as np

from bayessim.errors import InputError
from bayessim.wording import quote, quote_some


def rotation_towards(
    points: np.ndarray,
    directions: dict[str, np.ndarray],
    free: Sequence[Sequence[int]],
) -> tuple[np.ndarray, dict[str, int]]:
    """An orthogonal matrix that mixes only the columns of each `free` set, and each name's column.

    A direction takes an axis of the set in which most of it lies. Those of one set get the nearest
    perpendicular axes (orthogonal Procrustes), and the rest of the set its principal axes.
    """
    free = [list(axes) for axes in free if len(axes) > 1]
    if not free:
        raise InputError(
            "No two of this fit's dimensions are free to rotate: there is only one, or attention "
            "weights or a rho other than 2 fix them. A rotation would change the similarities. "
            "Leave out rotate=, and read the properties' directions on the axes as they are."
        )
    members: list[list[str]] = [[] for _ in free]
    for name, direction in directions.items():
        shares = [direction[axes] @ direction[axes] / (direction @ direction) for axes in free]
        if sum(shares) < 0.5:
            raise InputError(
                f"{quote(name)} runs mostly along dimensions that the fit fixes, so no rotation "
                "can turn an axis towards it. Leave it out of rotate=."
            )
        members[int(np.argmax(shares))].append(name)

    rotation = np.eye(points.shape[1])
    columns: dict[str, int] = {}
    for axes, names in zip(free, members, strict=True):
        if not names:
            continue
        wanted = np.column_stack([directions[name][axes] for name in names])
        left, sizes, right = np.linalg.svd(wanted / np.linalg.norm(wanted, axis=0))
        if len(names) > len(axes) or sizes[-1] < 1e-6:
            raise InputError(
                f"{quote_some(names)} cannot each have an axis: they lie in {len(axes)} free "
                "dimensions, and each needs a direction of its own. Name fewer in rotate=."
            )
        rest = left[:, len(names) :]
        if rest.size:
            rest = rest @ np.linalg.svd(points[:, axes] @ rest, full_matrices=False)[2].T
            along = points[:, axes] @ rest  # each points at its farthest stimulus
            rest = rest * np.where(along.max(axis=0) < -along.min(axis=0), -1, 1)
        rotation[np.ix_(axes, axes)] = np.hstack([left[:, : len(names)] @ right, rest])
        columns |= dict(zip(names, axes, strict=False))
    return rotation, columns

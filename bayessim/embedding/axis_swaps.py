"""A jump that puts the axes in another order.

The spectrum ranks the axes, and people's weights tie each to a direction. Two axes of about one
width fit either rank, but no small step can exchange them. So each order is a mode of its own.
"""

import numpy as np

from bayessim.backend.worker import Worker
from bayessim.inference.dynamics import UNUSED, Proposal

COORDINATES = "z_unturned"
# Stan's other parameters whose last index is the axis.
FOLLOWERS = ("contrast", "attention_shared", "effect", "person_raw", "individual_raw", "shift_raw")
LEAST_USE = 0.5  # narrower axes change their contents by themselves
TRIES_AN_AXIS = 2


class AxisSwaps:
    """Neighbours swap ranks at random, by the coordinates' prior alone, which is cheap.
    The sampler then tests the whole result against the posterior (Liu's surrogate transitions)."""

    def __init__(self, worker: Worker, size: int) -> None:
        self._worker, places = worker, worker.places(size)
        self._coordinates = places[COORDINATES]
        axes = self._coordinates.shape[-1]
        self._followers = [places[x] for x in FOLLOWERS if places[x].shape[-1] == axes]

    def __call__(
        self, position: np.ndarray, momentum: np.ndarray, rng: np.random.Generator
    ) -> Proposal | None:
        now = self._worker.variables(position, without=(*UNUSED, "shift_field"))
        factor, turned = now["axis_factor"], len(now["turning"])
        sizes = now["z_raw"].var(axis=0) * len(now["z_raw"]) * factor**2
        precisions = (now["raw_spread"] * factor) ** -2
        movable = min(len(factor), 1 + int((now["axis_use"] > LEAST_USE).sum()))
        order = shuffled(sizes, precisions, movable, rng)
        if (order == np.arange(len(order))).all():
            return None
        turning = np.eye(len(order))
        turning[:turned, :turned] = now["turning"]

        def swapped(values: np.ndarray, stretch: np.ndarray | float) -> np.ndarray:
            result, z = values.copy(), values[self._coordinates] @ turning
            mean = z.mean(axis=0)  # it has one prior on all axes; see `axis_lpdf`
            z = (z - mean)[:, order] * stretch + mean[order]
            result[self._coordinates] = z @ turning.T
            for index in self._followers:
                result[index] = values[index[..., order]]
            return result

        # The stretches keep every distance as it is. Their product is 1, and so is the Jacobian.
        return Proposal(
            swapped(position, factor[order] / factor),
            swapped(momentum, 1.0),
            float(precisions @ (sizes[order] - sizes)) / 2,
        )


def shuffled(
    sizes: np.ndarray, precisions: np.ndarray, movable: int, rng: np.random.Generator
) -> np.ndarray:
    """An order of the axes. The steps are reversible under exp(-precisions @ sizes[order] / 2)."""
    order, tries = np.arange(len(sizes)), TRIES_AN_AXIS * (movable - 1)
    ranks = rng.integers(max(1, movable - 1), size=tries)
    for j, allowed in zip(ranks, rng.logistic(size=tries), strict=True):
        cost = (precisions[j] - precisions[j + 1]) * (sizes[order[j + 1]] - sizes[order[j]]) / 2
        if cost < allowed:
            order[j], order[j + 1] = order[j + 1], order[j]
    return order

"""The point estimate: the paper's eq. 9, with or without priors."""

from typing import Any

import numpy as np

from bayessim.backend.build import Program
from bayessim.backend.run import runner
from bayessim.embedding import starts
from bayessim.embedding.layout import Layout
from bayessim.errors import SamplingError

ITERATIONS = 400
PLAUSIBLE = (0.001, 0.999)
FINITE_TAU = (0.1, 20.0)
FARTHEST = 1e60


def optimum(
    layout: Layout, program: Program, priors: bool, count: int, rng: np.random.Generator, cores: int
) -> dict[str, np.ndarray]:
    """Stan's variables, as one chain of one draw: the best of `count` searches, then polished."""
    best = starts.searched_points(layout, program, 1, count, rng, cores)[0]
    data = layout.data | starts.HELD | {"use_priors": int(priors), "n_threads": cores}
    data |= (_plausible_bounds if priors else _finite_bounds)(layout, data)
    with runner(program, data) as stan:
        init = starts.held_init(layout, best)
        [found] = stan.each(
            lambda start: stan.optimise(start, ITERATIONS, jacobian=priors), [init], 1
        )
    if not np.abs(found["z_raw"]).max() < FARTHEST:
        raise SamplingError(
            "The likelihood of these trials has no maximum: it rises for ever as the points move "
            "apart. Use priors=True, or more trials."
        )
    return {name: values[None, None] for name, values in found.items()}


def _plausible_bounds(layout: Layout, data: dict[str, Any]) -> dict[str, np.ndarray]:
    """A joint mode shrinks the embedding to please its prior, and bends the kernel without limit
    to make up for it. So the kernel is kept within the bulk of its own priors."""
    lowest, highest = data["lowest"].copy(), data["highest"].copy()
    for i, (name, prior) in enumerate(layout.kernel.priors.items()):
        if not (name == "gamma" and layout.relative_floor):
            lowest[i], highest[i] = prior.quantile(PLAUSIBLE, layout.kernel.lower_bound(name))
    return {"lowest": lowest, "highest": highest}


def _finite_bounds(layout: Layout, data: dict[str, Any]) -> dict[str, np.ndarray]:
    """The likelihood of few trials can rise for ever as tau goes to 0 or to infinity, and powers
    of the distances then overflow."""
    lowest, highest = data["lowest"].copy(), data["highest"].copy()
    if prior := layout.kernel.priors.get("tau"):
        i = list(layout.kernel.priors).index("tau")
        low, high = prior.quantile(PLAUSIBLE, layout.kernel.lower_bound("tau"))  # holds the start
        lowest[i] = max(lowest[i], min(low, FINITE_TAU[0]))
        highest[i] = min(highest[i], max(high, FINITE_TAU[1]))
    return {"lowest": lowest, "highest": highest}

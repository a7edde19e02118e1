"""The point estimate: the paper's eq. 9, with or without priors."""

from typing import Any

import numpy as np

from bayessim.backend.build import Program
from bayessim.backend.run import runner
from bayessim.model import starts
from bayessim.model.layout import Layout

ITERATIONS = 400
PLAUSIBLE = (0.001, 0.999)


def optimum(
    layout: Layout, program: Program, priors: bool, count: int, rng: np.random.Generator, cores: int
) -> dict[str, np.ndarray]:
    """Stan's variables, as one chain of one draw: the best of `count` searches, then polished."""
    best = starts.searched_points(layout, program, 1, count, rng, cores)[0]
    data = layout.data | starts.HELD | {"use_priors": int(priors), "n_threads": cores}
    if priors:
        data |= _plausible_bounds(layout, data)
    with runner(program, data) as stan:
        init = starts.held_init(layout, best)
        [found] = stan.each(
            lambda start: stan.optimise(start, ITERATIONS, jacobian=priors), [init], 1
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

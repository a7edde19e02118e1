"""The point estimate: the paper's eq. 9, with or without priors."""

import numpy as np

from bayessim.backend.build import Program
from bayessim.backend.run import runner
from bayessim.model import starts
from bayessim.model.layout import Layout

ITERATIONS = 400


def optimum(
    layout: Layout, program: Program, priors: bool, count: int, rng: np.random.Generator, cores: int
) -> dict[str, np.ndarray]:
    """Stan's variables, as one chain of one draw: the best of `count` searches, then polished."""
    best = starts.searched_points(layout, program, 1, count, rng, cores)[0]
    data = layout.data | starts.HELD | {"use_priors": int(priors), "n_threads": cores}
    with runner(program, data) as stan:
        init = starts.held_init(layout, best)
        [found] = stan.each(
            lambda start: stan.optimise(start, ITERATIONS, jacobian=priors), [init], 1
        )
    return {name: values[None, None] for name, values in found.items()}

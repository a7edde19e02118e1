"""Whether the data fill all the axes that `dimensions="auto"` allows."""

from collections.abc import Mapping

import numpy as np

from bayessim.backend.build import Program
from bayessim.backend.run import ChainDraws, runner
from bayessim.embedding import starts
from bayessim.embedding.dimensions import dimension_counts
from bayessim.embedding.layout import Layout
from bayessim.inference import langevin
from bayessim.inference.chains import first_state
from bayessim.inference.progress import Progress

PILOT_WARMUP, PILOT_DRAWS = 20, 12


def pilot(
    layout: Layout,
    widths: Mapping[str, float],
    program: Program,
    rng: np.random.Generator,
    progress: Progress,
) -> np.ndarray:
    """Coordinates as (draw, stimulus, dimension), from one brief chain that is then thrown away."""
    progress.plan(starts.SEARCH_ITERATIONS + (PILOT_WARMUP + PILOT_DRAWS) * langevin.STEPS)
    [point] = starts.searched_points(layout, program, 1, 1, rng, 1, progress)
    state = first_state(starts.sampling_init(layout, point), widths)
    with runner(program, layout.data) as stan:

        def run(_: object) -> ChainDraws:
            with stan.worker() as worker:
                dynamics = langevin.Dynamics(worker, state, rng, progress.advance)
                dynamics.warm_up(PILOT_WARMUP)
                return dynamics.sample(PILOT_DRAWS, 1)

        [draws] = stan.each(run, [None], 1, progress.tick)
    z = draws.variables["z_raw"] * draws.variables["axis_factor"][:, None]
    return z - z.mean(axis=1, keepdims=True)


def raised(axes: int) -> int:
    """By half, to a multiple of four, which the C++ handles at a time."""
    return 4 * -(-3 * axes // 8)


def is_filled(z: np.ndarray) -> bool:
    """By the rule of `fit.dimensions()`: the narrowest principal axis matters too."""
    return bool(np.median(dimension_counts(z, np.ones_like(z[:, 0]))) >= z.shape[2])

"""Whether the data fill all the axes that `dimensions="auto"` allows."""

import numpy as np

from bayessim.backend.run import ChainDraws, runner
from bayessim.embedding.assembly import EmbeddingSpecification
from bayessim.embedding.geometry.dimensions import dimension_counts
from bayessim.embedding.results.estimates import EmbeddingEstimate
from bayessim.embedding.search import starts
from bayessim.fitting.estimate import Estimate
from bayessim.fitting.rounds import Search
from bayessim.inference.chains import first_state
from bayessim.inference.dynamics import STEPS, Dynamics

PILOT_WARMUP, PILOT_DRAWS = 20, 12


def needed_axes(model: EmbeddingSpecification, start: Estimate | None, search: Search) -> int:
    """The ceiling of "auto" rises for as long as the data fill it."""
    axes = model.space.dimensions
    if (most := model.settings.get("max_dimensions", axes)) <= axes:
        return axes
    if isinstance(start, EmbeddingEstimate) and start.specification.space.auto:
        z = start.predictor.thinned(PILOT_DRAWS).flat("z")
        earlier = raised(z.shape[2]) if len(z) > 1 and is_filled(model, z) else z.shape[2]
        return min(max(earlier, axes), most)
    while axes < most and is_filled(model, _pilot(model.varied(dimensions=axes), search)):
        axes = min(raised(axes), most)
    return axes


def _pilot(model: EmbeddingSpecification, search: Search) -> np.ndarray:
    """Coordinates as (draw, stimulus, dimension), from one brief chain that is then thrown away."""
    progress, rng = search.progress, search.rng
    progress.stage(f"Trying {model.space.dimensions} dimensions")
    climbs = starts.SEARCH_ITERATIONS * (1 + model.individuals.on)
    progress.plan(climbs + (PILOT_WARMUP + PILOT_DRAWS) * STEPS)
    [point] = starts.searched_points(model, 1, 1, search)
    state = first_state(starts.sampling_init(model, point), model.widths)
    with runner(search.program, model.data | {"single_precision": 1}) as stan:

        def run(_: object) -> ChainDraws:
            with stan.worker() as worker:
                dynamics = Dynamics(worker, state, rng, progress.advance)
                dynamics.warm_up(PILOT_WARMUP)
                return dynamics.sample(PILOT_DRAWS, 1)

        [draws] = stan.each(run, [None], 1, progress.tick)
    z = draws.variables["z_raw"] * draws.variables["axis_factor"][:, None]
    return z - z.mean(axis=1, keepdims=True)


def raised(axes: int) -> int:
    """By half, to a multiple of four, which the C++ handles at a time."""
    return 4 * -(-3 * axes // 8)


def is_filled(model: EmbeddingSpecification, z: np.ndarray) -> bool:
    """By the rule of `fit.dimensions()`: the narrowest principal axis matters too.

    Features support dozens of axes that are each too narrow for that rule, and predict better
    together. So with features it is enough that the trials can resolve the narrowest.
    """
    if model.known:
        centred = z - z.mean(axis=1, keepdims=True)
        variances = np.linalg.eigvalsh(centred.mT @ centred)
        if np.median(variances[:, 0] / variances.sum(axis=1)) > model.space.resolution**2:
            return True
    return bool(np.median(dimension_counts(z, np.ones_like(z[:, 0]))) >= z.shape[2])

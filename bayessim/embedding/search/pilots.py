"""Brief chains, whose draws no fit keeps."""

from collections.abc import Sequence

import numpy as np

from bayessim.backend.run import runner
from bayessim.embedding.assembly import EmbeddingSpecification
from bayessim.embedding.parts.point import Point
from bayessim.embedding.results.predictor import EmbeddingPredictor
from bayessim.embedding.search import starts
from bayessim.fitting.part import Variables
from bayessim.fitting.rounds import Search
from bayessim.inference.chains import first_state
from bayessim.inference.dynamics import STEPS, Dynamics

EQUAL_ITERATIONS = 80  # enough to divide too many axes, which merge sooner than others would divide
LEAST_PEOPLE = 100


def pilot_draws(
    model: EmbeddingSpecification, points: Sequence[Point], warmup: int, draws: int, search: Search
) -> Variables:
    """Stan's variables as (chain, draw, ...), from one Langevin chain for each point."""
    progress = search.progress
    progress.plan(len(points) * (warmup + draws) * STEPS)
    states = [first_state(starts.sampling_init(model, point), model.widths) for point in points]
    generators = search.rng.spawn(len(points))
    with runner(search.program, model.data | {"single_precision": 1}) as stan:

        def run(chain: int) -> Variables:
            with stan.worker() as worker:
                dynamics = Dynamics(worker, states[chain], generators[chain], progress.advance)
                dynamics.warm_up(warmup)
                return dynamics.sample(draws, 1).variables

        chains = stan.each(run, range(len(points)), search.cores, progress.tick)
    return {name: np.stack([chain[name] for chain in chains]) for name in chains[0]}


def with_axes_divided(
    model: EmbeddingSpecification, points: list[Point], search: Search
) -> list[Point]:
    """The weights of many raters can support two axes where the pooled map has one. A narrow spare
    axis takes very long to grow into the second, but does so at once while all are equally wide."""
    many = any(
        len(task.population.people) >= LEAST_PEOPLE
        for task in (model.tasks.each if model.tasks else ())
        if model.sees_as_individuals(task.fitted.KIND) and not task.EXTREME_WEIGHTS
    )
    if not (many and model.space.auto):
        return points
    equal = model.varied(spare_dimensions=False)
    drawn = pilot_draws(equal, points, EQUAL_ITERATIONS, 1, search)
    ends = equal.labelled({name: x.swapaxes(0, 1) for name, x in drawn.items()})
    return starts.points_from(EmbeddingPredictor(ends, equal), model, search.rng)

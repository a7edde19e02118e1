"""Whether the data fill all the axes that `dimensions="auto"` allows."""

import numpy as np

from bayessim.embedding.assembly import EmbeddingSpecification
from bayessim.embedding.geometry.dimensions import dimension_counts
from bayessim.embedding.results.estimates import EmbeddingEstimate
from bayessim.embedding.search import starts
from bayessim.embedding.search.pilots import pilot_draws
from bayessim.fitting.estimate import Estimate
from bayessim.fitting.rounds import Search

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
    search.progress.stage(f"Trying {model.space.dimensions} dimensions")
    search.progress.plan(starts.SEARCH_ITERATIONS * (1 + model.individuals.on))
    points = starts.searched_points(model, 1, 1, search)
    drawn = pilot_draws(model, points, PILOT_WARMUP, PILOT_DRAWS, search)
    z = drawn["z_raw"][0] * drawn["axis_factor"][0, :, None]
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

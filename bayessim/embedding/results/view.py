"""Distances in the one view that coordinates, similarities and plots share.

It is that of a group's typical member, or of one participant. Several groups are seen together
under the geometric mean of their weights, with the stimuli at their common places.
"""

import numpy as np
from scipy.spatial.distance import pdist, squareform

from bayessim.chunks import CHUNK_VALUES, slices
from bayessim.embedding.results.predictor import EmbeddingPredictor
from bayessim.similarity.distance import minkowski


def stretch(predictor: EmbeddingPredictor, group: str | None) -> np.ndarray:
    """(draw, dimension): the view's factors on the draws' own axes."""
    rows = predictor.group_rows(group)
    if predictor.weights is None:
        return np.ones(predictor.coordinates.shape[1:])
    rho = np.asarray(predictor.kernel_values["rho"])[..., None]
    return np.exp(np.log(predictor.weights[rows]).mean(axis=0) / rho)


def log_sizes(predictor: EmbeddingPredictor) -> np.ndarray:
    """(group, draw): the log of the typical distance under each group's weights."""
    _, gap, rho = predictor.metric(0)
    return np.log(minkowski(gap, np.exp(predictor.group_log_weights), rho))


def distances(
    predictor: EmbeddingPredictor, first: np.ndarray, second: np.ndarray, group: str | None
) -> np.ndarray:
    """(pair, draw)"""
    z, factors = predictor.mean_places(predictor.group_rows(group)), stretch(predictor, group)
    parts = slices(len(first), CHUNK_VALUES // z[0].size)
    gaps = ((z[first[part]] - z[second[part]]) * factors for part in parts)
    return np.vstack([minkowski(gap, None, predictor.kernel_values["rho"]) for gap in gaps])


def mean_distance(predictor: EmbeddingPredictor, group: str | None) -> np.ndarray:
    """(stimulus, stimulus)"""
    rho = np.broadcast_to(predictor.kernel_values["rho"], predictor.n_draws)
    places = predictor.mean_places(predictor.group_rows(group)).swapaxes(0, 1)
    draws = zip(places, stretch(predictor, group), rho, strict=True)
    total = sum(pdist(z * factors, "minkowski", p=p) for z, factors, p in draws)
    return squareform(total / predictor.n_draws)

"""How a virtual subject rates, arranges and sorts. None of these is the likelihood that is fitted:
they are what a person might do, so that a simulation can show what that difference costs."""

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

from bayessim.judgments import Scale

MOVES = 50


def rated(
    similarity: np.ndarray, scale: Scale, noise: float, rng: np.random.Generator
) -> np.ndarray:
    """`similarity` runs from 0 to 1, and the noise is a share of the scale."""
    place = rng.normal(similarity, noise).clip(0, 1)
    if not scale.is_likert:
        return (scale.low + place * (scale.high - scale.low)).clip(scale.low, scale.high)
    return np.array(scale.levels)[np.rint(place * (len(scale.levels) - 1)).astype(int)]


def arranged(distance: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(item, 2): from random places, the items are nudged until the board fits the distances as
    well as a plane can (Guttman's transform). `distance` is as `pdist` gives it."""
    place = rng.normal(size=(len(squareform(distance)), 2))
    for _ in range(MOVES):
        ratio = squareform(distance / pdist(place).clip(min=1e-12))
        place = (ratio.sum(axis=1, keepdims=True) * place - ratio @ place) / len(place)
    return place


def sorted_into(distance: np.ndarray, piles: int) -> np.ndarray:
    """Each item's pile, from 0: the two piles that are nearest on average merge until so many are
    left."""
    return hierarchy.fcluster(hierarchy.linkage(distance, "average"), piles, "maxclust") - 1

"""Ratings, arrangements, sorts and matrices: the judgments other than choices."""

from bayessim.judgments.any_kind import from_dataset, read_any, read_study
from bayessim.judgments.item_set_reader import read_arrangements, read_sorts
from bayessim.judgments.item_sets import Arrangements, Sorts
from bayessim.judgments.mixed import Mixed
from bayessim.judgments.pair_reader import read_matrix, read_ratings
from bayessim.judgments.pair_values import Proximities, Ratings
from bayessim.judgments.rating_scale import Scale

__all__ = [
    "Arrangements",
    "Mixed",
    "Proximities",
    "Ratings",
    "Scale",
    "Sorts",
    "from_dataset",
    "read_any",
    "read_arrangements",
    "read_matrix",
    "read_ratings",
    "read_sorts",
    "read_study",
]

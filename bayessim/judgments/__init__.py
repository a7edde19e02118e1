"""Every kind of judgment, and its reader. `kinds` lists them."""

from bayessim.judgments.any_kind import from_dataset, read_any, read_study
from bayessim.judgments.mixed import Mixed
from bayessim.judgments.pairs.pair_reader import read_matrix, read_ratings
from bayessim.judgments.pairs.pair_values import Proximities, Ratings
from bayessim.judgments.pairs.rating_scale import Scale
from bayessim.judgments.sets.item_set_reader import read_arrangements, read_sorts
from bayessim.judgments.sets.item_sets import Arrangements, Sorts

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

"""Every kind of judgment, and its reader. `kinds` lists them."""

from bayessim.judgments.any_kind import from_dataset, read_any, read_study
from bayessim.judgments.categories.answers import Categorisations
from bayessim.judgments.categories.reader import read_categorisations
from bayessim.judgments.mixed import Mixed
from bayessim.judgments.pairs.matrix_reader import read_matrix
from bayessim.judgments.pairs.pair_values import Proximities, Ratings
from bayessim.judgments.pairs.rating_reader import read_ratings
from bayessim.judgments.pairs.rating_scale import Scale
from bayessim.judgments.sets.board_reader import read_arrangements
from bayessim.judgments.sets.item_sets import Arrangements, Sorts
from bayessim.judgments.sets.sort_reader import read_sorts

__all__ = [
    "Arrangements",
    "Categorisations",
    "Mixed",
    "Proximities",
    "Ratings",
    "Scale",
    "Sorts",
    "from_dataset",
    "read_any",
    "read_arrangements",
    "read_categorisations",
    "read_matrix",
    "read_ratings",
    "read_sorts",
    "read_study",
]

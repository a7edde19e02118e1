"""The kinds of judgment. This is the one place that lists them.

Any judgments or displays give their entry as `.kind`. Entries name their code, as
`pkgutil.resolve_name` takes it, so that all of that code can in turn ask for any kind.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, Literal


@dataclass(frozen=True)
class Kind:
    name: str  # as in read_trials, without "read_"
    words: str  # that follow "This file holds"
    row: Literal["display", "pair", "set"]  # what one observation shows
    data: str  # the class
    reader: str  # the public function
    reading: str  # the `Reader`, which lists the columns and layouts
    options: tuple[str, ...]  # of the reader, beyond those that all readers take
    likelihood: str

    @property
    def data_class(self) -> Any:
        return resolve_name(self.data)

    @property
    def read(self) -> Callable[..., Any]:
        return resolve_name(self.reader)

    @property
    def intake(self) -> Any:
        return resolve_name(self.reading)

    @property
    def layouts(self) -> tuple[str, ...]:
        return tuple(layout.name for layout in self.intake.layouts)


_ALL = (
    Kind(
        "trials",
        "choices among stimuli",
        row="display",
        data="bayessim.judgments.choices.answered:Trials",
        reader="bayessim.judgments.choices.reader:read_trials",
        reading="bayessim.judgments.choices.reader:READER",
        options=("format", "keys", "selected_first"),
        likelihood="bayessim.likelihoods.choices:Choices",
    ),
    Kind(
        "ratings",
        "ratings of pairs",
        row="pair",
        data="bayessim.judgments.pairs.pair_values:Ratings",
        reader="bayessim.judgments.pairs.rating_reader:read_ratings",
        reading="bayessim.judgments.pairs.rating_reader:READER",
        options=("direction", "levels", "slider"),
        likelihood="bayessim.likelihoods.rating_task:RatingTask",
    ),
    Kind(
        "categorisations",
        "category answers or confusions",
        row="set",
        data="bayessim.judgments.categories.answers:Categorisations",
        reader="bayessim.judgments.categories.reader:read_categorisations",
        reading="bayessim.judgments.categories.reader:READER",
        options=("exemplars",),
        likelihood="bayessim.likelihoods.category_task:CategoryTask",
    ),
    Kind(
        "arrangements",
        "arrangements of stimuli",
        row="set",
        data="bayessim.judgments.sets.item_sets:Arrangements",
        reader="bayessim.judgments.sets.board_reader:read_arrangements",
        reading="bayessim.judgments.sets.board_reader:READER",
        options=(),
        likelihood="bayessim.likelihoods.board_task:BoardTask",
    ),
    Kind(
        "sorts",
        "sorts into piles",
        row="set",
        data="bayessim.judgments.sets.item_sets:Sorts",
        reader="bayessim.judgments.sets.sort_reader:read_sorts",
        reading="bayessim.judgments.sets.sort_reader:READER",
        options=(),
        likelihood="bayessim.likelihoods.sort_task:SortTask",
    ),
    Kind(
        "matrix",
        "a matrix of similarities or dissimilarities",
        row="pair",
        data="bayessim.judgments.pairs.pair_values:Proximities",
        reader="bayessim.judgments.pairs.matrix_reader:read_matrix",
        reading="bayessim.judgments.pairs.matrix_reader:READER",
        options=("direction",),
        likelihood="bayessim.likelihoods.matrix_task:MatrixTask",
    ),
)
KINDS = {kind.name: kind for kind in _ALL}

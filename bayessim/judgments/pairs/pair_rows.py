"""Checking the rows of a long table of pairs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayessim.errors import InputError, warn
from bayessim.judgments.base import mending
from bayessim.judgments.columns import DIRECTIONS, MEANS
from bayessim.judgments.formats.jspsych.ratings import positions_to_levels
from bayessim.judgments.pairs import repeats
from bayessim.judgments.pairs.direction_checks import check_self_pairs, check_triangles
from bayessim.judgments.pairs.pair_values import PairValues
from bayessim.judgments.pairs.rating_scale import MOST_LEVELS, Scale
from bayessim.judgments.reading import codes
from bayessim.judgments.reading.assembly import assemble, names_of
from bayessim.judgments.reading.common_columns import (
    check_groups,
    counts_of,
    people_in,
    required_numbers,
)
from bayessim.judgments.reading.layouts import Options
from bayessim.judgments.reading.selection import select
from bayessim.tables import labels
from bayessim.tables.cells import as_text, cell_text, is_missing, map_distinct
from bayessim.tables.table import Table
from bayessim.tables.unclear import Reading, Unclear
from bayessim.wording import counted

_ITEMS = ("item1", "item2")
_LABELLED_LEVELS = (
    r"^(-?\d+)\s*(?:[-–=:(]\s*|\s)[A-Za-z]\D*$",  # as in "7 - very similar"
    r"^[A-Za-z][A-Za-z ]+(?:\s*\n\s*| \()(-?\d+)\)?$",  # or "very similar (7)"
)


class PairParser:
    """Reads all rows at once. Unusable ones are marked in the table and left out of the results."""

    def __init__(
        self,
        table: Table,
        options: Options,
        is_matrix: bool,
        scale: Scale | None = None,
        words: Mapping[str, float] | None = None,
    ) -> None:
        self.table = table
        self.column, self.direction = _value_column(table, options.get("direction"))
        if (nth := options.get("where", {}).get(repeats.NTH)) is not None:
            shown = labels.encode(table, _ITEMS, mending.stimuli_of(table))
            place = repeats.nth_answers(repeats.pair_keys(table, shown))
            select(table, repeats.NTH, as_text(pd.Series(place)), nth)
        missing = codes.clear_missing_labels(table, _ITEMS, options)
        missing |= codes.given_as_missing(table[self.column], options)
        table.set_aside(missing, codes.MISSING_ANSWER)
        codes.check_labels([table], _ITEMS, options)
        self.stimuli = mending.mend_items(table, _ITEMS)
        check_groups(table)
        if not (table.filled(self.column) | table.bad).any():
            raise InputError(
                f"{table.source} has no answers: its {self.column} cells are all empty."
            )
        if scale is not None and scale.is_likert:
            positions_to_levels(table, self.column, scale.levels)
        self._read_words(words or {})
        self.values = required_numbers(table, self.column)
        self.shown = labels.encode(table, _ITEMS, self.stimuli)
        self.pair = repeats.pair_keys(table, self.shown)
        if options.get("placeholders"):  # for pairs that nobody has judged, which all have to stay
            return
        if self._set_mirror_aside() or is_matrix or table.from_matrix:
            self._set_aside(self._even_diagonal(), "cell of a diagonal with one value")
        used = (*_ITEMS, self.column, "participant", "group", "rt_ms")
        repeats.refuse_two_questions(table, self.values, self.pair, used)
        if scale is not None:
            table.reject(~scale.holds(self.values), lambda row: self._off(scale, row))

    @property
    def usable(self) -> np.ndarray:
        return self.values[~self.table.bad]

    def _off(self, scale: Scale, row: int) -> str:
        words = f"{self.table.cell(self.column, row)}, which is not on the scale ({scale})."
        code = f"{self.values[row]:g}"
        return f"{words} If it means no answer, give missing=[{code}] (--missing={code})."

    def fields(self, used: tuple[str, ...]) -> dict[str, Any]:
        """The arguments of `PairValues`. Columns that are not `used` are carried along."""
        table, good = self.table, ~self.table.bad
        carried = table.carried(good, (*_ITEMS, self.column, "participant", "group", *used))
        taken = {name: f"original {name}" for name in (*DIRECTIONS, *MEANS)}
        return (
            people_in(table, good)
            | counts_of(table)
            | {"stimuli": self.stimuli, "shown": self.shown[good], "value": self.values[good]}
            | {"direction": self.direction, "_carried": carried.rename(columns=taken)}
        )

    def _read_words(self, words: Mapping[str, float]) -> None:
        table, cells = self.table, self.table[self.column]
        some = pd.Series(cells.unique()[:MOST_LEVELS])
        if not words and (
            form := next((x for x in _LABELLED_LEVELS if some.str.match(x).any()), "")
        ):
            table.columns[self.column] = cells.str.replace(form, r"\1", regex=True)
        elif words:
            numbers = map_distinct(cells, lambda c: cell_text(words.get(c.casefold(), c)), object)
            table.columns[self.column] = as_text(numbers)
        elif not cells.str.contains(r"\d").any() and not all(map(is_missing, cells.unique())):
            row = int(table.filled(self.column).argmax())
            raise InputError(
                f"{table.where(row)}: {table.cell(self.column, row)}, and no rating is a number. "
                "List the scale's words from the lowest up, as in levels=['low', 'medium', 'high'] "
                "(--levels low,medium,high)."
            )

    def _set_aside(self, rows: np.ndarray, reason: str) -> None:
        self.table.set_aside(rows, reason)
        self.values, self.shown, self.pair = self.values[~rows], self.shown[~rows], self.pair[~rows]

    def _even_diagonal(self) -> np.ndarray:
        """A diagonal that holds one value throughout was filled in, and not judged."""
        good = ~self.table.bad
        same = (self.shown[:, 0] == self.shown[:, 1]) & good
        if len(np.unique(self.values[same])) != 1:
            return np.zeros_like(same)
        others = self.values[good & ~same]
        if 0 <= (value := self.values[same][0]) <= 90 or not codes.looks_like_code(value):
            check_self_pairs(self.values[same], others, self.direction, self.table.source)
        return same

    def _set_mirror_aside(self) -> bool:
        table = self.table
        copies, unequal = repeats.mirrored(table, self.shown, self.values, self.pair)
        for row in np.flatnonzero(unequal)[:1]:
            warn(
                f"{table.where(row)}: the table is symmetric but for "
                f"{counted(int(unequal.sum()), 'pair')}, first {table['item1'].iat[row]!r} and "
                f"{table['item2'].iat[row]!r}. Both values were kept. Check for a typing error."
            )
        self._set_aside(copies, "mirror image of another value")
        return bool(copies.any())


def check_codes(
    parsers: Sequence[PairParser], options: Options, otherwise: Reading | None = None
) -> None:
    values = np.concatenate([parser.usable for parser in parsers])
    found = [] if codes.all_are_real(options) else codes.likely_codes(values)
    for parser in parsers if found else ():
        table, rest = parser.table, values[~np.isin(values, found)]
        for row in np.flatnonzero(np.isin(parser.values, found) & ~table.bad)[:1]:
            where = f"{table.where(row)}: {table.cell(parser.column, row)}"
            others = f"the other values run from {rest.min():g} to {rest.max():g}"
            raise codes.ask_about(found, where, others, otherwise)


def checked_whole[T: PairValues](tables: list[Table], parts: list[T], options: Options) -> T:
    whole = assemble(tables, parts, options.get("skip_bad_rows", False))
    same, source = whole.is_self_pair, names_of(tables)
    if not check_self_pairs(whole.value[same], whole.value[~same], whole.direction, source):
        check_triangles(whole.shown, whole.sign * whole.value, whole.direction, source)
    return whole


def _value_column(table: Table, direction: str | None) -> tuple[str, str]:
    """The column of the values, and their direction."""
    if not (direction is None or (isinstance(direction, str) and direction in DIRECTIONS)):
        raise InputError(f"direction is {direction!r}. Give 'similarity' or 'dissimilarity'.")
    named = {
        name.removeprefix("mean_"): name for name in (*MEANS, *DIRECTIONS) if name in table.columns
    }
    if direction in named or (len(named) == 1 and direction is None):
        direction = direction or next(iter(named))
        return named[direction], direction
    if len(named) == 1:
        raise InputError(
            f"{table.source} calls its values {next(iter(named))}, but direction is {direction!r}. "
            "Correct the one that is wrong."
        )
    if direction is None:
        raise Unclear(
            f"{table.source} does not say whether a higher value means more alike or less alike.",
            [
                Reading("higher means more alike", {"direction": "similarity"}),
                Reading("higher means less alike", {"direction": "dissimilarity"}),
            ],
        )
    return "rating", direction

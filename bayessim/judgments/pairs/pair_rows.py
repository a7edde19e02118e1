"""Checking the rows of a long table of pairs."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayessim.errors import InputError, warn
from bayessim.judgments.pairs.direction_checks import check_self_pairs
from bayessim.judgments.pairs.rating_scale import Scale
from bayessim.judgments.reading import intake
from bayessim.judgments.reading.common_columns import check_groups, people_in
from bayessim.tables import labels
from bayessim.tables.cells import as_text, cell_text, is_missing, map_distinct
from bayessim.tables.columns import DIRECTIONS, MEANS, VALUES
from bayessim.tables.table import Table
from bayessim.wording import counted

_ITEMS = ("item1", "item2")
_MIRRORED = 0.9  # the share of pairs with equal values in both orders, beyond any rater's memory
_ENOUGH_PAIRS = 20


class PairParser:
    """Reads all rows at once. Unusable ones are marked in the table and left out of the results."""

    def __init__(
        self,
        table: Table,
        direction: str | None,
        is_matrix: bool,
        scale: Scale | None = None,
        words: Mapping[str, float] | None = None,
    ) -> None:
        self.table = table
        self.column, self.direction = _value_column(table, direction)
        self.stimuli = labels.mend_items(table, _ITEMS)
        check_groups(table)
        if not (table.filled(self.column) | table.bad).any():
            raise InputError(
                f"{table.source} has no answers: its {self.column} cells are all empty."
            )
        self._read_words(words or {})
        self.values = intake.required_numbers(table, self.column)
        self.shown = labels.encode(table, _ITEMS, self.stimuli)
        if is_matrix:
            self._drop(self._even_diagonal())
        mirrored = self._mirrored(is_matrix)
        if is_matrix:
            self._drop(mirrored)
        if scale is not None:
            table.reject(
                ~scale.holds(self.values),
                lambda row: f"{table.cell(self.column, row)}, which is not on the scale ({scale}).",
            )

    def fields(self, used: tuple[str, ...]) -> dict[str, Any]:
        """The arguments of `PairValues`. Columns that are not `used` are carried along."""
        table, good = self.table, ~self.table.bad
        carried = table.carried(good, (*_ITEMS, self.column, "participant", "group", *used))
        taken = {name: f"original {name}" for name in (*DIRECTIONS, *MEANS)}
        return (
            people_in(table, good)
            | intake.counts_of(table)
            | {"stimuli": self.stimuli, "shown": self.shown[good], "value": self.values[good]}
            | {"direction": self.direction, "_carried": carried.rename(columns=taken)}
        )

    def _read_words(self, words: Mapping[str, float]) -> None:
        table, cells = self.table, self.table[self.column]
        if words:
            numbers = map_distinct(cells, lambda c: cell_text(words.get(c.casefold(), c)), object)
            table.columns[self.column] = as_text(numbers)
        elif not cells.str.contains(r"\d").any() and not all(map(is_missing, cells.unique())):
            row = int(table.filled(self.column).argmax())
            raise InputError(
                f"{table.where(row)}: {table.cell(self.column, row)}, and no rating is a number. "
                "List the scale's words from the lowest up, as in levels=['low', 'medium', 'high'] "
                "(--levels low,medium,high)."
            )

    def _drop(self, rows: np.ndarray) -> None:
        self.table.keep(~rows)
        self.values, self.shown = self.values[~rows], self.shown[~rows]

    def _even_diagonal(self) -> np.ndarray:
        """A diagonal that holds one value throughout was filled in, and not judged."""
        good = ~self.table.bad
        same = (self.shown[:, 0] == self.shown[:, 1]) & good
        if len(np.unique(self.values[same])) != 1:
            return np.zeros_like(same)
        others = self.values[good & ~same]
        check_self_pairs(self.values[same], others, self.direction, self.table.source)
        return same

    def _mirrored(self, is_matrix: bool) -> np.ndarray:
        """The rows that repeat their pair in the other order, where nearly all pairs do so."""
        table = self.table
        low, high = np.sort(self.shown, axis=1).T
        cells = pd.DataFrame({"low": low, "high": high, "who": table["participant"]})
        cells = cells.assign(group=table["group"], first=self.shown[:, 0], value=self.values)
        cells, pair = cells[~table.bad & (low != high)], ["low", "high", "who", "group"]
        mirrored = np.zeros(len(table), dtype=bool)
        if cells.duplicated([*pair, "first"]).any():
            return mirrored  # pairs were judged repeatedly
        twice, equal = cells.duplicated(pair), cells.duplicated([*pair, "value"])
        if not twice.any() or equal.sum() < _MIRRORED * twice.sum():
            return mirrored
        mirrored[cells.index[equal]] = True
        if is_matrix and len(unequal := cells.index[twice & ~equal]):
            row = unequal[0]
            warn(
                f"{table.where(row)}: the matrix is symmetric but for "
                f"{counted(len(unequal), 'pair')}, first {table['item1'].iat[row]!r} and "
                f"{table['item2'].iat[row]!r}. Both values were kept. Check for a typing error."
            )
        elif not is_matrix and equal.sum() == twice.sum() >= _ENOUGH_PAIRS:
            warn(
                f"{table.source} has {equal.sum():,} pairs in both orders, always with the same "
                "rating. If they were rated once, keep one order, or each rating counts twice."
            )
        return mirrored


def _value_column(table: Table, direction: str | None) -> tuple[str, str]:
    """The column of the values, and their direction."""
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
        raise InputError(
            f"{table.source} does not say whether a higher value means more alike or less alike. "
            "Give direction='similarity' or direction='dissimilarity' (--direction)."
        )
    return table.find(*VALUES) or "", direction

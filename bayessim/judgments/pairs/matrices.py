"""Square and triangular matrices, as old papers print them, rewritten with one row a cell."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from bayessim.errors import warn
from bayessim.judgments.columns import DIRECTIONS, MEANS
from bayessim.judgments.reading.codes import looks_like_code
from bayessim.tables.cells import (
    TEXT,
    as_text,
    decode,
    header_key,
    is_missing,
    is_number,
    map_distinct,
    number,
)
from bayessim.tables.export import unprotect
from bayessim.tables.grid import Grid
from bayessim.tables.raw_rows import Row
from bayessim.tables.table import Table
from bayessim.tables.unclear import Unclear

_DASHES = frozenset({"-", "--", "---", "–", "—", ".", "*", "x", "X", "'-"})
_LONG_COLUMNS = frozenset(
    map(header_key, (*DIRECTIONS, *MEANS, "item1", "item2", "rating", "participant", "group"))
) | {"item", "board", "pile", "sort", "rtms", "query", "ref1", "ref2"}


class UnclearMatrix(Unclear):
    """Rows that are a matrix, but not one that can be read."""


@dataclass
class Matrix:
    """`rows` hold values only, each in the place of its column."""

    rows: list[Row]
    row_labels: list[str]
    column_labels: list[str]
    corner: str = ""
    margins: list[str] = field(default_factory=list)  # the labels that were removed
    confirmed: set[str] = field(default_factory=set)  # those of which the user has spoken

    def line(self, label: str, sides: str = "rc") -> dict[str, str]:
        """The cells in a label's row ("r") and column ("c"), by the label that they cross."""
        found: dict[str, str] = {}
        if "c" in sides and label in self.column_labels:
            j = self.column_labels.index(label)
            cells = ("".join(cells[j : j + 1]) for _, cells in self.rows)
            found |= {x: c for x, c in zip(self.row_labels, cells, strict=True) if not is_blank(c)}
        if "r" in sides and label in self.row_labels:
            own = self.rows[self.row_labels.index(label)][1]
            found |= {
                x: c for x, c in zip(self.column_labels, own, strict=False) if not is_blank(c)
            }
        return found

    def diagonal(self, label: str) -> str:
        if label not in self.row_labels or label not in self.column_labels:
            return ""
        j = self.column_labels.index(label)
        cell = "".join(self.rows[self.row_labels.index(label)][1][j : j + 1])
        return "" if is_blank(cell) else cell

    def remove(self, labels: list[str]) -> None:
        if not labels:
            return
        gone = {j for j, label in enumerate(self.column_labels) if label in labels}
        self.rows = [
            (line, [cell for j, cell in enumerate(cells) if j not in gone])
            for label, (line, cells) in zip(self.row_labels, self.rows, strict=True)
            if label not in labels
        ]
        self.row_labels = [label for label in self.row_labels if label not in labels]
        self.column_labels = [label for label in self.column_labels if label not in labels]
        self.margins += labels

    def cells(self) -> Iterator[tuple[int, int, str]]:
        for i, (_, cells) in enumerate(self.rows):
            yield from ((i, j, cell) for j, cell in enumerate(cells) if not is_blank(cell))

    def has_diagonal(self) -> bool:
        return any(
            self.row_labels[i : i + 1] == self.column_labels[j : j + 1] for i, j, _ in self.cells()
        )

    def is_triangular(self) -> bool:
        return all(i >= j for i, j, _ in self.cells()) or all(i <= j for i, j, _ in self.cells())

    def has_even_diagonal(self) -> bool:
        return are_alike("".join(cells[i : i + 1]) for i, (_, cells) in enumerate(self.rows))

    def is_of_pairs(self) -> bool:
        """Whether the values themselves show that rows and columns are the same stimuli."""
        if self.has_even_diagonal() or self.is_triangular():
            return True
        cells = set(self.cells())
        return all((j, i, cell) in cells for i, j, cell in cells)

    def has_extreme_diagonal(self) -> bool:
        """As where each stimulus is confused with itself most often."""
        rows = [[number(cell.replace(",", ".")) for cell in cells] for _, cells in self.rows]
        return any(
            sum(row[i : i + 1] == [pick(row)] for i, row in enumerate(rows)) > 0.8 * len(rows)
            for pick in (min, max)
        )

    def table(self, grid: Grid) -> Table:
        source, unit = grid.source, grid.unit
        for line, cells in self.rows:
            if len(cells) > len(self.column_labels):
                raise UnclearMatrix(
                    f"{source}, {unit} {line} has {len(cells)} values for "
                    f"{len(self.column_labels)} columns. Remove the surplus, or label its column."
                )
        if "\0" in "".join((*self.row_labels, *self.column_labels)):
            raise UnclearMatrix(f"{source}: a label holds a NUL character. Save it as UTF-8.")
        cells = pd.Series([cell for _, own in self.rows for cell in own], dtype=TEXT)
        sizes = np.array([len(own) for _, own in self.rows])
        filled = ~map_distinct(cells, is_blank, bool)
        i, j = (axis[filled] for axis in np.nonzero(np.arange(sizes.max()) < sizes[:, None]))
        corner = header_key(self.corner)
        name = corner if corner in DIRECTIONS else "rating"
        columns = {
            "item1": decode(i, unprotect(as_text(self.row_labels))),
            "item2": decode(j, unprotect(as_text(self.column_labels))),
            name: cells[filled].reset_index(drop=True),
        }
        places = np.array([line for line, _ in self.rows])[i]
        table = Table(columns, places, source, unit, own_names={name: "a cell"}, from_matrix=True)
        table.confirmed, table.headers = self.confirmed, tuple(self.margins)
        first, last = self.rows[0][0], self.rows[-1][0]
        above = [line for line, _ in grid.rows if line < first]
        table.note_aside(above[:-1], "row above the header")
        table.note_aside([line for line, _ in grid.rows if line > last], "row below the matrix")
        order = {label: k for k, label in enumerate(self.row_labels)}
        across = np.array([order.get(label, np.nan) for label in self.column_labels])
        if not np.isnan(across).any():
            _set_filler_aside(table, table[name], np.sign(i - across[j]))
        return table


def _set_filler_aside(table: Table, cells: pd.Series, side: np.ndarray) -> None:
    """tril and triu fill the unused half with zeros, and people fill it with a code."""
    for half, name in ((-1, "upper"), (1, "lower")):
        own, other = (cells[side == x].unique().tolist() for x in (half, -half))
        value = number(own[0].replace(",", ".")) if len(own) == 1 else math.nan
        is_code = not 0 <= value <= 90 and math.isfinite(value) and looks_like_code(value)
        if (value == 0 or is_code) and other not in ([], own):
            what = "zeros" if value == 0 else own[0]
            warn(f"{table.source}: the {name} triangle holds only {what}, so it was read as empty.")
            table.set_aside(side == half, f"cell of a triangle of {what}")
            return


def is_blank(cell: str) -> bool:
    return cell in _DASHES or is_missing(cell)


def is_value(cell: str) -> bool:
    return is_blank(cell) or is_number(cell)


def are_alike(cells: Iterable[str]) -> bool:
    return len({"" if is_blank(cell) else cell for cell in cells}) == 1


def names_columns(cells: Sequence[str]) -> bool:
    """Whether this is the header of a long table."""
    return len(_LONG_COLUMNS.intersection(map(header_key, cells))) > len(cells) / 2

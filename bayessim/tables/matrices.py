"""Square and triangular matrices, as old papers print them, rewritten with one row a cell."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd

from bayessim.errors import InputError, warn
from bayessim.tables import limits
from bayessim.tables.cells import as_text, cell_text, decode, is_missing, number
from bayessim.tables.columns import DIRECTIONS, JUDGMENTS, header_key
from bayessim.tables.export import unprotect
from bayessim.tables.raw_rows import Row
from bayessim.tables.table import Table

_DASHES = frozenset({"-", "--", "---", "–", "—", ".", "*", "x", "X", "'-"})
SPARE_ROWS = 20  # for titles and notes


class UnclearMatrix(InputError):
    """Rows that are a matrix, but not one that can be read."""


@dataclass
class Matrix:
    """`rows` hold values only, each in the place of its column."""

    rows: list[Row]
    row_labels: list[str]
    column_labels: list[str]
    corner: str = ""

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

    def table(self, source: str, unit: str) -> Table:
        for line, cells in self.rows:
            if len(cells) > len(self.column_labels):
                raise UnclearMatrix(
                    f"{source}, {unit} {line} has {len(cells)} values for "
                    f"{len(self.column_labels)} columns. Remove the surplus, or label its column."
                )
        if "\0" in "".join((*self.row_labels, *self.column_labels)):
            raise UnclearMatrix(f"{source}: a label holds a NUL character. Save it as UTF-8.")
        found = pd.DataFrame(self.cells(), columns=["i", "j", "value"]).astype({"i": int, "j": int})
        if self.row_labels == self.column_labels:
            found = _without_filler(found, source)
        corner = header_key(self.corner)
        name = corner if corner in DIRECTIONS else "rating"
        i, j = found["i"].to_numpy(), found["j"].to_numpy()
        columns = {
            "item1": decode(i, unprotect(as_text(self.row_labels))),
            "item2": decode(j, unprotect(as_text(self.column_labels))),
            name: as_text(found["value"]),
        }
        places = np.array([line for line, _ in self.rows])[i]
        return Table(columns, places, source, unit, own_names={name: "a cell"}, from_matrix=True)


def _without_filler(found: pd.DataFrame, source: str) -> pd.DataFrame:
    """MATLAB's and NumPy's tril and triu fill the unused half with zeros."""
    zero = found["value"].str.fullmatch(r"0+([.,]0*)?([eE]\+?0+)?").to_numpy(dtype=bool)
    side = np.sign(found["i"] - found["j"]).to_numpy()
    for half, name in ((-1, "upper"), (1, "lower")):
        if (side == half).any() and zero[side == half].all() and not zero[side == -half].all():
            warn(f"{source}: the {name} triangle holds only zeros, so it was read as empty.")
            return found[side != half]
    return found


def is_blank(cell: str) -> bool:
    return cell in _DASHES or is_missing(cell)


def is_number(cell: str) -> bool:
    return math.isfinite(number(cell)) or math.isfinite(number(cell, ","))


def is_value(cell: str) -> bool:
    return is_blank(cell) or is_number(cell)


def are_alike(cells: Iterable[str]) -> bool:
    return len({"" if is_blank(cell) else cell for cell in cells}) == 1


def names_columns(cells: Sequence[str]) -> bool:
    """Whether this is the header of a long table."""
    return len(JUDGMENTS.known.intersection(map(header_key, cells))) > len(cells) / 2


def rows_if_square(rows: Iterable[Row], source: str) -> list[Row]:
    """The trimmed rows; none as soon as there are too many for their width."""
    kept: list[Row] = []
    widest = size = 0
    for line, raw in rows:
        cells = [cell.strip() for cell in raw]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            kept.append((line, cells))
            widest, size = max(widest, len(cells)), size + len(cells)
            limits.check_cell_count(size, f"The start of {source}")
            if len(kept) > widest + SPARE_ROWS:
                return []
    margins = (next(i for i, c in enumerate(cells) if c) for _, cells in kept if len(cells) > 1)
    margin = min(margins, default=0)
    return [(line, cells if any(cells[:margin]) else cells[margin:]) for line, cells in kept]


def rows_of_frame(frame: pd.DataFrame) -> Iterator[Row]:
    """As a file would hold them. The index counts as a column only if it labels the rows."""
    if len(frame) > frame.shape[1] + 1:
        return iter(())
    header, index = ([cell_text(label) for label in axis] for axis in (frame.columns, frame.index))
    body = ([cell_text(value) for value in row] for row in frame.to_numpy(dtype=object))
    if len(set(header) & set(index)) > len(index) / 2:
        header = [cell_text(frame.index.name) or "item", *header]
        body = ([label, *cells] for label, cells in zip(index, body, strict=True))
    return enumerate(chain([header], body))

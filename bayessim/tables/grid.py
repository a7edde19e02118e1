"""The rows of a source that is about as tall as it is wide, with no header singled out."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import pandas as pd

from bayessim.tables import limits
from bayessim.tables.cells import cell_text
from bayessim.tables.raw_rows import Row

SPARE_ROWS = 20  # for titles and notes


class Grid(NamedTuple):
    rows: list[Row]  # none, if the source is much taller than wide
    source: str
    unit: str
    spaced: bool = False  # then spaces part the cells, and none can be empty


def rows_if_square(rows: Iterable[Row], source: str, spare: int = SPARE_ROWS) -> list[Row]:
    """The trimmed rows; none as soon as there are too many for their width."""
    kept: list[Row] = []
    widest = size = 0
    for line, raw in rows:
        cells = list(map(str.strip, raw))
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            kept.append((line, cells))
            widest, size = max(widest, len(cells)), size + len(cells)
            limits.check_cell_count(size, f"The start of {source}")
            if len(kept) > widest + spare:
                return []
    margins = (next(i for i, c in enumerate(cells) if c) for _, cells in kept if len(cells) > 1)
    margin = min(margins, default=0)
    return [(line, cells if any(cells[:margin]) else cells[margin:]) for line, cells in kept]


def rows_of_frame(frame: pd.DataFrame) -> Iterator[Row]:
    """As a file would hold them. The index counts as a column only if it labels the rows."""
    if len(frame) > frame.shape[1] + 3:
        return iter(())
    header, index = ([cell_text(label) for label in axis] for axis in (frame.columns, frame.index))
    body = ([cell_text(value) for value in row] for row in frame.to_numpy(dtype=object))
    if len(set(header) & set(index)) > len(index) / 2:
        header = [cell_text(frame.index.name) or "item", *header]
        body = ([label, *cells] for label, cells in zip(index, body, strict=True))
    return enumerate(chain([header], body))

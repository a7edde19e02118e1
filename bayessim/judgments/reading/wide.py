"""Tables with several answers in a row, rewritten with one."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from bayessim.errors import InputError
from bayessim.tables import limits
from bayessim.tables.cells import as_text, decode, is_missing, map_distinct
from bayessim.tables.raw_rows import UNNAMED_FIRST
from bayessim.tables.table import Table


def with_index(table: Table, even_numbers: bool = False) -> Table:
    """A copy in which a DataFrame's labelled index is the first column, as it is in a file."""
    table = table.copy()
    labelled = table.places.dtype.kind not in "iu" or even_numbers
    if labelled and table.unit == "row" and UNNAMED_FIRST not in table.columns:
        table.columns = {UNNAMED_FIRST: as_text(table.places.tolist())} | table.columns
    return table


def melt(
    table: Table,
    answers: Mapping[str, Sequence[str]],
    labels: Mapping[str, Sequence[str]],
    beside: Mapping[str, Sequence[str]] | None = None,
) -> None:
    """One row for each answer. `answers` and `beside` name the headers that each new column
    gathers, with "" for a gap. `labels` gives further columns a text for each position."""
    size = len(next(iter(answers.values())))
    limits.check_cell_count(len(table) * size, table.source)
    stacked = {}
    for name, headers in {**answers, **(beside or {})}.items():
        stacked[name] = pd.concat([table[header] for header in headers], ignore_index=True)
        table.gathered[name] = [table.own_name(header) for header in headers if header]
        table.own_names[name] = "a cell"
        for header in filter(None, headers):
            del table.columns[header]
    filled = np.zeros((size, len(table)), dtype=bool)
    for cells in map(stacked.__getitem__, answers):
        filled |= ~map_distinct(cells, is_missing, bool).reshape(size, len(table))
    if not filled.any():
        raise InputError(f"{table.source} has no answers: its cells are all empty.")
    table.note_aside(table.places[~filled.any(axis=0) & ~table.bad].tolist(), "row with no answer")
    row, column = np.nonzero(filled.T)
    at = column * len(table) + row
    new = {name: decode(column, texts) for name, texts in labels.items()}
    table.ignore(table.columns.keys() & {*new, *stacked})
    table.gathered |= {name: [] for name in labels}
    table.spread(
        row, new | {n: cells.take(at).reset_index(drop=True) for n, cells in stacked.items()}
    )

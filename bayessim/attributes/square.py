"""Matrices with a row and a column for each stimulus."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bayessim.attributes.keyed import KeyedTable, TableOfAttributes, rows_for
from bayessim.errors import InputError
from bayessim.tables.cells import as_text, cell_text, decimal_mark, number
from bayessim.wording import quote


def is_square(cells: pd.DataFrame) -> bool:
    """Whether the columns are the rows again: by their names, or since the cells are symmetric."""
    count = len(cells)
    if count < 3 or cells.shape[1] != count:
        return False
    if set(cells.columns) == set(cells.index):
        return True
    values = _numbers(cells)
    # A few yes-or-no features are easily symmetric by chance.
    varied = count > 5 or len(np.unique(values)) > 2
    return varied and bool(np.isfinite(values).all() and np.allclose(values, values.T, atol=0))


def read_square(source: TableOfAttributes, labels: Sequence[str], name: str) -> np.ndarray:
    """A symmetric matrix in the order of `labels`. One of its triangles may be empty."""
    table = KeyedTable.open(source, "stimulus", name, labels)
    rows = rows_for(table.attributes, labels, table.where)
    values = _numbers(rows_for(rows.T, labels, f"The header of {table.where}").T)
    values = np.where(np.isnan(values), values.T, values)
    apart = ~np.eye(len(labels), dtype=bool)
    for i, j in np.argwhere(apart & ~np.isfinite(values))[:1].tolist():
        raise InputError(
            f"{table.where} has no number for {quote(labels[i])} and {quote(labels[j])}. "
            "Fill it in."
        )
    rounding = 1e-5 * np.abs(values[apart]).max()
    for i, j in np.argwhere(apart & ~np.isclose(values, values.T, rtol=0, atol=rounding))[
        :1
    ].tolist():
        raise InputError(
            f"{table.where} has both {values[i, j]:g} and {values[j, i]:g} for {quote(labels[i])} "
            f"and {quote(labels[j])}. Average the two halves, or leave one of them empty."
        )
    return values


def _numbers(cells: pd.DataFrame) -> np.ndarray:
    """NaN where a cell is empty, and infinity where it is not a number."""
    values = cells.to_numpy()
    if values.dtype.kind in "biuf":
        return values.astype(float)
    text = [cell_text(value).strip() for value in values.ravel()]
    mark = decimal_mark(as_text(text))
    return np.reshape([number(cell, mark) if mark else np.inf for cell in text], values.shape)

"""The layouts that hold a whole matrix of pairs."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd

from bayessim.errors import InputError
from bayessim.judgments.columns import is_summary
from bayessim.judgments.formats import meadows, saved_matrices
from bayessim.judgments.pairs.matrices import Matrix, UnclearMatrix, are_alike, is_blank, is_value
from bayessim.judgments.pairs.matrix_labels import find_matrix
from bayessim.judgments.pairs.printed import as_plain_rows
from bayessim.judgments.reading import headers, wide
from bayessim.judgments.reading.layouts import Layout, Opened, never
from bayessim.tables import limits
from bayessim.tables.cells import as_text, holds_numbers, map_distinct
from bayessim.tables.grid import Grid
from bayessim.tables.raw_rows import UNNAMED_FIRST
from bayessim.tables.sheet import FrameSheet
from bayessim.tables.table import Table
from bayessim.tables.unclear import Reading


def _grid(opened: Opened) -> Grid:
    sheet = opened.sheet
    if sheet.format == "mat" and sheet.path:
        return FrameSheet(saved_matrices.matlab_square(sheet.path), sheet.source).grid(())
    if sheet.format != "npy":
        return as_plain_rows(opened.grid)
    if sheet.array.ndim != 2 or not 2 < sheet.array.shape[0] == sheet.array.shape[1]:
        raise InputError(
            f"{sheet.source} has shape {sheet.array.shape}, and a matrix must be a square of 3 or "
            "more rows. scipy.spatial.distance.squareform makes one from a vector of distances."
        )
    limits.check_cell_count(sheet.array.size, sheet.source)
    return FrameSheet(pd.DataFrame(sheet.array), sheet.source).grid(())


def _matrix(opened: Opened) -> Matrix | None:
    return find_matrix(opened.once(_grid), opened.mapping, opened.options.get("layout") == "matrix")


def is_matrix(opened: Opened) -> bool:
    try:
        return opened.once(_matrix) is not None
    except UnclearMatrix:
        return True  # reading it will say what is wrong


def _read_matrix(opened: Opened) -> Table:
    if (matrix := opened.once(_matrix)) is None:
        raise InputError(no_matrix(opened.sheet.source))
    return matrix.table(opened.once(_grid))


def no_matrix(source: str) -> str:
    return (
        f"{source} holds neither a square nor a triangle of pairs. Give a table a header. In a "
        "matrix, label the rows and columns alike, and check that no value is missing."
    )


def is_bare(opened: Opened) -> bool:
    """Whether the source is only numbers."""
    rows = opened.once(_grid).rows
    return bool(rows) and all(c and is_value(c) for _, cells in rows[:3] for c in cells[:9])


def _is_saved(opened: Opened) -> bool:
    path, format = opened.sheet.path, opened.sheet.format
    return path is not None and (
        (format == "mat" and meadows.holds_distances(path))
        or (format == "hdf5" and saved_matrices.holds_rdms(path))
    )


def _read_saved(opened: Opened) -> Table:
    if not _is_saved(opened) or (path := opened.sheet.path) is None:
        raise InputError(f"{opened.sheet.source} is a file of neither Meadows nor rsatoolbox.")
    read = meadows.read_distances if opened.sheet.format == "mat" else saved_matrices.read_rdms
    return opened.named(read(path))


def holds_matrix(opened: Opened) -> bool:
    return _is_saved(opened) or is_matrix(opened)


def _stack(table: Table) -> tuple[list[str], str | None]:
    """The columns of stimuli in matrices that stand one below another, and that of row labels."""
    texts = [name for name, cells in table.columns.items() if not holds_numbers(cells)]
    for name in dict.fromkeys((*texts, *islice(table.columns, 3))):
        labels = table.columns.keys() & set(table[name].unique())
        labels = {x for x in labels if not is_summary(x) or x in table.confirmed}
        if len(labels) > 2 and table[name].isin(labels).mean() > 0.5:
            return [header for header in table.columns if header in labels], name
    stimuli = [n for n in table.columns if n not in (*texts, "participant", "group", UNNAMED_FIRST)]
    if len(stimuli) < 3 or len(table) % len(stimuli):
        return [], None
    # Without labels, only the diagonals show which row is whose.
    diagonals = (x for i, name in enumerate(stimuli) for x in table[name][i :: len(stimuli)])
    return (stimuli if are_alike(diagonals) else []), None


def _read_stack(opened: Opened) -> Table:
    table = wide.with_index(opened.table)
    stimuli, labels = _stack(table)
    if not stimuli:
        raise InputError(f"{table.source} does not hold whole matrices, one below another.")
    rows = table.columns.pop(labels) if labels else as_text(np.resize(stimuli, len(table)).tolist())
    headers.drop_row_numbers(table)
    table.reject(
        ~rows.isin(stimuli).to_numpy(dtype=bool),
        lambda row: f"{rows.iat[row]!r} labels a row, but no column. Remove it, or correct it.",
    )
    table.run = rows.groupby(rows).cumcount().to_numpy()
    table.columns["item1"], table.from_matrix = rows, True
    table.gathered["item1"] = [labels] if labels else []
    for name in stimuli:
        table.columns[name] = table[name].mask(map_distinct(table[name], is_blank, bool), "")
    wide.melt(table, {"rating": stimuli}, {"item2": stimuli})
    return table


def offers(opened: Opened) -> Iterator[Reading]:
    if is_bare(opened):
        yield Reading("it is a matrix of the stimuli 0, 1, 2 …", {"layout": "matrix"})
    elif _stack(wide.with_index(opened.table))[0]:
        yield Reading(
            "several people's matrices are stacked, one below another",
            {"layout": "stacked_matrices"},
        )
    elif find_matrix(opened.once(_grid), opened.mapping, stated=True):
        yield Reading("it is a matrix without a header", {"layout": "matrix"})


LAYOUTS = (
    Layout("saved_distances", "a vector of distances for each person", _is_saved, _read_saved),
    Layout("matrix", "a square or triangular matrix", is_matrix, _read_matrix),
    Layout("stacked_matrices", "matrices one below another", never, _read_stack),
)

"""Recognising a matrix among a file's rows, and finding which stimuli each cell belongs to."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import pairwise

from bayessim.judgments.columns import DIRECTIONS
from bayessim.judgments.pairs.margins import remove_margins
from bayessim.judgments.pairs.matrices import (
    Matrix,
    UnclearMatrix,
    are_alike,
    is_blank,
    is_value,
    names_columns,
)
from bayessim.tables.cells import header_key, is_number, number
from bayessim.tables.grid import SPARE_ROWS, Grid
from bayessim.tables.raw_rows import Row
from bayessim.tables.unclear import Reading
from bayessim.wording import quote, quote_some

_LABEL_IT = "Put the stimuli's labels above the columns and before the rows."


def find_matrix(grid: Grid, verdicts: Mapping[str, str], stated: bool) -> Matrix | None:
    """None if the rows are no matrix. Unless that is `stated`, a bare square must show it."""
    kept, source, _, spaced = grid
    for at, (_, header) in enumerate(kept[: min(SPARE_ROWS, len(kept) - 2)]):
        if names_columns(header):
            return None
        if found := _under_header(header, kept[at + 1 :], source, spaced, verdicts):
            return found
        if _holds_values(header) or (not spaced and len(header) >= max(len(c) for _, c in kept)):
            break
    found = _without_header(kept, source, spaced)
    if found is None:
        return None
    remove_margins(found, verdicts, source)
    return found if stated or found.is_of_pairs() or found.has_extreme_diagonal() else None


def _holds_values(cells: list[str]) -> bool:
    sample = [cell for cell in cells[1:9] or cells if cell]
    return sum(map(is_value, sample)) > len(sample) / 2


def _placed(rows: list[Row], width: int, spaced: bool) -> list[Row] | None:
    """An upper triangle whose rows all start at the left is moved to the right."""
    lengths = [len(cells) for _, cells in rows]
    steps = {after - before for before, after in pairwise(lengths)}
    if steps == {-1} and lengths[-1] <= 1:
        return [(line, [""] * (width - len(cells)) + cells) for line, cells in rows]
    return rows if not spaced or steps == {1} or set(lengths) == {width} else None


def _under_header(
    header: list[str], body: list[Row], source: str, spaced: bool, verdicts: Mapping[str, str]
) -> Matrix | None:
    while body and not _holds_values(body[-1][1]) and body[-1][1][0] not in header:
        body = body[:-1]  # a note
    labels, rows = [cells[0] for _, cells in body], [(line, cells[1:]) for line, cells in body]
    if len(body) < 2 or not all(labels) or not any(is_number(c) for c in rows[1][1] + rows[0][1]):
        return None
    if header[0] and is_value(header[0]) and all(map(is_value, header)) and header != labels:
        return None  # the first row of values
    corner = header[0] if _has_corner(header, labels, rows, spaced) else None
    columns = header if corner is None else header[1:]
    spelt = {label.casefold(): label for label in labels}
    columns = [c if c in labels else spelt.get(c.casefold(), c) for c in columns]
    if len(set(columns)) < len(columns) and all(map(is_value, columns)):
        return None
    placed = _placed(rows, len(columns), spaced)
    matrix = Matrix(placed or rows, labels, columns, corner or "")
    if len(set(labels) & set(columns)) > 1 or _stand_for(columns[:2], labels[:2]):
        remove_margins(matrix, verdicts, source)
        labels, columns = matrix.row_labels, matrix.column_labels
    # Without a diagonal, a triangle needs no first row and no last column, or the reverse.
    shifted = labels[:-1] == columns[1:] or labels[1:] == columns[:-1]
    partial = columns in (labels[:-1], labels[1:]) or labels in (columns[:-1], columns[1:])
    is_cut = (shifted or partial) and not matrix.has_diagonal() and matrix.is_triangular()
    if set(labels) != set(columns) and not is_cut:
        if _stand_for(columns, labels) and matrix.is_of_pairs():
            matrix.row_labels = [re.sub(r"^\d+\.\s+", "", label) for label in labels]
            matrix.column_labels = matrix.row_labels
        elif len(set(labels) & set(columns)) > max(1, len(labels) / 2, len(columns) / 2):
            raise UnclearMatrix(
                f"{source}: the matrix has {quote_some(sorted(set(labels) ^ set(columns)))} only "
                "as a row or only as a column. Give both the same labels."
            )
        else:
            return None
    for twice in (x for side in (labels, columns) for x, n in Counter(side).items() if n > 1):
        raise UnclearMatrix(
            f"{source}: the matrix has {quote(twice)} twice. Give each stimulus one row and one "
            "column, and each matrix a file of its own.",
            [Reading("several matrices are stacked", {"layout": "stacked_matrices"})],
        )
    if placed is None:
        raise UnclearMatrix(
            f"{source}: the rows form neither a square nor a triangle, and spaces do not show "
            "which cells are empty. Write a dash in each empty cell."
        )
    if corner == "" and all(map(is_number, columns)) and _could_be_values(matrix):
        raise UnclearMatrix(
            f"{source}: the first row and column could be labels or values. If they are labels, "
            "write 'item' in the empty corner; if they are values, write a dash there."
        )
    return matrix


def _has_corner(header: list[str], labels: list[str], rows: list[Row], spaced: bool) -> bool:
    """R, and text that is aligned by spaces, leave out the cell above the row labels."""
    if not header[0] or header_key(header[0]) in DIRECTIONS:
        return True
    lengths = {len(cells) for _, cells in rows}
    if header[0] in labels or max(lengths) >= len(header):
        return False
    return not spaced or len(lengths) == 1 or are_alike("".join(c[-1:]) for _, c in rows)


def _stand_for(columns: list[str], labels: list[str]) -> bool:
    """Whether the columns are numbered, abbreviated, or spelt as R mends names."""
    if len(labels) - len(columns) not in (0, 1):
        return False
    keys = [header_key(column) for column in columns]
    numbers = [key.lstrip("vx") for key in keys]
    return any(numbers == [str(i + first) for i in range(len(keys))] for first in (0, 1)) or all(
        key and (label.startswith(key) or key == f"x{label}")
        for key, label in zip(keys, map(header_key, labels), strict=False)
    )


def _could_be_values(matrix: Matrix) -> bool:
    """A square without labels and with an empty diagonal starts with an empty corner too."""
    values = [number(label.replace(",", ".")) for label in matrix.column_labels]
    return not (values == sorted(values) or matrix.has_diagonal() or matrix.is_triangular())


def _without_header(rows: list[Row], source: str, spaced: bool) -> Matrix | None:
    inside = [i for i, (_, cells) in enumerate(rows) if _holds_values(cells)]
    if len(inside) < 3:
        return None
    above, body, below = rows[: inside[0]], rows[inside[0] : inside[-1] + 1], rows[inside[-1] + 1 :]
    if {len(cells) for _, cells in body} == {len(body) - 1}:
        above, body = [*above, body[0]], body[1:]  # numbers as labels
    size, firsts = len(body), [cells[0] for _, cells in body]
    numbered = all(map(str.isdecimal, firsts)) and max(len(c) for _, c in body) == size + 1
    labelled = numbered or sum(map(is_value, firsts)) < size / 2
    labels = firsts if labelled else [str(i) for i in range(size)]
    body = [(line, cells[labelled:]) for line, cells in body]
    if max(len(c) for _, c in body) == size + 1 and all(is_blank("".join(c[:1])) for _, c in body):
        body = [(line, cells[1:]) for line, cells in body]  # an upper triangle's empty column
    header = above[-1][1] if above else []
    headed = not labelled and len(header) == size and all(header)
    labels = header if headed else labels
    placed = _placed(body, size, spaced)
    if placed is None or max(len(c) for _, c in body) != size or len(set(labels)) < size:
        return None
    if not (headed or spaced) and any(sum(map(bool, c)) >= max(3, size - 1) for _, c in above):
        return None  # the header of some other table
    matrix = Matrix(placed, labels, labels)
    if (headed or size < 4 or not firsts[0]) and not matrix.is_of_pairs():
        return None
    if matrix.has_even_diagonal() or not matrix.is_triangular():
        return matrix
    # Without a diagonal, the first or the last stimulus has a label and no values.
    is_lower = len(placed[0][1]) == 1
    lone = [cells for _, cells in (above[-1:] if is_lower else below[:1]) if len(cells) == 1]
    if not (labelled and lone):
        raise UnclearMatrix(
            f"{source} holds a triangle of numbers, and nothing shows whether it includes the "
            f"diagonal. {_LABEL_IT}"
        )
    others = [*lone[0], *labels[:-1]] if is_lower else [*labels[1:], *lone[0]]
    return Matrix(placed, labels, others)

"""The ways in which papers, R and SPSS print a matrix, rewritten as plain rows."""

import re

from bayessim.judgments.pairs.matrices import is_value
from bayessim.tables.grid import Grid
from bayessim.tables.raw_rows import Row


def as_plain_rows(grid: Grid) -> Grid:
    rows = _from_last_column(_labels_first(_without_row_types(grid.rows)))
    return grid._replace(rows=_unwrapped(_with_numbers_joined(rows)) if grid.spaced else rows)


def _without_row_types(rows: list[Row]) -> list[Row]:
    """SPSS starts each row with what it holds, which is PROX for the matrix itself."""
    if not rows or rows[0][1][0] != "ROWTYPE_":
        return rows
    return [(line, cells[1:]) for line, cells in rows if cells[0] in ("ROWTYPE_", "PROX")]


def _labels_first(rows: list[Row]) -> list[Row]:
    """From a lower triangle with the labels on its diagonal."""
    size = len(rows[-1][1]) if rows else 0
    body = rows[-size:]
    if size < 3 or [len(cells) for _, cells in body] != list(range(1, size + 1)):
        return rows
    if any(is_value(cells[-1]) or not all(map(is_value, cells[:-1])) for _, cells in body):
        return rows
    return rows[:-size] + [(line, [cells[-1], *cells[:-1]]) for line, cells in body]


def _from_last_column(rows: list[Row]) -> list[Row]:
    """From a square whose labels follow its rows."""
    body = rows[-(len(rows[-1][1]) - 1) :] if rows and len(rows[-1][1]) > 3 else []
    if not body or len(body) == len(rows):
        return rows
    *above, (line, header) = rows[: -len(body)]
    labels = [cells[-1] for _, cells in body]
    if set(header[: len(body)]) != set(labels) or any(map(is_value, labels)):
        return rows
    turned = [(place, [cells[-1], *cells[:-1]]) for place, cells in body]
    return [*above, (line, ["".join(header[len(body) :]), *header[: len(body)]]), *turned]


def _with_numbers_joined(rows: list[Row]) -> list[Row]:
    """A space parts "1. oak" too."""

    def is_numbered(cells: list[str]) -> bool:
        return len(cells) > 1 and bool(re.fullmatch(r"\d+\.", cells[0])) and not is_value(cells[1])

    return [(line, [" ".join(c[:2]), *c[2:]] if is_numbered(c) else c) for line, c in rows]


def _unwrapped(rows: list[Row]) -> list[Row]:
    """R prints the columns that do not fit in a further block, with the labels again."""
    firsts = [cells[0] for _, cells in rows]
    for size in (size for size in range(4, len(rows) // 2 + 1) if len(rows) % size == 0):
        blocks = [rows[start : start + size] for start in range(0, len(rows), size)]
        labels = all(firsts[i] == firsts[i % size] for i in range(len(rows)) if i % size)
        if labels and len(set(firsts[::size])) == len(blocks):
            header = [cell for block in blocks for cell in block[0][1]]
            return [(rows[0][0], header)] + [
                (rows[i][0], [firsts[i], *(cell for block in blocks for cell in block[i][1][1:])])
                for i in range(1, size)
            ]
    return rows

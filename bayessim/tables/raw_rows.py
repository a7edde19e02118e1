"""From the rows of a sheet or a text file to a `Table`: finding the header and tidying up."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain, islice

import numpy as np
import pandas as pd
import pyarrow as pa

from bayessim.errors import InputError
from bayessim.tables import limits
from bayessim.tables.cells import TEXT, as_text, header_key, is_filled
from bayessim.tables.export import unprotect
from bayessim.tables.table import Table
from bayessim.tables.unclear import Unclear
from bayessim.wording import quote, quote_some

Row = tuple[int, list[str]]  # the line on which a row starts, and its cells
# Given the header, the columns of all the lines below it; or None if they must be read in turn.
type AtOnce = Callable[[Row], list[pa.ChunkedArray] | None]
PREVIEW_ROWS = 100
_CHUNK_ROWS = 2000
_PLACE_NAMES = (None, "line", "row", "record")  # of indexes that hold no data
UNNAMED_FIRST = "column 1"


def _width(cells: list[str]) -> int:
    return max((i + 1 for i, cell in enumerate(cells) if cell.strip()), default=0)


def find_header(rows: Sequence[Row], known: Collection[str]) -> tuple[int, tuple[int, int, int]]:
    """The position of the header among a table's first rows, and how convincing it is.

    The header is the row with the most known names, or else the first that is as wide as most.
    """
    widths = [_width(cells) for _, cells in rows]
    if not any(widths):
        return 0, (0, 0, 0)
    names = [len({key for key in map(header_key, cells) if key in known}) for _, cells in rows]
    if max(names) >= 2:  # a lone match could be a title or a label
        position = next(i for i, count in enumerate(names) if count >= max(2, max(names) - 1))
        return position, (names[position], 0, 0)
    tally = Counter(width for width in widths if width)
    usual = max(tally, key=lambda width: (tally[width], width))
    position = next(i for i, width in enumerate(widths) if width >= usual)
    if usual == 1:
        return position, (0, 0, -max(widths))
    length = len(rows[position][1])
    return position, (0, sum(len(cells) == length for _, cells in rows[position:]), usual)


def preview_of(rows: Iterable[Row]) -> list[Row]:
    return list(islice((row for row in rows if _width(row[1])), PREVIEW_ROWS))


def table_from_rows(
    rows: Iterator[Row], source: str, unit: str, position: int, at_once: AtOnce | None = None
) -> Table:
    """`position` is the header's, among the rows that are not empty."""
    preview = preview_of(rows)
    if not preview:
        raise InputError(f"{source} is empty. It needs a header and at least one row.")
    header = preview[position][1]
    width = len(header)
    body = chain(preview[position + 1 :], rows)
    chunks: list[list[pa.Array]] = [[] for _ in header]
    places: list[int] = []
    surplus: dict[int, str] = {}
    if at_once and (whole := at_once(preview[position])):
        first = preview[position][0] + 1
        chunks, body = [column.chunks for column in whole], chain()
        places = list(range(first, first + len(whole[0])))
        limits.check_trial_count(len(places), source)
    while batch := list(islice(body, _CHUNK_ROWS)):
        for row, (_, cells) in enumerate(batch, start=len(places)):
            if len(cells) != width:
                if beyond := next((cell for cell in cells[width:] if cell.strip()), ""):
                    surplus[row] = beyond
                cells[width:] = [""] * (width - len(cells))
        places.extend(place for place, _ in batch)
        limits.check_trial_count(len(places), f"The start of {source}")
        for chunk, values in zip(chunks, zip(*(c for _, c in batch), strict=True), strict=True):
            chunk.append(pa.array(values, pa.large_string()))
    columns = [unprotect(_joined(chunk).str.strip()) for chunk in chunks]
    header = unprotect(as_text(header).str.strip()).tolist()
    table = _tidy(header, columns, np.array(places, dtype=int), source, unit, surplus)
    table.note_aside([place for place, _ in preview[:position]], "row above the header")
    return table


def _joined(chunks: list[pa.Array]) -> pd.Series:
    """One column from its chunks, which are released so that the table is not held twice."""
    joined = pa.chunked_array(chunks, pa.large_string()).combine_chunks()
    chunks.clear()
    return pd.Series(pd.arrays.ArrowStringArray(joined), dtype=TEXT)


def table_from_frame(
    frame: pd.DataFrame, source: str, unit: str = "row", places: np.ndarray | None = None
) -> Table:
    limits.check_trial_count(len(frame), source)
    if places is None:
        unique = frame.index.is_unique
        places = frame.index.to_numpy() if unique else np.arange(len(frame))
        unit = unit if unique else "row at position"
    named = [name for name in frame.index.names if name not in (*_PLACE_NAMES, *frame)]
    if named:
        frame = frame.reset_index(named)
    try:
        columns = [as_text(column).str.strip() for _, column in frame.items()]
    except UnicodeError as error:
        raise InputError(f"{source} holds text that is not valid Unicode: {error}.") from None
    return _tidy([str(name).strip() for name in frame], columns, places, source, unit, {})


def _repeated_headers(
    header: list[str], columns: list[pd.Series], table: Table, surplus: dict[int, str]
) -> np.ndarray:
    """The rows at which joined files bring their header again, which must then be the same."""
    repeats = np.full(len(table), len(header) > 1)
    for name, column in zip(header, columns, strict=True):
        if repeats.any():
            repeats &= (column.str.lstrip("\ufeff") == name).to_numpy(dtype=bool)
    repeats[list(surplus)] = False
    keys = [header_key(name) for name in header]
    names = {key for key in keys if key and not key.isdecimal()}
    hits = np.zeros(len(table), dtype=int)
    for column in columns[:4]:
        codes, distinct = pd.factorize(column)
        plain = distinct.str.lower().str.replace(r"[ _().\-\x{feff}]", "", regex=True)
        hits += np.asarray(plain.isin(names))[codes]
    for row in np.flatnonzero((hits > 1) & ~repeats).tolist():
        cells = [column.iat[row] for column in columns]
        found = [key for key in map(header_key, cells) if key]
        shared = [key for key in found if key in names]
        # A trial whose labels happen to be column names repeats one of them as its answer.
        if len(shared) <= len(found) / 2 or len(set(shared)) < len(shared):
            continue
        same = all(header_key(cell) in (key, "") for cell, key in zip(cells, keys, strict=True))
        in_place = all(
            header_key(cell) == key or header_key(cell) not in names
            for cell, key in zip(cells, keys, strict=True)
        )
        if row == 0 and in_place and not same:
            table.subheader = dict(zip(header, cells, strict=True))
        elif not same or row in surplus:
            raise Unclear(
                f"{table.where(row)} is a second header, with other columns or in another order: "
                f"{quote_some(filter(None, cells))}. The rows below it would be scrambled. Keep "
                "the tables in separate files, or give them the same columns."
            )
        repeats[row] = True
    return repeats


def _tidy(
    header: list[str],
    columns: list[pd.Series],
    places: np.ndarray,
    source: str,
    unit: str,
    surplus: dict[int, str],
) -> Table:
    table = Table({}, places, source, unit)
    repeats_header = _repeated_headers(header, columns, table, surplus)
    for position, (name, column) in enumerate(zip(header, columns, strict=True), start=1):
        if not name or re.fullmatch(r"Unnamed: \d+", name):
            if not is_filled(column).any():
                continue
            name = f"column {position}"
        if name in table.columns:
            raise InputError(
                f"{source} has two columns named {quote(name)}. Rename one, or add a header row "
                "if the file has none."
            )
        if "\0" in name or column.str.contains("\0", regex=False).any():
            raise InputError(
                f"{source}: column {quote(name)} holds a NUL character. Save the table as UTF-8."
            )
        table.columns[name] = column
    overlong = np.zeros(len(table), dtype=bool)
    overlong[list(surplus)] = True
    table.reject(
        overlong,
        lambda row: (
            f"{quote(surplus[row])} stands beyond the header's {len(header)} columns. "
            "Put quotes around a cell that holds the separator, or name the column."
        ),
    )
    table.headers = tuple(table.columns)
    table.set_aside(repeats_header, "further header row")
    table.keep(table.filled(*table.columns))
    return table

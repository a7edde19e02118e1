"""Opening CSV, TSV, Excel, Parquet and JSON files as tables of text."""

import csv
import json
import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice, tee
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bayessim.errors import InputError
from bayessim.tables import limits, meadows, raw_rows
from bayessim.tables.matrices import is_number, rows_of_frame
from bayessim.tables.matrix_labels import matrix_table
from bayessim.tables.opening import (
    UNPACKERS,
    file_kind,
    not_utf8,
    open_text,
    reading,
    unpacked_name,
)
from bayessim.tables.table import Table, UnclearTrials, list_problems
from bayessim.wording import counted

type TableSource = str | os.PathLike[str] | pd.DataFrame

_PREVIEW_LINES = 1000
_NUMBERS_ONLY = re.compile(r'(?:[\s,;"]*+\d[\d.e+-]*+){3,}[\s,;"]*')
_NOT_SPACE = re.compile(r"\S")
_LONGEST_CELL = 2**30  # jsPsych rows can hold whole images


def read_table(source: TableSource, sheet: str | None = None) -> pd.DataFrame:
    """Read any table as trimmed text, with "" for empty cells.

    The index holds each row's line in the file, and its name says "line", "row" or "record".
    An unnamed first column that merely counts the rows is dropped.
    """
    table = open_table(source, (), sheet)
    if total := int(table.bad.sum()):
        listed = list_problems(table.problems(), total)
        raise InputError(f"{counted(total, 'row')} cannot be used:{listed}")
    if not len(table):
        raise InputError(f"{table.source} has no rows. It needs a header and at least one row.")
    first = table[raw_rows.UNNAMED_FIRST].tolist()
    if first[0] in ("0", "1") and first == [str(int(first[0]) + i) for i in range(len(first))]:
        del table.columns[raw_rows.UNNAMED_FIRST]
    index = pd.Index(table.places, name=table.unit)
    return pd.DataFrame({k: v.to_numpy(dtype=object) for k, v in table.columns.items()}, index)


def open_table(
    source: TableSource, known: Collection[str], sheet: str | None = None, matrices: bool = False
) -> Table:
    """`known` holds the keys of column names that help to find the header.

    With `matrices`, a square or triangular matrix becomes a table with one row for each cell.
    """
    if isinstance(source, pd.DataFrame):
        return _from_frame(source, "DataFrame", None, matrices)
    kind = file_kind(source)
    path = Path(source).expanduser()
    if kind == "excel":
        from bayessim.tables.excel import read_excel

        return read_excel(path, known, sheet, matrices)
    if kind == "parquet":
        with reading(path, "Parquet", pa.ArrowException):
            return _read_parquet(path, matrices)
    if kind in ("text", *UNPACKERS):
        return _read_text(path, kind, known, matrices)
    if kind == "mat" and matrices:
        return meadows.read_distances(path)
    if kind == "npy" and matrices:
        with reading(path, "a NumPy array", ValueError, EOFError):
            return array_table(np.load(path, mmap_mode="r", allow_pickle=False), str(path))
    if kind == "npy" and known:
        raise unlabelled_columns(str(path))
    name = "a MATLAB" if kind == "mat" else f"an {kind.upper()}"
    raise InputError(f"{path} is {name} file, not a table. Save it as .xlsx or CSV.")


def array_table(array: np.ndarray, source: str) -> Table:
    """A square array as a matrix whose stimuli are its indices."""
    if array.ndim != 2 or not 2 < array.shape[0] == array.shape[1]:
        raise InputError(
            f"{source} has shape {array.shape}, and a matrix must be a square of 3 or more rows. "
            "scipy.spatial.distance.squareform makes one from a vector of distances."
        )
    limits.check_cell_count(array.size, source)
    return _from_frame(pd.DataFrame(array), source, None, matrices=True)


def _from_frame(
    frame: pd.DataFrame, source: str, places: np.ndarray | None, matrices: bool
) -> Table:
    matrix = matrix_table(rows_of_frame(frame), source, "row") if matrices else None
    return raw_rows.table_from_frame(frame, source, "row", places) if matrix is None else matrix


def unlabelled_columns(source: str) -> InputError:
    return UnclearTrials(
        f"{source} holds numbers without a header, so nothing says which column is which. Give "
        "read_trials a format= (--format): 'cblearn' if a row is the query, the nearer and the "
        "farther stimulus; 'vice' if the odd one out stands last; 'cblearn-odd' if it stands "
        "first. For any other layout, save a table with a header."
    )


def _read_text(path: Path, kind: str, known: Collection[str], matrices: bool) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    with open_text(path, kind) as stream:
        start = list(islice(stream, _PREVIEW_LINES))
        opening = "".join(start).lstrip()
        if opening[:200].count("\0") > len(opening[:200]) / 4:  # UTF-16 is valid UTF-8 too
            raise not_utf8(path)
        is_json = opening[:1] in ("[", "{") and opening[1:].lstrip()[:1] in ("[", "{", '"')
        if is_json or unpacked_name(path).suffix.lower() in (".json", ".jsonl"):
            return _read_json("".join(start) + stream.read(), path)

        lines: Iterator[str] = chain(start, stream)
        if matrices:
            lines, ahead = tee(lines)
            if (matrix := _read_matrix(start, ahead, path)) is not None:
                return matrix
            del ahead

        def plausibility(separator: str) -> tuple[int, int, int]:
            rows = csv.reader(start, delimiter=separator, skipinitialspace=True)
            preview = list(islice(enumerate(filter(None, rows)), raw_rows.PREVIEW_ROWS))
            return raw_rows.find_header(preview, known)[1]

        # Ties go to the rarer mark, since decimal commas also split rows evenly.
        separator = max("\t;,|", key=plausibility)
        first = next((line for line in start if line.strip() and line[0] != "#"), "")
        has_corner = matrices and first.lstrip('"').startswith(separator)  # then numbered columns
        if (
            known
            and not (plausibility(separator)[0] or has_corner)
            and _NUMBERS_ONLY.fullmatch(first)
        ):
            raise _no_matrix(path) if matrices else unlabelled_columns(str(path))
        rows = _csv_rows(lines, separator, path)
        return raw_rows.table_from_rows(rows, str(path), "line", known)


def _read_matrix(start: list[str], lines: Iterable[str], path: Path) -> Table | None:
    def numbers(separator: str) -> int:
        cells = (cell for line in start[:20] for cell in line.split(separator)[:20])
        return sum(is_number(cell.strip('"\r\n')) for cell in cells)

    separator = max("\t;,| ", key=numbers)
    spaced = separator == " "
    lines = (line.replace("\t", " ").strip() for line in lines) if spaced else lines
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    with suppress(csv.Error):  # reading it as a table will say where
        return matrix_table(((reader.line_num, row) for row in reader), str(path), "line", spaced)
    return None


def _no_matrix(path: Path) -> InputError:
    return InputError(
        f"{path} holds numbers without a header, and they form neither a square nor a triangle. "
        "Give a table a header. In a matrix, check that no value is missing."
    )


def _csv_rows(lines: Iterable[str], separator: str, path: Path) -> Iterator[raw_rows.Row]:
    # Without `strict`, a stray quote would swallow the following rows in silence.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: a quoted cell does not end properly ({error}). Close the "
            "quote just before the separator, and double any quote inside the cell."
        ) from None


def _read_json(text: str, path: Path) -> Table:
    decoder = json.JSONDecoder()
    records: list[Any] = []
    end = 0
    try:
        # Servers often append one document a participant to the same file.
        while start := _NOT_SPACE.search(text, end):
            document, end = decoder.raw_decode(text, start.start())
            records.extend(meadows.placements(document, path) or _records(document))
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, line {error.lineno}: not valid JSON ({error.msg}). Export it again."
        ) from None
    if not all(isinstance(record, dict) for record in records):
        raise InputError(f"{path} must hold a JSON list with one object for each row.")
    frame = pd.DataFrame(records, dtype=object)
    frame.index = pd.RangeIndex(1, len(frame) + 1)
    table = raw_rows.table_from_frame(frame, str(path), "record")
    table.records = frame
    return table


def _records(document: Any) -> list[Any]:
    if isinstance(document, dict) and isinstance(document.get("trials"), list):
        shared = {key: value for key, value in document.items() if key != "trials"}
        return [shared | r if isinstance(r, dict) else r for r in document["trials"]]
    if not isinstance(document, list):
        return [document]
    return [record for part in document for record in (part if isinstance(part, list) else [part])]


def _read_parquet(path: Path, matrices: bool) -> Table:
    from pyarrow import parquet

    limits.check_trial_count(parquet.read_metadata(path).num_rows, str(path))
    frame = parquet.read_table(path).to_pandas(integer_object_nulls=True)
    return _from_frame(frame, str(path), np.arange(1, len(frame) + 1), matrices)

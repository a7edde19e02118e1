"""Opening CSV, TSV, Excel, Parquet and JSON files as tables of text."""

import csv
import json
import os
import zipfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bayessim.errors import InputError
from bayessim.trials import grid, limits
from bayessim.trials.table import Table, list_problems
from bayessim.trials.text import cell_text, counted, quote_some

type TableSource = str | os.PathLike[str] | pd.DataFrame

_SIGNATURES = {
    b"\x89HDF": "hdf5",
    b"PAR1": "parquet",
    b"PK\3\4": "excel",
    b"\xd0\xcf\x11\xe0": "xls",
}
_PREVIEW_LINES = 1000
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
    first = table[grid.UNNAMED_FIRST].tolist()
    if first[0] in ("0", "1") and first == [str(int(first[0]) + i) for i in range(len(first))]:
        del table.columns[grid.UNNAMED_FIRST]
    index = pd.Index(table.places, name=table.unit)
    return pd.DataFrame({k: v.to_numpy(dtype=object) for k, v in table.columns.items()}, index)


def open_table(source: TableSource, known: Collection[str], sheet: str | None = None) -> Table:
    """`known` holds the keys of column names that help to find the header."""
    if isinstance(source, pd.DataFrame):
        return grid.table_from_frame(source, "DataFrame")
    kind = file_kind(source)
    path = Path(source).expanduser()
    if kind == "excel":
        return _read_excel(path, known, sheet)
    if kind == "parquet":
        with reading(path, "Parquet", pa.ArrowException):
            return _read_parquet(path)
    if kind == "text":
        with reading(path, "text"):
            return _read_text(path, known)
    raise InputError(f"{path} is an {kind.upper()} file, not a table. Save it as .xlsx or CSV.")


def file_kind(source: Any) -> str:
    """What a file's first bytes say it is, once it is known to be readable and not too large."""
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"Expected a path or a DataFrame, not {type(source).__name__}.")
    path = Path(source).expanduser()
    with reading(path, "a file"):
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name the files in it, as in {path / '*.csv'}.")
        limits.check_file_size(path.stat().st_size, str(path))
        if not path.is_file():
            return "text"  # a pipe can be read only once
        with path.open("rb") as stream:
            return _SIGNATURES.get(stream.read(4), "text")


@contextmanager
def reading(path: Path, kind: str, *damage: type[Exception]) -> Iterator[None]:
    """Turn the ways in which reading a file can fail into our own error."""
    expected: tuple[type[Exception], ...] = (OSError, *damage)
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"There is no file {path}. Check the name and the folder.") from None
    except PermissionError:
        raise InputError(f"You may not read {path}. Check its permissions.") from None
    except UnicodeDecodeError:
        raise _not_utf8(path) from None
    except expected as error:
        raise InputError(f"Cannot read {path} as {kind}: {error}. Export it again.") from error


def _not_utf8(path: Path) -> InputError:
    return InputError(f'{path} is not UTF-8 text. Save it as UTF-8 (in Excel, as "CSV UTF-8").')


def _read_text(path: Path, known: Collection[str]) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    with path.open(encoding="utf-8-sig", newline="") as stream:
        start = list(islice(stream, _PREVIEW_LINES))
        opening = "".join(start).lstrip()
        if opening[:200].count("\0") > len(opening[:200]) / 4:  # UTF-16 is valid UTF-8 too
            raise _not_utf8(path)
        is_json = opening[:1] in ("[", "{") and opening[1:].lstrip()[:1] in ("[", "{", '"')
        if is_json or path.suffix.lower() in (".json", ".jsonl"):
            return _read_json("".join(start) + stream.read(), path)

        def plausibility(separator: str) -> tuple[int, int, int]:
            rows = csv.reader(start, delimiter=separator, skipinitialspace=True)
            preview = list(islice(enumerate(filter(None, rows)), grid.PREVIEW_ROWS))
            return grid.find_header(preview, known)[1]

        # Ties go to the rarer mark, since decimal commas also split rows evenly.
        separator = max("\t;,|", key=plausibility)
        rows = _csv_rows(chain(start, stream), separator, path)
        return grid.table_from_rows(rows, str(path), "line", known)


def _csv_rows(lines: Iterable[str], separator: str, path: Path) -> Iterator[grid.Row]:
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
        while (end := _skip_space(text, end)) < len(text):
            document, end = decoder.raw_decode(text, end)
            records.extend(_records(document))
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, line {error.lineno}: not valid JSON ({error.msg}). Export it again."
        ) from None
    if not all(isinstance(record, dict) for record in records):
        raise InputError(f"{path} must hold a JSON list with one object for each row.")
    frame = pd.DataFrame(records, dtype=object)
    return grid.table_from_frame(frame, str(path), "record", np.arange(1, len(frame) + 1))


def _skip_space(text: str, position: int) -> int:
    while position < len(text) and text[position].isspace():
        position += 1
    return position


def _records(document: Any) -> list[Any]:
    if isinstance(document, dict) and isinstance(document.get("trials"), list):
        shared = {key: value for key, value in document.items() if key != "trials"}
        return [shared | r if isinstance(r, dict) else r for r in document["trials"]]
    if not isinstance(document, list):
        return [document]
    return [record for part in document for record in (part if isinstance(part, list) else [part])]


def _read_parquet(path: Path) -> Table:
    from pyarrow import parquet

    limits.check_trial_count(parquet.read_metadata(path).num_rows, str(path))
    frame = parquet.read_table(path).to_pandas(integer_object_nulls=True)
    return grid.table_from_frame(frame, str(path), "row", np.arange(1, len(frame) + 1))


def _read_excel(path: Path, known: Collection[str], sheet: str | None) -> Table:
    import openpyxl

    damage = (zipfile.BadZipFile, KeyError, ValueError, SyntaxError)
    with reading(path, "an Excel workbook", *damage), path.open("rb") as stream:
        with zipfile.ZipFile(stream) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        limits.check_file_size(unpacked, f"{path}, unpacked,")
        with closing(openpyxl.load_workbook(stream, read_only=True, data_only=True)) as book:
            sheets = {page.title: page for page in book.worksheets}
            if sheet is None:
                sheet = _only_table(sheets, known, path)
            elif sheet not in sheets:
                raise InputError(f"{path} has no sheet {sheet!r}, only {quote_some(sheets)}.")
            source = f"{path}, sheet {sheet!r}" if len(sheets) > 1 else str(path)
            return grid.table_from_rows(_sheet_rows(sheets[sheet]), source, "row", known)


def _only_table(sheets: dict[str, Any], known: Collection[str], path: Path) -> str:
    used, recognised = [], []
    for name, page in sheets.items():
        preview = list(islice((r for r in _sheet_rows(page) if any(r[1])), grid.PREVIEW_ROWS))
        if preview:
            used.append(name)
        if grid.find_header(preview, known)[1][0]:
            recognised.append(name)
    candidates = recognised or used or list(sheets)[:1]
    if len(candidates) != 1:
        raise InputError(
            f"{path} has tables on the sheets {quote_some(candidates)}. Name one with sheet=, "
            "or save each as a file of its own."
        )
    return candidates[0]


def _sheet_rows(page: Any) -> Iterator[grid.Row]:
    page.reset_dimensions()  # some programs record a size that leaves rows out
    for line, cells in enumerate(page.iter_rows(), start=1):
        yield line, [_displayed(cell) for cell in cells]


def _displayed(cell: Any) -> str:
    """A cell's text, with the leading zeros that a format such as 000 gives it."""
    if type(cell.value) is int and set(cell.number_format) == {"0"}:
        return str(cell.value).zfill(len(cell.number_format))
    return cell_text(cell.value)

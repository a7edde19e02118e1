"""Opening any source by what it holds: CSV, TSV, Excel, Parquet, JSON, or data in memory."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bayessim.errors import InputError
from bayessim.tables import limits, raw_rows
from bayessim.tables.opening import (
    UNPACKERS,
    file_kind,
    reading,
)
from bayessim.tables.sheet import FrameSheet, Sheet
from bayessim.tables.table import list_problems
from bayessim.tables.text import text_sheet
from bayessim.wording import counted

type TableSource = str | os.PathLike[str] | pd.DataFrame


def read_table(source: TableSource, sheet: str | None = None) -> pd.DataFrame:
    """Read any table as trimmed text, with "" for empty cells.

    The index holds each row's line in the file, and its name says "line", "row" or "record".
    An unnamed first column that merely counts the rows is dropped.
    """
    table = open_sheet(source, sheet).table(())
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


def open_sheet(source: Any, sheet: str | None = None) -> Sheet:
    """A path, a DataFrame or an array of numbers. `sheet` picks one of a workbook's."""
    if isinstance(source, Sheet):
        return source.with_sheet(sheet) if sheet else source
    if isinstance(source, pd.DataFrame):
        return FrameSheet(source, "DataFrame")
    if isinstance(source, np.ndarray):
        opened = Sheet("The array", "npy")
        opened.array = source
        return opened
    kind, path = file_kind(source), Path(source).expanduser()
    if kind == "excel":
        from bayessim.tables.excel import Workbook

        return Workbook(path, sheet)
    if kind == "parquet":
        return FrameSheet(_read_parquet(path), str(path), path)
    if kind in ("text", *UNPACKERS):
        return text_sheet(path, kind)
    opened = Sheet(str(path), kind, path)
    if kind == "npy":
        with reading(path, "a NumPy array", ValueError, EOFError):
            opened.array = np.load(path, mmap_mode="r", allow_pickle=False)
    return opened


def _read_parquet(path: Path) -> pd.DataFrame:
    from pyarrow import parquet

    with reading(path, "Parquet", pa.ArrowException):
        limits.check_trial_count(parquet.read_metadata(path).num_rows, str(path))
        return parquet.read_table(path).to_pandas(integer_object_nulls=True)

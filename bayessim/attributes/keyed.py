"""Opening a table whose rows belong to labels, and joining it to the labels of a study."""

import csv
import os
import re
from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import xarray as xr
from pyarrow import csv as arrow_csv

from bayessim.errors import InputError
from bayessim.tables.cells import as_text, cell_text, is_filled, number
from bayessim.tables.export import unprotect
from bayessim.tables.files import read_table
from bayessim.tables.opening import UNPACKERS, file_kind, open_text, reading
from bayessim.wording import counted, quote, quote_some

type TableOfAttributes = str | os.PathLike[str] | pd.DataFrame | pd.Series | xr.DataArray

WIDE = 100  # columns, from which reading every cell as text takes too long
_UNNAMED = re.compile(r"|Unnamed: \d+")


def plural(key: str) -> str:
    return "stimuli" if key == "stimulus" else f"{key}s"


@dataclass(frozen=True)
class KeyedTable:
    """A table's cells as they were given, indexed by label. `where` names it in messages."""

    cells: pd.DataFrame
    where: str
    label_column: str | None  # still among the cells; None if the labels were the index

    @classmethod
    def open(
        cls,
        source: TableOfAttributes,
        key: str,
        name: str,
        labels: Sequence[str] | None = None,
        text: Collection[str] = (),
    ) -> Self:
        """The labels stand in the column `key`, or else in the index or the first column.

        Args:
            name: What messages call a table that is not a file.
            labels: Those that will be asked for. Only they must not repeat.
            text: Columns whose spelling must be kept, though they may look like numbers.
        """
        if isinstance(source, str | os.PathLike):
            name, frame = str(source), _read_file(source, key, text)
        else:
            frame = _as_frame(source, key, name)
        frame, given, column = _split_labels(frame, key, name, labels)
        _check_labels(given, key, name, labels)
        return cls(frame.set_axis(pd.Index(given.tolist(), dtype=object, name=key)), name, column)

    @property
    def attributes(self) -> pd.DataFrame:
        """The cells without the column of labels."""
        return self.cells.drop(columns=[self.label_column] if self.label_column else [])


def rows_for[T: (pd.DataFrame, pd.Series)](
    table: T, labels: Sequence[str], where: str, key: str = "stimulus"
) -> T:
    """The row of each of `labels`, in their order. Other rows are left out."""
    # macOS stores é as two characters, above all in the names of files.
    spelled = {normalize("NFC", label): label for label in labels} | {s: s for s in labels}
    given = [cell_text(label).strip() for label in table.index]
    found = pd.Index([spelled.get(s) or spelled.get(normalize("NFC", s)) for s in given])
    wanted = found.notna()
    if twice := found[wanted & found.duplicated()].unique().tolist():
        raise InputError(f"{where} lists {quote_some(twice)} more than once. Keep one of each.")
    position = found[wanted].get_indexer(list(labels))
    if missing := [label for label, at in zip(labels, position, strict=True) if at < 0]:
        raise InputError(
            f"{where} lacks {counted(len(missing), key, plural(key))}: {quote_some(missing, 4)}. "
            f"It has {quote_some(given, 3) or 'none'}. Add them, spelled as in the trials."
        )
    rows = table.iloc[np.flatnonzero(wanted)[position]]
    return rows.set_axis(pd.Index(list(labels), dtype=object, name=key))


def _is_key(name: Hashable, key: str) -> bool:
    return str(name).strip().casefold() == key


def _read_file(source: str | os.PathLike[str], key: str, text: Collection[str]) -> pd.DataFrame:
    """The index holds each row's place in the file."""
    kind, path = file_kind(source), Path(source).expanduser()
    if kind == "parquet":
        with reading(path, "Parquet", pa.ArrowException):
            return pd.read_parquet(path)
    if kind in ("text", *UNPACKERS) and path.is_file():
        wide = _read_wide(path, kind, key, text)
        if wide is not None:
            return wide
    return read_table(source)


def _read_wide(path: Path, kind: str, key: str, text: Collection[str]) -> pd.DataFrame | None:
    """Many columns as a program writes them, in one call. None for any other file."""
    with open_text(path, kind) as stream:
        line = stream.readline()
        separator = max(",\t;", key=line.count)
        if line.count(separator) < WIDE or line.lstrip()[0] in "[{":
            return None
        header = [name.strip() for name in next(csv.reader([line], delimiter=separator))]
        body = stream.read().rstrip("\r\n").encode()
    if not all(header[1:]) or len(set(header)) < len(header):
        return None
    spelled = [header[0], *(name for name in header if name in text or _is_key(name, key))]
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(body + b"\n"),
            arrow_csv.ReadOptions(column_names=header, block_size=2**26, use_threads=False),
            arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(spelled, pa.string())),
        )
    except pa.ArrowException:
        return None
    frame = table.to_pandas().set_axis(pd.Index(np.arange(len(table)) + 2, name="line"))
    for name in {*spelled, *frame.select_dtypes(exclude=["number", "bool"])}:
        frame[name] = unprotect(as_text(frame[name]).str.strip()).to_numpy(dtype=object)
    # A header that comes again, where files were joined, is for the general reader.
    return None if (frame[header[-1]] == header[-1]).any() else frame


def _as_frame(source: TableOfAttributes, key: str, name: str) -> pd.DataFrame:
    if isinstance(source, xr.DataArray):
        rows = key if key in source.dims else next(iter(source.dims), None)
        if source.ndim > 2 or rows not in source.indexes:
            raise InputError(
                f"{name} is an array over {quote_some(map(str, source.dims))}. It needs the labels "
                f"as the coordinates of a dimension {key!r}, and at most one other dimension."
            )
        source = source.transpose(rows, ...).to_pandas().rename_axis(index=key)
    if isinstance(source, pd.Series):
        return source.to_frame("value" if source.name is None else source.name)
    if not isinstance(source, pd.DataFrame):
        raise InputError(
            f"{name} is a {type(source).__name__}, which has no labels. Give a path or a "
            "DataFrame, such as pd.DataFrame(array, index=labels)."
        )
    return source


def _split_labels(
    frame: pd.DataFrame, key: str, where: str, wanted: Sequence[str] | None
) -> tuple[pd.DataFrame, pd.Series, str | None]:
    """The rows that hold anything; their labels, indexed by place; and the labels' column."""
    frame = _tidy_columns(frame, where)
    index = frame.index
    # An index that only counts the rows would join them by position.
    counts_rows = index.name in ("line", "row", "record") or (
        index.name is None and isinstance(index, pd.RangeIndex)
    )
    column = next((name for name in frame if _is_key(name, key)), None)
    if column is None and counts_rows:
        column = _first_if_labels(frame, key, where, wanted)
    if column is not None:
        given = frame[column]
    elif levels := [name for name in index.names if _is_key(name, key)]:
        given = index.get_level_values(levels[0]).to_series()
    elif index.nlevels > 1:
        raise InputError(f"The index of {where} has several levels. Add a `{key}` column.")
    else:
        given = index.to_series()
    places = index if counts_rows else pd.RangeIndex(len(frame), name="row at position")
    labels = as_text(given).str.strip().set_axis(places.rename(places.name or "row"))
    used = is_filled(labels)
    used[~used] = [any(map(cell_text, row)) for row in frame[~used].to_numpy()]
    if not used.any():
        raise InputError(f"{where} has no rows. It needs a header and at least one row.")
    return frame[used], labels[used], column


def _tidy_columns(frame: pd.DataFrame, where: str) -> pd.DataFrame:
    """Names as text, and without the empty columns and row numbers that exports leave."""
    names = [cell_text(name).strip() for name in frame.columns]
    kept = np.ones(len(names), dtype=bool)
    for position in [i for i, name in enumerate(names) if _UNNAMED.fullmatch(name)]:
        cells = as_text(frame.iloc[:, position]).tolist()
        numbering = [[str(start + row) for row in range(len(cells))] for start in (0, 1)]
        kept[position] = any(cells) and not (position == 0 and cells in numbering)
        names[position] = f"column {position + 1}"
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise InputError(f"{where} has two columns named {quote(name)}. Rename one.")
    return frame.set_axis(pd.Index(names, dtype=object), axis=1).loc[:, kept]


def _first_if_labels(
    frame: pd.DataFrame, key: str, where: str, wanted: Sequence[str] | None
) -> str:
    """A first column of numbers is a column of labels only if it has those that are wanted."""
    if frame.shape[1]:
        first = as_text(frame.iloc[:, 0]).str.strip()
        first = first[is_filled(first)]
        has_wanted = wanted is not None and set(wanted) <= set(first)
        if has_wanted or (first.is_unique and np.isinf([number(cell) for cell in first]).any()):
            return str(frame.columns[0])
    raise InputError(
        f"Nothing in {where} names the {plural(key)}: it has no `{key}` column, only "
        f"{quote_some(frame.columns) or 'an index'}. Add a `{key}` column with the trials' labels."
    )


def _check_labels(labels: pd.Series, key: str, where: str, wanted: Sequence[str] | None) -> None:
    repeated = labels.duplicated()
    bad = repeated | (labels == "") if wanted is None else repeated & labels.isin(list(wanted))
    for place, label in labels[bad].items():
        problem = f"repeats the {key} {quote(label)}" if label else f"names no {key}"
        raise InputError(
            f"In {where}, {labels.index.name} {place} {problem}. Give each {key} one row."
        )

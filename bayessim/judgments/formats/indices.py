"""Rows of three indices without a header, whose order means different things to different tools."""

import re
from typing import Any

import numpy as np
import pandas as pd

from bayessim.errors import InputError, warn
from bayessim.tables import limits
from bayessim.tables.raw_rows import table_from_frame
from bayessim.tables.sheet import Sheet
from bayessim.tables.table import Table

# The columns of the trial table that each format's three positions fill, and which one is odd.
LAYOUTS = {
    "cblearn": (("query", "ref1", "ref2"), None),
    "cblearn-odd": (("item1", "item2", "item3"), "item1"),
    "vice": (("item1", "item2", "item3"), "item3"),
}


def frame_of(rows: np.ndarray, format: str) -> pd.DataFrame:
    names, odd = LAYOUTS[format]
    frame = pd.DataFrame(rows, columns=list(names))
    return frame.assign(odd=frame[odd]) if odd else frame


def read_indices(sheet: Sheet, format: str) -> Table:
    if sheet.array is not None:
        name = sheet.source if sheet.path else "triplets"
        return table_from_frame(frame_of(checked_triplets(sheet.array, name), format), name)
    if sheet.format != "text":
        raise InputError(
            f"The format {format!r} is for text and .npy files. {sheet.source} is neither."
        )
    rows, lines = _text_rows(sheet)
    return table_from_frame(frame_of(rows, format), sheet.source, "line", lines)


def _text_rows(sheet: Sheet) -> tuple[np.ndarray, np.ndarray]:
    rows: list[tuple[int, ...]] = []
    path = sheet.source
    for number, line in enumerate(sheet.lines(), start=1):
        cells = re.findall(r'[^\s,;"]+', line.partition("#")[0])
        if not cells:
            continue
        try:
            first, second, third = map(_index, cells)
        except ValueError:
            raise InputError(
                f"{path}, line {number}: {line.strip()[:60]!r} is not three whole numbers "
                "from 0. For a table with a header, leave the format out."
            ) from None
        if not rows and line.strip() == "0,1,2":
            warn(f"{path}: '0,1,2' was read as a trial. If it is pandas' header, remove it.")
        rows.append((number, first, second, third))
        limits.check_trial_count(len(rows), f"The start of {path}")
    if not rows:
        raise InputError(f"{path} is empty. It needs three indices for each trial.")
    table = np.array(rows)
    return table[:, 1:], table[:, 0]


def _index(cell: str) -> int:
    value = float(cell)  # numpy.savetxt writes 1.0e+00
    if not (value.is_integer() and 0 <= value < 2**53):
        raise ValueError(cell)
    return int(value)


def checked_triplets(triplets: Any, name: str = "triplets") -> np.ndarray:
    values = as_numbers(triplets, name)
    if values.ndim != 2 or values.shape[1] != 3 or not len(values):
        raise InputError(f"{name} has shape {values.shape}. It needs rows of three indices.")
    return checked_indices(values, name)


def as_numbers(values: Any, name: str) -> np.ndarray:
    try:
        return np.asarray(values, dtype=float)
    except (TypeError, ValueError, RuntimeError):
        raise InputError(
            f"{name} must be a dense array of indices. For labels, use read_trials."
        ) from None


def checked_indices(rows: np.ndarray, name: str) -> np.ndarray:
    limits.check_trial_count(len(rows), name)
    valid = ((rows >= 0) & (rows < 2**53) & (np.floor(rows) == rows)).all(axis=1)
    if not valid.all():
        row = int(valid.argmin())
        raise InputError(
            f"Row {row} of {name} is {rows[row].tolist()}. Indices are whole numbers from 0."
        )
    return rows.astype(np.int64)

"""Cells as text, and the numbers and truth values that people write in them."""

import json
import math
import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

TEXT = pd.StringDtype("pyarrow")
MISSING_WORDS = frozenset({"na", "n/a", "#n/a", "<na>", "nan", "null", "none", "undefined"})

_TRUE = {"true", "t", "yes", "y", "1", "1.0", "1,0", "wahr", "vrai", "verdadero"}
_FALSE = {"false", "f", "no", "n", "0", "0.0", "0,0", "falsch", "faux", "falso"}
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_SPREADSHEET_ERROR = re.compile(r"#[¡¿]?[A-Z][A-Z_/0]{2,}[!?]|Err:5\d\d")
_GROUPED = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}


def header_key(header: str) -> str:
    """A header without case, spaces and punctuation, so that "RT (ms)" matches rt_ms."""
    return re.sub(r"[\W_]", "", header.casefold())


def header_words(header: str) -> set[str]:
    """The words in "reactionTime_2" or "Reaction time (2)", without case."""
    return {word.casefold() for word in re.findall(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*", header)}


def cell_text(value: Any) -> str:
    """One value as text. Whole floats lose their ".0", which padding with NaN gave them."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating):
        if math.isnan(value):
            return ""
        whole = math.fabs(value) < 2**53 and value == int(value)
        return str(int(value)) if whole else str(value)
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=cell_text)
    if isinstance(value, bytes):
        return value.decode()
    return "" if value is None or value is pd.NA or value is pd.NaT else str(value)


def as_text(values: Iterable[Any]) -> pd.Series:
    """A column as text, with "" for what is missing."""
    column = values if isinstance(values, pd.Series) else pd.Series(values, dtype=object)
    if isinstance(column.dtype, pd.StringDtype):
        return column.astype(TEXT).fillna("").reset_index(drop=True)
    if column.dtype == object:
        return pd.Series([cell_text(value) for value in column.to_numpy()], dtype=TEXT)
    codes, distinct = pd.factorize(column)
    return decode(codes, [cell_text(value) for value in distinct.array])


def decode(codes: np.ndarray, labels: Iterable[str]) -> pd.Series:
    """The label of each code, and "" for -1."""
    return pd.Series(pd.array([*labels, ""], dtype=TEXT).take(codes))


def map_distinct(column: pd.Series, convert: Callable[[str], Any], dtype: Any) -> np.ndarray:
    """Convert every cell, at the cost of one call for each distinct text."""
    codes, distinct = pd.factorize(column)
    return np.array([convert(text) for text in distinct.tolist()], dtype=dtype)[codes]


def is_filled(column: pd.Series) -> np.ndarray:
    return (column != "").to_numpy(dtype=bool)


def is_missing(text: str) -> bool:
    return not text or text.casefold() in MISSING_WORDS


def is_spreadsheet_error(text: str) -> bool:
    """#DIV/0!, #NAME? and their like, in any language. #N/A counts as missing instead."""
    return _SPREADSHEET_ERROR.fullmatch(text) is not None


def truth_value(text: str) -> float:
    """1 or 0; NaN if the cell is empty, and infinity if it holds something else."""
    word = text.casefold()
    if word in _TRUE or word in _FALSE:
        return float(word in _TRUE)
    return math.nan if is_missing(text) else math.inf


def number(text: str, decimal: str = ".") -> float:
    """NaN if the cell is empty, and infinity if it is not a number."""
    if decimal == "." and _NUMBER.fullmatch(text):
        return float(text)
    if is_missing(text):
        return math.nan
    thousands = "," if decimal == "." else "."
    whole, mark, fraction = "".join(text.split()).partition(decimal)
    if thousands in whole:
        if not _GROUPED[thousands].fullmatch(whole):
            return math.inf
        whole = whole.replace(thousands, "")
    plain = f"{whole}.{fraction}" if mark else whole
    return float(plain) if _NUMBER.fullmatch(plain) else math.inf


def is_number(cell: str) -> bool:
    """With either decimal mark."""
    return math.isfinite(number(cell)) or math.isfinite(number(cell, ","))


def holds_numbers(column: pd.Series) -> bool:
    """Whether most of a column's distinct values are numbers."""
    distinct = [text for text in column.unique()[:200].tolist() if not is_missing(text)]
    return sum(map(is_number, distinct)) > len(distinct) / 2


def decimal_mark(column: pd.Series) -> str | None:
    """A column's decimal mark, or None if, as with 1,234, its commas could mean either."""
    if not column.str.contains(",", regex=False).any():
        return "."
    distinct = column.unique().tolist()
    unread = {mark: sum(math.isinf(number(text, mark)) for text in distinct) for mark in ".,"}
    if unread["."] != unread[","]:
        return min(unread, key=unread.__getitem__)
    differs = (number(text, ".") != number(text, ",") for text in distinct if "," in text)
    return None if any(differs) else "."


def restore_type(column: pd.Series) -> pd.Series:
    """A text column as numbers or booleans, where that changes no cell's spelling."""
    codes, distinct = pd.factorize(column)
    texts = distinct.tolist()
    if texts and (set(texts) <= {"true", "false"} or set(texts) <= {"True", "False"}):
        return pd.Series(np.array([text.lower() == "true" for text in texts])[codes])
    values = []
    for text in texts:
        value = float(text) if _NUMBER.fullmatch(text) else math.nan
        if text not in (cell_text(value), repr(value)) or text == "nan":
            return column
        values.append(value)
    if not any(texts) or len(set(values)) < len(texts):
        return column
    whole = all(abs(value) < 2**53 and value.is_integer() for value in values)
    return pd.Series(np.array(values, dtype=np.int64 if whole else float)[codes])


def frame_for_users(frame: pd.DataFrame) -> pd.DataFrame:
    """A copy with text in pandas' default type, and empty cells missing."""
    return pd.DataFrame({name: _for_users(column) for name, column in frame.items()})


def _for_users(column: pd.Series) -> pd.Series:
    if column.dtype != TEXT:
        return column
    codes, distinct = pd.factorize(column)
    labels = pd.Series([text or None for text in distinct.tolist()])
    return labels.take(codes).reset_index(drop=True)


def stack_frames(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Join frames by column name; a column whose types disagree becomes text."""
    frames = [frame for frame in frames if len(frame)] or frames[:1]
    stacked = {}
    for name in dict.fromkeys(name for frame in frames for name in frame):
        parts = [frame.get(name, pd.Series(np.full(len(frame), np.nan))) for frame in frames]
        kinds = {part.dtype.kind for part in parts}
        if not (kinds <= {"i", "f"} or kinds == {"b"}):
            parts = [as_text(part) for part in parts]
        stacked[name] = pd.concat(parts, ignore_index=True)
    return pd.DataFrame(stacked, index=pd.RangeIndex(sum(map(len, frames))))

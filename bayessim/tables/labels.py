"""Turning labels into codes, and catching one thing that is spelt in two ways."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayessim.errors import warn
from bayessim.tables.cells import map_distinct
from bayessim.tables.table import Table
from bayessim.wording import quote


class InOrder(tuple[Any, ...]):
    """Labels whose order was given, by a saved fit or by the user's indices, and so is kept."""


def sorted_stimuli(labels: Iterable[str]) -> list[str]:
    """Indices go by their value, so that results line up with a matrix that they index."""
    ordered = sorted(labels)
    if all(label.isascii() and label.isdecimal() for label in ordered):
        ordered.sort(key=lambda label: (len(label.lstrip("0")), label.lstrip("0")))
    return ordered


def distinct_labels(columns: Iterable[pd.Series]) -> tuple[str, ...]:
    return tuple(sorted({text for column in columns for text in column.unique().tolist()} - {""}))


def encode(table: Table, names: Sequence[str], labels: Sequence[str]) -> np.ndarray:
    """Codes into `labels`, a column for each name: -1 for empty cells, -2 for other text."""
    code = {label: i for i, label in enumerate(labels)} | {"": -1}
    codes = np.full((len(table), len(names)), -1, dtype=np.int32)
    for position, name in enumerate(names):
        if name in table.columns:
            codes[:, position] = map_distinct(table[name], lambda t: code.get(t, -2), np.int32)
    return codes


def compact(
    codes: np.ndarray, labels: Sequence[Any], sort: Callable[[Any], list[Any]]
) -> tuple[np.ndarray, tuple[Any, ...]]:
    """Recode into the distinct labels that occur, sorted unless `InOrder`. -1 stays -1."""
    occurs = np.zeros(len(labels) + 1, dtype=bool)
    occurs[codes] = True
    found = dict.fromkeys(labels[i] for i in np.flatnonzero(occurs[:-1]).tolist())
    kept = InOrder(found) if isinstance(labels, InOrder) else tuple(sort(found))
    return recode(codes, labels, kept), kept


def recode(codes: np.ndarray, labels: Sequence[object], into: Sequence[object]) -> np.ndarray:
    position = {label: i for i, label in enumerate(into)}
    return np.array([*(position.get(label, -1) for label in labels), -1], dtype=np.int32)[codes]


def check_spelling(labels: Sequence[str], kind: str) -> None:
    """Warn of labels that may be one thing spelt twice. Letters such as A and a can be distinct."""
    alike = defaultdict(list)
    for label in labels:
        alike[plain_spelling(label)].append(label)
    clashes = [" / ".join(map(quote, same)) for same in alike.values() if len(same) > 1]
    if clashes:
        more = f" and {len(clashes) - 5:,} more" if len(clashes) > 5 else ""
        warn(
            f"These {kind} differ only in case, spaces, a final stop, accents' encoding or zeros, "
            f"and were kept apart: {'; '.join(clashes[:5])}{more}. If they are the same, spell "
            "them alike."
        )


def plain_spelling(label: str) -> str:
    text = "".join(unicodedata.normalize("NFKC", label).casefold().split())
    text = text.replace("\u200b", "").replace("\ufeff", "").rstrip(".,;") or text
    if digits := re.fullmatch(r"(-?)0*(\d+)(?:[.,](\d*?)0*)?", text):
        return f"{digits[1]}{digits[2]}.{digits[3] or ''}"
    return text

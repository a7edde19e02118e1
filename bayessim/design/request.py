"""Checking what a design or a plan is asked for."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayessim.arguments import is_number
from bayessim.errors import InputError
from bayessim.similarity.lookup import positions
from bayessim.tables.cells import cell_text
from bayessim.wording import quote_some


def one_of(name: str, value: object, known: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in known:
        raise InputError(f"{name}={value!r} is unknown. Use one of {quote_some(known)}.")
    return value


def label_list(name: str, values: object) -> tuple[str, ...]:
    """Distinct labels, as the readers would spell them."""
    if isinstance(values, str | bytes | Mapping | pd.DataFrame) or not isinstance(values, Iterable):
        shown = repr(values) if isinstance(values, str) else f"a {type(values).__name__}"
        raise InputError(f"{name} is {shown}. Give a list of labels.")
    listed = list(values)
    for value in listed:
        if not np.isscalar(value) or pd.isna(value) or not cell_text(value).strip():
            raise InputError(f"{name} holds {value!r}. Give each label as text or a number.")
    labels = tuple(cell_text(value).strip() for value in listed)
    for label, count in Counter(labels).items():
        if count > 1:
            raise InputError(f"{name} holds {label!r} {count} times. List each label once.")
    return labels


def positive(name: str, value: Any) -> float:
    if not is_number(value) or value <= 0:
        raise InputError(f"{name} is {value!r}. Give a number above 0.")
    return float(value)


def by_group(name: str, value: object, groups: Sequence[str], known: Sequence[str]) -> np.ndarray:
    """A positive number for each of `groups`, or a single one where there are none."""
    if not isinstance(value, Mapping):
        return np.full(max(1, len(groups)), positive(name, value))
    positions(value, known, "group")
    given = {str(group): number for group, number in value.items()}
    if missing := [group for group in groups or ["the trials"] if group not in given]:
        raise InputError(f"{name} has no value for {quote_some(missing)}. Give each group one.")
    return np.array([positive(f"{name} of {group!r}", given[group]) for group in groups])


def even_split(total: int, parts: int) -> np.ndarray:
    return total // parts + (np.arange(parts) < total % parts)

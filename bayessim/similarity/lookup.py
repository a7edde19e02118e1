"""Joining by label."""

import difflib
from collections.abc import Iterable

import numpy as np

from bayessim.errors import InputError
from bayessim.judgments.base.labelled_rows import LabelledRows
from bayessim.wording import quote_some


def positions(labels: Iterable[object], known: Iterable[str], noun: str) -> np.ndarray:
    """Where each label stands among `known`. `noun` says what they are, for the error."""
    place = {label: i for i, label in enumerate(known)}
    found = []
    for label in labels:
        if label is None:
            raise InputError(f"Name a {noun}: one of {quote_some(place)}.")
        if str(label) not in place:
            raise InputError(f"The {noun} {label!r} is unknown. {_remedy(str(label), place, noun)}")
        found.append(place[str(label)])
    return np.array(found, dtype=int)


def table_positions(table: LabelledRows, known: Iterable[str], noun: str) -> np.ndarray:
    """`positions` of a table's stimuli or groups, with an error that names the row."""
    labels, codes = (
        (table.stimuli, table.shown) if noun == "stimulus" else (table.groups, table.group)
    )
    known = list(known)
    missing = np.flatnonzero(~np.isin(labels, known))
    if len(missing):
        at = np.argwhere(np.isin(codes, missing))[0]
        label = labels[codes[tuple(at)]]
        raise InputError(
            f"Row {at[0]} (counting from 0) has the unknown {noun} {label!r}. "
            f"{_remedy(label, known, noun)} Or leave such rows out."
        )
    return positions(labels, known, noun)


def _remedy(label: str, known: Iterable[str], noun: str) -> str:
    known = list(known)
    if not known:
        return f"No {noun} is named here, so leave it out."
    close = difflib.get_close_matches(label, known, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Use one of {quote_some(known)}."

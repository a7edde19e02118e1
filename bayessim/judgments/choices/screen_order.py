"""Noticing that a table without choice columns keeps its answers in some other column.

Such a table is read as having its selected references first. Were they in screen order, every
answer would be wrong, and nothing in the fit would show it.
"""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayessim.errors import warn
from bayessim.judgments.base.labelled_rows import LabelledRows
from bayessim.judgments.columns import REFERENCES, looks_like_answer
from bayessim.tables.cells import as_text, header_key, is_missing
from bayessim.tables.unclear import Reading, Unclear
from bayessim.wording import quote

_SAMPLE, _STRETCH = 2000, 100
_SIDES = {"left", "right", "top", "bottom", "upper", "lower", "links", "rechts"}
_PLACES = {*_SIDES, *REFERENCES, "l", "r", "arrowleft", "arrowright", "first", "second"}
_ANSWERING = re.compile(r"resp|answer|cho[ios]|select|pick|click|press|button|winner|key|similar")


class Doubt(NamedTuple):
    column: str
    holds: str
    serious: bool = True
    labels: bool = False


def doubts(displays: LabelledRows, has_query: np.ndarray) -> list[Doubt]:
    """The carried columns that could say which reference was selected, serious ones first."""
    rows = np.flatnonzero(has_query)
    # Stretches from all over the table, since neighbouring rows are compared.
    rows = rows[np.arange(len(rows)) // _STRETCH % (1 + len(rows) // _SAMPLE) == 0]
    if not len(rows) or displays._carried.empty:
        return []
    names = np.array([*map(_bare, displays.stimuli), ""], dtype=object)
    references = names[displays.shown[rows, 1:]]
    found = (
        _judge(str(header), as_text(column.iloc[rows]), references, displays.participant[rows])
        for header, column in displays._carried.items()
    )
    return sorted(filter(None, found), key=lambda doubt: (not doubt.serious, not doubt.labels))


def check_selected_first(displays: LabelledRows, has_query: np.ndarray, source: str) -> None:
    for doubt in doubts(displays, has_query):
        found = f"{source} has no choice1, and its column {quote(doubt.column)} {doubt.holds}"
        keys = (
            " Unless it holds labels, or left and right, also say what each value means, as in "
            "keys={'0': 'ref1', '1': 'ref2'} (--key 0=ref1 --key 1=ref2)."
        )
        remedy = (
            f"If that column is the answer, give read_trials columns={{{doubt.column!r}: "
            f"'choice1'}} (--column).{'' if doubt.labels else keys} If the selected references "
            "already stand first, give it selected_first=True (--selected-first)."
        )
        if doubt.serious:
            raise Unclear(
                f"{found}, so it is unclear where the answer is.",
                [
                    Reading("that column is the answer", {"columns": {doubt.column: "choice1"}}),
                    Reading("the selected references stand first", {"selected_first": True}),
                ],
            )
        warn(f"{found}. ref1 was taken for the answer. {remedy}")


def _bare(label: str) -> str:
    """A label without case, folder and file ending, which an answer may lack."""
    return re.sub(r"^.*[/\\](?=.)|(?<=.)\.[a-z][a-z\d]{1,3}$", "", label.casefold())


def _first_value(cell: str, stimuli: set[str]) -> str:
    """A cell, or the head of a list such as "fox; dog" or [2, 0]."""
    if (whole := _bare(cell)) in stimuli:
        return whole
    first = re.split(r"[,;|>]", cell.strip("[]()"))[0].strip(" '\"")
    return "" if is_missing(first) else _bare(first)


def _judge(
    header: str, cells: pd.Series, references: np.ndarray, participant: np.ndarray
) -> Doubt | None:
    stimuli = set(references.flat) - {""}
    values = np.array([_first_value(cell, stimuli) for cell in cells.tolist()], dtype=object)
    filled = values != ""
    values, references, participant = values[filled], references[filled], participant[filled]
    key = header_key(header)
    named = _ANSWERING.search(key) is not None

    matches = references == values[:, None]
    is_stimulus = np.array([value in stimuli for value in values], dtype=bool)
    # The slack is for slips of the keyboard, and for words such as "timeout".
    if matches.sum() > max(0.9 * is_stimulus.sum(), 0.5 * len(values)):
        positions = set(np.nonzero(matches)[1].tolist())
        records_layout = not named and any(side in key for side in _SIDES)
        if len(positions) > 1 and not records_layout:
            return Doubt(header, "names one of each trial's references", labels=True)
        if positions == {0} and len(values) > 1:
            return None

    # What stays the same for a person, or through a block, is no answer.
    order = np.argsort(participant, kind="stable")
    changes = (values[order][1:] != values[order][:-1])[np.diff(participant[order]) == 0]
    if changes.any():
        if np.mean([value in _PLACES for value in values]) > 0.8:
            return Doubt(header, "holds places on the screen")
        most = int((references != "").sum(axis=1).max())
        distinct = set(values)
        if changes.mean() > 0.2 and len(distinct) <= most + (len(values) > 10):
            coded = all(len(value) == 1 for value in distinct)
            erratic = len(changes) > 10 and not changes.all()
            if (named and (coded or erratic)) or (coded and erratic):
                return Doubt(header, "varies as positions or keys would", serious=named)
    return Doubt(header, "is named like an answer") if looks_like_answer(header) else None

"""Choices in jsPsych's data."""

import numpy as np
import pandas as pd

from bayessim.errors import InputError, warn
from bayessim.judgments.base import mending
from bayessim.judgments.columns import ANSWERS, REFERENCES, SHOWN
from bayessim.judgments.formats.jspsych import (
    RESPONSE,
    from_json,
    read_runs_and_times,
    set_instructions_aside,
)
from bayessim.judgments.formats.jspsych.responses import read_responses
from bayessim.judgments.formats.keys import Keys
from bayessim.tables import labels
from bayessim.tables.cells import (
    as_text,
    cell_text,
    decode,
    is_missing,
    map_distinct,
)
from bayessim.tables.markup import shown_name
from bayessim.tables.table import Table
from bayessim.wording import quote

_WIDTH = len(REFERENCES)


def keep_trials(table: Table) -> None:
    """Keep the rows that show a trial, with our columns for what they show."""
    if not table.find(*RESPONSE):
        raise InputError(
            f"{table.source} has no column 'response'. Map yours to it with "
            "read_trials(…, columns={'your name': 'response'})."
        )
    if table.columns.keys() & {"ref1", "item1"}:
        set_instructions_aside(table, _names_stimuli(table))
    elif table.find("choices") and table.find("stimulus", "query"):
        _spread_choices(table)
    else:
        raise InputError(
            f"{table.source} looks like jsPsych data, but does not say what was shown. Save "
            "query, ref1, ref2 … (or item1 to item3) as each trial's data, or stimulus and "
            "choices. Map other names with read_trials(…, columns=)."
        )


def read_answers(table: Table, keys: Keys) -> None:
    _unwrap_markup(table)
    read_responses(table, keys)
    read_runs_and_times(table)
    if "catch" not in table.columns:
        codes = labels.encode(table, ("query", *REFERENCES), mending.stimuli_of(table))
        repeated = ((codes[:, 1:] == codes[:, :1]) & (codes[:, :1] >= 0)).any(axis=1)
        table.columns["catch"] = as_text(pd.Series(repeated))


def _names_stimuli(table: Table) -> np.ndarray:
    """Which rows name a stimulus. jsPsych writes null where a timeline variable has no value."""
    named = np.zeros(len(table), dtype=bool)
    for name in table.columns.keys() & (*SHOWN, *ANSWERS):
        table.columns[name] = table[name].mask(table[name].isin(["null", "undefined"]), "")
        if name in SHOWN:
            named |= ~map_distinct(table[name], is_missing, bool)
    return named


def _spread_choices(table: Table) -> None:
    """From `stimulus` and a JSON list of `choices` to a query and references."""

    def offers_options(text: str) -> bool:
        options = from_json(text)
        if isinstance(options, list):
            return len(options) > 1
        return not is_missing(text) and text not in ("NO_KEYS", "ALL_KEYS")

    table.rename("query", "stimulus")
    offered = table[table.find("choices") or ""]
    set_instructions_aside(table, map_distinct(offered, offers_options, bool))
    table.gathered["ref1"] = [table.find("choices") or ""]
    cells = table.pop("choices")
    codes, distinct = pd.factorize(cells)
    if len(distinct) == 1 and table["query"].nunique() > 2:
        warn(
            f"{table.source}: choices is {quote(distinct[0])} in every trial, and these were read "
            "as the references. If they are keys or buttons, save ref1, ref2 … as data too."
        )
    lists = [from_json(text) for text in distinct.tolist()]
    usable = np.array([isinstance(x, list) and len(x) <= _WIDTH for x in lists], dtype=bool)
    table.reject(
        ~usable[codes],
        lambda row: (
            f"choices is {quote(cells.iat[row])}. Save a JSON list of 2 to {_WIDTH} labels."
        ),
    )
    lists = [options if ok else [] for options, ok in zip(lists, usable, strict=True)]
    for position, name in enumerate(REFERENCES):
        texts = [cell_text(x[position]).strip() if position < len(x) else "" for x in lists]
        table.columns[name] = decode(codes, texts)


def _unwrap_markup(table: Table) -> None:
    """A picture is often a file name as the query, and an <img> element on a button."""
    names = {label: shown_name(label) for label in mending.stimuli_of(table)}
    wrapped = {label: name for label, name in names.items() if label != name}
    if len(set(wrapped.values())) == len(names) or not wrapped:
        return  # one spelling for each stimulus already
    for column in table.columns.keys() & SHOWN:
        seen: dict[str, str] = {}
        for label in labels.distinct_labels([table[column]]):
            # In one place on the screen, other markup may be another colour or size.
            if (twin := seen.setdefault(names[label], label)) != label:
                warn(
                    f"{table.source}: {quote(twin)} and {quote(label)} differ only in markup, so "
                    "every label was kept as it is written. Save a plain label for each stimulus."
                )
                return
    for column in table.columns.keys() & (*SHOWN, *ANSWERS):
        table.columns[column] = as_text(map_distinct(table[column], shown_name, object))

"""jsPsych's data, saved as CSV or JSON."""

import numpy as np
import pandas as pd

from bayessim.errors import InputError, warn
from bayessim.judgments.formats.jspsych_responses import RESPONSE, from_json, read_responses
from bayessim.judgments.formats.keys import Keys
from bayessim.tables import labels
from bayessim.tables.cells import as_text, cell_text, decode, is_missing, map_distinct, number
from bayessim.tables.columns import ANSWERS, PARTICIPANT_NAMES, REFERENCES, SHOWN, header_key
from bayessim.tables.markup import shown_name
from bayessim.tables.table import Table
from bayessim.wording import quote

_WIDTH = len(REFERENCES)


def recognise(table: Table) -> bool:
    if not table.find(*RESPONSE):
        return False
    if table.find("stimulus") and table.find("choices"):
        return True
    if table.unit == "record" or table.find("time_elapsed", "internal_node_id"):
        return True
    # Labs have trial_type columns of their own, beside responses that may count from 1.
    plugin = table[table.find("trial_type") or ""]
    return bool(plugin.str.contains(r"-response$|^instructions$|^preload$").any())


def spread_timeline_variables(table: Table) -> None:
    """jsPsych 8 can save all of a trial's variables in one cell. They become columns."""
    header = table.find("timeline_variables")
    if header is None or table.find("ref1", "item1"):
        return
    codes, distinct = pd.factorize(table[header])
    cells = [cell if isinstance(cell, dict) else {} for cell in map(from_json, distinct.tolist())]
    names = dict.fromkeys(name for cell in cells for name in cell)
    if table.find("choices") and {"ref1", "item1"}.isdisjoint(map(header_key, names)):
        return
    for name in names:
        own = table.find(name) or name
        values = decode(codes, [cell_text(cell.get(name)).strip() for cell in cells])
        table.columns[own] = table[own].where(table.filled(own), values)
    del table.columns[header]


def convert(table: Table, keys: Keys) -> None:
    if not table.find(*RESPONSE):
        raise InputError(
            f"{table.source} has no column 'response'. Map yours to it with "
            "read_trials(…, columns={'your name': 'response'})."
        )
    _name_participants(table)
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
    _unwrap_markup(table)
    read_responses(table, keys)
    read_runs_and_times(table)
    if "catch" not in table.columns:
        codes = labels.encode(table, ("query", *REFERENCES), labels.stimuli_of(table))
        repeated = ((codes[:, 1:] == codes[:, :1]) & (codes[:, :1] >= 0)).any(axis=1)
        table.columns["catch"] = as_text(pd.Series(repeated))


def read_runs_and_times(table: Table) -> None:
    table.run = _runs(table)
    if "rt_ms" not in table.columns and table.find("rt"):
        table.columns["rt_ms"] = table.pop("rt")
        table.own_names["rt_ms"] = "rt"


def _name_participants(table: Table) -> None:
    if "participant" not in table.columns and table.find(*PARTICIPANT_NAMES):
        table.columns["participant"] = table.pop(*PARTICIPANT_NAMES)


def _names_stimuli(table: Table) -> np.ndarray:
    """Which rows name a stimulus. jsPsych writes null where a timeline variable has no value."""
    named = np.zeros(len(table), dtype=bool)
    for name in table.columns.keys() & (*SHOWN, *ANSWERS):
        table.columns[name] = table[name].mask(table[name].isin(["null", "undefined"]), "")
        if name in SHOWN:
            named |= ~map_distinct(table[name], is_missing, bool)
    return named


def set_instructions_aside(table: Table, is_trial: np.ndarray) -> None:
    before = len(table)
    table.keep(is_trial)
    table.n_instruction_rows += before - len(table)
    for name in list(table.columns):
        if name not in (*SHOWN, *RESPONSE) and not table.filled(name).any():
            del table.columns[name]  # it belonged to the other rows


def _spread_choices(table: Table) -> None:
    """From `stimulus` and a JSON list of `choices` to a query and references."""

    def offers_options(text: str) -> bool:
        options = from_json(text)
        if isinstance(options, list):
            return len(options) > 1
        return not is_missing(text) and text not in ("NO_KEYS", "ALL_KEYS")

    table.columns["query"] = table.pop("query", "stimulus")
    offered = table[table.find("choices") or ""]
    set_instructions_aside(table, map_distinct(offered, offers_options, bool))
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
    names = {label: shown_name(label) for label in labels.stimuli_of(table)}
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


def _runs(table: Table) -> np.ndarray | None:
    """jsPsych's clock and counter start again for each person in a file of joined results."""
    header = table.find("time_elapsed", "trial_index")
    count = map_distinct(table[header or ""], number, float)
    starts = np.flatnonzero(count[1:] < count[:-1]) + 1
    if not len(starts) or not np.isfinite(count).all():
        return None
    # Rows that were merely shuffled or sorted fall back at every other step.
    if len(table) < 4 * (len(starts) + 1) and (count[starts] != count[0]).any():
        return None
    return np.searchsorted(starts, np.arange(len(table)), side="right")

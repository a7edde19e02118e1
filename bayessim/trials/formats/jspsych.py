"""jsPsych's data, saved as CSV or JSON."""

import json
from typing import Any

import numpy as np
import pandas as pd

from bayessim.errors import InputError
from bayessim.trials import labels
from bayessim.trials.columns import ANSWERS, CHOICES, ITEMS, REFERENCES, SHOWN
from bayessim.trials.table import Table
from bayessim.trials.text import (
    as_text,
    cell_text,
    decode,
    is_filled,
    is_missing,
    map_distinct,
    quote,
)

_RESPONSE = ("response", "button_pressed")
_PARTICIPANT = ("participant_id", "subject", "subject_id", "worker_id", "prolific_pid")
_WIDTH = len(REFERENCES)


def recognise(table: Table) -> bool:
    if not table.find(*_RESPONSE):
        return False
    if table.find("stimulus") and table.find("choices"):
        return True
    if table.unit == "record" or table.find("time_elapsed", "internal_node_id"):
        return True
    # Labs have trial_type columns of their own, beside responses that may count from 1.
    plugin = table[table.find("trial_type") or ""]
    return bool(plugin.str.contains(r"-response$|^instructions$|^preload$").any())


def convert(table: Table) -> None:
    if not table.find(*_RESPONSE):
        raise InputError(
            f"{table.source} has no column 'response'. Map yours to it with "
            "columns={'your name': 'response'}."
        )
    _name_participants(table)
    if table.columns.keys() & {"ref1", "item1"}:
        _set_instructions_aside(table, _names_stimuli(table))
    elif table.find("choices") and table.find("stimulus", "query"):
        _spread_choices(table)
    else:
        raise InputError(
            f"{table.source} looks like jsPsych data, but does not say what was shown. Save "
            "query, ref1, ref2 … (or item1 to item3) as each trial's data, or stimulus and "
            "choices. Map other names with columns=."
        )
    _read_responses(table)
    if "rt_ms" not in table.columns and table.find("rt"):
        table.columns["rt_ms"] = table.pop("rt")
        table.own_names["rt_ms"] = "rt"
    if "catch" not in table.columns:
        codes = _shown_codes(table, ("query", *REFERENCES))[0]
        repeated = ((codes[:, 1:] == codes[:, :1]) & (codes[:, :1] >= 0)).any(axis=1)
        table.columns["catch"] = as_text(pd.Series(repeated))


def _name_participants(table: Table) -> None:
    if "participant" not in table.columns and table.find(*_PARTICIPANT):
        table.columns["participant"] = table.pop(*_PARTICIPANT)


def _names_stimuli(table: Table) -> np.ndarray:
    """Which rows name a stimulus. jsPsych writes null where a timeline variable has no value."""
    named = np.zeros(len(table), dtype=bool)
    for name in table.columns.keys() & (*SHOWN, *ANSWERS):
        table.columns[name] = table[name].mask(table[name].isin(["null", "undefined"]), "")
        if name in SHOWN:
            named |= ~map_distinct(table[name], is_missing, bool)
    return named


def _set_instructions_aside(table: Table, is_trial: np.ndarray) -> None:
    before = len(table)
    table.keep(is_trial)
    table.n_instruction_rows += before - len(table)
    for name in list(table.columns):
        if name not in (*SHOWN, *_RESPONSE) and not table.filled(name).any():
            del table.columns[name]  # it belonged to the other rows


def _json(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


def _spread_choices(table: Table) -> None:
    """From `stimulus` and a JSON list of `choices` to a query and references."""

    def offers_options(text: str) -> bool:
        options = _json(text)
        if isinstance(options, list):
            return len(options) > 1
        return not is_missing(text) and text not in ("NO_KEYS", "ALL_KEYS")

    table.columns["query"] = table.pop("query", "stimulus")
    offered = table[table.find("choices") or ""]
    _set_instructions_aside(table, map_distinct(offered, offers_options, bool))
    cells = table.pop("choices")
    codes, distinct = pd.factorize(cells)
    lists = [_json(text) for text in distinct.tolist()]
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


def _shown_codes(table: Table, names: tuple[str, ...]) -> tuple[np.ndarray, tuple[str, ...]]:
    stimuli = labels.distinct_labels(table[name] for name in SHOWN if name in table.columns)
    return labels.encode(table, names, stimuli), stimuli


def _positions(text: str) -> list[int]:
    """A response as option positions padded with -1; all -1 if it is anything else."""
    value = _json(text)
    items = [cell_text(item) for item in (value if isinstance(value, list) else [value])]
    if len(items) > _WIDTH or not set(items) <= set(map(str, range(_WIDTH + 1))):
        items = []
    return [*map(int, items), *[-1] * (_WIDTH - len(items))]


def _read_responses(table: Table) -> None:
    """Fill the answer columns from `response`, in rows that do not name their answer."""
    responses = table.pop(*_RESPONSE)
    odd = table.filled(*ITEMS)
    options, stimuli = _shown_codes(table, REFERENCES)
    options[odd, :3] = labels.encode(table, ITEMS, stimuli)[odd]
    positions = map_distinct(responses, _positions, np.int8).reshape(-1, _WIDTH)
    padded = np.pad(options, ((0, 0), (0, 1)), constant_values=-1)
    chosen = np.take_along_axis(padded, positions, axis=1)
    needed = ~table.filled(*ANSWERS)
    beyond = (positions == (options >= 0).sum(axis=1)[:, None]).any(axis=1) & needed
    if beyond.sum() > 1 and not (positions == 0).any():
        # Skipping these rows would leave every other answer off by one.
        row = int(beyond.argmax())
        raise InputError(
            f"{table.where(row)}: response is {quote(responses.iat[row])}, and no response is 0. "
            "Positions must count from 0: subtract 1 from each."
        )
    if not needed.all():
        table.columns["response"] = responses
    table.reject(
        needed & map_distinct(responses, lambda text: is_missing(text) or text == "[]", bool),
        "response is empty, so the trial timed out or was not answered. Remove the row.",
    )
    wrong = (positions[:, 0] < 0) | ((positions >= 0) & (chosen < 0)).any(axis=1)
    table.reject(
        needed & (wrong | (odd & (positions[:, 1] >= 0))),
        lambda row: (
            f"response is {quote(responses.iat[row])}. Save the selected position, from 0 to "
            f"{(options[row] >= 0).sum() - 1}{'' if odd[row] else ', or a JSON list of them'}."
        ),
    )
    answers = {name: np.where(odd, -1, chosen[:, i]) for i, name in enumerate(CHOICES)}
    for name, codes in (answers | {"odd": np.where(odd, chosen[:, 0], -1)}).items():
        column = table[name].mask(needed, decode(codes, stimuli))
        if name in ("choice1", "odd") or is_filled(column).any():
            table.columns[name] = column

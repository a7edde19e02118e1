"""jsPsych's data, saved as CSV or JSON: a row for each screen."""

import json
from typing import Any

import numpy as np
import pandas as pd

from bayessim.judgments.columns import SHOWN
from bayessim.judgments.formats.export import Export
from bayessim.tables.cells import cell_text, decode, header_key, map_distinct, number
from bayessim.tables.table import Table

RESPONSE = ("response", "button_pressed", "responses")  # the last two before version 6.3
_PLUGINS = r"-response$|^instructions$|^preload$|^survey-|^free-sort$"


def _recognise(table: Table) -> bool:
    if table.find("time_elapsed", "internal_node_id", "timeline_variables"):
        return bool(table.find(*RESPONSE, "trial_type", "final_locations"))
    # Labs have trial_type columns of their own, beside responses that may count from 1.
    return bool(plugin_rows(table, _PLUGINS).any())


def is_export(table: Table) -> bool:
    return EXPORT.name in table.origin


def may_be_export(table: Table) -> bool:
    """JSON that was saved without jsPsych's own columns counts too, unless it is another tool's."""
    return is_export(table) or (table.unit == "record" and not table.origin)


def plugin_rows(table: Table, pattern: str) -> np.ndarray:
    if (header := table.find("trial_type")) is None:
        return np.zeros(len(table), dtype=bool)
    return table[header].str.contains(pattern).to_numpy(dtype=bool)


def _tidy(table: Table) -> None:
    table.screens = ("trial_type",)
    _spread_timeline_variables(table)


def from_json(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


def _spread_timeline_variables(table: Table) -> None:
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


def read_runs_and_times(table: Table) -> None:
    table.run = _runs(table)
    table.rename("rt_ms", "rt")


def set_instructions_aside(table: Table, is_trial: np.ndarray) -> None:
    table.set_screens_aside(~is_trial)
    for name in list(table.columns):
        if name not in (*SHOWN, *RESPONSE) and not table.filled(name).any():
            del table.columns[name]  # it belonged to the other rows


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


EXPORT = Export("from jsPsych", _recognise, _tidy)

"""The data of jsPsych's free-sort plugin."""

import numpy as np

from bayessim.errors import InputError
from bayessim.judgments.formats import jspsych
from bayessim.judgments.formats.jspsych import from_json
from bayessim.tables.cells import as_text, is_missing, map_distinct
from bayessim.tables.table import Table
from bayessim.wording import quote


def convert_free_sort(table: Table) -> None:
    """Each trial of the plugin is a board, and `final_locations` lists its items."""
    header = table.find("final_locations") or ""
    jspsych.set_instructions_aside(table, ~map_distinct(table[header], is_missing, bool))
    if not len(table):
        raise InputError(f"{table.source} has no board: final_locations is empty in every row.")
    jspsych.read_runs_and_times(table)
    cells = table.pop(header)
    for history in ("init_locations", "moves"):
        table.pop(history)
    boards = [from_json(cell) for cell in cells.tolist()]
    usable = np.array([isinstance(b, list) and {type(p) for p in b} == {dict} for b in boards])
    table.reject(
        ~usable,
        lambda row: f"final_locations is {quote(cells.iat[row])}, not a list of src, x and y.",
    )
    if "board" in table.columns:
        table.columns["original board"] = table.pop("board")
    run = np.zeros(len(table)) if table.run is None else table.run
    table.columns["board"] = as_text(cells.groupby([table["participant"], run]).cumcount() + 1)
    found = [(row, place) for row in np.flatnonzero(usable) for place in boards[row]]
    keys = {"item": "src", "x": "x", "y": "y"}
    columns = {n: as_text([place.get(key) for _, place in found]) for n, key in keys.items()}
    table.gathered |= {name: [header] for name in keys}
    table.spread(np.array([row for row, _ in found], dtype=int), columns)

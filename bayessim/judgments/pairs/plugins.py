"""The data of jsPsych's slider, Likert and free-sort plugins, rewritten as long tables."""

from typing import Any

import numpy as np
import pandas as pd

from bayessim.errors import InputError
from bayessim.judgments.formats import jspsych
from bayessim.judgments.formats.jspsych_responses import RESPONSE, from_json
from bayessim.judgments.pairs.rating_scale import Scale
from bayessim.judgments.reading.pair_headers import pair_headers
from bayessim.judgments.reading.signs import RATING_PLUGINS
from bayessim.tables.cells import as_text, cell_text, is_missing, map_distinct
from bayessim.tables.columns import DIRECTIONS, header_key
from bayessim.tables.markup import shown_files
from bayessim.tables.table import Table
from bayessim.wording import quote

_RESPONSE = (*RESPONSE, "responses")  # the last is that of surveys before jsPsych 6.3
_ITEMS = ("item1", "item2")


def is_rating_export(table: Table) -> bool:
    return jspsych.recognise(table) or bool(_plugin(table, RATING_PLUGINS).any())


def convert_ratings(table: Table, scale: Scale | None) -> None:
    """Keep the rows that rate a pair, with their answers in a column of their own."""
    if not table.columns.keys() >= set(_ITEMS):
        _pair_from_stimulus(table)
    named = "item1" in table.columns
    shows_pair = (
        _present(table, "item1") | _present(table, "item2") if named else _asks_pairs(table)
    )
    if not shows_pair.any():
        raise InputError(
            f"{table.source} looks like jsPsych data, but does not say which pairs were rated. "
            "Save item1 and item2 as each trial's data, or name a survey's questions as in "
            "'cat vs dog'. Map other names with read_ratings(…, columns=)."
        )
    # A fixation cross may share the data of the rating that follows it.
    rated = shows_pair & _plugin(table, RATING_PLUGINS)
    jspsych.set_instructions_aside(table, rated if rated.any() else shows_pair)
    jspsych.read_runs_and_times(table)
    if table.find(*DIRECTIONS, "rating"):
        return
    responses = table.pop(*_RESPONSE)
    name = _one_answer(table, responses) if named else _many_answers(table, responses)
    table.own_names[name] = "response"
    if scale is not None and scale.is_likert:
        _positions_to_levels(table, name, scale)


def _plugin(table: Table, pattern: str) -> np.ndarray:
    return table[table.find("trial_type") or ""].str.contains(pattern).to_numpy(dtype=bool)


def _present(table: Table, name: str) -> np.ndarray:
    """jsPsych writes null where a timeline variable has no value."""
    table.columns[name] = table[name].mask(table[name].isin(["null", "undefined"]), "")
    return ~map_distinct(table[name], is_missing, bool)


def _pair_from_stimulus(table: Table) -> None:
    def pair(cell: str) -> list[str]:
        listed = from_json(cell)
        files = (
            [cell_text(x).strip() for x in listed]
            if isinstance(listed, list)
            else shown_files(cell)
        )
        return files if len(files) == 2 else ["", ""]

    header = table.find("stimuli", "stimulus") or ""
    pairs = map_distinct(table[header], pair, object)
    if (pairs != "").any():
        table.pop(header)
        table.columns |= {name: as_text(pairs[:, i]) for i, name in enumerate(_ITEMS)}


def _questions(cell: str) -> dict[str, Any]:
    answers = from_json(cell)
    return answers if isinstance(answers, dict) else {}


def _pair_questions(responses: pd.Series) -> dict[str, tuple[str, str]]:
    return pair_headers({name: None for cell in responses.unique() for name in _questions(cell)})


def _asks_pairs(table: Table) -> np.ndarray:
    responses = table[table.find(*_RESPONSE) or ""]
    pairs = _pair_questions(responses)
    return map_distinct(responses, lambda cell: bool(pairs.keys() & _questions(cell)), bool)


def _one_answer(table: Table, responses: pd.Series) -> str:
    """A survey's response is an object by question. Its name may give the direction."""
    asked = {header_key(name) for cell in responses.unique() for name in _questions(cell)}
    known = [name for name in (*DIRECTIONS, "rating") if name in asked]
    name = known[0] if len(known) == 1 else "rating"

    def answer(cell: str) -> str:
        answers = {header_key(key): value for key, value in _questions(cell).items()}
        if len(answers) == 1 and not known:
            return cell_text(*answers.values())
        return cell_text(answers[name]) if name in answers else cell

    table.columns[name] = as_text(map_distinct(responses, answer, object))
    table.reject(
        table[name].str.startswith("{").to_numpy(dtype=bool),
        lambda row: (
            f"response is {quote(responses.iat[row])}, and nothing says which question is the "
            "rating. Give it the name similarity or dissimilarity."
        ),
    )
    return name


def _many_answers(table: Table, responses: pd.Series) -> str:
    pairs = _pair_questions(responses)
    found = [
        (row, *pairs[question], answer)
        for row, cell in enumerate(responses.tolist())
        for question, answer in _questions(cell).items()
        if question in pairs
    ]
    rows, *columns = zip(*found, strict=True)
    table.columns["page_rt_ms"] = table.pop("rt_ms")  # not the time of any one rating
    names = (*_ITEMS, "rating")
    table.spread(np.array(rows), {n: as_text(list(c)) for n, c in zip(names, columns, strict=True)})
    return "rating"


def _positions_to_levels(table: Table, name: str, scale: Scale) -> None:
    """The Likert and button plugins save a position from 0, whatever the labels said."""
    levels = {str(position): cell_text(level) for position, level in enumerate(scale.levels)}
    cells = table[name]
    counted = _plugin(table, "likert|button") & ~map_distinct(cells, is_missing, bool)
    table.reject(
        counted & ~cells.isin(list(levels)).to_numpy(dtype=bool),
        lambda row: (
            f"{table.cell(name, row)}, but jsPsych counts {len(levels)} levels from 0 to "
            f"{len(levels) - 1}. Check the levels."
        ),
    )
    table.columns[name] = cells.mask(counted, as_text(map_distinct(cells, levels.get, object)))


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
    table.spread(np.array([row for row, _ in found], dtype=int), columns)

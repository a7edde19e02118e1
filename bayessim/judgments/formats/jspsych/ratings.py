"""Ratings in jsPsych's data: sliders, Likert surveys, buttons and keys."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayessim.errors import InputError
from bayessim.judgments.columns import DIRECTIONS
from bayessim.judgments.formats import jspsych
from bayessim.judgments.formats.jspsych import RESPONSE, from_json, plugin_rows
from bayessim.judgments.pair_headers import Pairs, pair_families, the_ratings
from bayessim.tables.cells import as_text, cell_text, header_key, is_missing, map_distinct
from bayessim.tables.markup import shown_files
from bayessim.tables.table import Table
from bayessim.tables.unclear import Reading, Unclear
from bayessim.wording import quote_some

_ITEMS = ("item1", "item2")


def holds_ratings(table: Table) -> bool:
    return bool(plugin_rows(table, "slider|likert").any())


def convert(table: Table, question: Any) -> None:
    """Keep the rows that show a pair, with their answers in a column of their own.

    `question` is the one that the user has picked among a survey's, if any.
    """
    if not table.columns.keys() >= set(_ITEMS):
        _pair_from_stimulus(table)
    pairs = {} if "item1" in table.columns else _pair_questions(table, question)
    if pairs:
        responses = table[table.find(*RESPONSE) or ""]
        shows_pair = map_distinct(responses, lambda x: bool(pairs.keys() & _questions(x)), bool)
    else:
        shows_pair = _present(table, "item1") | _present(table, "item2")
    if not shows_pair.any():
        raise InputError(
            f"{table.source} looks like jsPsych data, but does not say which pairs were rated. "
            "Save item1 and item2 as each trial's data, or name a survey's questions as in "
            "'cat vs dog'. Map other names with read_ratings(…, columns=)."
        )
    jspsych.set_instructions_aside(table, shows_pair)
    jspsych.read_runs_and_times(table)
    if table.find(*DIRECTIONS, "rating"):
        return
    header = table.own_name(table.find(*RESPONSE) or "response")
    responses = table.pop(*RESPONSE)
    name = _many_answers(table, responses, pairs) if pairs else _one(table, responses, question)
    table.own_names[name] = header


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
        table.gathered |= {name: [header] for name in _ITEMS}
        table.columns |= {name: as_text(pairs[:, i]) for i, name in enumerate(_ITEMS)}


def _questions(cell: str) -> dict[str, Any]:
    answers = from_json(cell)
    return answers if isinstance(answers, dict) else {}


def _pair_questions(table: Table, question: Any) -> Pairs:
    responses = table[table.find(*RESPONSE) or ""]
    families = pair_families({x: None for cell in responses.unique() for x in _questions(cell)})
    families = [family for family in families if family.sure]
    return the_ratings(families, table, question).pairs if families else {}


def _one(table: Table, responses: pd.Series, question: Any) -> str:
    """A survey's response is an object by question. Its name may give the direction."""
    asked = {header_key(x): x for cell in responses.unique() for x in _questions(cell)}
    known = [name for name in (*DIRECTIONS, "rating") if name in asked]
    if question is not None and header_key(str(question)) in asked:
        table.confirmed.add("question")
        known = [header_key(str(question))]
    if len(known) != 1 and len(asked) > 1:
        raise Unclear(
            f"{table.source}: each pair has answers to {quote_some(asked.values())}, and nothing "
            "says which is the rating.",
            [Reading(f"it is {x!r}", {"where": {"question": x}}) for x in asked.values()],
        )
    key = known[0] if known else next(iter(asked), "")

    def answer(cell: str) -> str:
        answers = {header_key(name): value for name, value in _questions(cell).items()}
        return cell_text(answers.get(key)) if answers else cell

    name = key if key in DIRECTIONS else "rating"
    table.columns[name] = as_text(map_distinct(responses, answer, object))
    other = map_distinct(responses, lambda x: bool(_questions(x)) and not _asks(x, key), bool)
    table.set_aside(other, "answer to another question")
    return name


def _asks(cell: str, key: str) -> bool:
    return key in map(header_key, _questions(cell))


def _many_answers(table: Table, responses: pd.Series, pairs: Pairs) -> str:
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


def positions_to_levels(table: Table, name: str, stated: Sequence[float]) -> None:
    """The Likert and button plugins save a position from 0, whatever the labels said."""
    levels = {str(position): cell_text(level) for position, level in enumerate(stated)}
    cells = table[name]
    counted = (
        (table.own_name(name) in RESPONSE)
        & plugin_rows(table, "likert|button")
        & ~map_distinct(cells, is_missing, bool)
    )
    table.reject(
        counted & ~cells.isin(list(levels)).to_numpy(dtype=bool),
        lambda row: (
            f"{table.cell(name, row)}, but jsPsych counts {len(levels)} levels from 0 to "
            f"{len(levels) - 1}. Check the levels."
        ),
    )
    table.columns[name] = cells.mask(counted, as_text(map_distinct(cells, levels.get, object)))

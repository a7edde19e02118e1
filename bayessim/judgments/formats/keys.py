"""Answers that were recorded as a key, a position or a side, and not as a label."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayessim.errors import InputError
from bayessim.judgments.base import mending
from bayessim.judgments.columns import ANSWERS, ITEMS, REFERENCES, trial_column
from bayessim.tables import labels
from bayessim.tables.cells import cell_text, header_key, is_missing, map_distinct
from bayessim.tables.table import Table
from bayessim.tables.unclear import Reading, Unclear
from bayessim.wording import quote_some

type Keys = Mapping[str, int]  # each answer's text, without case, and the position that it means

ADVICE = (
    "Say what each means, as in read_trials(…, keys={'f': 'ref1', 'j': 'ref2'}) "
    "(--key f=ref1 --key j=ref2)."
)
_POSITIONS = {name: i for names in (REFERENCES, ITEMS) for i, name in enumerate(names)}


def checked_keys(keys: Any) -> Keys:
    if not isinstance(keys, Mapping | None):
        raise InputError(f"keys must be a dict such as {{'f': 'ref1', 'j': 'ref2'}}, not {keys!r}.")
    positions: dict[str, int] = {}
    for key, meaning in (keys or {}).items():
        position = _POSITIONS.get(trial_column(str(meaning)) or "")
        if position is None:
            raise InputError(
                f"The key {key!r} is said to mean {meaning!r}. Name the column of the option that "
                "it selects: ref1 to ref8, or item1 to item3."
            )
        if positions.setdefault(cell_text(key).strip().casefold(), position) != position:
            raise InputError(f"The key {key!r} has two meanings. Letter case does not count.")
    return positions


def name_answers(table: Table, keys: Keys) -> None:
    """Replace keys and sides in the answer columns by the labels that they select."""
    names = [name for name in ANSWERS if name in table.columns]
    answers = [a for a in labels.distinct_labels(table[n] for n in names) if not is_missing(a)]
    if not answers:
        return
    stimuli = mending.stimuli_of(table)
    if not keys and set(answers) & set(stimuli):
        return
    for name in names:
        options = ITEMS if name == "odd" else REFERENCES
        meanings = keys or _sides(table, options)
        position = _positions(table[name], meanings)
        if keys:  # a key that is also a label must not pass for one
            _reject_other_keys(table, name, position < 0, keys)
        for place, option in enumerate(options):
            selects = (position == place) & table.filled(option)
            table.columns[name] = table[name].mask(selects, table[option])
            position[selects] = -1
        if keys:
            _reject_other_keys(table, name, position >= 0, keys)
    # Numbers such as 3.0 beside 3 are mended later.
    named = labels.distinct_labels(table[name] for name in names)
    plain = set(map(labels.plain_spelling, stimuli))
    if not keys and len(table) > 1 and plain.isdisjoint(map(labels.plain_spelling, named)):
        raise Unclear(
            f"{table.source}: the answers {quote_some(answers, 4)} name no stimulus. Write the "
            f"selected labels, unless these are keys or positions. {ADVICE}",
            key_readings(table, answers),
        )


def key_readings(table: Table, answers: Iterable[str]) -> Iterator[Reading]:
    """The keys in their own order, and for two also the reverse."""
    keys = sorted(answer for answer in set(answers) if not is_missing(answer))
    options = ITEMS if table.filled(*ITEMS).any() else REFERENCES
    if len(keys) <= sum(table.filled(name).any() for name in options):
        for order in [keys, keys[::-1]][: 1 + (len(keys) == 2)]:
            meanings = dict(zip(order, options, strict=False))
            said = " and ".join(f"{key!r} selects {name}" for key, name in meanings.items())
            yield Reading(said, {"keys": meanings})


def _positions(answers: pd.Series, meanings: Keys) -> np.ndarray:
    return map_distinct(answers, lambda answer: meanings.get(answer.casefold(), -1), int)


def _reject_other_keys(table: Table, name: str, rows: np.ndarray, keys: Keys) -> None:
    table.reject(
        rows & ~map_distinct(table[name], is_missing, bool),
        lambda row: f"{table.cell(name, row)}, {unknown_key(keys)}",
    )


def unknown_key(keys: Keys) -> str:
    return f"which selects none of the trial's options. The keys given are {quote_some(keys, 8)}."


def _sides(table: Table, options: tuple[str, ...]) -> Keys:
    """The words that need no explaining. Options stand from left to right."""
    meanings = {name: i for i, name in enumerate(options)}
    shown = [name for name in options if table.filled(name).any()]
    if len(shown) in (2, 3):
        sides = ["left", "right"] if len(shown) == 2 else ["left", "middle", "right"]
        own = pd.Series([header_key(table.own_names.get(name, name)) for name in shown])
        for i, side in enumerate(sides):
            said = np.flatnonzero(own.str.contains(side))  # as with columns={"right": "ref1"}
            meanings[side] = int(said[0]) if len(said) == 1 else i
    return meanings

"""From jsPsych's `response`, which is a position, a list of positions or a key, to labels."""

import numpy as np

from bayessim.judgments.base import mending
from bayessim.judgments.columns import ANSWERS, CHOICES, ITEMS, PAIR_ANSWERS, REFERENCES
from bayessim.judgments.formats.jspsych import RESPONSE, from_json
from bayessim.judgments.formats.keys import ADVICE, Keys, key_readings, unknown_key
from bayessim.tables import labels
from bayessim.tables.cells import cell_text, decode, is_filled, is_missing, map_distinct
from bayessim.tables.table import Table
from bayessim.tables.unclear import Unclear
from bayessim.wording import quote, quote_some

_WIDTH = len(REFERENCES)
_AS_POSITIONS = {str(position): position for position in range(_WIDTH + 1)}
_CATCH_TRIALS_NEEDED = 5


def _positions(text: str, keys: Keys) -> list[int]:
    """A response as option positions padded with -1; all -1 if it is anything else."""
    value = from_json(text)
    items = [cell_text(item).casefold() for item in (value if isinstance(value, list) else [value])]
    if len(items) > _WIDTH or not set(items) <= keys.keys():
        items = []
    return [*(keys[item] for item in items), *[-1] * (_WIDTH - len(items))]


def _key_presses(table: Table, header: str) -> np.ndarray:
    """The rows whose response is a key. The keyboard plugins record it as text, such as "1"."""
    pressed = table[table.find("trial_type") or ""].str.contains("keyboard").to_numpy(dtype=bool)
    pressed = pressed & ~map_distinct(table[header], lambda t: is_missing(t) or t[0] == "[", bool)
    own = table.own_names.get(header, header)
    if table.records is not None and own in table.records:
        values = table.records[own].loc[table.places]
        pressed &= np.array([isinstance(value, str) for value in values], dtype=bool)
    return pressed


def _catch_trials_agree(query: np.ndarray, options: np.ndarray, chosen: np.ndarray) -> bool:
    """Whether, with two options, reading the responses as positions finds the query's copy."""
    catch = (options == query[:, None]).any(axis=1) & (query >= 0)
    if catch.sum() < _CATCH_TRIALS_NEEDED or (options[:, 2:] >= 0).any():
        return False
    return bool((chosen == query)[catch].mean() >= 0.8)


def read_responses(table: Table, keys: Keys) -> None:
    """Fill the answer columns from `response`, in rows that do not name their answer."""
    header = table.find(*RESPONSE) or ""
    pressed, responses = _key_presses(table, header), table.pop(header)
    odd = table.filled(*ITEMS)
    table.gathered["odd" if odd.all() else "choice1"] = [table.own_name(header)]
    stimuli = mending.stimuli_of(table)
    options = labels.encode(table, REFERENCES, stimuli)
    options[odd, :3] = labels.encode(table, ITEMS, stimuli)[odd]
    positions = map_distinct(responses, lambda r: _positions(r, keys or _AS_POSITIONS), np.int8)
    positions = positions.reshape(-1, _WIDTH)
    padded = np.pad(options, ((0, 0), (0, 1)), constant_values=-1)
    chosen = np.take_along_axis(padded, positions, axis=1)
    # A quadruple's response does not say whether the pair was the more or the less similar.
    needed = ~table.filled(*ANSWERS, *PAIR_ANSWERS, "item4")
    query = labels.encode(table, ["query"], stimuli)[:, 0]
    pressed &= needed
    if pressed.any() and not keys and not _catch_trials_agree(query, options, chosen[:, 0]):
        raise Unclear(
            f"{table.where(int(pressed.argmax()))}: the responses come from a keyboard, and "
            "nothing says which option the keys "
            f"{quote_some(sorted(set(responses[pressed])))} select. {ADVICE}",
            key_readings(table, responses[pressed]),
        )
    beyond = (positions == (options >= 0).sum(axis=1)[:, None]).any(axis=1) & needed
    if not keys and beyond.sum() > 1 and not (positions == 0).any():
        # Skipping these rows would leave every other answer off by one.
        row = int(beyond.argmax())
        raise Unclear(
            f"{table.where(row)}: response is {quote(responses.iat[row])}, and no response is 0. "
            f"Positions count from 0, so these may be keys, or count from 1. {ADVICE}",
            key_readings(table, responses[needed]),
        )
    if not needed.all():
        table.columns["response"] = responses
    table.reject(
        needed & map_distinct(responses, lambda text: is_missing(text) or text == "[]", bool),
        "response is empty, so the trial timed out or was not answered. Remove the row.",
    )
    wrong = (positions[:, 0] < 0) | ((positions >= 0) & (chosen < 0)).any(axis=1)
    table.reject(
        needed & wrong & bool(keys),
        lambda row: f"response is {quote(responses.iat[row])}, {unknown_key(keys)}",
    )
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

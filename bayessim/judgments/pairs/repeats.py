"""Pairs that one person seems to have judged twice: a mirror image, or two different questions."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from bayessim.judgments.columns import names_occasions, names_people
from bayessim.judgments.pairs.ranges import SURE, differ_in_range, differ_in_unit
from bayessim.tables.cells import header_key, header_words
from bayessim.tables.table import Table
from bayessim.tables.unclear import Reading, Unclear
from bayessim.wording import quote, quote_some

NTH = "nth_answer"  # what where= calls the count of a person's answers to one pair
_MOST_QUESTIONS = 6
_ASKING = {"question", "prompt", "measure", "variable", "dimension", "attribute", "scale", "task"}
_ASKING |= {"type", "judgment", "judgement", "instruction", "instructions", "screen", "stimulus"}
_ORDERS = {"order", "side", "swapped", "reversed", "flipped"}
_OTHER_ANSWERS = r"(?i)confiden|\bconf\b|\bsure|certain|familiar|difficult|liking|prefer|^rt$"


def _people(table: Table) -> np.ndarray:
    person, group = (pd.factorize(table[name])[0] for name in ("participant", "group"))
    return pd.factorize(person * (group.max(initial=0) + 1) + group)[0]


def pair_keys(table: Table, shown: np.ndarray) -> np.ndarray:
    """One number for each person and pair, in either order."""
    low, high = np.sort(shown, axis=1).astype(np.int64).T + 1
    return pd.factorize((_people(table) << 32) + (low << 16) + high)[0]


def _nth(*keys: np.ndarray) -> np.ndarray:
    """How many earlier rows have the same keys, which are codes from 0."""
    key, places = keys[0].astype(np.int64), np.arange(len(keys[0]))
    for other in keys[1:]:
        key = key * (int(other.max(initial=0)) + 1) + other
    order = np.argsort(key, kind="stable")
    starts = np.diff(key[order], prepend=-1) != 0
    count = np.empty_like(places)
    count[order] = places - np.maximum.accumulate(np.where(starts, places, 0))
    return count


def mirrored(
    table: Table, shown: np.ndarray, values: np.ndarray, pair: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that only repeat another in the other order, and the few among them that differ.

    People do give a pair the same rating twice, but not to nine pairs in ten.
    """
    copies, unequal = np.zeros((2, len(table)), dtype=bool)
    turned = shown[:, 0] > shown[:, 1]
    rows = np.flatnonzero(~table.bad & (shown[:, 0] != shown[:, 1]))
    rows = rows[pd.Series(pair[rows]).duplicated(keep=False).to_numpy()]
    if not len(rows):
        return copies, unequal
    # Two ratings that each took their own time were both made.
    alike = pair[rows]
    for codes in (
        pd.factorize(values[rows], use_na_sentinel=False)[0],
        pd.factorize(table["rt_ms"])[0][rows],
    ):
        alike = pd.factorize(alike * (codes.max() + 1) + codes)[0]
    equal = _nth(alike, _nth(alike, turned[rows])) > 0
    twice = _nth(pair[rows], _nth(pair[rows], turned[rows])) > 0
    everyone = _people(table)
    who, size = everyone[rows], everyone.max() + 1
    same, both = (np.bincount(who, x, size) for x in (equal, twice))
    judged = np.bincount(everyone[shown[:, 0] != shown[:, 1]], minlength=size)
    # A few pairs shown again, to check reliability, are no mirror image.
    whole = (both > 0) & (table.from_matrix | ((3 * both >= judged) & (both > 2)))
    slips = both[whole].sum() - same[whole].sum()
    if slips > (max(1, 0.1 * both[whole].sum()) if same[whole].sum() > 4 else 0):
        varied = pd.Series(values[rows]).groupby(who).nunique().reindex(range(size)).to_numpy() > 2
        whole &= (same == both) & (same >= 10) & varied
    copies[rows] = equal & whole[who]
    unequal[rows] = twice & ~equal & whole[who] & (same < both)[who]
    return copies, unequal


def nth_answers(pair: np.ndarray) -> np.ndarray:
    return _nth(pair) + 1


def refuse_two_questions(
    table: Table, values: np.ndarray, pair: np.ndarray, used: Collection[str]
) -> None:
    """A rating and, say, a confidence in it must not be pooled as two ratings."""
    repeated = np.bincount(pair)[pair] > 1
    screens = [header for name in table.screens or () if (header := table.find(name))]
    if not repeated.any() and not screens:
        return
    follows = np.flatnonzero(pair[1:] == pair[:-1])
    in_a_row = repeated.mean() > 0.5 and len(follows) >= 0.4 * repeated.sum()
    explained, doubtful, is_prompted = NTH in table.confirmed, [], False
    for name, cells in table.columns.items():
        if name in used or name in table.gathered or (count := cells.nunique()) < 2:
            continue
        if count > _MOST_QUESTIONS:
            # A prompt that names the stimuli is another in each row.
            is_prompted |= repeated.mean() > 0.5 and 0.25 < _asks_more(cells).mean() < 0.75
            continue
        level = pd.factorize(cells)[0]
        parts = np.bincount(pair, _nth(pair, level) == 0)[pair] > 1
        parts_them = parts.sum() > max(2, 0.8 * repeated.sum())
        if not parts_them and name not in screens:
            continue
        if table.confirmed & {name, table.own_name(name)}:
            return
        sets = [values[level == code] for code in range(level.max() + 1)]
        could_ask = not names_people(name, cells) and (
            parts_them or header_key(name) == "trialtype"
        )
        asks_more = parts_them and 0 < _asks_more(cells).mean() < 1
        if could_ask and (asks_more or differ_in_range(sets, SURE)):
            doubtful.append(name)
        elif parts_them and (
            names_occasions(name) or names_people(name, cells) or header_words(name) & _ORDERS
        ):
            explained = True
        elif parts_them and (
            name in screens
            or in_a_row
            or header_words(name) & _ASKING
            or _asks_more(cells).any()
            or _unrelated(values, pair, level)
        ):
            doubtful.append(name)
    if doubtful:
        name = max(doubtful, key=lambda name: _asks_more(table[name]).any())
        levels = table[name].unique().tolist()
        raise _two_answers(table, table.own_name(name), levels, f"{quote(name)} is")
    if not explained and repeated.mean() > 0.5 and np.bincount(pair).max() <= _MOST_QUESTIONS:
        nth = _nth(pair)
        named = table.filled("participant").any() or table.screens is not None
        sets, places = [values[repeated & (nth == x)] for x in (0, 1)], range(1, nth.max() + 2)
        if table.from_matrix and differ_in_unit(sets) and differ_in_range(sets, SURE):
            words = "the triangle (1 for the upper, 2 for the lower) is"
            raise _two_answers(table, NTH, list(places), words)
        if is_prompted or (
            named
            and (
                differ_in_range(sets, SURE)
                or (in_a_row and (table.screens is not None or _unrelated(values, pair, nth)))
            )
        ):
            raise _two_answers(table, NTH, list(places), "the place among them is")


def _asks_more(cells: pd.Series) -> np.ndarray:
    """Which cells speak of something other than similarity."""
    return cells.str.contains(_OTHER_ANSWERS).to_numpy(dtype=bool)


def _unrelated(values: np.ndarray, pair: np.ndarray, level: np.ndarray) -> bool:
    """Whether two sets of answers clearly agree less than ratings that are made again do."""
    both = pd.Series(values).groupby([pair, level]).mean().unstack().iloc[:, :2].dropna()
    if len(both) < 10 or both.shape[1] < 2 or not (both.std() > 0).all():
        return False
    return bool(both.corr().iat[0, 1] + 1 / np.sqrt(len(both)) < 0.3)


def _two_answers(table: Table, name: str, levels: list[Any], words: str) -> Unclear:
    return Unclear(
        f"{table.source}: pairs have two answers or more, which may be to different questions, "
        f"such as a rating and a confidence. Of these answers, {words} "
        f"{quote_some(map(str, levels))}.",
        [
            *(Reading(f"the ratings are {x!r}", {"where": {name: x}}) for x in levels),
            Reading("all are ratings on one scale", {"where": {name: levels}}),
        ],
    )

"""Telling whether sets of values that were given apart can be on one scale."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayessim.tables.table import Table
from bayessim.tables.unclear import Reading, Unclear
from bayessim.wording import quote_some

SURE = 1e-4  # one table is seldom on two scales
_MOST_STUDIES = 6


class DifferentScales(Unclear):
    """`apart` holds the positions of the sources that differ from the rest."""

    def __init__(self, message: str, apart: Sequence[int], readings: Sequence[Reading]) -> None:
        super().__init__(message, readings)
        self.apart = list(apart)


def differ_in_range(
    sets: Sequence[np.ndarray], risk: float = 0.1, personal: Collection[int] = ()
) -> list[int]:
    """The positions of sets that stop short of the others' end by more than chance; or none.

    `personal` are those of one person or group, whose own habit may be to avoid an end.
    """
    filled = {i: own for i, values in enumerate(sets) if len(own := values[np.isfinite(values)])}
    if len(filled) < 2:
        return []
    every = np.concatenate(list(filled.values()))
    if not (span := np.ptp(every)):
        return []
    stepped = {i for i, own in filled.items() if (own % 1 == 0).all()}
    is_likert = len(stepped) == len(filled) and span <= 20
    for sign in (1, -1):
        ends = {i: (sign * own).max() for i, own in filled.items()}
        top = max(ends.values())
        for end in sorted(set(ends.values()) - {top}):
            short = [i for i in filled if ends[i] <= end]
            own = sign * np.concatenate([filled[i] for i in short])
            rest = sign * np.concatenate([filled[i] for i in filled if ends[i] > end])
            # Among many people, one or two will shy away from an end of the scale.
            few = len(short) <= len(filled) / 4
            # As 0 to 6 is beside 1 to 7.
            shifted = is_likert and own.min() < rest.min() and min(len(own), len(rest)) > 4
            far = top - end >= (2 if is_likert else span * (0.45 if few else 0.3))
            is_habit = is_likert and all(i in personal for i in short)
            if is_habit and not _share_ends({i: sign * x for i, x in filled.items()}, short, far):
                continue
            chance = len(own) * math.log(max(np.mean(rest <= end), 1 / (len(rest) + 1)))
            if shifted:
                chance += len(rest) * math.log(max(np.mean(own >= rest.min()), 1 / (len(own) + 1)))
            chance += math.log(math.comb(len(filled), len(short))) - math.log(2)
            if (far or shifted) and chance < math.log(risk if far else risk / 5):
                return short
            if is_likert and not (few or is_habit) and chance < math.log(risk / 100):
                return short
    # Whole numbers beside a slider that has the same ends.
    fine = [own for i, own in filled.items() if i not in stepped and np.mean(own % 0.5 != 0) > 0.8]
    return sorted(stepped) if fine and sum(len(filled[i]) for i in stepped) >= 10 else []


def _share_ends(sets: Mapping[int, np.ndarray], short: Sequence[int], far: bool) -> bool:
    """Habits give people all sorts of ranges, and two scales give them two."""
    ranges = {i: (own.min(), own.max()) for i, own in sets.items()}
    sides = [[x for i, x in ranges.items() if (i in short) == side] for side in (True, False)]
    wholes = [(min(a for a, _ in side), max(b for _, b in side)) for side in sides]
    (low, end), (other_low, top) = wholes
    if not far and end - low != top - other_low:
        return False
    alike = sides[0].count(wholes[0])
    between = sum(end < b < top for _, b in sides[1])
    return (
        alike > len(short) / 2
        and alike > between
        and (alike > 1 or len(sets) < 5)
        and (far or sides[1].count(wholes[1]) > len(sides[1]) / 2)
    )


def differ_in_unit(sets: Sequence[np.ndarray]) -> list[int]:
    """The same for means, whose range no scale fixes: only a gross difference counts."""
    spans = {i: (own.min(), own.max()) for i, own in enumerate(sets) if len(own) > 2}
    if not spans:
        return []
    low, high = max(spans.values(), key=lambda span: span[1] - span[0])
    return [i for i, (a, b) in spans.items() if 3 * (b - a) < high - low or b < low or a > high]


def refuse_scales_within(
    table: Table, values: np.ndarray, column: str, one_scale: Mapping[str, Any]
) -> None:
    """Two studies are often put into one table. `one_scale` is the option that joins them."""
    for name, levels in _people_apart(table, values, column):
        own, inside = table.own_name(name), table[name].isin(levels).to_numpy(dtype=bool)
        sides = [levels, table[name][~inside].unique().tolist()]
        words = [f"{own} {quote_some(side)}" for side in sides]
        sets = [values[rows & ~table.bad] for rows in (inside, ~inside)]
        raise Unclear(
            f"{table.source} seems to hold ratings on different scales: "
            f"{describe(words, sets, [0])}. Read each alone, and give the model a list of them.",
            [
                *(
                    Reading(f"you want {x}", {"where": {own: y}})
                    for x, y in zip(words, sides, strict=True)
                ),
                Reading("everybody did see one scale", one_scale),
            ],
        )


def _people_apart(table: Table, values: np.ndarray, column: str) -> Iterator[tuple[str, list[str]]]:
    """A column that divides the people, and those of its values whose scale is another."""
    good = ~table.bad
    person, people = pd.factorize(table["participant"][good])
    if len(people) < 2:
        return
    values, first = values[good], np.unique(person, return_index=True)[1]
    for name in (name for name in table.columns if name not in (column, "participant")):
        if not 1 < table[name][good].iloc[first].nunique() <= _MOST_STUDIES:
            continue
        level, levels = pd.factorize(table[name][good])
        # One or two people may well keep away from an end.
        if (level != level[first][person]).any() or np.bincount(level[first]).min() < 3:
            continue
        sets = [values[level == x] for x in range(len(levels))]
        if apart := differ_in_range(sets, SURE, personal=range(len(sets))):
            yield name, levels[apart].tolist()
    # With no such column, only a gross difference shows, as of 1 to 7 beside 0 to 100.
    own = pd.Series(np.abs(values)).groupby(person)
    if not (low := own.max() < own.max().max() / 8).any():
        return
    low &= (own.max() < own.quantile(0.75).max() / 4) & (own.nunique() > 3) & (own.size() >= 10)
    if low.mean() >= 0.2 and "participant" in table.own_names:
        yield "participant", people[low.to_numpy()].tolist()


def describe(sources: Sequence[str], sets: Sequence[np.ndarray], apart: Sequence[int]) -> str:
    """Such as "a.csv runs from 1 to 5, and b.csv from 1 to 7"."""
    sides = []
    for own in (apart, [i for i in range(len(sets)) if i not in apart]):
        values = np.concatenate([sets[i] for i in own])
        more = f" (and {len(own) - 1} more)" if len(own) > 1 else ""
        steps = "" if (values % 1 == 0).all() else ", with fractions"
        sides.append(
            f"{sources[own[0]]}{more} runs from {values.min():g} to {values.max():g}{steps}"
        )
    return ", but ".join(sides)

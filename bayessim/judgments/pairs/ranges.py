"""Telling whether sets of values that were given apart can be on one scale."""

import math
from collections.abc import Sequence

import numpy as np

from bayessim.tables.unclear import Reading, Unclear


class DifferentScales(Unclear):
    """`apart` holds the positions of the sources that differ from the rest."""

    def __init__(self, message: str, apart: Sequence[int], readings: Sequence[Reading]) -> None:
        super().__init__(message, readings)
        self.apart = list(apart)


def differ_in_range(sets: Sequence[np.ndarray], risk: float = 0.1) -> list[int]:
    """The positions of sets that stop short of the others' end by more than chance; or none."""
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
            chance = len(own) * math.log(max(np.mean(rest <= end), 1 / (len(rest) + 1)))
            if shifted:
                chance += len(rest) * math.log(max(np.mean(own >= rest.min()), 1 / (len(own) + 1)))
            chance += math.log(math.comb(len(filled), len(short))) - math.log(2)
            if (far or shifted) and chance < math.log(risk if far else risk / 5):
                return short
            if is_likert and not few and chance < math.log(risk / 100):
                return short
    # Whole numbers beside a slider that has the same ends.
    fine = [own for i, own in filled.items() if i not in stepped and np.mean(own % 0.5 != 0) > 0.8]
    return sorted(stepped) if fine and sum(len(filled[i]) for i in stepped) >= 10 else []


def differ_in_unit(sets: Sequence[np.ndarray]) -> list[int]:
    """The same for means, whose range no scale fixes: only a gross difference counts."""
    spans = {i: (own.min(), own.max()) for i, own in enumerate(sets) if len(own) > 2}
    if not spans:
        return []
    low, high = max(spans.values(), key=lambda span: span[1] - span[0])
    return [i for i, (a, b) in spans.items() if 3 * (b - a) < high - low or b < low or a > high]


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

"""The scale on which pairs were rated: as the user states it, or as the ratings show it."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from bayessim.arguments import is_number
from bayessim.errors import InputError, warn
from bayessim.judgments.pairs.ranges import differ_in_range
from bayessim.tables.unclear import Reading, Unclear

MOST_INFERRED_LEVELS = 21
MOST_LEVELS = 101
_USUAL_LEVELS = 11
_REPEATS = 3  # ratings for each distinct value, from which the values look like set levels
_STATE_IT = (
    "State the scale, as in levels=range(1, 8) (--levels 1:7) or slider=(0, 100) (--slider 0:100)."
)


@dataclass(frozen=True)
class Scale:
    """A Likert scale with its ordered `levels`, or a slider, which has none."""

    low: float
    high: float
    levels: tuple[float, ...] = ()
    stated: bool = field(default=False, compare=False)

    @property
    def is_likert(self) -> bool:
        return bool(self.levels)

    def holds(self, values: np.ndarray) -> np.ndarray:
        if self.is_likert:
            return np.isin(values, self.levels)
        return (self.low <= values) & (values <= self.high)

    def __str__(self) -> str:
        kind = f"Likert, {len(self.levels)} levels" if self.is_likert else "slider"
        return f"{kind} from {self.low:g} to {self.high:g}"


def likert(levels: Iterable[float], stated: bool = False) -> Scale:
    ordered = tuple(map(float, levels))
    return Scale(ordered[0], ordered[-1], ordered, stated)


def stated_scale(
    levels: Iterable[float] | Iterable[str] | None, slider: Sequence[float] | None
) -> tuple[Scale | None, dict[str, float]]:
    """The scale, if either is given, and the number of each level that is a word."""
    if levels is not None and slider is not None:
        raise InputError("Give levels for a Likert scale or slider for a slider, not both.")
    if slider is not None:
        ends = list(slider) if isinstance(slider, Iterable) else []
        if len(ends) != 2 or not all(map(is_number, ends)) or ends[0] >= ends[1]:
            raise InputError(f"slider is {slider!r}. Give its two ends, such as (0, 100).")
        return Scale(float(ends[0]), float(ends[1]), stated=True), {}
    if levels is None:
        return None, {}
    in_order = isinstance(levels, Iterable) and not isinstance(levels, str | Set | Mapping)
    given: list = (
        [x for x, _ in zip(levels, range(MOST_LEVELS + 1), strict=False)] if in_order else []
    )
    words = {x.strip().casefold(): float(i) for i, x in enumerate(given, 1) if isinstance(x, str)}
    numbers = list(words.values()) if len(words) == len(given) else given
    if not (
        2 <= len(numbers) <= MOST_LEVELS
        and all(map(is_number, numbers))
        and all(a < b for a, b in pairwise(numbers))
    ):
        raise InputError(
            f"levels is {levels!r}. List all 2 to {MOST_LEVELS} levels of the scale from the "
            "lowest up, as numbers such as range(1, 8), or as words."
        )
    return likert(numbers, stated=True), words


def inferred_scale(values: np.ndarray, source: str, doubt: bool = False) -> Scale:
    """A few evenly spaced values are a Likert scale, and many values are a slider.

    With `doubt`, an end that stands apart from the rest is refused, since it may be a code.
    """
    distinct = np.unique(values)
    if len(distinct) < 2:
        raise InputError(f"{source}: every rating is {distinct[0]:g}. {_STATE_IT}")
    repeated = len(values) >= _REPEATS * len(distinct)
    if len(distinct) <= MOST_INFERRED_LEVELS:
        if levels := _even_levels(distinct, repeated):
            if doubt and len(values) >= 10 * len(levels):
                _check_ends(values, distinct, 1.5 * (levels[1] - levels[0]), source)
            return likert(levels)
        if repeated:
            _check_ends(values, distinct, None if doubt else np.inf, source)
            raise Unclear(
                f"{source}: the ratings take only the values {_numbers(distinct)}, which are not "
                "evenly spaced, so the scale is unclear. One may be a code for a missing answer. "
                f"{_STATE_IT}",
                [Reading("the scale runs from the lowest to the highest", whole_range(values))],
            )
    if doubt and len(distinct) > 5:
        _check_ends(values, distinct, None, source)
    return Scale(float(distinct[0]), float(distinct[-1]))


def _even_levels(distinct: np.ndarray, repeated: bool) -> list[float]:
    gaps, span = np.diff(distinct), distinct[-1] - distinct[0]
    # The tolerance is for thirds that were rounded to 0.33 and 0.67.
    if np.allclose(gaps, gaps.mean(), rtol=0.05, atol=0) and repeated and len(gaps) > 1:
        return distinct.tolist()
    for step in (1.0, 0.5):
        count = span / step + 1
        usual = step == 1 and count <= _USUAL_LEVELS and not (0 <= distinct[0] < distinct[-1] < 1)
        mostly_used = count <= min(MOST_INFERRED_LEVELS, 1.5 * len(distinct))
        if (distinct % step == 0).all() and (usual or (mostly_used and repeated)):
            return (distinct[0] + step * np.arange(count)).tolist()
    return []


def _check_ends(values: np.ndarray, distinct: np.ndarray, most: float | None, source: str) -> None:
    """`most` is the widest gap allowed between an end and the rest; by default, their range."""
    for end, rest in ((distinct[0], distinct[1:]), (distinct[-1], distinct[:-1])):
        if len(rest) > 2 and np.abs(rest - end).min() > (most or np.ptp(rest)):
            raise Unclear(
                f"{source}: {end:g} lies apart from all other ratings, which run from {rest[0]:g} "
                f"to {rest[-1]:g}. It may be a code for a missing answer. {_STATE_IT}",
                [
                    Reading("it means that there is no answer", {"missing": [_plain(end)]}),
                    Reading("the scale goes that far", whole_range(values)),
                ],
            )


def _plain(value: float) -> float:
    return int(value) if value % 1 == 0 else float(value)


def whole_range(values: np.ndarray) -> dict[str, Any]:
    """The option that states a scale from the lowest of these ratings to the highest."""
    low, high = _plain(values.min()), _plain(values.max())
    if (values % 1 == 0).all() and high - low < MOST_INFERRED_LEVELS:
        return {"levels": range(int(low), int(high) + 1)}
    return {"slider": (low, high)}


def _numbers(values: Iterable[float]) -> str:
    return ", ".join(f"{value:g}" for value in values)


def joined_scale(scales: Sequence[Scale], sets: Sequence[np.ndarray], personal: Set[int]) -> Scale:
    """One scale for sets of ratings that were read apart. `personal` are those of one person."""
    stated, values = {scale for scale in scales if scale.stated}, np.concatenate(sets)
    if len(set(scales)) == 1:
        return stated.pop() if stated else scales[0]
    if not differ_in_range(sets, personal=personal):
        if len(stated) == 1 and (scale := next(iter(stated))).holds(values).all():
            return scale
        if not stated and len({scale.is_likert for scale in scales}) == 1:
            scale = inferred_scale(values, "The joined table")
            warn(f"Ratings whose ranges may differ by chance were joined as {scale}. {_STATE_IT}")
            return scale
    raise InputError(
        f"These ratings are on different scales: {'; '.join(dict.fromkeys(map(str, scales)))}. "
        "Give the model a list of them, so that each gets a link of its own. If people saw one "
        "scale, state it for each."
    )

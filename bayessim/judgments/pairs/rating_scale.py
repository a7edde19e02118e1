"""The scale on which pairs were rated: as the user states it, or as the ratings show it."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from bayessim.arguments import is_number
from bayessim.errors import InputError, warn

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


def inferred_scale(values: np.ndarray, source: str) -> Scale:
    """A few evenly spaced values are a Likert scale, and many values are a slider."""
    distinct = np.unique(values)
    if len(distinct) < 2:
        raise InputError(f"{source}: every rating is {distinct[0]:g}. {_STATE_IT}")
    repeated = len(values) >= _REPEATS * len(distinct)
    if len(distinct) <= MOST_INFERRED_LEVELS:
        if levels := _even_levels(distinct, repeated):
            unused = sorted(set(levels) - set(distinct.tolist()))
            if unused and len(values) >= 10 * len(levels):
                warn(
                    f"{source}: the ratings run from {levels[0]:g} to {levels[-1]:g}, but none is "
                    f"{_numbers(unused)}. If an end is a code for a missing answer, it was read "
                    f"as a rating. {_STATE_IT}"
                )
            return likert(levels)
        if repeated:
            raise InputError(
                f"{source}: the ratings take only the values {_numbers(distinct)}, which are not "
                "evenly spaced, so the scale is unclear. One may be a code for a missing answer. "
                f"{_STATE_IT}"
            )
    else:
        _check_ends(values, distinct, source)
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


def _check_ends(values: np.ndarray, distinct: np.ndarray, source: str) -> None:
    """Codes such as 999 and -1 would stretch a slider."""
    for end, rest in ((distinct[0], distinct[1:]), (distinct[-1], distinct[:-1])):
        if np.abs(rest - end).min() > np.ptp(rest):
            raise InputError(
                f"{source}: {end:g} lies far from all other ratings, which run from {rest[0]:g} to "
                f"{rest[-1]:g}. It may be a code for a missing answer. {_STATE_IT}"
            )
    if distinct[0] < 0 <= distinct[1] and (values == distinct[0]).sum() > 1:
        warn(
            f"{source}: {distinct[0]:g} is the only negative rating, and was read as the slider's "
            f"end. It may be a code for a missing answer. {_STATE_IT}"
        )


def _numbers(values: Iterable[float]) -> str:
    return ", ".join(f"{value:g}" for value in values)


def joined_scale(scales: Sequence[Scale], values: np.ndarray) -> Scale:
    """One scale for ratings that were read apart."""
    stated = {scale for scale in scales if scale.stated}
    if len(set(scales)) == 1:
        return stated.pop() if stated else scales[0]
    listed = "; ".join(dict.fromkeys(map(str, scales)))
    if len(stated) == 1 and (scale := stated.pop()).holds(values).all():
        return scale
    if any(s.stated for s in scales) or len({s.is_likert for s in scales}) > 1:
        raise InputError(
            f"These ratings are on different scales: {listed}. If people saw one scale, read "
            "the files together, or state it for each."
        )
    scale = inferred_scale(values, "The joined table")
    warn(f"Ratings on different scales ({listed}) were joined as one: {scale}. {_STATE_IT}")
    return scale

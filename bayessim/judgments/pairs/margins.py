"""The rows and columns of means or totals that stand at a matrix's edge."""

import math
from collections.abc import Callable, Mapping
from functools import cache
from itertools import islice, product

import numpy as np

from bayessim.judgments.columns import is_summary
from bayessim.judgments.pairs.matrices import Matrix, UnclearMatrix, are_alike
from bayessim.tables.cells import header_key, is_number, number
from bayessim.tables.unclear import Reading

_CHECKED = 8  # cells of a margin
# These could as well be stimuli, so they count only where a label is not on both sides.
_SHORT_NAMES = {"m", "n", "se", "min", "max", "minimum", "maximum", "range", "count", "all"}
_STATISTICS: tuple[Callable[[list[float]], float], ...] = (
    lambda values: float(np.mean(values)),
    math.fsum,
    lambda values: float(np.median(values)),
    lambda values: float(np.std(values, ddof=len(values) > 1)),
)


def remove_margins(matrix: Matrix, verdicts: Mapping[str, str], source: str) -> None:
    """By the user's word, or by their values: a stimulus can be called "mean" too."""
    every = dict.fromkeys((*matrix.row_labels, *matrix.column_labels))
    matrix.confirmed = every.keys() & verdicts.keys()
    margins = [label for label in every if verdicts.get(label) == "ignore"]
    edges = (*matrix.row_labels[-1:], *matrix.column_labels[-1:], *filter(is_summary, every))
    one_sided = set(matrix.row_labels) ^ set(matrix.column_labels)
    are_words = sum(len(label) > 2 for label in every) > len(every) / 2
    short = [x for x in every if are_words and x in one_sided and header_key(x) in _SHORT_NAMES]
    for label in dict.fromkeys(label for label in (*edges, *short) if label not in verdicts):
        is_note = label not in matrix.row_labels and not any(
            map(is_number, matrix.line(label).values())
        )
        if (is_note and matrix.line(label)) or _sums_up(matrix, label):
            margins.append(label)
        elif (
            label in short
            or _is_doubtful(matrix, label)
            or (label in one_sided and _has_other_unit(matrix, label))
        ):
            raise UnclearMatrix(
                f"{source}: {label!r} looks like a margin of the matrix, but its values are "
                "not the others' means or totals.",
                [
                    Reading(f"{label!r} is no stimulus", {"columns": {label: "ignore"}}),
                    Reading(f"{label!r} is a stimulus", {"columns": {label: "answers"}}),
                ],
            )
    matrix.remove(margins)


def _is_doubtful(matrix: Matrix, label: str) -> bool:
    """Whether its label, or its break of a diagonal that holds one value, sets it apart."""
    own = matrix.diagonal(label)
    others = [matrix.diagonal(x) for x in matrix.row_labels[:_CHECKED] if x != label]
    if len(others) > 2 and others[0] and are_alike(others):
        return not own or _value(own) != _value(others[0])
    return is_summary(label)


def _has_other_unit(matrix: Matrix, label: str) -> bool:
    """A row of familiarities below a triangle has just the shape of one more stimulus."""
    own = np.array(list(map(_value, matrix.line(label).values())))
    others = (x for x in matrix.row_labels if x != label)
    rest = np.array(
        [_value(c) for x in others for y, c in matrix.line(x, "r").items() if y != label]
    )
    own, rest = own[np.isfinite(own)], rest[np.isfinite(rest)]
    return len(rest) > 5 and len(own) > 3 and bool(np.median(own) > rest.max() + np.ptp(rest))


def _value(cell: str) -> float:
    return number(cell, "," if "," in cell else ".")


def _sums_up(matrix: Matrix, label: str) -> bool:
    named = is_summary(label)
    cells = ((x, c) for x, c in matrix.line(label).items() if x != label and not is_summary(x))
    margin = dict(islice(cells, _CHECKED))
    if len(set(margin.values())) < (1 if named else 4):
        return False
    # Unless its label says so too, only agreement to a decimal place or two is no accident.
    decimals = max(len(cell.replace(",", ".").partition(".")[2]) for cell in margin.values())
    slack = 0.6 * 10.0 ** -min(decimals, 2) if named else 0.6 * 10.0 ** -min(max(decimals, 1), 6)
    stated = np.array(list(map(_value, margin.values())))
    if not np.isfinite(stated).all() or (not named and np.ptp(stated) < 10 * slack):
        return False

    @cache
    def line(x: str, sides: str) -> dict[str, float]:
        cells = matrix.line(x, sides).items()
        return {other: _value(c) for other, c in cells if other != label and not is_summary(other)}

    def agrees(sides: str, diagonal: bool, statistic: Callable[[list[float]], float]) -> bool:
        checked = 0
        for x, value in zip(margin, stated, strict=True):
            if values := [v for other, v in line(x, sides).items() if diagonal or other != x]:
                if not (np.isfinite(values).all() and abs(statistic(values) - value) <= slack):
                    return False
                checked += 1
        return checked > 1

    ways = product(("rc", "r", "c"), (False, True), _STATISTICS[: None if named else 2])
    return any(agrees(*way) for way in ways)

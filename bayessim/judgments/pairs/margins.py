"""The rows and columns of means or totals that stand at a matrix's edge."""

import math
from collections.abc import Callable, Mapping
from itertools import product

import numpy as np

from bayessim.judgments.columns import is_summary
from bayessim.judgments.pairs.matrices import Matrix, UnclearMatrix, are_alike, is_blank
from bayessim.tables.cells import number
from bayessim.tables.unclear import Reading

_CHECKED = 8  # cells of a margin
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
    for label in dict.fromkeys(label for label in edges if label not in verdicts):
        if _sums_up(matrix, label):
            margins.append(label)
        elif is_summary(label) and not _has_usual_diagonal(matrix, label):
            raise UnclearMatrix(
                f"{source}: {label!r} is labelled like a margin of the matrix, but its values are "
                "not the others' means or totals.",
                [
                    Reading(f"{label!r} is no stimulus", {"columns": {label: "ignore"}}),
                    Reading(f"{label!r} is a stimulus", {"columns": {label: "answers"}}),
                ],
            )
    matrix.remove(margins)


def _has_usual_diagonal(matrix: Matrix, label: str) -> bool:
    own = matrix.line(label).get(label, "")
    others = (matrix.line(x).get(x, "") for x in matrix.row_labels[:3])
    return not is_blank(own) and are_alike([own, *others])


def _value(cell: str) -> float:
    return number(cell, "," if "," in cell else ".")


def _sums_up(matrix: Matrix, label: str) -> bool:
    named = is_summary(label)
    margin = {x: c for x, c in matrix.line(label).items() if x != label and not is_summary(x)}
    margin = dict(list(margin.items())[:_CHECKED])
    if len(set(margin.values())) < (1 if named else 4):
        return False
    # Unless its label says so too, only agreement to a decimal place or two is no accident.
    decimals = max(len(cell.replace(",", ".").partition(".")[2]) for cell in margin.values())
    slack = 0.6 * 10.0 ** -min(decimals, 2) if named else 0.6 * 10.0 ** -min(max(decimals, 1), 6)
    stated = np.array(list(map(_value, margin.values())))
    if not np.isfinite(stated).all() or (not named and np.ptp(stated) < 10 * slack):
        return False
    for sides, diagonal in product(("rc", "r", "c"), (False, True)):
        lines = [
            [
                _value(cell)
                for other, cell in matrix.line(x, sides).items()
                if other != label and not is_summary(other) and (diagonal or other != x)
            ]
            for x in margin
        ]
        for statistic in _STATISTICS[: None if named else 2]:
            if not np.isfinite([value for line in lines for value in line]).all():
                return False
            found = np.array([statistic(line) if line else np.nan for line in lines])
            if np.isfinite(found).sum() > 1 and np.nanmax(np.abs(found - stated)) <= slack:
                return True
    return False

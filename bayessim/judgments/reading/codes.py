"""Values such as 99 and -1, which labs write where an answer is missing."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayessim.errors import InputError
from bayessim.judgments.columns import is_summary
from bayessim.judgments.reading.layouts import Options
from bayessim.tables.cells import cell_text, is_missing, map_distinct, number
from bayessim.tables.labels import distinct_labels
from bayessim.tables.table import Table
from bayessim.tables.unclear import Reading, Unclear

MISSING_ANSWER = "answer given as missing"
_MOST_CODES = 5  # at one end
_CODE = re.compile(r"-[1-9]|-?(9+[5-8]?|9+\.9+|88+|77+|666+)|-(100+|11+)|10000+|8")


def checked_missing(missing: Any) -> list[Any]:
    several = isinstance(missing, Iterable) and not isinstance(missing, str)
    codes = list(missing) if several else [missing]
    if not all(isinstance(code, str | int | float | np.number) for code in codes):
        raise InputError(f"missing is {missing!r}. List the codes, as in missing=[99, -1].")
    return codes


def _plain(text: str) -> str:
    """One spelling for 99, 99.0 and 99,00."""
    value = number(text, "," if re.fullmatch(r"-?\d+,\d\d?", text) else ".")
    return cell_text(value) if math.isfinite(value) else text.strip().casefold()


def given_as_missing(cells: pd.Series, options: Options) -> np.ndarray:
    codes = {_plain(cell_text(code)) for code in options.get("missing", ())}
    if not codes:
        return np.zeros(len(cells), dtype=bool)
    return map_distinct(cells, lambda cell: _plain(cell) in codes, bool)


def all_are_real(options: Options) -> bool:
    """Whether the user has said that no value is a code."""
    return options.get("missing") == []


def looks_like_code(value: float) -> bool:
    return _CODE.fullmatch(cell_text(float(value))) is not None


def likely_codes(values: np.ndarray) -> list[float]:
    """The values at either end that are written like codes, and that stand apart from the rest."""
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    sizes = range(1, _MOST_CODES + 1)
    # In this order, since beside a 9 or a -9 the lower half of -3 to 3 would seem to be codes.
    for end in (*(slice(-size, None) for size in reversed(sizes)), *map(slice, sizes)):
        codes, rest = distinct[end], np.delete(distinct, end)
        if len(rest) < 2 or not all(map(looks_like_code, codes)):
            continue
        if _stand_apart(codes, rest, int(counts[end].sum())):
            return [*codes.tolist(), *likely_codes(values[~np.isin(values, codes)])]
    return []


def _stand_apart(codes: np.ndarray, rest: np.ndarray, count: int) -> bool:
    gap = max(codes[0] - rest[-1], rest[0] - codes[-1])
    whole = np.mean(rest % 1 == 0)
    if codes[-1] < 0 <= rest[0]:
        if len(codes) > 2 and codes[0] == -len(codes) and rest[0] == 0:
            return False  # whole numbers that run on through zero
        # A scale such as -2 to 2 has as much below zero as above it.
        return not (whole == 1 and rest[-1] <= len(codes) + 2 and codes[0] >= -rest[-1] - 1)
    if len(rest) > 2 and (np.diff(rest) == gap).all():
        return False  # the next step of a scale such as 1, 3, 5, 7, 9
    if whole == 1 and rest[0] >= 0 and rest[-1] <= 7 and codes[0] > rest[-1]:
        return bool(gap >= 2 and (codes[-1] >= 9 or len(rest) > 3))
    if abs(codes).min() < 9 or gap <= 1:
        return False
    is_bipolar = rest[0] < 0 < rest[-1]  # then the range is twice the reach from zero
    is_plain = whole < 0.2 or count > 2 or is_bipolar
    share = 0.25 if is_plain else 0.5 if set(codes) <= {99, 999} else 1
    return bool(gap > np.ptp(rest) * share)


def ask_about(
    codes: Sequence[Any], where: str, others: str, otherwise: Reading | None = None
) -> Unclear:
    """`where` points at the first of the `codes`, and `others` says how the rest differ."""
    given = [int(x) if isinstance(x, float) and x.is_integer() else x for x in codes]
    listed = " and ".join(map(repr, given))
    mean = "means" if len(given) == 1 else "mean"
    return Unclear(
        f"{where}, which looks like a code for a missing answer: {others}.",
        [
            Reading(f"{listed} {mean} that there is no answer", {"missing": given}),
            otherwise or Reading("every value is meant as it stands", {"missing": []}),
        ],
    )


def doubtful_labels(labels: Sequence[str]) -> list[str]:
    """Labels such as -99 among words, or such as 999 and NA among small numbers."""
    values = np.array([number(label) for label in labels])
    numeric = np.isfinite(values)
    coded = [i for i in np.flatnonzero(numeric).tolist() if looks_like_code(values[i])]
    coded = [i for i in coded if values[i] < 0 or values[i] > 90]
    if len(coded) == numeric.sum() and len(labels) - len(coded) > 2:
        return [labels[i] for i in coded]
    if np.isinf(values).any() or numeric.sum() < 3:
        return []
    far = likely_codes(values)
    return [labels[i] for i in coded if values[i] in far] + list(filter(is_missing, labels))


def clear_missing_labels(table: Table, shown: Sequence[str], options: Options) -> np.ndarray:
    """Empty the cells of stimuli that the user gave as missing. Returns their rows.

    A code for the answers can also be a stimulus's number, so only a doubtful one is taken.
    """
    rows = np.zeros(len(table), dtype=bool)
    if not options.get("missing"):
        return rows
    names = [name for name in shown if name in table.columns]
    labels = distinct_labels(table[name] for name in names)
    codes = [
        *doubtful_labels(labels),
        *(x for x in labels if not number(x) >= 0 or number(x) == math.inf),
    ]
    for name in names:
        cleared = given_as_missing(table[name], options) & table[name].isin(codes).to_numpy(bool)
        table.columns[name] = table[name].mask(cleared, "")
        rows |= cleared
    return rows


def check_labels(tables: Sequence[Table], shown: Sequence[str], options: Options) -> None:
    columns = [(table, name) for table in tables for name in shown if name in table.columns]
    codes = doubtful_labels(distinct_labels(table[name] for table, name in columns))
    for table, name in columns if codes and not all_are_real(options) else ():
        for row in np.flatnonzero(table[name].isin(codes).to_numpy(bool) & ~table.bad)[:1]:
            where = f"{table.where(row)}: {table.cell(name, row)}"
            raise ask_about(codes, where, "no other stimulus has such a label")


def set_margins_aside(table: Table, name: str, options: Options) -> None:
    """A last row labelled "Mean" or "Total" may sum up the others, or be a stimulus."""
    if all_are_real(options) or not len(table):
        return
    sums = map_distinct(table[name], is_summary, bool)
    table.set_aside(sums & given_as_missing(table[name], options), "row that sums up the others")
    if len(table) and is_summary(label := table[name].iat[-1]):
        raise Unclear(
            f"{table.where(len(table) - 1)}: {label!r} is labelled like a margin.",
            [
                Reading("it is no stimulus", {"missing": [label]}),
                Reading("it is a stimulus", {"missing": []}),
            ],
        )

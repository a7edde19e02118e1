"""A table of text cells that remembers where each row came from, and what is wrong with it."""

import copy
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from bayessim.errors import InputError, warn
from bayessim.tables import limits
from bayessim.tables.cells import (
    as_text,
    decimal_mark,
    decode,
    header_key,
    is_filled,
    is_missing,
    map_distinct,
    number,
    restore_type,
)
from bayessim.wording import counted, quote

MAX_LISTED = 20


@dataclass
class Table:
    """Columns of trimmed text. `places` holds the line, row or record number of each row.

    Whatever takes rows or columns away says why, so that every cell can be accounted for.
    """

    columns: dict[str, pd.Series]
    places: np.ndarray
    source: str
    unit: str
    n_instruction_rows: int = 0
    own_names: dict[str, str] = field(default_factory=dict)  # the header that each column had
    origin: list[str] = field(default_factory=list)  # words for the layout, tool and encoding
    headers: tuple[str, ...] = ()  # as the file has them
    subheader: dict[str, str] = field(default_factory=dict)  # a second row of the header
    gathered: dict[str, list[str]] = field(default_factory=dict)  # headers that became one column
    ignored: dict[str, pd.Series] = field(default_factory=dict)  # columns only carried along
    confirmed: set[str] = field(default_factory=set)  # columns that the user says hold answers
    aside: dict[str, list[Any]] = field(default_factory=dict)  # places, by the reason
    screens: tuple[str, ...] | None = None  # in a log of screens, the columns that tell them apart
    records: pd.DataFrame | None = None  # JSON's own values by place, which tell "1" from 1
    run: np.ndarray | None = None  # each row's run of the experiment, if the file holds several
    from_matrix: bool = False  # then a row is one cell of it
    bad: np.ndarray = field(init=False)
    _reasons: dict[int, str] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        self.bad = np.zeros(len(self), dtype=bool)

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, name: str) -> pd.Series:
        """A column; all empty if the table lacks it."""
        return self.columns[name] if name in self.columns else decode(np.full(len(self), -1), [])

    def copy(self) -> Self:
        """One that can be rewritten on its own. The cells are shared, and never changed."""
        other = copy.copy(self)
        for name, value in vars(self).items():
            if isinstance(value, dict | list | set | np.ndarray):
                setattr(other, name, value.copy())
        return other

    def find(self, *names: str) -> str | None:
        """The header of the first of `names` that is present, whatever its case and spacing."""
        headers = {header_key(header): header for header in self.columns}
        return next((headers[key] for key in map(header_key, names) if key in headers), None)

    def pop(self, *names: str) -> pd.Series:
        """Remove and return the first of `names` that is present."""
        header = self.find(*names)
        return self[""] if header is None else self.columns.pop(header)

    def rename(self, name: str, *headers: str) -> None:
        """Call the first of `headers` that is present `name`, unless a column has that name."""
        if name not in self.columns and (header := self.find(*headers)):
            self.columns[name] = self.columns.pop(header)
            self.own_names[name] = self.own_names.pop(header, header)

    def ignore(self, names: Iterable[str]) -> None:
        for name in list(names):
            self.ignored[self.own_name(name)] = self.columns.pop(name)

    def own_name(self, name: str) -> str:
        return self.own_names.get(name, name)

    def empty(self, *names: str) -> np.ndarray:
        """Which rows have nothing in all of these columns, or a word such as NA."""
        mask = np.ones(len(self), dtype=bool)
        for name in (name for name in names if name in self.columns):
            if mask.any():
                mask &= map_distinct(self.columns[name], is_missing, bool)
        return mask

    def set_aside(self, mask: np.ndarray, reason: str) -> None:
        """Leave rows out. `reason` names one of them, as in "row of a preview"."""
        if (mask := mask & ~self.bad).any():
            self.note_aside(self.places[mask].tolist(), reason)
            self.keep(~mask)

    def set_screens_aside(self, mask: np.ndarray) -> None:
        """Leave out the rows of instructions, fixation crosses and the like."""
        before = len(self)
        self.set_aside(mask, "screen without a judgment")
        self.n_instruction_rows += before - len(self)

    def note_aside(self, places: list[Any], reason: str) -> None:
        if places:
            self.aside[reason] = self.aside.get(reason, []) + places

    def filled(self, *names: str) -> np.ndarray:
        """Which rows have text in any of these columns."""
        mask = np.zeros(len(self), dtype=bool)
        for name in self.columns.keys() & names:
            mask |= is_filled(self.columns[name])
        return mask

    def keep(self, mask: np.ndarray) -> None:
        """Drop the other rows, except those that have been rejected and must be reported."""
        mask = mask | self.bad
        if mask.all():
            return
        position = np.cumsum(mask) - 1
        self._reasons = {int(position[row]): text for row, text in self._reasons.items()}
        self._take(np.flatnonzero(mask))

    def _take(self, rows: np.ndarray) -> None:
        self.columns = {k: v.take(rows).reset_index(drop=True) for k, v in self.columns.items()}
        self.ignored = {k: v.take(rows).reset_index(drop=True) for k, v in self.ignored.items()}
        self.places, self.bad = self.places[rows], self.bad[rows]
        self.run = None if self.run is None else self.run[rows]

    def spread(self, rows: np.ndarray, new: Mapping[str, pd.Series]) -> None:
        """Repeat each row as often as it stands in `rows`, beside new columns of that length.

        A rejected row stays once, to be reported.
        """
        limits.check_trial_count(len(rows), f"{self.source}, as a long table,")
        bad, fresh = np.flatnonzero(self.bad), ~self.bad[rows]
        origin = np.concatenate([bad, rows[fresh]])
        self._reasons = {int(bad.searchsorted(row)): text for row, text in self._reasons.items()}
        self._take(origin)
        for name, column in new.items():
            self.columns[name] = pd.concat([self[""][: len(bad)], column[fresh]], ignore_index=True)

    def reject(self, mask: np.ndarray, reason: str | Callable[[int], str]) -> None:
        """Mark rows as unusable. A row keeps the first reason that it is given."""
        rows = np.flatnonzero(mask & ~self.bad)
        for row in rows[:MAX_LISTED].tolist():
            self._reasons[row] = reason if isinstance(reason, str) else reason(row)
        self.bad[rows] = True

    def problems(self) -> list[str]:
        """The first rejected rows, each with its place and reason."""
        rows = sorted(self._reasons)[:MAX_LISTED]
        return [f"{self.where(row)}: {self._reasons[row]}" for row in rows]

    def where(self, row: int | np.integer) -> str:
        return f"{self.source}, {self.unit} {self.places[row]}"

    def cell(self, name: str, row: int | np.integer) -> str:
        """Words such as "odd is 'cat'", under the header that the user knows."""
        text = self.columns[name].iat[row] if name in self.columns else ""
        return f"{self.own_names.get(name, name)} is {quote(text) if text else 'empty'}"

    def numbers(self, name: str) -> np.ndarray:
        """A column as floats, NaN where empty. Rows that hold anything else are rejected."""
        values = self._floats(name)
        self.reject(
            np.isinf(values),
            lambda row: f"{self.cell(name, row)}. Write a plain number.",
        )
        return np.where(np.isinf(values), np.nan, values)

    def times(self, name: str) -> np.ndarray:
        """Response times, NaN where unknown. A judgment is good without its time."""
        values = self._floats(name)
        unusable = np.isinf(values) | (values < 0)
        if len(rows := np.flatnonzero(unusable & ~self.bad)):
            warn(
                f"{self.where(rows[0])}: {self.cell(name, rows[0])}, which is not a response "
                f"time. Kept {counted(len(rows), 'such trial')} without a time."
            )
        return np.where(unusable, np.nan, values)

    def in_thousands(self, name: str) -> np.ndarray:
        """The rows with a point, if it could mark thousands in all of them."""
        pointed = self[name].str.contains(".", regex=False).to_numpy(dtype=bool)
        return pointed & bool(self[name][pointed].str.fullmatch(r"[1-9]\d?\.\d{3}").all())

    def _floats(self, name: str) -> np.ndarray:
        column = self[name]
        mark = decimal_mark(column)
        if mark is None:
            row = int(np.argmax(column.str.contains(",", regex=False).to_numpy(dtype=bool)))
            raise InputError(
                f"{self.where(row)}: {self.cell(name, row)}, and the column does not "
                "show whether its commas mark decimals or thousands. Write the numbers with a "
                "decimal point and no thousands separator."
            )
        return map_distinct(column, lambda text: number(text, mark), float)

    def carried(self, rows: np.ndarray, used: Collection[str]) -> pd.DataFrame:
        """These rows of the other columns, as numbers or booleans where that changes no cell."""
        others = {name: cells for name, cells in self.columns.items() if name not in used}
        for name, cells in self.ignored.items():
            others[f"original {name}" if name in used or name in others else name] = cells
        return pd.DataFrame(
            {
                n: restore_type(cells.iloc[rows].reset_index(drop=True))
                for n, cells in others.items()
            }
        )

    def set_numbers(self, name: str, values: np.ndarray) -> None:
        self.columns[name] = as_text(pd.Series(values))


def list_problems(problems: list[str], total: int, most: int = MAX_LISTED) -> str:
    lines = problems[:most]
    if total > len(lines):
        lines = [*lines, f"… and {total - len(lines):,} more."]
    return "".join(f"\n  {line}" for line in lines)

"""A table of text cells that remembers where each row came from, and what is wrong with it."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from bayessim.errors import InputError, warn
from bayessim.tables import limits
from bayessim.tables.cells import (
    as_text,
    decimal_mark,
    decode,
    is_filled,
    map_distinct,
    number,
    restore_type,
)
from bayessim.tables.columns import header_key
from bayessim.wording import counted, quote

MAX_LISTED = 20


class UnclearTrials(InputError):
    """A file that may well hold answers, but that cannot be read without the user's word."""


@dataclass
class Table:
    """Columns of trimmed text. `places` holds the line, row or record number of each row."""

    columns: dict[str, pd.Series]
    places: np.ndarray
    source: str
    unit: str
    n_instruction_rows: int = 0
    own_names: dict[str, str] = field(default_factory=dict)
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

    def find(self, *names: str) -> str | None:
        """The header of the first of `names` that is present, whatever its case and spacing."""
        headers = {header_key(header): header for header in self.columns}
        return next((headers[key] for key in map(header_key, names) if key in headers), None)

    def pop(self, *names: str) -> pd.Series:
        """Remove and return the first of `names` that is present."""
        header = self.find(*names)
        return self[""] if header is None else self.columns.pop(header)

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
        self.columns = {k: v[mask].reset_index(drop=True) for k, v in self.columns.items()}
        self.places, self.bad = self.places[mask], self.bad[mask]

    def spread(self, rows: np.ndarray, new: Mapping[str, pd.Series]) -> None:
        """Repeat each row as often as it stands in `rows`, beside new columns of that length.

        A rejected row stays once, to be reported.
        """
        limits.check_trial_count(len(rows), f"{self.source}, as a long table,")
        bad, fresh = np.flatnonzero(self.bad), ~self.bad[rows]
        origin = np.concatenate([bad, rows[fresh]])
        self._reasons = {int(bad.searchsorted(row)): text for row, text in self._reasons.items()}
        self.columns = {k: v.take(origin).reset_index(drop=True) for k, v in self.columns.items()}
        for name, column in new.items():
            self.columns[name] = pd.concat([self[""][: len(bad)], column[fresh]], ignore_index=True)
        self.places, self.bad = self.places[origin], self.bad[origin]
        self.run = None if self.run is None else self.run[origin]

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

    def where(self, row: int) -> str:
        return f"{self.source}, {self.unit} {self.places[row]}"

    def cell(self, name: str, row: int) -> str:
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

    def thousands_point(self, name: str, values: np.ndarray) -> int | None:
        """The first row whose point may mark thousands: 1.200 beside 950 is more likely 1200."""
        pointed = self[name].str.contains(".", regex=False).to_numpy(dtype=bool)
        doubtful = (
            pointed.any()
            and self[name][pointed].str.fullmatch(r"[1-9]\d?\.\d{3}").all()
            and (values[~pointed] > np.fmax.reduce(values[pointed])).any()
        )
        return int(pointed.argmax()) if doubtful else None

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
        return pd.DataFrame(
            {
                name: restore_type(column.iloc[rows].reset_index(drop=True))
                for name, column in self.columns.items()
                if name not in used
            }
        )

    def set_numbers(self, name: str, values: np.ndarray) -> None:
        self.columns[name] = as_text(pd.Series(values))


def list_problems(problems: list[str], total: int, most: int = MAX_LISTED) -> str:
    lines = problems[:most]
    if total > len(lines):
        lines = [*lines, f"… and {total - len(lines):,} more."]
    return "".join(f"\n  {line}" for line in lines)

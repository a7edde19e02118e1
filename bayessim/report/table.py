"""A table of the report, as text that the template escapes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayessim.comparison.ranking import IN_NATS

MOST_OPEN_ROWS = 6  # a longer table is folded away
DECIMALS = dict.fromkeys(IN_NATS, 1) | {"median_rt_ms": 0}
INTERVALS = "Low and high bound central 90% intervals."


@dataclass(frozen=True)
class Table:
    """The first `n_labels` cells of each row name it. `people` says whom each row is about."""

    title: str
    text: str
    header: list[str]
    rows: list[list[str]]
    n_labels: int
    people: Sequence[str] = ()
    prose: bool = False  # whether its cells hold lists of names, which wrap

    @property
    def folded(self) -> bool:
        return len(self.rows) > MOST_OPEN_ROWS

    @property
    def letters(self) -> int:
        """About how wide it is, so that print can shrink it to the paper."""
        words = ([max(name.split() or [""], key=len) for name in self.header], *self.rows)
        return sum(min(30, max(map(len, column))) + 2 for column in zip(*words, strict=True))


def table(
    title: str, text: str, frame: pd.DataFrame, people: Sequence[str] = (), prose: bool = False
) -> Table:
    flat = frame.dropna(axis=1, how="all").reset_index()
    columns = [[_cell(value, DECIMALS.get(name)) for value in flat[name]] for name in flat]
    header = [str(name).replace("_", " ") for name in flat]
    rows = [*map(list, zip(*columns, strict=True))]
    return Table(title, text, header, rows, frame.index.nlevels, list(people), prose)


def with_intervals(frame: pd.DataFrame, name: str = "") -> pd.Series:
    """One cell from the columns of a mean and its interval: `name`, `name_low` and `name_high`."""
    columns = [name, f"{name}_low", f"{name}_high"] if name else ["mean", "low", "high"]
    cells = [
        None if np.isnan(mean) else f"{mean:z.2f} ({low:z.2f} to {high:z.2f})"
        for mean, low, high in frame[columns].to_numpy(dtype=float)
    ]
    return pd.Series(cells, frame.index, dtype=object)


def estimate(row: pd.Series, style: str) -> str:
    return f"{row['mean']:{style}} (90% interval {row['low']:{style}} to {row['high']:{style}})"


def _cell(value: Any, decimals: int | None) -> str:
    if isinstance(value, str):
        return value
    if pd.isna(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, int | np.integer):
        return f"{value:,}"
    tiny = decimals is None and 0 < abs(value) < 0.001
    return format(value, ".1e" if tiny else f",.{3 if decimals is None else decimals}f")

"""A table that shows its caveats wherever it is shown."""

import html
import textwrap
from collections.abc import Iterable
from typing import Self

import pandas as pd


class NotedTable(pd.DataFrame):
    """A DataFrame that prints the sentences of `.attrs["notes"]` under itself."""

    @property
    def _constructor(self) -> type[Self]:
        return type(self)

    def __repr__(self) -> str:
        notes = [textwrap.fill(note, 96, break_on_hyphens=False) for note in self._notes()]
        # Every column, however narrow the terminal: the hidden ones would be the warnings.
        with pd.option_context("display.max_columns", 20, "display.width", 120):
            return "\n\n".join([super().__repr__(), *(["\n".join(notes)] if notes else [])])

    def _repr_html_(self) -> str | None:
        table = super()._repr_html_()
        return table and table + "".join(f"<p>{html.escape(n)}</p>" for n in self._notes())

    def _notes(self) -> list[str]:
        return self.attrs.get("notes", [])


def noted(table: pd.DataFrame, notes: Iterable[str]) -> NotedTable:
    result = NotedTable(table)
    result.attrs["notes"] = list(notes)
    return result


def listed(names: Iterable[object]) -> str:
    """'a', 'b' and 'c'"""
    *rest, last = map(repr, names)
    return f"{', '.join(rest)} and {last}" if rest else last

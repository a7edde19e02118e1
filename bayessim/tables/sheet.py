"""A source that has been opened once, and can then be looked at in several ways."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayessim.tables import raw_rows
from bayessim.tables.grid import Grid, rows_if_square, rows_of_frame
from bayessim.tables.opening import not_a_table
from bayessim.tables.table import Table


class Sheet:
    """This base stands for a format that has no rows of its own, such as HDF5.

    `known` always holds the keys of the column names by which a header can be found.
    """

    def __init__(self, source: str, format: str, path: Path | None = None) -> None:
        self.source, self.format, self.path = source, format, path
        self.encoding: str | None = None  # in words, unless it is UTF-8
        self.documents: list[Any] = []  # of JSON
        self.array: Any = None  # an array or DataFrame that was given as such

    def table(self, known: Collection[str]) -> Table:
        """The rows below the header. Each call gives a table of its own."""
        raise not_a_table(self.source, self.format)

    def grid(self, known: Collection[str]) -> Grid:
        return Grid([], self.source, "row")

    def lines(self) -> Iterator[str]:
        return iter(())

    def with_sheet(self, name: str | None) -> Sheet:
        """Another sheet, if this is a workbook."""
        return self


class RowSheet(Sheet):
    """Rows among which the header has to be found."""

    def __init__(self, source: str, format: str, path: Path) -> None:
        super().__init__(source, format, path)
        self._tables: dict[tuple[str, int], Table] = {}

    def _table(
        self,
        key: str,
        rows: Callable[[], Iterator[raw_rows.Row]],
        source: str,
        unit: str,
        known: Collection[str],
        at_once: raw_rows.AtOnce | None = None,
    ) -> Table:
        position = raw_rows.find_header(raw_rows.preview_of(rows()), known)[0]
        if (key, position) not in self._tables:
            self._tables[key, position] = raw_rows.table_from_rows(
                rows(), source, unit, position, at_once
            )
        return self._tables[key, position].copy()


class FrameSheet(Sheet):
    def __init__(self, frame: pd.DataFrame, source: str, path: Path | None = None) -> None:
        super().__init__(source, "frame", path)
        self.array = frame

    def table(self, known: Collection[str]) -> Table:
        return self._whole.copy()

    @cached_property
    def _whole(self) -> Table:
        places = np.arange(1, len(self.array) + 1) if self.path else None
        return raw_rows.table_from_frame(self.array, self.source, "row", places)

    def grid(self, known: Collection[str]) -> Grid:
        return Grid(rows_if_square(rows_of_frame(self.array), self.source), self.source, "row")

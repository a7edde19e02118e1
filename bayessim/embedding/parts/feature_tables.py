"""The tables that `Model(features=)` was given."""

import base64
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from bayessim.attributes import (
    TableOfAttributes,
    categorical_columns,
    read_attributes,
    rows_for,
    with_rows,
)
from bayessim.embedding.parts.feature_basis import MOST_OF_ALL_TABLES, MOST_PATTERNS, FeatureBasis
from bayessim.errors import InputError
from bayessim.tables.limits import check_limit
from bayessim.wording import counted, quote, quote_some

type Features = TableOfAttributes | Mapping[str, TableOfAttributes]

LONE = "features"  # the name of a table that was given without one
MOST_TABLES = 16


class FeatureTables(Mapping[str, pd.DataFrame]):
    """Checked tables by name, all of the same stimuli."""

    def __init__(self, tables: Mapping[str, pd.DataFrame]) -> None:
        self._tables = dict(tables)
        self._bases: tuple[tuple[str, ...], list[FeatureBasis]] = (), []

    @classmethod
    def read(cls, given: Features) -> Self:
        if isinstance(given, cls):
            return given
        if isinstance(given, list | tuple):
            raise InputError("Give several tables by name, as in features={'clip': 'clip.csv', …}.")
        named = given if isinstance(given, Mapping) else {LONE: given}
        if not named or not all(isinstance(name, str) and name for name in named):
            raise InputError("features needs one or more tables, each under a name that is text.")
        remedy = "Join some. If the dict holds a value for each stimulus, make it a pd.Series."
        check_limit(len(named), MOST_TABLES, "tables", "features", remedy)
        tables = {name: read_attributes(x, name=_where(name)) for name, x in named.items()}
        return cls(_of_the_same_stimuli(tables))

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self._tables[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._tables)

    def __len__(self) -> int:
        return len(self._tables)

    def __repr__(self) -> str:
        widths = (f"{name}: {counted(x.shape[1], 'column')}" for name, x in self.items())
        return f"<{', '.join(widths)}; {counted(len(self.stimuli), 'stimulus', 'stimuli')}>"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, FeatureTables):
            return NotImplemented
        return list(self) == list(other) and all(x.equals(other[k]) for k, x in self.items())

    def __hash__(self) -> int:
        return hash((tuple(self), self.stimuli))

    def __reduce__(self) -> tuple[type[Self], tuple[dict[str, pd.DataFrame]]]:
        return type(self), (self._tables,)  # without the bases

    @cached_property
    def stimuli(self) -> tuple[str, ...]:
        return tuple(next(iter(self.values())).index)

    def require(self, judged: tuple[str, ...]) -> None:
        name, table = next(iter(self.items()))
        rows_for(table.index.to_series(), judged, _where(name).capitalize())

    def bases(self, judged: tuple[str, ...]) -> list[FeatureBasis]:
        """The last ones are kept, since a fit asks for them again and again."""
        last, bases = self._bases
        if last != judged:
            most = min(MOST_PATTERNS, MOST_OF_ALL_TABLES // len(self))
            bases = [FeatureBasis(name, x, judged, most) for name, x in self.items()]
            self._bases = judged, bases
        return bases

    def with_rows(self, more: Features) -> Self:
        named = more if isinstance(more, Mapping) else {next(iter(self)): more}
        if named.keys() != self.keys():
            raise InputError(
                f"This model has the tables {quote_some(self)}. Give the new stimuli's rows of "
                "each, in a dict with the same names."
            )
        tables = {name: with_rows(table, named[name]) for name, table in self.items()}
        return type(self)(_of_the_same_stimuli(tables))

    def to_dict(self) -> dict[str, Any]:
        """Numbers are little-endian doubles in Base64, which is exact, short and quick."""
        saved = {}
        for name, table in self.items():
            categories = categorical_columns(table)
            numbers = table.drop(columns=categories).to_numpy(dtype="<f8")
            saved[name] = {
                "stimuli": table.index.tolist(),
                "columns": table.columns.tolist(),
                "categories": {column: table[column].tolist() for column in categories},
                "numbers": base64.b64encode(numbers.tobytes()).decode(),
            }
        return saved

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        tables = {}
        for name, own in saved.items():
            index = pd.Index(own["stimuli"], dtype=object, name="stimulus")
            columns = [column for column in own["columns"] if column not in own["categories"]]
            values = np.frombuffer(base64.b64decode(own["numbers"]), "<f8")
            numbers = pd.DataFrame(values.reshape(len(index), len(columns)), index, columns)
            categories = pd.DataFrame(own["categories"], index, dtype=object)
            tables[name] = numbers.join(categories)[own["columns"]]
        return cls(tables)


def _where(name: str) -> str:
    return "the feature table" + f" {quote(name)}" * (name != LONE)


def _of_the_same_stimuli(tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    every = sorted({label for table in tables.values() for label in table.index})
    for name, table in tables.items():
        if len(table) < len(every):
            lacking = sorted(set(every) - set(table.index))
            raise InputError(
                f"The table {quote(name)} lacks {counted(len(lacking), 'stimulus', 'stimuli')} of "
                f"the other tables: {quote_some(lacking)}. Give all tables the same rows."
            )
    return tables

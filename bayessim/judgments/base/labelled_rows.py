"""What all displays and judgments are: immutable rows of codes into labels."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import Field, fields, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from bayessim.errors import InputError
from bayessim.judgments.kinds import KINDS, Kind
from bayessim.tables.cells import as_text, decode
from bayessim.tables.labels import compact, recode, sorted_stimuli
from bayessim.wording import counted, quote, quote_some


class LabelledRows:
    """The base of frozen dataclasses whose arrays have one row for each display or observation.

    `shown` holds codes into `stimuli`, padded with -1. `participant` and `group` hold codes into
    `participants` and `groups`, with -1 for unnamed. All labels occur. They are sorted, except
    that stimuli made from indices keep the order of those.
    """

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]
    KIND: ClassVar[str]  # its name in the registry
    UNIT: ClassVar[str]  # what one row is called
    CODED: ClassVar[dict[str, str]] = {
        "shown": "stimuli",
        "participant": "participants",
        "group": "groups",
    }
    NUMBERS: ClassVar[tuple[str, ...]] = ()  # arrays of floats, padded with NaN
    SETTINGS: ClassVar[tuple[str, ...]] = ()  # what holds for all rows

    stimuli: tuple[str, ...]
    shown: np.ndarray
    participants: tuple[str, ...]
    participant: np.ndarray
    groups: tuple[str, ...]
    group: np.ndarray
    _carried: pd.DataFrame

    def __post_init__(self) -> None:
        final: dict[str, Any] = {n: np.array(getattr(self, n), dtype=float) for n in self.NUMBERS}
        for codes, labels in self.CODED.items():
            sort: Any = sorted_stimuli if labels == "stimuli" else sorted
            final[codes], final[labels] = compact(getattr(self, codes), getattr(self, labels), sort)
        for name in (*self.NUMBERS, *self.CODED):
            final[name].flags.writeable = False
        index = pd.RangeIndex(len(self._table_rows(slice(None))))
        final["_carried"] = self._carried.reset_index(drop=True).reindex(index)
        for name, value in final.items():
            object.__setattr__(self, name, value)

    def __reduce__(self) -> tuple[Callable[[], Self], tuple[()]]:
        # Through the constructor, since arrays come out of a pickle writeable.
        return partial(type(self), **{f.name: getattr(self, f.name) for f in fields(self)}), ()

    def __len__(self) -> int:
        return len(self.shown)

    def __repr__(self) -> str:
        _, *facts = self.summary().items()
        lines = (f"  {name + ':':<18}{text}" for name, text in facts)
        return "\n".join([counted(len(self), self.UNIT), *lines])

    def __eq__(self, other: object) -> bool:
        """Whether the two tables have the same rows, carried columns included."""
        if not isinstance(other, LabelledRows) or type(other) is not type(self):
            return NotImplemented
        return (
            all(set(getattr(self, n)) == set(getattr(other, n)) for n in self.CODED.values())
            and all(np.array_equal(self.sorted_codes(n), other.sorted_codes(n)) for n in self.CODED)
            and all(
                np.array_equal(getattr(self, name), getattr(other, name), equal_nan=True)
                for name in self.NUMBERS
            )
            and all(getattr(self, name) == getattr(other, name) for name in self.SETTINGS)
            and set(self._carried) == set(other._carried)
            and all(
                as_text(column).equals(as_text(other._carried[name]))
                for name, column in self._carried.items()
            )
        )

    def __getitem__(self, rows: Any) -> Self:
        """The rows picked by a mask, positions or a slice, with only the labels that they use."""
        return type(self)(**self._fields_at(self._positions(rows)))

    @property
    def kind(self) -> Kind:
        return KINDS[self.KIND]

    @property
    def parts(self) -> dict[str, Any]:
        """Itself, under its kind's name, as a mix has its parts."""
        return {self.KIND: self}

    @property
    def further_columns(self) -> tuple[str, ...]:
        """The names of the columns that are carried along, and that no model uses."""
        return tuple(self._carried)

    def keeping(self, names: Collection[str] = ()) -> Self:
        """The same rows, with only those of the further columns that are named."""
        return replace(self, _carried=self._carried[[n for n in self._carried if n in names]])

    def information(self, of_weights: bool = False) -> np.ndarray:
        """About the most that each row could tell, in nats: in all, or of people's weights.

        It sets sizes and scales for the sampler alone.
        """
        raise NotImplementedError

    def row_types(self, name: str) -> tuple[list[str], np.ndarray]:
        """The names of the types of row in a part of this name, and each row's code into them."""
        return [name], np.zeros(len(self), dtype=int)

    def summary(self) -> dict[str, str]:
        """The facts that printing shows, by name. The first is the number of rows."""
        participants = some_labels(self.participants)
        if self.participants and (unnamed := int((self.participant < 0).sum())):
            participants += f"; unnamed in {counted(unnamed, 'row')}"
        sizes = np.bincount(self.group[self.group >= 0])
        groups = [f"{quote(g)} ({n:,})" for g, n in zip(self.groups, sizes, strict=True)]
        return {
            f"{self.UNIT}s": f"{len(self):,}",
            "stimuli": some_labels(self.stimuli),
            "participants": participants,
            "groups": ", ".join(groups) if 0 < len(groups) <= 6 else some_labels(self.groups),
        }

    def sorted_codes(self, name: str) -> np.ndarray:
        """Codes into the labels sorted as text, so that their order makes no difference."""
        labels = getattr(self, self.CODED[name])
        return recode(getattr(self, name), labels, sorted(labels))

    def _positions(self, rows: Any) -> np.ndarray:
        if isinstance(rows, slice):
            return np.arange(len(self))[rows]
        picked = np.atleast_1d(rows)
        if picked.ndim != 1 or (picked.size and picked.dtype.kind not in "biu"):
            raise InputError(
                "Pick rows with a boolean mask, positions or a slice. For columns, use to_frame()."
            )
        if picked.dtype == bool and len(picked) != len(self):
            raise InputError(f"The mask has {len(picked):,} values for {len(self):,} rows.")
        return np.arange(len(self))[picked if picked.size else slice(0)]

    def _table_rows(self, rows: np.ndarray | slice) -> np.ndarray:
        """Where these rows stand in `to_frame()`, and so among the carried columns."""
        return np.arange(len(self))[rows]

    def _fields_at(self, rows: np.ndarray | slice) -> dict[str, Any]:
        picked = {name: getattr(self, name)[rows] for name in (*self.CODED, *self.NUMBERS)}
        kept = {name: getattr(self, name) for name in (*self.CODED.values(), *self.SETTINGS)}
        return picked | kept | {"_carried": self._carried.iloc[self._table_rows(rows)]}

    def _people(self, rows: np.ndarray | slice = slice(None)) -> dict[str, pd.Series]:
        """The participant and group columns of a table, where any is named."""
        return {
            name: decode(getattr(self, name)[rows], labels)
            for name, labels in (("participant", self.participants), ("group", self.groups))
            if labels
        }


def some_labels(labels: Sequence[str]) -> str:
    return f"{len(labels):,} ({quote_some(labels, 3)})" if labels else "none named"

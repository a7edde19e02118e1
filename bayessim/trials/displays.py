"""What was, or will be, on the screen in each trial."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from bayessim.errors import InputError
from bayessim.trials import columns, screen_order, summary
from bayessim.trials.cells import as_text, decode, frame_for_users
from bayessim.trials.labels import compact, recode, sorted_stimuli
from bayessim.trials.limits import MAX_REFERENCES
from bayessim.trials.trial_type import TrialType

if TYPE_CHECKING:
    from bayessim.trials.judgments import Trials


@dataclass(frozen=True, eq=False, repr=False)
class Displays:
    """Trials without answers. Make them with `read_displays`.

    `shown` holds codes into `stimuli`: the query, then the references, then -1; or the three
    items of an odd-one-out trial. `participant`, `group` and `type_index` hold codes into
    `participants`, `groups` and `types`, with -1 for unnamed. All labels occur. They are sorted,
    except that stimuli made from indices keep the order of those.

    Catch trials keep their rows here, so that results line up with the table that was read.
    """

    stimuli: tuple[str, ...]
    shown: np.ndarray
    types: tuple[TrialType, ...]
    type_index: np.ndarray
    participants: tuple[str, ...]
    participant: np.ndarray
    groups: tuple[str, ...]
    group: np.ndarray
    rt_ms: np.ndarray
    _carried: pd.DataFrame = field(default_factory=pd.DataFrame)

    def __post_init__(self) -> None:
        for codes_name, labels_name in CODED.items():
            sort: Any = sorted_stimuli if labels_name == "stimuli" else sorted
            codes, labels = compact(getattr(self, codes_name), getattr(self, labels_name), sort)
            codes.flags.writeable = False
            object.__setattr__(self, codes_name, codes)
            object.__setattr__(self, labels_name, labels)
        rt_ms = np.array(self.rt_ms, dtype=float)
        rt_ms.flags.writeable = False
        object.__setattr__(self, "rt_ms", rt_ms)
        carried = self._carried.reset_index(drop=True).reindex(pd.RangeIndex(len(self)))
        object.__setattr__(self, "_carried", carried)

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        # Through the constructor, since arrays come out of a pickle writeable.
        return type(self), tuple(getattr(self, item.name) for item in fields(self))

    def __len__(self) -> int:
        return len(self.shown)

    def __repr__(self) -> str:
        return summary.describe_displays(self)

    def __eq__(self, other: object) -> bool:
        """Whether the two tables have the same rows, carried columns included."""
        if not isinstance(other, Displays) or type(other) is not type(self):
            return NotImplemented
        return (
            all(set(getattr(self, name)) == set(getattr(other, name)) for name in CODED.values())
            and all(np.array_equal(self.sorted_codes(n), other.sorted_codes(n)) for n in CODED)
            and np.array_equal(self.rt_ms, other.rt_ms, equal_nan=True)
            and set(self._carried) == set(other._carried)
            and all(
                as_text(column).equals(as_text(other._carried[name]))
                for name, column in self._carried.items()
            )
        )

    def __getitem__(self, rows: Any) -> Self:
        """The rows picked by a mask, positions or a slice, with only the labels that they use."""
        return type(self)(**self._fields_at(self._positions(rows)))

    def by_type(self) -> Iterator[tuple[TrialType, np.ndarray]]:
        """Each trial type with the positions of its rows."""
        for code, trial_type in enumerate(self.types):
            yield trial_type, np.flatnonzero(self.type_index == code)

    def option_pairs(self, rows: np.ndarray | Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """The two stimuli behind each option, for rows of one type: (rows, n_references) each.

        Option r is (query, reference r), or the pair that is left if item r is the odd one.
        """
        codes = self.type_index[rows]
        if not len(codes) or (codes != codes[0]).any():
            raise InputError("option_pairs needs rows of one trial type, as by_type() gives them.")
        trial_type, shown = self.types[codes[0]], self.shown[rows]
        if trial_type.odd_one_out:
            return shown[:, [1, 0, 0]], shown[:, [2, 2, 1]]
        count = trial_type.n_references
        return np.repeat(shown[:, :1], count, axis=1), shown[:, 1 : count + 1]

    @property
    def is_catch(self) -> np.ndarray:
        """Which rows show a stimulus twice."""
        return count_repeats(self.shown) > 0

    def per_row(self, attribute: str) -> np.ndarray:
        """An attribute of each row's `TrialType`, such as "n_select"."""
        dtype = bool if attribute in ("ranked", "odd_one_out") else int
        values = [getattr(trial_type, attribute) for trial_type in self.types]
        return np.array(values, dtype=dtype)[self.type_index]

    def answer(self, order: np.ndarray) -> Trials:
        """The trials in which each row's options were selected in this order.

        Each row of `order`, of shape (len(self), 8), lists all that row's option positions,
        selected ones first, and then -1. Catch trials are scored and set aside.
        """
        from bayessim.trials.judgments import Trials

        order = self._checked_order(order)
        odd = self.per_row("odd_one_out")
        source = np.column_stack([np.zeros(len(self), np.int8), np.where(order < 0, -1, order + 1)])
        source[odd, :3], source[odd, 3:] = order[odd, :3], -1
        shown = np.where(source < 0, -1, np.take_along_axis(self.shown, source, axis=1))
        answered = self._fields_at(slice(None))
        answered["shown"] = shown
        return Trials.from_answered(Displays(**answered))

    def to_frame(self) -> pd.DataFrame:
        """The trial table with empty answer columns, to be filled in and read as trials."""
        return frame_for_users(self._frame(answered=False))

    def sorted_codes(self, name: str) -> np.ndarray:
        """Codes into the labels sorted as text, so that their order makes no difference."""
        labels = getattr(self, CODED[name])
        return recode(getattr(self, name), labels, sorted(labels))

    def _checked_order(self, order: np.ndarray) -> np.ndarray:
        order = np.asarray(order)
        if order.shape != (len(self), MAX_REFERENCES) or order.dtype.kind not in "iu":
            raise InputError(
                f"order must be whole numbers of shape {(len(self), MAX_REFERENCES)}, "
                f"not {order.dtype} of shape {order.shape}."
            )
        for trial_type, rows in self.by_type():
            count = trial_type.n_references
            wrong = (np.sort(order[rows, :count], axis=1) != np.arange(count)).any(axis=1)
            wrong |= (order[rows, count:] != -1).any(axis=1)
            if wrong.any():
                row = rows[wrong.argmax()]
                raise InputError(
                    f"Row {row} of order is {order[row].tolist()}. It must list each of 0 to "
                    f"{count - 1} once, and then -1."
                )
        return order.astype(np.int8)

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

    def _fields_at(self, rows: np.ndarray | slice) -> dict[str, Any]:
        picked = {name: getattr(self, name)[rows] for name in (*CODED, "rt_ms")}
        labels = {name: getattr(self, name) for name in CODED.values()}
        return picked | labels | {"_carried": self._carried.iloc[rows]}

    def _frame(self, answered: bool) -> pd.DataFrame:
        odd = self.per_row("odd_one_out")
        n_select = self.per_row("n_select")

        def labels(position: int, rows: np.ndarray | bool) -> pd.Series:
            return decode(np.where(rows, self.shown[:, position], -1), self.stimuli)

        table: dict[str, Any] = {}
        if not odd.all() or not len(self):
            most = self.per_row("n_references")[~odd].max(initial=2)
            for position, name in enumerate(("query", *columns.REFERENCES[:most])):
                table[name] = labels(position, ~odd)
            table |= {"n_select": n_select, "ranked": self.per_row("ranked")}
            # Beside a carried column such as "response", the answer has to be explicit.
            if not answered or screen_order.doubts(self):
                for rank, name in enumerate(columns.CHOICES[: n_select.max(initial=1)], start=1):
                    table[name] = labels(rank, answered & ~odd & (rank <= n_select))
        if odd.any():
            table |= {name: labels(position, odd) for position, name in enumerate(columns.ITEMS)}
            table["odd"] = labels(0, answered & odd)
        if self.participants:
            table["participant"] = decode(self.participant, self.participants)
        if self.groups:
            table["group"] = decode(self.group, self.groups)
        if not np.isnan(self.rt_ms).all():
            table["rt_ms"] = self.rt_ms
        if (is_catch := self.is_catch).any():
            table["catch"] = is_catch
        return pd.DataFrame(table | dict(self._carried.items()))


CODED = {
    "shown": "stimuli",
    "type_index": "types",
    "participant": "participants",
    "group": "groups",
}


def count_repeats(codes: np.ndarray) -> np.ndarray:
    """How many of each row's codes repeat an earlier one, not counting pads."""
    ordered = np.sort(codes, axis=1)
    return ((ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] >= 0)).sum(axis=1)

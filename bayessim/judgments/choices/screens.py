"""What was, or will be, on the screen in each trial."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from bayessim.errors import InputError
from bayessim.judgments import columns
from bayessim.judgments.base.labelled_rows import LabelledRows
from bayessim.judgments.choices import screen_order
from bayessim.judgments.choices.trial_type import TrialType
from bayessim.tables.cells import decode
from bayessim.tables.limits import MAX_REFERENCES


@dataclass(frozen=True, eq=False, repr=False)
class Screens(LabelledRows):
    """The base of `Displays` and `Trials`.

    A row of `shown` holds the query, then the references, then -1; or the three items of an
    odd-one-out trial; or a quadruple's two pairs. `type_index` holds codes into `types`.
    """

    KIND = "trials"
    CODED: ClassVar[dict[str, str]] = LabelledRows.CODED | {"type_index": "types"}
    NUMBERS = ("rt_ms",)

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

    def summary(self) -> dict[str, str]:
        types = (f"{kind} ({len(rows):,})" for kind, rows in self.by_type())
        facts = super().summary() | {"trial types": ", ".join(types)}
        if n_catch := int(self.is_catch.sum()):
            facts["catch trials"] = f"{n_catch:,}"
        return facts

    def information(self, of_weights: bool = False) -> np.ndarray:
        return np.log(self.per_row("n_outcomes"))

    def row_types(self, name: str) -> tuple[list[str], np.ndarray]:
        return list(map(str, self.types)), self.type_index.astype(int)

    def by_type(self) -> Iterator[tuple[TrialType, np.ndarray]]:
        """Each trial type with the positions of its rows."""
        for code, trial_type in enumerate(self.types):
            yield trial_type, np.flatnonzero(self.type_index == code)

    def option_pairs(self, rows: np.ndarray | Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """The two stimuli behind each option, for rows of one type: (rows, n_references) each."""
        codes = self.type_index[rows]
        if not len(codes) or (codes != codes[0]).any():
            raise InputError("option_pairs needs rows of one trial type, as by_type() gives them.")
        (first, second), shown = self.types[codes[0]].option_columns, self.shown[rows]
        return shown[:, first], shown[:, second]

    @property
    def is_catch(self) -> np.ndarray:
        """Which rows show a stimulus twice. A quadruple's two pairs may share one."""
        twins = count_twins(self.shown) > 0
        return np.where(self.per_row("quadruple"), twins, count_repeats(self.shown) > 0)

    def per_row(self, attribute: str) -> np.ndarray:
        """An attribute of each row's `TrialType`, such as "n_select"."""
        dtype = bool if attribute in ("ranked", "odd_one_out", "quadruple", "has_query") else int
        values = [getattr(trial_type, attribute) for trial_type in self.types]
        return np.array(values, dtype=dtype)[self.type_index]

    def _shown_in(self, order: np.ndarray) -> np.ndarray:
        """`shown`, with each row's options rearranged."""
        order = self._checked_order(order)
        odd = self.per_row("odd_one_out")
        source = np.column_stack([np.zeros(len(self), np.int8), np.where(order < 0, -1, order + 1)])
        source[odd, :3], source[odd, 3:] = order[odd, :3], -1
        four = self.per_row("quadruple")
        source[four, :4] = 2 * order[four][:, [0, 0, 1, 1]] + [0, 1, 0, 1]
        return np.where(source < 0, -1, np.take_along_axis(self.shown, source, axis=1))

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

    def _frame(self, answered: bool) -> pd.DataFrame:
        odd, four, asks = map(self.per_row, ("odd_one_out", "quadruple", "has_query"))
        n_select = self.per_row("n_select")

        def labels(position: int, rows: np.ndarray | bool) -> pd.Series:
            return decode(np.where(rows, self.shown[:, position], -1), self.stimuli)

        table: dict[str, Any] = {}
        if asks.any() or not len(self):
            most = self.per_row("n_references")[asks].max(initial=2)
            for position, name in enumerate(("query", *columns.REFERENCES[:most])):
                table[name] = labels(position, asks)
            table |= {"n_select": n_select, "ranked": self.per_row("ranked")}
            # Beside a carried column such as "response", the answer has to be explicit.
            if not answered or screen_order.doubts(self, asks):
                for rank, name in enumerate(columns.CHOICES[: n_select.max(initial=1)], start=1):
                    table[name] = labels(rank, answered & asks & (rank <= n_select))
        if not asks.all():
            table |= {name: labels(place, ~asks) for place, name in enumerate(columns.ITEMS)}
        if odd.any():
            table["odd"] = labels(0, answered & odd)
        if four.any():
            table["item4"] = labels(3, four)
            table["more_similar_pair"] = decode(np.where(answered & four, 0, -1), ["1"])
        table |= self._people()
        if not np.isnan(self.rt_ms).all():
            table["rt_ms"] = self.rt_ms
        if (is_catch := self.is_catch).any():
            table["catch"] = is_catch
        return pd.DataFrame(table | dict(self._carried.items()))


def count_twins(shown: np.ndarray) -> np.ndarray:
    """How many of each quadruple's pairs are of one stimulus with itself."""
    return (shown[:, [0, 2]] == shown[:, [1, 3]]).sum(axis=1)


def count_repeats(codes: np.ndarray) -> np.ndarray:
    """How many of each row's codes repeat an earlier one, not counting pads."""
    ordered = np.sort(codes, axis=1)
    return ((ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] >= 0)).sum(axis=1)

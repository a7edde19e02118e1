"""Displays, and the trials that they become once they are answered."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from bayessim.errors import InputError
from bayessim.judgments.base.observations import Observations
from bayessim.judgments.base.stored import COUNTS
from bayessim.judgments.choices import arrays, serial
from bayessim.judgments.choices.catch import catch_table, empty_catch_table, shift_catch, take_catch
from bayessim.judgments.choices.parse import RowParser
from bayessim.judgments.choices.screen_order import check_selected_first
from bayessim.judgments.choices.screens import Screens
from bayessim.judgments.choices.trial_type import QUADRUPLE
from bayessim.judgments.columns import TRIAL_COLUMNS
from bayessim.judgments.reading.assembly import assemble
from bayessim.tables.cells import decode, frame_for_users, stack_frames
from bayessim.tables.labels import InOrder, recode
from bayessim.tables.table import Table

if TYPE_CHECKING:
    import xarray as xr
    from numpy.typing import ArrayLike

type IndexLabels = Sequence[Any] | Mapping[Any, Any] | pd.Series


@dataclass(frozen=True, eq=False, repr=False)
class Displays(Screens):
    """Trials without answers. Make them with `read_displays`.

    Catch trials keep their rows here, so that results line up with the table that was read.
    """

    UNIT = "display"

    def answer(self, order: np.ndarray) -> Trials:
        """The trials in which each row's options were selected in this order.

        Each row of `order`, of shape (len(self), 8), lists all that row's option positions,
        selected ones first, and then -1. Catch trials are scored and set aside.
        """
        answered = self._fields_at(slice(None))
        answered["shown"] = self._shown_in(order)
        return Trials.from_answered(Displays(**answered), np.asarray(order)[:, 0])

    def to_frame(self) -> pd.DataFrame:
        """The trial table with empty answer columns, to be filled in and read as trials."""
        return frame_for_users(self._frame(answered=False))


@dataclass(frozen=True, eq=False, repr=False)
class Trials(Displays, Observations):
    """Validated similarity judgments. Make them with `read_trials`.

    In `shown`, the selected references come first, in rank order, and the odd item of an
    odd-one-out trial stands in column 0, as does a quadruple's more similar pair. So the options
    chosen are always the first ones.
    `position` keeps where the first selection stood among the options as they were listed, from
    0, and is NaN where that is unknown. No model uses it, and `==` does not compare it.
    """

    UNIT = "trial"

    position: np.ndarray = field(default_factory=lambda: np.zeros(0))
    _catch: pd.DataFrame = field(default_factory=empty_catch_table)
    n_instruction_rows: int = 0
    n_skipped_rows: int = 0
    account: tuple[tuple[str, str], ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        known = len(self.position) == len(self)
        position = np.array(self.position, dtype=float) if known else np.full(len(self), np.nan)
        position.flags.writeable = False
        object.__setattr__(self, "position", position)

    @classmethod
    def from_answered(cls, answered: Displays, position: np.ndarray | None = None) -> Self:
        """From displays whose options already stand in the order of selection."""
        is_catch = answered.is_catch
        judged = answered._fields_at(np.flatnonzero(~is_catch))
        judged |= {} if position is None else {"position": position[~is_catch]}
        return cls(**judged, _catch=catch_table(answered, is_catch))

    @staticmethod
    def from_cblearn(
        triplets: ArrayLike,
        responses: ArrayLike | None = None,
        *,
        labels: IndexLabels | None = None,
        participant: ArrayLike | None = None,
        odd_one_out: bool = False,
    ) -> Trials:
        """From index rows (i, j, k), which mean that i is more like j than like k.

        A response of False or -1 reverses its row, and a count such as 3 or -2 stands for that
        many trials. With `odd_one_out`, i is the odd item, unless a response gives its position.
        `labels[i]` names index i, and the stimuli keep the order of their indices.
        """
        return _from_indices(
            *arrays.from_cblearn(triplets, responses, labels, participant, odd_one_out)
        )

    @staticmethod
    def from_vice(
        triplets: ArrayLike,
        *,
        labels: IndexLabels | None = None,
        participant: ArrayLike | None = None,
    ) -> Trials:
        """From index rows (i, j, k), in which k is the odd one out. `labels[i]` names index i."""
        return _from_indices(*arrays.from_vice(triplets, labels, participant))

    @staticmethod
    def from_psiz(
        content: Any,
        outcome: Any,
        *,
        n_select: int | None = None,
        labels: Mapping[Any, Any] | pd.Series | None = None,
        participant: Any = None,
        group: Any = None,
    ) -> Trials:
        """From the objects of `psiz.data`, or from the arrays that they hold.

        Args:
            content: A `Rank`, or its `stimulus_set`, in which stimuli count from 1.
            outcome: A `SparseCategorical`, its indices, or their one-hot form. Give 0 if the
                selected references stand first in every trial.
            n_select: How many references were ranked. A `Rank` knows this itself.
            labels: The label of each index, as a dict or Series.
            participant: A `Group`, or a value for each sample, or for each sample and timestep.
            group: Likewise.
        """
        people = {"participant": participant, "group": group}
        return _from_indices(*arrays.from_psiz(content, outcome, n_select, labels, people))

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset) -> Self:
        """The inverse of `to_dataset`."""
        return cls(**serial.fields_from_dataset(dataset))

    @classmethod
    def _joined(cls, parts: Sequence[Self]) -> dict[str, Any]:
        offsets = np.cumsum([0, *map(len, parts[:-1])])
        catch = [shift_catch(p._catch, offset) for p, offset in zip(parts, offsets, strict=True)]
        return super()._joined(parts) | {
            "_catch": stack_frames(catch),
            "position": np.concatenate([part.position for part in parts]),
        }

    def __getitem__(self, rows: Any) -> Self:
        """The rows picked by a mask, positions or a slice, with the catch trials next to them."""
        positions = self._positions(rows)
        catch = take_catch(self._catch, positions, len(self))
        return type(self)(
            **self._fields_at(positions), position=self.position[positions], _catch=catch
        )

    def summary(self) -> dict[str, str]:
        """The facts that printing shows, by name. The first is the number of trials."""
        facts = super().summary()
        if self.types != (QUADRUPLE,):
            facts["implied triplets"] = f"{self.n_triplets:,}"
        if len(passed := self._catch["passed"]):
            facts["catch trials"] = f"{len(passed):,} ({passed.sum():,} passed), set aside"
        return facts | self._how_read()

    @property
    def further_columns(self) -> tuple[str, ...]:
        own = (name for name in self._catch if name not in (*TRIAL_COLUMNS, *empty_catch_table()))
        return tuple(dict.fromkeys((*self._carried, *own)))

    def keeping(self, names: Collection[str] = ()) -> Self:
        kept = (*TRIAL_COLUMNS, *empty_catch_table(), *names)
        catch = self._catch[[name for name in self._catch if name in kept]]
        catch = catch[catch["participant"].isin([*self.participants, ""]).to_numpy(dtype=bool)]
        return replace(super().keeping(names), _catch=catch.reset_index(drop=True))

    @property
    def catch(self) -> pd.DataFrame:
        """The catch trials: `participant` ("" if unnamed), `passed`, and their own columns."""
        table = frame_for_users(self._catch)
        return table.assign(participant=pd.Series(self._catch["participant"].tolist(), dtype=str))

    @property
    def n_triplets(self) -> int:
        return int(self.per_row("n_triplets").sum())

    @cached_property
    def fingerprint(self) -> str:
        """A hash of each trial's stimuli, answer, type, participant and group, in order."""
        shown = self.sorted_codes("shown")
        for kind, rows in self.by_type():
            # Within these runs of columns the order means nothing.
            if kind.odd_one_out:
                runs = [slice(1, 3)]
            elif kind.quadruple:
                runs = [slice(0, 2), slice(2, 4)]
            else:
                runs = [slice(kind.n_select + 1, kind.n_references + 1)]
                runs += [] if kind.ranked else [slice(1, kind.n_select + 1)]
            for run in runs:
                shown[rows, run] = np.sort(shown[rows, run], axis=1)
        types = [astuple(t)[: 4 + t.quadruple] for t in self.types]
        labels = json.dumps([sorted(self.stimuli), self.participants, self.groups, types])
        digest = hashlib.sha256(labels.encode())
        for codes in (shown, self.type_index, self.participant, self.group):
            digest.update(codes.astype("<i4").tobytes())
        return digest.hexdigest()

    def to_frame(self) -> pd.DataFrame:
        """The trial table in input order, with the other columns carried along."""
        return frame_for_users(self._frame(answered=True))

    def to_triplets(self) -> pd.DataFrame:
        """Every implied triplet as labels `query`, `nearer` and `farther`, indexed by trial."""
        trial, codes = [np.zeros(0, dtype=int)], [np.zeros((0, 3), dtype=np.int32)]
        for kind, rows in self.by_type():
            if kind.quadruple:
                raise InputError("A quadruple compares two pairs, so it implies no triplet.")
            trial.append(np.repeat(rows, kind.n_triplets))
            codes.append(self.shown[rows][:, np.array(kind.triplet_columns)].reshape(-1, 3))
        index = np.concatenate(trial)
        order = np.argsort(index, kind="stable")
        named = zip(("query", "nearer", "farther"), np.concatenate(codes)[order].T, strict=True)
        frame = pd.DataFrame({name: decode(column, self.stimuli) for name, column in named})
        return frame_for_users(frame).set_axis(pd.Index(index[order], name="trial"))

    def to_dataset(self) -> xr.Dataset:
        """A lossless form that can be written as netCDF."""
        counts = {name: getattr(self, name) for name in COUNTS}
        return serial.to_dataset(self, self._catch, counts).assign(
            chosen_position=("trial", self.position)
        )


def trials_in(table: Table, selected_first: bool, doubt: bool = False) -> Trials:
    """The usable rows of a trial table. The others are marked in it.

    With `doubt`, a label such as NA that may only fill an unused cell is refused.
    """
    parser = RowParser(table, answered=True, doubt=doubt)
    displays = Displays(**parser.fields())
    if not parser.has_choices and not selected_first:
        check_selected_first(displays, displays.per_row("has_query"), table.source)
    order = parser.order[~table.bad]
    told = (parser.n_chosen > 0)[~table.bad]
    trials = displays.answer(order)
    return replace(
        trials,
        position=np.where(told[~displays.is_catch], trials.position, np.nan),
        n_instruction_rows=table.n_instruction_rows,
        n_skipped_rows=int(table.bad.sum()),
    )


def _from_indices(table: Table, names: list[str] | None) -> Trials:
    trials = assemble([table], [trials_in(table, selected_first=True)], skip_bad_rows=None)
    trials = replace(trials, position=np.full(len(trials), np.nan))
    trials.warn_if_disconnected()
    if names is None:
        return trials
    order = InOrder(dict.fromkeys([*names, *trials.stimuli]))
    return replace(trials, stimuli=order, shown=recode(trials.shown, trials.stimuli, order))

"""Answered trials: the data that a model is fitted to."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from bayessim.errors import InputError, warn
from bayessim.trials import limits, serial, summary
from bayessim.trials.catch import catch_table, empty_catch_table, shift_catch, take_catch
from bayessim.trials.cells import decode, frame_for_users, stack_frames
from bayessim.trials.displays import CODED, Displays
from bayessim.trials.labels import InOrder, check_spelling, recode
from bayessim.wording import counted, quote_some

if TYPE_CHECKING:
    import xarray as xr
    from numpy.typing import ArrayLike

type IndexLabels = Sequence[Any] | Mapping[Any, Any] | pd.Series


@dataclass(frozen=True, eq=False, repr=False)
class Trials(Displays):
    """Validated similarity judgments. Make them with `read_trials`.

    In `shown`, the selected references come first, in rank order, and the odd item of an
    odd-one-out trial stands in column 0. So the options chosen are always the first ones.
    """

    _catch: pd.DataFrame = field(default_factory=empty_catch_table)
    n_instruction_rows: int = 0
    n_skipped_rows: int = 0

    @classmethod
    def from_answered(cls, answered: Displays) -> Self:
        """From displays whose options already stand in the order of selection."""
        is_catch = answered.is_catch
        judged = answered._fields_at(np.flatnonzero(~is_catch))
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
        from bayessim.trials.arrays import from_cblearn

        return from_cblearn(triplets, responses, labels, participant, odd_one_out)

    @staticmethod
    def from_vice(
        triplets: ArrayLike,
        *,
        labels: IndexLabels | None = None,
        participant: ArrayLike | None = None,
    ) -> Trials:
        """From index rows (i, j, k), in which k is the odd one out. `labels[i]` names index i."""
        from bayessim.trials.arrays import from_vice

        return from_vice(triplets, labels, participant)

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
        from bayessim.trials.arrays import from_psiz

        people = {"participant": participant, "group": group}
        return from_psiz(content, outcome, n_select, labels, people)

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset) -> Self:
        """The inverse of `to_dataset`."""
        return cls(**serial.fields_from_dataset(dataset))

    @classmethod
    def concat(cls, parts: Iterable[Trials]) -> Self:
        """One after another, with stimuli, participants and groups joined by label."""
        parts = list(parts)
        if not parts or not all(isinstance(part, Trials) for part in parts):
            raise InputError("concat needs one or more Trials. Read tables with read_trials first.")
        if len({bool(part.groups) for part in parts if len(part)}) > 1:
            raise InputError(
                "Some of these trials name a group and others do not. Give all a group, or none."
            )
        limits.check_trial_count(sum(map(len, parts)), "The joined table")
        joined: dict[str, Any] = {}
        for codes, name in CODED.items():
            own = [getattr(part, name) for part in parts]
            every = set().union(*own)
            given = [x for x in own if isinstance(x, InOrder) and len(x) == len(every)]
            labels = joined[name] = given[0] if given else sorted(every)
            joined[codes] = np.concatenate(
                [recode(getattr(part, codes), getattr(part, name), labels) for part in parts]
            )
            if name != "types" and all(len(getattr(p, name)) < len(labels) for p in parts):
                check_spelling(labels, name)
        limits.check_stimulus_count(len(joined["stimuli"]), "The joined table")
        offsets = np.cumsum([0, *map(len, parts[:-1])])
        catch = [shift_catch(p._catch, offset) for p, offset in zip(parts, offsets, strict=True)]
        return cls(
            **joined,
            rt_ms=np.concatenate([part.rt_ms for part in parts]),
            _carried=stack_frames([part._carried for part in parts]),
            _catch=stack_frames(catch),
            n_instruction_rows=sum(part.n_instruction_rows for part in parts),
            n_skipped_rows=sum(part.n_skipped_rows for part in parts),
        )

    def __add__(self, other: Trials) -> Self:
        return self.concat([self, other]) if isinstance(other, Trials) else NotImplemented

    def __getitem__(self, rows: Any) -> Self:
        """The rows picked by a mask, positions or a slice, with the catch trials next to them."""
        positions = self._positions(rows)
        catch = take_catch(self._catch, positions, len(self))
        return type(self)(**self._fields_at(positions), _catch=catch)

    def __repr__(self) -> str:
        return summary.describe_trials(self)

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
            else:
                runs = [slice(kind.n_select + 1, kind.n_references + 1)]
                runs += [] if kind.ranked else [slice(1, kind.n_select + 1)]
            for run in runs:
                shown[rows, run] = np.sort(shown[rows, run], axis=1)
        types = [[t.n_references, t.n_select, t.ranked, t.odd_one_out] for t in self.types]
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
            trial.append(np.repeat(rows, kind.n_triplets))
            codes.append(self.shown[rows][:, np.array(kind.triplet_columns)].reshape(-1, 3))
        index = np.concatenate(trial)
        order = np.argsort(index, kind="stable")
        named = zip(("query", "nearer", "farther"), np.concatenate(codes)[order].T, strict=True)
        frame = pd.DataFrame({name: decode(column, self.stimuli) for name, column in named})
        return frame_for_users(frame).set_axis(pd.Index(index[order], name="trial"))

    def to_dataset(self) -> xr.Dataset:
        """A lossless form that can be written as netCDF."""
        return serial.to_dataset(self)

    def components(self) -> list[tuple[str, ...]]:
        """The sets of stimuli that never share a trial with one another, largest first."""
        from scipy.sparse import coo_array, csgraph

        size = len(self.stimuli)
        linked = self.shown[:, 1:] >= 0
        edges = np.repeat(self.shown[:, 0], linked.sum(axis=1)), self.shown[:, 1:][linked]
        graph = coo_array((np.ones(len(edges[0]), dtype=bool), edges), shape=(size, size))
        count, member = csgraph.connected_components(graph, directed=False)
        sets: list[list[str]] = [[] for _ in range(count)]
        for label, component in zip(self.stimuli, member, strict=True):
            sets[component].append(label)
        return sorted(map(tuple, sets), key=lambda labels: (-len(labels), labels))

    def warn_if_disconnected(self) -> None:
        """Warn if the data say nothing about the distances between some sets of stimuli."""
        sets = self.components()
        if len(sets) > 1:
            listed = "; ".join(
                f"{counted(len(labels), 'stimulus', 'stimuli')} ({quote_some(labels, 4)})"
                for labels in sets[:5]
            )
            warn(
                f"The stimuli fall into {len(sets):,} sets that never share a trial: {listed}"
                f"{'; …' if len(sets) > 5 else ''}. The data say nothing about similarity between "
                "the sets. Add trials that mix them, or fit each set alone."
            )

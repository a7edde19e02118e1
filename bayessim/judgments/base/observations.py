"""What every kind of judgment can do, be it a choice, a rating, an arrangement or a sort."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pandas as pd

from bayessim.errors import InputError, warn
from bayessim.judgments.base.labelled_rows import LabelledRows
from bayessim.tables import limits
from bayessim.tables.cells import stack_frames
from bayessim.tables.labels import InOrder, check_spelling, recode, sorted_stimuli
from bayessim.wording import counted, quote_some

if TYPE_CHECKING:
    import xarray as xr


class Labels(NamedTuple):
    stimuli: tuple[str, ...]
    participants: tuple[str, ...]
    groups: tuple[str, ...]


class Codes(NamedTuple):
    shown: np.ndarray
    participant: np.ndarray
    group: np.ndarray


class Observations(LabelledRows, ABC):
    """Answers that a model can be fitted to. Each row is one term of its likelihood."""

    n_instruction_rows: int
    n_skipped_rows: int
    account: tuple[
        tuple[str, str], ...
    ]  # how the files were read; a subset or a saved fit has none

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """A hash of all that a fit depends on, in order."""

    @abstractmethod
    def to_frame(self) -> pd.DataFrame:
        """The long table, with the other columns carried along."""

    @abstractmethod
    def to_dataset(self) -> xr.Dataset:
        """A lossless form that can be written as netCDF."""

    @classmethod
    @abstractmethod
    def from_dataset(cls, dataset: xr.Dataset) -> Self:
        """The inverse of `to_dataset`."""

    @classmethod
    def concat(cls, parts: Iterable[Self]) -> Self:
        """One after another, with stimuli, participants and groups joined by label."""
        parts = list(parts)
        if not parts or not all(isinstance(part, cls) for part in parts):
            raise InputError(
                f"concat needs one or more {cls.__name__}. Read tables with read_{cls.KIND} first."
            )
        if len({bool(part.groups) for part in parts if len(part)}) > 1:
            raise InputError(
                f"Some of these {cls.UNIT}s name a group and others do not. "
                "Give all a group, or none."
            )
        limits.check_trial_count(sum(map(len, parts)), "The joined table")
        joined = cls._joined(parts)
        for codes, name in cls.CODED.items():
            labels = joined[name] = _union(parts, name)
            recoded = [recode(getattr(p, codes), getattr(p, name), labels) for p in parts]
            joined[codes] = stacked_rows(recoded, -1)
        limits.check_stimulus_count(len(joined["stimuli"]), "The joined table")
        for name in cls.NUMBERS:
            joined[name] = stacked_rows([getattr(part, name) for part in parts], np.nan)
        return cls(**joined)

    @classmethod
    def _joined(cls, parts: Sequence[Self]) -> dict[str, Any]:
        """The fields of `concat` other than the arrays and their labels."""
        return {
            "_carried": stack_frames([part._carried for part in parts]),
            "n_instruction_rows": sum(part.n_instruction_rows for part in parts),
            "n_skipped_rows": sum(part.n_skipped_rows for part in parts),
        }

    def joins(self, other: Observations) -> bool:
        """Whether a mix makes one part of the two, with one link to the space."""
        return self.KIND == other.KIND

    def __add__(self, other: Self) -> Self:
        return self.concat([self, other]) if isinstance(other, type(self)) else NotImplemented

    def codes_in(self, labels: Labels) -> Codes:
        """`shown`, `participant` and `group` as codes into other labels, as of `shared_labels`.

        A participant who is not among those gets -1, as does every group if they name none.
        """
        for name in ("stimuli", "groups") if labels.groups else ("stimuli",):
            if unknown := sorted(set(getattr(self, name)) - set(getattr(labels, name))):
                raise InputError(
                    f"These {self.UNIT}s name unknown {name}: {quote_some(unknown)}. "
                    f"The known ones are {quote_some(getattr(labels, name))}."
                )
        return Codes(
            recode(self.shown, self.stimuli, labels.stimuli),
            recode(self.participant, self.participants, labels.participants),
            recode(self.group, self.groups, labels.groups),
        )

    def components(self) -> list[tuple[str, ...]]:
        """The sets of stimuli that are never judged together, largest first."""
        return components([self])

    def warn_if_disconnected(self) -> None:
        """Warn if the data say nothing about the distances between some sets of stimuli."""
        warn_if_disconnected([self])

    def _how_read(self) -> dict[str, str]:
        facts = {}
        if self.n_instruction_rows:
            facts["instruction rows"] = f"{self.n_instruction_rows:,}, set aside"
        if self.n_skipped_rows:
            facts["skipped rows"] = f"{self.n_skipped_rows:,}"
        return facts | dict(self.account)


def shared_labels(parts: Sequence[Observations]) -> Labels:
    """The labels of a model that is fitted to all of these, which may be of different kinds."""
    return Labels(*(_union(parts, name) for name in Labels._fields))


def components(parts: Sequence[Observations]) -> list[tuple[str, ...]]:
    """The sets of stimuli that no observation in any of the parts links, largest first."""
    from scipy.sparse import coo_array, csgraph

    stimuli = _union(parts, "stimuli", check=False)
    links = []
    for part in parts:
        shown = recode(part.shown, part.stimuli, stimuli)
        linked = shown[:, 1:] >= 0
        links.append([np.repeat(shown[:, 0], linked.sum(axis=1)), shown[:, 1:][linked]])
    edges = np.concatenate(links, axis=1)
    graph = coo_array((np.ones(edges.shape[1], dtype=bool), edges), shape=(len(stimuli),) * 2)
    _, member = csgraph.connected_components(graph, directed=False)
    sets = [tuple(labels) for _, labels in pd.Series(stimuli, dtype=object).groupby(member)]
    return sorted(sets, key=lambda labels: (-len(labels), labels))


def warn_if_disconnected(parts: Sequence[Observations]) -> None:
    sets = components(parts)
    if len(sets) > 1:
        unit = parts[0].UNIT if len(parts) == 1 else "judgment"
        listed = "; ".join(
            f"{counted(len(labels), 'stimulus', 'stimuli')} ({quote_some(labels, 4)})"
            for labels in sets[:5]
        )
        warn(
            f"The stimuli fall into {len(sets):,} sets that never share a {unit}: {listed}"
            f"{'; …' if len(sets) > 5 else ''}. The data say nothing about similarity between "
            f"the sets. Add {unit}s that mix them, or fit each set alone."
        )


def _union(parts: Sequence[Observations], name: str, check: bool = True) -> tuple[Any, ...]:
    own = [getattr(part, name) for part in parts]
    every = set().union(*own)
    for labels in own:
        if len(labels) == len(every) and isinstance(labels, InOrder):
            return labels
    union = tuple(sorted_stimuli(every) if name == "stimuli" else sorted(every))
    if check and name in Labels._fields and all(len(labels) < len(union) for labels in own):
        check_spelling(union, name)
    return union


def stacked_rows(arrays: list[np.ndarray], pad: float) -> np.ndarray:
    """One below another, with narrower ones padded."""
    if arrays[0].ndim > 1:
        width = max(array.shape[1] for array in arrays)
        arrays = [np.pad(a, [(0, 0), (0, width - a.shape[1])], constant_values=pad) for a in arrays]
    return np.concatenate(arrays)

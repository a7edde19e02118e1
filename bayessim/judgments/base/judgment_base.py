"""What the kinds in this package share: their fields, their hash and their stored form.

Saved fits embed that form, so every version must stay readable. Version 1:
    each array of codes or numbers     along (observation) or (observation, position)
    each tuple of labels               along its own dimension
    carried_0 ...                      as for trials, along (table_row)
    attributes                         judgments_format, kind, settings as JSON, and the counts
"""

from __future__ import annotations

import hashlib
import json
from abc import abstractmethod
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from bayessim.errors import InputError
from bayessim.judgments.base import stored
from bayessim.judgments.base.observations import Observations
from bayessim.tables.labels import InOrder

if TYPE_CHECKING:
    import xarray as xr

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Judgments(Observations):
    stimuli: tuple[str, ...]
    shown: np.ndarray
    participants: tuple[str, ...]
    participant: np.ndarray
    groups: tuple[str, ...]
    group: np.ndarray
    _carried: pd.DataFrame = field(default_factory=pd.DataFrame)
    n_instruction_rows: int = 0
    n_skipped_rows: int = 0
    account: tuple[tuple[str, str], ...] = ()

    @abstractmethod
    def _facts(self) -> dict[str, str]:
        """This kind's own lines of the summary."""

    @abstractmethod
    def _answers(self, order: np.ndarray) -> list[np.ndarray]:
        """What was answered, had each row's stimuli stood in this order."""

    def summary(self) -> dict[str, str]:
        return super().summary() | self._facts() | self._how_read()

    @cached_property
    def fingerprint(self) -> str:
        """A hash of each observation's stimuli, answer, participant and group, in order."""
        shown = self.sorted_codes("shown")
        order = np.argsort(np.where(shown < 0, len(self.stimuli), shown), axis=1, kind="stable")
        labels = [self.KIND, sorted(self.stimuli), self.participants, self.groups]
        digest = hashlib.sha256(json.dumps([*labels, self._meaning()]).encode())
        shown = np.take_along_axis(shown, order, axis=1)
        for array in (shown, self.participant, self.group, *self._answers(order)):
            digest.update(np.nan_to_num(array + 0.0).astype("<f8").tobytes())
        return digest.hexdigest()

    def _meaning(self) -> list[Any]:
        """What the answers are measured in."""
        return []

    def to_dataset(self) -> xr.Dataset:
        import xarray as xr

        variables = stored.frame_variables(self._carried, "carried", "table_row")
        for name in (*self.CODED, *self.NUMBERS):
            array = getattr(self, name)
            variables[name] = (("observation", "position")[: array.ndim], array)
        variables |= {n: stored.strings(n, getattr(self, n)) for n in self.CODED.values()}
        settings = json.dumps({n: getattr(self, n) for n in self.SETTINGS}, default=asdict)
        attrs = {"judgments_format": FORMAT_VERSION, "kind": self.KIND, "settings": settings}
        return xr.Dataset(variables, attrs=attrs | {n: getattr(self, n) for n in stored.COUNTS})

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset) -> Self:
        if dataset.attrs.get("kind") != cls.KIND:
            raise InputError(
                f"This dataset does not hold {cls.__name__}; make it with their to_dataset()."
            )
        stored.check_version(dataset, "judgments", FORMAT_VERSION)
        try:
            fields = cls._stored_settings(json.loads(dataset.attrs["settings"]))
            fields |= {name: dataset[name].to_numpy() for name in (*cls.CODED, *cls.NUMBERS)}
            # The draws that are saved with these judgments stand in this order.
            fields |= {n: InOrder(dataset[n].to_numpy().tolist()) for n in cls.CODED.values()}
            fields |= {name: int(dataset.attrs[name]) for name in stored.COUNTS}
        except KeyError as error:
            raise InputError(
                f"The stored {cls.UNIT}s are incomplete: {error}. Save them again."
            ) from None
        return cls(**fields, _carried=stored.stored_frame(dataset, "carried"))

    @classmethod
    def _stored_settings(cls, settings: dict[str, Any]) -> dict[str, Any]:
        return settings

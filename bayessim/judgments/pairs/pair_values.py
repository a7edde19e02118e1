"""A number for each pair of stimuli: people's ratings, or the cells of a matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from bayessim.errors import InputError
from bayessim.judgments.base.judgment_base import Judgments
from bayessim.judgments.base.labelled_rows import some_labels
from bayessim.judgments.base.observations import Observations
from bayessim.judgments.pairs.direction_checks import against_the_rest
from bayessim.judgments.pairs.rating_scale import Scale, joined_scale
from bayessim.tables.cells import decode, frame_for_users

NATS_A_VALUE = 1.5


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PairValues(Judgments):
    """`shown` has two columns, which may hold the same stimulus. `value` is as the file gave it,
    and `direction` says whether it is a "similarity" or a "dissimilarity"."""

    NUMBERS: ClassVar[tuple[str, ...]] = ("value",)
    SETTINGS: ClassVar[tuple[str, ...]] = ("direction",)

    value: np.ndarray
    direction: str

    @property
    def sign(self) -> int:
        """1 if higher values mean more alike, and otherwise -1."""
        return 1 if self.direction == "similarity" else -1

    @property
    def is_self_pair(self) -> np.ndarray:
        return self.shown[:, 0] == self.shown[:, 1]

    def information(self, of_weights: bool = False) -> np.ndarray:
        return np.full(len(self), NATS_A_VALUE)

    @classmethod
    def _joined(cls, parts: Sequence[Self]) -> dict[str, Any]:
        if len({part.direction for part in parts}) > 1:
            raise InputError(
                f"Some of these {cls.UNIT}s are similarities and others dissimilarities. "
                "Read them apart, and give the model a list of both."
            )
        return super()._joined(parts) | {"direction": parts[0].direction}

    def _facts(self) -> dict[str, str]:
        pairs = np.sort(self.shown[~self.is_self_pair], axis=1).astype(np.int64)
        size = len(self.stimuli)
        distinct = len(np.unique(pairs @ [size, 1]))
        higher = "more" if self.sign > 0 else "less"
        facts = {
            "direction": f"{self.direction}: higher means {higher} alike",
            "distinct pairs": f"{distinct:,} of {size * (size - 1) // 2:,}",
        }
        if same := int(self.is_self_pair.sum()):
            facts["self-pairs"] = (
                f"{same:,}, with a mean of {self.value[self.is_self_pair].mean():.3g}"
            )
        return facts

    def _answers(self, order: np.ndarray) -> list[np.ndarray]:
        return [self.value]

    def _meaning(self) -> list[Any]:
        return [self.direction]

    def _frame(self, header: str, extra: dict[str, np.ndarray]) -> pd.DataFrame:
        items = {f"item{i + 1}": decode(self.shown[:, i], self.stimuli) for i in range(2)}
        whole = (np.abs(self.value) < 2**53).all() and (self.value % 1 == 0).all()
        values = {header: self.value.astype(np.int64) if whole else self.value}
        columns = items | values | self._people() | extra | dict(self._carried.items())
        return frame_for_users(pd.DataFrame(columns))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Ratings(PairValues):
    """People's ratings of pairs, all on one `scale`. Make them with `read_ratings`.

    One observation is one rating. A subset keeps the scale of the whole.
    """

    KIND = "ratings"
    UNIT = "rating"
    NUMBERS = ("value", "rt_ms")
    SETTINGS = ("direction", "scale")

    scale: Scale
    rt_ms: np.ndarray

    def __post_init__(self) -> None:
        super().__post_init__()
        for value in self.value[~self.scale.holds(self.value)][:1]:
            raise InputError(f"The rating {value:g} is not on the scale: {self.scale}.")

    @property
    def level(self) -> np.ndarray:
        """Each rating's position in `scale.levels`, from 0."""
        if not self.scale.is_likert:
            raise InputError("A slider has no levels. Use value.")
        return np.searchsorted(self.scale.levels, self.value)

    @cached_property
    def reversed_participants(self) -> tuple[str, ...]:
        """Those whose ratings clearly run against the others', as if they had swapped the ends."""
        if len(self.participants) < 2:
            return ()
        found = against_the_rest(self.shown, self.value, self.participant)
        return tuple(self.participants[i] for i in found)

    def joins(self, other: Observations) -> bool:
        return super().joins(other) and all(
            getattr(self, name) == getattr(other, name) for name in self.SETTINGS
        )

    def to_frame(self) -> pd.DataFrame:
        """The long table in input order, with the other columns carried along."""
        return self._frame(
            self.direction, {} if np.isnan(self.rt_ms).all() else {"rt_ms": self.rt_ms}
        )

    @classmethod
    def _joined(cls, parts: Sequence[Self]) -> dict[str, Any]:
        personal = {i for i, part in enumerate(parts) if len(part.participants) < 2}
        scale = joined_scale([x.scale for x in parts], [x.value for x in parts], personal)
        return super()._joined(parts) | {"scale": scale}

    @classmethod
    def _stored_settings(cls, settings: dict[str, Any]) -> dict[str, Any]:
        scale = settings["scale"]
        return settings | {"scale": Scale(**scale | {"levels": tuple(scale["levels"])})}

    def _facts(self) -> dict[str, str]:
        origin = "as stated" if self.scale.stated else "inferred from the ratings"
        facts = {"scale": f"{self.scale}, {origin}"} | super()._facts()
        if found := self.reversed_participants:
            facts["reversed raters"] = f"{some_labels(found)}, who rate against the others"
        return facts

    def _meaning(self) -> list[Any]:
        return [self.direction, *map(float, (self.scale.low, self.scale.high, *self.scale.levels))]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Proximities(PairValues):
    """Mean similarities or dissimilarities, on no set scale. Make them with `read_matrix`.

    One observation is one cell. A cell that merely mirrors another is not among them.
    """

    KIND = "matrix"
    UNIT = "cell"

    def joins(self, other: Observations) -> bool:
        return False  # the units of each are unknown

    def to_frame(self) -> pd.DataFrame:
        """A long table with one row for each cell."""
        return self._frame(f"mean_{self.direction}", {})

    def _facts(self) -> dict[str, str]:
        if not len(self):
            return super()._facts()
        return {"values": f"from {self.value.min():g} to {self.value.max():g}"} | super()._facts()

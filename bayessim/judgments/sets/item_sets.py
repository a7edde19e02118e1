"""Judgments of a whole set of stimuli at once: placed on a board, or sorted into piles."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from bayessim.judgments.base.judgment_base import Judgments
from bayessim.tables.cells import as_text, decode, frame_for_users

NATS_AN_ITEM, NATS_A_BOARD = 1.2, 4.0


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ItemSets(Judgments):
    """A row of `shown` lists one set's stimuli, and then -1. The answers have the same shape."""

    ANSWERS: ClassVar[tuple[str, ...]]

    def __post_init__(self) -> None:
        width = self.size.max(initial=1)
        for name in ("shown", *self.ANSWERS):
            object.__setattr__(self, name, getattr(self, name)[:, :width])
        super().__post_init__()

    @property
    def size(self) -> np.ndarray:
        """How many stimuli each set has."""
        return (self.shown >= 0).sum(axis=1)

    def information(self, of_weights: bool = False) -> np.ndarray:
        return NATS_AN_ITEM * (self.size - 1)

    def _table_rows(self, rows: np.ndarray | slice) -> np.ndarray:
        filled = self.shown >= 0
        return (np.cumsum(filled).reshape(filled.shape) - 1)[rows][filled[rows]]

    def _frame(self, answers: dict[str, pd.Series | np.ndarray]) -> pd.DataFrame:
        filled = self.shown >= 0
        owner = np.nonzero(filled)[0]
        carried = dict(self._carried.items())
        names = {self.UNIT: carried.pop(self.UNIT)} if self.UNIT in carried else {}
        sets = pd.DataFrame({"participant": self.participant, "group": self.group})
        own = as_text(names[self.UNIT]).to_numpy()[self.size.cumsum() - 1] if names else "1"
        # After joining, two of a person's sets can have one name, and would be read back as one.
        if sets.assign(name=own).duplicated().any() or np.any(own == ""):
            names[self.UNIT] = (sets.groupby("participant").cumcount() + 1).to_numpy()[owner]
        items = {"item": decode(self.shown[filled], self.stimuli)}
        return frame_for_users(
            pd.DataFrame(self._people(owner) | names | items | answers | carried)
        )


def _range_of(counts: np.ndarray) -> str:
    if not len(counts):
        return "none"
    low, high = counts.min(), counts.max()
    return f"{low:,}" if low == high else f"{low:,} to {high:,} (median {np.median(counts):g})"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Arrangements(ItemSets):
    """Stimuli that people placed on boards. Make them with `read_arrangements`.

    One observation is one board. `x` and `y` are in the file's units, padded with NaN.
    """

    KIND = "arrangements"
    UNIT = "board"
    NUMBERS = ANSWERS = ("x", "y")

    x: np.ndarray
    y: np.ndarray

    def information(self, of_weights: bool = False) -> np.ndarray:
        # Of weights, a board shows only two directions.
        return np.full(len(self), NATS_A_BOARD) if of_weights else super().information()

    def to_frame(self) -> pd.DataFrame:
        """The long table, board by board, with the other columns carried along."""
        return self._frame({"x": self.x[self.shown >= 0], "y": self.y[self.shown >= 0]})

    def _facts(self) -> dict[str, str]:
        facts = {"items a board": _range_of(self.size)}
        if self.participants:
            facts["boards a person"] = _range_of(
                np.bincount(self.participant[self.participant >= 0])
            )
        return facts

    def _answers(self, order: np.ndarray) -> list[np.ndarray]:
        return [np.take_along_axis(values, order, axis=1) for values in (self.x, self.y)]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Sorts(ItemSets):
    """Stimuli that people sorted into piles. Make them with `read_sorts`.

    One observation is one person's sort. `pile` holds codes into the names in `piles`, padded with
    -1. Equal codes mean one pile only within a row.
    """

    KIND = "sorts"
    UNIT = "sort"
    CODED: ClassVar[dict[str, str]] = Judgments.CODED | {"pile": "piles"}
    ANSWERS = ("pile",)

    piles: tuple[str, ...]
    pile: np.ndarray

    @property
    def further_columns(self) -> tuple[str, ...]:
        """People's own words for their piles count as one, since no model reads them."""
        return (*self._carried, *["pile"] * (not all(map(str.isdecimal, self.piles))))

    def keeping(self, names: Collection[str] = ()) -> Self:
        kept = super().keeping(names)
        if "pile" in names or "pile" not in self.further_columns:
            return kept
        return replace(kept, piles=tuple(str(i + 1) for i in range(len(self.piles))))

    @property
    def n_piles(self) -> np.ndarray:
        """How many piles each sort has."""
        ordered = np.sort(self.pile, axis=1)
        return ((np.diff(ordered, axis=1, prepend=-1) != 0) & (ordered >= 0)).sum(axis=1)

    def to_frame(self) -> pd.DataFrame:
        """The long table, sort by sort, with the other columns carried along."""
        return self._frame({"pile": decode(self.pile[self.shown >= 0], self.piles)})

    def _facts(self) -> dict[str, str]:
        return {"items a sort": _range_of(self.size), "piles a sort": _range_of(self.n_piles)}

    def _answers(self, order: np.ndarray) -> list[np.ndarray]:
        # What the piles were called makes no difference.
        return [pd.factorize(row)[0] for row in np.take_along_axis(self.pile, order, axis=1)]

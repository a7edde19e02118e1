"""What a trial asks of the participant."""

import math
import operator
from dataclasses import dataclass

import numpy as np

from bayessim.errors import InputError
from bayessim.tables.limits import MAX_REFERENCES


@dataclass(frozen=True, order=True)
class TrialType:
    """Select `n_select` of `n_references` options, in order if `ranked`.

    Equivalent tasks are made equal: ranking all R references becomes ranking R - 1, and a
    single selection counts as ranked. Odd-one-out is `TrialType(3, 1, True, True)`.
    """

    n_references: int
    n_select: int
    ranked: bool
    odd_one_out: bool = False

    def __post_init__(self) -> None:
        try:
            shown, selected = operator.index(self.n_references), operator.index(self.n_select)
        except TypeError:
            raise InputError(
                "n_references and n_select must be whole numbers, not "
                f"{self.n_references!r} and {self.n_select!r}."
            ) from None
        if not 2 <= shown <= MAX_REFERENCES:
            raise InputError(f"n_references is {shown}; it must be from 2 to {MAX_REFERENCES}.")
        if not 1 <= selected <= shown:
            raise InputError(
                f"n_select is {selected}; with {shown} references it must be from 1 to {shown}."
            )
        if selected == shown and not self.ranked:
            raise InputError(
                f"Selecting all {shown} references without ranking them says nothing. "
                "Select fewer, or rank them."
            )
        if self.odd_one_out and (shown, selected) != (3, 1):
            raise InputError(f"An odd-one-out trial selects 1 of 3, not {selected} of {shown}.")
        object.__setattr__(self, "n_references", shown)
        object.__setattr__(self, "n_select", min(selected, shown - 1))
        object.__setattr__(self, "ranked", bool(self.ranked) or selected == 1)
        object.__setattr__(self, "odd_one_out", bool(self.odd_one_out))

    @property
    def n_outcomes(self) -> int:
        """How many different answers there are."""
        count = math.perm if self.ranked else math.comb
        return count(self.n_references, self.n_select)

    @property
    def triplet_columns(self) -> list[tuple[int, int, int]]:
        """The columns of `Trials.shown` that form each implied (query, nearer, farther)."""
        if self.odd_one_out:
            return [(1, 2, 0), (2, 1, 0)]
        return [
            (0, nearer, farther)
            for nearer in range(1, self.n_select + 1)
            for farther in range(
                (nearer if self.ranked else self.n_select) + 1, self.n_references + 1
            )
        ]

    @property
    def n_triplets(self) -> int:
        """How many statements "a is nearer to b than to c" one answer implies."""
        return len(self.triplet_columns)

    def __str__(self) -> str:
        if self.odd_one_out:
            return "odd-one-out"
        name = f"{self.n_references}-choose-{self.n_select}"
        if self.n_select == 1:
            return name
        return f"{name} {'ranked' if self.ranked else 'unranked'}"


ODD_ONE_OUT = TrialType(3, 1, True, True)


def distinct_types(rows: np.ndarray) -> tuple[tuple[TrialType, ...], np.ndarray]:
    """The types among rows of (n_references, n_select, ranked, odd_one_out), and each row's."""
    key = rows.astype(np.int64) @ np.array([1 << 24, 1 << 16, 1 << 8, 1])
    _, first, index = np.unique(key, return_index=True, return_inverse=True)
    return tuple(TrialType(*row) for row in rows[first].tolist()), index

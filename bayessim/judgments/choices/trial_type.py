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
    single selection counts as ranked. Odd-one-out is `TrialType(3, 1, True, True)`. A
    `quadruple` has two pairs of stimuli as its options.
    """

    n_references: int
    n_select: int
    ranked: bool
    odd_one_out: bool = False
    quadruple: bool = False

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
        if self.quadruple and (shown, selected) != (2, 1):
            raise InputError(f"A quadruple selects 1 of 2 pairs, not {selected} of {shown}.")
        object.__setattr__(self, "n_references", shown)
        object.__setattr__(self, "n_select", min(selected, shown - 1))
        object.__setattr__(self, "ranked", bool(self.ranked) or selected == 1)
        object.__setattr__(self, "odd_one_out", bool(self.odd_one_out))
        object.__setattr__(self, "quadruple", bool(self.quadruple))

    @property
    def has_query(self) -> bool:
        return not (self.odd_one_out or self.quadruple)

    @property
    def option_columns(self) -> tuple[list[int], list[int]]:
        """The two columns of `shown` behind each option.

        Option r is (query, reference r), the pair that is left if item r is the odd one, or a
        quadruple's pair r.
        """
        if self.odd_one_out:
            return [1, 0, 0], [2, 2, 1]
        if self.quadruple:
            return [0, 2], [1, 3]
        return [0] * self.n_references, list(range(1, self.n_references + 1))

    @property
    def width(self) -> int:
        """How many stimuli a trial shows."""
        return 1 + max(self.option_columns[1])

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
        if self.quadruple:
            return []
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
        if not self.has_query:
            return "odd-one-out" if self.odd_one_out else "quadruple"
        name = f"{self.n_references}-choose-{self.n_select}"
        if self.n_select == 1:
            return name
        return f"{name} {'ranked' if self.ranked else 'unranked'}"


ODD_ONE_OUT = TrialType(3, 1, True, odd_one_out=True)
QUADRUPLE = TrialType(2, 1, True, quadruple=True)


def asked_type(
    n_stimuli: int,
    n_references: int,
    n_select: int,
    ranked: bool,
    odd_one_out: bool,
    quadruple: bool = False,
) -> TrialType:
    """The type that a user's options name, if there are stimuli enough for it."""
    if odd_one_out and quadruple:
        raise InputError("Give odd_one_out=True or quadruple=True, not both.")
    named = ODD_ONE_OUT if odd_one_out else QUADRUPLE if quadruple else None
    kind = named or TrialType(n_references, n_select, ranked)
    if kind.width > n_stimuli:
        fewer = kind.has_query and n_stimuli > 2
        raise InputError(
            f"Each {kind} trial shows {kind.width} stimuli, but there are only {n_stimuli}. "
            + (f"Use at most {n_stimuli - 1} references." if fewer else "Add stimuli.")
        )
    return kind


def distinct_types(rows: np.ndarray) -> tuple[tuple[TrialType, ...], np.ndarray]:
    """The types among rows of `TrialType`'s fields, and each row's."""
    key = rows.astype(np.int64) @ (1 << 8 * np.arange(rows.shape[1])[::-1])
    _, first, index = np.unique(key, return_index=True, return_inverse=True)
    return tuple(TrialType(*row) for row in rows[first].tolist()), index

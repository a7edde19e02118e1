"""What a contrast compares: two groups, two levels of a factor, or any weights on the groups."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bayessim.arguments import is_number
from bayessim.errors import InputError
from bayessim.judgments.columns import CROSSED
from bayessim.similarity.lookup import positions
from bayessim.wording import quote_some

type Compared = str | Mapping[Any, float]


@dataclass(frozen=True, eq=False)
class GroupContrast:
    """`weights` has one for each group of the fit, and sums to 0. `words` says what it is."""

    groups: tuple[str, ...]
    weights: np.ndarray
    words: str

    @classmethod
    def of(cls, groups: Sequence[str], group: Compared, other: str | None) -> Self:
        if len(groups) < 2:
            raise InputError("A contrast needs two groups. Fit trials that have a `group` column.")
        if not isinstance(group, Mapping):
            weights = _cells(groups, group) - _cells(groups, other)
            if not weights.any():
                raise InputError(f"Both groups are {group!r}. Name two different ones.")
            return cls(tuple(groups), weights, f"{group!r} against {other!r}")
        if other is not None:
            raise InputError("The weights already name the groups. Leave out the second group.")
        for name, weight in group.items():
            if not is_number(weight):
                raise InputError(f"The weight of {name!r} is {weight!r}. Give a number.")
        weights = sum(
            (x * _cells(groups, name) for name, x in group.items()), np.zeros(len(groups))
        )
        if not weights.any() or abs(weights.sum()) > 1e-6 * np.abs(weights).sum():
            raise InputError(
                f"The weights of a contrast must differ and sum to 0, and these sum to "
                f"{weights.sum():g}. Give some such as {{{groups[0]!r}: 1, {groups[1]!r}: -1}}."
            )
        terms = " ".join(f"{x:+g} × {name!r}" for name, x in group.items() if x)
        return cls(tuple(groups), weights, terms)

    @property
    def terms(self) -> list[tuple[str, float]]:
        """The groups that count, with their weights."""
        return [(name, float(x)) for name, x in zip(self.groups, self.weights, strict=True) if x]


def _cells(groups: Sequence[str], name: object) -> np.ndarray:
    """1 for a group; or for a level of a crossed factor, equal shares for its cells."""
    levels = [label.split(CROSSED) for label in groups]
    factors = {own.index(str(name)) for own in levels if str(name) in own}
    if str(name) in groups or not factors:
        return 1.0 * (np.arange(len(groups)) == positions([name], groups, "group")[0])
    cells = np.array([str(name) in own for own in levels])
    if len(factors) > 1:
        raise InputError(
            f"{name!r} is a level of several factors. Give weights on the cells, which are "
            f"{quote_some(groups)}."
        )
    return cells / cells.sum()

"""From trials to hours, participants and money."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bayessim.arguments import is_number
from bayessim.design import request
from bayessim.errors import InputError

type ByGroup = float | Mapping[str, float] | None


@dataclass(frozen=True, eq=False)
class Pay:
    """The arrays have a value for each group, or a single one where there are none."""

    n_groups: int
    seconds: np.ndarray | None  # of a trial
    price: np.ndarray | None  # of an hour
    minutes: float | None  # the most that one person spends on trials
    overhead: float  # the minutes that each is paid on top

    @classmethod
    def checked(
        cls,
        groups: Sequence[str],
        seconds: ByGroup,
        costs: ByGroup,
        minutes: float | None,
        overhead: float,
    ) -> Self:
        if not is_number(overhead) or overhead < 0:
            raise InputError(f"overhead is {overhead!r}. Give minutes, 0 or more.")
        if overhead and minutes is None:
            raise InputError(
                "overhead is for each participant, so say how long each works: minutes=."
            )
        times, price = (
            None if value is None else request.by_group(name, value, groups, groups)
            for name, value in (("seconds", seconds), ("costs", costs))
        )
        if minutes is not None:
            minutes = request.positive("minutes", minutes)
            if times is not None and 60 * minutes < times.max():
                raise InputError(
                    f"No trial of {times.max():g} seconds fits into minutes={minutes:g}."
                )
        return cls(len(groups) or 1, times, price, minutes, overhead)

    def __str__(self) -> str:
        if self.seconds is None:
            return ""
        text = f"A trial takes {_either(self.seconds)} seconds"
        return (
            f"{text}."
            if self.price is None
            else f"{text}, and an hour costs {_either(self.price)}."
        )

    @cached_property
    def trials_each(self) -> np.ndarray:
        """The most that one person does."""
        assert self.minutes is not None and self.seconds is not None
        return np.floor(60 * self.minutes / self.seconds + 1e-9)

    @cached_property
    def units(self) -> dict[str, np.ndarray]:
        """What one trial amounts to, with its share of the overhead in its cost."""
        units = {"trials": np.ones(self.n_groups)}
        if self.seconds is not None:
            units["hours"] = self.seconds / 3600
        if self.price is not None:
            on_top = self.overhead / 60 / self.trials_each if self.overhead else 0
            units["cost"] = (units["hours"] + on_top) * self.price
        return units

    def of_trials(self, trials: np.ndarray) -> dict[str, np.ndarray]:
        """Each group's amounts, with whole participants who share its trials evenly."""
        amounts = {"trials": trials}
        if self.seconds is None:
            return amounts
        paid = amounts["hours"] = trials * self.units["hours"]
        if self.minutes is not None:
            people = amounts["participants"] = np.ceil(trials / self.trials_each)
            if self.overhead:
                paid = paid + people * self.overhead / 60
            amounts["minutes each"] = 60 * paid / np.nan_to_num(people, posinf=1).clip(min=1)
        if self.price is not None:
            amounts["cost"] = paid * self.price
        return amounts


def over_groups(unit: str, amounts: np.ndarray) -> float:
    """The whole study's amount: the groups' sum, or their longest sitting."""
    return amounts.max() if unit == "minutes each" else amounts.sum()


def _either(values: np.ndarray) -> str:
    return " or ".join(f"{value:g}" for value in dict.fromkeys(values))

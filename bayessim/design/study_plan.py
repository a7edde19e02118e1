"""A forecast in trials, hours, participants and money."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from textwrap import fill
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.stats import norm

from bayessim.arguments import is_number, whole_number
from bayessim.design import power, request
from bayessim.design.learning_curve import LearningCurve
from bayessim.design.pay import Pay, over_groups
from bayessim.design.shift_power import power_of_shift
from bayessim.embedding.parts import shifts
from bayessim.errors import InputError, warn
from bayessim.fitting.true_correlation import EVERYONE
from bayessim.posterior.intervals import interval_ends

if TYPE_CHECKING:
    from matplotlib.axes import Axes

USUAL_QUIRKS = float(np.exp(shifts.QUIRKS.numbers[0]))
USUAL_POWERS = (0.8, 0.9, 0.95)
LEAST_R_FOR_POWER = 0.9
NEEDS_SUBJECT = (
    "Power is planned from a count of stimuli or from a VirtualSubject, not from a fit. Give "
    "plan_study one of those, with what the pilot has shown you."
)

Amounts = float | Iterable[float] | None


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    """A forecast, made by `plan_study`. All amounts are on top of the pilot, if there is one."""

    _description: str
    _basis: str  # what the forecast rests on, in a sentence
    _groups: tuple[str, ...]
    _curve: LearningCurve
    _pay: Pay
    _probability: float
    _person_information: np.ndarray | None = None  # of a trial; only before any data
    _place_information: np.ndarray | None = None  # likewise

    def __repr__(self) -> str:
        now = self._curve.correlation()[0].min()
        return self.summary(next((r for r in (0.95, 0.99, 0.999) if r > now), 0.9999))

    def summary(self, r: float = 0.95) -> str:
        """What the plan rests on, and what it takes to reach `r`, as text."""
        table = self.needed(r).to_string(float_format=lambda x: f"{x:,.1f}")
        head = fill(f"Plan for {self._description}. {self._basis} {self._pay}", 96)
        further = " further" if self._person_information is None else ""
        return (
            f"{head}\nFor r = {r}, with a {self._probability:.0%} band, it{further} takes:\n{table}"
        )

    def forecast(
        self, trials: Amounts = None, *, hours: Amounts = None, cost: Amounts = None
    ) -> pd.DataFrame:
        """The correlation `r` and its band, after so many further trials, hours or money in all.

        There is a row for each amount and group, with that group's share of the amount.
        """
        given = {"trials": trials, "hours": hours, "cost": cost}
        named = [unit for unit, amounts in given.items() if amounts is not None]
        if len(named) != 1:
            raise InputError("Give one of trials=, hours= and cost=: a number, or a list of them.")
        totals, amounts = self._totals(named[0]), given[named[0]]
        listed: list = list(amounts) if isinstance(amounts, Iterable) else [amounts]
        for amount in listed:
            if not is_number(amount) or not 0 <= amount <= totals[-1]:
                raise InputError(
                    f"{named[0]} holds {amount!r}. Give numbers from 0 to {totals[-1]:,.0f}, "
                    "where the forecast ends."
                )
        columns = {unit: self._curve.trials * each for unit, each in self._pay.units.items()}
        for name, side in (("r", 0), ("low", -1), ("high", 1)):
            columns[name] = self._correlation(side)
        index = pd.MultiIndex.from_product([listed, self._names], names=["total", "group"])
        return pd.DataFrame(
            {
                name: np.transpose([np.interp(listed, totals, own) for own in values.T]).ravel()
                for name, values in columns.items()
            },
            index,
        )

    def needed(self, r: float = 0.95) -> pd.DataFrame:
        """What it takes until every group reaches `r`: the forecast, and the band's two ends.

        With `minutes`, there are rows for the participants and for the minutes that each is paid.
        With groups, there are rows for each group's share too. `inf` is past the forecast's end.
        """
        if not is_number(r) or not 0 < r < 1:
            raise InputError(f"r is {r!r}. Give a correlation between 0 and 1, such as 0.95.")
        table: dict[str, dict[str, float]] = {}
        for name, side in (("forecast", 0), ("low", 1), ("high", -1)):
            worst = self._correlation(side).min(axis=1)
            trials = np.array([np.interp(r, worst, x, right=np.inf) for x in self._curve.trials.T])
            column = table[name] = {}
            for unit, amounts in self._pay.of_trials(np.ceil(trials)).items():
                column[unit] = over_groups(unit, amounts)
                if len(self._groups) > 1:
                    labels = (f"{unit} ({group})" for group in self._groups)
                    column.update(zip(labels, amounts, strict=True))
        return pd.DataFrame(table)

    def power(
        self,
        difference: float,
        participants: int | Iterable[int] | None = None,
        *,
        spread: float,
        sensitivity_spread: float | None = None,
        dimension: int | tuple[int, int] = 1,
        probability: float = 0.9,
    ) -> pd.DataFrame:
        """The chance that `attention_contrast` finds a difference between two groups.

        There is a row for each number of participants in a group, with the whole study's trials,
        cost and forecast `r`. Everybody works for the plan's `minutes`.

        Args:
            difference: The log of the ratio of the two groups' weights on the dimension.
            participants: In each group. By default the fewest for a power of 0.8, 0.9 and 0.95.
            spread: The standard deviation of log attention among the people of a group, as a
                fit's `individual_attention_spread` gives it.
            sensitivity_spread: That of their log weight on all dimensions together, a fit's
                `individual_sensitivity_spread`. By default the same as `spread`.
            dimension: Counted from 1. Two, as in `(1, 2)`, stand for the difference of their log
                ratios, which `between_dimensions=True` tests.
            probability: That of the interval which is to exclude 0.
        """
        if (information := self._person_information) is None:
            raise InputError(NEEDS_SUBJECT)
        if not is_number(difference):
            raise InputError(f"difference is {difference!r}. Give a log ratio, such as 0.5.")
        each, dimensions = self._pay.trials_each, information.shape[-1] - 2
        shared = spread if sensitivity_spread is None else sensitivity_spread
        contrast = power.contrast_of(dimension, dimensions)
        covariance = power.covariance_of_one_pair(
            contrast,
            power.people_covariance(spread, shared, dimensions),
            each[:, None, None] * information,
        )
        test = power.GroupTest(difference, contrast, covariance, probability)
        if participants is None:
            participants = [power.fewest(test.power, x) for x in USUAL_POWERS]
        return self._power_table(test.power, participants)

    def shift_power(
        self,
        size: float,
        participants: int | Iterable[int] | None = None,
        *,
        quirks: float = USUAL_QUIRKS,
        moved: float = shifts.MOVED,
    ) -> pd.DataFrame:
        """The chance that `space_contrast` gives a `p_moved` over 0.9 to one stimulus that lies
        elsewhere for one of two groups. The rows are those of `power`.

        Args:
            size: How far it moved, as a share of the typical distance between two stimuli.
            participants: In each group. By default the fewest for a power of 0.8, 0.9 and 0.95.
            quirks: How far two people of one group differ in a stimulus's place, in the same unit;
                a fit's `quirk_spread`.
            moved: As in `space_contrast`.
        """
        if (information := self._place_information) is None:
            raise InputError(NEEDS_SUBJECT)
        if request.positive("size", size) <= request.positive("moved", moved):
            raise InputError(
                f"A shift of {size:g} is no move, since moved is {moved:g}. Give a smaller moved=."
            )
        if not is_number(quirks) or quirks < 0:
            raise InputError(f"quirks is {quirks!r}. Give a number of at least 0, such as 0.2.")
        of_one = 2 * np.mean(1 / self._pay.trials_each) / information
        of_one += quirks**2 / information.shape[-1]
        chance = cache(lambda count: power_of_shift(size, of_one / count, moved))
        if participants is None:
            participants = [power.fewest(chance, x) for x in USUAL_POWERS]
        return self._power_table(chance, participants)

    def _power_table(
        self, chance: Callable[[int], float], participants: int | Iterable[int]
    ) -> pd.DataFrame:
        listed = participants if isinstance(participants, Iterable) else [participants]
        each, rows = self._pay.trials_each, {}
        for count in (whole_number("participants", n, 2, power.MOST_PARTICIPANTS) for n in listed):
            amounts = self._pay.of_trials(count * np.resize(each, max(2, len(each))))
            row = {unit: over_groups(unit, x) for unit, x in amounts.items()}
            r = np.interp(row["trials"], self._totals("trials"), self._correlation(0).min(axis=1))
            rows[count] = {"power": chance(count), **row, "r": r}
        if not rows:
            raise InputError("participants is empty. Give numbers, or leave it out.")
        if poor := [count for count, row in rows.items() if row["r"] < LEAST_R_FOR_POWER]:
            warn(
                f"With {max(poor):,} or fewer in each group, the embedding stays below r = "
                f"{LEAST_R_FOR_POWER}. Its dimensions are then uncertain, and the real power is "
                "lower than this. Plan more participants, or more minutes for each."
            )
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("in each group")

    def plot(self, ax: "Axes | None" = None, *, r: float = 0.95, by: str | None = None) -> "Axes":
        """The forecast and its band, until well past `r`. `by` is "trials", "hours" or "cost"."""
        from bayessim import style

        by = by or ("hours" if "hours" in self._pay.units else "trials")
        totals, needed = self._totals(by), self.needed(r).loc[by]
        end = min(1.15 * needed["high"], 3 * needed["forecast"], totals[-1])
        shown = slice(max(25, int(np.searchsorted(totals, end)) + 1))
        low, middle, high = (self._correlation(side)[shown] for side in (-1, 0, 1))
        ax, lines = style.axes(ax), []
        for code in range(len(self._names)):
            colour = style.colour_and_marker(code)["color"]
            ax.fill_between(totals[shown], low[:, code], high[:, code], fc=colour, alpha=0.2)
            lines += ax.plot(totals[shown], middle[:, code], color=colour)
        ax.axhline(r, color=style.GREY, linestyle="--", linewidth=0.8)
        if len(lines) > 1:
            style.legend(ax, lines, self._names, loc="lower right")
        label = "worker hours" if by == "hours" else by
        before_data = self._person_information is not None
        ax.set(
            xlabel=label.capitalize() if before_data else f"Further {label}",
            ylabel="Correlation with the true similarities",
            title=f"Forecast for {self._description}, {self._probability:.0%} band",
            xlim=(0, totals[shown][-1]),
            ylim=(None, 1),
        )
        return ax

    @property
    def _names(self) -> tuple[str, ...]:
        return self._groups or (EVERYONE,)

    def _totals(self, unit: str) -> np.ndarray:
        request.one_of("by", unit, ("trials", "hours", "cost"))
        if unit not in self._pay.units:
            wanted = "costs=" if unit == "cost" else "seconds="
            raise InputError(f"This plan cannot count in {unit}. Make it again with {wanted}.")
        return self._curve.trials @ self._pay.units[unit]

    def _correlation(self, side: int) -> np.ndarray:
        """(step, group): the forecast, or for `side` -1 and 1 the band's lower and upper end."""
        return self._curve.correlation(side * norm.ppf(interval_ends(self._probability)[1]))

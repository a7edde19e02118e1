"""From a pilot to a budget."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.stats import norm

from bayessim.arguments import is_number, usable_seed
from bayessim.design import request
from bayessim.design.draws import predictor_of
from bayessim.design.forecast import Forecaster, LearningCurve
from bayessim.design.normal_approximation import APPROXIMATION_DRAWS, NormalApproximation
from bayessim.design.pairs import Float32Similarities
from bayessim.design.true_correlation import EVERYONE, draw_correlations
from bayessim.design.type_ranking import median_seconds
from bayessim.errors import InputError, warn
from bayessim.model.fit import Fit
from bayessim.posterior.intervals import interval_ends

if TYPE_CHECKING:
    from matplotlib.axes import Axes

WEAK_PILOT = 0.6
# The forecast's own error in log(1 - r**2), as a share of the fall that it forecasts.
FORECAST_ERROR = 0.15

Amounts = float | Iterable[float] | None


def plan_study(
    fit: Fit,
    *,
    n_references: int = 8,
    n_select: int = 2,
    ranked: bool = True,
    odd_one_out: bool = False,
    strategy: str = "search",
    seconds: float | Mapping[str, float] | None = None,
    costs: float | Mapping[str, float] | None = None,
    probability: float = 0.9,
    seed: int | None = None,
) -> "Plan":
    """Forecast how the fit's correlation with the true similarities will grow with further trials.

    Args:
        fit: The fit of a pilot, or of the waves so far.
        n_references, n_select, ranked, odd_one_out: The type of the further trials.
        strategy: How they will be chosen: "search" or "random".
        seconds: The time of a trial, for all or for each group. By default the pilot's median.
        costs: The price of a worker hour, for all or for each group. With it, the groups share
            the trials by gain for the money.
        probability: What the band covers.
        seed: The forecast rests on a sample of trials.
    """
    predictor = predictor_of(fit, APPROXIMATION_DRAWS)
    if not isinstance(fit, Fit):
        raise InputError("A plan needs a pilot's answers, and these are draws from a prior.")
    request.one_of("strategy", strategy, ("search", "random"))
    kind = request.trial_type(n_references, n_select, ranked, odd_one_out, len(fit.stimuli))
    width, groups = norm.ppf(interval_ends(probability)[1]), fit.groups
    seconds = median_seconds(fit.trials).get(kind) if seconds is None else seconds
    if seconds is None and costs is not None:
        raise InputError(f"costs are by the hour, so say how long a {kind} trial takes: seconds=.")
    units = {"trials": np.ones(len(groups) or 1)}
    if seconds is not None:
        units["hours"] = request.by_group("seconds", seconds, groups, groups) / 3600
    if costs is not None:
        units["cost"] = units["hours"] * request.by_group("costs", costs, groups, groups)
    prices, rng = [*units.values()][-1], np.random.default_rng(usable_seed(seed))

    now = draw_correlations(predictor)
    if (worst := now.mean().min()) < WEAK_PILOT:
        warn(
            f"The pilot's correlation with the truth is only about {worst:.2f}. Below {WEAK_PILOT} "
            "it shows too little of the structure for a sound forecast: plan again after a wave."
        )
    normal = NormalApproximation(Float32Similarities(predictor, groups), "similarity", rng)
    forecaster = Forecaster(normal, fit.trials, float(np.square(now).mean(axis=None)), kind, rng)
    even = not predictor.groups_differ and not np.ptp(prices)
    if strategy == "search":
        curve = forecaster.searched(prices, even)
    else:
        curve = forecaster.random(None if even or costs is None else prices)
    error = np.log((1 - np.square(now.clip(lower=0))).clip(lower=1e-12))
    description = f"{'designed' if strategy == 'search' else 'random'} {kind} trials"
    level = np.log((1 - np.square(now.mean().clip(lower=0))).clip(lower=1e-12)).to_numpy()
    spread = error.std().to_numpy()
    return Plan(description, groups, curve, units, level, spread, probability, width)


@dataclass(frozen=True, eq=False, repr=False)
class Plan:
    """A forecast, made by `plan_study`. All amounts are on top of the pilot."""

    _description: str
    _groups: tuple[str, ...]
    _curve: LearningCurve
    _units: dict[str, np.ndarray]  # what one trial of each group amounts to
    _level: np.ndarray  # each group's log(1 - r**2) today
    _spread: np.ndarray
    _probability: float
    _width: float  # half the band, in standard deviations

    def __repr__(self) -> str:
        now = self._correlation(0)[0].min()
        target = next((r for r in (0.95, 0.99, 0.999) if r > now), None)
        text = (
            f"Plan for {self._description}. The correlation with the truth is now about {now:.3f}."
        )
        if target is None:
            return text
        table = self.needed(target).to_string(float_format=lambda x: f"{x:,.1f}")
        return (
            f"{text}\nFor {target}, with a {self._probability:.0%} band, it further takes:\n{table}"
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
        listed: list[Any] = list(amounts) if isinstance(amounts, Iterable) else [amounts]
        for amount in listed:
            if not is_number(amount) or not 0 <= amount <= totals[-1]:
                raise InputError(
                    f"{named[0]} holds {amount!r}. Give numbers from 0 to {totals[-1]:,.0f}, "
                    "where the forecast ends."
                )
        columns = {unit: self._curve.trials * each for unit, each in self._units.items()}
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

        With groups, there are rows for each group's share too. `inf` is past the forecast's end.
        """
        if not is_number(r) or not 0 < r < 1:
            raise InputError(f"r is {r!r}. Give a correlation between 0 and 1, such as 0.95.")
        table: dict[str, dict[str, float]] = {}
        for name, side in (("forecast", 0), ("low", 1), ("high", -1)):
            worst = self._correlation(side).min(axis=1)
            trials = np.array([np.interp(r, worst, x, right=np.inf) for x in self._curve.trials.T])
            column = table[name] = {}
            for unit, each in self._units.items():
                amounts = np.ceil(trials) * each
                column[unit] = amounts.sum()
                if len(self._groups) > 1:
                    labels = (f"{unit} ({group})" for group in self._groups)
                    column.update(zip(labels, amounts, strict=True))
        return pd.DataFrame(table)

    def plot(self, ax: "Axes | None" = None, *, r: float = 0.95, by: str | None = None) -> "Axes":
        """The forecast and its band, until well past `r`. `by` is "trials", "hours" or "cost"."""
        from bayessim import style

        by = by or ("hours" if "hours" in self._units else "trials")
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
        ax.set(
            xlabel=f"Further {'worker hours' if by == 'hours' else by}",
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
        if unit not in self._units:
            wanted = "costs=" if unit == "cost" else "seconds="
            raise InputError(f"This plan cannot count in {unit}. Make it again with {wanted}.")
        return self._curve.trials @ self._units[unit]

    def _correlation(self, side: int) -> np.ndarray:
        """(step, group): the forecast, or for `side` -1 and 1 the band's lower and upper end."""
        fall = np.log(self._curve.error)
        error = (
            self._level + fall - side * self._width * np.hypot(self._spread, FORECAST_ERROR * fall)
        )
        return np.maximum.accumulate(np.sqrt((1 - np.exp(error)).clip(min=0)))

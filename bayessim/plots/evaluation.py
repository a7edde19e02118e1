"""How well fits predict."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bayessim import style
from bayessim.answers import figure_values
from bayessim.arguments import whole_number
from bayessim.comparison import compare
from bayessim.comparison.ranking import gap_mcse
from bayessim.embedding.embedding_model import EmbeddingFit
from bayessim.errors import InputError
from bayessim.fitting.estimate import Estimate
from bayessim.fitting.fit import Fit
from bayessim.judgments import read_study
from bayessim.judgments.mixed import Study, only_choices, spans
from bayessim.plots.requirements import require

MANY_PAIRS = 2000  # past which marks shrink, and become one image
ANSWERS = {
    "rating": "mean rating",
    "value": "mean value",
    "distance": "mean distance on the board",
    "together": "share of pairs in one pile",
    "same category": "share of answers in an exemplar's category",
}


def calibration(
    fit: Estimate,
    trials: Any,
    ax: Axes | None = None,
    *,
    bins: int = 10,
    probability: float = 0.9,
    width: style.Width = None,
) -> Axes:
    """How often options of held-out `trials` were selected first, against the predicted chance.

    Points on the diagonal mean that the probabilities can be taken at their word. For one other
    kind of judgment, it shows the mean answer against the expected one.
    """
    require(fit, Estimate, "calibration")
    bins, trials = whole_number("bins", bins, 1), read_study(trials)
    if not len(trials):
        raise InputError("There are no trials to predict. Check the subset that you took.")
    fitted = any(trials.fingerprint == part.fingerprint for _, part, _ in spans(fit.trials))
    which = f"FITTED {trials.UNIT}s, which flatter the fit" if fitted else f"{trials.UNIT}s"
    if (chosen := only_choices(trials)) is None:
        ax = _expected_answers(fit, trials, ax, bins, width)
        style.caption(ax, f"{len(trials):,} {which}; bins of equal size", fit)
        return ax
    table = figure_values.calibration_table(
        figure_values.option_forecasts(fit, chosen), bins, probability
    )
    ax = style.axes(ax, 4.5, 4.5, width)
    ax.plot([0, 1], [0, 1], color=style.GREY, lw=0.8, ls="--")
    ax.vlines(table["predicted"], table["low"], table["high"], style.BLUE, lw=1.5)
    ax.plot(table["predicted"], table["selected"], "o", color=style.BLUE, ms=5, clip_on=False)
    ax.set(xlabel="Predicted probability", ylabel="Share selected", xlim=(0, 1), ylim=(0, 1))
    ax.set_aspect("equal")
    style.caption(ax, f"{len(trials):,} {which}; {style.percent(probability)} intervals", fit)
    return ax


def _expected_answers(
    fit: Estimate, data: Study, ax: Axes | None, bins: int, width: style.Width
) -> Axes:
    table = figure_values.answer_bins(fit, data, bins)
    ax, name = style.axes(ax, 4.5, 4.5, width), ANSWERS[str(table.columns[0])]
    ends = [table.min(axis=None), table.max(axis=None)]
    ax.plot(ends, ends, color=style.GREY, lw=0.8, ls="--")
    ax.plot(table["expected"], table.iloc[:, 0], "o", color=style.BLUE, ms=5)
    ax.set(xlabel=f"Expected {name}", ylabel=f"Observed {name}", aspect="equal")
    return ax


def shepard(
    fit: EmbeddingFit, ax: Axes | None = None, *, kind: str | None = None, width: style.Width = None
) -> Axes:
    """Each judged pair's distance in the map against its mean raw answer, as after SMACOF.

    The steps are the best line that only falls or only rises. `kind` names a part of a mix.
    """
    require(fit, EmbeddingFit, "Shepard")
    pairs = fit.shepard(kind)
    ax, many = style.axes(ax, 5, 4.2, width), len(pairs) > MANY_PAIRS
    look: dict[str, Any] = {"s": 3, "alpha": 0.15} if many else {"s": 12, "alpha": 0.6}
    ax.scatter(pairs["observed"], pairs["distance"], c=style.BLUE, lw=0, rasterized=many, **look)
    steps = pairs.groupby("disparity")["observed"].agg(["min", "max"])
    falling = steps["min"].iloc[0] > steps["min"].iloc[-1]
    ends = steps[["max", "min"] if falling else ["min", "max"]].to_numpy().ravel()
    ax.plot(ends, steps.index.repeat(2), color=style.BLACK, lw=1.2, drawstyle="steps-post")
    ax.set(xlabel=pairs.attrs["observed"], ylabel="Distance in the map", ylim=(0, None))
    note = f"{len(pairs):,} pairs; median answers a pair: {pairs['answers'].median():,.0f}"
    stress = pairs.attrs["stress"]
    style.caption(ax, note if np.isnan(stress) else f"{note}; stress-1: {stress:.3f}", fit)
    return ax


def comparison(
    table: pd.DataFrame | Mapping[str, Fit], ax: Axes | None = None, *, width: style.Width = None
) -> Axes:
    """Each model's distance from the best, from the table of `bs.compare` or from named fits.

    A line that reaches zero marks a model that cannot be told from the best.
    """
    if isinstance(table, Mapping):
        table = compare(table)
    if not isinstance(table, pd.DataFrame) or not {"elpd", "dse", "converged"} <= set(table):
        raise InputError("The comparison plot needs the table of bs.compare, or a dict of fits.")
    table = table.sort_values("elpd", ascending=False, kind="stable")
    rows = np.arange(len(table))
    error = table["dse"].to_numpy()
    if "mcse" in table:
        error = np.hypot(error, gap_mcse(table["mcse"].to_numpy()))
    gap = (table["elpd"] - table["elpd"].max()).to_numpy()
    sound = table["converged"].to_numpy(dtype=bool)
    colours = [style.BLUE if converged else style.RED for converged in sound]
    ax = style.axes(ax, 5.5, 1.4 + 0.3 * min(len(table), 20), width, rows=True)
    ax.axvline(0, color=style.GREY, lw=0.8, ls="--")
    ax.hlines(rows, gap - 2 * error, gap + 2 * error, colours, lw=1)
    ax.hlines(rows, gap - error, gap + error, colours, lw=3)
    ax.scatter(gap, rows, 45, np.where(sound, style.BLUE, "white"), edgecolors=colours, zorder=3)
    ax.set(xlabel="elpd minus the best model's", ylim=(len(table) - 0.4, -0.6))
    style.label_rows(ax.yaxis, table.index.tolist())
    note = "Lines: 1 and 2 standard errors of the difference,\nMonte Carlo error included"
    style.caption(ax, note if sound.all() else f"{note}.\nHollow: the fit did NOT converge.")
    return ax

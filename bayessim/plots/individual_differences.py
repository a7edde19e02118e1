"""How participants differ, and why."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, NullLocator

from bayessim import style
from bayessim.embedding.embedding_model import EmbeddingFit
from bayessim.plots.colouring import MOST_CATEGORIES, Colouring, interval_rows
from bayessim.plots.coordinates import MANY, SOME_LABELS, shown_dimensions
from bayessim.plots.point_labels import Placer, names_at
from bayessim.plots.requirements import require
from bayessim.similarity.lookup import positions


def participant_space(
    fit: EmbeddingFit,
    ax: Axes | None = None,
    *,
    dimensions: int | Sequence[int] | None = None,
    color: str | None = None,
    probability: float = 0.9,
    width: style.Width = None,
) -> Axes:
    """Each participant's weights on two dimensions, relative to the average participant's.

    Args:
        dimensions: A pair of those that matter, or one for a sorted list. By default the two on
            which people differ most.
        color: A covariate of the model. By default the group.
    """
    require(fit, EmbeddingFit, "participant space")
    table, roster = fit.participant_attention(probability), fit.specification.individuals.roster
    if dimensions is None:
        dimensions = sorted(table["mean"].groupby("dimension").std().nlargest(2).index)
    shown = shown_dimensions(fit, dimensions)
    positions(shown, map(str, fit.dimensions_that_matter), "dimension")
    sides = [table.xs(d, level="dimension") for d in shown]
    colouring = Colouring(_colours(fit, color), len(roster))
    titles = [f"Weight on dimension {d}, relative to the average" for d in shown]
    note = f"Means and {style.percent(probability)} intervals"
    if len(shown) == 1:
        ax = style.axes(ax, 6, style.height_for_rows(len(roster)), width, rows=True)
        ax.axvline(0, color=style.GREY, lw=0.7, ls="--", zorder=0.5)
        interval_rows(ax, sides[0], colouring)
    else:
        ax, (x, y), many = style.axes(ax, 6.5, 6, width), sides, len(roster) > MANY
        ax.axline((0, 0), slope=1, color=style.GREY, lw=0.7, ls="--", zorder=0.5)
        if many:
            note = "Means"
        else:
            ax.hlines(y["mean"], x["low"], x["high"], colouring.colours, lw=1, alpha=0.35)
            ax.vlines(x["mean"], y["low"], y["high"], colouring.colours, lw=1, alpha=0.35)
        points = np.column_stack([x["mean"], y["mean"]])
        colouring.scatter(ax, *points.T, s=12 if many else 36, linewidths=0, zorder=3)
        ax.margins(0.08)
        ax.set_ylabel(titles[1])
        _as_ratios(ax, "y")
        names = names_at(ax, points, roster.labels, SOME_LABELS if many else MANY)
        Placer(ax, np.tile(points, 2), 3.0).add("labels", *names)
        colouring.add_key(ax)
        note += "\nPeople on the dashed line divide their attention as the average one does"
    ax.set_xlabel(titles[0])
    _as_ratios(ax, "x")
    style.caption(ax, note, fit)
    return ax


def covariate_effects(
    fit: EmbeddingFit,
    ax: Axes | None = None,
    *,
    probability: float = 0.9,
    width: style.Width = None,
) -> Axes:
    """By dimension, the effect of one standard deviation of each number, and of each level."""
    require(fit, EmbeddingFit, "covariate effects")
    table = fit.covariate_effects(probability, standardised=True).reset_index()
    names, count = list(table["covariate"].unique()), len(fit.dimensions_that_matter)
    shifts = (np.arange(count) - (count - 1) / 2) * min(0.2, 0.7 / count)
    y = (np.arange(len(names))[:, None] + shifts).ravel()
    named = pd.Series(pd.Categorical(table["dimension"].astype(str)), name="Dimension")
    named = named.cat.reorder_categories(list(map(str, fit.dimensions_that_matter)))
    colouring = Colouring(named if count <= MOST_CATEGORIES else None, len(table))
    ax = style.axes(ax, 6, min(8, 2.2 + 0.16 * len(table) + 0.15 * len(names)), width, rows=True)
    for place in range(1, len(names), 2):
        ax.axhspan(place - 0.5, place + 0.5, color="#f2f2f2", lw=0, zorder=0)
    ax.axvline(0, color=style.GREY, lw=0.7, ls="--")
    ax.hlines(y, table["low"], table["high"], colouring.colours, lw=1.5)
    colouring.scatter(ax, table["mean"].to_numpy(), y, s=28, linewidths=0, zorder=3)
    ax.set(xlabel="Change in log weight", ylim=(len(names) - 0.5, -0.5))
    style.label_rows(ax.yaxis, names)
    colouring.add_key(ax)
    note = f"Means and {style.percent(probability)} intervals."
    if (covariates := fit.specification.covariates) and covariates.coding.is_number.any():
        note += "\nA number's effect is for one standard deviation."
    note += "\nEqual effects on all dimensions change only sensitivity." * (count > 1)
    style.caption(ax, note, fit)
    return ax


def _colours(fit: EmbeddingFit, color: str | None) -> pd.Series | None:
    roster, known = fit.specification.individuals.roster, fit.model.covariates
    if color is None or (color == "group" and not (known and color in known.table)):
        few = 1 < len(fit.groups) <= MOST_CATEGORIES
        return pd.Series(roster.groups, name="group") if few else None
    positions([color], known.table if known else (), "covariate")
    assert known
    return known.table[color].reindex(roster.participants).reset_index(drop=True)


def _as_ratios(ax: Axes, name: str) -> None:
    """The data are logs, so that labels are placed on a linear scale. The ticks name ratios."""
    axis = getattr(ax, f"{name}axis")
    low, high = np.exp(axis.get_view_interval())
    decades = 10.0 ** np.arange(-6, 7)
    choices = (np.arange(1, 100) / 20, np.arange(1, 25) / 4, np.outer(decades, [1, 2, 5]), decades)
    for ratios in choices:
        ticks = ratios[(ratios >= low) & (ratios <= high)]
        if len(ticks) <= 8 and high < 1.2 * ratios.max() and low > 0.8 * ratios.min():
            break
    axis.set_major_locator(FixedLocator(np.log(ticks).tolist()))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(lambda value, _: f"{np.exp(value):.3g}")

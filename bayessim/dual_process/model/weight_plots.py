"""The figures of a feature fit. Call them as its methods."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from bayessim import style
from bayessim.dual_process.measures import MEASURE_NAMES
from bayessim.dual_process.model.feature_predictor import FeaturePredictor
from bayessim.dual_process.model.terms import Term
from bayessim.errors import InputError

MOST_FEATURES = 20
# Common measures are blue and distinctive ones orange. A circle measures and a square counts.
COLOURS = {1: style.BLUE, 2: style.SKY, 3: style.RED, 4: style.ORANGE}
MARKERS = {"measured": "o", "counted": "s", "either": "D"}


def plot_weights(
    table: pd.DataFrame,
    predictor: FeaturePredictor,
    group: str | None,
    probability: float,
    ax: Axes | None,
) -> Axes:
    totals = table["mean"].groupby("feature", sort=False).sum()
    features = totals.index[totals.rank(method="first", ascending=False) <= MOST_FEATURES]
    terms = [term for term in predictor.terms if term.feature in features]
    ax = style.axes(ax, 7.0, 1.6 + 0.12 * len(features) + 0.14 * len(terms))
    handles: dict[Term, Artist] = {}
    for row, feature in enumerate(features):
        own = [term for term in terms if term.feature == feature]
        for place, term in enumerate(own):
            weight = table.loc[feature, term.measure_name]
            y, colour = row + 0.2 * (place - (len(own) - 1) / 2), COLOURS[term.measure]
            ax.hlines(y, weight["low"], weight["high"], color=colour, linewidth=1.8)
            (handles[term._replace(feature="")],) = ax.plot(
                weight["mean"], y, MARKERS[term.process], color=colour, markersize=5, clip_on=False
            )
        if row % 2:
            ax.axhspan(row - 0.5, row + 0.5, color="0.95", linewidth=0, zorder=0)
    ax.set_yticks(range(len(features)), [style.plain(name) for name in features])
    ax.tick_params(axis="y", length=0)
    whose = "" if group is None else f" for {style.plain(group)}"
    ax.set(
        xlabel=f"Weight{whose}: mean and {100 * probability:g}% interval",
        xlim=(0, None),
        ylim=(len(features) - 0.5, -0.5),
    )
    if len(features) < len(totals):
        ax.set_ylabel(f"The {len(features)} heaviest of {len(totals):,} features")
    kinds = sorted(handles)
    ax.legend(
        [handles[kind] for kind in kinds],
        [_description(kind) for kind in kinds],
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        fontsize="small",
        labelspacing=0.9,
    )
    return ax


def _description(term: Term) -> str:
    kind = "Common" if term.common else "Distinctive"
    if term.merged:
        return f"{kind}, either way\n({term.measure_name})"
    return f"{kind}, {term.process}\n({MEASURE_NAMES[term.measure]})"


def plot_alpha(predictor: FeaturePredictor, ax: Axes | None) -> Axes:
    if (prior := predictor.specification.shape.alpha_prior) is None:
        raise InputError(
            f"This fit holds alpha at {predictor.alpha[0, 0]:g}, so it has no posterior to plot. "
            "That takes the dual-process kernel, with a prior on alpha."
        )
    ax = style.axes(ax, 5.0, 3.2)
    grid = np.linspace(0.005, 0.995, 199)
    handles: list[Artist] = [*ax.plot(grid, prior.distribution().pdf(grid), "--", color=style.GREY)]
    names = predictor.groups if predictor.groups_differ else ("Posterior",)
    few = len(names) <= len(style.COLOURS)
    for number, draws in enumerate(predictor.alpha):
        density, edges = np.histogram(draws, bins=25, density=True)
        colour = style.COLOURS[number * few]
        handles.append(ax.stairs(density, edges, fill=few, color=colour, alpha=0.55))
    if not few:
        handles, names = handles[:2], (f"Each of {len(names):,} groups",)
    style.legend_above(ax, handles, [f"Prior, {prior}", *names])
    ax.set(xlabel="α, the weight of common features", ylabel="Density", xlim=(0, 1), ylim=(0, None))
    return ax

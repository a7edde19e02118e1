"""What was learned beside the coordinates: the kernel, attention, dimensions and participants."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from bayessim import style
from bayessim.answers import figure_values
from bayessim.embedding.embedding_model import EmbeddingFit
from bayessim.embedding.geometry.dimensions import ESTABLISHED
from bayessim.embedding.results.estimates import EmbeddingEstimate
from bayessim.errors import InputError
from bayessim.fitting.fit import Fit
from bayessim.plots.colouring import MOST_CATEGORIES, Colouring, interval_rows
from bayessim.plots.requirements import require
from bayessim.wording import quote_some

MEASURES = {
    "lapse": "Lapse rate (share of random answers)",
    "agreement": "Agreement with the other people's answers",
    "p_guessing": "Probability of having guessed",
    "fitted_correlation": "Correlation of the answers with the fit",
    "better_than_chance": "Better than chance (1 − loss / chance loss)",
    "sharpness": "Sharpness (exponent on similarity)",
    "noise": "Noise",
    "coarseness": "Coarseness of the piles",
    "median_rt_ms": "Median response time (ms)",
    "catch_passed": "Share of catch trials passed",
}
WORSE_IF_HIGH = ("lapse", "noise", "p_guessing")


def kernel(
    fit: EmbeddingEstimate,
    ax: Axes | None = None,
    *,
    probability: float = 0.9,
    log: bool = False,
    width: style.Width = None,
) -> Axes:
    """Similarity against distance with its credible band, over the distances that occur.

    `log` puts similarity on a logarithmic axis, which shows the tail.
    """
    require(fit, EmbeddingEstimate, "kernel")
    distances = figure_values.pair_distances(fit)
    longest = float(np.quantile(distances, 0.995))
    curve = figure_values.kernel_curve(fit, longest, probability)
    ax = style.axes(ax, 5.5, 3.8, width)
    counts, edges = np.histogram(distances, 30, (0, longest))
    heights, across = 0.3 * counts / counts.max(), ax.get_xaxis_transform()
    ax.fill_between(
        edges, [*heights, 0], step="post", color="#e3e3e3", lw=0, transform=across, zorder=0
    )
    ax.fill_between(curve.index, curve["low"], curve["high"], color=style.SKY, alpha=0.5, lw=0)
    ax.plot(curve.index, curve["mean"], color=style.BLUE, lw=1.5)
    ax.set(xlabel="Distance", ylabel="Similarity", xlim=(0, longest))
    if log:
        ax.set_yscale("log")
    else:
        ax.set_ylim(0, 1.05 * curve["high"].max())
    band = f"Mean and {style.percent(probability)} band"
    if not set(fit.predictor.kernel.priors) - {"rho"}:
        band = "Fixed kernel"
    elif fit.predictor.n_draws == 1:
        band = "Point estimate"
    style.caption(ax, f"{band}; grey: distances between stimuli", fit)
    return ax


def attention(
    fit: EmbeddingEstimate,
    ax: Axes | None = None,
    *,
    by: str | None = None,
    probability: float = 0.9,
    width: style.Width = None,
) -> Axes:
    """Full weights on the dimensions that matter, relative to everybody's geometric mean.

    `by` is "group" or "participant". By default by group, unless only participants differ.
    """
    require(fit, EmbeddingEstimate, "attention")
    if by is None:
        only_people = fit.weighting("participant") and not fit.weighting("group").attention
        by = "participant" if only_people else "group"
    weights = fit.attention(by, relative=True)
    # A weight is a ratio, so its mean is geometric, as in the tables of log weights.
    means = xr.ufuncs.exp(xr.ufuncs.log(weights).mean(("chain", "draw"), skipna=False))
    places = np.arange(weights.sizes["dimension"])
    if by == "group":
        tables = [figure_values.intervals(weights.sel(group=g), probability) for g in fit.groups]
        rows, count = pd.concat(tables), len(tables)
        rows["mean"] = means.sel(group=list(fit.groups)).transpose("group", ...).values.ravel()
        groups, note = (
            list(fit.groups),
            f"Geometric means and {style.percent(probability)} intervals.",
        )
    else:
        means = means.transpose("individual", "dimension").sortby("individual_group")
        rows, count = pd.DataFrame({"mean": means.values.ravel()}), len(means)
        groups, note = (
            means["individual_group"].values.tolist(),
            "A mark is a participant's geometric mean.",
        )
    named = pd.Series(np.repeat(groups, len(places)), name="group") if fit.groups else None
    colouring = _by_group(named, len(rows))
    shifts = (np.arange(count) - (count - 1) / 2) * min(0.2, 0.7 / count)
    x = (shifts[:, None] + places).ravel()

    ax = style.axes(ax, 5.5, 3.8, width)
    for place in places[1::2]:
        ax.axvspan(place - 0.5, place + 0.5, color="#f2f2f2", lw=0, zorder=0)
    ax.axhline(1, color=style.GREY, lw=0.7, ls="--")
    if "low" in rows:
        ax.vlines(x, rows["low"], rows["high"], colouring.colours, lw=1.5)
    colouring.scatter(ax, x, rows["mean"].to_numpy(), s=30 if count < 10 else 10, lw=0, zorder=3)
    ax.set(xlabel="Dimension", ylabel="Weight / the average", yscale="log")
    ax.set_xlim(-0.5, len(places) - 0.5)
    lowest, highest = ax.get_ylim()
    ax.set_ylim(min(lowest, 0.5), max(highest, 2))  # or 1 could be the only tick
    style.label_rows(ax.xaxis, weights["dimension"].values.tolist())
    ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.yaxis.set_major_formatter("{x:g}")
    ax.yaxis.set_minor_formatter(NullFormatter())
    colouring.add_key(ax)
    note += "\nOnly ratios within a dimension are identified.\n"
    style.caption(ax, f"{note}An equal shift on all dimensions is sensitivity.", fit)
    return ax


def dimensions(
    fit: EmbeddingFit,
    ax: Axes | None = None,
    *,
    probability: float = 0.9,
    width: style.Width = None,
) -> Axes:
    """The spread of the stimuli along each dimension of the embedding, and which matter."""
    require(fit, EmbeddingFit, "dimensions")
    found = fit.dimensions(probability)
    scales, ax = found.scales, style.axes(ax, 5.5, 3.8, width)
    matters = scales["matters"] >= ESTABLISHED
    colours = np.where(matters, style.SKY, "#d0d0d0")
    ax.bar(scales.index, scales["mean"], 0.7, color=colours)
    ax.vlines(scales.index, scales["low"], scales["high"], style.BLACK, lw=1.2)
    ax.set(xlabel="Dimension", ylabel="Spread of the stimuli (sd)")
    ax.set_xlim(0.3, len(scales) + 0.7)
    ax.xaxis.set_major_locator(MaxNLocator(12, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    names = {style.SKY: "matters", "#d0d0d0": "spare"}
    used = list(dict.fromkeys(colours.tolist()))
    handles = [Line2D([], [], color=colour, marker="s", ls="") for colour in used]
    style.legend_above(ax, handles, [names[colour] for colour in used])
    note = f"Means and {style.percent(probability)} intervals.\n"
    style.caption(ax, f"{note}Dimensions that matter: {found.in_words}", fit)
    return ax


def participants(
    fit: Fit,
    ax: Axes | None = None,
    *,
    measure: str | None = None,
    probability: float = 0.9,
    width: style.Width = None,
) -> Axes:
    """A row for each participant, the most doubtful at the top.

    `measure` is a column of `fit.participants()`: by default "lapse", or else "agreement".
    """
    require(fit, Fit, "participants")
    return participant_rows(fit, fit.participants(probability), ax, measure, probability, width)


def participant_rows(
    fit: Fit,
    table: pd.DataFrame,
    ax: Axes | None = None,
    measure: str | None = None,
    probability: float = 0.9,
    width: style.Width = None,
) -> Axes:
    """For one who has the table of `fit.participants(probability)` already."""
    known = [name for name in MEASURES if name in table and table[name].notna().any()]
    measure = known[0] if measure is None else measure
    if measure not in known:
        raise InputError(f"This fit has no measure {measure!r}. Use one of {quote_some(known)}.")
    table = table[table[measure].notna()] if table.index.nlevels > 1 else table
    note = f"{table.index.get_level_values(-1).nunique():,} participants"
    if table.index.nlevels > 1:
        table = table.set_axis([f"{person} ({kind})" for kind, person in table.index])
    ends = {measure: "mean", f"{measure}_low": "low", f"{measure}_high": "high"}
    rows = table.filter(list(ends)).rename(columns=ends).astype(float)
    ax = style.axes(ax, 5.5, min(5.0, style.height_for_rows(len(rows))), width, rows=True)
    interval_rows(ax, rows, _by_group(table.get("group"), len(rows)), measure in WORSE_IF_HIGH)
    ax.set(xlabel=MEASURES[measure], ylabel="Participant")
    if "low" in rows:
        ax.set_xlim(left=0)
        note += f"; means and {style.percent(probability)} intervals"
    style.caption(ax, note, fit)
    return ax


def _by_group(groups: pd.Series | None, count: int) -> Colouring:
    """One colour for all, where there are more groups than can be told apart."""
    few = groups is not None and groups.nunique() <= MOST_CATEGORIES
    return Colouring(groups if few else None, count)

"""What the axes mean: the stimuli at their ends, and arrows for properties."""

import os
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.offsetbox import AnnotationBbox, OffsetImage
from matplotlib.patches import Wedge

from bayessim import style
from bayessim.answers.axis_meanings import AxisMeanings, interpret_axes
from bayessim.arguments import whole_number
from bayessim.attributes import TableOfAttributes
from bayessim.embedding.embedding_model import EmbeddingFit
from bayessim.embedding.results.estimates import EmbeddingEstimate
from bayessim.errors import InputError
from bayessim.plots.requirements import require
from bayessim.plots.stimuli import PerStimulus, StimulusTable
from bayessim.posterior.intervals import interval_ends

MOST_ROWS = 12
ARROW_COLOUR = "#333333"


def extremes(
    fit: EmbeddingEstimate,
    ax: Axes | None = None,
    *,
    k: int = 4,
    dimensions: int | Sequence[int] | None = None,
    group: str | None = None,
    stimuli: TableOfAttributes | None = None,
    labels: PerStimulus | bool | None = None,
    images: PerStimulus | os.PathLike[str] | None = None,
    rotate: str | Sequence[str] = (),
    width: style.Width = None,
) -> Axes:
    """A row for each dimension, with the `k` stimuli at its low end and the `k` at its high end.

    Under each stands the probability that it is among those `k`. `dimensions` are by default those
    that matter, up to twelve. The other options are those of `embedding`.
    """
    require(fit, EmbeddingEstimate, "extremes")
    judged = fit.trials.stimuli
    table = StimulusTable(stimuli, judged)
    names = table.names(labels) if labels is not False else [""] * len(judged)
    thumbnails = [None] * len(judged) if images is None else table.images(images)
    axes = meanings(fit, table, (), rotate, group)
    ends = axes.extremes(whole_number("k", k, 1, 10))
    shown = axes.dimensions[:MOST_ROWS] if dimensions is None else np.ravel(dimensions).tolist()
    require_mattering(shown, axes)
    k, sampled = int(ends["rank"].max()), fit.predictor.n_draws > 2

    tall = 1 + len(shown) * (0.6 if images is None else 1.05)
    ax = style.axes(ax, 1.6 + 2.2 * k, tall, width, rows=True)
    across, height = style.size_in_points(ax)
    cell = across / (2 * k + 0.4)
    side = max(8.0, min(0.9 * cell, height / len(shown) - 24))
    for row in ends[ends["dimension"].isin(shown)].itertuples():
        at = judged.index(row.stimulus)
        place = (
            row.rank - 0.5 if row.end == "low" else 2 * k + 0.9 - row.rank,
            shown.index(row.dimension),
        )
        text = [style.plain(names[at], max(8, int(cell / 3.9)))] * bool(names[at])
        text += [f"{row.p_top_k:.0%}"] * sampled
        offset = 0.0
        if (pixels := thumbnails[at]) is not None:
            image = OffsetImage(pixels, zoom=side / max(pixels.shape[:2]))
            ax.add_artist(AnnotationBbox(image, place, (0, 9), boxcoords="offset points", pad=0))
            offset = -side / 2 - 2
        label = ax.annotate("\n".join(text), place, (0, offset), textcoords="offset points")
        label.set(ha="center", va="center", fontsize=7, in_layout=False)
    ax.hlines(np.arange(1, len(shown)) - 0.5, 0, 2 * k + 0.4, "#DDDDDD", lw=0.6)
    ax.axvline(k + 0.2, color=style.GREY, lw=0.8, ls=":")
    ax.set(xlim=(0, 2 * k + 0.4), ylim=(len(shown) - 0.5, -0.5))
    ax.set_xticks([0.5, 2 * k - 0.1], ["← lowest", "highest →"])
    titles = [style.plain(axes.title(d), 45).replace(", ", ",\n", 1) for d in shown]
    ax.set_yticks(range(len(shown)), titles, fontsize=9)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    note = f"Percentages: the probability of being among the {k} at that end"
    note = note if sampled else "Point estimate, without uncertainty"
    if len(shown) < len(axes.dimensions):
        note += f". {len(shown)} of {len(axes.dimensions)} dimensions"
    style.caption(ax, note, fit)
    return ax


def meanings(
    fit: EmbeddingEstimate,
    table: StimulusTable,
    arrows: Sequence[str],
    rotate: str | Sequence[str],
    group: str | None,
) -> AxisMeanings:
    """`arrows` and `rotate` name columns of the table, or levels such as "family: finch"."""
    rotate = listing(rotate)
    columns = {name: _column_of(name, table) for name in (*arrows, *rotate)}
    found = {column: table.values(column, "arrows") for column in columns.values()}
    properties = pd.DataFrame(found) if found else None
    return interpret_axes(fit, properties, rotate=rotate, group=group)


def listing(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def require_mattering(shown: Sequence[int], axes: AxisMeanings) -> None:
    if not shown or not set(shown) <= set(axes.dimensions):
        raise InputError(
            f"dimensions is {list(shown)}. Only those that matter have a meaning: "
            f"{', '.join(map(str, axes.dimensions))}."
        )


def draw_arrows(
    ax: Axes,
    axes: AxisMeanings,
    wanted: Sequence[str],
    shown: Sequence[int],
    reach: float,
    probability: float | None,
) -> tuple[np.ndarray, list[str]]:
    """Arrows from the centre, and their tips and names. One that is `reach` long is a property
    that the shown plane predicts perfectly."""
    directions, r_squared = axes.regression
    plane = [axes.dimensions.index(d) for d in shown]
    tips, names = [], []
    for column, name in enumerate(axes.properties().index):
        if not any(name == each or name.startswith(f"{each}: ") for each in wanted):
            continue
        draws = directions[:, column, plane] @ [1, 1j]
        explained = max(0.0, r_squared[:, column].mean())
        tip = reach * np.sqrt(explained) * draws.mean()
        if probability is not None:
            turns = np.quantile(np.angle(draws / draws.mean()), interval_ends(probability))
            low, high = np.degrees(np.angle(draws.mean()) + turns)
            ax.add_patch(Wedge((0, 0), abs(tip), low, high, fc=ARROW_COLOUR, alpha=0.15, lw=0))
        look = {"arrowstyle": "-|>", "color": ARROW_COLOUR, "lw": 1.4, "shrinkA": 0, "shrinkB": 0}
        ax.annotate("", (tip.real, tip.imag), (0, 0), arrowprops=look, zorder=5, in_layout=False)
        tips.append([tip.real, tip.imag])
        names.append(f"{name} (R² {explained:.2f})")
    ax.update_datalim(tips)
    ax.autoscale_view()
    return np.array(tips), names


def _column_of(name: str, table: StimulusTable) -> str:
    is_level = table.table is not None and name not in table.table and ": " in name
    return name.partition(": ")[0] if is_level else name


def difference_scale(
    fit: EmbeddingFit,
    levels: TableOfAttributes,
    ax: Axes | None = None,
    *,
    column: str | None = None,
    group: str | None = None,
    probability: float = 0.9,
    width: style.Width = None,
) -> Axes:
    """The fit's one dimension against the physical `levels`, as `fit.difference_scale` gives it."""
    require(fit, EmbeddingFit, "difference scale")
    scale = fit.difference_scale(levels, group, column=column, probability=probability)
    ax, level = style.axes(ax, 4.8, 4.2, width), scale.iloc[:, 0]
    ax.plot([level.min(), level.max()], [0, 1], color=style.GREY, lw=0.8, ls="--")
    ax.vlines(level, scale["low"], scale["high"], style.BLUE, lw=1.5)
    ax.plot(level, scale["mean"], "o-", color=style.BLUE, ms=4, lw=0.8)
    ax.set(xlabel=style.plain(level.name), ylabel="Perceived scale")
    note = f"{style.percent(probability)} intervals; the ends are fixed at 0 and 1"
    style.caption(ax, " ".join([f"{note}.", *scale.attrs["notes"]]))
    return ax

"""Which stimuli lie elsewhere for one group."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from bayessim import style
from bayessim.answers.spaces import SpaceContrast
from bayessim.attributes import TableOfAttributes
from bayessim.embedding.parts.shifts import SURE
from bayessim.errors import InputError
from bayessim.plots.colouring import Colouring
from bayessim.plots.coordinates import MANY, SOME_LABELS, shown_dimensions
from bayessim.plots.point_labels import Placer, names_at
from bayessim.plots.stimuli import PerStimulus, StimulusTable


def shifts(
    found: SpaceContrast,
    ax: Axes | None = None,
    *,
    dimensions: int | Sequence[int] | None = None,
    stimuli: TableOfAttributes | None = None,
    color: PerStimulus | None = None,
    labels: PerStimulus | bool | None = None,
    width: style.Width = None,
) -> Axes:
    """The map of a contrast's second group, with an arrow for each stimulus that moved, to where
    the first group has it. Noise and attention are taken out.

    On one dimension, the vertical axis is the shift. The options are those of `embedding`.
    """
    if not isinstance(found, SpaceContrast):
        raise InputError(
            f"plots.shifts draws the result of bs.space_contrast(fit, a, b), not a "
            f"{type(found).__name__}."
        )
    fit, judged = found.fit, found.places["stimulus"].values.tolist()
    table, shown = StimulusTable(stimuli, tuple(judged)), shown_dimensions(fit, dimensions)
    colouring = Colouring(None if color is None else table.values(color, "color"), len(judged))
    names = np.array(table.names(labels), dtype=object)
    start, end = found.places.sel(dimension=shown).values
    if line := len(shown) == 1:
        start, end = np.column_stack([start, 0 * start]), np.column_stack([start, end - start])
    sure = found.stimuli.loc[judged, "p_moved"].to_numpy() > SURE

    ax = style.axes(ax, 7, 4 if line else 6, width)
    colouring.scatter(ax, *start.T, s=30, edgecolors="white", linewidths=0.4, zorder=3)
    for tail, tip in zip(start[sure], end[sure], strict=True):
        look = {"arrowstyle": "-|>", "shrinkA": 2, "shrinkB": 0, "color": "0.2", "linewidth": 0.9}
        ax.annotate("", tuple(tip), tuple(tail), arrowprops=look, zorder=2)
    ax.update_datalim(end[sure])
    ax.margins(0.08)
    ax.autoscale_view()
    if not line:
        ax.set_aspect("equal", adjustable="datalim")
    colouring.add_key(ax)
    if labels is not False:
        named = sure if len(judged) > MANY and sure.any() and labels is not True else slice(None)
        most = len(judged) if labels is True or len(judged) <= MANY else SOME_LABELS
        placer = Placer(ax, np.tile(start, 2), 3.0)
        placer.add("labels", *names_at(ax, start[named], list(names[named]), most))
    ax.set_xlabel(f"Dimension {shown[0]}")
    ax.set_ylabel("Shift along it" if line else f"Dimension {shown[1]}")
    note = (
        f"Mean shifts, {style.plain(found.contrast.words, 70)}\nArrows: over "
        f"{found.moved:g} of the typical distance, with p_moved over {SURE}"
    )
    style.caption(ax, note, fit)
    return ax

"""The similarity matrix."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize

from bayessim import style
from bayessim.answers import figure_values
from bayessim.fitting.estimate import Estimate
from bayessim.plots.colouring import Colouring
from bayessim.plots.requirements import require
from bayessim.plots.stimuli import PerStimulus, StimulusTable
from bayessim.tables.files import TableSource

LONGEST_NAME = 20
MOST_COLUMN_LABELS = 60


def similarity(
    fit: Estimate,
    ax: Axes | None = None,
    *,
    group: str | None = None,
    stimuli: TableSource | None = None,
    color: PerStimulus | None = None,
    labels: PerStimulus | bool | None = None,
    cluster: bool = True,
    log: bool = True,
    width: style.Width = None,
) -> Axes:
    """The posterior mean similarity of every pair, with similar stimuli side by side.

    Args:
        group: One group's similarities; by default the mean of all. The order is the same for all.
        stimuli: As in `embedding`; so are `color` and `labels`.
        cluster: False keeps the order of `fit.stimuli`.
        log: Colour by the logarithm, since choices depend on ratios of similarities.
    """
    require(fit, Estimate, "similarity")
    options = stimuli, color, labels, cluster, log, width
    return matrix_of(fit, lambda whose: fit.similarity(whose).values, ax, group, *options)


def matrix_of(
    fit: Estimate,
    means: Callable[[str | None], np.ndarray],
    ax: Axes | None = None,
    group: str | None = None,
    stimuli: TableSource | None = None,
    color: PerStimulus | None = None,
    labels: PerStimulus | bool | None = None,
    cluster: bool = True,
    log: bool = True,
    width: style.Width = None,
) -> Axes:
    """`means` gives a group's mean similarities, or those of all groups."""
    table, count = StimulusTable(stimuli, fit.stimuli), len(fit.stimuli)
    colouring = None if color is None else Colouring(table.values(color, "color"), count)
    names = np.array(table.names(labels), dtype=object)
    values = means(group).clip(min=np.finfo(float).tiny)
    order = figure_values.cluster_order(means(None)) if cluster else np.arange(count)
    # Nobody judged a stimulus against itself, and the diagonal would use up the colour scale.
    pairs = np.ma.masked_array(values[np.ix_(order, order)], np.eye(count, dtype=bool))

    ax = style.axes(ax, 7, 6, width)
    ends = (max(pairs.min(), pairs.max() * 1e-8), pairs.max())
    norm = LogNorm(*ends) if log else Normalize(0, ends[1])
    image = ax.imshow(pairs, style.COLOUR_MAP, norm, interpolation="none" if count < 400 else None)
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.03, 0.15, 0.035, 0.7)))
    bar.set_label("Similarity", fontsize=ax.yaxis.label.get_fontsize())
    bar.ax.tick_params(which="both", labelsize=style.LABEL_POINTS)
    ax.spines[:].set_visible(False)
    ax.set(xticks=[], yticks=[])
    if labels is not False:
        style.label_rows(ax.yaxis, names[order].tolist(), LONGEST_NAME)
        if count <= MOST_COLUMN_LABELS:
            style.label_rows(ax.xaxis, names[order].tolist(), LONGEST_NAME)
            ax.tick_params("x", labelrotation=90)
    if colouring is not None:
        strip = count * 0.05
        places = np.full(count, -0.5 - strip / 2), np.argsort(order)
        colouring.scatter(ax, *places, s=np.clip(1500 / count, 12, 40), lw=0, clip_on=False)
        ax.set(xlim=(-0.5 - strip, count - 0.5), ylim=(count - 0.5, -0.5))
        colouring.add_key(ax)
    whose = " over groups" if fit.predictor.groups_differ else ""
    whose = whose if group is None else f" for group {style.plain(group)}"
    style.caption(ax, f"Mean{whose}{', clustered' * cluster}; columns in the rows' order", fit)
    return ax

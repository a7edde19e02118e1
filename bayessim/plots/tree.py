"""The consensus tree, as a dendrogram."""

import math
import os
import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.offsetbox import AnnotationBbox, OffsetImage
from matplotlib.transforms import offset_copy
from scipy.cluster import hierarchy

from bayessim import style
from bayessim.embedding.embedding_model import EmbeddingFit
from bayessim.errors import InputError
from bayessim.plots.colouring import Colouring
from bayessim.plots.requirements import require
from bayessim.plots.stimuli import PerStimulus, StimulusTable
from bayessim.structure.tree import SURE, Tree
from bayessim.tables.cells import as_text
from bayessim.tables.files import TableSource

LOOKS = ((style.BLACK, 1.4), (style.GREY, 0.9), ("#C4C4C4", 0.6))  # by falling support
TALLEST = 9.0  # inches, for a page
ROOM_FOR_A_NAME = 1.3  # in heights of a letter, before the caption and key have taken their share
THUMBNAIL_POINTS = 24
MOST_THUMBNAIL_COLUMNS = 8


def tree(
    fit: EmbeddingFit | Tree,
    ax: Axes | None = None,
    *,
    group: str | None = None,
    stimuli: TableSource | None = None,
    color: PerStimulus | None = None,
    labels: PerStimulus | bool | None = None,
    images: PerStimulus | os.PathLike[str] | None = None,
    width: style.Width = None,
) -> Axes:
    """The consensus tree of a fit, or the result of `fit.tree()`. Sure clusters are dark.

    Where there is room, each cluster with a support of at least 0.5 shows that number.

    Args:
        group: The tree of one group's distances.
        stimuli: As in `embedding`; so are `color`, `labels`, `images` and `width`.
    """
    if not isinstance(fit, Tree):
        require(fit, EmbeddingFit, "tree")
    elif group is not None:
        raise InputError(f"This tree is already made. For a group's, give fit.tree({group!r}).")
    table, count = StimulusTable(stimuli, fit.stimuli), len(fit.stimuli)
    colouring = None if color is None else Colouring(table.values(color, "color"), count)
    thumbnails = [] if images is None else table.images(images)
    names = np.array(fit.stimuli)
    if labels is not None and not isinstance(labels, bool):
        names = as_text(table.values(labels, "labels")).to_numpy()
    found = fit if isinstance(fit, Tree) else fit.tree(group)
    order = hierarchy.leaves_list(found.linkage)
    rows = np.argsort(order)

    height = min(TALLEST, 1.8 + (0.36 if thumbnails else 0.17) * count)
    ax = style.axes(ax, 6, height, width, rows=True)
    pitch = style.size_in_points(ax)[1] / count
    _branches(ax, found, rows, numbered=pitch >= style.LABEL_POINTS)
    ax.set(xlim=(0, 1.03 * found.linkage[-1, 2]), ylim=(count - 0.4, -0.6), yticks=[])
    ax.set_xlabel("Mean distance between the halves of a cluster")
    ax.spines["left"].set_visible(False)

    margin = 0.0  # points to the left of the leaves that are taken
    if colouring is not None:
        beside = offset_copy(ax.get_yaxis_transform(), style.figure_of(ax), -6, units="points")
        size = np.clip(pitch, 3, 5.5) ** 2
        colouring.scatter(ax, 0 * rows, rows, s=size, lw=0, clip_on=False, transform=beside)
        colouring.add_key(ax)
        margin = 10
    if thumbnails:
        margin += _thumbnails(ax, thumbnails, rows, pitch, margin)
    if labels is not False:
        style.label_rows(ax.yaxis, names[order].tolist())
        ax.tick_params("y", length=0, pad=margin + 3)
    own, cloud = found.likeness.loc[["stimuli", "cloud"], "mean"]
    whose = "" if found.group is None else f"Group {style.plain(found.group)}. "
    lines = [
        f"{whose}Support: black, over {SURE}; grey, 0.5 to {SURE}; pale, less.",
        f"Fit to the log similarities: r = {own:.2f}, against {cloud:.2f} for a cloud.",
    ]
    if labels is not False and pitch < ROOM_FOR_A_NAME * style.LABEL_POINTS:
        lines.append(f"There may be room to name only some of the {count:,} stimuli.")
    style.caption(ax, "\n".join(lines + [textwrap.fill(note, 50) for note in found.notes]))
    return ax


def _branches(ax: Axes, found: Tree, rows: np.ndarray, numbered: bool) -> None:
    """Each cluster is the bracket that joins its halves."""
    places = [(0.0, float(row)) for row in rows]
    brackets: list[list[list[tuple[float, float]]]] = [[] for _ in LOOKS]
    supports = [*found.clusters["support"], None]
    for (left, right, x, _), support in zip(found.linkage, supports, strict=True):
        top, bottom = places[int(left)], places[int(right)]
        places.append((x, (top[1] + bottom[1]) / 2))
        level = 1 if support is None else int(support <= SURE) + int(support < 0.5)
        brackets[level].append([top, (x, top[1]), (x, bottom[1]), bottom])
        if numbered and support is not None and support >= 0.5:
            label = ax.annotate(f"{support:.2f}", places[-1], (2, 1), textcoords="offset points")
            label.set(fontsize=6, color=style.BLUE, va="bottom", in_layout=False)
            label.set_bbox({"facecolor": "white", "linewidth": 0, "pad": 0.3, "alpha": 0.8})
    for lines, (colour, width) in zip(brackets, LOOKS, strict=True):
        ax.add_collection(LineCollection(lines, colors=colour, linewidths=width, zorder=width))


def _thumbnails(
    ax: Axes, thumbnails: list[np.ndarray | None], rows: np.ndarray, pitch: float, margin: float
) -> float:
    """Staggered in as many columns as close rows need. Gives the points that they take."""
    columns = min(MOST_THUMBNAIL_COLUMNS, math.ceil(0.7 * THUMBNAIL_POINTS / pitch))
    side = min(THUMBNAIL_POINTS, 0.92 * columns * pitch)
    for pixels, row in zip(thumbnails, rows, strict=True):
        if pixels is not None:
            image = OffsetImage(pixels, zoom=side / max(pixels.shape[:2]))
            offset = -margin - (side + 1) * (row % columns + 0.5) - 1, 0
            box = AnnotationBbox(
                image, (0, row), offset, boxcoords="offset points", frameon=False, pad=0
            )
            box.set_annotation_clip(False)
            ax.add_artist(box)
    return columns * (side + 1) + 1

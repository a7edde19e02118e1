"""Names and thumbnails beside points, where they hide neither a point nor each other."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.offsetbox import AnnotationBbox, OffsetImage
from matplotlib.text import Annotation, Text
from textalloc.non_overlapping_boxes import get_non_overlapping_boxes

from bayessim import style

LEADER = {"arrowstyle": "-", "lw": 0.5, "color": "#444444", "shrinkA": 0, "shrinkB": 2}
MARGIN, FARTHEST = 1.0, 60.0  # in points: between any two things, and from a label's stimulus
CANDIDATES = 500
THUMBNAIL_GAP = 4.0  # points more, so that the line to its stimulus shows
TALLY_ROOM = 11.0  # points, along the foot of the axes


def names_at(
    ax: Axes,
    points: np.ndarray,
    names: Sequence[str],
    most: int,
    longest: int = style.LONGEST_LABEL,
) -> tuple[list[Annotation], int]:
    """At most `most` labels, and how many names there are. A shared name is written once."""
    members: dict[str, list[int]] = {}
    for row, name in enumerate(names):
        if name:
            members.setdefault(name, []).append(row)
    anchors = np.array([_most_central(points[rows]) for rows in members.values()])
    distinct = list(members)
    labels = [
        ax.annotate(
            style.plain(distinct[row], longest),
            tuple(anchors[row]),
            (0, 0),
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize=style.LABEL_POINTS,
            bbox={"boxstyle": "round,pad=0.1", "fc": "white", "ec": "none", "alpha": 0.5},
            arrowprops=dict(LEADER),
            in_layout=False,
            zorder=6,
        )
        for row in _spread_out(anchors, most)
    ]
    return labels, len(distinct)


def thumbnails_at(
    ax: Axes,
    points: np.ndarray,
    images: Sequence[np.ndarray | None],
    colours: np.ndarray,
    size: float,
    as_points: bool = False,
) -> list[AnnotationBbox]:
    boxes = []
    for row in _spread_out(points, len(points)):
        if (pixels := images[row]) is not None:
            box = AnnotationBbox(
                OffsetImage(pixels, zoom=size / max(pixels.shape[:2])),
                tuple(points[row]),
                (0, 0),
                boxcoords="offset points",
                pad=0.05,
                bboxprops={"edgecolor": colours[row], "linewidth": 1},
                arrowprops=None if as_points else dict(LEADER),
                zorder=4 if as_points else 2.5,  # over the ellipses, which would tint them
            )
            box.set_in_layout(False)
            ax.add_artist(box)
            boxes.append(box)
    return boxes


def _most_central(points: np.ndarray) -> np.ndarray:
    return points[np.square(points - np.median(points, axis=0)).sum(axis=1).argmin()]


def _spread_out(points: np.ndarray, most: int) -> list[int]:
    """Farthest-point sampling, so that any first few cover the picture."""
    if not len(points):
        return []
    gaps, rows = np.square(points - points.mean(axis=0)).sum(axis=1), []
    for _ in range(min(most, len(points))):
        rows.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, np.square(points - points[rows[-1]]).sum(axis=1))
        gaps[rows[-1]] = -1
    return rows


class Placer(Artist):
    """Has textalloc move the labels just before they are drawn, as only then is the axes' size
    known. What finds no room is left out, and counted in a corner.

    `marks` are the data to keep clear of by `radius` points, as rows of (left, bottom, right, top).
    """

    def __init__(
        self, ax: Axes, marks: np.ndarray, radius: float, directions: list[str] | None = None
    ) -> None:
        super().__init__()
        self.marks, self.radius, self.directions = marks, radius, directions
        self.kinds: dict[str, tuple[Sequence[Annotation | AnnotationBbox], int]] = {}
        self.tally = ax.text(
            0.99, 0.01, "", transform=ax.transAxes, ha="right", va="bottom", fontsize=7
        )
        self.set(in_layout=False, zorder=0)
        ax.add_artist(self)

    def add(self, kind: str, labels: Sequence[Annotation | AnnotationBbox], total: int) -> None:
        self.kinds[kind] = labels, total

    def draw(self, renderer: RendererBase) -> None:
        assert self.axes is not None
        unit = float(renderer.points_to_pixels(1.0))  # type: ignore[arg-type]
        to_pixels = self.axes.transData.transform
        labels = [label for some, _ in self.kinds.values() for label in some]
        if not labels:
            return
        anchors = to_pixels(np.array([label.xy for label in labels])) / unit
        corners = to_pixels(self.marks.reshape(-1, 2)).reshape(-1, 2, 2) / unit
        marks = np.hstack([corners.min(axis=1) - self.radius, corners.max(axis=1) + self.radius])
        (left, bottom), (right, top) = self.axes.bbox.get_points() / unit
        width = right - left  # textalloc takes lengths as shares of it
        sizes = np.array([_size(label, renderer) for label in labels]) / unit
        # No more are tried than would cover the axes, which bounds the time.
        sizes = sizes[sizes.prod(axis=1).cumsum() < width * (top - bottom)]
        gaps = [THUMBNAIL_GAP * isinstance(label, AnnotationBbox) for label in labels]
        if self.directions is None:  # a label that can go only one way needs all the room
            bottom += TALLY_ROOM
        allocate: Any = get_non_overlapping_boxes  # whose annotations leave out None
        placed, _ = allocate(
            [(*anchor, *size, "") for anchor, size in zip(anchors, sizes, strict=False)],
            xlims=(left, right),
            ylims=(bottom, top),
            aspect_ratio=width / (top - bottom),
            margin=MARGIN / width,
            min_distance=(self.radius + 1.5 * MARGIN) / width,
            max_distance=FARTHEST / width,
            verbose=False,
            nbr_candidates=CANDIDATES,
            draw_all=False,
            scatter_xy=None,
            lines_xyxy=None,
            scatter_sizes=None,
            scatter_plot_bbs=marks,
            text_scatter_sizes=np.array(gaps[: len(sizes)]),
            direction=self.directions,
            draw_lines=False,
            avoid_label_lines_overlap=False,
            avoid_crossing_label_lines=False,
            priority_strategy=None,
        )
        for label in labels:
            label.set_visible(False)
        for x, y, across, up, _, row in placed:
            labels[row].xyann = tuple(np.array([x + across / 2, y + up / 2]) - anchors[row])
            labels[row].set_visible(True)
        self.tally.set_text(
            ", ".join(
                f"{shown:,} of {total:,} {kind}"
                for kind, (some, total) in self.kinds.items()
                if (shown := sum(label.get_visible() for label in some)) < total
            )
        )


def _size(label: Annotation | AnnotationBbox, renderer: RendererBase) -> np.ndarray:
    """In pixels, without the line that leads to the stimulus."""
    if isinstance(label, AnnotationBbox):
        frame = renderer.points_to_pixels(2.0)
        return np.add(label.offsetbox.get_bbox(renderer).size, frame)
    label.set_visible(True)  # hidden text has no size
    return np.array(Text.get_window_extent(label, renderer).size)

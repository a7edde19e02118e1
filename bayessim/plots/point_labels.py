"""Names beside points, placed so that no two overlap."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.text import Text

from bayessim.plots import style

DIRECTIONS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), *product((1, -1), repeat=2)])
FURTHER = (0, 9, 20)  # in points; a line leads back from there
COST_OF_A_POINT_FURTHER = 0.08  # against 1 for hiding a stimulus
PADDING = 1.5


def label_points(
    ax: Axes, points: np.ndarray, names: Sequence[str], most: int, clearance: float
) -> None:
    """Label at most `most` points, each `clearance` points away. A shared name is written once."""
    members: dict[str, list[int]] = {}
    for row, name in enumerate(names):
        if name:
            members.setdefault(name, []).append(row)
    if not members:
        return
    anchors = np.array([_most_central(points[rows]) for rows in members.values()])
    distinct = list(members)
    labels = [
        ax.annotate(
            style.plain(distinct[row]),
            tuple(anchors[row]),
            (0, 0),
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize=style.LABEL_POINTS,
            bbox={"boxstyle": "round,pad=0.1", "fc": "white", "ec": "none", "alpha": 0.7},
            arrowprops={"arrowstyle": "-", "lw": 0.5, "color": "#444444", "shrinkA": 0},
            in_layout=False,
            zorder=6,
        )
        for row in _spread_out(anchors, most)
    ]
    tally = ax.text(0.99, 0.01, "", transform=ax.transAxes, ha="right", va="bottom", fontsize=7)
    ax.add_artist(_Placer(labels, tally, len(distinct), points, clearance))


def _most_central(points: np.ndarray) -> np.ndarray:
    return points[np.square(points - np.median(points, axis=0)).sum(axis=1).argmin()]


def _spread_out(points: np.ndarray, most: int) -> list[int]:
    """Each next point is the farthest from those before, so any first few cover the picture."""
    gaps, rows = np.square(points - points.mean(axis=0)).sum(axis=1), []
    for _ in range(min(most, len(points))):
        rows.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, np.square(points - points[rows[-1]]).sum(axis=1))
        gaps[rows[-1]] = -1
    return rows


class _Placer(Artist):
    """Moves the labels just before they are drawn, as only then is the axes' size known."""

    def __init__(
        self, labels: list, tally: Text, total: int, points: np.ndarray, clearance: float
    ) -> None:
        super().__init__()
        self.labels, self.tally, self.total = labels, tally, total
        self.points, self.clearance = points, clearance
        self.set_in_layout(False)

    def draw(self, renderer: RendererBase) -> None:
        assert self.axes is not None
        unit = float(renderer.points_to_pixels(1.0))  # type: ignore[arg-type]
        to_pixels = self.axes.transData.transform
        points, (low, high) = to_pixels(self.points) / unit, self.axes.bbox.get_points() / unit
        further = np.repeat(FURTHER, len(DIRECTIONS))
        directions = np.tile(DIRECTIONS, (len(FURTHER), 1))
        gaps = (self.clearance + further) / np.linalg.norm(directions, axis=1)
        centres, halves = np.empty((0, 2)), np.empty((0, 2))
        for label in self.labels:
            label.set_visible(True)
            half = np.array(Text.get_window_extent(label, renderer).size) / unit / 2 + PADDING / 2
            offsets = directions * (half + gaps[:, None])
            places = to_pixels(label.xy) / unit + offsets
            cost = _overlaps(places, points, half + self.clearance / 2).sum(axis=1)
            cost = cost + COST_OF_A_POINT_FURTHER * further
            cost[_overlaps(places, centres, half + halves).any(axis=1)] = np.inf
            cost[((places - half < low) | (places + half > high)).any(axis=1)] = np.inf
            best = cost.argmin()
            label.set_visible(bool(np.isfinite(cost[best])))
            if label.get_visible():
                label.xyann = tuple(offsets[best])
                label.arrow_patch.set_visible(further[best] > 0)
                centres, halves = np.vstack([centres, places[best]]), np.vstack([halves, half])
        shown = len(centres)
        self.tally.set_text(f"{shown} of {self.total:,} labels" if shown < self.total else "")


def _overlaps(places: np.ndarray, others: np.ndarray, reach: np.ndarray) -> np.ndarray:
    return (np.abs(places[:, None] - others) < reach).all(axis=-1)

"""The embedding: where the stimuli lie, and how sure that is."""

import os
from collections.abc import Sequence

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.patches import Ellipse

from bayessim import style
from bayessim.answers import figure_values
from bayessim.arguments import whole_number
from bayessim.attributes import TableOfAttributes
from bayessim.embedding.results.estimates import EmbeddingEstimate
from bayessim.errors import InputError
from bayessim.plots import meanings
from bayessim.plots.colouring import Colouring, interval_rows
from bayessim.plots.point_labels import Placer, names_at, thumbnails_at
from bayessim.plots.requirements import require
from bayessim.plots.stimuli import PerStimulus, StimulusTable
from bayessim.posterior.intervals import interval_ends

MANY = 60  # stimuli, past which marks shrink and only some are labelled
SOME_LABELS = 20


def embedding(
    fit: EmbeddingEstimate,
    ax: Axes | None = None,
    *,
    dimensions: int | Sequence[int] | None = None,
    group: str | None = None,
    stimuli: TableOfAttributes | None = None,
    color: PerStimulus | None = None,
    labels: PerStimulus | bool | None = None,
    images: PerStimulus | os.PathLike[str] | None = None,
    images_as_points: bool = False,
    arrows: str | Sequence[str] = (),
    rotate: str | Sequence[str] = (),
    probability: float | None = 0.9,
    width: style.Width = None,
) -> Axes:
    """Each stimulus's mean position, with its credible ellipse.

    An ellipse shows where a stimulus lies among the others. It leaves out the doubt about the size
    of the whole map along each axis, which moves all stimuli together.

    Args:
        dimensions: Which to show, counted from 1: a pair, or one for a sorted list of intervals.
            By default the two widest.
        group: Show the space as this group sees it: its own places and weights, on the same axes.
        stimuli: A table, or its path, with a `stimulus` column.
        color: One of its columns, or a dict by label.
        labels: Names to show, likewise; False for none. By default the labels: all of up to 60,
            else 20 that are far apart. True shows all that fit.
        images: Thumbnails to set beside the points: a column or a dict of files, or a folder of
            files named by label.
        images_as_points: Draw each thumbnail at its stimulus's place, even where they overlap.
        arrows: Columns of properties, each drawn as an arrow in the direction in which it grows.
        rotate: Columns of properties to turn the axes towards; see `bs.interpret_axes`.
        probability: The share of its draws that each ellipse holds; None for no ellipses.
        width: Of a new figure: "column", "page", a length such as "85 mm", or inches.
    """
    require(fit, EmbeddingEstimate, "embedding")
    table, count = StimulusTable(stimuli, fit.stimuli), len(fit.stimuli)
    colouring = Colouring(None if color is None else table.values(color, "color"), count)
    names = table.names(labels)
    thumbnails = None if images is None else table.images(images)
    if images_as_points and images is None:
        raise InputError("images_as_points needs images. Give images= too.")
    shown = shown_dimensions(fit, dimensions)
    if probability is not None:
        interval_ends(probability)  # refuses a wrong one before a figure is opened
    arrows = meanings.listing(arrows)
    axes = meanings.meanings(fit, table, arrows, rotate, group)
    if dimensions is None and axes.names:
        shown = list(dict.fromkeys([*axes.names, *shown]))[:2]
    if arrows:
        meanings.require_mattering(shown, axes)
        if len(shown) == 1:
            raise InputError("Arrows need two dimensions. For one, see bs.interpret_axes.")
    z = at_one_size(axes.coordinates.sel(dimension=shown))
    titles = [
        style.plain(axes.title(d), 60)
        if axes.names
        else f"Dimension {d} ({fit.variance_shares[d]:.0%} of variance)"
        for d in shown
    ]
    if fit.predictor.n_draws < 3:
        probability, note = None, "Point estimate, without uncertainty"
    else:
        regions = "intervals" if len(shown) == 1 else "ellipses"
        note = "Means"
        note += (
            "" if probability is None else f" and {style.percent(probability)} credible {regions}"
        )
    note += "" if group is None else f", group {style.plain(group)}"
    if unjudged := count - len(fit.trials.stimuli):
        note += f"\nFeatures alone place {unjudged:,} of the {count:,} stimuli"
    turning = [d for d in shown if any(d in free for free in fit.free_axes)]
    if turning and fit.weighting("participant") and not axes.names:
        which = "Both axes" if len(turning) == 2 else f"Dimension {turning[0]}"
        note += f"\n{which} can rotate without changing any answer"
    if group is not None and fit.predictor.groups_differ:
        note += "\nAxes and shares of variance are those of all groups"

    if len(shown) == 1:
        rows = figure_values.intervals(z.squeeze("dimension"), probability or 0.9).set_axis(names)
        ax = style.axes(ax, 6, style.height_for_rows(count), width, rows=True)
        interval_rows(ax, rows if probability else rows[["mean"]], colouring)
        if labels is False:
            ax.set_yticks([])
        if thumbnails:
            row = rows["mean"].rank(method="first") - 1
            low, high = (rows[end if probability else "mean"] for end in ("low", "high"))
            marks = np.column_stack([low, row, high, row])
            size = np.clip(0.75 * style.size_in_points(ax)[1] / count, 12, 36)
            ax.margins(x=0.15)
            at = np.column_stack([rows["mean"], row]) if images_as_points else marks[:, 2:]
            boxes = thumbnails_at(ax, at, thumbnails, colouring.colours, size, images_as_points)
            if not images_as_points:
                Placer(ax, marks, 3.0, ["east"]).add("images", boxes, len(boxes))
    else:
        ax = style.axes(ax, 7, 6, width)
        points = _plane(ax, z, colouring, probability)
        ax.set_ylabel(titles[1])
        size = np.clip(0.4 * np.sqrt(np.prod(style.size_in_points(ax)) / count), 12, 36)
        radius = size / 2 if images_as_points else 2.0 if count > MANY else 3.0
        placer = Placer(ax, np.tile(points, 2), radius)
        if arrows:
            reach = float(np.linalg.norm(points, axis=1).max())
            tips, texts = meanings.draw_arrows(ax, axes, arrows, shown, reach, probability)
            named, total = names_at(ax, tips, texts, len(texts), longest=45)
            for label in named:
                label.set_fontweight("bold")
            placer.add("properties", named, total)
            note += "\nArrows: longer for a better fit in this plane"
            note += "" if probability is None else ", with the interval of their angle"
        if thumbnails:
            ax.margins(0.12)
            boxes = thumbnails_at(ax, points, thumbnails, colouring.colours, size, images_as_points)
            if not images_as_points:
                placer.add("images", boxes, len(boxes))
        if labels is not False and not (labels is None and thumbnails):
            most = count if labels is True or len(set(names)) <= MANY else SOME_LABELS
            placer.add("labels", *names_at(ax, points, names, most))
    ax.set_xlabel(titles[0])
    style.caption(ax, note, fit)
    return ax


def shown_dimensions(fit: EmbeddingEstimate, wanted: int | Sequence[int] | None) -> list[int]:
    if wanted is None:
        return fit.dimensions_that_matter[:2]
    size = fit.posterior.sizes["dimension"]
    shown = [whole_number("A dimension", d, 1, size) for d in np.atleast_1d(wanted).tolist()]
    if len(shown) not in (1, 2) or len(set(shown)) < len(shown):
        raise InputError(f"dimensions is {wanted!r}. Give one, or two different ones like (1, 3).")
    return shown


def at_one_size(z: xr.DataArray) -> xr.DataArray:
    """The draws, less whatever stretches a whole axis. The means stay as they are.

    The stretch is measured mostly on the stimuli whose places are sure, so that one stray does not
    pass its own doubt on to the rest.
    """
    mean = z.values.mean(axis=(0, 1))
    offsets, pattern = z.values - mean, mean - mean.mean(axis=0)
    weights = pattern / offsets.var(axis=(0, 1)).clip(min=1e-30)
    total = (weights * pattern).sum(axis=0).clip(min=1e-30)
    stretch = np.einsum("cdns,ns->cds", offsets, weights / total)
    return z - stretch[:, :, None] * pattern


def _plane(
    ax: Axes, z: xr.DataArray, colouring: Colouring, probability: float | None
) -> np.ndarray:
    draws = z.values.reshape(-1, *z.shape[2:])
    points = draws.mean(axis=0)
    many = len(points) > MANY
    if probability is not None:
        patches = [
            Ellipse(tuple(point), width, height, angle=angle)
            for point, width, height, angle in zip(
                points, *figure_values.ellipses(draws, probability), strict=True
            )
        ]
        fill, edge = colouring.colours.copy(), colouring.colours.copy()
        fill[:, 3], edge[:, 3] = (0.04, 0.25) if many else (0.15, 0.6)
        ax.add_collection(PatchCollection(patches, facecolors=fill, edgecolors=edge, lw=0.6))
        ax.update_datalim(np.vstack([patch.get_extents().get_points() for patch in patches]))
    size = (20 if many else 36) * min(1, style.size_in_points(ax)[0] / 350)
    colouring.scatter(ax, *points.T, s=size, edgecolors="white", linewidths=0.4, zorder=3)
    ax.margins(0.06)
    ax.set_aspect("equal", adjustable="datalim")  # so that distances on the page are true
    colouring.add_key(ax)
    return points

"""The report's figures, as images inside the page."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import matplotlib.style
import numpy as np
import pandas as pd

from bayessim import plots, style
from bayessim.dual_process.model.feature_model import FeatureFit
from bayessim.embedding.embedding_model import EmbeddingFit
from bayessim.fitting.fit import Fit
from bayessim.judgments.mixed import Study, only_choices, spans
from bayessim.plots.matrix import matrix_of
from bayessim.plots.parameters import participant_rows
from bayessim.structure.tree import Tree

NARROW, WIDE = 4.3, 7.5  # inches: for a phone or half a page, and for a whole page
PAPER = 6.5
MATRIX_VALUES, FEWEST_DRAWS = 10_000_000, 50
MOST_GROUPS = 4  # that get an embedding and a matrix of their own
# Text stays text, so that the browser's fonts supply every script; the salt makes pages repeat.
SVG = {"svg.fonttype": "none", "svg.hashsalt": "bayessim"}


@dataclass(frozen=True)
class Picture:
    """`image` is a data URL, and `wide` one for wide screens, where the figure fills its row."""

    title: str
    text: str
    image: str
    wide: str | None = None


def maps(fit: EmbeddingFit, appearance: dict[str, Any]) -> list[Picture]:
    """For paper and for a reader without scripts, in place of the map to explore."""
    return [
        picture
        for suffix, group in _views(fit).items()
        for picture in _embeddings(fit, suffix, appearance | {"group": group})
    ]


def of_tree(tree: Tree, appearance: dict[str, Any]) -> Picture:
    text = "The clusters that most draws share. The darker a cluster's bracket, the surer it is."
    height = min(9, 1.8 + (0.17 if appearance["images"] is None else 0.36) * len(tree.stimuli))
    return picture("Tree", text, partial(plots.tree, tree, **appearance), height, height)


def of_fit(
    fit: Fit, held_out: Study | None, appearance: dict[str, Any], people: pd.DataFrame | None
) -> Iterator[Picture]:
    views = _views(fit)
    appearance = {name: value for name, value in appearance.items() if name != "images"}
    if isinstance(fit, FeatureFit):
        features = fit.weights().index.get_level_values("feature").nunique()
        for suffix, group in views.items():
            yield picture(
                f"Feature weights{suffix}",
                "How much each feature counts, under each way of comparing it.",
                partial(fit.plot_weights, group),
                min(10, 2.6 + 0.5 * features),
                wide_height=min(10, 2 + 0.5 * features),
            )
    means = _mean_similarities(fit)
    for suffix, group in views.items():
        yield picture(
            f"Similarity{suffix}",
            "Bright blocks are clusters. Only ratios of similarities are identified, not levels.",
            partial(matrix_of, fit, means, group=group, **appearance),
            4.6,
            wide_height=6.8,
        )
    if isinstance(fit, EmbeddingFit):
        for name in fit.trials.parts:
            yield picture(
                "Shepard plot" + f", {name}" * (len(fit.trials.parts) > 1),
                "The map against the raw answers. Pairs with few answers scatter more.",
                partial(plots.shepard, fit, kind=name),
            )
        yield picture(
            "Kernel",
            "How similarity falls with distance, on a log scale, which shows its ratios.",
            partial(plots.kernel, fit, log=True),
        )
        yield picture(
            "Dimensions",
            "The spread of the stimuli along each dimension of the embedding.",
            partial(plots.dimensions, fit),
        )
        for by in ("group", "participant"):
            if fit.weighting(by).attention:
                yield picture(
                    f"Attention by {by}",
                    f"A higher weight stretches that dimension. 1 is the average {by}'s weight.",
                    partial(plots.attention, fit, by=by),
                )
        if fit.weighting("participant"):
            text = "Who attends to what, on the dimensions on which people differ most."
            yield picture(
                "The participants' space", text, partial(plots.participant_space, fit), 4.6
            )
        if fit.specification.covariates:
            text = "How participants' weights change with what is known about them."
            yield picture("Covariates", text, partial(plots.covariate_effects, fit), 4.6)
    elif isinstance(fit, FeatureFit) and fit.specification.shape.alpha_prior:
        yield picture("Alpha", "The weight of common against distinctive features.", fit.plot_alpha)
    if people is not None:
        text = "The most doubtful are at the top. All of them are in the fit."
        yield picture("Participants", text, partial(participant_rows, fit, people))
    for name, part, _ in spans(held_out) if held_out is not None else ():
        yield picture(
            "Calibration" + f", {name}" * (part is not held_out),
            "How often an option was selected first, against the chance that the fit gave it."
            if only_choices(part) is not None
            else "The mean answer, against the one that the fit expected.",
            partial(plots.calibration, fit, part),
        )


def of_ranking(ranking: pd.DataFrame) -> Picture:
    height = 1.4 + 0.3 * min(len(ranking), 20)
    text = "Further right predicts better."
    return picture("Comparison", text, partial(plots.comparison, ranking), height, height)


def _mean_similarities(fit: Fit) -> Callable[[str | None], np.ndarray]:
    """From as few draws as a colour needs, where the pairs are many."""
    few = fit.predictor.thinned(max(FEWEST_DRAWS, MATRIX_VALUES // len(fit.stimuli) ** 2))
    of_row = cache(few.mean_similarity)
    return lambda group: np.mean([of_row(row) for row in few.group_rows(group).tolist()], axis=0)


def _views(fit: Fit) -> dict[str, str | None]:
    separate = fit.predictor.groups_differ and len(fit.groups) <= MOST_GROUPS
    return {f", group {group}": group for group in fit.groups} if separate else {"": None}


def _embeddings(fit: EmbeddingFit, suffix: str, options: dict[str, Any]) -> Iterator[Picture]:
    axes, draw = fit.dimensions_that_matter, partial(plots.embedding, fit, **options)
    count = len(axes)
    if count == 1:
        height = 0.5 + style.height_for_rows(len(fit.stimuli))
        text = "One dimension matters, so the stimuli are listed in its order."
        yield Picture(f"Embedding{suffix}", text, _image(draw, PAPER, height))
        return
    text = "Nearby stimuli are judged alike. "
    text += f"{count} dimensions matter, so any two show only part of each distance." * (count > 2)
    yield Picture(f"Embedding{suffix}", text, _image(draw, PAPER, 5))
    if count > 2:
        pair = axes[2:4] if count > 3 else axes[::2]
        title = f"Embedding{suffix}, dimensions {pair[0]} and {pair[1]}"
        yield Picture(title, "", _image(partial(draw, dimensions=pair), PAPER, 5))


def picture(
    title: str,
    text: str,
    draw: Callable[..., Any],
    height: float = 3.7,
    wide_height: float | None = None,
) -> Picture:
    wide = None if wide_height is None else _image(draw, WIDE, wide_height)
    return Picture(title, text, _image(draw, NARROW, height), wide)


def _image(draw: Callable[..., Any], width: float, height: float) -> str:
    file = io.BytesIO()
    # The default style, since a notebook's dark theme or LaTeX would not suit the page.
    with matplotlib.style.context(["default", SVG]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        ax = style.detached_axes(width, height)
        draw(ax=ax)
        style.figure_of(ax).savefig(
            file, format="svg", dpi=200, bbox_inches="tight", metadata={"Date": None}
        )
    return f"data:image/svg+xml;base64,{base64.b64encode(file.getvalue()).decode()}"

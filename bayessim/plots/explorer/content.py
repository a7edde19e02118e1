"""All that the map can show, as plain lists for its script, which computes no statistics."""

import base64
import io
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import to_hex
from PIL import Image

from bayessim import style
from bayessim.answers import nearest_neighbours
from bayessim.answers.pair_draws import MAX_PAIRS
from bayessim.chunks import slices
from bayessim.embedding.embedding_model import EmbeddingFit
from bayessim.plots.colouring import Colouring
from bayessim.plots.coordinates import at_one_size
from bayessim.plots.stimuli import PerStimulus, StimulusTable
from bayessim.tables.cells import as_text

NEIGHBOURS = 5
# Neighbours take pairs × dimensions × draws, so a large study gets fewer draws.
NEIGHBOUR_WORK, FEWEST_DRAWS = 2e8, 100
PICTURE_PIXELS = 160
SYMBOLS = {  # Matplotlib's markers, as Plotly's symbols and as characters for the key
    "o": ("circle", "●"),
    "s": ("square", "■"),
    "^": ("triangle-up", "▲"),
    "D": ("diamond", "◆"),
    "v": ("triangle-down", "▼"),
    "P": ("cross", "✚"),
    "X": ("x", "✖\ufe0e"),
    "<": ("triangle-left", "◀\ufe0e"),
    "*": ("star", "★"),
}


def content(
    fit: EmbeddingFit,
    table: StimulusTable,
    colours: Sequence[pd.Series],
    labels: PerStimulus | bool | None,
    images: PerStimulus | os.PathLike[str] | None,
) -> dict[str, Any]:
    """`colours` are the ways to colour the stimuli that a reader can choose among."""
    colourings = [_colouring(values, len(fit.stimuli)) for values in list(colours) or [None]]
    pictures = [] if images is None else table.images(images)
    groups = [None, *fit.groups] if fit.predictor.groups_differ else [None]
    work = len(groups) * len(fit.stimuli) ** 2 * fit.posterior.sizes["dimension"]
    draws = min(fit.predictor.n_draws, max(FEWEST_DRAWS, int(NEIGHBOUR_WORK / work)))
    dimensions = fit.dimensions_that_matter
    judged = set(fit.trials.stimuli)
    return {
        "labels": list(fit.stimuli),
        "names": table.names(labels),
        "named": labels is not False,
        "unjudged": [row for row, label in enumerate(fit.stimuli) if label not in judged],
        "pictures": [None if x is None else _data_url(x) for x in pictures],
        "colourings": colourings,
        "dimensions": dimensions,
        "shares": fit.variance_shares[dimensions].round(4).tolist(),
        "views": [_view(fit, group, draws) for group in groups],
        "draws": draws,
        "failures": style.failures(fit),
    }


def _view(fit: EmbeddingFit, group: str | None, draws: int) -> dict[str, Any]:
    z = at_one_size(fit.embedding(group).sel(dimension=fit.dimensions_that_matter)).values
    z = z.reshape(-1, *z.shape[2:]).swapaxes(0, 1)
    means, spreads = z.mean(axis=1), z.std(axis=1)
    scores = (z - means[:, None]) / spreads[:, None].clip(min=1e-30)
    below = np.tril_indices(z.shape[2], -1)
    correlations = (scores.mT @ scores / z.shape[1])[:, *below]
    decimals = 3 - int(np.floor(np.log10(np.abs(means).max() or 1)))
    return {
        "group": group,
        "means": means.round(decimals).tolist(),
        "spreads": spreads.round(decimals).tolist(),
        "correlations": np.rint(100 * correlations).astype(int).tolist(),
        "neighbours": _neighbours(fit, group, draws),
    }


def _neighbours(fit: EmbeddingFit, group: str | None, draws: int) -> list[Any]:
    """For each stimulus, rows of a neighbour's position and its two probabilities in percent."""
    count = len(fit.stimuli)
    table = pd.concat(
        nearest_neighbours(fit, fit.stimuli[some], k=NEIGHBOURS, group=group, draws=draws)
        for some in slices(count, MAX_PAIRS // count)
    )
    rows = pd.Index(fit.stimuli).get_indexer(table["neighbour"])
    percents = np.rint(100 * table[["p_nearest", "p_top_k"]].to_numpy()).astype(int)
    return np.column_stack([rows, percents]).reshape(count, -1, 3).tolist()


def _colouring(values: pd.Series | None, count: int) -> dict[str, Any]:
    found = Colouring(values, count)
    scale = found.scale and {
        "ends": [f"{end:.3g}" for end in found.scale.get_clim()],
        "colours": [to_hex(colour) for colour in found.scale.cmap(np.linspace(0, 1, 9))],
    }
    return {
        "title": found.title or "",
        "values": [] if values is None else as_text(values).tolist(),
        "colours": [to_hex(colour) for colour in found.colours],
        "symbols": [SYMBOLS[marker][0] for marker in found.markers],
        "key": [[name, x["color"], SYMBOLS[x["marker"]][1]] for name, x in found.key.items()],
        "scale": scale,
    }


def _data_url(pixels: np.ndarray) -> str:
    image, file = Image.fromarray(pixels), io.BytesIO()
    image.thumbnail((PICTURE_PIXELS, PICTURE_PIXELS))
    image.save(file, "webp", quality=85)
    return f"data:image/webp;base64,{base64.b64encode(file.getvalue()).decode()}"

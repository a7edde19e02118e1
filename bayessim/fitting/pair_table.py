"""Trials as Stan takes them: each distinct pair once, and blocks of like trials that index them.

Both are put in an order that keeps the processor's cache warm. It changes no result. Where options
seldom share a pair, each has its own, which stan/tuned/own_pairs.hpp is quicker with.
"""

from typing import Any

import numpy as np
import pandas as pd

from bayessim.trials import Trials

TILE = 64  # stimuli whose coordinates stay in the first-level cache
LEAST_RUN = 4  # options for each stimulus and tile, below which tiles would only break up runs
# Trials come person by person, unless the table outgrows the cache: then by where their pairs lie.
CACHED_PAIRS, NEARBY_PAIRS = 200_000, 4096
SELDOM_SHARED = 0.75  # distinct pairs for each option


def pair_table(trials: Trials, attention_row: np.ndarray, lapse_row: np.ndarray) -> dict[str, Any]:
    """The data of stan/functions/selection.stan. The arguments count from 0, the result from 1."""
    size, n_rows = len(trials.stimuli), int(attention_row.max()) + 1
    a_stimulus = trials.per_row("n_references").sum() / (n_rows * size)
    tile = TILE if size > 4 * TILE and a_stimulus >= LEAST_RUN * size / (2 * TILE) else size
    shape = n_rows, -(-size // tile), size, tile
    keys = []
    for _, rows in trials.by_type():
        first, second = np.sort(np.stack(trials.option_pairs(rows)), axis=0)
        place = attention_row[rows, None], second // tile, first, second % tile
        keys.append(np.ravel_multi_index(place, shape))
    index, distinct = pd.factorize(np.concatenate([key.ravel() for key in keys]), sort=True)
    by_type = np.split(index.astype(np.int32), np.cumsum([key.size for key in keys])[:-1])
    own_pairs = a_stimulus < LEAST_RUN and len(distinct) >= SELDOM_SHARED * len(index)
    by_place = len(distinct) > CACHED_PAIRS and not own_pairs

    options, order, blocks = [], [], []
    for (kind, rows), flat in zip(trials.by_type(), by_type, strict=True):
        pairs = flat.reshape(len(rows), -1)
        places = np.sort(pairs // NEARBY_PAIRS, axis=1).T[:3] if by_place else []
        nearby = np.lexsort([attention_row[rows], lapse_row[rows], *places[::-1]])
        options.append(pairs[nearby].T.ravel())
        order.append(rows[nearby])
        blocks.append([kind.n_references, kind.n_select, kind.ranked, len(rows), kind.n_outcomes])
    option = np.concatenate(options)
    if own_pairs:
        table = np.hstack([_options_in_turn(trials, rows, attention_row) for rows in order])
        option = np.arange(len(option), dtype=np.int32)
    else:
        row, tiles, first, within = np.unravel_index(distinct, shape)
        table = np.stack([row, first, tiles * tile + within])
    return {
        "n_choice_pairs": table.shape[1],
        "n_blocks": len(blocks),
        "n_options": len(option),
        "n_trials": len(trials),
        "choice_pairs": table + 1,
        "blocks": np.array(blocks, dtype=int),
        "option": option + 1,
        "lapse_row": lapse_row[np.concatenate(order)] + 1,
    }


def _options_in_turn(trials: Trials, rows: np.ndarray, attention_row: np.ndarray) -> np.ndarray:
    """Their row of weights and their two stimuli, with any query first."""
    found = np.broadcast_arrays(attention_row[rows, None], *trials.option_pairs(rows))
    return np.stack([x.T.ravel() for x in found])

"""Trials as Stan takes them: each distinct pair once, and blocks of like trials that index them."""

from typing import Any

import numpy as np

from bayessim.trials import Trials

# A shard has a pair table of its own, which stays in cache and which one thread can take. Their
# number depends on the data alone, so that a seed gives the same draws on any number of cores.
OPTIONS_A_SHARD = 150_000
MOST_SHARDS = 32


def pair_table(trials: Trials, attention_row: np.ndarray, lapse_row: np.ndarray) -> dict[str, Any]:
    """The data of stan/functions/selection.stan. The arguments count from 0, the result from 1."""
    size = len(trials.stimuli)
    n_shards = np.clip(trials.per_row("n_references").sum() // OPTIONS_A_SHARD, 1, MOST_SHARDS)
    by_query = np.lexsort((trials.shown[:, 0], attention_row))
    pairs, options, blocks, order, shards = [], [], [], [], []
    n_pairs = 0
    for shard in np.array_split(by_query, n_shards):
        keys = []
        for code in np.unique(trials.type_index[shard]):
            kind, rows = trials.types[code], shard[trials.type_index[shard] == code]
            first, second = trials.option_pairs(rows)
            row = attention_row[rows, None].astype(np.int64)
            key = (row * size + np.minimum(first, second)) * size + np.maximum(first, second)
            keys.append(key.T.ravel())
            order.append(rows)
            blocks.append(
                [kind.n_references, kind.n_select, kind.ranked, len(rows), kind.n_outcomes]
            )
        distinct, index = np.unique(np.concatenate(keys), return_inverse=True)
        pairs.append(distinct)
        options.append(index + n_pairs)
        n_pairs += len(distinct)
        shards.append([n_pairs, len(blocks)])
    key, option = np.concatenate(pairs), np.concatenate(options)
    return {
        "n_pairs": n_pairs,
        "n_blocks": len(blocks),
        "n_options": len(option),
        "n_trials": len(trials),
        "n_shards": len(shards),
        "pair_row": key // size**2 + 1,
        "pair_first": key // size % size + 1,
        "pair_second": key % size + 1,
        "blocks": np.array(blocks, dtype=int),
        "option": option + 1,
        "lapse_row": lapse_row[np.concatenate(order)] + 1,
        "shards": np.array(shards),
    }

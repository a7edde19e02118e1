"""Which stimuli are most alike, and how surely."""

from typing import Any

import numpy as np
import pandas as pd

from bayessim.answers import pair_draws
from bayessim.arguments import whole_number
from bayessim.embedding.results.caveats import verdict_notes
from bayessim.fitting.fit import Fit, chosen_stimuli, pair_positions
from bayessim.noted import noted
from bayessim.threads import in_threads


def nearest_neighbours(
    fit: Fit,
    stimuli: Any = None,
    *,
    k: int = 5,
    group: str | None = None,
    probability: float = 0.9,
    draws: int | None = None,
) -> pd.DataFrame:
    """The `k` most similar stimuli to one stimulus, to several, or by default to each.

    `draws` uses only so many, evenly spaced, which is quicker.

    Columns:
        stimulus, neighbour, rank: Neighbours are ranked by their mean similarity.
        similarity, low, high: That mean, with its central interval.
        p_nearest, p_top_k: The probability of being the very nearest, and among the `k` nearest.
    """
    pair_draws.require_fit(fit)
    count, chosen = len(fit.stimuli), chosen_stimuli(fit, stimuli)
    k = min(whole_number("k", k, 1), count - 1)
    pair_draws.check_pair_count(len(chosen) * (count - 1), "Name the stimuli that you need.")
    predictor = fit.predictor
    if draws is not None:
        predictor = predictor.thinned(whole_number("draws", draws, 2))

    def table(own: int) -> pd.DataFrame:
        others = np.delete(np.arange(count), own)
        log_s = predictor.group_log_similarity(np.full(count - 1, own), others, group)
        best = np.argsort(-np.exp(log_s).mean(axis=1), kind="stable")[:k]
        summary = pair_draws.summary(np.exp(log_s[best]), probability)
        columns = {
            "stimulus": fit.stimuli[own],
            "neighbour": [fit.stimuli[i] for i in others[best]],
            "rank": np.arange(1, k + 1),
            "similarity": summary["mean"],
            "low": summary["low"],
            "high": summary["high"],
            "p_nearest": _among_top(log_s, 1, best),
            "p_top_k": _among_top(log_s, k, best),
        }
        return pd.DataFrame(columns)

    return noted(pd.concat(in_threads(table, chosen), ignore_index=True), verdict_notes(fit))


def probability_more_similar(
    fit: Fit, pair: tuple[Any, Any], other: tuple[Any, Any], *, group: str | None = None
) -> float:
    """The posterior probability that `pair` is more similar than `other`. A tie counts half."""
    pair_draws.require_fit(fit)
    first, second = pair_positions([pair, other], fit.stimuli)
    own, rival = fit.predictor.group_log_similarity(first, second, group)
    return float(np.mean((own > rival) + 0.5 * (own == rival)))


def _among_top(values: np.ndarray, k: int, rows: np.ndarray) -> np.ndarray:
    """How often these rows are among a column's `k` largest. Ties share the places left."""
    edge = values.max(axis=0) if k == 1 else np.partition(values, -k, axis=0)[-k]
    above, tied = values > edge, values == edge
    return (above[rows] + tied[rows] * (k - above.sum(axis=0)) / tied.sum(axis=0)).mean(axis=1)

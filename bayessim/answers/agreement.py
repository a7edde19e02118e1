"""Representational similarity analysis: a table of features against the posterior."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist
from scipy.stats import rankdata

from bayessim.answers import pair_draws
from bayessim.attributes import read_attributes
from bayessim.chunks import CHUNK_VALUES, slices
from bayessim.comparison.noted import listed, noted
from bayessim.errors import InputError
from bayessim.model.fit import Fit, chosen_stimuli
from bayessim.wording import quote

METRICS = ("euclidean", "cityblock", "cosine", "correlation")
METHODS = ("spearman", "pearson")
DRAWS = 400  # each needs a sort of all pairs


def feature_agreement(
    fit: Fit,
    features: Any,
    stimuli: Any = None,
    *,
    metric: str = "euclidean",
    method: str = "spearman",
    group: str | None = None,
    probability: float = 0.9,
) -> pd.DataFrame:
    """The correlation, over pairs of stimuli, of nearness in features with posterior similarity.

    Args:
        features: A file or a DataFrame of numbers, with the labels in a `stimulus` column or the
            index. Or several by name, such as the layers of a network. They are not rescaled.
        stimuli: Use only these. By default all of the fit's, and each then needs its features.
        metric: The distance between features: "euclidean", "cityblock", "cosine" or "correlation".
        method: "spearman", or "pearson", which depends on the kernel's shape.

    Columns:
        mean, sd, low, high: The correlation over draws, with its central interval.
        with_mean: The correlation with the posterior mean matrix, as other tools would report it.
        ceiling: The `mean` that features equal to that matrix would get.
        p_best: With several tables, the probability that each agrees best.
    """
    pair_draws.require_fit(fit)
    for name, value, allowed in (("metric", metric, METRICS), ("method", method, METHODS)):
        if value not in allowed:
            raise InputError(f"{name}={value!r} is unknown. Use one of {listed(allowed)}.")
    chosen = chosen_stimuli(fit, stimuli)
    if len(chosen) < 3:
        raise InputError("A correlation over pairs needs at least three stimuli. Name more.")
    first, second = pair_draws.all_pairs(chosen, "Name some of the stimuli.")
    tables = features if isinstance(features, Mapping) else {"features": features}
    if not tables:
        raise InputError("There is no table of features. Give one or more.")
    labels = [fit.stimuli[i] for i in chosen]
    nearness = [_nearness(name, source, labels, metric) for name, source in tables.items()]

    def standardised(values: np.ndarray) -> np.ndarray:
        values = rankdata(values, axis=-1) if method == "spearman" else values
        values = values - values.mean(axis=-1, keepdims=True)
        return values / np.linalg.norm(values, axis=-1, keepdims=True)

    rows = np.ix_(chosen, chosen)
    mean = fit.similarity(group).values[rows][np.triu_indices(len(chosen), 1)]
    targets, predictor = standardised(np.array([*nearness, mean])), fit.predictor.thinned(DRAWS)
    parts = []
    for part in slices(predictor.n_draws, CHUNK_VALUES // len(first)):
        some = predictor.take(np.arange(predictor.n_draws)[part])
        similarity = np.exp(some.group_log_similarity(first, second, group))
        parts.append(targets @ standardised(similarity.T).T)
    *correlations, ceiling = np.hstack(parts)

    table = pair_draws.summary(np.array(correlations), probability)
    table = table.assign(with_mean=targets[:-1] @ targets[-1], ceiling=ceiling.mean())
    if len(tables) > 1:
        best = np.isclose(correlations, np.max(correlations, axis=0), rtol=0, atol=1e-12)
        table["p_best"] = (best / best.sum(axis=0)).mean(axis=1)
    note = (
        f"{method.capitalize()} correlation over {len(first):,} pairs. The interval is for these "
        f"{len(chosen):,} stimuli. Uncertain similarities pull it towards 0, so read it against "
        "the ceiling."
    )
    table.index = pd.Index(tables, name="features")
    return noted(table, [note, *pair_draws.verdict_notes(fit)])


def _nearness(name: str, source: Any, labels: list[str], metric: str) -> np.ndarray:
    """Minus the distance of each pair of `labels`."""
    table = read_attributes(source, labels=labels, name=repr(name))
    values = pd.get_dummies(table).to_numpy(dtype=float)
    if metric in ("cosine", "correlation"):
        size = np.ptp(values, axis=1) if metric == "correlation" else np.abs(values).max(axis=1)
        if not size.all():
            raise InputError(
                f"In {name!r}, the features of {quote(labels[size.argmin()])} are all the same, so "
                f"it has no {metric} distance. Use metric='euclidean'."
            )
    distance = pdist(values, metric)
    if np.ptp(distance) <= 1e-12 * distance.max():
        raise InputError(f"In {name!r}, all pairs are equally far apart. Give features that vary.")
    return -distance

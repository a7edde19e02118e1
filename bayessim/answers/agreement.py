"""Representational similarity analysis: a table of features against the posterior."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist
from scipy.stats import rankdata

from bayessim.answers import pair_draws
from bayessim.chunks import CHUNK_VALUES, slices
from bayessim.comparison.noted import listed, noted
from bayessim.errors import InputError
from bayessim.model.fit import Fit, chosen_stimuli
from bayessim.trials import read_table
from bayessim.trials.cells import as_text, decimal_mark, number
from bayessim.wording import quote, quote_some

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
    values = _numbers(name, source, labels)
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


def _numbers(name: str, source: Any, labels: list[str]) -> np.ndarray:
    """(stimulus, feature), in the order of `labels`."""
    if isinstance(source, np.ndarray):
        raise InputError(f"{name!r} has no labels. Give pd.DataFrame(array, index=labels).")
    is_frame = isinstance(source, pd.DataFrame | pd.Series)
    table = pd.DataFrame(source) if is_frame else read_table(source)
    if named := [column for column in table if str(column).strip().casefold() == "stimulus"]:
        table = table.set_index(named[0])
    elif not is_frame:
        table = table.set_index(table.columns[0])
    elif isinstance(table.index, pd.RangeIndex) and table.index.name is None:
        raise InputError(f"Nothing in {name!r} names the stimuli. Add a `stimulus` column.")
    table = table.set_axis(as_text(table.index).tolist())
    if missing := [label for label in labels if label not in table.index]:
        raise InputError(
            f"{name!r} lacks {len(missing):,} of the stimuli: {quote_some(missing)}. Check its "
            "`stimulus` column, or name those to use with stimuli=."
        )
    table = table.loc[labels]
    if table.index.has_duplicates:
        twice = table.index[table.index.duplicated()][0]
        raise InputError(f"{name!r} has two rows for the stimulus {quote(twice)}. Keep one.")
    if table.empty:
        raise InputError(f"{name!r} has no features. Add a column for each.")
    values = np.column_stack([_column(column) for _, column in table.items()])
    for row, column in np.argwhere(~np.isfinite(values))[:1]:
        raise InputError(
            f"In {name!r}, {quote(str(table.columns[column]))} of {quote(labels[row])} is "
            f"{quote(str(table.iat[row, column]))}. Give finite numbers, or drop that column."
        )
    return values


def _column(cells: pd.Series) -> np.ndarray:
    if cells.dtype.kind in "biuf":
        return cells.to_numpy(dtype=float, na_value=np.nan)
    text = as_text(cells)
    if (mark := decimal_mark(text)) is None:
        raise InputError(
            f"The commas of {quote(str(cells.name))} could mark decimals or thousands. Write its "
            "numbers without them."
        )
    return np.array([number(cell, mark) for cell in text])

"""Representational similarity analysis: models of the stimuli against the posterior."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform

from bayessim.answers import pair_draws
from bayessim.answers.ceilings import raw_ceiling
from bayessim.answers.correlations import PairValues, between_denoised, resampled_pairs
from bayessim.answers.reweighting import FEWEST_STIMULI, reweighted_distances
from bayessim.arguments import usable_seed
from bayessim.attributes import TableOfAttributes, read_attributes, read_square
from bayessim.chunks import CHUNK_VALUES, slices
from bayessim.embedding.results.caveats import circularity_notes, verdict_notes
from bayessim.errors import InputError
from bayessim.fitting.fit import Fit, chosen_stimuli
from bayessim.noted import listed, noted
from bayessim.posterior.intervals import interval_ends
from bayessim.wording import quote

METRICS = ("euclidean", "cityblock", "cosine", "correlation")
METHODS = ("spearman", "pearson")
DRAWS = 400  # each needs a sort of all pairs
RESAMPLES = 2000  # of the stimuli, unless there are very many pairs
MOST_VALUES = 100_000_000  # pairs times draws or resamples, but for the floor below
FEWEST_DRAWS = 200
FEW_STIMULI = 20

type Tables = TableOfAttributes | Mapping[str, TableOfAttributes]


def feature_agreement(
    fit: Fit,
    features: Tables | None = None,
    stimuli: str | Iterable[object] | None = None,
    *,
    dissimilarities: Tables | None = None,
    metric: str = "euclidean",
    method: str = "spearman",
    reweight: bool = False,
    generalise: bool = True,
    group: str | None = None,
    probability: float = 0.9,
    seed: int | None = 0,
) -> pd.DataFrame:
    """The correlation, over pairs of stimuli, of nearness in a model with posterior similarity.

    Args:
        features: A table of numbers or categories with a row for each stimulus, or several by
            name, such as the layers of a network. They are not rescaled.
        stimuli: Use only these. By default all that were judged, and each then needs its features.
        dissimilarities: A ready-made matrix with the labels on both sides, or several by name.
        metric: The distance between features: "euclidean", "cityblock", "cosine" or "correlation".
        method: "spearman", or "pearson", which depends on the kernel's shape.
        reweight: Add a row for each table in which every feature has a fitted weight. Each pair is
            predicted by weights that were fitted without both its stimuli.
        generalise: Make the interval hold for other stimuli like these, by a bootstrap over
            stimuli. With False, it holds for exactly these.

    Columns:
        mean, sd, low, high: The correlation with the population's similarities, and its interval.
        p_best: With several rows, the probability that each agrees best.
        with_mean: The correlation with the posterior mean matrix, as other tools would report it.
        precision: The `mean` that a model equal to that matrix would get.
        with_people: The mean correlation with single participants' raw answers.
        ceiling, ceiling_high: The bounds of the noise ceiling on `with_people`: how well a
            participant agrees with the mean of the others, and with the mean of all.
        with_denoised, denoised_ceiling: As `with_people` and `ceiling`, for the similarities that
            the fit gives each participant. They lack the noise of answers, and so are higher.
    """
    pair_draws.require_fit(fit)
    for name, value, allowed in (("metric", metric, METRICS), ("method", method, METHODS)):
        if value not in allowed:
            raise InputError(f"{name}={value!r} is unknown. Use one of {listed(allowed)}.")
    interval_ends(probability)
    chosen = chosen_stimuli(fit, fit.trials.stimuli if stimuli is None else stimuli)
    if len(chosen) < 3:
        raise InputError("A correlation over pairs needs at least three stimuli. Name more.")
    first, second = pair_draws.all_pairs(chosen, "Name some of the stimuli.")
    labels, rng = [fit.stimuli[i] for i in chosen], np.random.default_rng(usable_seed(seed))
    tables, matrices = _named(features, "features"), _named(dissimilarities, "dissimilarities")
    _check_request(tables, matrices, reweight, metric, len(labels))
    values = {name: _feature_values(name, x, labels, metric) for name, x in tables.items()}
    distances = [(name, pdist(x, metric)) for name, x in values.items()]
    distances += [(name, _given_distances(name, x, labels)) for name, x in matrices.items()]
    for name, distance in distances:
        if np.ptp(distance) <= 1e-12 * np.abs(distance).max():
            raise InputError(
                f"In {name!r}, all pairs are equally far apart. Give values that vary."
            )

    mean = PairValues(fit.similarity(group).values[first, second], method)
    if reweight:
        target, folds = squareform(-mean.standardised()), rng.integers(2**32)
        for name, x in values.items():
            matrix = reweighted_distances(_for(metric, x), target, np.random.default_rng(folds))
            distances.append((f"{name}, reweighted", squareform(matrix, checks=False)))
    models = [PairValues(-distance, method) for _, distance in distances]
    targets = np.array([each.standardised() for each in (*models, mean)])

    plain, resampled = [], []
    affordable = max(FEWEST_DRAWS, MOST_VALUES // len(first))
    predictor = fit.predictor.thinned(min(DRAWS, affordable))
    repeats = generalise * max(1, min(RESAMPLES, affordable // 5) // predictor.n_draws)
    for part in slices(predictor.n_draws, CHUNK_VALUES // len(first)):
        some = predictor.take(np.arange(predictor.n_draws)[part])
        for similarity in np.exp(some.group_log_similarity(first, second, group)).T:
            draw = PairValues(similarity, method)
            plain.append(targets @ draw.standardised())
            for _ in range(repeats):
                counts = resampled_pairs(len(labels), rng)
                resampled.append(
                    [x.standardised(counts) for x in models] @ draw.standardised(counts)
                )
    *correlations, precision = np.transpose(plain)
    # A model that tells none of a resample's pairs apart explains none of their differences.
    uncertain = np.nan_to_num(np.transpose(resampled if generalise else np.array(correlations).T))

    table = pair_draws.summary(uncertain, probability).assign(mean=np.mean(correlations, axis=1))
    if len(models) > 1:
        best = np.isclose(uncertain, uncertain.max(axis=0), rtol=0, atol=1e-12)
        table["p_best"] = (best / best.sum(axis=0)).mean(axis=1)
    table = table.assign(with_mean=targets[:-1] @ targets[-1], precision=precision.mean())
    *raw, note = raw_ceiling(fit, chosen, group, [model.values for model in models], method)
    table["with_people"], table["ceiling"], table["ceiling_high"] = raw
    if denoised := between_denoised(fit, first, second, group, models, method, rng):
        table["with_denoised"], table["denoised_ceiling"] = denoised
    table.index = pd.Index([name for name, _ in distances], name="features")
    notes = [*_notes(method, len(labels), generalise, reweight), note]
    notes += circularity_notes(fit)
    return noted(table, [*notes, *verdict_notes(fit)])


def _named(given: Tables | None, default: str) -> Mapping[str, TableOfAttributes]:
    return {} if given is None else given if isinstance(given, Mapping) else {default: given}


def _check_request(
    tables: Mapping[str, object],
    matrices: Mapping[str, object],
    reweight: bool,
    metric: str,
    count: int,
) -> None:
    if not tables and not matrices:
        raise InputError("There is no table of features or dissimilarities. Give one or more.")
    if both := tables.keys() & matrices.keys():
        raise InputError(f"{listed(both)} names both features and dissimilarities. Rename one.")
    if reweight and (not tables or metric == "cityblock"):
        raise InputError(
            "reweight=True weights the squared differences of features. Give features, and a "
            "metric other than 'cityblock'."
        )
    if reweight and count < FEWEST_STIMULI:
        raise InputError(f"reweight=True needs {FEWEST_STIMULI} stimuli or more, not {count}.")


def _feature_values(
    name: str, source: TableOfAttributes, labels: list[str], metric: str
) -> np.ndarray:
    """(stimulus, feature), with a column of 0 and 1 for each level of a category."""
    table = read_attributes(source, labels=labels, name=f"the table {name!r}")
    values = pd.get_dummies(table).to_numpy(dtype=float)
    if metric in ("cosine", "correlation"):
        size = np.ptp(values, axis=1) if metric == "correlation" else np.abs(values).max(axis=1)
        if not size.all():
            raise InputError(
                f"In {name!r}, the features of {quote(labels[size.argmin()])} are all the same, so "
                f"it has no {metric} distance. Use metric='euclidean'."
            )
    return values


def _for(metric: str, values: np.ndarray) -> np.ndarray:
    """Rows whose Euclidean distances have the order of this metric's."""
    if metric == "euclidean":
        return values
    values = values - values.mean(axis=1, keepdims=True) * (metric == "correlation")
    return values / np.linalg.norm(values, axis=1, keepdims=True)


def _given_distances(name: str, source: TableOfAttributes, labels: list[str]) -> np.ndarray:
    matrix = read_square(source, labels, f"the matrix {name!r}")
    pairs = squareform(matrix, checks=False)
    if (np.diag(matrix) > np.median(pairs)).all():
        raise InputError(
            f"In {name!r}, stimuli have higher values with themselves than with others, so it "
            "holds similarities. Give dissimilarities, such as its maximum minus each value."
        )
    return pairs


def _notes(method: str, count: int, generalise: bool, reweight: bool) -> list[str]:
    reach = (
        f"allow for both the posterior and the choice of these {count:,} stimuli"
        if generalise
        else f"hold for exactly these {count:,} stimuli, and not for others like them"
    )
    notes = [
        f"{method.capitalize()} correlation over {count * (count - 1) // 2:,} pairs. The interval "
        f"and any p_best {reach}. Uncertain similarities pull `mean` towards 0, by about the "
        "factor `precision`."
    ]
    if generalise and count < FEW_STIMULI:
        notes.append("A bootstrap over so few stimuli is rough, and tends to be too wide.")
    if reweight:
        notes.append(
            "Reweighted rows predict each pair by weights fitted to other stimuli. Their intervals "
            "take those weights as given."
        )
    return notes

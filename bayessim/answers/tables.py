"""Tidy tables of coordinates, similarities and distances, and their export."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayessim.answers import long_form
from bayessim.answers.pair_draws import (
    all_pairs,
    pair_chunks,
    require_fit,
    summary,
    with_labels,
)
from bayessim.embedding.embedding_model import EmbeddingFit
from bayessim.embedding.results import view
from bayessim.embedding.results.caveats import verdict_notes
from bayessim.embedding.results.people import MOST_PEOPLE_IN_PAIRS
from bayessim.errors import BayessimWarning, ConvergenceWarning, InputError, warn
from bayessim.fitting import structure
from bayessim.fitting.fit import Fit, chosen_stimuli
from bayessim.noted import noted
from bayessim.trials import write_table

PairDraws = Callable[[np.ndarray, np.ndarray], np.ndarray]  # positions to (pair, draw)
FEWER = "Name the stimuli that you need; fit.similarity() gives the whole mean matrix."


def coordinate_table(
    fit: Fit,
    stimuli: Any = None,
    *,
    group: str | None = None,
    probability: float = 0.9,
    draws: bool | int = False,
) -> pd.DataFrame:
    """A row for each stimulus and dimension of `fit.embedding(group)`: mean, sd, low and high.

    `draws` is as in `similarity_table`.
    """
    z = _embedding_fit(fit).embedding(group).isel(stimulus=chosen_stimuli(fit, stimuli))
    labels, values = long_form.flattened(z)
    if draws is False:
        return noted(labels.join(summary(values, probability)), verdict_notes(fit))
    kept = long_form.kept_draws(fit, draws, len(labels))
    return long_form.table(fit, kept, labels, values[:, kept], "coordinate")


def similarity_table(
    fit: Fit,
    stimuli: Any = None,
    *,
    group: str | None = None,
    probability: float = 0.9,
    scaled: bool = False,
    draws: bool | int = False,
) -> pd.DataFrame:
    """A row for each pair: `stimulus`, `other`, and the mean, sd, low and high of its similarity.

    It is one group's similarity, or by default the mean of all groups'. With `scaled`, a stimulus's
    similarity to itself is 1, as in `fit.similarity`.

    `draws=True` gives the draws in place of their summary: a row for each draw and pair, numbered
    by `.chain`, `.iteration` and `.draw` as in R. A number keeps that many, evenly spaced.
    """
    measure = _similarities(fit, group, scaled)
    return _pair_table(fit, "similarity", measure, stimuli, probability, draws)


def distance_table(
    fit: Fit,
    stimuli: Any = None,
    *,
    group: str | None = None,
    probability: float = 0.9,
    draws: bool | int = False,
) -> pd.DataFrame:
    """As `similarity_table`, for the distances in each draw of `fit.embedding(group)`."""
    return _pair_table(fit, "distance", _distances(fit, group), stimuli, probability, draws)


def export_tables(
    fit: Fit,
    folder: str | os.PathLike[str],
    stimuli: Any = None,
    *,
    group: str | None = None,
    probability: float = 0.9,
    scaled: bool = False,
    draws: bool | int = False,
) -> list[Path]:
    """Write the tables as CSV into a folder, replacing files of the same names, and list them.

    These are similarity.csv and, for an embedding, distance.csv and coordinates.csv. The means and
    standard deviations of the first two come as square matrices too, such as distance_mean.csv.
    parameters.csv, dimensions.csv, reliability.csv and participants.csv hold the fit's tables of
    those names, where it has them. Individuals add participant_attention.csv and, for up to 500,
    participant_correlation.csv; covariates add covariate_effects.csv.
    `draws` adds the long tables, such as similarity_draws.csv, and parameters_draws.csv.
    The options are those of `similarity_table`.
    """
    measures = {"similarity": _similarities(fit, group, scaled)}
    chosen = chosen_stimuli(fit, stimuli)
    labels, tables = [fit.stimuli[i] for i in chosen], {}
    forms = {"": False} if draws is False else {"_draws": draws, "": False}  # refusals come first
    if isinstance(fit, EmbeddingFit):
        measures["distance"] = _distances(fit, group)
    for suffix, form in forms.items():
        if isinstance(fit, EmbeddingFit):
            tables[f"coordinates{suffix}"] = coordinate_table(
                fit, labels, group=group, probability=probability, draws=form
            )
        for name, measure in measures.items():
            tables[name + suffix] = _pair_table(fit, name, measure, labels, probability, form)
    for name, measure in measures.items():
        own = _summaries(fit, measure, chosen, chosen, probability)
        for column in ("mean", "sd"):
            tables[f"{name}_{column}"] = _square(tables[name][column], own[column], labels)
    tables |= {name: x.reset_index() for name, x in _of_fit(fit, probability).items()}
    if draws is not False:
        tables["parameters_draws"] = long_form.of_parameters(fit, draws)
    folder = Path(folder).expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from None
    for name, table in tables.items():
        write_table(table, folder / f"{name}.csv", index=table.index.name is not None)
    for note in verdict_notes(fit):  # a CSV file has no room for it
        warn(note, BayessimWarning if note == structure.NOTE else ConvergenceWarning)
    return [folder / f"{name}.csv" for name in tables]


def export_notes(fit: Fit, group: str | None, probability: float, scaled: bool) -> list[str]:
    """What somebody who has only the exported tables must know."""
    whose = "" if group is None else f" of the group {group!r}"
    notes = [
        f"Coordinates, distances and similarities are those of the typical person{whose}. `mean` "
        f"and `sd` are over the posterior's draws, of which {100 * probability:g}% lie between "
        "`low` and `high`."
    ]
    if group is None and fit.predictor.groups_differ:
        notes.append(
            "The groups differ. Similarities are the mean of theirs, and coordinates and distances "
            "are of their mean places, under the geometric mean of their weights."
        )
    if not scaled:
        notes.append("Only ratios of similarities have a meaning, so the diagonal is not 1.")
    if not isinstance(fit, EmbeddingFit):
        return notes + verdict_notes(fit)
    notes.append(
        "As a dissimilarity, use distance_mean.csv. It is the mean of each draw's distances, which "
        "exceed those between the mean coordinates as far as the positions are uncertain."
    )
    return notes + fit.reliability(probability).attrs["notes"]


def _of_fit(fit: Fit, probability: float) -> dict[str, pd.DataFrame]:
    tables = {"parameters": fit.parameters(probability)}
    if fit.trials.participants:
        tables["participants"] = fit.participants(probability)
    if not isinstance(fit, EmbeddingFit):
        return tables
    tables["dimensions"] = fit.dimensions(probability).scales
    tables["reliability"] = fit.reliability(probability)
    count = len(fit.specification.individuals.roster)
    if count:
        tables["participant_attention"] = fit.participant_attention(probability)
    if 1 < count <= MOST_PEOPLE_IN_PAIRS:
        tables["participant_correlation"] = fit.participant_correlation(probability=probability)
    if fit.specification.covariates:
        tables["covariate_effects"] = fit.covariate_effects(probability)
    return tables


def _embedding_fit(fit: Fit) -> EmbeddingFit:
    require_fit(fit)
    if not isinstance(fit, EmbeddingFit):
        raise InputError("Only an embedding has coordinates and distances. Use similarity_table().")
    return fit


def _similarities(fit: Fit, group: str | None, scaled: bool) -> PairDraws:
    require_fit(fit)
    return lambda first, second: np.exp(
        fit.predictor.group_log_similarity(first, second, group, scaled)
    )


def _distances(fit: Fit, group: str | None) -> PairDraws:
    predictor = _embedding_fit(fit).predictor
    return lambda first, second: view.distances(predictor, first, second, group)


def _pair_table(
    fit: Fit, name: str, measure: PairDraws, stimuli: Any, probability: float, draws: bool | int
) -> pd.DataFrame:
    first, second = all_pairs(chosen_stimuli(fit, stimuli), FEWER)
    if draws is False:
        table = _summaries(fit, measure, first, second, probability)
        return noted(with_labels(fit, first, second, table), verdict_notes(fit))
    kept = long_form.kept_draws(fit, draws, len(first))
    parts = pair_chunks(len(first), fit.predictor)
    values = np.vstack([measure(first[p], second[p])[:, kept] for p in parts])
    return long_form.table(fit, kept, with_labels(fit, first, second, pd.DataFrame()), values, name)


def _summaries(
    fit: Fit, measure: PairDraws, first: np.ndarray, second: np.ndarray, probability: float
) -> pd.DataFrame:
    parts = pair_chunks(len(first), fit.predictor)
    return pd.concat(summary(measure(first[p], second[p]), probability) for p in parts)


def _square(upper: pd.Series, diagonal: pd.Series, labels: list[str]) -> pd.DataFrame:
    matrix = np.diag(diagonal.to_numpy())
    first, second = np.triu_indices(len(labels), 1)
    matrix[first, second] = matrix[second, first] = upper.to_numpy()
    return pd.DataFrame(matrix, pd.Index(labels, name="stimulus"), labels)

"""The numbers behind the figures: ellipses, the kernel's band, a clustering and calibration."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats
from scipy.cluster import hierarchy

from bayessim.embedding.results import view
from bayessim.embedding.results.estimates import EmbeddingEstimate
from bayessim.embedding.results.task_results import one_task
from bayessim.fitting.estimate import Estimate
from bayessim.fitting.predictive_checks import CHECK_DRAWS
from bayessim.judgments.mixed import Study
from bayessim.likelihoods.checks import prediction_table
from bayessim.posterior.intervals import interval_ends, summarise
from bayessim.similarity.selection import outcomes
from bayessim.trials import MAX_REFERENCES, Trials

CURVE_POINTS = 200
MOST_STIMULI_FOR_DISTANCES = 300
MOST_STIMULI_FOR_BEST_ORDER = 500  # the search takes cubic time


class Ellipses(NamedTuple):
    """Full lengths of the long and short axes, and the long one's angle in degrees."""

    width: np.ndarray
    height: np.ndarray
    angle: np.ndarray


def ellipses(z: np.ndarray, probability: float) -> Ellipses:
    """For (draw, stimulus, 2): the shape of each covariance, sized to hold that share of draws."""
    offsets = (z - z.mean(axis=0)).swapaxes(0, 1)
    variances, directions = np.linalg.eigh(offsets.swapaxes(1, 2) @ offsets / len(z))
    spreads = np.sqrt(variances.clip(min=1e-30))
    radii = np.linalg.norm(offsets @ directions / spreads[:, None], axis=-1)
    height, width = 2 * spreads.T * np.quantile(radii, probability, axis=1)
    return Ellipses(width, height, np.degrees(np.arctan2(directions[:, 1, 1], directions[:, 0, 1])))


def intervals(draws: xr.DataArray, probability: float) -> pd.DataFrame:
    """Mean and interval along the one dimension that `draws` has beside chain and draw."""
    values = draws.transpose("chain", "draw", ...).values
    return summarise(pd.DataFrame(values.reshape(-1, values.shape[-1])), probability)


def pair_distances(fit: EmbeddingEstimate) -> np.ndarray:
    """A sample of the distances between stimuli, over pairs and a few draws."""
    some = np.arange(0, len(fit.stimuli), -(-len(fit.stimuli) // MOST_STIMULI_FOR_DISTANCES))
    first, second = (some[ends] for ends in np.triu_indices(len(some), 1))
    return view.distances(fit.predictor.thinned(8), first, second, None).ravel()


def kernel_curve(fit: EmbeddingEstimate, longest: float, probability: float) -> pd.DataFrame:
    """The similarity at each distance as the model uses it, so with any smoothing."""
    predictor, distance = fit.predictor, np.linspace(0, longest, CURVE_POINTS)
    smoothed = np.hypot(distance[:, None], predictor.smoothing)
    draws = np.exp(predictor.kernel.at(smoothed, predictor.kernel_values))
    return summarise(pd.DataFrame(draws.T, columns=distance), probability)


def cluster_order(similarity: np.ndarray) -> np.ndarray:
    """Average linkage on log similarity, with similar stimuli side by side."""
    pairs = similarity[np.triu_indices(len(similarity), 1)]
    log_s = np.log(pairs.clip(min=np.finfo(float).tiny))
    best = len(similarity) <= MOST_STIMULI_FOR_BEST_ORDER
    return hierarchy.leaves_list(
        hierarchy.linkage(log_s.max() - log_s, "average", optimal_ordering=best)
    )


def option_forecasts(fit: Estimate, trials: Trials) -> pd.DataFrame:
    """A row for each option of each trial: its chance of being selected first, and whether it was.

    In an unranked trial, it is the chance of being selected at all.
    """
    predictor, parts = fit.predictor.thinned(CHECK_DRAWS), []
    for kind, rows in trials.by_type():
        asked = replace(kind, n_select=1) if kind.ranked else kind
        displays = replace(trials[rows], types=(asked,), type_index=np.zeros(len(rows), dtype=int))
        predicted = np.zeros((len(rows), kind.n_references))
        for order in outcomes(asked):
            padded = np.full((len(rows), MAX_REFERENCES), -1)
            padded[:, : len(order)] = order
            for part, log_p in predictor.log_likelihood_chunks(displays.answer(padded)):
                predicted[part[:, None], order[: asked.n_select]] += np.exp(log_p).mean(1)[:, None]
        selected = np.tile(np.arange(kind.n_references) < asked.n_select, len(rows))
        parts.append(pd.DataFrame({"predicted": predicted.ravel(), "selected": selected}))
    return pd.concat(parts, ignore_index=True)


def answer_bins(fit: Estimate, data: Study, bins: int) -> pd.DataFrame:
    """The mean real answer and the mean `expected` one, in bins of the latter."""
    task, part = one_task(fit, data)
    space: Any = fit.predictor  # whatever has tasks can serve them
    table = prediction_table(task, space, part)[[task.ANSWER, "expected"]]
    return table.groupby((table["expected"].rank(method="first") - 1) * bins // len(table)).mean()


def calibration_table(forecasts: pd.DataFrame, bins: int, probability: float) -> pd.DataFrame:
    """By bins of equal width: the mean forecast, and the share selected with Jeffreys' interval."""
    by_bin = forecasts.groupby(np.minimum(forecasts["predicted"] * bins // 1, bins - 1))
    table = by_bin.mean().assign(options=by_bin.size())
    hits = by_bin["selected"].sum()
    for name, end in zip(("low", "high"), interval_ends(probability), strict=True):
        table[name] = stats.beta.ppf(end, hits + 0.5, table["options"] - hits + 0.5)
    return table

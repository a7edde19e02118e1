"""How well the map predicts answers that it has not seen, beside the most that any map could."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from bayessim.chunks import CHUNK_VALUES, slices
from bayessim.embedding.results import view
from bayessim.embedding.results.predictor import EmbeddingPredictor
from bayessim.embedding.results.raw_answers import RawAnswers, codes, sums
from bayessim.posterior.intervals import interval_ends

MOST_ROWS = 40_000  # of raw answers; a larger study is sampled
KNOTS = 5
LEAST_REPEATS = 10  # people who saw a display, for its commonest answer to be taken as a ceiling
LEAST_SHARED = 100  # answers that somebody else gave too, for a ceiling
LEAST_CLUSTERS = 10

type Rows = dict[str, dict[str, float]]


def measures(few: EmbeddingPredictor, raw: RawAnswers, probability: float) -> Rows:
    if not raw.of_choices:
        return {"variance explained": _variance_explained(few, raw, probability)}
    option = codes(raw.option, raw.group * few.groups_differ)  # each group has a view of its own
    once = ~pd.Series(codes(option, raw.person)).duplicated().to_numpy()
    often = sums(once, option) >= LEAST_REPEATS
    repeated = raw.where(often)
    rows = {}
    if len(repeated) < len(raw):
        rows["accuracy"] = _accuracy(few, raw, probability)
    if repeated.selected.sum() >= LEAST_SHARED or not rows:
        commonest = repeated.hits(sums(repeated.selected, option[often]))
        ceiling = commonest.sum() / len(np.unique(repeated.observation))
        name = "accuracy on repeated displays" if rows else "accuracy"
        rows[name] = _accuracy(few, repeated, probability) | {"ceiling": ceiling}
    return rows


def _accuracy(few: EmbeddingPredictor, raw: RawAnswers, probability: float) -> dict[str, float]:
    some = raw.where(_sample(raw))
    by_trial = pd.DataFrame({"hit": some.hits(_nearness(few, some)), "chance": some.selected})
    grouped = by_trial.assign(person=some.person).groupby(some.observation)
    table = grouped.agg({"hit": "sum", "chance": "mean", "person": "first"})
    found = _mean(table["hit"].to_numpy(), table["person"].to_numpy(), probability)
    return {name: min(max(x, 0), 1) for name, x in found.items()} | {
        "chance": table["chance"].mean()
    }


def _variance_explained(
    few: EmbeddingPredictor, raw: RawAnswers, probability: float
) -> dict[str, float]:
    """Of single answers, standardised within each person, by one curve of the map's nearness.

    The ceiling is the share of their variance that people have in common.
    """
    rows, answers = _sample(raw), raw.standardised
    nearness, real = _nearness(few, raw.where(rows)), answers[rows]
    knots = np.unique(np.quantile(nearness, np.linspace(0, 1, KNOTS)))
    curves = np.column_stack([np.interp(nearness, knots, peak) for peak in np.eye(len(knots))])
    basis = np.linalg.qr(curves)[0]
    errors = (real - basis @ (basis.T @ real)) / (1 - (basis**2).sum(axis=1)).clip(min=0.05)
    variance = np.mean(real**2) or np.nan
    left = np.mean(errors**2) / variance
    explained = 1 - left + (left * real**2 - errors**2) / variance  # each answer's influence
    found = _mean(explained, raw.person[rows], probability) | {"chance": 0.0}
    total, count = raw.of_others(answers, raw.group * few.groups_differ)
    if (shared := count > 0).sum() >= LEAST_SHARED:
        common = answers[shared] @ (total[shared] / count[shared])
        found["ceiling"] = common / (answers[shared] @ answers[shared] or np.nan)
    return {name: min(x, 1.0) for name, x in found.items()}


def _sample(raw: RawAnswers) -> np.ndarray:
    """A mask of whole observations."""
    observations = np.unique(raw.observation)
    count = max(1, len(observations) * min(MOST_ROWS, len(raw)) // len(raw))
    return np.isin(raw.observation, np.random.default_rng(0).permutation(observations)[:count])


def _nearness(few: EmbeddingPredictor, raw: RawAnswers) -> np.ndarray:
    """For each row, in the view of its group. The draws are weighted as if its observation had
    been left out of the fit, by truncated importance sampling (Ionides, 2008)."""
    observations, index = np.unique(raw.observation, return_inverse=True)
    weights = np.empty((len(observations), few.n_draws))
    for rows, log_p in raw.model.log_likelihood_chunks(few, raw.part[observations]):
        weights[rows] = np.exp(log_p.min(axis=1, keepdims=True) - log_p)
    weights = weights.clip(max=weights.mean(axis=1, keepdims=True) * np.sqrt(few.n_draws))
    weights /= weights.sum(axis=1, keepdims=True)
    found, group = np.empty(len(raw)), raw.group
    for code in np.unique(group):
        members, name = np.flatnonzero(group == code), (*raw.part.groups, None)[code]
        for part in slices(len(members), CHUNK_VALUES // few.n_draws):
            rows = members[part]
            pairs = raw.first[rows], raw.second[rows]
            if "bias" in few.posterior:  # which distances leave out
                draws = few.group_log_similarity(*pairs, name)
            else:
                draws = -view.distances(few, *pairs, name)
            found[rows] = (draws * weights[index[rows]]).sum(axis=1)
    return found


def _mean(values: np.ndarray, person: np.ndarray, probability: float) -> dict[str, float]:
    """With an interval for other people like these or, if they are few, for other answers."""
    many = len(np.unique(person)) >= LEAST_CLUSTERS
    totals = np.bincount(codes(person), values - values.mean()) if many else values - values.mean()
    error = np.sqrt(totals @ totals * len(totals) / max(1, len(totals) - 1)) / len(values)
    low, high = values.mean() + error * stdtrit(len(totals) - 1, interval_ends(probability))
    return {"value": values.mean(), "low": low, "high": high}

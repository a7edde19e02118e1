"""Choosing pairs to rate, and what a rating is expected to tell."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import entr

from bayessim.chunks import CHUNK_VALUES, slices
from bayessim.design.normal_approximation import NormalApproximation
from bayessim.design.pairs import sampled_ranks
from bayessim.design.partial_batch import PartialBatch
from bayessim.embedding.results.task_results import TaskEstimate
from bayessim.errors import InputError
from bayessim.judgments import Ratings
from bayessim.likelihoods.pair_task import closeness_of
from bayessim.likelihoods.rating_task import RatingTask
from bayessim.likelihoods.task import Judge, SpaceDraws

MOST_CANDIDATES = 30_000  # pairs for each group
FISHER_DRAWS = 32
STEP = 1e-3  # in log similarity, for a derivative


def rating_task_of(fit: Any) -> RatingTask:
    if not isinstance(fit, TaskEstimate):
        raise InputError("Only bs.Model can design or weigh ratings. Fit one to some ratings.")
    return fit.rating_task()


def rating_gain(task: RatingTask, space: SpaceDraws, pairs: Ratings) -> np.ndarray:
    """The mutual information of each rating and the draws. Somebody new uses the scale typically,
    since learning how they use it is no gain."""
    gain, chunks = np.empty(len(pairs)), task.closeness_chunks
    for judge, rows, closeness in chunks(space, pairs, depth=len(task.values), typical=True):
        p = task.probabilities(closeness, judge).clip(min=0)
        gain[rows] = entr(p.mean(axis=2)).sum(axis=1) - entr(p).sum(axis=1).mean(axis=1)
    return np.where(pairs.is_self_pair, 0, gain.clip(min=0))


def fill_pairs(
    normal: NormalApproximation,
    task: RatingTask,
    batch: PartialBatch,
    costs: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Each pair is the one that gains most, given those before it. A pair can return only once
    all the other candidates are in the batch, since one person may get both copies."""
    groups = np.flatnonzero(batch.quotas).tolist()
    ends = [_candidates(normal, group, rng) for group in groups]
    group, pairs = np.repeat(groups, list(map(len, ends))), np.vstack(ends)
    fisher = np.concatenate([_fisher(normal, task, *own) for own in zip(groups, ends, strict=True)])
    slope = np.concatenate(
        [
            normal.loadings(group[part], *pairs[part].T)[1].slope
            for part in slices(len(pairs), CHUNK_VALUES // normal.factors[0].size)
        ]
    )

    def gain(rows: Any) -> np.ndarray:
        value, variance = (
            np.einsum("psk,pskl,psl->p", slope[rows], matrix[pairs[rows]], slope[rows])
            for matrix in (normal.gain_gradient, normal.covariance)
        )
        return value / (1 / fisher[rows] + variance) / costs[group[rows]]

    gains, taken = gain(slice(None)), np.zeros(len(pairs))
    while batch.trials_left:
        wanted = np.where(batch.quotas[group] > 0, taken, np.inf)
        usable = (wanted == wanted.min()) * (1 + batch.appearances_left[pairs].all(axis=1))
        at = int(np.argmax(np.where(usable == usable.max(), gains, -1)))
        shown = batch.within_cap(pairs[at], rng)
        batch.add(int(group[at]), shown)
        if np.array_equal(shown, pairs[at]):
            taken[at] += 1
            normal.add_precision(shown, fisher[at] * slope[at, :, :, None] * slope[at, :, None])
            stale = (pairs[..., None] == shown).any(axis=(1, 2))
            gains[stale] = gain(stale)


def pairs_to_rate(pairs: Ratings, rng: np.random.Generator) -> pd.DataFrame:
    """The table with shuffled sides and an empty column for the answers."""
    table = pairs.to_frame()
    swap = rng.random(len(table)) < 0.5
    table.loc[swap, ["item1", "item2"]] = table.loc[swap, ["item2", "item1"]].to_numpy()
    return table.assign(**{pairs.direction: np.nan})


def _candidates(normal: NormalApproximation, group: int, rng: np.random.Generator) -> np.ndarray:
    """(pair, 2): all pairs; or of many, each stimulus's neighbours and a sample of the others."""
    own = np.arange(normal.pairs.n_stimuli)
    order = normal.pairs.by_nearness(group, own)
    ranks, _ = sampled_ranks(order.shape, max(2, MOST_CANDIDATES // len(own)), rng)
    both = np.broadcast_arrays(own[:, None], np.take_along_axis(order, ranks, axis=1))
    return np.unique(np.sort(both, axis=0).reshape(2, -1).T, axis=0)


def _fisher(
    normal: NormalApproximation, task: RatingTask, group: int, pairs: np.ndarray
) -> np.ndarray:
    """A rating's Fisher information about its pair's log similarity, as a mean over draws."""
    space, row = normal.pairs.predictor.thinned(FISHER_DRAWS), normal.pairs.rows[group]
    assert isinstance(space, SpaceDraws)
    judge = Judge(row, np.arange(len(pairs)), task.traits_of(space, space.participant))
    found = np.empty(len(pairs))
    for part in slices(len(pairs), CHUNK_VALUES // (space.n_draws * len(task.values))):
        first, second = pairs[part].T
        log_s = space.log_similarity(first, second, np.full(len(first), row))
        low, high = (
            task.probabilities(closeness_of(space, log_s + shift, judge), judge)
            for shift in (-STEP / 2, STEP / 2)
        )
        terms = np.square((high - low) / STEP) / ((high + low) / 2).clip(min=1e-12)
        found[part] = terms.sum(axis=1).mean(axis=1)
    return found.clip(min=1e-100)

"""Roads and Mozer's two-stage search (section 5.3), with the settings that their code used."""

import itertools

import numpy as np

from bayessim.design.gain import gain_of_pairs
from bayessim.design.pairs import PairSimilarities, option_pairs
from bayessim.design.partial_batch import PartialBatch
from bayessim.embedding.geometry.alignment import align_by_rotation
from bayessim.embedding.results.predictor import EmbeddingPredictor
from bayessim.errors import InputError
from bayessim.trials import TrialType

HEURISTIC_DRAWS = 1000
NEIGHBOURS = 10
QUERIES_A_ROUND = 40
CANDIDATES = 12


def fill_heuristic(
    batch: PartialBatch, pairs: PairSimilarities, kind: TrialType, rng: np.random.Generator
) -> None:
    """Draw a query by uncertainty and candidates by similarity; keep the set that gains most."""
    if kind.ranked and kind.n_select > 2:  # 495 sets with thousands of outcomes would take minutes
        kind = TrialType(kind.n_references, 2, True)
    priority = query_priority(pairs)
    unasked = np.ones(pairs.n_stimuli, dtype=bool)
    while batch.trials_left:
        allowed = batch.appearances_left > 0
        if (~unasked).sum() == QUERIES_A_ROUND or not (unasked & allowed).any():
            unasked[:] = True
        group = batch.next_group()
        [query] = _drawn(np.log(priority), unasked & allowed, 1, rng)
        unasked[query] = allowed[query] = False
        others = _drawn(pairs.nearness(group, query), allowed, CANDIDATES, rng)
        sets = np.array(list(itertools.combinations(others, batch.width - 1)))
        displays = np.column_stack([np.full(len(sets), query), sets])
        first, second = option_pairs(displays, kind)
        distinct, index = np.unique(first.T * pairs.n_stimuli + second.T, return_inverse=True)
        log_s = pairs.log_similarity(group, *np.divmod(distinct, pairs.n_stimuli))
        best = displays[gain_of_pairs(log_s, index.reshape(first.T.shape), kind).argmax()]
        batch.add(group, batch.within_cap(best, rng))


def query_priority(pairs: PairSimilarities) -> np.ndarray:
    """1 / the sum of KL(stimulus, neighbour) over its nearest, each cloud taken as a Gaussian."""
    if not isinstance(pairs.predictor, EmbeddingPredictor):
        raise InputError(
            "strategy='heuristic' needs coordinates, and this model has none. Use 'search'."
        )
    z = align_by_rotation(pairs.predictor.flat("z"))
    mean, dimensions = z.mean(axis=0), z.shape[2]
    covariance = np.einsum("sia,sib->iab", z - mean, z - mean) / len(z)
    covariance += 1e-9 * z.var() * np.eye(dimensions)
    precision, log_det = np.linalg.inv(covariance), np.linalg.slogdet(covariance)[1]
    priority = np.empty(len(mean))
    for i, centre in enumerate(mean):
        order = np.argsort(np.square(mean - centre).sum(axis=1))
        near = order[order != i][:NEIGHBOURS]
        gap = mean[near] - centre
        twice_kl = np.einsum(
            "jab,jab->j", precision[near], covariance[i] + gap[:, None] * gap[..., None]
        )
        twice_kl += log_det[near] - log_det[i] - dimensions
        priority[i] = 2 / max(twice_kl.sum(), 1e-12)
    return priority


def _drawn(
    log_weight: np.ndarray, allowed: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Up to `count` of the allowed, without replacement and in proportion to their weights.

    This is the Gumbel top-k trick.
    """
    choices = np.flatnonzero(allowed)
    return choices[np.argsort(-log_weight[choices] - rng.gumbel(size=len(choices)))[:count]]

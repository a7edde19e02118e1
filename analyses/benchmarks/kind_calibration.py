"""How often 90% intervals cover the truth, for each kind of judgment other than choices."""

from argparse import Namespace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist

import bayessim as bs
from bayessim.judgments.pairs.rating_scale import Scale, likert
from bayessim.judgments.unanswered import unplaced, unrated, unsorted

STIMULI = list("abcdefghij")
FIRST, SECOND = np.triu_indices(len(STIMULI), 1)
KINDS = ("likert", "slider", "matrix", "sorts", "arrangements")
# The size of the space is slow to mix, and closer draws would give too narrow intervals.
FIT = {"chains": 1, "warmup": 150, "draws": 99, "thin": 8, "check": False, "progress": False}
STUDIES, STUDIES_AS_PEOPLE = 100, 20


def pairs(people: int, each: int, rng: np.random.Generator) -> pd.DataFrame:
    every = np.array(list(combinations(STIMULI, 2)))
    chosen = np.resize(rng.permutation(every), (people * each, 2))
    table = pd.DataFrame(chosen, columns=["item1", "item2"])
    return table.assign(participant=np.repeat([f"p{i}" for i in range(people)], each))


def sets(people: int, size: int, rng: np.random.Generator) -> pd.DataFrame:
    chosen = [STIMULI, *(rng.permutation(STIMULI)[:size] for _ in range(people - 1))]
    rows = [(f"p{i}", item) for i, items in enumerate(chosen) for item in items]
    return pd.DataFrame(rows, columns=["participant", "item"])


def design(kind: str, rng: np.random.Generator):
    if kind == "matrix":
        table = pairs(1, len(FIRST), rng).drop(columns="participant")
        return bs.read_matrix(table.assign(mean_similarity=rng.random(len(table))))
    if kind in ("sorts", "arrangements"):
        return unsorted(sets(15, 10, rng)) if kind == "sorts" else unplaced(sets(8, 8, rng))
    scale = likert(range(1, 8), stated=True) if kind == "likert" else Scale(0, 100, stated=True)
    return unrated(pairs(5, 30, rng), "similarity", scale)


def log_ratios(estimate) -> np.ndarray:
    """(pair, draw)"""
    log_s = estimate.predictor.group_log_similarity(FIRST, SECOND, None)
    return log_s - log_s.mean(axis=0)


def covered(draws: np.ndarray, truth: np.ndarray) -> float:
    """Of 99 draws, 5 to 94 lie below a calibrated truth nine times in ten."""
    below = (draws < truth).sum(axis=1)
    return float(np.mean((below >= 5) & (below <= 94)))


def summary(shares: list[float]) -> dict:
    """Pairs of one study are not independent, so the error comes from the studies' scatter."""
    mean, error = np.mean(shares), np.std(shares, ddof=1) / np.sqrt(len(shares))
    return {
        "studies": len(shares),
        "coverage_90": round(mean, 3),
        "mc_error": round(error, 3),
        "covers": bool(abs(mean - 0.9) <= 3 * error),
    }


def from_the_prior(kind: str, studies: int = STUDIES) -> dict:
    shares, model = [], bs.Model()
    for study in range(studies):
        seed = 1000 * (KINDS.index(kind) + 1) + study  # so that each kind has truths of its own
        truth = model.prior(design(kind, np.random.default_rng([2, seed])), draws=1, seed=seed)
        fit = model.fit(truth.simulate(seed=10_000 + seed), seed=20_000 + seed, **FIT)
        shares.append(covered(log_ratios(fit), log_ratios(truth)))
    return summary(shares)


def from_a_subject(kind: str, dimensions: int, studies: int = STUDIES_AS_PEOPLE) -> dict:
    """The subject uses no kernel, so the truth is each distance over their root mean square."""
    shares, correlations = [], []
    for seed in range(studies):
        rng = np.random.default_rng([3, seed])
        z = pd.DataFrame(rng.normal(size=(len(STIMULI), dimensions)), STIMULI)
        subject = bs.VirtualSubject(z, bs.Exponential(tau=1, beta=1, gamma=0))
        answer = subject.sort if kind == "sorts" else subject.arrange
        data = answer(sets(20, 10, rng) if kind == "sorts" else sets(12, 8, rng), seed=rng)
        found = bs.Model().fit(data, seed=seed, **FIT).embedding().values[0]
        draws, truth = (
            x / np.sqrt(np.mean(x**2, axis=0))
            for x in (np.array([*map(pdist, found)]).T, pdist(z)[:, None])
        )
        shares.append(covered(draws, truth))
        correlations.append(np.corrcoef(draws.mean(axis=1), truth[:, 0])[0, 1])
    return summary(shares) | {"r_with_truth": round(np.mean(correlations), 3)}


def own_likelihood(options: Namespace) -> dict:
    return {kind: from_the_prior(kind) for kind in KINDS}


def as_people(options: Namespace) -> dict:
    return {
        f"{kind}, {dimensions} dimensions": from_a_subject(kind, dimensions)
        for kind in ("arrangements", "sorts")
        for dimensions in (2, 4)
    }

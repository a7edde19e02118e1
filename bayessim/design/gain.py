"""Expected information gain (Roads and Mozer's eq. 14)."""

import itertools
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from scipy.special import softmax

from bayessim.chunks import slices
from bayessim.design.draws import predictor_of
from bayessim.design.pair_design import rating_gain, rating_task_of
from bayessim.embedding.results.task_results import TaskEstimate
from bayessim.errors import InputError
from bayessim.fitting.estimate import Estimate
from bayessim.judgments import Ratings
from bayessim.judgments.base.labelled_rows import LabelledRows
from bayessim.judgments.kinds import KINDS
from bayessim.judgments.unanswered import lists_pairs, unrated
from bayessim.similarity.lookup import positions
from bayessim.similarity.selection import log_probability, outcomes, sample_orders, with_lapse
from bayessim.tables.files import TableSource
from bayessim.trials import Displays, TrialType, read_displays

MOST_DRAWS = 500
MOST_OUTCOMES = 2000
SAMPLED_ANSWERS = 1000
CACHED_VALUES = 24_000  # in each array at a time, to stay in the processor's cache
LEAST_LOG_RATIO = -600  # below this, ratios of similarities can leave the range of floats
TINY = 1e-300


def information_gain(
    fit: Estimate, displays: TableSource | Displays | Ratings, group: str | None = None
) -> np.ndarray:
    """How much each display's answer is expected to tell about the fit's parameters, in nats.

    It is exact over a trial's outcomes up to 2,000 of them, and past that an unbiased estimate
    from 1,000 simulated answers. It allows for lapses: those of the row's participant, or the
    population's mean. Somebody new is taken to be typical of their group, as in `design_trials`.
    A catch trial gains 0. More than 500 draws are thinned to 500.

    Args:
        fit: A fit, or draws from a prior.
        displays: A table of displays, or a path; or pairs to rate, as `Ratings` or a DataFrame with
            `item1` and `item2`. Any answers in it are ignored.
        group: Who will answer. By default the table's `group` column says.
    """
    predictor: Any = predictor_of(fit, MOST_DRAWS).with_newcomers()

    def in_group[T: (Displays, Ratings)](table: T) -> T:
        if group is None:
            return table
        positions([group], predictor.groups, "group")
        return replace(table, groups=(str(group),), group=np.zeros(len(table), int))

    kind_of_table = displays.kind if isinstance(displays, LabelledRows) else KINDS["trials"]
    if kind_of_table.name == "ratings" or lists_pairs(displays):
        return rating_gain(
            rating_task_of(fit), predictor, in_group(unrated(displays, "similarity"))
        )
    if kind_of_table.row != "display":
        raise InputError(f"Information gain is for choices and ratings, not {kind_of_table.words}.")
    if isinstance(fit, TaskEstimate):
        fit.warn_of_choices()
    displays = in_group(read_displays(displays))
    gain = np.empty(len(displays))
    if predictor.lapses.on:  # sharpness comes only with lapses
        for kind, rows, log_s in predictor.option_chunks(displays):
            lapse = predictor.lapse_rates(displays, rows)
            gain[rows] = gain_of(np.moveaxis(log_s, -1, 0), kind, lapse)
    else:
        for kind, rows, log_s, index in predictor.pair_chunks(displays):
            gain[rows] = gain_of_pairs(log_s, index, kind)
    return np.where(displays.is_catch, 0, gain)


def gain_of_pairs(log_s: np.ndarray, index: np.ndarray, kind: TrialType) -> np.ndarray:
    """Eq. 14 without lapses. `index` is (option, display), into `log_s` as (pair, draw)."""
    if kind.ranked and kind.n_select == 2:
        relative = log_s - log_s.max(axis=0)
        if relative.min() >= LEAST_LOG_RATIO:
            return _ranked_two(relative, index).clip(min=0)  # rounding
    return gain_of(log_s[index], kind)


def gain_of(log_s: np.ndarray, kind: TrialType, lapse: np.ndarray | None = None) -> np.ndarray:
    """Eq. 14. `log_s` is (option, display, draw); `lapse` is (display, draw) or (display, 1)."""
    _, count, draws = log_s.shape
    lapse = np.zeros((count, 1)) if lapse is None else lapse
    if kind.n_outcomes > MOST_OUTCOMES:
        return np.array([_estimated(log_s[:, i].T, kind, lapse[i]) for i in range(count)])
    gain = np.empty(count)
    for part in slices(count, CACHED_VALUES // (kind.n_outcomes * draws)):
        relative = log_s[:, part] - log_s[:, part].max(axis=0)
        if relative.min() < LEAST_LOG_RATIO:
            ordered = np.moveaxis(relative[outcomes(kind)], 1, -1)
            p = np.exp(log_probability(ordered, kind))
        else:
            p = _outcome_probabilities(np.exp(relative), kind)
        p *= 1 - lapse[part]
        p += lapse[part] / kind.n_outcomes
        gain[part] = _entropy(p.mean(axis=-1)) - _entropy(p).mean(axis=-1)
    return gain.clip(min=0)  # rounding


def _entropy(p: np.ndarray) -> np.ndarray:
    """Over axis 0."""
    return -np.einsum("o...,o...->...", p, np.log(p + TINY))


def _ranked_two(log_s: np.ndarray, index: np.ndarray) -> np.ndarray:
    """p(a, b) = s[a] / total / rest[a] * s[b] is a product of a term in a and a term in b.

    So sums over the draws are matrix products, and a draw needs one logarithm for each option.
    """
    (options, count), draws = index.shape, log_s.shape[1]
    others, similarity = 1 - np.eye(options), np.exp(log_s)
    joint, log_p = np.empty((count, options, options)), np.empty(count)
    for part in slices(count, 2 * CACHED_VALUES // (options * draws)):
        shown = index.T[part]
        s, flat = similarity[shown], (len(shown), -1)
        rest = others @ s  # total - s would cancel
        total = rest[:, 0] + s[:, 0]
        first = s * (1 / total)[:, None]
        lead = first / rest
        np.matmul(lead, s.mT, out=joint[part])
        selected = others @ lead
        selected *= s
        selected += first
        log_p[part] = (
            np.vecdot(selected.reshape(flat), log_s[shown].reshape(flat))
            - np.vecdot(first.reshape(flat), np.log(rest, out=rest).reshape(flat))
            - np.log(total).sum(axis=1)
        )
    joint *= others / draws
    return _entropy(joint.reshape(count, -1).T) + log_p / draws


def _outcome_probabilities(s: np.ndarray, kind: TrialType) -> np.ndarray:
    """(outcome, display, draw), built up one selection at a time."""
    flat = s.reshape(len(s), -1)
    p = np.ones((1, flat.shape[1]))
    for on_offer, ways in _stages(kind):
        p /= on_offer @ flat
        terms = (p[before] * flat[option] for before, option in ways)
        p = sum(terms, start=next(terms))
    return p.reshape(-1, *s.shape[1:])


@cache
def _stages(kind: TrialType) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each selection: the options on offer in each state before it, and the ways into each
    state after it, as (way, 2, state): the state before, and the option taken."""
    pick = itertools.permutations if kind.ranked else itertools.combinations
    options, stages = range(kind.n_references), []
    for taken in range(kind.n_select):
        before = {state: i for i, state in enumerate(pick(options, taken))}
        on_offer = [[option not in state for option in options] for state in before]
        ways = [
            [(before[x[:last] + x[last + 1 :]], x[last]) for x in pick(options, taken + 1)]
            for last in ([taken] if kind.ranked else range(taken + 1))
        ]
        stages.append((np.array(on_offer, dtype=float), np.array(ways).transpose(0, 2, 1)))
    return stages


def _estimated(log_s: np.ndarray, kind: TrialType, lapse: np.ndarray) -> float:
    """Eq. 14 is also the mean, over answers, of how far one shifts the weights of the draws.

    `log_s` is (draw, option). Every draw answers equally often, and the seed is fixed.
    """
    draws = len(log_s)
    source = np.tile(np.arange(draws), -(-SAMPLED_ANSWERS // draws))
    lapse = np.broadcast_to(lapse, draws)
    orders = sample_orders(log_s[source], lapse[source], np.random.default_rng(0))
    entropies = []
    for part in slices(len(orders), CACHED_VALUES // draws):
        ordered = np.moveaxis(log_s.T[orders[part, : kind.n_references].T], 0, -1)
        log_p = with_lapse(log_probability(ordered, kind), lapse, kind)
        entropies.append(_entropy(softmax(log_p, axis=1).T))
    return max(0.0, np.log(draws) - np.concatenate(entropies).mean())

"""Luce selection probabilities (Roads and Mozer's eq. 2 to 4). Twin of selection.stan.

Throughout, the last axis of `log_s` holds the log similarities of one trial's options.
"""

import itertools
from functools import cache
from typing import Any

import numpy as np

from bayessim.trials import MAX_REFERENCES, TrialType

MOST_SHARPNESS = 3.0


def log_probability(log_s: np.ndarray, kind: TrialType) -> np.ndarray:
    """Log probability that the first `kind.n_select` options are selected, in order if ranked."""
    options = np.moveaxis(log_s, -1, 0)
    options = options - options.max(axis=0)
    selected, others = options[: kind.n_select], options[kind.n_select :]
    # Plain sums are several times quicker, and exact unless a product can underflow.
    if options.min(initial=0) * kind.n_select > -600:
        arithmetic = _Arithmetic(np.add, np.multiply, np.divide, 1.0)
        unselected = np.exp(others).sum(axis=0)
        return np.log(_probability(np.exp(selected), unselected, kind.ranked, arithmetic))
    arithmetic = _Arithmetic(np.logaddexp, np.add, np.subtract, 0.0)
    return _probability(selected, np.logaddexp.reduce(others), kind.ranked, arithmetic)


class _Arithmetic:
    """The operations on similarities themselves, or on their logarithms."""

    def __init__(self, add: Any, multiply: Any, divide: Any, one: float) -> None:
        self.add, self.multiply, self.divide, self.one = add, multiply, divide, one


def _probability(
    selected: np.ndarray, unselected: np.ndarray, ranked: bool, by: _Arithmetic
) -> np.ndarray:
    if ranked:
        remaining, total = unselected, np.asarray(by.one)
        for option in selected[::-1]:
            remaining = by.add(remaining, option)
            total = by.multiply(total, by.divide(option, remaining))
        return total
    # A subset's bits are the selected options still on offer; `finish` takes them in any order.
    on_offer, finish = [unselected], [np.asarray(by.one)]
    for subset in range(1, 2 ** len(selected)):
        members = [r for r in range(len(selected)) if subset >> r & 1]
        on_offer.append(by.add(on_offer[subset ^ 1 << members[0]], selected[members[0]]))
        ways = [by.multiply(selected[r], finish[subset ^ 1 << r]) for r in members]
        finish.append(by.divide(by.add.reduce(ways), on_offer[subset]))
    return finish[-1]


def with_lapse(log_p: np.ndarray, lapse: Any, kind: TrialType) -> np.ndarray:
    """Mix a probability with that of a random answer."""
    if np.all(lapse > 1e-250):
        return np.log((1 - lapse) * np.exp(log_p) + lapse / kind.n_outcomes)
    with np.errstate(divide="ignore"):
        return np.logaddexp(np.log1p(-lapse) + log_p, np.log(lapse / kind.n_outcomes))


def bent_sharpness(log_sharpness: np.ndarray) -> np.ndarray:
    """Close to exp for small values, and always between 1/3 and 3. Twin of lapse.stan."""
    return MOST_SHARPNESS ** np.tanh(log_sharpness / np.log(MOST_SHARPNESS))


def unbent_sharpness(sharpness: np.ndarray) -> np.ndarray:
    share = np.log(sharpness) / np.log(MOST_SHARPNESS)
    return np.log(MOST_SHARPNESS) * np.arctanh(share.clip(-0.9999, 0.9999))


@cache
def outcomes(kind: TrialType) -> np.ndarray:
    """Every answer, as an order of the options with the selected ones first."""
    options = range(kind.n_references)
    pick = itertools.permutations if kind.ranked else itertools.combinations
    orders = np.array(
        [
            [*chosen, *(r for r in options if r not in chosen)]
            for chosen in pick(options, kind.n_select)
        ]
    )
    orders.flags.writeable = False
    return orders


def sample_orders(log_s: np.ndarray, lapse: Any, rng: np.random.Generator) -> np.ndarray:
    """An order of selection for each row, padded as `Displays.answer` takes it.

    Sorting by log similarity plus Gumbel noise is Luce's choice without replacement.
    """
    attentive = rng.random(len(log_s)) >= lapse
    utility = np.where(attentive[:, None], log_s, 0) + rng.gumbel(size=log_s.shape)
    order = np.full((len(log_s), MAX_REFERENCES), -1)
    order[:, : log_s.shape[1]] = np.argsort(-utility, axis=1)
    return order

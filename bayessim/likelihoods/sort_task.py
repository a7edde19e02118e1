"""The twin of stan/parts/sorts.stan: items join piles in turn, or start new ones."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr
from scipy import sparse
from scipy.special import logsumexp, softmax

from bayessim.chunks import CHUNK_VALUES, slices
from bayessim.judgments import Sorts
from bayessim.likelihoods.set_task import SetTask
from bayessim.likelihoods.stan_tables import Layout, none, stacked
from bayessim.likelihoods.task import POWER, Judge, Route, SpaceDraws
from bayessim.likelihoods.traits import Trait

# The log attraction of a pile at the typical distance, over that of a new pile.
COARSENESS = Trait("coarseness", "plain", (-1.0, 1.5), 0.6, precision=1.5)
LEAST_ATTRACTION = 1e-9
# A guesser is drawn to all piles alike. Their coarseness is summed out over these values.
GUESSERS_COARSENESS = (0.0, 1.5)
GRID = np.linspace(-4, 4, 161)  # in standard deviations
# A sort's probability is the mean over some orders: fewer if it has many pairs, for speed.
ORDERS_RANGE, ORDERED_PAIRS = (2, 12), 4000


class SortTask(SetTask[Sorts]):
    """An answer holds each item's pile. A pair's value is 1 if it lies in one pile."""

    STAN_FILE, RANK = "sorts", 3
    ANSWER = "together"
    ROUTES = "sort_route"
    TELLS_GUESSING = True
    NANOSECONDS = 150

    @classmethod
    def stan_data(cls, tasks: Sequence[Any], layout: Layout) -> dict[str, Any]:
        return _sort_data(tasks, layout)

    def traits(self) -> Sequence[Trait]:
        return [POWER, COARSENESS]

    def guesser(self, observations: np.ndarray) -> dict[str, tuple[float, float]]:
        return {"coarseness": GUESSERS_COARSENESS}

    def routes(self) -> list[Route]:
        """It is blind, since no trait of a sorter can hide the stimuli."""
        return [Route([], logsumexp(self._blind[1], axis=1))]

    def with_blind_traits(
        self, posterior: xr.Dataset, guessing: np.ndarray, rng: np.random.Generator
    ) -> xr.Dataset:
        name, (values, log_p) = f"{self.name}_coarseness", self._blind
        own = posterior[name].values.copy()
        for person, chances in enumerate(softmax(log_p, axis=1)):
            where = guessing[..., person]
            own[where, person] = rng.choice(values, where.sum(), p=chances)
        return posterior.assign({name: posterior[name].copy(data=own)})

    @cached_property
    def _blind(self) -> tuple[np.ndarray, np.ndarray]:
        """Values of a guesser's coarseness, and (suspect, value): the log of prior × likelihood."""
        values = GUESSERS_COARSENESS[0] + GUESSERS_COARSENESS[1] * GRID
        log_p = np.tile(np.log(softmax(-(GRID**2) / 2)), (self.suspects, 1))
        for i in np.flatnonzero(self.person < self.suspects).tolist():
            pulls = np.outer(self.terms(self.fitted, i).sum(axis=1), np.exp(values))
            log_p[self.person[i]] += _log_probability(pulls, self.fitted.size[i])
        return values, log_p

    def answer(self, data: Sorts, i: int) -> np.ndarray:
        return data.pile[i, data.shown[i] >= 0]

    def pair_values(self, answers: np.ndarray) -> np.ndarray:
        first, second = np.triu_indices(answers.shape[-1], 1)
        return (answers[..., first] == answers[..., second]).astype(float)

    def orders(self, data: Sorts, i: int) -> np.ndarray:
        """(order, turn): random ones, each also reversed. They follow from the labels alone, so
        that neither the file's order nor the other sorts change a sort's probability."""
        labels = [data.stimuli[code] for code in data.shown[i] if code >= 0]
        person = (*data.participants, "")[data.participant[i]]
        rng = np.random.default_rng(
            list(hashlib.sha256(json.dumps([person, sorted(labels)]).encode()).digest())
        )
        count = np.clip(2 * ORDERED_PAIRS // len(labels) ** 2, *ORDERS_RANGE) // 2
        orders = rng.permuted(np.tile(np.argsort(labels), (count, 1)), axis=1)
        return np.vstack([orders, orders[:, ::-1]])

    def terms(self, data: Sorts, i: int) -> sparse.csr_array:
        """The sparse matrix of sorts.stan, for one sort."""
        pile = self.answer(data, i)
        n, blocks = len(pile), []
        pair = np.zeros((n, n), dtype=int)
        pair[np.triu_indices(n, 1)] = np.arange(n * (n - 1) // 2)
        turn, earlier = np.tril_indices(n, -1)
        for order in self.orders(data, i):
            same = pile[order, None] == pile[order]
            weight, own = 1 / same.cumsum(axis=0)[turn - 1, earlier], same[turn, earlier]
            column = (pair + pair.T)[order[turn], order[earlier]]
            places = np.r_[2 * turn[own] - 2, 2 * turn - 1], np.r_[column[own], column]
            shape = 2 * (n - 1), len(turn)
            blocks.append(sparse.csr_array((np.r_[weight[own], weight], places), shape))
        return sparse.vstack(blocks, format="csr")

    def log_likelihood_chunks(
        self, space: SpaceDraws, data: Sorts
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for i, items, judge in self.sets(space, data):
            terms, pairs = self.terms(data, i).tocsc(), np.array(np.triu_indices(len(items), 1))
            pulls = np.zeros((terms.shape[0], space.n_draws))
            for part in slices(pairs.shape[1], CHUNK_VALUES // space.n_draws):
                pulls += terms[:, part] @ _attraction(space, items[pairs[:, part]], judge)
            yield np.array([i]), _log_probability(pulls, len(items))[None]

    def answers(
        self,
        space: SpaceDraws,
        data: Sorts,
        i: int,
        items: np.ndarray,
        judge: Judge,
        rng: np.random.Generator,
    ) -> Iterator[np.ndarray]:
        n, draw, orders = len(items), np.arange(space.n_draws), self.orders(data, i)
        first, second = pairs = np.array(np.triu_indices(n, 1))
        attraction = np.zeros((len(draw), n, n))
        attraction[:, first, second] = _attraction(space, items[pairs], judge).T
        attraction += attraction.mT
        while True:
            # A pile is numbered by the turn that started it.
            pile, counts = np.zeros((len(draw), n), dtype=int), np.zeros((len(draw), n))
            sums = np.zeros((len(draw), n, n))  # of each item's attractions to each pile
            for turn, item in enumerate(orders[rng.integers(len(orders), size=len(draw))].T):
                pull = sums[draw, item] / counts.clip(min=1)
                pull[:, turn] = 1
                ladder = pull.cumsum(axis=1)
                chosen = (ladder <= rng.random((len(draw), 1)) * ladder[:, -1:]).sum(axis=1)
                pile[draw, item] = chosen
                counts[draw, chosen] += 1
                sums[draw, :, chosen] += attraction[draw, item]
            yield pile

    def simulated(self, space: SpaceDraws, data: Sorts, rng: np.random.Generator) -> Sorts:
        pile = self.first_answers(space, data, rng, np.full(data.pile.shape, -1))
        return replace(data, pile=pile, piles=tuple(str(k + 1) for k in range(pile.shape[1])))

    def statistics(self, data: Sorts) -> dict[str, float]:
        sizes = [np.bincount(self.answer(data, i)) for i in range(len(data))]
        return {
            "piles in a sort": data.n_piles.mean(),
            "items in the largest pile": float(np.mean([own.max() for own in sizes])),
            "items that lie alone": float(np.mean([(own == 1).sum() for own in sizes])),
        }

    def sentence(self) -> str:
        return (
            "In each sort, the items were modelled as taken in a random order. Each joined a pile "
            "in proportion to the mean, over that pile's items, of "
            f"{'' if self.leads else 'a learned power of '}similarity, or started a new "
            "pile at a rate that was each participant's own (coarseness)."
        )


def _log_probability(pulls: np.ndarray, size: int) -> np.ndarray:
    """Of one sort, for each column of its `terms` times attractions."""
    joined, total = pulls[::2], pulls[1::2]
    by_turn = np.log(np.where(joined > 0, joined, 1)) - np.log1p(total)
    by_order = by_turn.reshape(-1, size - 1, pulls.shape[1]).sum(axis=1)
    return logsumexp(by_order, axis=0) - np.log(len(by_order))


def _attraction(space: SpaceDraws, pairs: np.ndarray, judge: Judge) -> np.ndarray:
    """(pair, draw), for positions as (2, pair)."""
    log_s = space.log_similarity(pairs[0], pairs[1], np.full(pairs.shape[1], judge.row))
    power = np.where(judge.traits.get("guessing", False), 0, judge.traits["power"])
    relative = power * (log_s - space.anchors(judge.row)[0])
    return np.exp(judge.traits["coarseness"] + relative) + LEAST_ATTRACTION


def _sort_data(tasks: Sequence[SortTask], layout: Layout) -> dict[str, Any]:
    tables, blocks = [], [sparse.csr_array((0, 0))]
    for task in tasks:
        sorts, every = task.fitted, np.arange(len(task.fitted))
        blocks += [task.terms(sorts, i) for i in range(len(sorts))]
        tables.append(
            {
                "sort_row": layout.rows[task.name] + 1,
                "sort_trait": layout.places(task, every, ("power", "coarseness")),
                "sort_size": sorts.size,
                "sort_orders": [len(task.orders(sorts, i)) for i in range(len(sorts))],
                "sorted_pair": layout.add_pairs(task),
            }
        )
    whole = dict.fromkeys(("sort_row", "sort_size", "sort_orders", "sorted_pair"), none())
    data, terms = stacked(tables, sort_trait=none(2), **whole), sparse.block_diag(blocks, "csr")
    return data | {
        "n_sorts": len(data["sort_row"]),
        "n_sorted_pairs": len(data["sorted_pair"]),
        "n_turns": terms.shape[0] // 2,
        "n_terms": int(terms.nnz),
        "term_weight": terms.data.astype(float),
        "term_pair": terms.indices + 1,
        "term_start": terms.indptr + 1,
        "least_attraction": LEAST_ATTRACTION,
    }

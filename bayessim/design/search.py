"""Our designer: each trial is the one that gains most, given those already in the batch.

This is greedy sequential design with lazy evaluation: only the best candidates are improved again.
"""

import numpy as np

from bayessim.chunks import slices
from bayessim.design.exchange import CoordinateExchange
from bayessim.design.normal_approximation import NormalApproximation
from bayessim.design.partial_batch import PartialBatch
from bayessim.trials import TrialType

LEAST_CANDIDATES = 200
MOST_STORED = 30_000_000  # values
MOST_AT_ONCE = 16  # candidates; improving several shares NumPy's overhead among them
STILL_GOOD = 0.95  # a candidate whose gain falls below this share is improved again first


class GreedySearch:
    """Keeps a good display, the *candidate*, for each group and query.

    Candidates are cheap to score again as the approximation narrows. The best is taken if it has
    lost little gain since it was improved; otherwise the best few are improved first.
    `costs` has each group's price of a trial.
    """

    def __init__(
        self,
        normal: NormalApproximation,
        kind: TrialType,
        batch: PartialBatch,
        costs: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        self.normal, self.batch, self.rng = normal, batch, rng
        self.exchange = CoordinateExchange(normal, kind, rng)
        groups = np.flatnonzero(batch.quotas)
        queries = self._promising_queries(len(groups))
        self.group, self.query = np.repeat(groups, len(queries)), np.tile(queries, len(groups))
        self.cost, count = costs[self.group], len(self.group)
        self.displays = np.empty((count, batch.width), dtype=int)
        self.blocks = np.empty((count, batch.width if normal.separate else 1), dtype=int)
        self.gains = np.empty(self.blocks.shape)
        self.precision = np.empty(
            (*self.blocks.shape, *normal.gain_gradient.shape[1:]), dtype=np.float32
        )
        for part in slices(count, MOST_AT_ONCE):
            self._improve(np.arange(count)[part], from_earlier=False)
        self.improved_gain = np.full(count, np.inf)  # infinite until improved, and once taken
        self.taken_since_improving = 1

    def fill(self) -> None:
        while self.batch.trials_left:
            self.take()

    def take(self, repeats: float = 1.0) -> int:
        """Add the next trial, as if it were answered this often, and return its group."""
        at = self._next_candidate()
        group, candidate = int(self.group[at]), self.displays[at].copy()
        blocks, precision = self.blocks[at], self.precision[at]
        display = self.batch.within_cap(candidate, self.rng)
        if display is not candidate:
            capped = self.exchange.candidates_of(self.group[[at]], display[None])
            blocks, precision = capped.blocks[0], capped.precision[0]
        self.batch.add(group, display)
        self.exchange.note_taken(group, display)
        self.improved_gain[at] = np.inf
        self.taken_since_improving += 1
        self.normal.add_precision(blocks, repeats * precision)
        stale = np.zeros(len(self.normal.gain_gradient), dtype=bool)
        stale[blocks] = True
        self._score(np.nonzero(stale[self.blocks]))
        return group

    def _next_candidate(self) -> int:
        batch, gain = self.batch, self.gains.sum(axis=1)
        score = gain / self.cost
        score[batch.appearances_left[self.query] == 0] = -1
        score[batch.quotas[self.group] == 0] = -2
        at = int(score.argmax())
        ready = gain / STILL_GOOD > self.improved_gain
        if batch.capped:
            ready &= batch.appearances_left[self.displays].all(axis=1)
        if ready[at] and not self.exchange.is_taken(self.group[at], self.displays[at]):
            return at
        if not batch.appearances_left[self.query[at]]:  # all candidates' queries are used up
            self.query[at] = batch.appearances_left.argmax()
        # As many as are likely to be taken before their gains are out of date.
        wanted = min(MOST_AT_ONCE, batch.trials_left, 2 * self.taken_since_improving)
        score[ready] = score[at] = -1
        others = np.argsort(-score)[: wanted - 1]
        candidates = np.append(at, others[score[others] > 0])
        self._improve(candidates, from_earlier=True)
        self.improved_gain[candidates] = self.gains[candidates].sum(axis=1)
        self.taken_since_improving = 0
        return int(candidates[np.argmax(self.improved_gain[candidates] / self.cost[candidates])])

    def _improve(self, candidates: np.ndarray, from_earlier: bool) -> None:
        earlier = self.displays[candidates] if from_earlier else None
        allowed = self.batch.appearances_left > 0
        found = self.exchange.best(self.group[candidates], self.query[candidates], allowed, earlier)
        self.displays[candidates], self.blocks[candidates] = found.displays, found.blocks
        self.precision[candidates] = found.precision
        self._score((candidates,))

    def _score(self, where: tuple[np.ndarray, ...]) -> None:
        gain_gradient = self.normal.gain_gradient[self.blocks[where]]
        self.gains[where] = np.einsum("...kl,...kl->...", self.precision[where], gain_gradient)

    def _promising_queries(self, n_groups: int) -> np.ndarray:
        """All stimuli; or, where they far outnumber the trials, those with most error."""
        normal = self.normal
        queries = self.rng.permutation(normal.pairs.n_stimuli)
        if normal.separate:
            error = normal.loss_weights[:, queries].trace(axis1=2, axis2=3).sum(axis=0)
            queries = queries[np.argsort(-error)]
        stored = n_groups * self.batch.width * normal.gain_gradient[0].size
        wanted = max(LEAST_CANDIDATES, 3 * self.batch.trials_left)
        return queries[: max(1, min(wanted, MOST_STORED // stored))]

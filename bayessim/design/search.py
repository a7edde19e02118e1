"""Our designer: each trial is the one that gains most, given those already in the batch."""

import numpy as np

from bayessim.chunks import slices
from bayessim.design.belief import Belief
from bayessim.design.ledger import Ledger
from bayessim.design.polish import Polisher
from bayessim.trials import TrialType

LEAST_LEADS = 200
MOST_STORED = 30_000_000  # values
MOST_AT_ONCE = 16  # leads; polishing several shares NumPy's overhead among them
STILL_GOOD = 0.95  # a lead whose gain falls below this share is polished again before it is taken


class Search:
    """Keeps a good display, its *lead*, for each group and query.

    Leads are cheap to score again as the belief changes. The best is taken if it was polished
    under much the same belief; otherwise the best few are polished first.
    `costs` has each group's price of a trial.
    """

    def __init__(
        self,
        belief: Belief,
        kind: TrialType,
        ledger: Ledger,
        costs: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        self.belief, self.ledger, self.rng = belief, ledger, rng
        self.polisher = Polisher(belief, kind, rng)
        groups = np.flatnonzero(ledger.quotas)
        queries = self._promising_queries(len(groups))
        self.group, self.query = np.repeat(groups, len(queries)), np.tile(queries, len(groups))
        self.cost, count = costs[self.group], len(self.group)
        self.displays = np.empty((count, ledger.width), dtype=int)
        self.blocks = np.empty((count, ledger.width if belief.separate else 1), dtype=int)
        self.gains = np.empty(self.blocks.shape)
        self.precision = np.empty((*self.blocks.shape, *belief.worth.shape[1:]), dtype=np.float32)
        for part in slices(count, MOST_AT_ONCE):
            self._polish(np.arange(count)[part], from_earlier=False)
        self.polished_gain = np.full(count, np.inf)  # infinite until polished, and once taken
        self.taken_since_polish = 1

    def fill(self) -> None:
        while self.ledger.trials_left:
            self.take()

    def take(self, repeats: float = 1.0) -> int:
        """Enter the next trial, as if it were answered this often, and return its group."""
        at = self._next_lead()
        group, lead = int(self.group[at]), self.displays[at].copy()
        blocks, precision = self.blocks[at], self.precision[at]
        display = self.ledger.mended(lead, self.rng)
        if display is not lead:
            mended = self.polisher.leads_of(self.group[[at]], display[None])
            blocks, precision = mended.blocks[0], mended.precision[0]
        self.ledger.enter(group, display)
        self.polisher.note_taken(group, display)
        self.polished_gain[at] = np.inf
        self.taken_since_polish += 1
        self.belief.learn(blocks, repeats * precision)
        stale = np.zeros(len(self.belief.worth), dtype=bool)
        stale[blocks] = True
        self._score(np.nonzero(stale[self.blocks]))
        return group

    def _next_lead(self) -> int:
        ledger, gain = self.ledger, self.gains.sum(axis=1)
        score = gain / self.cost
        score[ledger.room[self.query] == 0] = -1
        score[ledger.quotas[self.group] == 0] = -2
        at = int(score.argmax())
        ready = gain / STILL_GOOD > self.polished_gain
        if ledger.capped:
            ready &= ledger.room[self.displays].all(axis=1)
        if ready[at] and not self.polisher.is_taken(self.group[at], self.displays[at]):
            return at
        if not ledger.room[self.query[at]]:  # every query that has a lead is used up
            self.query[at] = ledger.room.argmax()
        # As many as are likely to be taken before the belief has moved on.
        wanted = min(MOST_AT_ONCE, ledger.trials_left, 2 * self.taken_since_polish)
        score[ready] = score[at] = -1
        others = np.argsort(-score)[: wanted - 1]
        leads = np.append(at, others[score[others] > 0])
        self._polish(leads, from_earlier=True)
        self.polished_gain[leads], self.taken_since_polish = self.gains[leads].sum(axis=1), 0
        return int(leads[np.argmax(self.polished_gain[leads] / self.cost[leads])])

    def _polish(self, leads: np.ndarray, from_earlier: bool) -> None:
        earlier = self.displays[leads] if from_earlier else None
        allowed = self.ledger.room > 0
        found = self.polisher.best(self.group[leads], self.query[leads], allowed, earlier)
        self.displays[leads], self.blocks[leads] = found.displays, found.blocks
        self.precision[leads] = found.precision
        self._score((leads,))

    def _score(self, where: tuple[np.ndarray, ...]) -> None:
        worth = self.belief.worth[self.blocks[where]]
        self.gains[where] = np.einsum("...kl,...kl->...", self.precision[where], worth)

    def _promising_queries(self, n_groups: int) -> np.ndarray:
        """All stimuli; or, where they far outnumber the trials, those with most at stake."""
        belief = self.belief
        queries = self.rng.permutation(belief.pairs.n_stimuli)
        if belief.separate:
            queries = queries[np.argsort(-belief.stakes[:, queries].trace(axis1=2, axis2=3).sum(0))]
        stored = n_groups * self.ledger.width * belief.worth[0].size
        wanted = max(LEAST_LEADS, 3 * self.ledger.trials_left)
        return queries[: max(1, min(wanted, MOST_STORED // stored))]

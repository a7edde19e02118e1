"""Our designer: each trial is the one that gains most, given those already in the batch."""

import itertools
from dataclasses import dataclass

import numpy as np

from bayessim.design.belief import Belief, Loadings
from bayessim.design.fisher import fisher_information, weights_of
from bayessim.design.ledger import Ledger
from bayessim.design.pairs import option_pairs
from bayessim.trials import TrialType

POOL = 40  # candidate references for one display
ODD_POOL = 14  # fewer, since every pair among them is an option
FISHER_DRAWS = 24
FIRST_SWEEPS, LATER_SWEEPS = 1, 1
LEAST_LEADS = 200
MOST_STORED = 30_000_000  # values


@dataclass(frozen=True)
class Lead:
    """A display with the blocks that it touches, and the precision that it would add to them."""

    display: np.ndarray
    blocks: np.ndarray
    precision: np.ndarray


class Search:
    """Keeps a good display, its *lead*, for each group and query.

    Leads are cheap to score again as the belief changes. The best is polished and taken.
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
        self.belief, self.kind, self.ledger, self.rng = belief, kind, ledger, rng
        self.taken: set[tuple[int, ...]] = set()
        groups = np.flatnonzero(ledger.quotas)
        queries = self._promising_queries(len(groups))
        self.group, self.query = np.repeat(groups, len(queries)), np.tile(queries, len(groups))
        self.cost = costs[self.group]
        leads = [self._best(int(g), q, None) for g, q in zip(self.group, self.query, strict=True)]
        self.displays = np.array([lead.display for lead in leads])
        self.blocks = np.array([lead.blocks for lead in leads])
        self.precision = np.array([lead.precision for lead in leads], dtype=np.float32)
        self.gains = np.einsum("nbkl,nbkl->nb", self.precision, belief.worth[self.blocks])

    def fill(self) -> None:
        while self.ledger.trials_left:
            self.take()

    def take(self, repeats: float = 1.0) -> int:
        """Enter the next trial, as if it were answered this often, and return its group."""
        ledger = self.ledger
        score = self.gains.sum(axis=1) / self.cost
        score[ledger.room[self.query] == 0] = -1
        score[ledger.quotas[self.group] == 0] = -2
        at = int(score.argmax())
        group = int(self.group[at])
        if not ledger.room[self.query[at]]:  # every query that has a lead is used up
            self.query[at] = ledger.room.argmax()
        lead = self._best(group, self.query[at], self.displays[at])
        self.displays[at], self.blocks[at] = lead.display, lead.blocks
        self.precision[at] = lead.precision
        display = ledger.mended(lead.display, self.rng)
        if display is not lead.display:
            log_s, options = self.belief.loadings(group, *option_pairs(display, self.kind))
            lead = self._lead(display, log_s, options)
        ledger.enter(group, display)
        self.taken.add(self._key(group, display))
        self.belief.learn(lead.blocks, repeats * lead.precision)
        stale = np.zeros(len(self.belief.worth), dtype=bool)
        stale[lead.blocks] = stale[self.blocks[at]] = True
        changed = stale[self.blocks]
        worth = self.belief.worth[self.blocks[changed]]
        self.gains[changed] = np.einsum("nkl,nkl->n", self.precision[changed], worth)
        return group

    def _promising_queries(self, n_groups: int) -> np.ndarray:
        """All stimuli; or, where they far outnumber the trials, those with most at stake."""
        belief = self.belief
        queries = self.rng.permutation(belief.pairs.n_stimuli)
        if belief.separate:
            queries = queries[np.argsort(-belief.stakes[:, queries].trace(axis1=2, axis2=3).sum(0))]
        stored = n_groups * self.ledger.width * belief.worth[0].size
        wanted = max(LEAST_LEADS, 3 * self.ledger.trials_left)
        return queries[: max(1, min(wanted, MOST_STORED // stored))]

    def _best(self, group: int, query: int, earlier: np.ndarray | None) -> Lead:
        """The best display found for a query, among a fresh sample of its neighbours."""
        allowed = self.ledger.room > 0
        count = ODD_POOL if self.kind.odd_one_out else POOL
        pool = self.belief.pairs.neighbours(group, query, count, self.rng, allowed)[0].tolist()
        kept = [] if earlier is None else [i for i in earlier[1:] if allowed[i] and i != query]
        local = np.array([query, *dict.fromkeys(pool + kept)])
        if self.kind.odd_one_out:
            first, second = np.triu_indices(len(local), 1)
        else:
            first, second = np.zeros(len(local) - 1, dtype=int), np.arange(1, len(local))
        pair_at = np.zeros((len(local),) * 2, dtype=int)
        pair_at[first, second] = pair_at[second, first] = np.arange(len(first))
        log_s, loadings = self.belief.loadings(group, local[first], local[second])
        s = weights_of(log_s[:, self.rng.permutation(log_s.shape[1])[:FISHER_DRAWS]], axis=0)
        worth = self.belief.worth_of(loadings)

        def best_of(candidates: np.ndarray) -> np.ndarray:
            """Candidates are displays of positions in `local`. A repeat is the last resort."""
            options = pair_at[option_pairs(candidates, self.kind)]
            fisher = fisher_information(s[options], self.kind)
            gain = np.einsum("nab,nab->n", fisher, worth[options[..., None], options[:, None]])
            ranked = candidates[np.argsort(-gain)]
            fresh = (x for x in ranked if self._key(group, local[x]) not in self.taken)
            return next(fresh, ranked[0])

        width, others = self.ledger.width, np.arange(1, len(local))
        if width == 3 and self.kind.odd_one_out:
            best = best_of(np.array([(0, *x) for x in itertools.combinations(others, 2)]))
        else:
            # Options about as near as each other make the best start.
            runs = np.lib.stride_tricks.sliding_window_view(others, width - 1)
            if len(kept) == width - 1:
                runs = np.vstack([runs, np.flatnonzero(np.isin(local, kept))])
            best = best_of(np.column_stack([np.zeros(len(runs), dtype=int), runs]))
            sweeps = FIRST_SWEEPS if earlier is None else LATER_SWEEPS
            for place in list(range(1, width)) * sweeps:
                free = np.ones(len(local), dtype=bool)
                free[best] = False
                free[best[place]] = True
                swaps = np.tile(best, (free.sum(), 1))
                swaps[:, place] = np.flatnonzero(free)
                best = best_of(swaps)
        options = pair_at[option_pairs(best, self.kind)]
        return self._lead(local[best], log_s[options], loadings[options])

    def _lead(self, display: np.ndarray, log_s: np.ndarray, options: Loadings) -> Lead:
        fisher = fisher_information(weights_of(log_s, axis=0)[None], self.kind)[0]
        return Lead(display, *self.belief.precision_of(display, options, fisher))

    def _key(self, group: int, display: np.ndarray) -> tuple[int, ...]:
        query = -1 if self.kind.odd_one_out else int(display[0])
        return (int(group), query, *sorted(display.tolist()))

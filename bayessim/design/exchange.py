"""Finding a good display for each of several queries at once, among samples of their neighbours.

This is the coordinate-exchange algorithm: each option in turn gives way to the best alternative.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from bayessim.design.fisher import fisher_information, gains_with_each, weights_of
from bayessim.design.normal_approximation import Loadings, NormalApproximation
from bayessim.design.pairs import option_pairs, sampled_ranks
from bayessim.trials import TrialType

POOL = 40  # alternative references for one display
ITEM_POOL = 14  # fewer, since every pair among them is an option
FISHER_DRAWS = 24
RUN_STRIDE = 4  # ranks between the starts that are tried


@dataclass(frozen=True)
class Candidates:
    """Displays with the blocks that each touches, and the precision that it would add to them."""

    displays: np.ndarray
    blocks: np.ndarray
    precision: np.ndarray


class CoordinateExchange:
    """Improves displays under the present approximation. It repeats one only as a last resort."""

    def __init__(
        self, normal: NormalApproximation, kind: TrialType, rng: np.random.Generator
    ) -> None:
        self.normal, self.kind, self.rng = normal, kind, rng
        # A display's key is a Zobrist hash: random marks of its group, stimuli and query, summed.
        count = normal.pairs.n_stimuli
        self._group_mark = rng.integers(2**58, size=len(normal.pairs.rows))
        self._mark, self._query_mark = rng.integers(2**58, size=(2, count))
        self._query_mark *= kind.has_query
        self._taken: set[int] = set()

    def note_taken(self, group: int, display: np.ndarray) -> None:
        self._taken.add(int(self._keys(group, display)))

    def is_taken(self, group: int | np.integer, display: np.ndarray) -> bool:
        return int(self._keys(group, display)) in self._taken

    def candidates_of(self, group: np.ndarray, displays: np.ndarray) -> Candidates:
        pairs = option_pairs(displays, self.kind)
        return self._candidates(displays, *self.normal.loadings(group[:, None], *pairs))

    def best(
        self, group: np.ndarray, query: np.ndarray, allowed: np.ndarray, earlier: np.ndarray | None
    ) -> Candidates:
        """A display of allowed stimuli for each query. Its `earlier` one is among those tried."""
        pool, in_earlier = self._pools(group, query, allowed, earlier)
        if not self.kind.has_query:
            return self._best_sets(group, np.column_stack([query, pool]))
        log_s, loadings = self.normal.loadings(group[:, None], query[:, None], pool)
        s, gain_gradient = self._some_weights(log_s), self.normal.gain_gradient_of(loadings)
        rows, options = np.arange(len(query))[:, None], self.kind.n_references
        marks, base = self._mark[pool], self._keys(group, query[:, None])[:, None]

        # Options about as near as each other make the best start.
        runs = np.arange(0, pool.shape[1] - options + 1, RUN_STRIDE)[:, None] + np.arange(options)
        starts = np.broadcast_to(runs, (len(query), *runs.shape))
        if earlier is not None:
            again = np.argsort(~in_earlier, kind="stable")[:, None, :options]
            starts = np.hstack([starts, again])
        keys = base + marks[rows[..., None], starts].sum(axis=2)
        best = starts[rows[:, 0], self._new_best(self._gains(s, gain_gradient, starts), keys)]

        own = np.diagonal(gain_gradient, axis1=1, axis2=2)
        contrast = own[:, None] + own[..., None] - 2 * gain_gradient
        by_draw = np.ascontiguousarray(s.mT)
        for _ in range(options):
            kept = best[:, 1:]
            among, towards = (
                contrast[rows[..., None], kept[..., None], kept[:, None]],
                contrast[rows, kept],
            )
            gain = gains_with_each(s[rows, kept].mT, by_draw, among, towards, self.kind)
            gain[rows, kept] = -np.inf
            keys = base + marks[rows, kept].sum(axis=1, keepdims=True) + marks
            best = np.column_stack([kept, self._new_best(gain, keys)])
        displays = np.column_stack([query, pool[rows, best]])
        return self._candidates(displays, log_s[rows, best], loadings[rows, best])

    def _best_sets(self, group: np.ndarray, local: np.ndarray) -> Candidates:
        """Of all that hold the first of `local`, (query, stimulus)."""
        count, size = local.shape
        first, second = np.triu_indices(size, 1)
        pair_at = np.zeros((size, size), dtype=int)
        pair_at[first, second] = np.arange(len(first))
        others = itertools.combinations(range(1, size), self.kind.width - 1)
        sets = np.array([(0, *x) for x in others])
        if self.kind.quadruple:  # four stimuli make two pairs in three ways
            sets = sets[:, [[0, 1, 2, 3], [0, 2, 1, 3], [0, 3, 1, 2]]].reshape(-1, 4)
        options = pair_at[option_pairs(sets, self.kind)]
        log_s, loadings = self.normal.loadings(group[:, None], local[:, first], local[:, second])
        s, gain_gradient = self._some_weights(log_s), self.normal.gain_gradient_of(loadings)
        gain = self._gains(s, gain_gradient, np.broadcast_to(options, (count, *options.shape)))
        best = self._new_best(gain, self._keys(group[:, None], local[:, sets]))
        rows = np.arange(count)[:, None]
        chosen = (rows, options[best])
        return self._candidates(local[rows, sets[best]], log_s[chosen], loadings[chosen])

    def _pools(
        self, group: np.ndarray, query: np.ndarray, allowed: np.ndarray, earlier: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """(query, alternative): a fresh sample of neighbours with those of the earlier display,
        nearest first; and which those are. The nearest of the rest make all pools equally long."""
        order = self.normal.pairs.by_nearness(group, query, allowed)
        rows, size = np.arange(len(query))[:, None], POOL if self.kind.has_query else ITEM_POOL
        shown = np.zeros((len(query), len(allowed)), dtype=bool)
        ranks = sampled_ranks(order.shape, size, self.rng)[0]
        if earlier is not None:
            shown[rows, earlier[:, 1:]] = True
            size += earlier.shape[1] - 1
            wanted = shown[rows, order]
            wanted[rows, ranks] = True
            ranks = np.sort(np.argsort(~wanted, kind="stable")[:, :size])
        pool = order[rows, ranks]
        return pool, shown[rows, pool]

    def _some_weights(self, log_s: np.ndarray) -> np.ndarray:
        draws = self.rng.permutation(log_s.shape[2])[:FISHER_DRAWS]
        return weights_of(log_s.take(draws, axis=2), axis=1)

    def _gains(self, s: np.ndarray, gain_gradient: np.ndarray, options: np.ndarray) -> np.ndarray:
        """(query, alternative), where `options` holds the pairs (query, alternative, option)."""
        rows = np.arange(len(s))[:, None, None]
        fisher = fisher_information(
            s[rows, options].reshape(-1, options.shape[2], s.shape[2]), self.kind
        )
        own = gain_gradient[rows[..., None], options[..., None], options[:, :, None]]
        return (own * fisher.reshape(own.shape)).sum(axis=(2, 3))

    def _new_best(self, gain: np.ndarray, keys: np.ndarray) -> np.ndarray:
        """Each row's best alternative that is not taken, or else its best."""
        best = gain.argmax(axis=1)
        for row, key in enumerate(keys[np.arange(len(best)), best].tolist()):
            if key in self._taken:
                ranked = np.argsort(-gain[row])[: (gain[row] > -np.inf).sum()]
                best[row] = next((x for x in ranked if keys[row, x] not in self._taken), best[row])
        return best

    def _candidates(self, displays: np.ndarray, log_s: np.ndarray, options: Loadings) -> Candidates:
        fisher = fisher_information(weights_of(log_s, axis=1), self.kind)
        return Candidates(displays, *self.normal.precision_of(displays, options, fisher))

    def _keys(self, group: int | np.integer | np.ndarray, displays: np.ndarray) -> np.ndarray:
        marks = self._mark[displays].sum(axis=-1) + self._query_mark[displays[..., 0]]
        if self.kind.quadruple:
            first, second = option_pairs(displays, self.kind)
            marks = (self._mark[first] ^ self._mark[second]).sum(axis=-1)
        return marks + self._group_mark[group]

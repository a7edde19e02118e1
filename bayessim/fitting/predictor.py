"""From parameter draws to the probabilities of answers, for any model of similarity."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import xarray as xr
from scipy.special import logsumexp

from bayessim.chunks import CHUNK_VALUES, slices
from bayessim.errors import InputError
from bayessim.fitting.labelled import Draws
from bayessim.fitting.specification import Specification
from bayessim.judgments.base.labelled_rows import LabelledRows
from bayessim.judgments.mixed import Study
from bayessim.posterior.loo import Likelihood
from bayessim.similarity.lookup import positions, table_positions
from bayessim.similarity.selection import log_probability, sample_orders, with_lapse
from bayessim.trials import MAX_REFERENCES, Displays, Trials, TrialType
from bayessim.wording import quote_some

MOST_KEPT_VALUES = 50_000_000

type PairChunk = tuple[TrialType, np.ndarray, np.ndarray, np.ndarray]


class Predictor(Draws, ABC):
    """Array maths over a posterior's draws. Results have the draws, chain by chain, on axis 1.

    A subclass gives the log similarity of pairs. Selection and lapses are the same for all.
    An *attention row* numbers a way of seeing the stimuli: the groups come first, in order.
    """

    def __init__(
        self, posterior: xr.Dataset, specification: Specification, participant: str | None = None
    ) -> None:
        super().__init__(posterior)
        self.participant = participant
        self.specification, self.lapses = specification, specification.lapses
        self.stimuli, self.groups = self.labels("stimulus"), self.labels("group")
        self._shared: dict[tuple[int, str | None], Any] = {}  # see `sharing`
        self._kept: tuple[Displays, list[PairChunk]] | None = None

    @abstractmethod
    def _log_similarity(self, first: np.ndarray, second: np.ndarray, row: np.ndarray) -> np.ndarray:
        """Before any part adjusts it."""

    @property
    @abstractmethod
    def groups_differ(self) -> bool:
        """Whether similarity depends on the group."""

    def log_similarity(self, first: np.ndarray, second: np.ndarray, row: np.ndarray) -> np.ndarray:
        """(pair, draw), for three 1-D arrays: two of stimulus positions, one of attention rows."""
        log_s = self._log_similarity(first, second, row)
        for part in self.specification.parts:
            log_s = part.adjusted(log_s, self, first, second)
        return log_s

    def of(self, posterior: xr.Dataset) -> Self:
        """A predictor of other draws of the same model."""
        return type(self)(posterior, self.specification, self.participant)

    def seen_by(self, participant: str | None) -> Self:
        """A predictor whose `group_rows` are one participant's, and not their groups'."""
        if participant is None:
            return self
        self.groups_of(participant)
        own = copy(self)
        own.participant = str(participant)
        return own

    def with_newcomers(
        self, participants: tuple[str, ...] = (), rng: np.random.Generator | None = None
    ) -> Self:
        """A predictor in which each of these who is new has random weights of their own, and any
        other stranger is typical of their group. Predictions average over strangers instead."""
        return self

    def groups_of(self, participant: str) -> tuple[str, ...]:
        """The groups in which somebody has weights of their own."""
        raise InputError(
            f"This fit has no weights for single participants, such as {participant!r}. That "
            "needs bs.Model() and trials that name their participants."
        )

    def take(self, draws: np.ndarray) -> Self:
        """A predictor of just these draws, counted chain by chain."""
        chain, draw = (
            xr.DataArray(index, dims="picked")
            for index in np.divmod(draws, self.posterior.sizes["draw"])
        )
        picked = self.posterior.drop_vars(["chain", "draw"]).isel(chain=chain, draw=draw)
        picked = picked.rename(picked="draw").expand_dims("chain").transpose("chain", "draw", ...)
        return self.of(picked.assign_coords(chain=[0], draw=np.arange(len(draws))))

    def thinned(self, most: int) -> Self:
        """At most this many draws, evenly spaced."""
        if self.n_draws <= most:
            return self
        spaced = np.linspace(0, self.n_draws - 1, most).round().astype(int)
        return self._shared.get((most, self.participant)) or self.take(spaced)

    @contextmanager
    def sharing(self, trials: Trials | None, draws: int) -> Iterator[None]:
        """Meanwhile `thinned(draws)` works out these trials' similarities once for all who ask."""
        few = self.thinned(draws)
        options = np.inf if trials is None else trials.per_row("n_references").sum()
        if trials is not None and options * few.n_draws <= MOST_KEPT_VALUES:
            few._kept = trials, list(few.pair_chunks(trials))
            self._shared[draws, self.participant] = few
        try:
            yield
        finally:
            self._shared.clear()
            few._kept = None

    def group_rows(self, group: str | None) -> np.ndarray:
        """The attention row of one group, or those of all groups."""
        if group is not None:
            return positions([group], self.groups, "group") * self.groups_differ
        return np.arange(len(self.groups) if self.groups_differ else 1)

    def attention_rows(self, displays: LabelledRows) -> np.ndarray:
        """Each display's attention row."""
        if displays.groups:
            rows = table_positions(displays, self.groups, "group")[displays.group]
            return rows * self.groups_differ
        if self.groups_differ:
            raise InputError(
                f"This fit tells the groups {quote_some(self.groups)} apart, but the table names "
                "no group. Add a `group` column."
            )
        return np.zeros(len(displays), dtype=int)

    def group_log_similarity(
        self, first: np.ndarray, second: np.ndarray, group: str | None, scaled: bool = False
    ) -> np.ndarray:
        """(pair, draw): the log of one group's similarities, or of the mean of all groups'."""
        each = [self._in_row(first, second, row, scaled) for row in self.group_rows(group)]
        return each[0] if len(each) == 1 else logsumexp(each, axis=0) - np.log(len(each))

    def mean_similarity(self, row: int, scaled: bool = False) -> np.ndarray:
        """The posterior mean of the whole matrix, built up a chunk of pairs at a time."""
        first, second = np.triu_indices(len(self.stimuli))
        matrix = np.empty((len(self.stimuli),) * 2)
        for part in slices(len(first), CHUNK_VALUES // self.n_draws):
            i, j = first[part], second[part]
            matrix[i, j] = matrix[j, i] = np.exp(self._in_row(i, j, row, scaled)).mean(axis=1)
        return matrix

    def option_chunks(
        self, displays: Displays
    ) -> Iterator[tuple[TrialType, np.ndarray, np.ndarray]]:
        """(trial type, rows, log similarities as (row, draw, option)), a chunk at a time.

        They include each participant's sharpness, which is 1 for somebody new.
        """
        for kind, rows, pairs, index in self.pair_chunks(displays):
            log_s = pairs[index]
            if self.lapses.sharpness:
                log_s *= self._sharpness_table[self.lapses.table_rows(self, displays, rows)]
            yield kind, rows, np.moveaxis(log_s, 0, -1)

    def pair_chunks(self, displays: Displays) -> Iterator[PairChunk]:
        """(trial type, rows, log similarities as (pair, draw), pairs as (option, row))"""
        if self._kept is not None and self._kept[0] is displays:
            yield from self._kept[1]
            return
        stimulus = table_positions(displays, self.stimuli, "stimulus")
        attention = self.attention_rows(displays)
        size = len(self.stimuli)
        for kind, all_rows in displays.by_type():
            # Trials with one query share many pairs, so they go into one chunk.
            all_rows = all_rows[np.lexsort((displays.shown[all_rows, 0], attention[all_rows]))]
            for part in slices(len(all_rows), CHUNK_VALUES // (self.n_draws * kind.n_references)):
                rows = all_rows[part]
                first, second = (stimulus[codes].T for codes in displays.option_pairs(rows))
                key = (attention[rows] * size + first) * size + second
                distinct, index = np.unique(key, return_inverse=True)
                log_s = self.log_similarity(
                    distinct // size % size, distinct % size, distinct // size**2
                )
                yield kind, rows, log_s, index.reshape(key.shape)

    def lapse_rates(self, displays: Displays, rows: np.ndarray) -> np.ndarray:
        """(row, draw). A participant who is new gets the population's mean rate."""
        if not self.lapses.on:
            return np.zeros((len(rows), 1))
        return self._lapse_table[self.lapses.table_rows(self, displays, rows)]

    def log_likelihood_chunks(self, trials: Study) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """(rows, log-likelihood as (row, draw)), a chunk at a time and in no fixed order."""
        for _, model, part, span in self.specification.matched(trials):
            for rows, log_p in model.log_likelihood_chunks(self, part):
                yield span.start + rows, log_p

    def log_predictive(self, trials: Study) -> np.ndarray:
        """For each observation, the log of its answer's mean probability over the draws."""
        result = np.empty(len(trials))
        for rows, log_p in self.log_likelihood_chunks(trials):
            result[rows] = logsumexp(log_p, axis=1) - np.log(log_p.shape[1])
        return result

    def choice_chunks(self, trials: Trials) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """`log_likelihood_chunks`, for choices."""
        for kind, rows, log_s in self.option_chunks(trials):
            log_p = log_probability(log_s, kind)
            if self.lapses.sharpness:
                new = self.lapses.table_rows(self, trials, rows) < 0
                if new.any():
                    log_p[new] = self._over_sharpness(log_s[new], kind)
            if self.lapses.on:
                log_p = with_lapse(log_p, self.lapse_rates(trials, rows), kind)
            yield rows, log_p

    def simulated(self, displays: Displays, rng: np.random.Generator) -> Trials:
        """Answers under the first draw."""
        order = np.full((len(displays), MAX_REFERENCES), -1)
        for _, rows, log_s in self.option_chunks(displays):
            order[rows] = sample_orders(log_s[:, 0], self.lapse_rates(displays, rows)[:, 0], rng)
        return displays.answer(order)

    def likelihood(self, trials: Study) -> Likelihood:
        return Likelihood(self.posterior, len(trials), partial(self.log_likelihood_chunks, trials))

    def _in_row(self, first: np.ndarray, second: np.ndarray, row: int, scaled: bool) -> np.ndarray:
        """If `scaled`, over the geometric mean of the two stimuli's similarities to themselves."""
        log_s = self.log_similarity(first, second, np.full(len(first), row))
        if scaled:
            stimuli, index = np.unique([first, second], return_inverse=True)
            own = self.log_similarity(stimuli, stimuli, np.full(len(stimuli), row))
            log_s -= own[index.reshape(2, -1)].mean(axis=0)
            log_s[first == second] = 0  # exactly
        return log_s

    def _over_sharpness(self, log_s: np.ndarray, kind: TrialType) -> np.ndarray:
        """The log probability for a person of the population."""
        sharpness, weights = self.lapses.population_sharpness(self)
        log_p = [log_probability(log_s * each[:, None], kind) for each in sharpness]
        return logsumexp(log_p, axis=0, b=weights[:, None, None])

    @cached_property
    def _sharpness_table(self) -> np.ndarray:
        return self.lapses.sharpness_table(self)

    @cached_property
    def _lapse_table(self) -> np.ndarray:
        return self.lapses.rate_table(self)

"""Similarities under draws of an embedding."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from itertools import count, product
from typing import Any, Self

import numpy as np

from bayessim.chunks import slices
from bayessim.embedding.assembly import EmbeddingSpecification
from bayessim.embedding.geometry.full_weights import Weighting
from bayessim.embedding.parts.shifts import SHIFT
from bayessim.embedding.resolution import LIKE_PARTICIPANTS
from bayessim.errors import InputError
from bayessim.judgments.base.labelled_rows import LabelledRows
from bayessim.likelihoods.task import NEAR, SpaceDraws
from bayessim.similarity.distance import minkowski
from bayessim.similarity.kernels import Kernel
from bayessim.similarity.lookup import positions
from bayessim.threads import in_threads

CACHED_VALUES = 50_000  # coordinate differences at a time, to stay in the processor's cache
THREAD_VALUES = 4_000_000  # the same, for one task of a thread


class EmbeddingPredictor(SpaceDraws):
    """Attention rows are the groups. Under individual attention there follow the individuals of
    the study, a stranger in each group, and in each group everybody else who has covariates."""

    specification: EmbeddingSpecification

    @property
    def groups_differ(self) -> bool:
        return bool(self.specification.groups.weighting)

    @property
    def kernel(self) -> Kernel:
        return self.specification.kernel.kernel

    @cached_property
    def kernel_values(self) -> dict[str, Any]:
        """Each kernel parameter as a number or as draws."""
        return self.specification.kernel.values(self)

    @cached_property
    def smoothing(self) -> Any:
        """The smoothing length in the units of the coordinates."""
        return self.specification.kernel.smoothing * self.kernel.unit(self.kernel_values)

    @cached_property
    def coordinates(self) -> np.ndarray:
        """(stimulus, draw, dimension), with the draws adjacent in memory for long inner loops."""
        return np.ascontiguousarray(self.flat("z").transpose(1, 2, 0)).mT

    def places(self, row: int) -> np.ndarray:
        first = self._first_point[row] if self.specification.shifts else 0
        return self._points[first : first + len(self.stimuli)]

    def mean_places(self, rows: np.ndarray) -> np.ndarray:
        """As `places`. Those of all groups together are the common ones."""
        if not self.specification.shifts or np.array_equal(rows, np.arange(len(self.groups))):
            return self.coordinates
        return sum(map(self.places, rows[1:]), self.places(rows[0])) / len(rows)

    @cached_property
    def _points(self) -> np.ndarray:
        """As `coordinates`, for one view of the shifts after another."""
        if not self.specification.shifts:
            return self.coordinates
        points = np.add(self.flat(SHIFT).transpose(2, 1, 3, 0), self.coordinates.mT, order="C")
        return points.reshape(-1, *points.shape[2:]).mT

    @cached_property
    def _first_point(self) -> np.ndarray:
        """Where each attention row's view begins. Anybody new has their population's."""
        assert self.specification.shifts
        view = np.arange(max(self._row_of.values()) + len(self.groups) + 1) % len(self.groups)
        view[list(self._row_of.values())] = [self.groups.index(name) for _, name in self._row_of]
        view[self.individual_rows] = self.specification.shifts.view_of_individual
        return view * len(self.stimuli)

    @property
    def group_log_weights(self) -> np.ndarray:
        """(group, draw, dimension)"""
        if not self.groups_differ:
            shape = max(1, len(self.groups)), self.n_draws, self.posterior.sizes["dimension"]
            return np.zeros(shape)
        return self._log_weights(self.specification.groups.weighting)

    @property
    def individual_log_weights(self) -> np.ndarray:
        """(individual, draw, dimension)"""
        return self._log_weights(self.specification.individuals.weighting)

    @cached_property
    def weights(self) -> np.ndarray | None:
        """Attention times sensitivity**rho as (attention row, draw, dimension); None for all 1."""
        individuals, of_groups = self.specification.individuals, self.group_log_weights
        if not individuals.on:
            return self._group_weights
        unmet = list(self._row_of)[len(individuals.roster) :]
        newcomers = self._newcomers(unmet, np.random.default_rng(0))  # so that predictions repeat
        logs = np.concatenate([of_groups, self.individual_log_weights, newcomers])
        return np.exp(logs.mT, order="C").mT  # in memory as the coordinates are

    def with_newcomers(
        self, participants: tuple[str, ...] = (), rng: np.random.Generator | None = None
    ) -> Self:
        roster, names = self.specification.individuals.roster, self.groups or ("",)
        if not roster or self.weights is None:
            return self
        own = copy(self)
        vars(own).pop("_first_point", None)
        own._row_of = self._row_of | {(None, name): row for row, name in enumerate(names)}
        fitted = set(zip(roster.participants, roster.groups, strict=True))
        if new := [key for key in product(participants, names) if key not in fitted]:
            own._row_of |= zip(new, count(len(self.weights)))
            drawn = np.exp(self._newcomers(new, np.random.default_rng(rng)))
            own.weights = np.ascontiguousarray(np.concatenate([self.weights, drawn]).mT).mT
        return own

    @property
    def individual_rows(self) -> np.ndarray:
        return max(1, len(self.groups)) + np.arange(len(self.specification.individuals.roster))

    def groups_of(self, participant: str) -> tuple[str, ...]:
        roster = self.specification.individuals.roster
        if not roster:
            return super().groups_of(participant)
        covariates = self.specification.covariates
        if covariates and str(participant) in covariates.unfitted:
            return self.groups or ("",)
        positions([participant], roster.participants, "participant")
        pairs = zip(roster.participants, roster.groups, strict=True)
        return tuple(group for person, group in pairs if person == str(participant))

    def group_rows(self, group: str | None) -> np.ndarray:
        if self.participant is None:
            return super().group_rows(group)
        own = self.groups_of(self.participant)
        if group is not None:
            positions([group], self.groups, "group")
            if str(group) not in own:
                raise InputError(
                    f"The participant {self.participant!r} is not in the group {group!r}. Leave "
                    "the group out."
                )
        names = own if group is None else [str(group)]
        return np.array([self._row_of[self.participant, name] for name in names])

    def attention_rows(self, displays: LabelledRows) -> np.ndarray:
        group = super().attention_rows(displays)
        if not self.specification.sees_as_individuals(displays.KIND):
            return group
        names, row_of = self.groups or ("",), self._row_of
        table = [
            [row_of.get((person, name), row_of[None, name]) for name in names]
            for person in (*displays.participants, None)
        ]
        if displays.KIND in self.specification.kinds_with_unnamed:  # as they were fitted
            table[-1] = list(range(len(names)))
        return np.array(table)[displays.participant, group]

    @cached_property
    def _row_of(self) -> dict[tuple[str | None, str], int]:
        """By participant and group, where None is a stranger."""
        roster, covariates = self.specification.individuals.roster, self.specification.covariates
        names, others = self.groups or ("",), covariates.unfitted if covariates else ()
        keys = [*zip(roster.participants, roster.groups, strict=True)]
        return {
            key: row
            for row, key in enumerate([*keys, *product([None, *others], names)], len(names))
        }

    def anchors(self, row: int) -> np.ndarray:
        values, gaps = self.kernel_values, np.stack([self._typical_gap, NEAR * self._typical_gap])
        weight = None if self.weights is None else self.weights[[row, row]]
        return self.kernel.at(minkowski(gaps, weight, values["rho"], self.smoothing), values)

    def seen(self, stimuli: np.ndarray, row: int) -> np.ndarray:
        stretch = 1 if self.weights is None else np.sqrt(self.weights[row])
        size = np.linalg.norm(stretch * self._typical_gap, axis=1, keepdims=True) / np.sqrt(2)
        return self.places(row)[stimuli].swapaxes(0, 1) * (stretch / size)[:, None]

    def metric(self, row: int) -> tuple[np.ndarray, np.ndarray, Any]:
        weights = self._weights_for(np.array([row]))
        weight = np.ones_like(self._typical_gap) if weights is None else weights[row]
        return weight, self._typical_gap, self.kernel_values["rho"]

    def kernel_at(self, distance: np.ndarray) -> np.ndarray:
        return self.kernel.at(np.hypot(distance, self.smoothing), self.kernel_values)

    def with_people_shuffled(self, rng: np.random.Generator) -> Self:
        if not (roster := self.specification.individuals.roster):
            return self
        donor = np.empty(len(roster), dtype=int)
        donor[np.argsort(roster.group)] = np.lexsort((rng.random(len(roster)), roster.group))
        shuffled = self.of(self.posterior.isel(individual=donor))
        assert shuffled.weights is not None
        for group in set(roster.group):
            members = self.individual_rows[roster.group == group]
            shuffled.weights[group] = shuffled.weights[members].mean(axis=0)
        return shuffled

    def _like_participants(self, people: int, rng: np.random.Generator) -> np.ndarray:
        """(person, draw, dimension): how each participant in turn departs from their group. A board
        forces people to pick a few dimensions, and a normal population describes that poorly."""
        roster, draw = self.specification.individuals.roster, np.arange(self.n_draws)
        who = np.array([np.resize(rng.permutation(len(roster)), len(draw)) for _ in range(people)])
        of_groups = self.group_log_weights[roster.group[who], draw]
        return self.individual_log_weights[who, draw] - of_groups

    @cached_property
    def _typical_gap(self) -> np.ndarray:
        """(draw, dimension): the root mean square difference between two judged stimuli."""
        judged = positions(self.specification.trials.stimuli, self.stimuli, "stimulus")
        return np.sqrt(2 * self.flat("z")[:, judged].var(axis=1, ddof=1))

    def log_similarity_in_each(
        self, first: np.ndarray, second: np.ndarray, rows: np.ndarray
    ) -> np.ndarray:
        """(row, pair, draw): the same pairs in many attention rows, by a matrix product."""
        views = self._first_point[rows] if self.specification.shifts else np.zeros_like(rows)
        if not np.ptp(views):
            return self._in_one_view(first, second, rows)
        found = np.empty((len(rows), len(first), self.n_draws))
        for view in np.unique(views):
            found[views == view] = self._in_one_view(first, second, rows[views == view])
        return found

    def _in_one_view(self, first: np.ndarray, second: np.ndarray, rows: np.ndarray) -> np.ndarray:
        assert self.weights is not None
        z, values = np.ascontiguousarray(self.places(rows[0]).swapaxes(0, 1)), self.kernel_values
        rho = np.reshape(values["rho"], (-1, 1, 1))
        gap = z.take(first, axis=1) - z.take(second, axis=1)
        euclidean, weights = (
            np.all(rho == 2),
            np.ascontiguousarray(self.weights[rows].swapaxes(0, 1)),
        )
        sums = weights @ (gap * gap if euclidean else np.abs(gap) ** rho).mT
        squared = (sums if euclidean else sums ** (2 / rho)).transpose(1, 2, 0)
        squared += np.square(self.smoothing)
        found = self.kernel.at(np.sqrt(squared, out=squared), values)
        for part, log_s in product(self.specification.parts, found):
            log_s[:] = part.adjusted(log_s, self, first, second)
        return found

    def _log_similarity(self, first: np.ndarray, second: np.ndarray, row: np.ndarray) -> np.ndarray:
        z, values, smoothing = self._points, self.kernel_values, self.smoothing
        if self.specification.shifts:
            first, second = first + self._first_point[row], second + self._first_point[row]
        weights, result = self._weights_for(row), np.empty((len(first), self.n_draws))
        weights = None if weights is None else np.ascontiguousarray(weights.mT)

        def fill(task: slice) -> None:
            one, other, rows, found = first[task], second[task], row[task], result[task]
            for part in slices(len(one), CACHED_VALUES // z[0].size):
                weight = None if weights is None else weights.take(rows[part], axis=0).mT
                gap = z.mT.take(one[part], axis=0).mT
                gap -= z.mT.take(other[part], axis=0).mT
                distance = minkowski(gap, weight, values["rho"], smoothing)
                found[part] = self.kernel.at(distance, values)

        in_threads(fill, slices(len(first), THREAD_VALUES // z[0].size))
        return result

    def _weights_for(self, rows: np.ndarray) -> np.ndarray | None:
        """`weights`, but without making every individual's where only the groups' are needed."""
        if "weights" in vars(self) or rows.max(initial=0) >= max(1, len(self.groups)):
            return self.weights
        return self._group_weights

    @cached_property
    def _group_weights(self) -> np.ndarray | None:
        return np.exp(self.group_log_weights.mT, order="C").mT if self.groups_differ else None

    def _newcomers(
        self, keys: Sequence[tuple[str | None, str]], rng: np.random.Generator
    ) -> np.ndarray:
        """(person, draw, dimension): random log weights, for pairs of a participant and a group."""
        people, names = zip(*keys, strict=True)
        group, model = positions(names, self.groups or ("",), "group"), self.specification
        expected = self.group_log_weights[group]
        if model.settings["strangers"] == LIKE_PARTICIPANTS:
            return expected + self._like_participants(len(keys), rng)
        kept = model.repeats.newcomers(self, people, rng) if model.repeats else 0.0
        same_sum = model.settings["fixed_weight_sum"]
        logs = model.individuals.newcomers(self, expected, same_sum, rng, kept)
        if model.covariates:
            logs += model.covariates.newcomer_shifts(self, people, group, rng)
        return logs

    def _log_weights(self, weighting: Weighting) -> np.ndarray:
        logs = weighting.log_weights(self.posterior, self.specification.kernel.rho(self.posterior))
        return logs.values.reshape(self.n_draws, *logs.shape[2:]).swapaxes(0, 1)

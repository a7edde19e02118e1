"""Similarities under draws of an embedding."""

from functools import cached_property
from typing import Any

import numpy as np

from bayessim.chunks import slices
from bayessim.embedding.assembly import EmbeddingSpecification
from bayessim.embedding.full_weights import Weighting
from bayessim.model.predictor import Predictor
from bayessim.similarity.distance import minkowski
from bayessim.similarity.kernels import Kernel
from bayessim.trials import Displays

CACHED_VALUES = 100_000  # coordinate differences at a time, to stay in the processor's cache


class EmbeddingPredictor(Predictor):
    """Attention rows are the groups; then, under individual attention, a new participant of each
    group, and then the individuals of the study."""

    specification: EmbeddingSpecification

    @property
    def groups_differ(self) -> bool:
        return bool(self.specification.groups.weighting)

    @property
    def kernel(self) -> Kernel:
        return self.specification.options.kernel

    @cached_property
    def kernel_values(self) -> dict[str, Any]:
        """Each kernel parameter as a number or as draws."""
        return self.specification.kernel.values(self)

    @cached_property
    def smoothing(self) -> Any:
        """The smoothing length in the units of the coordinates."""
        return self.specification.options.smoothing * self.kernel.unit(self.kernel_values)

    @cached_property
    def coordinates(self) -> np.ndarray:
        """(stimulus, draw, dimension), with the draws adjacent in memory for long inner loops."""
        return np.ascontiguousarray(self.flat("z").transpose(1, 2, 0)).mT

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
            return np.exp(of_groups) if self.groups_differ else None
        newcomers = individuals.newcomers(self, of_groups)
        return np.exp(np.concatenate([of_groups, newcomers, self.individual_log_weights]))

    def attention_rows(self, displays: Displays) -> np.ndarray:
        group, roster = super().attention_rows(displays), self.specification.individuals.roster
        if not roster:
            return group
        names = self.groups or ("",)
        individuals = zip(roster.participants, roster.groups, strict=True)
        row_of: dict[tuple, int] = {key: 2 * len(names) + i for i, key in enumerate(individuals)}
        people = (*displays.participants, None)
        table = np.array(
            [
                [row_of.get((p, name), len(names) + g) for g, name in enumerate(names)]
                for p in people
            ]
        )
        return table[displays.participant, group]

    def _log_similarity(self, first: np.ndarray, second: np.ndarray, row: np.ndarray) -> np.ndarray:
        z, values = self.coordinates, self.kernel_values
        result = np.empty((len(first), self.n_draws))
        for part in slices(len(first), CACHED_VALUES // z[0].size):
            weight = None if self.weights is None else self.weights[row[part]]
            gap = z[first[part]]
            gap -= z[second[part]]
            distance = minkowski(gap, weight, values["rho"], self.smoothing)
            result[part] = self.kernel.at(distance, values)
        return result

    def _log_weights(self, weighting: Weighting) -> np.ndarray:
        logs = weighting.log_weights(self.posterior, self.specification.kernel.rho(self.posterior))
        return logs.values.reshape(self.n_draws, *logs.shape[2:]).swapaxes(0, 1)

"""Similarities under draws of an embedding."""

from functools import cached_property
from typing import Any

import numpy as np

from bayessim.chunks import slices
from bayessim.model.predictor import Predictor
from bayessim.similarity.distance import minkowski
from bayessim.trials import Displays

CACHED_VALUES = 100_000  # coordinate differences at a time, to stay in the processor's cache


class EmbeddingPredictor(Predictor):
    """Attention rows are the groups; then, under individual attention, a new participant of each
    group, and then the individuals of the study."""

    @property
    def groups_differ(self) -> bool:
        return len(self.groups) > 1 and bool({"attention", "sensitivity"} & set(self.posterior))

    @cached_property
    def kernel_values(self) -> dict[str, Any]:
        """Each kernel parameter as a number or as draws."""
        return {
            name: self.flat(name) if name in self.posterior else value
            for name, value in self.model.kernel.parameters.items()
        }

    @cached_property
    def smoothing(self) -> Any:
        """The smoothing length in the units of the coordinates."""
        return self.model.smoothing * self.model.kernel.unit(self.kernel_values)

    @cached_property
    def coordinates(self) -> np.ndarray:
        """(stimulus, draw, dimension), with the draws adjacent in memory for long inner loops."""
        return np.ascontiguousarray(self.flat("z").transpose(1, 2, 0)).mT

    @cached_property
    def weights(self) -> np.ndarray | None:
        """Attention times sensitivity**rho as (attention row, draw, dimension); None for all 1."""
        groups = self._weights_of("attention", "sensitivity", max(1, len(self.groups)))
        if "individual_attention" not in self.posterior:
            return groups if self.groups_differ else None
        known = self._weights_of(
            "individual_attention", "individual_sensitivity", self.posterior.sizes["individual"]
        )
        return np.concatenate([groups, self._new_individuals(groups), known])

    def log_similarity(self, first: np.ndarray, second: np.ndarray, row: np.ndarray) -> np.ndarray:
        z, values = self.coordinates, self.kernel_values
        result = np.empty((len(first), self.n_draws))
        for part in slices(len(first), CACHED_VALUES // z[0].size):
            weight = None if self.weights is None else self.weights[row[part]]
            gap = z[first[part]]
            gap -= z[second[part]]
            distance = minkowski(gap, weight, values["rho"], self.smoothing)
            result[part] = self.model.kernel.at(distance, values)
        return result

    def attention_rows(self, displays: Displays) -> np.ndarray:
        group = super().attention_rows(displays)
        if "individual_attention" not in self.posterior:
            return group
        names = self.groups or ("",)
        individuals = zip(
            self.labels("individual_participant"), self.labels("individual_group"), strict=True
        )
        row_of: dict[tuple, int] = {key: 2 * len(names) + i for i, key in enumerate(individuals)}
        people = (*displays.participants, None)
        table = np.array(
            [
                [row_of.get((p, name), len(names) + g) for g, name in enumerate(names)]
                for p in people
            ]
        )
        return table[displays.participant, group]

    def _weights_of(self, attention: str, sensitivity: str, count: int) -> np.ndarray:
        weight = np.ones((count, self.n_draws, self.posterior.sizes["dimension"]))
        if attention in self.posterior:
            weight *= self.flat(attention).swapaxes(0, 1)
        if sensitivity in self.posterior:
            weight *= (self.flat(sensitivity).T ** self.kernel_values["rho"])[..., None]
        return weight

    def _new_individuals(self, groups: np.ndarray) -> np.ndarray:
        """One person from the population in each draw; seeded, so that predictions repeat."""
        spreads = [
            self.flat(name)
            for name in ("individual_attention_spread", "individual_sensitivity_spread")
            if name in self.posterior
        ]
        raw = np.random.default_rng(0).normal(size=(*groups.shape[:2], groups.shape[2] + 1))
        return individual_weights(groups, raw, np.stack(spreads, axis=-1))


def individual_weights(group: np.ndarray, raw: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """Twin of `attention_rows` in attention.stan. The last axes are dimensions and spreads."""
    weight = group * np.exp(spread[..., :1] * raw[..., : group.shape[-1]])
    weight *= group.sum(axis=-1, keepdims=True) / weight.sum(axis=-1, keepdims=True)
    return weight * np.exp(spread[..., 1:] * raw[..., -1:]) if spread.shape[-1] > 1 else weight

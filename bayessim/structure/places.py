"""Draws of where the stimuli lie, and the distances between them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.spatial.distance import pdist

from bayessim.similarity.kernels import Kernel


@dataclass(frozen=True)
class Places:
    stimuli: tuple[str, ...]
    coordinates: np.ndarray  # (draw, stimulus, dimension)
    kernel: Kernel
    kernel_values: Mapping[str, np.ndarray]  # each draw's, of every parameter

    def __len__(self) -> int:
        return len(self.coordinates)

    def distances(self) -> Iterator[np.ndarray]:
        """One draw's at a time, in SciPy's condensed form."""
        for z, rho in zip(self.coordinates, self.kernel_values["rho"], strict=True):
            yield pdist(z) if rho == 2 else pdist(z, "minkowski", p=rho)

    def log_similarity(self, distances: np.ndarray, draw: int | None = None) -> np.ndarray:
        """Under one draw's kernel, or the median one."""
        values = {
            name: np.median(x) if draw is None else x[draw]
            for name, x in self.kernel_values.items()
        }
        return self.kernel.at(distances, values)

    @cached_property
    def mean_distances(self) -> np.ndarray:
        return np.asarray(sum(self.distances())) / len(self)

    def in_a_plane(self) -> Self:
        """Each draw on its two principal axes."""
        centred = self.coordinates - self.coordinates.mean(axis=1, keepdims=True)
        axes = np.linalg.eigh(centred.mT @ centred)[1][..., -2:]
        values = {**self.kernel_values, "rho": np.full(len(self), 2.0)}
        return replace(self, coordinates=centred @ axes, kernel_values=values)

    def as_cloud(self, rng: np.random.Generator) -> Self:
        """For each draw, a normal cloud of as many points with exactly the same covariance."""
        clouds = np.empty_like(self.coordinates)
        for cloud, z in zip(clouds, self.coordinates, strict=True):
            _, spread, axes = np.linalg.svd(z - z.mean(axis=0), full_matrices=False)
            rank = min(len(z) - 1, len(spread))
            noise = rng.normal(size=(len(z), rank))
            white = np.linalg.qr(noise - noise.mean(axis=0))[0]
            cloud[:] = white * spread[:rank] @ axes[:rank]
        return replace(self, coordinates=clouds)

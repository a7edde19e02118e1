"""A fit's one set of named axes: where they point, which matter, and everybody's weights on them.

Where people weigh two axes differently, their weights fix those axes. Axes that everybody weighs
in the same proportion can rotate among themselves. With individuals, each such set is turned to
its principal axes, and a person's log weight on a turned axis is the diagonal entry of the matrix
logarithm of their metric, which no rotation of a draw changes.

The axes are shown as the typical person sees them. Their order, which of them matter and which can
turn are judged under the individuals' mean weights, so that an axis counts although few use it.
"""

from functools import cached_property

import numpy as np
import pandas as pd
import xarray as xr
from scipy.sparse.csgraph import connected_components
from scipy.special import ndtri

from bayessim.chunks import CHUNK_VALUES, slices
from bayessim.embedding.geometry import alignment
from bayessim.embedding.geometry.dimensions import (
    ESTABLISHED,
    Dimensions,
    axis_spreads,
    describe_dimensions,
    dimension_counts,
    mattering,
    reliance,
    variance_shares,
)
from bayessim.embedding.geometry.full_weights import Weighting
from bayessim.fitting.labelled import Draws
from bayessim.threads import in_threads

STEADY = 0.9  # an axis's mean squared cosine with its usual direction; that is about 18 degrees
MIXED = 0.03  # the same with another axis's direction, from which the two turn into each other
DISTINCT = 0.2  # the sd, over people, of the mean log ratio of two axes' weights that fixes them
BY_CHANCE = 0.001  # a smaller difference between groups, or effect, fixes them if it is this rare


class Axes(Draws):
    """`groups` and `individuals` say which weights the posterior holds."""

    def __init__(
        self,
        posterior: xr.Dataset,
        rho: float | xr.DataArray,
        groups: Weighting,
        individuals: Weighting,
        auto: bool,
    ) -> None:
        super().__init__(posterior)
        self.rho, self.auto, self.individuals = rho, auto, individuals
        self._groups, self._finest = groups, individuals or groups
        self._euclidean = isinstance(rho, float) and rho == 2
        self._count = posterior.sizes["dimension"]
        self._log_relative: dict[Weighting, xr.DataArray] = {}

    @cached_property
    def stretch(self) -> np.ndarray:
        """(draw, dimension): the factors on the draws' own axes under the individuals' mean
        weights, or else the typical person's."""
        if not self.individuals:
            return self._typical_stretch
        rho = np.resize(self.rho, (self.n_draws, 1))
        return np.exp(self._finest_logs[2] / rho)

    @cached_property
    def coordinates(self) -> np.ndarray:
        """(draw, stimulus, dimension), for the typical person."""
        return self.seen(self._typical_stretch) if self._finest else self.flat("z")

    def seen(self, stretch: np.ndarray) -> np.ndarray:
        """The coordinates under factors on the draws' own axes, without any wobble in rotation."""
        z = self.flat("z") * stretch[:, None]
        if self._turns is not None:
            z = z @ self._turns
        return alignment.steady_in_place(z) if self._euclidean else z

    def turned(self, logs: xr.DataArray) -> xr.DataArray:
        """Logs of weights on the draws' own axes, as those on the named axes that matter."""
        if self._turns is None:
            return logs.sel(dimension=self.that_matter)
        places = np.array(self.that_matter) - 1
        flat = logs.values.reshape(self.n_draws, -1, self._count) @ self._turns[..., places] ** 2
        like = logs.isel(dimension=slice(len(places)))  # a view, where choosing would copy
        return like.copy(data=flat.reshape(like.shape)).assign_coords(dimension=self.that_matter)

    def log_relative(self, weighting: Weighting) -> xr.DataArray:
        """Log full weights, less everybody's mean on that dimension."""
        if weighting not in self._log_relative:
            self._log_relative[weighting] = self.turned(self._own_log_relative(weighting))
        return self._log_relative[weighting]

    def sensitivity(self, weighting: Weighting) -> xr.DataArray:
        return xr.ufuncs.exp(
            self.log_relative(weighting).mean("dimension", skipna=False) / self.rho
        )

    def identified(self, weighting: Weighting) -> dict[str, xr.DataArray]:
        found = {}
        if weighting.sensitivity:
            found[weighting.sensitivity_name] = self.sensitivity(weighting)
        if weighting.attention:
            relative = xr.ufuncs.exp(self.log_relative(weighting))
            found[f"relative_{weighting.attention_name}"] = relative
        return found

    def tested(self, weighting: Weighting) -> dict[str, xr.DataArray]:
        found = self.identified(weighting)
        if weighting.attention and not self.individuals:
            logs = xr.ufuncs.log(found.pop(f"relative_{weighting.attention_name}"))
            logs = logs - logs.mean("dimension") * weighting.sensitivity
            # Sorted, since axes that are not turned can swap places between draws.
            name = f"sorted {weighting.attention_name} contrast"
            found[name] = logs.copy(data=np.sort(logs.values))
        return found

    @property
    def shares(self) -> pd.Series:
        return variance_shares(self._spreads)

    def dimensions(self, probability: float = 0.9) -> Dimensions:
        return describe_dimensions(*self._mattering, self._spreads, probability)

    @cached_property
    def that_matter(self) -> list[int]:
        if not self.auto:
            return list(range(1, self._count + 1))
        established = np.flatnonzero(self._mattering[1] >= ESTABLISHED) + 1
        return established.tolist() or [int(self.shares.idxmax())]

    @cached_property
    def free(self) -> list[list[int]]:
        """The sets of dimensions that matter, within which the data leave rotation open."""
        labels = self._blocks if self._turns is None else self._blocks[self._origins]
        sets = [[k for k in self.that_matter if labels[k - 1] == label] for label in set(labels)]
        return sorted(found for found in sets if len(found) > 1)

    @property
    def adrift(self) -> bool:
        """Whether axes that matter turn from draw to draw under the groups' weights."""
        if self.individuals or not (self._euclidean and self._finest.attention):
            return False
        return bool(self._overlaps.diagonal()[np.array(self.that_matter) - 1].min() < STEADY)

    @cached_property
    def _finest_logs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """What the axes need of the log full weights, which are too large to keep: their mean over
        the draws, some spaced draws, and each draw's log of everybody's mean weight."""
        logs = self._finest.log_weights(self.posterior, self.rho).values
        logs = logs.reshape(self.n_draws, -1, self._count)
        parts = slices(self.n_draws, CHUNK_VALUES // logs[0].size)
        means = in_threads(lambda part: np.exp(logs[part]).mean(axis=1), parts)
        return logs.mean(axis=0), alignment.spaced(logs).copy(), np.log(np.vstack(means))

    def _own_log_relative(self, weighting: Weighting) -> xr.DataArray:
        logs = weighting.log_weights(self.posterior, self.rho)
        return logs - logs.mean(weighting.whose, skipna=False)

    def _factors(self, log_weights: xr.DataArray) -> np.ndarray:
        return np.exp((log_weights / self.rho).values).reshape(self.n_draws, -1)

    @cached_property
    def _typical_stretch(self) -> np.ndarray:
        """The typical person has the geometric mean of the groups' weights."""
        if not self._groups:
            return np.ones((self.n_draws, self._count))
        logs = self._groups.log_weights(self.posterior, self.rho)
        return self._factors(logs.mean(self._groups.whose))

    @cached_property
    def _counts(self) -> np.ndarray:
        return dimension_counts(self.flat("z"), self.stretch)

    @cached_property
    def _spreads(self) -> np.ndarray:
        return axis_spreads(self.coordinates)

    @cached_property
    def _mattering(self) -> tuple[np.ndarray, np.ndarray]:
        if not self.individuals:
            return mattering(self._counts, self._spreads, np.zeros(self._count))
        spreads = axis_spreads(self.seen(self.stretch))
        logs = self._finest_logs[1]
        rho = alignment.spaced(np.resize(self.rho, (self.n_draws, 1, 1)))
        logs = 2 * (logs - logs.mean(axis=1, keepdims=True)) / rho
        if self._turns is not None:
            logs = logs @ alignment.spaced(self._turns) ** 2
        return mattering(self._counts, spreads, reliance(alignment.spaced(spreads), np.exp(logs)))

    @cached_property
    def _at_mean(self) -> np.ndarray:
        return alignment.spaced(self.flat("z")) * alignment.spaced(self.stretch)[:, None]

    @cached_property
    def _overlaps(self) -> np.ndarray:
        return alignment.axis_overlaps(self._at_mean)

    @cached_property
    def _blocks(self) -> np.ndarray:
        """A label for each of the draws' own axes, shared by those that can turn together."""
        if not self._euclidean:
            return np.arange(self._count)
        if not self._finest.attention:
            return np.zeros(self._count, dtype=int)
        overlaps = self._overlaps
        unsteady = overlaps.diagonal() < STEADY
        mixed = (overlaps > MIXED) & unsteady & unsteady[:, None]
        # The prior alone can hold an axis steady, so the weights must differ too.
        means = self._finest_logs[0] - self._finest_logs[0].mean(axis=0)
        alike = (means[:, :, None] - means[:, None]).std(axis=0) < DISTINCT
        alike &= ~self._told_apart()
        place = np.argsort(np.argsort(-self._at_mean.var(axis=1).mean(axis=0)))
        used = place < (np.median(self._counts) if self.auto else self._count)
        return connected_components(mixed | (alike & used & used[:, None]), directed=False)[1]

    def _told_apart(self) -> np.ndarray:
        """(own axis, own axis): whether some group or covariate clearly favours one of the two.
        Turning such axes would dilute the very difference that a study is after."""
        found = [self._own_log_relative(self._groups)] if self._groups.attention else []
        found += [x for name, x in self.posterior.items() if name == "covariate_effect"]
        if not found or self.n_draws < 2:
            return np.zeros((self._count, self._count), dtype=bool)
        logs = np.hstack([x.values.reshape(self.n_draws, -1, self._count) for x in found])
        logs, limit = alignment.spaced(logs), -ndtri(BY_CHANCE / logs.shape[1])
        gaps = (logs - logs[..., [axis]] for axis in range(self._count))
        return np.array([(abs(x.mean(0)) > limit * x.std(0) + 1e-9).any(axis=0) for x in gaps])

    @cached_property
    def _turns(self) -> np.ndarray | None:
        """(draw, own axis, named axis): the rotation of each draw, with the widest axis first."""
        if not (self.individuals and self._euclidean):
            return None
        turns = np.zeros((self.n_draws, self._count, self._count))
        z = self.flat("z") * self.stretch[:, None]
        for label in set(self._blocks):
            own = np.flatnonzero(self._blocks == label)
            turns[:, own[:, None], own] = alignment.principal_rotations(z[..., own])
        mean = (alignment.spaced(z) @ alignment.spaced(turns)).mean(axis=0)
        return turns[..., np.argsort(-mean.var(axis=0), kind="stable")]

    @property
    def _origins(self) -> np.ndarray:
        """For each named axis, one of the draws' own axes from which it was turned."""
        assert self._turns is not None
        return np.abs(self._turns[0]).argmax(axis=0)

"""The part for how people go about a task: their noise, their use of a scale, and the like."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import xarray as xr
from scipy.special import expit, logit

from bayessim.fitting.labelled import DRAWS, Draws
from bayessim.fitting.named_priors import NamedPrior
from bayessim.fitting.part import Part, Shape, Start, Variables
from bayessim.similarity.priors import LogNormal, Normal

SPREAD_WIDTH = 0.6  # the prior's sd of the logarithm of each spread between people
UNNAMED = "(unnamed)"
# From the scale on which a trait is normal to the one that users see, and back.
_SCALES: dict[str, tuple[Callable[..., Any], Callable[..., Any]]] = {
    "plain": (np.asarray, np.asarray),
    "log": (np.exp, np.log),
    "logit": (expit, logit),
    "logit of twice the": (lambda x: expit(x) / 2, lambda x: logit(2 * x)),
}


@dataclass(frozen=True)
class Trait:
    """`centre` is the prior's mean and sd, where an sd of 0 fixes it. Without a `spread`, which is
    the prior's median, everybody has the same value."""

    name: str
    scale: str  # a key of _SCALES
    centre: tuple[float, float]
    spread: float = 0.0
    precision: float = 0.0  # about what one observation gives; it affects only efficiency
    steps: int = 0  # if it has a value for each step of a scale
    dimension: str = ""  # or for each of these labels
    labels: tuple[Any, ...] = ()
    mirrored: bool = False  # draws show it negated where the person is `reversed`; Stan does not
    spread_prior: tuple[float, float] | None = None  # a user's, in place of `spread`

    def along(self, dimension: str, labels: Sequence[Any]) -> Self:
        return replace(self, steps=len(labels), dimension=dimension, labels=tuple(labels))

    def shown(self, values: np.ndarray) -> np.ndarray:
        return _SCALES[self.scale][0](values)

    @property
    def log_spread(self) -> tuple[float, float]:
        """The mean and sd of its prior."""
        return self.spread_prior or (float(np.log(self.spread or 1)), SPREAD_WIDTH)

    def named_priors(self, task: str) -> list[NamedPrior]:
        """Of the centre and of the spread, where those are learned."""
        name, logged = f"{task}_{self.name}", self.scale == "log"
        if not self.centre[1]:
            return []
        normal = self.name if self.scale == "plain" else f"{self.scale} {self.name}"
        of = ("the typical person's " if self.spread else "the ") + (
            self.name if logged else normal
        )
        centre = NamedPrior(
            name,
            (LogNormal if logged else Normal)(*self.centre),
            of,
            name + "_centre" * bool(self.spread),
            None if logged else _SCALES[self.scale][1],
        )
        if not self.spread:
            return [centre]
        prior, name = LogNormal(*self.log_spread), f"{name}_spread"
        return [centre, NamedPrior(name, prior, f"the sd of the {normal} over people", name)]

    def under(self, task: str, settings: Mapping[str, Any]) -> Self:
        """With the priors of these settings."""
        centre, *spread = (x.under(settings).numbers for x in self.named_priors(task))
        if not spread:
            return replace(self, centre=centre)
        return replace(self, centre=centre, spread=np.exp(spread[0][0]), spread_prior=spread[0])

    def in_words(self) -> str:
        mean, sd = self.centre
        name = self.name if self.scale == "plain" else f"{self.scale} {self.name}"
        if not sd:
            return f"{self.name} fixed at {_SCALES[self.scale][0](mean):g}"
        if not self.spread:
            return f"{name} Normal({mean:.2g}, {sd:g})"
        return (
            f"each person's {name} normal, with mean Normal({mean:.2g}, {sd:g}) and standard "
            f"deviation LogNormal(log {self.spread:g}, {self.log_spread[1]:g})"
        )


@dataclass(frozen=True)
class Population:
    """The people of one task with their traits. `guesses` are first values for each person."""

    task: str
    people: tuple[str, ...]
    traits: Sequence[Trait]
    count: float  # a typical person's observations
    guesses: Mapping[str, np.ndarray] = field(default_factory=dict)

    @property
    def dimension(self) -> str:
        return f"{self.task}_participant"

    def size(self, trait: Trait) -> int:
        return len(self.people) if trait.spread else 1

    def name(self, trait: Trait) -> str:
        return f"{self.task}_{trait.name}"

    def step_dimension(self, trait: Trait) -> str:
        return trait.dimension or f"{self.task}_step"

    def values(
        self, draws: Draws, person: str | None, rng: np.random.Generator | None = None
    ) -> dict[str, np.ndarray]:
        """Each trait as (draw) or (draw, step), on the scale that users see.

        Somebody new is drawn from the population, or without `rng` stands at its centre.
        """
        found = {}
        for trait in self.traits:
            name, (shown, normal) = self.name(trait), _SCALES[trait.scale]
            if not trait.centre[1]:
                found[trait.name] = np.full(draws.n_draws, shown(trait.centre[0]))
            elif self.size(trait) == 1:
                found[trait.name] = draws.flat(name)
            elif person in self.people:
                found[trait.name] = draws.flat(name)[:, self.people.index(person)]
            else:
                centre, spread = normal(draws.flat(f"{name}_centre")), draws.flat(f"{name}_spread")
                found[trait.name] = shown(centre + (rng.normal(0, spread) if rng else 0))
        return found


class Traits(Part[Start, Draws]):
    """`held` fixes how much people differ, which would run off if it were optimised."""

    stan_files = ("traits",)

    def __init__(self, populations: Sequence[Population], held: bool) -> None:
        self.populations, self._held = populations, held
        # Stan has a trait for each step.
        self._rows = [
            (population, trait, step)
            for population in populations
            for trait in population.traits
            for step in range(trait.steps or 1)
        ]
        self._sizes = np.array([population.size(trait) for population, trait, _ in self._rows])
        self._starts = self._sizes.cumsum() - self._sizes
        self._precision = np.array([p.count * trait.precision for p, trait, _ in self._rows])
        self._prior = np.array([[*x.centre, *x.log_spread] for _, x, _ in self._rows])
        self.n_values = int(self._sizes.sum())
        self.named_priors = [
            prior for p in populations for trait in p.traits for prior in trait.named_priors(p.task)
        ]

    def places(self, task: str, person: np.ndarray) -> dict[str, np.ndarray]:
        """Where these people's traits stand in Stan's `trait`, from 1, as (person, step)."""
        return {
            trait.name: 1 + self._starts[rows] + person[:, None] * (population.size(trait) > 1)
            for population, trait, rows in self._each()
            if population.task == task
        }

    def row_of(self, place: int) -> int:
        """For a place in Stan's `trait`, that of its centre and spread. Both count from 0."""
        return int(np.searchsorted(self._starts, place, side="right")) - 1

    def sampled_as(
        self, row: int, values: np.ndarray, centre: float, spread: float
    ) -> dict[str, tuple[Any, Any]]:
        """Inverts traits.stan: the places and values in Stan's parameters that give the people
        these `values` of one trait, and leave its population as it is."""
        earlier, mean = self._sizes[:row], values.mean()
        first = earlier[earlier > 1].sum()
        raw = (values - mean) * np.sqrt(spread**-2 + self._precision[row])
        return {
            "trait_mean": (np.count_nonzero(self._prior[:row, 1]), mean),
            "trait_raw": (first + np.arange(len(values)), raw + (mean - centre) / spread),
        }

    def data(self) -> dict[str, Any]:
        return {
            "n_traits": len(self._rows),
            "trait_size": self._sizes,
            "trait_prior": self._prior,
            "learn_trait_spread": int(not self._held),
            "trait_precision": self._precision,
        }

    def widths(self) -> dict[str, float]:
        return {"trait_mean": 0.02, "trait_log_spread": 0.05, "trait_raw": 0.5}

    def init(self, start: Start) -> dict[str, Any]:
        means, log_spreads, raws = [], [], [np.zeros(0)]
        for (population, trait, step), precision in zip(self._rows, self._precision, strict=True):
            values = _earlier(population, trait, step, start.draw)
            means += [values.mean()] * bool(trait.centre[1])
            if len(values) > 1:
                spread = trait.spread if self._held else max(values.std(), trait.spread / 2)
                log_spreads += [np.log(spread)] * (not self._held)
                raws.append((values - values.mean()) * np.sqrt(spread**-2 + precision))
        return {
            "trait_mean": np.array(means),
            "trait_log_spread": np.array(log_spreads),
            "trait_raw": np.concatenate(raws),
        }

    def prior_draws(self, drawn: Variables, shape: Shape, rng: np.random.Generator) -> Variables:
        mean, sd, log_spread, width = self._prior.T
        centre = rng.normal(mean, sd, (*shape, len(mean)))
        spread = rng.lognormal(log_spread, width, centre.shape) * (self._sizes > 1)
        each = rng.normal(centre.repeat(self._sizes, -1), spread.repeat(self._sizes, -1))
        return {"trait": each, "trait_centre": centre, "trait_spread": spread}

    def labelled(self, variables: Variables, posterior: xr.Dataset) -> xr.Dataset:
        found: dict[str, Any] = {}
        coords: dict[str, Any] = {}
        for population, trait, rows in self._each():
            if not trait.centre[1]:
                continue
            name, shown = population.name(trait), _SCALES[trait.scale][0]
            step = (population.step_dimension(trait),) if trait.steps else ()
            coords |= {x: list(trait.labels or range(1, trait.steps + 1)) for x in step}
            at = rows if step else rows[0]
            centre = (*DRAWS, *step), shown(variables["trait_centre"][..., at])
            if population.size(trait) == 1:
                found[name] = centre
                continue
            own = np.add.outer(np.arange(len(population.people)), self._starts[at])
            found[name] = (*DRAWS, population.dimension, *step), shown(variables["trait"][..., own])
            found[f"{name}_centre"] = centre
            found[f"{name}_spread"] = (*DRAWS, *step), variables["trait_spread"][..., at]
            coords[population.dimension] = list(population.people)
        return posterior.assign(found).assign_coords(coords)

    def identified(self, draws: Draws) -> dict[str, xr.DataArray]:
        """Only the ratios of the steps' widths count, and those of single people are not kept."""
        found = {}
        for population, trait, _ in self._each():
            name, varied = population.name(trait), population.size(trait) > 1
            if trait.steps:
                widths = draws.posterior[name + "_centre" * varied]
                found[f"{name}_share"] = widths / widths.sum(widths.dims[-1:])
            elif varied:
                found[name] = draws.posterior[name]
        return found

    def priors(self) -> dict[str, str]:
        return {p.task: "; ".join(map(Trait.in_words, p.traits)) for p in self.populations}

    def _each(self) -> Iterator[tuple[Population, Trait, np.ndarray]]:
        """With the trait's rows among Stan's."""
        for row, (population, trait, step) in enumerate(self._rows):
            if not step:
                yield population, trait, row + np.arange(trait.steps or 1)


def _earlier(population: Population, trait: Trait, step: int, draw: xr.Dataset) -> np.ndarray:
    """Each person's value in an earlier draw, which may be of any model; or else a guess."""
    guess = population.guesses.get(trait.name, np.full(len(population.people), trait.centre[0]))
    known, steps = draw.get(population.name(trait)), population.step_dimension(trait)
    if known is not None and known.sizes.get(steps, 0) == trait.steps:
        known = known.isel({steps: step}, missing_dims="ignore")
        if trait.mirrored:
            known = known * (1 - 2 * draw.get(f"{population.task}_reversed", 0))
        if known.ndim:
            known = known.reindex({population.dimension: list(population.people)})
        values = _SCALES[trait.scale][1](known.values)
        guess = np.where(np.isfinite(values), values, guess)
    return guess if population.size(trait) > 1 else guess.mean(keepdims=True)

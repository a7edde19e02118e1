"""A task is one kind of judgment other than choices, with its own link to the shared space."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import xarray as xr

from bayessim.errors import InputError
from bayessim.fitting.answer_model import AnswerModel
from bayessim.fitting.lapses import GUESSING_SHARE
from bayessim.fitting.part import Shape, Variables
from bayessim.fitting.predictor import Predictor
from bayessim.fitting.settings import Settings
from bayessim.judgments.base.judgment_base import Judgments
from bayessim.likelihoods.traits import UNNAMED, Population, Trait, Traits
from bayessim.similarity.lookup import table_positions

NEAR = 0.5  # the distance at which closeness is 1, as a share of the typical one
POWER = Trait("power", "log", (0.0, 0.7))


class SpaceDraws(Predictor):
    """What tasks need of a posterior, beyond the similarities of pairs."""

    @abstractmethod
    def anchors(self, row: int) -> np.ndarray:
        """(2, draw): log similarity at the typical distance of two stimuli, and at a near one."""

    @abstractmethod
    def places(self, row: int) -> np.ndarray:
        """(stimulus, draw, dimension): where the stimuli lie for a row, before its weights."""

    @abstractmethod
    def seen(self, stimuli: np.ndarray, row: int) -> np.ndarray:
        """(draw, stimulus, dimension): coordinates under a row's weights, with a total variance
        of 1 over the judged stimuli."""

    @abstractmethod
    def metric(self, row: int) -> tuple[np.ndarray, np.ndarray, Any]:
        """A row's weights and the typical difference of two stimuli, both as (draw, dimension);
        and rho."""

    @abstractmethod
    def kernel_at(self, distance: np.ndarray) -> np.ndarray:
        """Log similarity at distances as (..., draw), with any smoothing."""

    @abstractmethod
    def with_people_shuffled(self, rng: np.random.Generator) -> Self:
        """Each participant has the weights of a random one of their group, and the group itself,
        under which boards may be seen, has its members' mean."""


@dataclass(frozen=True)
class Judge:
    """One person under one row of weights, with their observations and their traits' draws."""

    row: int
    observations: np.ndarray
    traits: Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Route:
    """A way in which a chain can take each suspect for a guesser; see guessing.stan."""

    priors: Sequence[Mapping[str, tuple[Any, float]]]  # as from `Task.guesser`; or means by step
    blind_log_likelihood: np.ndarray | None = None
    share: np.ndarray | float = 1.0


class Task[J: Judgments](AnswerModel):
    """The NumPy twin of a Stan part. Methods take any judgments that it `accepts`.

    The task that `leads` defines similarity where no choices do, so its power is 1. While a
    `search` for starts is on, the link is fixed, or it could turn the space inside out.
    """

    STAN_FILE: ClassVar[str]  # in stan/parts/
    ANSWER: ClassVar[str]  # what a pair's value is called
    FIXED_IN_SEARCH: ClassVar[tuple[str, ...]] = ("power", "gain")
    NANOSECONDS: ClassVar[float]  # of a gradient, for each pair, beyond its similarity
    ROUTES: ClassVar[str] = ""  # its table of blind routes in guessing.stan, if it has one
    fitted: J

    def __init__(self, name: str, fitted: J, settings: Settings, search: bool = False) -> None:
        self.name, self.fitted, self.settings, self.search = name, fitted, settings, search
        self.leads = settings["leading"] == name
        names, codes = self.people(fitted)
        people = (*names, *[UNNAMED] * bool((codes < 0).any()))
        self.person = np.where(codes < 0, len(people) - 1, codes)
        fixed = (*self.FIXED_IN_SEARCH * search, *["power"] * self.leads)
        traits = [
            replace(trait, centre=(trait.centre[0], 0.0), spread=0.0)
            if trait.name in fixed
            else replace(trait, spread=trait.spread * (len(people) > 1))
            for trait in (each.under(name, settings) for each in self.traits())
        ]
        count = float(np.median(np.bincount(self.person)))
        self.population = Population(self.name, people, traits, count, self.guesses())
        # How many may have guessed: the named people, if there is a population to set them against.
        judged = self.TELLS_GUESSING and settings["guessing"] and len(people) > 1
        self.suspects = len(fitted.participants) * judged

    @classmethod
    @abstractmethod
    def stan_data(cls, tasks: Sequence[Any], layout: Any) -> dict[str, Any]:
        """The data of its Stan file, for all of a study's parts of this kind."""

    @classmethod
    def prior_draws(
        cls,
        tasks: Sequence[Any],
        traits: Traits,
        drawn: Variables,
        shape: Shape,
        rng: np.random.Generator,
    ) -> Variables:
        """As a part's, for what its Stan file returns beside the traits."""
        return {}

    @classmethod
    def labelled(
        cls, tasks: Sequence[Any], variables: Variables, posterior: xr.Dataset
    ) -> xr.Dataset:
        return posterior

    @classmethod
    def among(cls, fitted: Sequence[Self], data: Any, name: str | None) -> Self:
        usable = [task for task in fitted if task.accepts(data)]
        if not usable:
            meanings = " or ".join(cls.meaning(task.fitted) for task in fitted)
            raise InputError(
                f"These {data.UNIT}s are of {cls.meaning(data)}, but the fitted ones were of "
                f"{meanings}. Read both with the same direction and scale."
            )
        if len(usable) == 1:
            return usable[0]
        for found in (
            [task for task in usable if task.fitted.fingerprint == data.fingerprint],
            [task for task in usable if cls.meaning(task.fitted) == cls.meaning(data)],
            [task for task in usable if task.name == name],
        ):
            if len(found) == 1:
                return found[0]
        raise InputError(
            f"These {data.UNIT}s could belong to any of the fit's {len(usable)} sets of them. "
            "State their scale, or give a list with one for each set, in the order of the fit."
        )

    @classmethod
    def meaning(cls, data: Any) -> str:
        """What tells one set of this kind from another."""
        return data.KIND

    @staticmethod
    def people(data: Any) -> tuple[tuple[str, ...], np.ndarray]:
        """Those who have traits of their own, and each observation's code into them."""
        return data.participants, data.participant

    @property
    def nanoseconds(self) -> float:
        size = (self.fitted.shown >= 0).sum(axis=1)
        return self.NANOSECONDS * float((size * (size - 1) / 2).sum())

    @abstractmethod
    def traits(self) -> Sequence[Trait]: ...

    def guesses(self) -> dict[str, np.ndarray]:
        """First values of some traits for each person, on the scale of their prior."""
        return {}

    def after_search(self, draw: xr.Dataset, z: np.ndarray, stimuli: Sequence[str]) -> xr.Dataset:
        """The traits to go on from, where a search ended at these coordinates of `stimuli`."""
        return draw

    def guesser(self, observations: np.ndarray) -> dict[str, tuple[float, float]]:
        """For somebody who guessed these, the mean and sd of each trait that is then not the
        population's, on the scale of its prior."""
        return {}

    @cached_property
    def guessers(self) -> list[dict[str, tuple[float, float]]]:
        return [self.guesser(own) for own in runs(self.person)[: self.suspects]]

    def routes(self) -> list[Route]:
        """At most one is blind."""
        return [Route(self.guessers)]

    def routed_people(self) -> np.ndarray:
        """The person of each of its rows in the table `ROUTES`."""
        return self.person

    def with_blind_traits(
        self, posterior: xr.Dataset, guessing: np.ndarray, rng: np.random.Generator
    ) -> xr.Dataset:
        """With draws of what a blind route sums out, wherever somebody guesses."""
        return posterior

    def accepts(self, data: Any) -> bool:
        return True

    @abstractmethod
    def expected(self, space: SpaceDraws, data: J) -> np.ndarray:
        """The mean over the draws of the value of each of `pairs(data)`."""

    @abstractmethod
    def statistics(self, data: J) -> dict[str, float]:
        """What a predictive check compares."""

    @abstractmethod
    def sentence(self) -> str:
        """For the methods section of a paper."""

    def traits_of(
        self, space: SpaceDraws, person: str | None, rng: np.random.Generator | None = None
    ) -> dict[str, np.ndarray]:
        """With `guessing`, if the model allows for that: whether they do in each draw."""
        own, people = self.population.values(space, person, rng), self.population.people
        if not self.suspects or GUESSING_SHARE not in space.posterior:
            return own
        if person in people:
            return own | {
                "guessing": space.flat(f"{self.name}_guessing")[:, people.index(person)] > 0
            }
        guessing = (rng.random(space.n_draws) if rng else 1) < space.flat(GUESSING_SHARE)
        by_count = np.argsort(np.bincount(self.person)[: self.suspects])
        priors = self.guessers[by_count[self.suspects // 2]]
        for trait in self.population.traits:
            if rng and trait.name in priors:
                drawn = trait.shown(rng.normal(*priors[trait.name], own[trait.name].shape))
                own[trait.name] = np.where(guessing, drawn.T, own[trait.name].T).T
        return own | {"guessing": guessing}

    def judges(
        self,
        space: SpaceDraws,
        data: J,
        rng: np.random.Generator | None = None,
        typical: bool = False,
    ) -> Iterator[Judge]:
        """New people are seeded, so that predictions repeat. A point estimate's are `typical`."""
        if rng is None and space.n_draws > 1 and not typical:
            rng = np.random.default_rng(0)
        row, (names, codes) = space.attention_rows(data), self.people(data)
        for own in runs(row, codes):
            traits = self.traits_of(space, (*names, UNNAMED)[codes[own[0]]], rng)
            yield Judge(int(row[own[0]]), own, traits)


def runs(*keys: np.ndarray) -> list[np.ndarray]:
    """The positions of each combination of keys."""
    order = np.lexsort(keys[::-1])
    changes = np.flatnonzero(np.diff(np.stack(keys)[:, order]).any(axis=0)) + 1
    return np.split(order, changes) if len(order) else []


def positions_in(space: SpaceDraws, data: Judgments) -> np.ndarray:
    """`data.shown` as positions among the posterior's stimuli; its pads mean nothing."""
    return table_positions(data, space.stimuli, "stimulus")[data.shown]

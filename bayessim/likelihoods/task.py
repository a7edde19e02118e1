"""A task is one kind of judgment other than choices, with its own link to the shared space."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from bayessim.fitting.predictor import Predictor
from bayessim.judgments.base.judgment_base import Judgments
from bayessim.likelihoods.traits import UNNAMED, Population, Trait
from bayessim.similarity.lookup import table_positions

NEAR = 0.5  # the distance at which closeness is 1, as a share of the typical one
POWER = Trait("power", "log", (0.0, 0.7))


class SpaceDraws(Predictor):
    """What tasks need of a posterior, beyond the similarities of pairs."""

    @abstractmethod
    def anchors(self, row: int) -> np.ndarray:
        """(2, draw): log similarity at the typical distance of two stimuli, and at a near one."""

    @abstractmethod
    def seen(self, stimuli: np.ndarray, row: int) -> np.ndarray:
        """(draw, stimulus, dimension): coordinates under a row's weights, with a total variance
        of 1 over the judged stimuli."""

    @abstractmethod
    def with_people_shuffled(self, rng: np.random.Generator) -> Self:
        """Each participant has the weights of a random one of their group, and the group itself,
        under which boards may be seen, has its members' mean."""


class Pairs(NamedTuple):
    """The pairs that some judgments speak of, as codes into their own stimuli, with what was
    answered: a rating, a distance on the board, or 1 for a pair in one pile."""

    observation: np.ndarray
    first: np.ndarray
    second: np.ndarray
    value: np.ndarray


@dataclass(frozen=True)
class Judge:
    """One person under one row of weights, with their observations and their traits' draws."""

    row: int
    observations: np.ndarray
    traits: Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Setting:
    """How a task stands in its model.

    The task that `leads` defines similarity where no choices do, so its power is 1. While a
    `search` for starts is on, the link is fixed, or it could turn the space inside out.
    """

    name: str
    leads: bool = False
    lapses: bool = True
    search: bool = False


class Task[J: Judgments](ABC):
    """The NumPy twin of a Stan part. Methods take any judgments that it `accepts`."""

    ANSWER: ClassVar[str]  # what a pair's value is called
    FIXED_IN_SEARCH: ClassVar[tuple[str, ...]] = ("power", "gain")
    NANOSECONDS: ClassVar[float]  # of a gradient, for each pair, beyond its similarity

    def __init__(self, fitted: J, setting: Setting) -> None:
        self.fitted, self.name, self.setting = fitted, setting.name, setting
        unnamed = fitted.participant < 0
        people = (*fitted.participants, *[UNNAMED] * bool(unnamed.any()))
        self.person = np.where(unnamed, len(people) - 1, fitted.participant)
        fixed = (*self.FIXED_IN_SEARCH * setting.search, *["power"] * setting.leads)
        traits = [
            replace(trait, centre=(trait.centre[0], 0.0), spread=0.0)
            if trait.name in fixed
            else replace(trait, spread=trait.spread * (len(people) > 1))
            for trait in self.traits()
        ]
        count = float(np.median(np.bincount(self.person)))
        self.population = Population(self.name, people, traits, count, self.guesses())

    @abstractmethod
    def traits(self) -> Sequence[Trait]: ...

    def guesses(self) -> dict[str, np.ndarray]:
        """First values of some traits for each person, on the scale of their prior."""
        return {}

    def accepts(self, data: Any) -> bool:
        return type(data) is type(self.fitted)

    @property
    def sign(self) -> int:
        """1 if a pair's value rises with similarity, and otherwise -1."""
        return 1

    @abstractmethod
    def pairs(self, data: J) -> Pairs: ...

    @abstractmethod
    def log_likelihood_chunks(
        self, space: SpaceDraws, data: J
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """(observations, log-likelihood as (observation, draw)), in no fixed order."""

    @abstractmethod
    def expected(self, space: SpaceDraws, data: J) -> np.ndarray:
        """The mean over the draws of the value of each of `pairs(data)`."""

    @abstractmethod
    def simulated(self, space: SpaceDraws, data: J, rng: np.random.Generator) -> J:
        """Other answers to the same displays, under the first draw."""

    @abstractmethod
    def statistics(self, data: J) -> dict[str, float]:
        """What a predictive check compares."""

    @abstractmethod
    def sentence(self) -> str:
        """For the methods section of a paper."""

    def notes(self, space: SpaceDraws) -> list[str]:
        """What the verdict should say of these answers."""
        return []

    def traits_of(
        self, space: SpaceDraws, person: str | None, rng: np.random.Generator | None = None
    ) -> dict[str, np.ndarray]:
        return self.population.values(space, person, rng)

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
        row, names = space.attention_rows(data), (*data.participants, UNNAMED)
        for own in runs(row, data.participant):
            traits = self.traits_of(space, names[data.participant[own[0]]], rng)
            yield Judge(int(row[own[0]]), own, traits)


def runs(*keys: np.ndarray) -> list[np.ndarray]:
    """The positions of each combination of keys."""
    order = np.lexsort(keys[::-1])
    changes = np.flatnonzero(np.diff(np.stack(keys)[:, order]).any(axis=0)) + 1
    return np.split(order, changes) if len(order) else []


def positions_in(space: SpaceDraws, data: Judgments) -> np.ndarray:
    """`data.shown` as positions among the posterior's stimuli; its pads mean nothing."""
    return table_positions(data, space.stimuli, "stimulus")[data.shown]

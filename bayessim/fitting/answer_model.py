"""What a fit asks of each kind of judgment. bayessim/likelihoods holds one subclass for each."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pkgutil import resolve_name
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
import xarray as xr

from bayessim.errors import InputError
from bayessim.fitting.settings import Setting, Settings
from bayessim.judgments.kinds import Kind
from bayessim.judgments.mixed import in_words


class Pairs(NamedTuple):
    """The pairs that some judgments speak of, as codes into their own stimuli, with what was
    answered: a rating, a distance on the board, or 1 for a pair in one pile."""

    observation: np.ndarray
    first: np.ndarray
    second: np.ndarray
    value: np.ndarray


class AnswerModel(ABC):
    """How one part of a study follows from similarity. `space` is always the fit's predictor, and
    `data` any judgments that it `accepts`."""

    # Of a study's kinds, the one of the lowest rank says what a distance means as a similarity.
    RANK: ClassVar[float]
    TELLS_KERNEL: ClassVar[bool] = True  # how similarity falls with distance
    TELLS_FLOOR: ClassVar[bool] = False  # elsewhere an offset absorbs the kernel's floor
    TELLS_SIZE: ClassVar[bool] = True  # well enough that an optimum does not shrink the space
    TELLS_GUESSING: ClassVar[bool] = False  # whether its people may be guessers; see guessing.py
    HIDES_SENSITIVITY: ClassVar[bool] = False  # a trait of its own does nearly the same job
    POOLS_PAIRS: ClassVar[bool] = False  # an answer speaks of several pairs at once; see `beside`
    NEEDS_EUCLIDEAN: ClassVar[bool] = False
    # People's weights are then too extreme for a normal population, or for spare axes.
    EXTREME_WEIGHTS: ClassVar[bool] = False
    MOST_FIRST_AXES: ClassVar[int] = 32  # where it leads

    name: str  # of the part
    fitted: Any

    @classmethod
    def resolve(cls, name: str, data: Any, lapse: bool | None) -> dict[str, Setting]:
        """Its own settings, given the user's `lapse`."""
        return {}

    @classmethod
    def resolve_link(
        cls, name: str, data: Any, options: Any, settings: Settings
    ) -> dict[str, Setting]:
        """Further ones, which follow from the model's `options` and all its other `settings`."""
        return {}

    @classmethod
    def why_pooled(cls, data: Any, alone: bool) -> str:
        """Why, by default, these are seen under their group's weights and not their maker's."""
        return ""

    @classmethod
    def unfitted(cls, data: Any) -> Self:
        """For predicting a kind that the fit did not see."""
        raise InputError(
            f"This fit saw no {data.UNIT}s, so it does not know how they follow from similarity. "
            f"Fit some with the rest, as in model.fit([trials, {data.KIND}])."
        )

    @classmethod
    def among(cls, fitted: Sequence[Self], data: Any, name: str | None) -> Self:
        """Which of a fit's parts of this kind predicts `data`. `name` is theirs in a mix."""
        return fitted[0]

    @property
    def sign(self) -> int:
        """1 if a pair's value rises with similarity, and otherwise -1."""
        return 1

    @abstractmethod
    def pairs(self, data: Any) -> Pairs: ...

    @abstractmethod
    def log_likelihood_chunks(
        self, space: Any, data: Any
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """(observations, log-likelihood as (observation, draw)), in no fixed order."""

    @abstractmethod
    def simulated(self, space: Any, data: Any, rng: np.random.Generator) -> Any:
        """Other answers to the same displays, under the first draw."""

    @abstractmethod
    def score_table(self, space: Any, data: Any) -> pd.DataFrame:
        """A row for each type of trial, and perhaps one for "all"."""

    @abstractmethod
    def participant_table(self, space: Any, probability: float) -> pd.DataFrame: ...

    @abstractmethod
    def predictive_table(
        self, space: Any, probability: float, seed: int | None
    ) -> pd.DataFrame: ...

    @abstractmethod
    def finds_structure(self, space: Any, total: np.ndarray | None) -> bool:
        """`total` is the part's log-likelihood as (chain, draw), if the sampler recorded that."""

    def beside(self, data: Any, closeness: pd.Series, stimuli: Sequence[str]) -> pd.DataFrame:
        """If it `POOLS_PAIRS`, two columns that rise together if another kind has the same space.
        `closeness` is that kind's, for pairs of positions in `stimuli` with the lower first."""
        raise NotImplementedError

    def predicted(self, space: Any, data: Any) -> Any:
        """What `fit.predict` gives."""
        raise unpredicted(data)

    def answer_groups(self, space: Any, seed: int | None) -> dict[str, xr.Dataset]:
        """The real and the simulated answers, as ArviZ's predictive checks take them."""
        raise not_for_arviz(self.fitted)

    def unanswered(self, source: Any) -> Any:
        """Displays of this kind, if `source` lists some that need this part's scale; or None."""
        return None

    def notes(self, space: Any) -> list[str]:
        """What the verdict should say of these answers."""
        return []


def answer_model_of(kind: Kind) -> type[AnswerModel]:
    return resolve_name(kind.likelihood)


def unpredicted(design: Any) -> InputError:
    return InputError(
        "Answers are predicted for judgments other than choices, one kind at a time, and not for "
        f"{in_words(design)}. For choices, use log_predictive()."
    )


def not_for_arviz(study: Any) -> InputError:
    return InputError(
        "ArviZ's checks need one number for each answer, all on one scale, which "
        f"{in_words(study)} do not give. Use predictive_check() or simulate()."
    )

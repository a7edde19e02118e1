"""The parts and the predictor of a category model whose space is given."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayessim.backend.source import Source
from bayessim.fitting.labelled import Draws
from bayessim.fitting.lapses import Lapses
from bayessim.fitting.part import Part, Start
from bayessim.fitting.predictor import Predictor
from bayessim.fitting.settings import Settings
from bayessim.fitting.specification import Specification
from bayessim.judgments import Categorisations
from bayessim.likelihoods.category_task import CategoryTask
from bayessim.likelihoods.guessing import Guessing
from bayessim.likelihoods.stan_tables import Layout
from bayessim.likelihoods.traits import Traits
from bayessim.posterior.verdict import Advice


class GivenSpace(Part[Start, Draws]):
    stan_files = ("given_space",)

    def sentences(self) -> list[str]:
        return [
            "The stimuli's coordinates were draws from the posterior of an earlier fit. The "
            "category model was sampled under each draw in turn, so its answers did not change "
            "the space (a cut posterior)."
        ]


class Answers(Part[Start, Draws]):
    """It stands where an embedding has its `Tasks`."""

    stan_files = (CategoryTask.STAN_FILE,)

    def __init__(self, task: CategoryTask, traits: Traits) -> None:
        self.each, self.traits = [task], traits

    def sentences(self) -> list[str]:
        return [task.sentence() for task in self.each]


class CategorySpecification(Specification[Start, Draws]):
    trials: Categorisations
    source = Source(("given_space", "traits", CategoryTask.STAN_FILE, *Guessing.stan_files))
    advice = Advice("fewer parameters.", "attention=False.", "attention=False.")

    def __init__(self, trials: Categorisations, settings: Settings) -> None:
        self.trials, self.settings = trials, settings
        self.task = CategoryTask(trials.KIND, trials, settings)
        self.traits = Traits([self.task.population], held=False)
        self.lapses = Lapses(trials, settings)
        self.answer_models = [self.task]
        answers: Any = Answers(self.task, self.traits)
        on = settings["guessing"]
        self.guessing = [Guessing(settings, self.lapses, None, answers)] if on else []
        self.parts = [GivenSpace(), self.traits, answers, *self.guessing]

    def data_for(self, stimuli: tuple[str, ...]) -> dict[str, Any]:
        """All but the draw of the space: `z_raw` and `rho`."""
        rows = {self.task.name: np.zeros(len(self.trials), int)}
        layout = Layout(stimuli, rows, np.zeros(1, int), self.traits)
        sizes = {"N": len(stimuli), "D": self.settings["dimensions"], "n_rows": 1}
        sizes |= {"n_sorts": 0, "n_rating_people": 0}
        return self.data | sizes | self.task.stan_data([self.task], layout)

    def random_inits(self, count: int, rng: np.random.Generator) -> list[dict[str, Any]]:
        """A start for each chain, from the prior of people who attend. Those who plainly do not
        start as guessers, since a chain that explains them in another way seldom gets there."""
        traits = self.traits.prior_draws({}, (1, count), rng)
        drawn = self.traits.labelled(traits, xr.Dataset()).isel(chain=0)
        for person in _unlike_the_rest(self.trials) if self.task.suspects else ():
            for name, prior in self.task.guessers[person].items():
                own = drawn[f"{self.task.name}_{name}"].values[:, person]
                own[:] = rng.lognormal(*prior, own.shape)
        return [self.init(Start(draw=drawn.isel(draw=i))) for i in range(count)]

    def placed(self, variables: Any, spaces: xr.Dataset) -> xr.Dataset:
        """Stan's draws, labelled, beside `spaces`, of which each serves a run of equal length."""
        posterior = self.labelled(variables)
        each = posterior.sizes["draw"] // spaces.sizes["draw"]
        spaces = spaces.isel(draw=np.arange(posterior.sizes["draw"]) // each)
        return posterior.merge(spaces.expand_dims(chain=posterior.sizes["chain"]).copy(deep=True))


def _unlike_the_rest(data: Categorisations) -> np.ndarray:
    """The participants whose answers do not go with the others', where most people's clearly do."""
    cell = pd.factorize(data.lesson * len(data.stimuli) + data.shown[:, 0])[0]
    response, found = np.eye(len(data.categories))[data.category[:, 0]], []
    totals = pd.DataFrame(response).groupby(cell).sum().to_numpy()
    for person in range(len(data.participants)):
        own = data.participant == person
        mine = pd.DataFrame(response[own]).groupby(cell[own]).transform("sum").to_numpy()
        others = totals[cell[own]] - mine
        others /= others.sum(axis=1, keepdims=True).clip(min=1)
        gain = ((others - others.mean(axis=0)) * (response[own] - response[own].mean(axis=0))).sum(
            1
        )
        found.append((gain.mean(), gain.std() / np.sqrt(len(gain))))
    mean, error = np.transpose(found)
    return np.flatnonzero((mean <= 3 * error) & (mean + 3 * error < np.median(mean) / 2))


class CategoryPredictor(Predictor):
    specification: CategorySpecification
    groups_differ = False

    def attention_rows(self, displays: Any) -> np.ndarray:
        return np.zeros(len(displays), dtype=int)

    def places(self, row: int) -> np.ndarray:
        """As that of `SpaceDraws`."""
        return self.flat("z").swapaxes(0, 1)

    def metric(self, row: int) -> tuple[np.ndarray, np.ndarray, Any]:
        """As that of `SpaceDraws`."""
        rho = self.flat("rho") if "rho" in self.posterior else self.specification.settings["rho"]
        return np.ones_like(self._typical_gap), self._typical_gap, rho

    def _log_similarity(self, first: np.ndarray, second: np.ndarray, row: np.ndarray) -> np.ndarray:
        """As the typical person has it in the category task."""
        task, z = self.specification.task, self.flat("z").swapaxes(0, 1)
        space: Any = self
        return -task.distances(space, 0, task.traits_of(space, None), z[first] - z[second])

    @cached_property
    def _typical_gap(self) -> np.ndarray:
        return np.sqrt(2 * self.flat("z").var(axis=1, ddof=1))

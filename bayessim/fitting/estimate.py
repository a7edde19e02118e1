"""What any fitted model can do, with or without uncertainty: predict and simulate."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar, Protocol

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import logsumexp

from bayessim.errors import InputError
from bayessim.fitting import predictive_checks, tree
from bayessim.fitting.predictor import Predictor
from bayessim.fitting.specification import Specification
from bayessim.judgments import read_study
from bayessim.judgments.mixed import Design, Study, choices_in
from bayessim.trials import Trials, read_displays, read_trials


class FittedModel(Protocol):
    """What an estimate needs of the model that made it."""

    family: ClassVar[str]

    def specify(self, trials: Design, sizes: Mapping[Any, int] | None = None) -> Specification: ...

    def describe_priors(self, trials: Any) -> dict[str, str]: ...

    def extend(self, fit: Any, draws: int) -> Any: ...

    def to_dict(self) -> dict[str, Any]: ...


class Estimate:
    """Parameter values with the model and the trials that gave them.

    Attributes:
        idata: An `xarray.DataTree` that ArviZ accepts as it is.
        specification: The model's parts, as they apply to these trials.
        info: The seed, the settings and the package versions that were used.
    """

    predictor_class: type[Predictor]

    def __init__(
        self, model: FittedModel, trials: Any, idata: xr.DataTree, info: Mapping[str, Any]
    ) -> None:
        self.model = model
        self.trials: Study = trials
        posterior = tree.labelled_posterior(idata)
        self.specification = model.specify(trials, posterior.sizes)
        self.idata = tree.for_arviz(idata, self.specification.placeholders(posterior))
        self.info = dict(info)
        self._mean_similarity: dict[tuple[int, bool], np.ndarray] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.model, self.trials, self.idata, self.info)  # without the caches

    @property
    def posterior(self) -> xr.Dataset:
        return tree.labelled_posterior(self.idata)

    @cached_property
    def predictor(self) -> Predictor:
        """The array-level maths behind the methods here."""
        return self._sampled

    @cached_property
    def _sampled(self) -> Predictor:
        """Of the sampled draws alone, without any stimuli that a subclass derives from them."""
        return self.predictor_class(self.posterior, self.specification)

    @property
    def stimuli(self) -> tuple[str, ...]:
        return self.predictor.stimuli

    @property
    def groups(self) -> tuple[str, ...]:
        return self.predictor.groups

    def late_draws(self, count: int) -> np.ndarray:
        """Positions of draws far apart, the chains' last ones first: starts for a refit."""
        chains, draws = self.posterior.sizes["chain"], self.posterior.sizes["draw"]
        turn, chain = np.divmod(np.arange(count), chains)
        return (chain + 1) * draws - 1 - turn * (draws // -(-count // chains))

    def similarity(
        self, group: str | None = None, *, scaled: bool = False, participant: str | None = None
    ) -> xr.DataArray:
        """The posterior mean similarity, (stimulus, other): one group's, or the mean of all.

        With `participant`, it is that person's, under their own weights.

        Choices fix only ratios of similarities, so the diagonal is not 1. `scaled=True` makes it 1,
        by dividing s(a, b) by sqrt(s(a, a) * s(b, b)) in each draw.
        """
        rows = self.predictor.seen_by(participant).group_rows(group)
        keys = [(row, bool(scaled)) for row in rows.tolist()]
        for key in set(keys) - self._mean_similarity.keys():
            self._mean_similarity[key] = self.predictor.mean_similarity(*key)
        labels = list(self.stimuli)
        return xr.DataArray(
            np.mean([self._mean_similarity[key] for key in keys], axis=0),
            {"stimulus": labels, "other": labels},
            name="similarity",
        )

    def log_predictive(self, trials: Any) -> np.ndarray:
        """For each trial, the log of its answer's mean probability over the draws.

        A participant whom the fit has not seen is predicted from the population.
        """
        trials = read_study(trials)
        result = np.empty(len(trials))
        for rows, log_p in self.predictor.log_likelihood_chunks(trials):
            result[rows] = logsumexp(log_p, axis=1) - np.log(log_p.shape[1])
        return result

    def simulate(
        self, displays: Any = None, *, seed: int | None = None, draw: int | None = None
    ) -> Trials:
        """Answers to `displays`, by default the fitted trials, under one draw of the parameters.

        `draw` counts through the chains in turn; by default it is random.
        """
        displays = self._choices if displays is None else read_displays(displays)
        one, rng = self._one_draw(seed, draw, displays.participants)
        return one.simulated(displays, rng)

    def score(self, trials: Any = None) -> pd.DataFrame:
        """Loss and accuracy by trial type, beside chance and the agreement between people.

        Accuracy is how often the first selection is the likeliest one. `agreement` is how often
        two people made the same first selection from the same display, where displays repeat.
        By default the fitted trials are scored, which flatters the model: pass held-out ones.
        """
        trials = self._choices if trials is None else read_trials(trials)
        return predictive_checks.score_table(self.predictor, trials, self.log_predictive(trials))

    @property
    def _choices(self) -> Trials:
        """For methods that a subclass replaces if its fits can hold other judgments."""
        return choices_in(self.trials)

    def _one_draw(
        self, seed: int | None, draw: int | None, participants: tuple[str, ...]
    ) -> tuple[Any, np.random.Generator]:
        rng, count = np.random.default_rng(seed), self.predictor.n_draws
        if draw is not None and not 0 <= draw < count:
            raise InputError(f"draw is {draw!r}. Give a number from 0 to {count - 1}.")
        one = self.predictor.take(np.array([rng.integers(count) if draw is None else draw]))
        return one.with_newcomers(participants, rng), rng

"""What any fitted model can do, with or without uncertainty: predict and simulate."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar, Protocol

import numpy as np
import pandas as pd
import xarray as xr

from bayessim.errors import InputError, warn
from bayessim.fitting import tree
from bayessim.fitting.answer_model import unpredicted
from bayessim.fitting.named_priors import prior_table
from bayessim.fitting.predictor import Predictor
from bayessim.fitting.settings import Settings
from bayessim.fitting.specification import Specification
from bayessim.judgments import read_study
from bayessim.judgments.any_kind import read_design
from bayessim.judgments.mixed import Design, Mixed, Study, choices_in, in_words

NO_CHOICES = (
    "This fit saw no choices, so it takes them to be in proportion to its similarities as they "
    "stand. Real choices may be sharper or noisier. To learn that, fit some with the rest."
)


class FittedModel(Protocol):
    """What an estimate needs of the model that made it."""

    family: ClassVar[str]

    def resolve(self, trials: Design) -> Settings: ...

    def resized(self, settings: Settings, sizes: Mapping[Any, int]) -> Settings: ...

    def specify(self, trials: Design, settings: Settings | None = None) -> Specification: ...

    def only_for(self, trials: Design) -> Any: ...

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
        self,
        model: FittedModel,
        trials: Any,
        idata: xr.DataTree,
        info: Mapping[str, Any],
        settings: Settings | None = None,
    ) -> None:
        """`settings` are those under which the draws were made; by default, today's."""
        self.model = model
        self.trials: Study = trials
        posterior = tree.labelled_posterior(idata)
        settings = settings or model.resized(model.resolve(trials), posterior.sizes)
        self.specification = model.specify(trials, settings)
        self.idata = tree.for_arviz(idata, self.specification.placeholders(posterior))
        self.info = dict(info)
        self._mean_similarity: dict[tuple[int, bool], np.ndarray] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the caches."""
        settings = self.specification.settings
        return type(self), (self.model, self.trials, self.idata, self.info, settings)

    def settings(self) -> pd.DataFrame:
        """The `value` of every setting that was used, with the `reason` for it."""
        return self.specification.settings.table()

    def list_priors(self) -> pd.DataFrame:
        """Each `prior` that was used, by its name in `priors=`, and what it is `of`."""
        named, saved = self.specification.named_priors, self.specification.settings
        # A fit of an earlier version may have had another prior in the place of one of today's.
        return prior_table({k: x for k, x in named.items() if x.argument or x.row in saved})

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

    def sampled_draws(self, draws: np.ndarray) -> xr.Dataset:
        """These draws of the posterior, counted chain by chain, as one chain."""
        return self._sampled.take(draws).posterior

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

    def predict(self, judgments: Any = None) -> Any:
        """The expected answers, by default to what was fitted. Any real answers are ignored.

        For ratings or a matrix, they are an array with a value for each row, on the scale given. A
        DataFrame of pairs, with `item1` and `item2`, stands for ratings. For arrangements and
        sorts, they are a table with a row for each pair of each set.
        """
        design = self.trials if judgments is None else self._design(judgments, answered=True)
        (_, model, part, _), *others = self.specification.matched(design)
        if others:
            raise unpredicted(design)
        return model.predicted(self.predictor, part)

    def log_predictive(self, trials: Any) -> np.ndarray:
        """For each observation, the log of its answer's mean probability over the draws.

        An observation is a trial, a rating, a cell, a board or a sort, and a list gives one kind
        after another. A participant whom the fit has not seen is predicted from the population.
        """
        study = read_study(trials, join=False)
        self.warn_of_choices(study)
        return self.predictor.log_predictive(study)

    def simulate(
        self, displays: Any = None, *, seed: int | None = None, draw: int | None = None
    ) -> Any:
        """Answers to `displays`, by default what was fitted, under one draw of the parameters.

        They may be of any kind, or a DataFrame of pairs to rate. `draw` counts through the chains
        in turn; by default it is random.
        """
        design = self.trials if displays is None else self._design(displays)
        self.warn_of_choices(design)
        one, rng = self._one_draw(seed, draw, design.participants)
        parts = {
            name: model.simulated(one, part, rng)
            for name, model, part, _ in self.specification.matched(design)
        }
        return Mixed(parts) if isinstance(design, Mixed) else parts.popitem()[1]

    def score(self, trials: Any = None) -> pd.DataFrame:
        """Loss and accuracy by trial type, beside chance and the agreement between people.

        Accuracy is how often the first selection is the likeliest one. `agreement` is how often
        two people made the same first selection from the same display, where displays repeat.
        Other kinds of judgment have the `rmse` of `predict`, that of always answering the mean,
        and the `correlation` with the answers.

        By default the fitted trials are scored, which flatters the model: pass held-out ones.
        """
        study, tables = self.trials if trials is None else read_study(trials), []
        self.warn_of_choices(study)
        for _, model, part, _ in self.specification.matched(study):
            table = model.score_table(self.predictor, part)
            tables.append(table if part is study else table.drop(index="all", errors="ignore"))
        return pd.concat(tables).rename_axis("trial_type")

    def warn_of_choices(self, design: Design | None = None) -> None:
        """If the fit saw no choices, but is asked about some."""
        if choices_in(self.trials) is None and (design is None or choices_in(design)):
            warn(NO_CHOICES)

    def _design(self, source: Any, answered: bool = False) -> Design:
        listed = (model.unanswered(source) for model in self.specification.answer_models)
        found = [design for design in listed if design is not None]
        if len(found) > 1:
            raise InputError(
                f"This needs a fit of {found[0].UNIT}s on one scale, and this is of "
                f"{in_words(self.trials)}."
            )
        return found[0] if found else read_study(source) if answered else read_design(source)

    def _one_draw(
        self, seed: int | None, draw: int | None, participants: tuple[str, ...]
    ) -> tuple[Any, np.random.Generator]:
        rng, count = np.random.default_rng(seed), self.predictor.n_draws
        if draw is not None and not 0 <= draw < count:
            raise InputError(f"draw is {draw!r}. Give a number from 0 to {count - 1}.")
        one = self.predictor.take(np.array([rng.integers(count) if draw is None else draw]))
        return one.with_newcomers(participants, rng), rng

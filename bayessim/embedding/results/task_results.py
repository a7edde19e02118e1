"""What a fit's methods do with ratings, matrices, sorts and arrangements."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayessim.embedding.assembly import EmbeddingSpecification
from bayessim.embedding.results.predictor import EmbeddingPredictor
from bayessim.embedding.results.unjudged import with_unjudged
from bayessim.embedding.suited_kernel import BOARD_NOTE
from bayessim.errors import InputError, warn
from bayessim.fitting import predictive_checks, structure
from bayessim.fitting.estimate import Estimate
from bayessim.fitting.fit import Fit
from bayessim.judgments import Mixed, Ratings, read_study
from bayessim.judgments.any_kind import read_design
from bayessim.judgments.mixed import Design, choices_in, in_words, spans
from bayessim.judgments.unanswered import lists_pairs, unrated
from bayessim.likelihoods import checks, kind_agreement
from bayessim.likelihoods.pair_task import PairTask
from bayessim.likelihoods.rating_task import RatingTask
from bayessim.likelihoods.task import Task
from bayessim.likelihoods.task_part import matched
from bayessim.posterior.loo import VARIABLE, by_draw_and_trial, empty_matrix

NO_CHOICES = (
    "This fit saw no choices, so it takes them to be in proportion to its similarities as they "
    "stand. Real choices may be sharper or noisier. To learn that, fit some with the rest."
)


class TaskEstimate(Estimate):
    specification: EmbeddingSpecification
    _sampled: EmbeddingPredictor
    predictor_class = EmbeddingPredictor

    @cached_property
    def predictor(self) -> EmbeddingPredictor:
        known = self.specification.known
        return self._sampled.of(with_unjudged(self.posterior, known)) if known else self._sampled

    @property
    def tasks(self) -> list[Task]:
        """One for each kind of judgment, or scale, that was fitted beside any choices."""
        return self.specification.tasks.each if self.specification.tasks else []

    def predict(self, judgments: Any = None) -> Any:
        """The expected answers, by default to what was fitted. Any real answers are ignored.

        For ratings or a matrix, they are an array with a value for each row, on the scale given. A
        DataFrame of pairs, with `item1` and `item2`, stands for ratings. For arrangements and
        sorts, they are a table with a row for each pair of each set.
        """
        study = self.trials if judgments is None else self._design(judgments, answered=True)
        task, part = self.one_task(study)
        if isinstance(task, PairTask):
            return task.expected(self.predictor, part)
        return checks.prediction_table(task, self.predictor, part)

    def log_predictive(self, trials: Any) -> np.ndarray:
        """For each observation, the log of its answer's mean probability over the draws.

        An observation is a trial, a rating, a cell, a board or a sort, and a list gives one kind
        after another. A participant whom the fit has not seen is predicted from the population.
        """
        study = read_study(trials, join=False)
        self.warn_of_choices(study)
        return super().log_predictive(study)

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
            name: task.simulated(one, part, rng) if task else one.simulated(part, rng)
            for name, task, part, _ in matched(self.specification.tasks, design)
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
        for name, task, part, _ in matched(self.specification.tasks, study):
            if task:
                tables.append(pd.DataFrame([checks.score_row(task, self.predictor, part)], [name]))
            else:
                table = super().score(part)
                tables.append(table if part is study else table.drop(index="all"))
        return pd.concat(tables).rename_axis("trial_type")

    def one_task(self, design: Design) -> tuple[Task, Any]:
        """The task that predicts these judgments, which must be of one kind; and they."""
        (_, task, part, _), *others = matched(self.specification.tasks, design)
        if task is None or others:
            raise InputError(
                "Answers are predicted for ratings, a matrix, arrangements or sorts, one kind at a "
                f"time, and not for {in_words(design)}. For choices, use log_predictive()."
            )
        return task, part

    def rating_task(self) -> RatingTask:
        """The fit's ratings, for methods that are given pairs without a scale."""
        found = [task for task in self.tasks if isinstance(task, RatingTask)]
        if len(found) != 1:
            raise InputError(
                f"This needs a fit of ratings on one scale, and this is of {in_words(self.trials)}."
            )
        return found[0]

    def warn_of_choices(self, design: Design | None = None) -> None:
        """If the fit saw no choices, but is asked about some."""
        if not self.specification.choices and (design is None or choices_in(design)):
            warn(NO_CHOICES)

    def _design(self, source: Any, answered: bool = False) -> Design:
        if lists_pairs(source) and any(isinstance(x, Ratings) for _, x, _ in spans(self.trials)):
            fitted = self.rating_task().fitted
            return unrated(source, fitted.direction, fitted.scale)
        return read_study(source) if answered else read_design(source)


class TaskPosterior(TaskEstimate, Fit):
    def participants(self, probability: float = 0.9) -> pd.DataFrame:
        """A row for each participant: lapse rate with its interval, fit against chance, response
        time and catch trials. `better_than_chance` is 1 - loss / chance_loss.

        Other kinds of judgment have each person's traits, such as their noise. In a mix, rows are
        indexed by kind and participant.
        """
        if not self.tasks or not self.trials.participants:
            return super().participants(probability)
        tables = {
            name: checks.participant_table(task, self.predictor, probability)
            if task
            else predictive_checks.participant_table(self.predictor, part, probability)
            for name, task, part, _ in matched(self.specification.tasks, self.trials)
            if part.participants
        }
        mixed = isinstance(self.trials, Mixed)
        return pd.concat(tables, names=["kind"]) if mixed else tables.popitem()[1]

    def predictive_check(self, probability: float = 0.9, seed: int | None = 0) -> pd.DataFrame:
        return pd.concat(
            checks.predictive_table(task, self.predictor, probability, seed)
            if task
            else predictive_checks.predictive_table(self.predictor, part, probability, seed)
            for _, task, part, _ in matched(self.specification.tasks, self.trials)
        )

    def kind_agreement(self, probability: float = 0.9) -> pd.DataFrame:
        """Whether each two kinds of judgment in a mix measure one space.

        `observed` is the rank correlation of their raw answers, over the `pairs` that both judged.
        `simulated` is what the shared space would give, with its interval. They `disagree` if the
        first is clearly lower.
        """
        return kind_agreement.agreement_table(self._kind_correlations, probability)

    def add_posterior_predictive(self, seed: int | None = 0) -> xr.DataTree:
        """Put the real answers and each draw's simulated ones into `idata`, and return `idata`.

        A choice is given as the rank of the first selection among the trial's options, where 1 is
        the one that the fit finds most similar. It takes 1 byte × draws × trials. A rating or a
        cell is given as its value, and takes 4.
        """
        if not self.tasks:
            return super().add_posterior_predictive(seed)
        task = self.tasks[0]
        if isinstance(self.trials, Mixed) or not isinstance(task, PairTask):
            raise InputError(
                f"ArviZ's checks need one number for each answer, all on one scale, which "
                f"{in_words(self.trials)} do not give. Use predictive_check() or simulate()."
            )
        likelihood, data = self.predictor.likelihood(self.trials), task.fitted
        values = empty_matrix(likelihood, np.float32, "simulated answers", "predictive_check()")
        for rows, drawn in task.drawn(self.predictor, data, np.random.default_rng(seed)):
            values[:, rows] = drawn.T
        trial = {"trial": np.arange(len(data))}
        self.idata["observed_data"] = xr.Dataset({VARIABLE: ("trial", data.value)}, trial)
        self.idata["posterior_predictive"] = by_draw_and_trial(likelihood, values)
        return self.idata

    def warn(self) -> None:
        super().warn()
        if message := self._disagreement():
            warn(message)

    def notes(self) -> list[str]:
        boards = [BOARD_NOTE] * (self.specification.lead == "arrangements")
        own = [note for task in self.tasks for note in task.notes(self._sampled)]
        return [*super().notes(), *filter(None, [self._disagreement()]), *own, *boards]

    def _beats_guessing(self) -> bool:
        if not self.tasks:
            return super()._beats_guessing()
        if any(checks.beats_shuffling(task, self._sampled) for task in self.tasks):
            return True
        if (chosen := choices_in(self.trials)) is None:
            return False
        total = sum(x.sum(axis=0) for _, x in self._sampled.log_likelihood_chunks(chosen))
        by_chain = np.reshape(total, (self.posterior.sizes["chain"], -1))
        return structure.beats_guessing(self._sampled, chosen, by_chain)

    def _disagreement(self) -> str | None:
        if isinstance(self.trials, Mixed) and self._sampled.n_draws >= structure.LEAST_DRAWS:
            return kind_agreement.disagreement_note(self.kind_agreement())
        return None

    @cached_property
    def _kind_correlations(self) -> dict[tuple[str, str], Any]:
        if not isinstance(self.trials, Mixed) or not self.specification.tasks:
            raise InputError(
                "This fit has one kind of judgment. Fit a list of them, as in "
                "model.fit([trials, ratings])."
            )
        return kind_agreement.correlations(self.specification.tasks, self._sampled, self.trials)

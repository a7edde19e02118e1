"""What an embedding adds for judgments other than choices, and for mixes of kinds."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayessim.embedding.assembly import EmbeddingSpecification
from bayessim.embedding.results.predictor import EmbeddingPredictor
from bayessim.embedding.results.unjudged import with_unjudged
from bayessim.errors import InputError, warn
from bayessim.fitting import structure
from bayessim.fitting.answer_model import unpredicted
from bayessim.fitting.estimate import Estimate
from bayessim.fitting.fit import Fit
from bayessim.judgments.mixed import Design, Mixed, in_words
from bayessim.likelihoods import kind_agreement
from bayessim.likelihoods.task import Task
from bayessim.posterior.intervals import summarise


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

    def rating_task(self) -> Any:
        """The fit's ratings, for methods that are given pairs without a scale."""
        found = [task for task in self.tasks if task.fitted.KIND == "ratings"]
        if len(found) != 1:
            raise InputError(
                f"This needs a fit of ratings on one scale, and this is of {in_words(self.trials)}."
            )
        return found[0]


class TaskPosterior(TaskEstimate, Fit):
    def parameters(self, probability: float = 0.9) -> pd.DataFrame:
        """Mean, standard deviation and central interval of each single-valued parameter; and of
        any response biases, task weights or asymmetries, each set with a geometric mean of 1."""
        return with_steps(super().parameters(probability), self, probability)

    def kind_agreement(self, probability: float = 0.9) -> pd.DataFrame:
        """Whether each two kinds of judgment in a mix measure one space.

        `observed` is the rank correlation of their raw answers, over the `pairs` that both judged.
        `simulated` is what the shared space would give, with its interval. They `disagree` if the
        first is clearly lower, and are `related` if it is clearly above 0.
        """
        return kind_agreement.agreement_table(self._kind_correlations, probability)

    def warn(self) -> None:
        super().warn()
        if message := self._disagreement():
            warn(message)

    def notes(self) -> list[str]:
        return [*super().notes(), *filter(None, [self._disagreement()])]

    def _disagreement(self) -> str | None:
        if isinstance(self.trials, Mixed) and self._sampled.n_draws >= structure.LEAST_DRAWS:
            return kind_agreement.disagreement_note(self.kind_agreement())
        return None

    @cached_property
    def _kind_correlations(self) -> dict[tuple[str, str], Any]:
        if not isinstance(self.trials, Mixed):
            raise InputError(
                "This fit has one kind of judgment. Fit a list of them, as in "
                "model.fit([trials, ratings])."
            )
        return kind_agreement.correlations(self._sampled, self.trials)


def one_task(fit: Estimate, design: Design) -> tuple[Task, Any]:
    """The task that predicts these judgments, which must be of one kind; and they."""
    (_, task, part, _), *others = fit.specification.matched(design)
    if others or not isinstance(task, Task):
        raise unpredicted(design)
    return task, part


def with_steps(table: pd.DataFrame, fit: Any, probability: float) -> pd.DataFrame:
    """A table of parameters, and the typical person's traits that have a value for each label.
    Where groups stand in for people, whom `participants` would list, it has theirs too."""
    columns: dict[str, np.ndarray] = {}
    for task in fit.specification.answer_models:
        for trait in task.population.traits if isinstance(task, Task) else ():
            name, people = task.population.name(trait), task.population.people
            if trait.spread and not trait.steps and not task.fitted.participants:
                own = zip(people, fit.posterior[name].values.T, strict=True)
                columns |= {f"{name}[{group}]": x.ravel() for group, x in own}
            if trait.labels:
                logs = np.log(fit.posterior.get(f"{name}_centre", fit.posterior[name]))
                logs = fit._view.turned(logs) if trait.dimension == "dimension" else logs
                logs = logs - logs.mean(trait.dimension) * (logs.shape[-1] > 1)
                for label, x in zip(logs[trait.dimension].values, logs.values.T, strict=True):
                    columns[f"{name}[{label}]"] = np.exp(x).ravel()
    tables = [table, summarise(pd.DataFrame(columns), probability)] if columns else [table]
    return pd.concat(tables).rename_axis("parameter")

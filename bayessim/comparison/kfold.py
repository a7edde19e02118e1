"""K-fold cross-validation of a set of models."""

import os
from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayessim.comparison.by_loo import convergence_notes
from bayessim.comparison.fold_models import for_fold
from bayessim.comparison.folds import assign_folds, holds_out_people, predictable, stimulus_folds
from bayessim.comparison.jobs import Job
from bayessim.comparison.model_sets import usable_models
from bayessim.comparison.ranking import rank
from bayessim.comparison.scheduler import Scheduler
from bayessim.errors import InputError, SamplingError, warn
from bayessim.fitting.sampled import SampledModel, usable_trials
from bayessim.judgments.mixed import Study, row_types
from bayessim.noted import listed, noted


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation:
    """Held-out scores of one or more models. Print it.

    Attributes:
        table: The ranking, as `compare` gives it, without the columns that only LOO has.
        pointwise: The log probability of each trial (row) under each model when it was held out.
        fold: Each trial's fold, from 1.
        fits: A row for each model and fold: `trials`, `loss`, `converged`, and any `error`.
        seed: The seed of the folds and the fits.
    """

    table: pd.DataFrame
    pointwise: pd.DataFrame
    fold: np.ndarray
    fits: pd.DataFrame
    trials: Study
    seed: int

    def __repr__(self) -> str:
        return repr(self.table)

    def _repr_html_(self) -> str | None:
        return self.table._repr_html_()

    def loss(self, by: str = "trial_type") -> pd.DataFrame:
        """Each model's mean held-out loss by "trial_type", "fold", "participant" or "group"."""
        trials = self.trials
        types, codes = row_types(trials)
        labels = {
            "trial_type": np.array(types)[codes],
            "fold": self.fold,
            "participant": np.array([*trials.participants, ""])[trials.participant],
            "group": np.array([*trials.groups, ""])[trials.group],
        }
        if by not in labels:
            raise InputError(f"by={by!r} is unknown. Use one of {listed(labels)}.")
        return -self.pointwise[self.table.index].groupby(labels[by]).mean().rename_axis(by)


def cross_validate(
    models: SampledModel | Mapping[str, SampledModel],
    trials: Any,
    *,
    folds: Any = 10,
    by: str = "trial",
    point: bool = False,
    seed: int | None = None,
    folder: str | os.PathLike[str] | None = None,
    executor: Executor | None = None,
    cores: int | None = None,
    progress: bool | None = None,
    **options: Any,
) -> CrossValidation:
    """Fit each model without each fold in turn, and score it on that fold.

    Args:
        models: One model, or named ones as from `model_grid`. All get the same folds.
        folds: How many; or a label for each trial, for folds of your own.
        by: "trial" gives each fold the same share of every trial type, group and participant.
            "participant" holds out whole people, and so measures how well new ones are predicted.
            "stimulus" does so with whole stimuli, for models with features.
        point: Use `point_estimate` in place of `fit`: far quicker, but it overfits sooner.
        options: Passed on to `fit` or `point_estimate`.

    `fit_models` explains the other arguments.
    """
    trials = usable_trials(trials)
    models = usable_models(models, trials)
    scheduler = Scheduler(seed, folder, executor, cores, progress)
    fold = assign_folds(trials, folds, by=by, seed=scheduler.seed)
    fitted = {k: fold != k for k in range(1, fold.max() + 1)}
    featureless = [name for name, model in models.items() if not model.places_unjudged]
    if by == "stimulus":
        of_stimulus = stimulus_folds(trials, folds, scheduler.seed)[1]
        fitted = _without_stimuli(trials, of_stimulus, featureless)
    scored = {k: predictable(trials, fold == k, x, not featureless) for k, x in fitted.items()}
    usable = np.any(list(scored.values()), axis=0)
    unseen_notes = _unseen_notes(usable)
    splits = {k: (trials[fitted[k]], trials[rows]) for k, rows in scored.items() if rows.any()}
    jobs, reduced_notes = [], []
    for name, model in models.items():
        for k, (train, test) in splits.items():
            suited, left_out = for_fold(model, train)
            jobs.append(Job(name, suited, train, scheduler.seed + k, options, test, k, point))
            if left_out:
                reduced_notes.append(
                    f"In fold {k}, {name!r} was fitted without {listed(left_out)}: the people "
                    "who remained could not show that effect."
                )
    outcomes, failures = scheduler.run(jobs)

    scores, records = {name: np.full(len(trials), np.nan) for name in models}, []
    variance = pd.Series(0.0, list(models))
    for job in jobs:
        rows = scored[job.fold or 0]
        if outcome := outcomes.get(job):
            scores[job.name][rows] = outcome.log_predictive
            variance[job.name] += outcome.mcse**2
        loss, converged = -scores[job.name][rows].mean(), outcome and outcome.converged
        records.append((job.name, job.fold, rows.sum(), loss, converged, failures.get(job)))
    fits = pd.DataFrame(records, columns=["model", "fold", "trials", "loss", "converged", "error"])
    fits = fits.astype({"converged": "boolean"}).set_index(["model", "fold"])
    pointwise = pd.DataFrame(scores).rename_axis(index="trial", columns="model")

    failed = list(dict.fromkeys(job.name for job in failures))
    if len(failed) == len(models):
        job, reason = next(iter(failures.items()))
        kept = "The finished folds are kept." if folder else "Give folder= to keep finished folds."
        raise SamplingError(f"No model finished all its folds. {kept} {job} failed with {reason}")
    table, notes = rank(
        pointwise[usable].drop(columns=failed), trials.participant[usable], variance**0.5
    )
    if not point:
        table["converged"] = fits["converged"].groupby("model").all().astype(bool)
        notes = [*convergence_notes(table, "`.fits` shows in which folds."), *notes]
    if failed:
        notes.insert(0, f"Left out, since a fold failed (see `.fits`): {listed(failed)}.")
    notes += [*_method_notes(trials, fold, by, point, options), *unseen_notes, *reduced_notes]
    if by == "stimulus":
        notes.append(
            "A fit leaves out every trial that shows a held-out stimulus, so each had about "
            f"{np.mean(list(fitted.values())):.0%} of the trials. More folds leave more. The "
            "standard errors hold for these stimuli, and are too small for others like them."
        )
    return CrossValidation(noted(table, notes), pointwise, fold, fits, trials, scheduler.seed)


def _without_stimuli(
    trials: Study, of_stimulus: np.ndarray, featureless: list[str]
) -> dict[int, np.ndarray]:
    """For each fold, the trials that show none of its stimuli."""
    if featureless:
        raise InputError(
            f"by='stimulus' asks for predictions of stimuli that were not fitted, which "
            f"{listed(featureless)} cannot make. Give every model features (--features)."
        )
    shown = np.r_[of_stimulus, 0][trials.shown]
    fitted = {k: (shown != k).all(axis=1) for k in range(1, of_stimulus.max() + 1)}
    if not all(rows.any() for rows in fitted.values()):
        raise InputError(
            "Every trial shows a stimulus of one fold, so none is left. Use more folds."
        )
    return fitted


def _unseen_notes(usable: np.ndarray) -> list[str]:
    if usable.all():
        return []
    reason = "a stimulus or a group that occurs in no other fold"
    if not usable.any():
        raise InputError(f"No trial can be scored, since each has {reason}. Use other folds.")
    note = f"{(~usable).sum():,} of {len(usable):,} trials are not scored: each has {reason}."
    warn(note)
    return [note]


def _method_notes(
    trials: Study, fold: np.ndarray, by: str, point: bool, options: Mapping[str, Any]
) -> list[str]:
    whom = "new people" if holds_out_people(trials, fold) else "new trials of the same participants"
    whom = "stimuli that nobody judged" if by == "stimulus" else whom
    notes = [
        f"{fold.max()}-fold cross-validation{' of point estimates' if point else ''}: it measures "
        f"how well {whom} are predicted."
    ]
    if options.get("start") is not None:
        notes.append(
            "Every fold started from one earlier fit. If that saw the held-out trials, chains "
            "that are too short to forget it will score too well."
        )
    return notes

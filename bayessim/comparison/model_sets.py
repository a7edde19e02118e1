"""Sets of models, and fitting them all."""

import os
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from typing import Any

from bayessim.comparison.jobs import Job
from bayessim.comparison.scheduler import Scheduler
from bayessim.embedding.embedding_model import Model
from bayessim.errors import ConvergenceWarning, InputError, warn
from bayessim.fitting.fit import Fit
from bayessim.fitting.sampled import SampledModel, usable_trials
from bayessim.judgments.mixed import Study
from bayessim.noted import listed
from bayessim.similarity.kernels import KERNELS, Kernel


def model_grid(
    kernels: str | Iterable[str | Kernel] | Mapping[str, str | Kernel] = tuple(KERNELS),
    dimensions: int | str | Iterable[int | str] = "auto",
    **settings: Any,
) -> dict[str, Model]:
    """A named `Model` for each kernel and number of dimensions, all with the other `settings`.

    Names are such as "student_t", or "student_t, D=3" where several dimensions are given.
    """
    if not isinstance(kernels, Mapping):
        kernels = {k if isinstance(k, str) else repr(k): k for k in _several(kernels)}
    counts = _several(dimensions)
    return {
        name if len(counts) == 1 else f"{name}, D={count}": Model(kernel, count, **settings)
        for name, kernel in kernels.items()
        for count in counts
    }


def fit_models(
    models: Mapping[str, SampledModel],
    trials: Any,
    *,
    seed: int | None = None,
    folder: str | os.PathLike[str] | None = None,
    executor: Executor | None = None,
    cores: int | None = None,
    progress: bool | None = None,
    **options: Any,
) -> dict[str, Fit]:
    """Fit each model to the trials, for `compare`. One that fails is left out, with a warning.

    Args:
        models: Named models, as from `model_grid`.
        seed: Every fit gets this seed, so the result does not depend on where it ran.
        folder: Keeps each fit as it finishes. The same call then fits only what is missing.
        executor: A `concurrent.futures.Executor` or a Dask client. By default, this machine.
        cores: On this machine, for all fits together: by default all. With an `executor`, for
            each fit: by default 1.
        progress: Show a bar that counts the fits. By default, in terminals and notebooks.
        options: Passed on to each model's `fit`.
    """
    trials = usable_trials(trials)
    models = usable_models(models, trials)
    scheduler = Scheduler(seed, folder, executor, cores, progress)
    jobs = [Job(name, model, trials, scheduler.seed, options) for name, model in models.items()]
    outcomes, _ = scheduler.run(jobs)
    done = [(job.name, outcomes[job]) for job in jobs if job in outcomes]
    unsettled = [name for name, outcome in done if not outcome.converged]
    if unsettled and options.get("check", True):
        warn(
            f"{listed(unsettled)} did NOT converge. See diagnose() of the fit.", ConvergenceWarning
        )
    return {name: outcome.fit for name, outcome in done if outcome.fit is not None}


def usable_models(models: Any, trials: Study) -> dict[str, SampledModel]:
    """Named models that suit these trials. A lone model is named "model"."""
    if isinstance(models, SampledModel):
        models = {"model": models}
    if not isinstance(models, Mapping) or not models:
        raise InputError(
            "Give one or more named models, such as {'a': bs.Model()} or bs.model_grid(), "
            f"not {'none' if isinstance(models, Mapping) else f'a {type(models).__name__}'}."
        )
    for name, model in models.items():
        if not isinstance(model, SampledModel):
            raise InputError(
                f"{name!r} is a {type(model).__name__}. Give a model, such as bs.Model() or "
                "fit.model."
            )
        model.specify(trials)  # refuses now what would otherwise fail hours into the grid
    return dict(models)


def _several(values: Any) -> list[Any]:
    return (
        list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    )

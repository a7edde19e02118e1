"""Roads and Mozer's search (their section 4): add dimensions until prediction stops improving."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayessim.arguments import usable_seed, whole_number
from bayessim.comparison.by_loo import compare, convergence_notes, quiet_loo
from bayessim.comparison.kfold import cross_validate
from bayessim.comparison.model_sets import fit_models
from bayessim.comparison.ranking import rank
from bayessim.embedding.embedding_model import Model
from bayessim.errors import ConvergenceWarning, InputError, warn
from bayessim.fitting.fit import Fit
from bayessim.fitting.sampled import usable_trials
from bayessim.judgments.mixed import Study
from bayessim.noted import noted
from bayessim.trials import MAX_DIMENSIONS


@dataclass(frozen=True, eq=False, repr=False)
class DimensionSearch:
    """The outcome of `search_dimensions`. Print it.

    Attributes:
        dimensions: The last number that improved on the one before.
        model: The model with that many.
        table: The ranking of each number that was tried, best first.
        fit: The fit of `model` to all the trials, if the search was by LOO.
    """

    dimensions: int
    model: Model
    table: pd.DataFrame
    fit: Fit | None

    def __repr__(self) -> str:
        return repr(self.table)

    def _repr_html_(self) -> str | None:
        return self.table._repr_html_()


def search_dimensions(
    model: Model,
    trials: Any,
    *,
    method: str = "kfold",
    min_dimensions: int = 1,
    max_dimensions: int = 10,
    seed: int | None = None,
    **options: Any,
) -> DimensionSearch:
    """Try `model` with one dimension more at a time, until the held-out loss does not fall.

    Args:
        model: Its own number of dimensions is ignored.
        method: "kfold" is the paper's: five folds of point estimates, unless `options` say
            otherwise. "loo" samples one fit for each number.
        options: Passed on to `cross_validate`, or for "loo" to `fit_models`.
    """
    if not isinstance(model, Model):
        raise InputError(f"model is a {type(model).__name__}. Give a bs.Model.")
    if method not in ("kfold", "loo"):
        raise InputError(f"method={method!r} is unknown. Use 'kfold' or 'loo'.")
    least = whole_number("min_dimensions", min_dimensions, 1, MAX_DIMENSIONS - 1)
    most = whole_number("max_dimensions", max_dimensions, least + 1, MAX_DIMENSIONS)
    trials = usable_trials(trials)
    if options.get("folder") is None:  # a folder remembers its own seed
        seed = usable_seed(seed)  # every step must have the same folds

    steps: dict[int, _Step] = {}
    chosen = least
    for count in range(least, most + 1):
        candidate = replace(model, dimensions=count, max_dimensions=None)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # raised once, below
            steps[count] = _score(candidate, trials, method, options | {"seed": seed})
        if count > least and np.nansum(steps[count].scores) <= np.nansum(steps[chosen].scores):
            break
        chosen = count

    pointwise = pd.DataFrame({count: step.scores for count, step in steps.items()}).dropna()
    names = {count: f"D={count}" for count in steps}
    own = pd.concat([step.table for step in steps.values()])
    table, notes = rank(
        pointwise.rename(columns=names), trials.participant[pointwise.index], own["mcse"]
    )
    table = table.join(own.drop(columns=table.columns))
    enough = min(count for count in steps if not table.loc[names[count], "clearly_worse"])
    summary = f"The loss stops falling after D={chosen}."
    if chosen == most:
        summary = f"The loss is still falling at D={most}. Raise max_dimensions."
        warn(summary)
    if enough < chosen:
        summary += f" D={enough} is the fewest that is not clearly worse."
    if "converged" in table:
        notes = [*convergence_notes(table, "Too few dimensions often cause that."), *notes]
    # What a table of one model says of the method holds for all of them.
    best = steps[chosen].table
    said = best.attrs["notes"][not np.all(best.get("converged", True)) :]  # after its verdict
    notes = list(dict.fromkeys([summary, *notes, *said]))
    return DimensionSearch(chosen, steps[chosen].model, noted(table, notes), steps[chosen].fit)


@dataclass(frozen=True)
class _Step:
    model: Model
    scores: np.ndarray
    table: pd.DataFrame
    fit: Fit | None


def _score(model: Model, trials: Study, method: str, options: dict[str, Any]) -> _Step:
    name = f"D={model.dimensions}"
    if method == "kfold":
        options = {"folds": 5, "point": True, **options}
        result = cross_validate({name: model}, trials, **options)
        return _Step(model, result.pointwise[name].to_numpy(), result.table, None)
    fits = fit_models({name: model}, trials, **options)
    return _Step(model, quiet_loo(fits[name]).elpd_i.values, compare(fits), fits[name])

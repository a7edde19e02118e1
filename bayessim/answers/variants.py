"""A fit under other priors or without some people: by reweighting its draws, or by a refit."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from arviz_stats.base import array_stats
from scipy.special import softmax

from bayessim.errors import ConvergenceWarning, InputError
from bayessim.fitting.exclusion import without_people
from bayessim.fitting.fit import Fit
from bayessim.fitting.rounds import to_idata
from bayessim.posterior.convergence import bulk_ess
from bayessim.similarity.priors import Prior, Uniform
from bayessim.wording import quote_some

MOST_K = 0.5  # Pareto's, up to which the weights have a variance
LEAST_SHARE, LEAST_ESS = 0.25, 200  # of the draws that the weights leave, and effective ones
REWEIGHTED, REFITTED = "reweighted", "refitted"


@dataclass(frozen=True)
class Variant:
    fit: Fit
    how: str

    @property
    def failed(self) -> bool:
        return self.how == REFITTED and not self.fit.diagnose().converged


def check_refittable(fit: Fit) -> None:
    model, saved = fit.model, fit.specification.settings
    today = model.resized(model.resolve(fit.trials), fit.posterior.sizes)
    if other := [name for name in today if today[name] != saved.get(name)]:
        raise InputError(
            f"This version gives the fit's model other settings ({quote_some(other)}), so a refit "
            "would differ in those too. Fit again, and pass that fit."
        )


def without(fit: Fit, people: list[str], options: Mapping[str, Any]) -> Variant:
    """Always a refit. Weights could not show what the draws never visit, such as a map that these
    people rule out."""
    model: Any = fit.model
    rest = without_people(fit.trials, people)
    left = model.with_priors({}).specify(rest).named_priors
    given = {name: x for name, x in (model.priors or {}).items() if name in left}
    return _refit(model.with_priors(given), rest, fit, options)


def with_priors(fit: Fit, priors: Mapping[str, Prior], options: Mapping[str, Any]) -> Variant:
    model: Any = fit.model
    model = model.with_priors({**(model.priors or {}), **priors})
    settings = model.resized(model.resolve(fit.trials), fit.posterior.sizes)
    weights = importance_weights(fit, model.specify(fit.trials, settings))
    if weights is None:
        return _refit(model, fit.trials, fit, options)
    spaced = (np.arange(len(weights)) + 0.5) / len(weights)  # systematic resampling
    picked = np.searchsorted(weights.cumsum(), spaced).clip(max=len(weights) - 1)
    idata = to_idata(posterior=fit.sampled_draws(picked))
    return Variant(type(fit)(model, fit.trials, idata, fit.info, settings), REWEIGHTED)


def importance_weights(fit: Fit, other: Any) -> np.ndarray | None:
    """For each draw, towards the priors of the `other` specification; None where unreliable."""
    old, new = ({k: x.prior for k, x in s.named_priors.items()} for s in (fit.specification, other))
    changed = [name for name in old.keys() | new.keys() if old.get(name) != new.get(name)]
    before = fit.log_priors()
    for name in changed:  # in one family, the two priors have the same support and scale
        families = {type(each.get(name)) for each in (old, new)}
        if name not in before or len(families) > 1 or Uniform in families:
            return None
    after = fit.log_priors(other)
    ratios = sum((after[name] - before[name]).values for name in before)
    if not np.isfinite(ratios).all() or np.size(ratios) < LEAST_ESS:
        return None
    if not np.ptp(ratios):
        return softmax(np.ravel(ratios))
    try:  # ArviZ negates what it is given, as for LOO
        log_weights, k = array_stats.psislw(-np.ravel(ratios), axis=-1)
    except ValueError:  # a flat tail
        return None
    weights = softmax(log_weights)
    share = 1 / (len(weights) * weights @ weights)
    enough = share >= LEAST_SHARE and share * bulk_ess(np.asarray(ratios)) >= LEAST_ESS
    return weights if k <= MOST_K and enough else None


def _refit(model: Any, trials: Any, start: Fit, options: Mapping[str, Any]) -> Variant:
    same = {"seed": start.info["seed"], "engine": start.info["engine"], "start": start}
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # the table says it
        return Variant(model.fit(trials, **same | dict(options)), REFITTED)

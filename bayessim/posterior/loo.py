"""PSIS-LOO by trial. ArviZ smooths the weights, a chunk of trials at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr
from arviz_stats import ess, loo
from arviz_stats.base import array_stats
from scipy.special import logsumexp, softmax

from bayessim.backend.machine import free_memory
from bayessim.errors import InputError
from bayessim.posterior.monte_carlo import error_of_sum

LEAST_DRAWS = 25  # a fifth of the draws form the tail, and ArviZ fits no fewer than five
VARIABLE = "answer"


@dataclass(frozen=True)
class Likelihood:
    """The pointwise log-likelihood of `n_trials` observations under a posterior's draws.

    `chunks` gives (rows, values as (row, draw)), a part at a time and in any order.
    """

    posterior: xr.Dataset
    n_trials: int
    chunks: Callable[[], Iterator[tuple[np.ndarray, np.ndarray]]]

    @property
    def n_chains(self) -> int:
        return self.posterior.sizes["chain"]

    @property
    def n_draws(self) -> int:
        return self.n_chains * self.posterior.sizes["draw"]


def psis_loo(likelihood: Likelihood) -> tuple[Any, float]:
    """What `arviz.loo` gives on the whole log-likelihood matrix, less its `log_weights`; and the
    Monte Carlo error of its elpd."""
    count = likelihood.n_draws
    if count < LEAST_DRAWS:
        raise InputError(
            f"LOO needs at least {LEAST_DRAWS} draws, and this fit has {count}. Use fit.extend()."
        )
    efficiency = _relative_efficiency(likelihood)
    elpd, pareto_k, fitted = np.empty((3, likelihood.n_trials))
    weights = np.zeros(count)
    for rows, log_p in likelihood.chunks():
        log_weights, pareto_k[rows] = _smoothed_weights(log_p, efficiency)
        elpd[rows] = logsumexp(log_weights + log_p, axis=1)
        weights += np.exp(log_weights).sum(axis=0)
        fitted[rows] = logsumexp(log_p, axis=1) - np.log(count)

    result, trial = _blank_result(count), {"trial": np.arange(likelihood.n_trials)}
    result = replace(
        result,
        elpd=float(elpd.sum()),
        se=float(np.sqrt(len(elpd) * elpd.var(ddof=1))) if len(elpd) > 1 else 0.0,
        p=float((fitted - elpd).sum()),
        n_data_points=likelihood.n_trials,
        warning=bool((pareto_k > result.good_k).any()),
        elpd_i=xr.DataArray(elpd, trial, name=VARIABLE),
        pareto_k=xr.DataArray(pareto_k, trial, name=VARIABLE),
        log_weights=None,
    )
    return result, error_of_sum(weights, likelihood.n_chains)


def count_high_k(result: Any) -> int:
    """Trials whose LOO value is unreliable. A k that could not be estimated counts too."""
    return int((~(result.pareto_k.values <= result.good_k)).sum())


def held_out_error(likelihood: Likelihood) -> float:
    """The Monte Carlo error of the summed log predictive probability."""
    weights = sum(softmax(log_p, axis=1).sum(axis=0) for _, log_p in likelihood.chunks())
    return error_of_sum(np.asarray(weights), likelihood.n_chains)


def log_likelihood(likelihood: Likelihood) -> xr.Dataset:
    """The whole matrix, as ArviZ's `log_likelihood` group."""
    values = empty_matrix(likelihood, np.float64, "log-likelihood", "loo()")
    for rows, log_p in likelihood.chunks():
        values[:, rows] = log_p.T
    return by_draw_and_trial(likelihood, values)


def empty_matrix(
    likelihood: Likelihood, dtype: type[np.number], content: str, method: str
) -> np.ndarray:
    """(draw, trial), or a refusal that names the `method` of a fit which needs no such matrix."""
    needed = np.dtype(dtype).itemsize * likelihood.n_draws * likelihood.n_trials
    if needed > (free := free_memory()):
        raise InputError(
            f"The {content} of {likelihood.n_trials:,} trials under {likelihood.n_draws:,} draws "
            f"would take {needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB are free. fit.{method} "
            "and bs.compare() work without that."
        )
    return np.empty((likelihood.n_draws, likelihood.n_trials), dtype)


def by_draw_and_trial(likelihood: Likelihood, values: np.ndarray) -> xr.Dataset:
    chain, draw = likelihood.posterior["chain"].values, likelihood.posterior["draw"].values
    return xr.Dataset(
        {VARIABLE: (("chain", "draw", "trial"), values.reshape(len(chain), len(draw), -1))},
        {"chain": chain, "draw": draw, "trial": np.arange(values.shape[1])},
    )


def _relative_efficiency(likelihood: Likelihood) -> float:
    """ArviZ's default `reff`, which every chunk must share. It sets the length of the tails."""
    if likelihood.n_chains == 1:
        return 1.0
    sizes = ess(likelihood.posterior, method="mean")
    return np.nanmean(np.hstack([x.values.ravel() for x in sizes.values()])) / likelihood.n_draws


def _smoothed_weights(log_p: np.ndarray, efficiency: float) -> tuple[np.ndarray, np.ndarray]:
    """Normalised log weights as (trial, draw), and each trial's Pareto k."""
    try:
        return array_stats.psislw(log_p, r_eff=efficiency, axis=-1)
    except ValueError:
        if len(log_p) > 1:
            weights, k = zip(
                *(_smoothed_weights(row[None], efficiency) for row in log_p), strict=True
            )
            return np.concatenate(weights), np.concatenate(k)
        if (log_p == log_p.min()).sum() < 5:
            raise
        # ArviZ refuses a flat tail, as when all options lie on a fixed floor of similarity.
        # Such weights are bounded, and need no smoothing.
        return -log_p - logsumexp(-log_p), np.zeros(1)


def _blank_result(n_draws: int) -> Any:
    """ArviZ's result for this many draws. Its constructor is not public, and has changed."""
    ramp = np.linspace(-1.1, -1, 2 * n_draws).reshape(1, n_draws, 2)
    group = xr.Dataset({VARIABLE: (("chain", "draw", "trial"), ramp)})
    return loo(xr.DataTree.from_dict({"log_likelihood": group}), pointwise=True, reff=1.0)

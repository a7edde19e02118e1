"""Held-out loss, mixing and time on real judgments, beside PsiZ."""

import re
import subprocess
import time
from argparse import Namespace
from collections.abc import Callable

import arviz as az
import numpy as np
import xarray as xr

import bayessim as bs
from analyses.benchmarks.baseline import gradient_seconds
from analyses.benchmarks.studies import fixed_split

SHORT = {"chains": 2, "draws": 200, "thin": 1}  # enough for a held-out loss


def loss(estimate, trials: bs.Trials) -> float:
    return round(-float(estimate.log_predictive(trials).mean()), 4)


def log_ratios(fit: bs.Fit, group: str | None = None) -> xr.DataArray:
    """The log similarities of 500 random pairs other than the verdict's own, less their mean."""
    first, second = np.triu_indices(len(fit.stimuli), 1)
    picked = np.random.default_rng(1).permutation(len(first))[:500]
    pairs = [(fit.stimuli[first[k]], fit.stimuli[second[k]]) for k in picked]
    draws = np.log(fit.similarity_draws(pairs, group))
    return draws - draws.mean("pair")


def described(fit: bs.Fit, test: bs.Trials) -> dict:
    draws, statistics = log_ratios(fit).to_dataset(), fit.idata["sample_stats"]
    r_hat, ess = (statistic(draws)["similarity"].values for statistic in (az.rhat, az.ess))
    verdict = fit.diagnose()
    return {
        "loss": loss(fit, test),
        "chance": round(float(np.log(test.per_row("n_outcomes")).mean()), 4),
        "loss_by_type": fit.score(test)["loss"].round(4).to_dict(),
        "sampler": fit.info["sampler"],
        "converged": verdict.converged,
        "verdict": " ".join(str(verdict).split()),
        "r_hat_worst": round(r_hat.max(), 4),
        "ess_5": round(np.quantile(ess, 0.05)),
        "ess_median": round(np.median(ess)),
        "ess_of_log_likelihood": round(verdict.table.loc["log-likelihood", "ess_bulk"]),
        "axes": fit.posterior.sizes["dimension"],
        "dimensions": fit.dimensions().count,
        "tau": round(fit.parameters().loc["tau", "mean"], 2),
        "leapfrog_steps": int(statistics["n_steps"].sum()),
    }


def timed[T](options: Namespace, work: Callable[[], T]) -> tuple[T, dict]:
    """With the baseline's gradient on the birds measured just before and after."""
    birds = bs.read_trials(options.data / "birds16.csv")
    bs.Model().point_estimate(birds[:200], starts=1)  # the build is not timed
    before, began = gradient_seconds(birds), time.perf_counter()
    result = work()
    seconds = time.perf_counter() - began
    baseline = (before + gradient_seconds(birds)) / 2
    return result, {
        "seconds": round(seconds, 1),
        "baseline_ms": round(1000 * baseline, 1),
        "baseline_gradients": round(seconds / baseline),
    }


def shared_attention(options: Namespace) -> dict:
    train, test = fixed_split(bs.read_trials(options.data / "birds16.csv"))
    fit, times = timed(options, lambda: bs.Model(attention="group").fit(train, seed=1))
    fit.save(options.fits / "birds16_group.nc")
    return described(fit, test) | times


def psiz(options: Namespace) -> dict:
    """PsiZ and the point estimate in turn. PsiZ's time is that of its training alone."""
    results = {}
    for name, dimensions in [("birds16", 3), ("birds16", 5), ("faces", 8)]:
        file = options.data / f"{name}.csv"
        command = [*options.psiz, str(file), str(dimensions)]
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        their_loss, their_seconds = map(float, re.findall(r"loss (\S+) in (\S+) s", printed)[-1])
        result = results[f"{name}, D = {dimensions}"] = {"psiz": [their_loss, their_seconds]}
        train, test = fixed_split(bs.read_trials(file))
        for label, model in {
            "default": bs.Model(),
            "same D, no people": bs.Model(dimensions=dimensions, attention=None, lapse=False),
        }.items():
            began = time.perf_counter()
            estimate = model.point_estimate(train, seed=1)
            seconds = time.perf_counter() - began
            result[label] = {
                "loss": loss(estimate, test),
                "seconds": round(seconds, 2),
                "times_faster": round(their_seconds / seconds, 1),
            }
    return results

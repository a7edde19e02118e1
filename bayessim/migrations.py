"""Bringing a saved fit of an earlier format up to today's. No other module knows of those formats.

A step restates the rules of the version that wrote the file, as tests/posterior/saved/ checks.
"""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr

from bayessim.dual_process.model import FeatureModel
from bayessim.dual_process.model.terms import ScaledFeatures
from bayessim.embedding.resolution import kernel_row
from bayessim.errors import warn
from bayessim.posterior.storage import Saved
from bayessim.similarity.priors import Gamma, LogNormal, Normal, Prior

type Values = dict[str, Any]

_REASON = "as version 0.1 of bayessim had it"
_UNSAVED_RATE = (
    "This fit was saved without the lapse rate of the trials that name no participant. They are "
    "scored as a new person's, so their log-likelihoods and LOO values are approximate."
)
_KINDS_BY_RANK = ("trials", "ratings", "matrix", "sorts", "arrangements")
# Each trait's prior for its centre, and the median of that for its spread.
_TRAITS: dict[str, dict[str, tuple[Prior, float]]] = {
    "ratings": {
        "offset": (Normal(-0.3, 0.7), 0.25),
        "gain": (Normal(0.6, 0.25), 0.15),
        "noise": (LogNormal(np.log(0.15), 0.8), 0.4),
        "lapse": (Normal(-3, 1), 1.0),
        "reversal": (Normal(-4, 1), 0.0),
        "width": (LogNormal(0, 1), 0.4),
    },
    "matrix": {
        "offset": (Normal(0, 1), 0.3),
        "gain": (LogNormal(0, 0.8), 0.3),
        "noise": (LogNormal(np.log(0.25), 0.8), 0.4),
    },
    "sorts": {"coarseness": (Normal(-1, 1.5), 0.6)},
    "arrangements": {"noise": (LogNormal(np.log(0.25), 0.8), 0.4)},
}


def migrated(saved: Saved, trials: Any) -> Saved:
    while saved.version in _STEPS:
        saved = _STEPS[saved.version](saved, trials)._replace(version=saved.version + 1)
    return saved


def _from_version_1(saved: Saved, trials: Any) -> Saved:
    """It stored the options alone, and resolved them on loading. Where the draws show what they
    came to, the settings are read from there."""
    posterior, model = saved.idata["posterior"].to_dataset(), saved.model
    model["sharpness"] = None if model["sharpness"] else False  # True was also the default
    model["priors"] = None
    if model["family"] == "embedding":
        model["kernel"] = _as_sampled(model["kernel"])
        later = dict.fromkeys(("covariates", "features", "guessing", "categories"))
        model = later | {"bias": False} | model
        values = _embedding_settings(model, trials, posterior)
        paper = model["lapse"] is False and model["sensitivity"] is False and not model["smoothing"]
        model["places"] = "shared" if paper else "auto"
        if paper and model["attention"] == "auto":  # those three options then left out individuals
            model["attention"] = "group"
    else:
        values = _feature_settings(model, posterior, saved.info["prior_texts"])
    of_choices = "trials" in trials.parts
    values["lapse"] = any(name.endswith("lapse") for name in map(str, posterior))
    values["lapse"] &= "lapse" in posterior or not of_choices
    values["sharpness"] = "sharpness" in posterior
    values |= _priors(values, trials, posterior)
    settings = {name: {"value": x, "reason": _REASON} for name, x in values.items()}
    if trials.participants and (trials.participant < 0).any():
        settings["unnamed"] = {"value": "as one more person", "reason": _REASON}
        choices = trials.parts.get("trials")
        learned = "participant" in posterior.dims and choices and (choices.participant < 0).any()
        if learned and "unnamed_lapse" not in posterior:
            settings["unnamed"] |= {"value": "as new people", "departure": _UNSAVED_RATE}

    # The first files name no sampler, and none names its program.
    info = {"sampler": "nuts", "program": ""} | saved.info
    settings["sampler"] = {"value": info["sampler"], "reason": _REASON}
    statistics = saved.idata["sample_stats"].to_dataset()
    if info["sampler"] == "nuts" and "energy_jump" not in statistics:
        jumps = np.diff(statistics["energy"].values) ** 2
        statistics["energy_jump"] = ("chain", "draw"), np.c_[jumps.mean(axis=1), jumps]
        saved.idata["sample_stats"] = statistics
    return saved._replace(model=model, settings=settings, info=info)


def _embedding_settings(model: Values, trials: Any, posterior: xr.Dataset) -> Values:
    parts = trials.parts
    leading = min(parts, key=lambda name: _KINDS_BY_RANK.index(parts[name].KIND))
    lead, individuals = parts[leading].KIND, "individual_attention" in posterior
    by_default = model["attention"] == "auto" and model["covariates"] is None
    boards = individuals and "arrangements" in parts
    pooled_boards = boards and by_default and len(parts) > 1
    values = _kernel_settings(model["kernel"], lead) | {
        "smoothing": model["smoothing"],
        "dimensions": posterior.sizes["dimension"],
        "spare_dimensions": model["dimensions"] == "auto",
        "attention": "participant" if individuals else "group" if model["attention"] else "none",
        "sensitivity": "sensitivity" in posterior or "individual_sensitivity" in posterior,
        "guessing": False,
        "bias": model["bias"],
        "covariates": ", ".join(model["covariates"]["table"]["columns"])
        if model["covariates"]
        else "none",
        "features": ", ".join(model["features"] or ["none"]),
        "leading": leading,
        "learn_size": lead != "arrangements",
    }
    if values["spare_dimensions"]:
        most = model["max_dimensions"] or (8 if boards and not pooled_boards else 64)
        values["max_dimensions"] = min(most, len(trials.stimuli) - 1)
    if len(trials.groups) > 1:
        values["places"] = "shared"
    if pooled_boards:
        values["arrangements_attention"] = "group"
    if individuals:
        free = "sum_of_weights" in posterior["individual_attention_spread"].attrs
        values["fixed_weight_sum"] = not (free and values["sensitivity"])
        many = posterior.sizes["individual"] >= 20 and model["covariates"] is None
        like = many and lead == "arrangements"
        values["strangers"] = "like the participants" if like else "from the population"
    for name, part in parts.items():
        if part.KIND == "matrix":
            values[f"{name}_asymmetric"] = False
        if part.KIND == "ratings":
            steps = len(part.scale.levels or range(101)) - 1
            values[f"{name}_lapse"] = f"{name}_lapse" in posterior
            values[f"{name}_reversal"] = f"{name}_reversed" in posterior
            if values[f"{name}_reversal"]:
                values[f"{name}_mirrored_offset"] = False
            values[f"{name}_least_noise"] = float(np.clip(0.15 * 2 / steps, 0.02, 0.06))
    return values


def _priors(values: Values, trials: Any, posterior: xr.Dataset) -> Values:
    """Its priors were constants. Each stands here with the variable that shows it was used."""
    attends = "attention" in posterior
    priors: list[tuple[str, str, Prior]] = [
        ("group_attention", "attention", Normal(0, 0.75)),
        ("group_sensitivity", "sensitivity", Normal(0, 0.5 if attends else np.hypot(0.75, 0.5))),
        ("covariate_attention", "covariate_effect", Normal(0, 0.5)),
        ("covariate_sensitivity", "covariate_effect", Normal(0, 0.35)),
        ("attention_spread", "individual_attention_spread", LogNormal(np.log(0.4), 0.75)),
        ("sensitivity_spread", "individual_sensitivity_spread", LogNormal(np.log(0.4), 0.75)),
        ("feature_share", "feature_share", Normal(-1, 3)),
        ("feature_axis", "feature_share", Normal(0, 1.5)),
        ("bias", "bias", Normal(0, 0.5)),
        ("weights", "relative_weight", Gamma(1, 1)),
        ("lapse_location", "lapse_location", Normal(-3, 1)),
        ("lapse_spread", "lapse_spread", LogNormal(0.3, 0.4)),
        ("sharpness_spread", "sharpness_spread", LogNormal(-1.6, 0.7)),
    ]
    unit = values.get({"exponential": "beta", "heavy_tailed": "kappa"}.get(values["kernel"], ""))
    if values.get("learn_size") and not (values["spare_dimensions"] or isinstance(unit, dict)):
        priors.append(("scale", "z", LogNormal(np.log(0.5), 0.75)))
    if "lapse_location" not in posterior:
        priors.append(("lapse", "lapse", Normal(-3, np.exp(0.3))))
    for task, part in trials.parts.items():
        traits = {"power": (LogNormal(0, 0.7), 0.0)} | _TRAITS.get(part.KIND, {})
        for trait, (centre, spread) in traits.items():
            name = f"{task}_{trait}"
            priors.append((name, name, centre))
            priors.append((f"{name}_spread", f"{name}_spread", LogNormal(np.log(spread or 1), 0.6)))
    return {f"{name}_prior": x.to_dict() for name, shown, x in priors if shown in posterior}


def _as_sampled(kernel: Values) -> Values:
    """The first version ignored the `stan_code` of a subclass of a built-in kernel."""
    built_in = kernel["name"] in ("exponential", "student_t", "heavy_tailed")
    if not (built_in and kernel["stan_code"]):
        return kernel
    warn(
        f"This fit was sampled with the built-in {kernel['name']} kernel, and not with the "
        "`stan_code` of its subclass, so it predicts with that too. Fit again to use your own."
    )
    return kernel | {"stan_code": None}


def _kernel_settings(kernel: Values, lead: str) -> Values:
    """Without choices the floor was fixed, and with boards alone every parameter."""
    values = {"kernel": kernel["name"]}
    exponential = kernel["name"] == "exponential"
    for name, value in kernel["parameters"].items():
        if isinstance(value, dict) and exponential and name == "gamma" and lead != "trials":
            value = 0.0
        elif isinstance(value, dict) and lead == "arrangements":
            value = float(Prior.from_dict(value).quantile(0.5, kernel["lowest"].get(name, 0.0)))
        elif value is None:
            value = 2.0 if lead == "arrangements" else "4 / tau"
        values[kernel_row(name)] = value
    return values


def _feature_settings(model: Values, posterior: xr.Dataset, priors: Values) -> Values:
    table = FeatureModel.from_dict(model).features
    scaled = ScaledFeatures(table, posterior["shown"].values, model["eps1"], model["eps2"])
    common = np.isin(posterior["term_measure"].values, (1, 2))
    beta = 0.0 if common.all() else model["beta"]
    if beta is None:  # its numbers were rounded before use, so the text has them whole
        mu, sigma = map(float, re.findall(r"[\d.]+", priors["beta"]))
        beta = {"family": "LogNormal", "mu": mu, "sigma": sigma}
    alpha = model["alpha"] if 0 < common.mean() < 1 else float(common.any())
    by_group = model["alpha_by_group"] and isinstance(alpha, dict) and "group" in posterior.coords
    return {
        "kernel": model["kernel"],
        "alpha": alpha,
        "alpha_by_group": by_group,
        "beta": beta,
        "gamma": model["gamma"],
        "eps1": float(scaled.eps1),
        "eps2": float(scaled.eps2),
    }


_STEPS: dict[int, Callable[[Saved, Any], Saved]] = {1: _from_version_1}

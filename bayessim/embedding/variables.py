"""From Stan's variables, or the prior's, to the paper's parameters, labelled and aligned."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from bayessim.embedding import alignment
from bayessim.embedding import layout as priors
from bayessim.embedding.embedding_predictor import individual_weights
from bayessim.embedding.full_weights import typical_stretch
from bayessim.embedding.layout import Layout

DRAWS = ("chain", "draw")


def to_posterior(layout: Layout, variables: Mapping[str, np.ndarray]) -> xr.Dataset:
    """Labelled draws, not yet aligned. `variables` lead with (chain, draw)."""
    kernel, trials = layout.kernel, layout.trials
    theta = dict(zip(kernel.parameters, np.moveaxis(variables["theta"], -1, 0), strict=True))
    theta = kernel.completed(theta)
    rho = theta["rho"][..., None]
    found: dict[str, Any] = {
        name: (DRAWS, theta[name])
        for name, value in kernel.parameters.items()
        if not isinstance(value, float)
    }
    coords: dict[str, Any] = {
        "stimulus": list(trials.stimuli),
        "dimension": np.arange(1, layout.dimensions + 1),
    }
    if trials.groups:
        coords["group"] = list(trials.groups)

    # Split weights into attention, which sums to D, and sensitivity, whose geometric mean is 1.
    log_weight = variables["group_log_weight"]
    weight = np.exp(log_weight)
    level = np.exp(np.log(weight.mean(axis=-1)).mean(axis=-1, keepdims=True))
    if layout.group_attention:
        found["attention"] = (
            (*DRAWS, "group", "dimension"),
            weight / weight.mean(-1, keepdims=True),
        )
    if layout.sensitivity and layout.n_groups > 1:
        found["sensitivity"] = ((*DRAWS, "group"), (weight.mean(axis=-1) / level) ** (1 / rho))
    if len(layout.individuals):
        coords |= _individual_coords(layout)
        spread = variables["individual_spread"]
        own = individual_weights(
            weight[:, :, layout.individuals[:, 1]], variables["individual_raw"], spread[:, :, None]
        )
        found["individual_attention"] = (
            (*DRAWS, "individual", "dimension"),
            own / own.mean(-1, keepdims=True),
        )
        found["individual_attention_spread"] = (DRAWS, spread[..., 0])
        if layout.sensitivity:
            found["individual_sensitivity"] = (
                (*DRAWS, "individual"),
                (own.mean(-1) / level) ** (1 / rho),
            )
            found["individual_sensitivity_spread"] = (DRAWS, spread[..., 1])

    stretch = (level * np.exp(-log_weight.mean(axis=-2))) ** (1 / rho)
    factor = variables["axis_factor"] * stretch * np.asarray(kernel.unit(theta))[..., None]
    found["z"] = ((*DRAWS, "stimulus", "dimension"), variables["z_raw"] * factor[:, :, None])
    return xr.Dataset(found, coords).merge(layout.lapses.posterior(variables))


def aligned(layout: Layout, posterior: xr.Dataset) -> xr.Dataset:
    """The same similarities, with the coordinates of all draws in one frame."""
    shape = posterior["z"].shape
    z = posterior["z"].values.reshape(-1, *shape[2:])
    changed = {}
    if layout.free_rotation:
        z = alignment.align_by_rotation(z)
    else:
        rho: Any = posterior.get("rho", layout.kernel.rho)
        z, order = alignment.align_by_permutation(z, typical_stretch(posterior, rho))
        for name in {"attention", "individual_attention"} & set(posterior):
            weights = posterior[name]
            permuted = np.take_along_axis(weights.values, order.reshape(*shape[:2], 1, -1), axis=-1)
            changed[name] = weights.copy(data=permuted)
    return posterior.assign({"z": (posterior["z"].dims, z.reshape(shape)), **changed})


def prior_variables(layout: Layout, draws: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """What Stan would return if the trials had no answers: the priors of embedding.stan."""
    shape, kernel = (1, draws), layout.kernel
    axes, groups = layout.dimensions, layout.n_groups
    theta = kernel.quantiles({name: rng.random(shape) for name in kernel.priors})

    if layout.auto:
        scale = layout.scale_widths * rng.standard_t(priors.SCALE_TAIL, (*shape, axes))
    else:
        median, spread = priors.COMMON_SCALE_PRIOR
        scale = np.repeat(rng.lognormal(np.log(median), spread, (*shape, 1)), axes, axis=-1)
    if layout.unit_learned:
        scale /= np.linalg.norm(scale, axis=-1, keepdims=True) * kernel.unit(theta)[..., None]

    contrast = np.zeros((*shape, groups - 1, axes))
    if layout.group_attention or layout.sensitivity:
        contrast += rng.normal(
            0, priors.ATTENTION_SPREAD, (*shape, groups - 1, layout.n_contrast_columns)
        )
        contrast += rng.normal(
            0, priors.SENSITIVITY_SPREAD * layout.sensitivity, (*shape, groups - 1, 1)
        )
    log_weight = layout.group_basis @ contrast
    if layout.shared_attention:
        log_weight += rng.normal(0, priors.ATTENTION_SPREAD / np.sqrt(groups), (*shape, 1, axes))
        log_weight -= np.log(np.exp(log_weight).mean(axis=-1, keepdims=True))

    median, spread = priors.INDIVIDUAL_SPREAD_PRIOR
    return {
        "theta": np.stack([np.broadcast_to(value, shape) for value in theta.values()], axis=-1),
        "z_raw": rng.normal(size=(*shape, layout.n_stimuli, axes)),
        "axis_factor": scale,
        "group_log_weight": log_weight,
        "individual_raw": rng.normal(
            size=(*shape, len(layout.individuals), axes + layout.sensitivity)
        ),
        "individual_spread": rng.lognormal(
            np.log(median), spread, (*shape, layout.n_individual_spreads)
        ),
        **layout.lapses.prior_draws(shape, rng),
    }


def _individual_coords(layout: Layout) -> dict[str, Any]:
    people = [layout.trials.participants[p] for p in layout.individuals[:, 0]]
    groups = [(layout.trials.groups or ("",))[g] for g in layout.individuals[:, 1]]
    labels = people
    if len(set(people)) < len(people):
        labels = [f"{person} ({group})" for person, group in zip(people, groups, strict=True)]
    return {
        "individual": labels,
        "individual_participant": ("individual", people),
        "individual_group": ("individual", groups),
    }

"""Places for the stimuli that have features but are in no trial: draws of their conditional."""

import numpy as np
import xarray as xr

from bayessim.backend.machine import free_memory, size_text
from bayessim.chunks import CHUNK_VALUES, slices
from bayessim.embedding.parts.feature_prior import LOADING, SCATTER, FeaturePrior
from bayessim.errors import InputError
from bayessim.fitting.labelled import Draws
from bayessim.tables.labels import sorted_stimuli

JOINTLY = 2000  # stimuli whose departures from the patterns are drawn together, in cubic time


def with_unjudged(posterior: xr.Dataset, prior: FeaturePrior) -> xr.Dataset:
    """The draws for all stimuli of the tables. They are seeded, so that predictions repeat."""
    slim = posterior.drop_vars([LOADING, SCATTER])
    labels = sorted(set(prior.tables.stimuli) - set(prior.judged))
    if not labels:
        return slim
    every, draws, z = sorted_stimuli(prior.tables.stimuli), Draws(posterior), posterior["z"]
    if (size := 24 * draws.n_draws * len(every) * z.shape[-1]) > (free := free_memory()):
        raise InputError(
            f"The draws of {len(every):,} stimuli need {size_text(size)} of memory, and "
            f"{size_text(free)} is free. Leave unjudged stimuli out of the feature table, and add "
            "some at a time with with_stimuli."
        )
    slim = slim.reindex(stimulus=every, copy=False)
    rng, place = np.random.default_rng(0), slim.indexes["stimulus"].get_indexer(labels)
    for part in slices(len(labels), JOINTLY):
        found = _conditional(draws, prior, labels[part], rng)
        slim["z"].values[:, :, place[part]] = found.reshape(*z.shape[:2], *found.shape[1:])
    for name, x in posterior.items():
        if "stimulus" in x.dims and name != "z":  # such as a bias: that of any judged stimulus
            like = rng.integers(x.shape[2], size=(*x.shape[:2], len(labels), *[1] * (x.ndim - 3)))
            slim[name].values[:, :, place] = np.take_along_axis(x.values, like, axis=2)
    return slim


def _conditional(
    draws: Draws, prior: FeaturePrior, labels: list[str], rng: np.random.Generator
) -> np.ndarray:
    """(draw, stimulus, dimension). A point estimate gives the expected places alone."""
    patterns, leftovers = zip(*(basis.beyond(labels) for basis in prior.bases), strict=True)
    z = np.hstack(patterns) @ draws.flat(LOADING) + draws.flat("z").mean(axis=1, keepdims=True)
    if draws.n_draws == 1:
        return z
    scatter = draws.flat(SCATTER)
    # Among the judged stimuli, the residuals have absorbed what the patterns leave of each kernel.
    floors = np.array([basis.floor for basis in prior.bases])
    own = _root(scatter[:, -1] - np.einsum("t,stde->sde", floors, scatter[:, :-1]))
    of_tables = [(_root(x), _root(scatter[:, t])) for t, x in enumerate(leftovers)]
    # The judged stimuli's mean is itself off the prior's centre, by their mean residual.
    z += rng.normal(size=(len(z), 1, z.shape[2])) @ _root(scatter[:, -1] / len(prior.judged))
    for part in slices(len(z), CHUNK_VALUES // z[0].size):
        z[part] += rng.normal(size=z[part].shape) @ own[part]
        for among, across in of_tables:
            z[part] += among @ rng.normal(size=z[part].shape) @ across[part]
    return z


def _root(covariance: np.ndarray) -> np.ndarray:
    """The symmetric square root of its positive part."""
    values, vectors = np.linalg.eigh(covariance)
    return vectors * np.sqrt(values.clip(min=0))[..., None, :] @ vectors.mT

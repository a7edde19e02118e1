"""The posterior draws that a design rests on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from bayessim.embedding.embedding_model import Model
from bayessim.embedding.results.predictor import EmbeddingPredictor
from bayessim.errors import InputError
from bayessim.fitting.estimate import Estimate
from bayessim.fitting.predictor import Predictor

LEAST_DRAWS = 20
PRIOR_DRAWS = 200


def predictor_of(fit: Estimate, most_draws: int) -> Predictor:
    """The fit's predictor, thinned, if it has the uncertainty that a design needs."""
    if not isinstance(fit, Estimate):
        raise InputError(
            f"A fit is needed here, not a {type(fit).__name__}. Make one with Model().fit(trials), "
            "or open a saved one with bayessim.load(path)."
        )
    count = fit.predictor.n_draws
    if count == 1:
        raise InputError(
            "This is a point estimate. Designing and planning work from what is still uncertain, "
            "so they need posterior draws: use Model.fit()."
        )
    if count < LEAST_DRAWS:
        raise InputError(
            f"The fit has only {count} draws, too few to show what is uncertain. Fit again with "
            f"at least {LEAST_DRAWS}; 200 are plenty."
        )
    return fit.predictor.thinned(most_draws)


def prior_from_features(model: Model, groups: Sequence[str], rng: np.random.Generator) -> Estimate:
    """What the model expects of its table's stimuli before any trial, alike for all groups."""
    if not model.features:
        raise InputError(
            "A model without features knows no stimuli. Give design_trials their list, or "
            "bs.Model(features=table)."
        )
    labels = np.array(model.features.stimuli, dtype=object)
    # Any displays will do that show every stimulus and name every group.
    rows = np.arange(max(len(labels), len(groups)))
    names = ("query", "ref1", "ref2")
    displays = pd.DataFrame({x: labels[(rows + i) % len(labels)] for i, x in enumerate(names)})
    displays["n_select"] = 1
    if groups:
        displays["group"] = np.resize(np.array(groups, dtype=object), len(rows))
    alike = replace(model, attention=None, sensitivity=False, covariates=None)
    return alike.prior(displays, draws=PRIOR_DRAWS, seed=int(rng.integers(2**31)))


def with_new_stimuli(
    predictor: Predictor, labels: Sequence[str], rng: np.random.Generator
) -> Predictor:
    """Adds stimuli that could be anywhere: in each draw, close to a known one picked at random."""
    if not labels:
        return predictor
    posterior = predictor.posterior
    if not isinstance(predictor, EmbeddingPredictor):
        raise InputError(
            f"This model has no coordinates, so it cannot place the new stimulus {labels[0]!r}. "
            "Use strategy='random' for the first trials that show it."
        )
    count, shape = len(predictor.stimuli), posterior["z"].shape[:2]
    like = rng.integers(count, size=(*shape, len(labels)))
    index = np.concatenate([np.broadcast_to(np.arange(count), (*shape, count)), like], axis=2)
    longer = posterior.drop_vars("stimulus").isel(
        stimulus=xr.DataArray(index, dims=("chain", "draw", "stimulus"))
    )
    z = longer["z"].values
    spread = z[:, :, :count].std(axis=2, keepdims=True)
    z[:, :, count:] += 0.3 * spread * rng.normal(size=z[:, :, count:].shape)
    return predictor.of(longer.assign_coords(stimulus=[*predictor.stimuli, *labels]))

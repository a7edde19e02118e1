"""Fits of any kind of judgment that need no sampling."""

from itertools import combinations

import numpy as np
import pandas as pd

import bayessim as bs
from bayessim.embedding.embedding_model import EmbeddingFit
from bayessim.judgments import read_study
from tests.fits import coordinates, fake_fit, noisy_draws

TRUTH = coordinates(12, spread=0.3)
SUBJECT = bs.VirtualSubject(TRUTH, bs.Exponential(tau=1, beta=4, gamma=0.001))


def people(table, count):
    return pd.concat([table.assign(participant=f"p{i:02}") for i in range(count)]).reset_index(
        drop=True
    )


def all_pairs(count):
    return people(pd.DataFrame(combinations(TRUTH.index, 2), columns=["item1", "item2"]), count)


def all_items(count):
    return people(pd.DataFrame({"item": TRUTH.index}), count)


def fit_of(judgments, z=None):
    """The coordinates are `z`, by default the truth. All else is one draw from the prior."""
    z = noisy_draws(TRUTH, 1, 10, 1e-9) if z is None else z
    model = bs.Model(SUBJECT.kernel, z.shape[-1], attention=None, sensitivity=False, smoothing=0)
    prior, plain = model.prior(judgments, draws=1, seed=0), fake_fit(z)
    posterior = prior.posterior.isel(draw=np.zeros(z.shape[1], int))
    posterior = posterior.assign_coords(draw=np.arange(z.shape[1]))
    idata = plain.idata.copy()
    idata["posterior"] = posterior.assign(z=(posterior["z"].dims, z))
    return EmbeddingFit(model, read_study(judgments), idata, prior.info | plain.info)

"""Simulated feature studies. The truth is written out here, and shares no code with the model."""

import numpy as np
import pandas as pd
import xarray as xr

from bayessim.dual_process.model import FeatureFit, FeatureModel
from bayessim.fitting.rounds import to_idata
from bayessim.similarity.selection import sample_orders
from bayessim.trials import MAX_REFERENCES, read_displays
from tests.fits import coordinates, displays, fake_fit, noisy_draws

THRESHOLDS = {"eps1": 0.35, "eps2": 0.6}
# (feature, measure): weight. The common ones sum to 1, as do the distinctive ones.
DUAL = {("size", 1): 0.4, ("hue", 2): 0.6, ("shape", 3): 0.5, ("size", 3): 0.15, ("gloss", 4): 0.35}
CITY = {("size", 3): 0.4, ("hue", 3): 0.3, ("shape", 3): 0.2, ("gloss", 3): 0.1}


def feature_table(count=30, seed=0):
    """Four features, each already running from 0 to 1."""
    x = np.random.default_rng(seed).random((count, 4))
    return pd.DataFrame(
        (x - x.min(axis=0)) / np.ptp(x, axis=0),
        index=[f"s{i:02}" for i in range(count)],
        columns=["size", "hue", "shape", "gloss"],
    )


def true_similarity(table, weights, alpha, beta=6.0, gamma=0.01):
    common, distance = np.zeros((2, len(table), len(table)))
    for (feature, measure), weight in weights.items():
        x = table[feature].to_numpy()
        mean, gap = np.add.outer(x, x) / 2, np.abs(np.subtract.outer(x, x))
        common += weight * {1: np.outer(x, x), 2: mean * (mean >= 0.65)}.get(measure, 0)
        distance += weight * {3: gap, 4: gap * (gap >= 0.4)}.get(measure, 0)
    matrix = alpha * common + (1 - alpha) * np.exp(-beta * distance) + gamma
    return pd.DataFrame(matrix, table.index, table.index)


def simulate(table, weights, alpha, n_trials, seed=0, **design):
    """`alpha` is a number, or one for each group."""
    alphas = alpha if isinstance(alpha, dict) else {None: alpha}
    groups = sorted(alpha) if isinstance(alpha, dict) else ()
    shown = read_displays(displays(table.index, n_trials, groups=groups, seed=seed, **design))
    table = table.loc[list(shown.stimuli)]
    matrices = np.array([true_similarity(table, weights, alphas[g]) for g in groups or [None]])
    rng, order = np.random.default_rng(seed), np.full((len(shown), MAX_REFERENCES), -1)
    for _, rows in shown.by_type():
        options = matrices[shown.group[rows, None], *shown.option_pairs(rows)]
        order[rows] = sample_orders(np.log(options), 0, rng)
    return shown.answer(order)


def fake_feature_fit(model=None, trials=None, weights=DUAL, alpha=0.3, noise=0.03):
    """4 × 250 independent draws about a truth, without Stan. Lapses come from their prior."""
    model = model or FeatureModel(feature_table(12), **THRESHOLDS)
    trials = trials or simulate(feature_table(12), DUAL, 0.3, 200)
    study, rng, shape = model.specify(trials), np.random.default_rng(0), (4, 250)
    centre = np.array([weights.get(term[:2], noise / 10 + 1e-300) for term in study.weights.terms])
    weight = centre * rng.lognormal(0, noise, (*shape, len(centre)))
    u, v = (
        x / x.sum(axis=-1, keepdims=True)
        for x in np.split(weight, [study.weights.n_common], axis=-1)
    )
    theta = np.r_[np.broadcast_to(alpha, study.shape.n_alphas), 6.0, 0.01]
    variables = {"u": u, "v": v, "theta": theta * rng.lognormal(0, noise, (*shape, len(theta)))}
    posterior = study.labelled(variables | study.lapses.prior_draws({}, shape, rng))
    template = fake_fit(noisy_draws(coordinates(4).to_numpy()))
    statistics = xr.Dataset(template.idata["sample_stats"].data_vars)
    idata = to_idata(posterior=posterior, sample_stats=statistics)
    return FeatureFit(model, trials, idata, template.info)

"""Coordinates, distances, similarities and plots all show the same person's space."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

import bayessim as bs
from tests.fits import KERNEL, coordinates, displays, fake_fit, noisy_draws

TRUTH = coordinates(9, 3) * [1.5, 1, 0.7]
SHAPE = 2, 20


def fit_of(groups=(), people=True, rho=2):
    """People differ so widely that their mean weights are far above the typical ones."""
    rng, found = np.random.default_rng(0), {}
    trials = bs.VirtualSubject(TRUTH, KERNEL).respond(
        displays(TRUTH.index, 60, participants=6, groups=groups), seed=0
    )
    for prefix, whose, count in (("", "group", len(groups)), ("individual_", "individual", 6)):
        if count and (people or not prefix):
            weights = rng.lognormal(rng.normal(0, 1.2, (count, 3)), 0.05, (*SHAPE, count, 3))
            level = weights.mean(axis=-1)
            found[f"{prefix}attention"] = (whose, "dimension"), weights / level[..., None]
            found[f"{prefix}sensitivity"] = (whose,), level ** (1 / rho)
    for kind in ("attention", "sensitivity") * people:
        found[f"individual_{kind}_spread"] = (), np.ones(SHAPE)
    model = bs.Model(bs.Exponential(rho=rho, tau=1, beta=10, gamma=0.001), 3, smoothing=0)
    z = noisy_draws(TRUTH, *SHAPE, 0.01)
    return fake_fit(z - z.mean(axis=2, keepdims=True), trials, model=model, **found)


def between(fit, rho, **whose):
    draws = np.concatenate(fit.embedding(**whose).values)
    return np.array([pdist(z, "minkowski", p=rho) for z in draws])


@pytest.mark.parametrize("rho", [2, 1.3])
@pytest.mark.parametrize(
    ("groups", "people", "whose"),
    [
        ((), True, {}),
        ((), True, {"participant": "p02"}),
        (("a", "b"), True, {"group": "b"}),
        (("a", "b"), True, {"participant": "p03"}),
        (("a", "b"), False, {"group": "a"}),
    ],
)
def test_the_coordinates_give_the_distances_and_the_similarities(groups, people, whose, rho):
    fit = fit_of(groups, people, rho)
    distances = between(fit, rho, **whose)
    np.testing.assert_allclose(squareform(fit.distance(**whose)), distances.mean(axis=0))
    similarity = squareform(fit.similarity(**whose), checks=False)
    np.testing.assert_allclose(similarity, np.exp(-10 * distances).mean(axis=0) + 0.001)


@pytest.mark.filterwarnings("ignore:The fit did NOT")
@pytest.mark.parametrize(
    ("groups", "people"), [((), True), (("a", "b"), True), (("a", "b"), False)]
)
def test_exported_coordinates_give_the_exported_distances(groups, people, tmp_path):
    fit = fit_of(groups, people)
    bs.export_tables(fit, tmp_path, draws=3)
    z = pd.read_csv(tmp_path / "coordinates_draws.csv")["coordinate"].to_numpy().reshape(3, 9, 3)
    distances = pd.read_csv(tmp_path / "distance_draws.csv")["distance"]
    np.testing.assert_allclose(np.concatenate([pdist(one) for one in z]), distances)
    matrix = pd.read_csv(tmp_path / "distance_mean.csv", index_col=0)
    np.testing.assert_allclose(matrix, fit.distance())
    spread = fit.embedding().mean(("chain", "draw")).std("stimulus")
    np.testing.assert_allclose(fit.dimensions().scales["mean"], spread)

"""Answers that are pure noise are called so, and weak structure is not."""

import warnings

import numpy as np
import pytest

import bayessim as bs
from bayessim.fitting import structure
from tests.features.studies import feature_table
from tests.fits import KERNEL, QUICK, coordinates, displays, fake_fit, noisy_draws

pytestmark = pytest.mark.filterwarnings("ignore:Pareto k", "ignore::bayessim.ConvergenceWarning")
SAMPLER = QUICK | {"chains": 1, "draws": 150, "max_tree_depth": 5}


def fitted(family, noise, seed=0):
    """Weak structure: the truth itself gains only about 0.05 nats a trial over guessing."""
    if family == "embedding":
        truth, model = coordinates(12, seed=seed) * 0.25, bs.Model(dimensions=3)
        subject = bs.VirtualSubject(truth, KERNEL, lapse=noise)
    else:
        truth = feature_table(20, seed)
        kernel = bs.Exponential(rho=1, tau=1, beta=1.5, gamma=0.01)
        model, subject = (
            bs.FeatureModel(truth),
            bs.VirtualSubject(truth, kernel, lapse=noise or 0.7),
        )
    trials = subject.respond(displays(truth.index, 600, participants=5, seed=seed), seed=seed + 100)
    return model.fit(trials, seed=seed, **SAMPLER)


@pytest.fixture(scope="module", params=["embedding", "features"])
def fits(request):
    return fitted(request.param, 1), fitted(request.param, 0)


def test_noise_is_named_wherever_the_fit_is_shown(fits):
    noise, _ = fits
    assert structure.NOTE in noise.diagnose().notes
    with pytest.warns(bs.BayessimWarning, match="hold no structure"):
        noise.warn()
    assert "NO structure" in repr(noise)
    assert structure.NOTE in bs.similarity_table(noise).attrs["notes"]
    assert any("NO structure" in text.get_text() for text in bs.plots.similarity(noise).texts)


def test_weak_structure_is_not_called_noise(fits):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fits[1].warn()
    assert "structure" not in " ".join([*fits[1].notes(), *(str(w.message) for w in caught)])


def test_a_sample_of_trials_and_draws_gives_the_gain_of_the_whole_loo(fits, monkeypatch):
    monkeypatch.setattr(structure, "MOST_TRIALS", 200)
    monkeypatch.setattr(structure, "MOST_VALUES", 10_000)
    for fit in fits:
        total = fit.idata["sample_stats"]["total_log_likelihood"].values
        gain, _ = structure.gain_over_guessing(fit.predictor, fit.trials, total)
        assert gain == pytest.approx(fit.loo().elpd + 600 * np.log(56), abs=3)


def test_one_chain_that_found_nothing_does_not_make_noise_of_the_data():
    z = noisy_draws(coordinates() * 0.4, 2, 50, 0.005)
    z[1] *= 0.01
    fit = fake_fit(z)
    total = fit.add_log_likelihood()["log_likelihood"]["answer"].sum("trial").values
    assert structure.beats_guessing(fit.predictor, fit.trials, total)


@pytest.mark.slow
@pytest.mark.parametrize("family", ["embedding", "features"])
def test_over_many_studies(family):
    found = [
        [fitted(family, noise, seed).finds_structure for noise in (1, 0)] for seed in range(20)
    ]
    in_noise, in_weak = np.sum(found, axis=0)
    assert in_noise <= 1 and in_weak >= 18

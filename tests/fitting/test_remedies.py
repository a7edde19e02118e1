"""A default fit follows its verdict's advice, and says so."""

import numpy as np
import pytest

import bayessim as bs
from bayessim.fitting import defaults, remedies
from bayessim.fitting.remedies import _longer, next_remedy
from bayessim.inference.chains import joined
from tests.fits import KERNEL, coordinates, fake_fit, noisy_draws


def remedy_for(z, divergent=False, **info):
    fit = fake_fit(z)
    fit.idata["sample_stats"]["diverging"].values[0, 0] = divergent
    fit.info |= {"remedies": []} | info
    return next_remedy(fit)


def test_a_sound_fit_is_left_alone():
    assert remedy_for(noisy_draws(coordinates(5))) is None


def test_too_few_draws_are_made_up():
    remedy = remedy_for(noisy_draws(coordinates(5), draws=60))
    assert remedy.draws in (100, 200)  # 100 independent draws a chain give an ESS of about 400
    assert remedy.target_accept is None


def test_divergences_get_smaller_steps_up_to_a_limit():
    z = noisy_draws(coordinates(5))
    assert remedy_for(z, divergent=True).target_accept == 0.975
    assert remedy_for(z, divergent=True, target_accept=0.995) is None


def test_signs_of_bias_get_smaller_steps():
    fit = fake_fit(noisy_draws(coordinates(5)))
    errors = np.full((4, 250), 0.01)
    fit.info["sampler"] = "langevin"
    fit.idata["sample_stats"].update(joined({"energy_error": errors, "blow_ups": 0 * errors}, 1))
    fit.info["remedies"] = []
    assert next_remedy(fit).target_accept == 0.975


def test_large_draws_are_spaced_out_to_stay_within_memory(monkeypatch):
    subject = bs.VirtualSubject(coordinates(), KERNEL)
    trials = subject.respond(bs.random_displays(subject.stimuli, 200, seed=1), seed=1)
    for module in (defaults, remedies):
        monkeypatch.setattr(module, "MOST_BYTES", 20_000)
    monkeypatch.setattr(defaults, "LEAST_KEPT", 51)
    monkeypatch.setattr(defaults, "FIRST_DRAWS", 204)
    with pytest.warns(bs.ConvergenceWarning):
        fit = bs.Model(KERNEL, 2).fit(trials, seed=1, sampler="langevin", chains=2, warmup=50)
    statistics = fit.idata["sample_stats"]
    assert fit.posterior.sizes["draw"] <= 51 and fit.info["thin"] == 8
    assert "twice the spacing" in str(fit.diagnose())
    assert statistics["n_steps"].mean() == pytest.approx(16 * 8, rel=0.05)
    total = sum(part.sum(axis=0) for _, part in fit.predictor.log_likelihood_chunks(trials))
    np.testing.assert_allclose(total, statistics["total_log_likelihood"].values.ravel())


def test_separate_modes_are_not_retried_until_they_hide():
    z = noisy_draws(coordinates(5))
    z[0, :, 0] += 0.5
    assert remedy_for(z, divergent=True) is None


def test_with_spare_dimensions_separate_modes_get_one_longer_run():
    for draws, added in ((800, 2400), (3200, None)):
        z = noisy_draws(coordinates(5), draws=draws)
        z[0, :, 0] += 0.5
        fit = fake_fit(z, model=bs.Model(KERNEL, smoothing=0))
        fit.info["remedies"] = []
        [problem] = fit.diagnose().problems
        assert problem.kind == "modes"
        assert "fit.extend" in problem.advice
        remedy = next_remedy(fit)
        assert (remedy and remedy.draws) == added
        assert not (remedy and remedy.target_accept)


def test_a_chain_that_divergences_hold_still_is_not_taken_for_a_mode():
    z = noisy_draws(coordinates(5))
    z[0, :, 0] += 0.5
    fit = fake_fit(z)
    fit.idata["sample_stats"]["diverging"].values[0, 100:] = True
    fit.info["remedies"] = []
    assert [problem.kind for problem in fit.diagnose().problems] == ["stuck", "divergences"]
    assert next_remedy(fit).target_accept == 0.975


def test_the_verdict_tells_what_was_done(monkeypatch):
    monkeypatch.setattr(defaults, "FIRST_DRAWS", 150)
    subject = bs.VirtualSubject(coordinates(4), KERNEL)
    shown = bs.random_displays(subject.stimuli, 100, n_references=3, seed=1)
    trials = subject.respond(shown, seed=1)
    fit = bs.Model(KERNEL, 3).fit(trials, seed=1, chains=2, warmup=100, thin=1, cores=1)
    assert fit.diagnose().converged
    assert fit.posterior.sizes["draw"] > 150
    assert "too few, so all chains ran on" in " ".join(fit.diagnose().notes)


def test_a_fit_does_not_run_on_without_end():
    fit = fake_fit(noisy_draws(coordinates(5), draws=4000))
    assert _longer(fit, 100_000, "Too few").draws == 6400 - 4000
    assert _longer(fake_fit(noisy_draws(coordinates(5), draws=6400)), 100_000, "Too few") is None

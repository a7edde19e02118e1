"""A default fit follows its verdict's advice, and says so."""

import numpy as np
import pytest

import bayessim as bs
from bayessim.fitting import defaults, remedies
from bayessim.fitting.remedies import Remedies
from bayessim.fitting.rounds import draws_of
from bayessim.inference.chains import joined
from bayessim.posterior.modes import settling
from tests.fits import KERNEL, coordinates, fake_fit, noisy_draws


def remedy_for(z, divergent=False, **info):
    fit = fake_fit(z)
    fit.idata["sample_stats"]["diverging"].values[0, 0] = divergent
    fit.info |= {"remedies": []} | info
    return Remedies().next(fit)


def test_a_sound_fit_is_left_alone():
    assert remedy_for(noisy_draws(coordinates(5))) is None


def test_too_few_draws_are_made_up():
    remedy = remedy_for(noisy_draws(coordinates(5), draws=60))
    assert 40 <= remedy.draws <= 140  # 100 independent draws a chain give an ESS of about 400
    assert remedy.target_accept is None


def test_divergences_get_smaller_steps_up_to_a_limit():
    z = noisy_draws(coordinates(5))
    assert remedy_for(z, divergent=True).target_accept == 0.975
    assert remedy_for(z, divergent=True, target_accept=0.995) is None


def test_chains_that_all_still_settle_warm_up_again_and_slow_ones_do_not():
    for signs, again in (([1, 1, 1, 1], True), ([1, -1, 1, 1], False)):
        fit = fake_fit(noisy_draws(coordinates(5)))
        climb = np.outer(signs, 8 * np.exp(-np.arange(250) / 50))
        fit.idata["sample_stats"]["total_log_likelihood"].values -= climb
        remedy = Remedies().next(fit)
        assert (remedy.target_accept == 0.9) == ("still settling" in remedy.note) == again


def test_signs_of_bias_get_smaller_steps():
    fit = fake_fit(noisy_draws(coordinates(5)))
    errors = np.full((4, 250), 0.01)
    fit.info["sampler"] = "langevin"
    fit.idata["sample_stats"].update(joined({"energy_error": errors, "blow_ups": 0 * errors}, 1))
    fit.info["remedies"] = []
    assert Remedies().next(fit).target_accept == 0.975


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
    assert fit.posterior.sizes["draw"] <= 51 and fit.info["thin"] > 2
    assert f"keep one in {fit.info['thin']}." in fit.info["remedies"][-1]
    assert statistics["n_steps"].mean() == pytest.approx(16 * fit.info["thin"], rel=0.05)
    total = sum(part.sum(axis=0) for _, part in fit.predictor.log_likelihood_chunks(trials))
    np.testing.assert_allclose(total, statistics["total_log_likelihood"].values.ravel(), rtol=1e-6)


def test_separate_modes_are_not_retried_until_they_hide():
    z = noisy_draws(coordinates(5))
    z[0, :, 0] += 0.5
    assert remedy_for(z, divergent=True) is None


def in_two_modes(draws, thin=1):
    z = noisy_draws(coordinates(5), draws=draws)
    z[0, :, 0] += 0.5
    fit = fake_fit(z, model=bs.Model(KERNEL, smoothing=0))
    fit.info["thin"] = thin
    return fit


def test_with_spare_dimensions_separate_modes_run_on_until_that_has_proved_useless():
    follower = Remedies()
    [problem] = in_two_modes(400).diagnose().problems
    assert problem.kind == "modes" and "fit.extend" in problem.advice
    for thin in (1, 4):
        remedy = follower.next(in_two_modes(400, thin))
        assert remedy.target_accept is None
        assert (400 // remedy.spacing + remedy.draws) * remedy.spacing == 800
    assert follower.next(in_two_modes(400, 16)) is None


def away_for(*spells, draws=400):
    z = noisy_draws(coordinates(5), draws=draws)
    for chain, first, end in spells:
        z[chain, first:end, 0] += 0.5
    return fake_fit(z, model=bs.Model(KERNEL, smoothing=0))


@pytest.mark.parametrize("end", [90, 160, 290])
def test_draws_before_the_last_chain_arrived_count_as_warm_up_and_as_many_follow(end):
    fit = away_for((0, 0, 40), (2, 0, end))
    assert [problem.kind for problem in fit.diagnose().problems] == ["settling"]
    remedy = Remedies().next(fit)
    assert end <= remedy.dropped <= end + 50
    assert 400 - remedy.dropped + remedy.draws >= remedy.dropped
    assert f"up to {remedy.dropped} iterations" in remedy.note
    assert draws_of(fit, dropped=remedy.dropped)["posterior"]["z"].std("draw").max() < 0.05


def test_a_brief_slow_start_is_not_diluted_by_a_run_many_times_as_long():
    remedy = Remedies().next(away_for((1, 0, 300), draws=1600))
    assert 300 <= remedy.dropped <= 400 and remedy.draws <= 400


def test_a_slow_start_is_seen_in_a_quantity_with_a_long_tail():
    rates = np.random.default_rng(0).lognormal(-6, 2.5, (4, 400, 1))
    assert settling(rates, "") is None
    rates[3, :50] += 0.7
    assert 50 <= settling(rates, "").early_draws <= 100


@pytest.mark.parametrize(
    "spells",
    [
        [(0, 100, 220)],
        [(0, 0, 50), (1, 200, 208)],
        [(0, 0, 150), (1, 100, 200)],
        [(0, 0, 100), (0, 150, 250)],
        [(0, 0, 150), (1, 0, 400)],
        [(0, 0, 380)],
    ],
)
def test_a_mode_that_a_chain_entered_or_never_left_keeps_its_draws(spells):
    fit = away_for(*spells)
    assert not fit.diagnose().converged
    assert not Remedies().next(fit).dropped


def test_a_chain_that_divergences_hold_still_is_not_taken_for_a_mode():
    z = noisy_draws(coordinates(5))
    z[0, :, 0] += 0.5
    fit = fake_fit(z)
    fit.idata["sample_stats"]["diverging"].values[0, 100:] = True
    fit.info["remedies"] = []
    assert [problem.kind for problem in fit.diagnose().problems] == ["stuck", "divergences"]
    assert Remedies().next(fit).target_accept == 0.975


def test_the_verdict_tells_what_was_done(monkeypatch):
    monkeypatch.setattr(defaults, "FIRST_DRAWS", 150)
    subject = bs.VirtualSubject(coordinates(4), KERNEL)
    shown = bs.random_displays(subject.stimuli, 100, n_references=3, seed=1)
    trials = subject.respond(shown, seed=1)
    fit = bs.Model(KERNEL, 3).fit(trials, seed=1, chains=2, warmup=100, thin=1, cores=1)
    assert fit.diagnose().converged
    assert fit.posterior.sizes["draw"] > 150
    assert "too few, so all chains ran on" in " ".join(fit.diagnose().notes)


@pytest.mark.parametrize(("first", "whole"), [(5, 75), (50, 400), (300, 1400), (1000, 3000)])
def test_all_runs_together_keep_to_the_budget(first, whole, monkeypatch):
    monkeypatch.setattr(remedies, "PATIENCE", np.inf)
    monkeypatch.setattr(remedies, "_seconds", lambda fit: first * remedies._iterations(fit) / 400)
    follower, fit = Remedies(), in_two_modes(400)
    while remedy := follower.next(fit):
        draws = fit.posterior.sizes["draw"] // remedy.spacing + remedy.draws
        fit = in_two_modes(draws, fit.info["thin"] * remedy.spacing)
    assert whole / 1.25 <= remedies._seconds(fit) <= whole

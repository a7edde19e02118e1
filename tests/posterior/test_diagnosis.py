"""The verdict, on chains whose health is known by construction."""

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.stats import ortho_group

import bayessim as bs
from bayessim.fitting.disputes import tested_pairs as pairs_to_test
from bayessim.inference.chains import joined
from tests.fits import KERNEL, coordinates, fake_fit, noisy_draws

TRUTH = coordinates(12)


def sticky_draws(truth, correlation, draws, seed=0):
    """Stationary chains with this autocorrelation."""
    noise = np.random.default_rng(seed).normal(0, 0.02, (4, draws, *truth.shape))
    noise[:, 1:] *= np.sqrt(1 - correlation**2)
    return truth.to_numpy() + lfilter([1], [1, -correlation], noise, axis=1)


def kinds(fit):
    return [problem.kind for problem in fit.diagnose().problems]


def test_healthy_chains_pass():
    verdict = fake_fit(noisy_draws(TRUTH)).diagnose()
    assert verdict.converged is True
    assert str(verdict).startswith("Verdict: converged.")
    assert "s00 ~ s01" in verdict.table.index


def test_rotations_between_chains_are_no_fault():
    z = noisy_draws(TRUTH) @ ortho_group.rvs(2, 4, 0)[:, None]
    assert kinds(fake_fit(z)) == []


def test_modes_are_named_with_their_stimuli_and_what_is_safe():
    z = noisy_draws(coordinates(30))
    z[:2, :, 7] += 0.15
    verdict = fake_fit(z).diagnose()
    assert [problem.kind for problem in verdict.problems] == ["modes"]
    assert verdict.stimuli == ("s07",)
    assert "Among the other 29, they agree on 100%" in verdict.problems[0].finding


def test_one_steep_draw_does_not_decide_how_well_the_chains_agree():
    z = noisy_draws(coordinates(30))
    z[:2, :, 7] += 0.15
    z[0, -1] *= 8
    finding = fake_fit(z).diagnose().problems[0].finding
    assert float(finding.split("correlate at ")[1].split()[0]) > 0.95


def test_one_stray_chain_is_enough():
    z = noisy_draws(TRUTH)
    z[3, :, 0] += 0.1
    assert kinds(fake_fit(z)) == ["modes"]


@pytest.mark.parametrize("correlation", [0.95, 0.99])
def test_slow_mixing_is_not_taken_for_modes(correlation):
    fit = fake_fit(sticky_draws(TRUTH, correlation, 400))
    assert kinds(fit) == ["slow_mixing"]
    assert "fit.extend(" in str(fit.diagnose())


def test_a_single_chain_that_drifts_fails():
    z = noisy_draws(TRUTH, chains=1, draws=1000)
    z[0, :, 0, 0] += np.linspace(0, 0.1, 1000)
    assert kinds(fake_fit(z)) == ["slow_mixing"]


@pytest.mark.parametrize("draws", [5, 80])
def test_too_few_draws_fail(draws):
    assert not fake_fit(noisy_draws(TRUTH, draws=draws)).diagnose().converged


def test_a_parameter_is_judged_although_similarities_agree():
    spread = np.random.default_rng(0).normal(size=(4, 250)) + np.arange(4)[:, None]
    verdict = fake_fit(noisy_draws(TRUTH), some_spread=((), spread)).diagnose()
    assert "some_spread" in verdict.problems[0].finding


@pytest.mark.parametrize(
    ("name", "values", "kind", "advice"),
    [
        ("diverging", np.arange(250) == 3, "divergences", "target_accept=0.975"),
        ("tree_depth", 10, "tree_depth", "max_tree_depth=12"),
        ("energy_jump", 0.1, "energy", "warm-up"),
    ],
)
def test_the_samplers_own_troubles(name, values, kind, advice):
    fit = fake_fit(noisy_draws(TRUTH))
    fit.idata["sample_stats"][name].values[1] = values
    assert kinds(fit) == [kind]
    assert advice in fit.diagnose().problems[0].advice


def test_a_factor_on_all_similarities_is_no_fault():
    """Where all stimuli are about equally far apart, a stretch changes only the common level."""
    corners = 0.3 * np.eye(6)
    z = (
        np.broadcast_to(corners, (4, 250, 6, 6))
        * np.array([1, 1.05, 1.1, 1.15])[:, None, None, None]
    )
    z = z + np.random.default_rng(0).normal(0, 0.002, z.shape)
    model = bs.Model(bs.Exponential(tau=1, beta=10, gamma=0), 6, smoothing=0)
    assert kinds(fake_fit(z, model=model)) == []


def test_one_disputed_quantity_among_hundreds_is_counted_as_one():
    spread = np.random.default_rng(0).normal(size=(4, 250)) + 0.4 * np.arange(4)[:, None]
    fit = fake_fit(noisy_draws(coordinates(40)), some_spread=((), spread))
    assert "above 1.02 for 1 of 502 quantities" in fit.diagnose().problems[0].finding
    assert "safe" not in str(fit.diagnose())


@pytest.mark.parametrize(
    ("correlation", "expected"), [(0.96, ["energy"]), (0.87, ["energy"]), (0.7, [])]
)
def test_the_energy_is_judged_before_thinning(correlation, expected):
    """E-BFMI is twice one less the autocorrelation: 0.08, 0.26 and 0.6."""
    noise = np.random.default_rng(0).normal(size=(4, 10_001))
    energy = lfilter([1], [1, -correlation], noise, axis=1)
    fit = fake_fit(noisy_draws(coordinates(4), draws=2500))
    thinned = joined({"energy": energy[:, 1:], "energy_jump": np.diff(energy) ** 2}, 4)
    fit.idata["sample_stats"].update(thinned)
    assert kinds(fit) == expected


@pytest.mark.parametrize(
    ("error", "blow_ups", "expected"), [(5e-4, 2, []), (5e-3, 0, ["bias"]), (5e-4, 6, ["bias"])]
)
def test_the_fast_sampler_is_judged_by_its_worst_chain(error, blow_ups, expected):
    fit = fake_fit(noisy_draws(TRUTH))
    errors, counts = np.full((4, 250), 1e-4), np.zeros((4, 250))
    errors[2], counts[2, :blow_ups] = error, 1
    fit.info["sampler"] = "langevin"
    fit.idata["sample_stats"].update(joined({"energy_error": errors, "blow_ups": counts}, 1))
    assert kinds(fit) == expected
    assert f"ran {blow_ups} of 1,000 iterations again" in fit.diagnose().evidence


@pytest.mark.parametrize("count", [3, 33, 208, 2001])
def test_every_stimulus_takes_part(count):
    first, second = pairs_to_test(count)
    assert set(first) | set(second) == set(range(count))
    assert (first != second).all()


@pytest.mark.slow
def test_under_one_healthy_fit_in_twenty_fails():
    """500 pairs, with an effective sample size of only about 800."""
    truth = coordinates(40, 3)
    fits = (fake_fit(sticky_draws(truth, 0.33, 400, seed)) for seed in range(100))
    assert sum(not fit.diagnose().converged for fit in fits) < 5


def test_the_verdict_says_which_results_are_in_dispute():
    trials = bs.VirtualSubject(coordinates(6), KERNEL).respond(
        bs.random_displays(coordinates(6).index, 30, n_references=2, n_select=1, seed=0).assign(
            participant=["ann", "bob", "c[1]"] * 10
        ),
        seed=0,
    )
    rng = np.random.default_rng(0)
    lapse, spread = rng.uniform(0, 0.1, (4, 250, 3)), rng.uniform(1, 2, (4, 250))
    lapse[0, :, 2] += 0.5
    population = {"lapse_location": ((), -spread), "lapse_spread": ((), spread)}
    z = noisy_draws(coordinates(6))
    [problem] = (
        fake_fit(z, trials, lapse=(("participant",), lapse), **population).diagnose().problems
    )
    assert "In dispute: lapse (1 of 3: 'c[1]'). Not in dispute: similarities, " in problem.finding

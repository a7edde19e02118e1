"""The fast sampler, against closed forms and against NUTS."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.special import logit

import bayessim as bs
from analyses.benchmarks import groups
from bayessim.backend.build import build
from bayessim.backend.run import runner
from bayessim.fitting.rounds import states_of
from bayessim.inference.chains import first_state
from bayessim.inference.dynamics import ENERGY_ERROR, Dynamics, Proposal, with_new_length
from tests.fits import KERNEL, coordinates, displays, first_values

SUBJECT = bs.VirtualSubject(coordinates(9), KERNEL)
TRIALS = SUBJECT.respond(displays(SUBJECT.stimuli, 150, participants=3), seed=1)
MODEL = bs.Model(dimensions=2)
OPTIONS = {"seed": 1, "chains": 2, "cores": 1, "check": False}


@pytest.fixture(scope="module")
def start():
    study = MODEL.specify(TRIALS)
    program = build(study.source)
    [init] = first_values(study)
    return program, study.data, first_state(init, study.widths)


@pytest.fixture(scope="module")
def fit():
    return MODEL.fit(TRIALS, sampler="langevin", draws=1500, **OPTIONS)


def test_the_workers_steps_are_position_verlet(start):
    program, data, state = start
    rng = np.random.default_rng(0)
    with runner(program, data) as stan, stan.worker() as worker:
        position = worker.position(state.position)
        momentum, stride = rng.normal(size=len(position)), rng.uniform(0, 0.01, len(position))
        found = worker.leapfrog(position, momentum, stride, 5)
        for _ in range(5):
            middle = position + stride * momentum / 2
            density, gradient = worker.log_density(middle)
            energy = np.sum((momentum + stride * gradient / 2) ** 2) / 2 - density
            momentum = momentum + stride * gradient
            position = middle + stride * momentum / 2
    np.testing.assert_allclose(found["position"], position)
    np.testing.assert_allclose(found["momentum"], momentum)
    assert found["energy"][-1] == pytest.approx(energy)


def test_a_jump_to_a_point_that_stan_rejects_is_refused_and_the_chain_goes_on(start):
    program, data, state = start
    with runner(program, data) as stan, stan.worker() as worker:
        nowhere = np.full(len(worker.position(state.position)), 1e3)
        with pytest.raises(bs.SamplingError, match="Stan stopped"):
            worker.log_density(nowhere)
        dynamics = Dynamics(worker, state, np.random.default_rng(0))
        assert not dynamics.jump(lambda _, momentum, rng: Proposal(nowhere, momentum, 0.0))
        dynamics.warm_up(20)
        assert np.isfinite(dynamics.sample(5, 1).statistics["lp"]).all()


def test_under_a_constant_likelihood_it_draws_from_the_priors(start):
    program, data, state = start
    alike = data | {"choice_pairs": data["choice_pairs"][[0, 1, 1]]}
    with runner(program, alike) as stan, stan.worker() as worker:
        dynamics = Dynamics(worker, state, np.random.default_rng(0))
        dynamics.warm_up(200)
        draws = dynamics.sample(1500, 3).variables
    expected = [
        (np.log(draws["theta"][:, 1]), stats.norm(0, 0.4)),
        (np.log(draws["theta"][:, 3]), stats.norm(-9, 4)),
        (draws["log_stretch"], stats.norm(0, 0.75)),
        (draws["lapse_location"], stats.norm(-3, 1)),
    ]
    for values, prior in expected:
        assert stats.kstest(values, prior.cdf).statistic < 0.07


def test_lapse_rates_keep_their_prior_although_their_scale_is_bent():
    study = MODEL.specify(SUBJECT.respond(displays(SUBJECT.stimuli, 1500, participants=3), seed=1))
    assert study.data["lapse_bend"] > 0.5
    alike = study.data | {"choice_pairs": study.data["choice_pairs"][[0, 1, 1]]}
    [init] = first_values(study)
    with runner(build(study.source), alike) as stan, stan.worker() as worker:
        assert worker.variables(worker.position(init))["lapse_logit"] == pytest.approx(-3, abs=1e-3)
        dynamics = Dynamics(worker, first_state(init, study.widths), np.random.default_rng(0))
        dynamics.warm_up(200)
        draws = dynamics.sample(1500, 3).variables
    standard = (logit(draws["lapse"]).T - draws["lapse_location"]) / draws["lapse_spread"]
    assert stats.kstest(standard.ravel(), "norm").statistic < 0.04
    assert stats.kstest(np.log(draws["lapse_spread"]), stats.norm(0.65, 0.15).cdf).statistic < 0.07


def test_the_axes_scales_keep_their_priors_although_the_size_is_sampled_apart():
    study = bs.Model(max_dimensions=3).specify(TRIALS)
    program = build(study.source)
    [init] = first_values(study)
    alike = study.data | {"choice_pairs": study.data["choice_pairs"][[0, 1, 1]]}
    with runner(program, alike) as stan, stan.worker() as worker:
        state, rng = first_state(init, study.widths), np.random.default_rng(0)
        dynamics = Dynamics(worker, state, rng, jumps=study.jumps)
        dynamics.warm_up(300)
        draws = dynamics.sample(2000, 4).variables
    stated = study.space.spectrum.prior_draws((20_000,), np.random.default_rng(0))
    for sampled, drawn in zip(draws["relative_scale"].T, stated.T, strict=True):
        assert stats.ks_2samp(sampled, drawn).statistic < 0.07
    standard = draws["z_raw"].var(axis=1) * 9 / draws["raw_spread"] ** 2  # the swaps' own concern
    assert max(stats.kstest(x, stats.chi2(8).cdf)[0] for x in standard.T) < 0.07
    assert stats.kstest(draws["log_stretch"], stats.norm(np.log(0.85), 0.6).cdf)[0] < 0.07
    assert stats.kstest(np.log(draws["theta"][:, 1]), stats.norm(0, 0.4).cdf)[0] < 0.07
    assert stats.kstest(np.log(draws["theta"][:, 3]), stats.norm(-9, 4).cdf)[0] < 0.07


def test_no_chain_keeps_a_spare_axis_ahead_of_the_real_ones():
    rng = np.random.default_rng([22, 4, 0])
    trials = groups.study({"A": groups.plane(rng)}, groups.People(30, 120), rng)
    fit = bs.Model().fit(trials, seed=1, draws=200, check=False, cores=1)
    widths = np.sort(fit.posterior["z"].std("stimulus").median("draw"))[:, ::-1]
    assert (widths[:, 2] < widths[:, 1] / 4).all()
    drawn = fit.specification.space.spectrum.prior_draws((100,), rng)
    assert (np.diff(drawn) <= 1e-12).all()


def test_it_agrees_with_nuts(fit):
    exact = MODEL.fit(TRIALS, sampler="nuts", draws=1000, thin=1, **OPTIONS)
    first, second = np.triu_indices(9, 1)
    ours, theirs = (
        each.predictor.log_similarity(first, second, 0 * first) for each in (fit, exact)
    )
    ours, theirs = ours - ours.mean(axis=0), theirs - theirs.mean(axis=0)
    gaps = (ours.mean(axis=1) - theirs.mean(axis=1)) / theirs.std(axis=1)
    assert np.sqrt(np.mean(gaps**2)) < 0.1
    assert np.median(ours.std(axis=1) / theirs.std(axis=1)) == pytest.approx(1, abs=0.05)
    assert "NUTS" in str(exact.diagnose()) and exact.info["sampler"] == "nuts"


def test_a_fit_says_what_ran_and_carries_its_evidence(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    longer = bs.load(tmp_path / "fit.nc").extend(50, check=False, cores=1)
    statistics = longer.idata["sample_stats"]
    assert longer.info["sampler"] == "langevin" and longer.posterior.sizes["draw"] == 1550
    assert longer.diagnose().converged and "Langevin" in str(longer.diagnose())
    assert ENERGY_ERROR / 4 < statistics["energy_error"].mean() < 4 * ENERGY_ERROR
    assert statistics["n_steps"].mean() == pytest.approx(16, rel=0.05)


@pytest.mark.parametrize(("factor", "kind"), [(2, "bias"), (8, "bias"), (1e4, "divergences")])
def test_steps_that_are_too_long_are_survived_and_fail_the_verdict(factor, kind):
    fit = MODEL.fit(TRIALS, sampler="langevin", draws=2, **OPTIONS)
    fit.idata["sampler"]["step_size"].values[:] *= factor
    longer = fit.extend(100, check=False, cores=1)
    assert kind in [problem.kind for problem in longer.diagnose().problems]
    assert np.isfinite(longer.posterior["z"]).all()
    assert factor == 2 or longer.idata["sample_stats"]["blow_ups"].sum() > 20


def test_where_one_parameter_blows_up_only_its_own_steps_are_shortened(fit, start):
    program, data, _ = start
    state = states_of(fit)[0]
    too_wide = state.inv_metric * np.where(np.arange(len(state.inv_metric)) == 20, 400, 1)
    with runner(program, data) as stan, stan.worker() as worker:
        dynamics = Dynamics(worker, replace(state, inv_metric=too_wide), np.random.default_rng(0))
        drawn = dynamics.sample(200, 1)
    assert drawn.statistics["blow_ups"][:20].any() and drawn.statistics["blow_ups"][200:].sum() < 4
    assert drawn.state.step_size > 0.7 * state.step_size
    assert drawn.state.inv_metric[20] < too_wide[20] / 4
    assert np.median(drawn.state.inv_metric / too_wide) == pytest.approx(1)


def test_thousands_of_people_who_start_alike_do_not_fling_their_spread_to_zero():
    subject = bs.VirtualSubject(coordinates(33), KERNEL)
    trials = subject.respond(displays(subject.stimuli, 40_000, participants=2000), seed=1)
    study = bs.Model(max_dimensions=32).specify(trials)
    [init] = first_values(study)
    data, spreads = study.data | {"single_precision": 1}, []
    with runner(build(study.source), data) as stan, stan.worker() as worker:

        def look(gradients):
            spreads.append(dynamics.state().position["individual_spread_learned"][0])
            assert spreads[-1] > 0.01

        state, rng = first_state(init, study.widths), np.random.default_rng(0)
        dynamics = Dynamics(worker, state, rng, look)
        dynamics.warm_up(20)
    assert len(spreads) == 40 and spreads[-1] < spreads[0]


def test_a_higher_target_accept_shortens_the_steps(fit):
    careful = MODEL.fit(TRIALS, sampler="langevin", draws=2, target_accept=0.975, **OPTIONS)
    steps = [float(each.idata["sampler"]["step_size"].mean()) for each in (careful, fit)]
    assert 0.35 < steps[0] / steps[1] < 0.7


def test_auto_takes_nuts_for_small_studies_only():
    large = SUBJECT.respond(displays(SUBJECT.stimuli, 3000), seed=1)
    ran = [MODEL.fit(t, draws=2, warmup=50, **OPTIONS).info["sampler"] for t in (TRIALS, large)]
    assert ran == ["nuts", "langevin"]
    with pytest.raises(bs.InputError, match="sampler='fast' is unknown"):
        MODEL.fit(TRIALS, sampler="fast")


@pytest.mark.parametrize("size", [1, 3, 200])
def test_a_new_length_leaves_the_momentum_standard_normal_and_forgets_the_energy(size):
    rng = np.random.default_rng(0)
    before = rng.normal(size=(4000, size))
    after = np.array([with_new_length(momentum, rng) for momentum in before])
    energies = [np.square(x).sum(axis=1) for x in (before, after)]
    assert stats.kstest(after[:, 0], "norm").pvalue > 0.01
    assert stats.kstest(energies[1], stats.chi2(size).cdf).pvalue > 0.01
    assert abs(np.corrcoef(*energies)[0, 1]) < 0.05 and (np.sign(after) == np.sign(before)).all()

"""Short real runs of the sampler: seeds, starts, extension and what a fit holds."""

import arviz as az
import numpy as np
import pytest
import xarray as xr

import bayessim as bs
from bayessim.embedding import resolution
from bayessim.inference import nuts
from bayessim.likelihoods.choices import Choices
from tests.fits import KERNEL, QUICK, coordinates, displays, first_values

BRIEF = QUICK | {"warmup": 50, "draws": 20, "max_tree_depth": 5}


@pytest.fixture(scope="module")
def subject():
    return bs.VirtualSubject(coordinates(), KERNEL)


@pytest.fixture(scope="module")
def trials(subject):
    return subject.respond(displays(subject.stimuli, 600, participants=5, mixed=True), seed=1)


@pytest.fixture(scope="module")
def fit(trials):
    return bs.Model().fit(trials, seed=1, **QUICK)


def test_a_default_model_recovers_a_small_study(fit, subject):
    assert bs.similarity_correlation(fit.similarity(), subject.similarity()) > 0.95
    assert fit.dimensions().count == 2


def test_the_draws_are_labelled_and_arviz_takes_them(fit, trials):
    assert fit.embedding().dims == ("chain", "draw", "stimulus", "dimension")
    assert tuple(fit.embedding()["stimulus"].values) == trials.stimuli
    summary = az.summary(fit.idata, var_names=["tau", "lapse"])
    assert {"tau", "lapse[p00]"} <= set(summary.index)


def test_the_draws_give_the_likelihood_that_stan_computed(fit, trials):
    total = sum(part.sum(axis=0) for _, part in fit.predictor.log_likelihood_chunks(trials))
    stans = fit.idata["sample_stats"]["total_log_likelihood"].values.ravel()
    np.testing.assert_allclose(total, stans, rtol=1e-6)


@pytest.mark.parametrize("sampler", ["nuts", "langevin"])
def test_a_seed_gives_the_same_draws_on_any_number_of_cores(trials, sampler):
    model = bs.Model(dimensions=2)
    one, two, other = (
        model.fit(trials, sampler=sampler, **BRIEF | {"seed": seed, "cores": cores})
        for seed, cores in ((3, 1), (3, 2), (4, 1))
    )
    xr.testing.assert_identical(one.posterior, two.posterior)
    assert not np.allclose(one.posterior["tau"], other.posterior["tau"])


def test_the_warm_up_does_not_depend_on_the_number_of_draws(trials):
    short, long = (
        bs.Model(dimensions=2).fit(trials, seed=3, **BRIEF | {"draws": n}) for n in (5, 30)
    )
    np.testing.assert_array_equal(short.posterior["tau"], long.posterior["tau"][:, :5])


def test_each_chain_has_a_start_of_its_own(trials):
    study = bs.Model().specify(trials)
    first, second = first_values(study, 2)
    assert not np.allclose(first["z_unturned"], second["z_unturned"])


@pytest.mark.parametrize("sampler", ["nuts", "langevin"])
def test_the_stan_language_engine_samples_alone(trials, subject, sampler):
    options = BRIEF | {"chains": 1, "engine": "stan", "sampler": sampler}
    fit = bs.Model(dimensions=2).fit(trials[:200], seed=1, **options)
    assert fit.info["engine"] == "stan"
    assert bs.similarity_correlation(fit.similarity(), subject.similarity()) > 0.8


def test_a_saved_fit_is_extended_without_a_new_warm_up(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    longer = bs.load(tmp_path / "fit.nc").extend(30, check=False, cores=1)
    assert longer.posterior.sizes["draw"] == 130
    pair = [("s00", "s01")]
    np.testing.assert_allclose(longer.similarity_draws(pair)[:, :100], fit.similarity_draws(pair))
    steps = longer.idata["sample_stats"]["step_size"].values
    assert (steps[:, 100] / steps[:, 99]).tolist() == pytest.approx([1, 1])


def test_long_runs_are_joined_from_parts(trials, monkeypatch):
    monkeypatch.setattr(nuts, "VALUES_A_RUN", 500)
    fit = bs.Model(dimensions=2).fit(trials, seed=1, **BRIEF | {"thin": 2})
    assert fit.posterior.sizes["draw"] == 20
    assert len(np.unique(fit.posterior["tau"])) > 30


def test_a_warm_start_takes_new_stimuli_participants_and_dimensions(fit):
    subject = bs.VirtualSubject(coordinates(15), KERNEL)
    more = subject.respond(displays(subject.stimuli, 500, participants=8, seed=2), seed=2)
    refit = bs.Model(dimensions=3).fit(more, seed=2, start=fit, **BRIEF | {"chains": 3})
    assert bs.similarity_correlation(refit.similarity(), subject.similarity()) > 0.95
    assert refit.info["independent_starts"] == 2


def test_chains_from_one_start_are_not_passed_off_as_independent(trials):
    model = bs.Model(dimensions=2)
    fit = model.fit(trials, seed=1, start=model.point_estimate(trials, seed=1), **BRIEF)
    assert "one start" in str(fit.diagnose())


def test_a_fit_that_fails_its_diagnosis_warns_by_itself(trials):
    with pytest.warns(bs.ConvergenceWarning, match="NOT converged") as caught:
        bs.Model(dimensions=2).fit(trials, seed=1, **BRIEF | {"check": True})
    assert caught.pop(bs.ConvergenceWarning).filename == __file__


def test_a_fit_warns_when_the_data_fill_all_dimensions(trials):
    fit = bs.Model(max_dimensions=1).fit(trials, seed=1, **BRIEF | {"chains": 1})
    with pytest.warns(bs.BayessimWarning) as caught:
        fit.warn()
    assert any("fill all 1" in str(warning.message) for warning in caught)


def test_the_ceiling_rises_where_the_data_fill_it_and_stays_for_later_runs(monkeypatch, trials):
    monkeypatch.setattr(resolution, "LEAST_FIRST_AXES", 3)
    monkeypatch.setattr(Choices, "MOST_FIRST_AXES", 3)
    subject = bs.VirtualSubject(coordinates(20, 4), KERNEL)
    rich = subject.respond(displays(subject.stimuli, 1200), seed=1)
    fit = bs.Model().fit(rich, seed=1, **QUICK)
    assert (fit.posterior.sizes["dimension"], fit.dimensions().count) == (8, 4)
    assert "8 axes" in fit.info["prior_texts"]["coordinates"]
    assert fit.extend(5, check=False).posterior.sizes["dimension"] == 8
    assert bs.Model().fit(rich, seed=1, start=fit, **BRIEF).posterior.sizes["dimension"] == 8
    # The pilot is brief, and raises the ceiling needlessly about one time in ten.
    flat = [bs.Model().fit(trials, seed=seed, **BRIEF) for seed in range(5)]
    assert np.median([x.posterior.sizes["dimension"] for x in flat]) == 3


def test_the_progress_bar_runs_to_its_end(trials, capsys):
    bs.Model(dimensions=2).fit(trials, seed=1, progress=True, **BRIEF)
    printed = capsys.readouterr()
    assert "Done: 100%" in printed.err
    assert not printed.out


def test_a_careless_participant_stands_out():
    subject = bs.VirtualSubject(
        coordinates(), KERNEL, lapse={"p00": 0.7, **{f"p0{i}": 0 for i in range(1, 6)}}
    )
    trials = subject.respond(displays(subject.stimuli, 480, participants=6), seed=1)
    table = bs.Model(dimensions=2).fit(trials, seed=1, cores=1, sampler="langevin").participants()
    assert table.loc["p00", "lapse_low"] < 0.7 < table.loc["p00", "lapse_high"]
    assert table["lapse_high"].drop("p00").max() < table.loc["p00", "lapse_low"]
    assert table["better_than_chance"].idxmin() == "p00"


def test_a_point_estimate_is_close_and_says_that_it_has_no_uncertainty(trials, subject):
    estimate = bs.Model(dimensions=2).point_estimate(trials, seed=1)
    assert "WITHOUT UNCERTAINTY" in repr(estimate)
    assert estimate.coordinates().shape == (12, 2)
    assert bs.similarity_correlation(estimate.similarity(), subject.similarity()) > 0.9


def test_maximum_likelihood_beats_the_truth_on_its_own_trials(trials, subject):
    model = bs.Model(KERNEL, 2, lapse=False, smoothing=0)
    estimate = model.point_estimate(trials, priors=False, seed=1)
    gain = estimate.log_predictive(trials).sum() - subject.log_likelihood(trials).sum()
    assert 0 < gain < 30  # twice the gain is chi-squared on 21 degrees of freedom


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_likelihood_without_a_maximum_still_gives_finite_predictions(trials):
    model = bs.Model("heavy_tailed", 1, lapse=False, smoothing=0)
    for seed in range(8):
        few = trials[25 * seed : 25 * seed + 25]
        estimate = model.point_estimate(few, priors=False, starts=1, seed=seed, cores=1)
        assert 0.1 <= estimate.posterior["tau"].item() <= 20
        assert np.isfinite(estimate.log_predictive(few)).all()

"""Files of every format. Never write those of a released one again: users' files look like these.

answers.json holds what the version that wrote each file, or for v1-embedding and v1-features the
last version of that format, computed from it.
"""

import json
import warnings
from pathlib import Path

import numpy as np
import pytest

import bayessim as bs
from bayessim.embedding import resolution
from bayessim.migrations import migrated
from bayessim.posterior import storage
from tests.fits import KERNEL, coordinates
from tests.posterior.saved_answers import answers

SAVED = Path(__file__).with_name("saved")
ANSWERS = json.loads((SAVED / "answers.json").read_text(encoding="utf-8"))
# As the first version computed them.
FIRST = {"v1-embedding": (-149.343274, 0.05507061), "v1-features": (-229.240844, 0.60241232)}
# What today's model of the same options would have otherwise.
CHANGED = {"v1-embedding": "individual attention", "v1-unnamed": "attention", "v1-matrix": "gamma"}
# Settings that format 1 had otherwise or not at all, whatever the study.
LATER = {"guessing", "size_prior", "reach_prior", "bend_prior", "axis_freedom_prior"}
LATER |= {"guessing_share_prior", "places", "shift_spread_prior", "quirk_spread_prior"}
LATER |= {"ratings_mirrored_offset", "lapse_spread_prior", "ratings_lapse_spread_prior"}


def load(name):
    return bs.load(SAVED / f"{name}.nc")


def assert_answers(fit, name):
    found = answers(fit)
    for what, expected in ANSWERS[name].items():
        assert found[what] == pytest.approx(expected, rel=1e-7), what


def test_every_file_has_its_answers():
    assert {path.stem for path in SAVED.glob("*.nc")} == set(ANSWERS)


@pytest.mark.parametrize("name", FIRST)
def test_the_first_files_open_whole(name):
    fit = load(name)
    assert {"007", "NA", "émeu", "=x", "猫"} < set(fit.stimuli)
    assert fit.groups == ("expert", "novice") and len(fit.trials.participants) == 4
    assert len(fit.trials.types) == 6
    assert fit.trials.to_frame().iloc[-1][["rt_ms", "block"]].tolist() == [1090, 2]
    assert fit.info["seed"] == 1 and fit.info["versions"]["bayessim"] == "0.1.0"
    assert not fit.diagnose().converged  # 2 × 20 draws
    similarity = fit.similarity("expert").sel(stimulus="007", other="猫")
    found = fit.log_predictive(fit.trials).sum(), float(similarity)
    assert found == pytest.approx(FIRST[name], rel=1e-6)
    total = sum(part.sum(axis=0) for _, part in fit.predictor.log_likelihood_chunks(fit.trials))
    recorded = fit.idata["sample_stats"]["total_log_likelihood"].values.ravel()
    np.testing.assert_allclose(total, recorded, rtol=1e-5)


@pytest.mark.parametrize("name", ANSWERS)
def test_it_answers_as_it_did_without_any_of_todays_rules(name, monkeypatch):
    for model in (bs.Model, bs.FeatureModel):
        monkeypatch.delattr(model, "resolve")
    assert_answers(load(name), name)


def test_an_old_fit_keeps_its_meaning_when_it_is_saved_again(tmp_path):
    load("v1-matrix").save(tmp_path / "fit.nc")
    assert_answers(bs.load(tmp_path / "fit.nc"), "v1-matrix")


def test_further_columns_and_covariates_of_an_old_fit_are_all_there():
    fit = load("v1-covariates")
    assert set(fit.trials.to_frame()["age"]) == set(range(20, 26))
    assert fit.model.covariates.table.loc["p6", "age"] == 61


@pytest.mark.parametrize("name", sorted(ANSWERS.keys() - CHANGED.keys()))
def test_the_migrated_settings_are_todays_where_no_rule_has_changed(name):
    fit = load(name)
    saved = dict(fit.specification.settings)
    assert saved.pop("sampler") == fit.info["sampler"]
    today = dict(fit.model.resolve(fit.trials))
    differing = {x for x in saved.keys() | today.keys() if saved.get(x) != today.get(x)}
    assert differing <= (LATER if name.startswith("v1") else set())


@pytest.mark.parametrize("name", [*CHANGED, "v1-features", "v1-paper", "v1-mix", "v2-mix"])
def test_it_is_extended_and_draws_of_two_models_are_never_mixed(name):
    fit = load(name)
    draws = fit.posterior.sizes["draw"]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        longer = fit.extend(4, check=False, cores=1)
    said = " ".join(str(each.message) for each in caught)
    assert longer.posterior.sizes["draw"] == draws + 4
    first = next(name for name, x in fit.posterior.items() if x.ndim == 2)
    kept = np.array_equal(longer.posterior[first][:, :draws], fit.posterior[first])
    if name not in ("v1-paper", "v2-mix"):
        assert not kept and "other priors or settings" in said
        assert said in longer.diagnose().notes
    else:
        assert kept and not said


def test_a_later_rule_changes_no_saved_fit_and_extend_says_so(tmp_path, monkeypatch):
    truth = coordinates(6)
    trials = bs.VirtualSubject(truth, KERNEL).respond(
        bs.random_displays(truth.index, 60, n_references=2, n_select=1, seed=0), seed=0
    )
    short = {"chains": 1, "draws": 4, "warmup": 50, "sampler": "langevin", "check": False}
    fit = bs.Model(dimensions=2).fit(trials, seed=1, cores=1, **short)
    fit.save(tmp_path / "fit.nc")
    usual = resolution.lapse_settings
    monkeypatch.setattr(resolution, "lapse_settings", lambda data, *_: usual(data, True, False))
    loaded = bs.load(tmp_path / "fit.nc")
    assert loaded.settings().equals(fit.settings())
    np.testing.assert_array_equal(loaded.log_predictive(trials), fit.log_predictive(trials))
    with pytest.warns(bs.BayessimWarning, match="other priors or settings.*'lapse'"):
        assert "lapse" in loaded.extend(2, check=False, cores=1).posterior


def test_a_first_file_without_the_rate_of_the_unnamed_says_so():
    saved, fit = storage.read(SAVED / "v1-unnamed.nc"), load("v1-unnamed")
    saved.idata["posterior"] = fit.posterior.drop_vars(["unnamed_lapse", "unnamed_sharpness"])
    saved = migrated(saved, fit.trials)
    settings = type(fit.specification.settings).from_dict(saved.settings)
    early = type(fit)(fit.model, fit.trials, saved.idata, saved.info, settings)
    assert "scored as a new person's" in repr(early)
    row = fit.trials[fit.trials.participant < 0].to_frame()
    assert early.log_predictive(row) == pytest.approx(
        fit.log_predictive(row.assign(participant="new"))
    )


def test_a_first_file_that_was_sampled_with_the_built_in_kernel_loads_as_that():
    saved, fit = storage.read(SAVED / "v1-paper.nc"), load("v1-paper")
    saved.model["kernel"]["stan_code"] = "real log_similarity(real d, vector theta) { return -d; }"
    with pytest.warns(bs.BayessimWarning, match="sampled with the built-in exponential"):
        assert bs.Model.from_dict(migrated(saved, fit.trials).model).kernel == bs.Exponential()

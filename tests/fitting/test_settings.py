"""What the options come to for a study, and that the fit does just that."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bayessim as bs
from bayessim.fitting.sampled import usable_trials
from bayessim.judgments import read_study
from tests.fits import KERNEL, coordinates, displays, fake_fit, noisy_draws

TRUTH = coordinates(12)
SUBJECT = bs.VirtualSubject(TRUTH, KERNEL)
TRIALS = SUBJECT.respond(displays(TRUTH.index, 120, participants=4), seed=0)
FIRST, SECOND = (TRUTH.index[side] for side in np.triu_indices(12, 1))
PAIRS = pd.DataFrame({"item1": FIRST, "item2": SECOND})
DISTANCES = np.linalg.norm(TRUTH.loc[FIRST].values - TRUTH.loc[SECOND].values, axis=1)
SHORT = {"chains": 1, "draws": 10, "warmup": 50, "sampler": "langevin", "check": False, "cores": 1}


def ratings(top=7, people=("a", "b")):
    rng = np.random.default_rng(top)
    alike = top - (top - 1) * DISTANCES / 0.8
    tables = [
        PAIRS.assign(
            participant=person, similarity=rng.normal(alike, top / 15).round().clip(1, top)
        )
        for person in people
    ]
    return bs.read_ratings(pd.concat(tables), levels=range(1, top + 1))


def boards(each):
    table = TRUTH.set_axis(["x", "y"], axis=1).rename_axis("item").reset_index()
    rng = np.random.default_rng(0)
    return bs.read_arrangements(
        pd.concat(
            table.assign(participant=p, board=f"{p}{k}", x=rng.normal(table["x"], 0.05))
            for p in "abc"
            for k in range(each)
        )
    )


def values(data, **options):
    return bs.Model(**options).settings(data)["value"].to_dict()


def with_blank():
    table = TRIALS.to_frame()
    table.loc[5, "participant"] = None
    return bs.read_trials(table)


@pytest.mark.parametrize("data", [TRIALS, ratings(), boards(2), [TRIALS, ratings(), boards(1)]])
def test_every_value_is_concrete_and_has_a_reason(data):
    table = bs.Model().settings(data)
    assert table.index.name == "setting" and list(table) == ["value", "reason"]
    assert not [x for x in table["value"] if x is None or x == "auto"]
    assert all(table["reason"])
    assert {"kernel", "dimensions", "attention", "lapse", "sensitivity", "sampler"} < {*table.index}


@pytest.mark.parametrize("attention", ["auto", "participant"])
def test_one_blank_cell_leaves_the_named_their_weights(attention):
    trials = with_blank()
    fit = bs.Model(dimensions=2, attention=attention).fit(trials, seed=1, **SHORT)
    assert list(fit.posterior["individual"]) == list(TRIALS.participants)
    assert "1 trial without a participant" in repr(fit)
    total = fit.add_log_likelihood()["log_likelihood"]["answer"].sum("trial")
    np.testing.assert_allclose(total, fit.idata["sample_stats"]["total_log_likelihood"], rtol=1e-6)


def test_a_matrix_of_means_leaves_the_people_of_a_mix_their_weights():
    matrix = bs.read_matrix(PAIRS.assign(dissimilarity=DISTANCES))
    fit = bs.Model(dimensions=2).fit([TRIALS, matrix], seed=1, **SHORT)
    assert list(fit.posterior["individual"]) == list(TRIALS.participants)
    total = fit.add_log_likelihood()["log_likelihood"]["answer"].sum("trial")
    recorded = fit.idata["sample_stats"]["total_log_likelihood"]
    assert np.ptp((total - recorded).values) < 1e-3  # the sampler's sum is in single precision


@pytest.mark.parametrize("kernel", ["exponential", "student_t", "heavy_tailed"])
def test_only_the_papers_name_leaves_out_the_individuals(kernel):
    plain = values(TRIALS, kernel=kernel, lapse=False, sensitivity=False, smoothing=0)
    assert plain["attention"] == "participant"
    paper = bs.Model.paper(kernel).settings(TRIALS)["value"]
    assert paper["attention"] == "group" and paper["dimensions"] == 3
    assert not paper[["lapse", "sharpness", "sensitivity", "smoothing", "spare_dimensions"]].any()


def test_a_default_that_the_data_cannot_inform_is_fixed_and_the_users_own_is_used():
    prior = bs.LogNormal(-3, 0.5)
    assert values(ratings())["gamma"] == 0
    assert values(ratings(), kernel=bs.Exponential(gamma=prior))["gamma"] == prior
    assert values(ratings(), kernel=bs.Exponential(gamma=0.1))["gamma"] == 0.1
    fixed = values(boards(1))
    assert [fixed[name] for name in ("tau", "beta", "gamma")] == pytest.approx([1, 2, 0])
    model = bs.Model(bs.Exponential(tau=bs.Uniform(1.5, 2), gamma=prior), 2)
    fit = model.fit(boards(1), seed=1, **SHORT)
    assert 1.5 < fit.posterior["tau"].min() < fit.posterior["tau"].max() < 2
    assert fit.info["prior_texts"]["gamma"] == str(prior) and "rests on its prior" in repr(fit)


def test_an_option_that_cannot_apply_is_named_and_so_is_one_that_goes_with_another():
    def said(data, **options):
        return " ".join(bs.Model(**options).specify(read_study(data)).settings.departures())

    assert "Sharpness" in said(ratings(), sharpness=True) and "Sharpness" not in said(ratings())
    assert "goes with lapses" in said(TRIALS, lapse=False)
    assert not said(TRIALS, lapse=False, sharpness=False)
    assert "weights" in said(with_blank()) and "weights" not in said(with_blank(), attention=None)
    nameless = bs.read_trials(TRIALS.to_frame().drop(columns="participant"))
    assert "120 observations without a participant" in said([nameless, ratings()])


def test_a_kind_that_names_nobody_is_seen_under_shared_weights():
    board = bs.read_arrangements(boards(1)[:1].to_frame().drop(columns="participant"))
    model = bs.Model().specify(read_study([TRIALS, board]))
    assert model.settings["arrangements_attention"] == "group"
    assert model.sees_as_individuals("trials") and "max_dimensions" in model.crowding_remedy()


def test_departures_are_in_the_methods():
    sentences = " ".join(bs.Model().specify(ratings()).sentences())
    assert "gamma, was fixed at 0" in sentences and "Sensitivity" in sentences
    assert not bs.Model().specify(TRIALS).settings.departures()


def test_the_advice_on_a_filled_ceiling_can_work():
    assert "attention='group'" in bs.Model().specify(boards(2)).crowding_remedy()
    assert "max_dimensions=16" in bs.Model().specify(TRIALS).crowding_remedy()
    many = bs.VirtualSubject(coordinates(70), KERNEL)
    trials = many.respond(displays(many.stimuli, 200), seed=0)
    assert "max_dimensions" not in bs.Model(max_dimensions=64).specify(trials).crowding_remedy()


def test_sets_of_ratings_each_have_their_own_scale_and_link():
    five, nine = ratings(5), ratings(9, ("c", "d"))
    fit = bs.Model(dimensions=2).fit([five, nine], seed=1, **SHORT)
    assert {"ratings_gain", "ratings_2_gain", "ratings_2_power"} < set(fit.posterior)
    for own, top in ((five, 5), (nine, 9)):
        expected = fit.predict(own)
        assert expected.max() <= top and np.corrcoef(expected, own.value)[0, 1] > 0.85


class TestSaving:
    TABLE = TRIALS.to_frame().assign(email="someone@example.org", age=31)

    @pytest.fixture
    def fit(self):
        return fake_fit(noisy_draws(TRUTH, 1, 4), bs.read_trials(self.TABLE))

    @pytest.mark.parametrize(
        ("keep", "kept"), [((), []), (["age"], ["age"]), ("age", ["age"]), (True, ["email", "age"])]
    )
    def test_further_columns_are_stored_only_on_request(self, fit, keep, kept, tmp_path):
        fit.save(tmp_path / "fit.nc", keep=keep)
        loaded = bs.load(tmp_path / "fit.nc").trials
        assert list(loaded.further_columns) == kept and loaded.fingerprint == TRIALS.fingerprint
        assert (b"example.org" in (tmp_path / "fit.nc").read_bytes()) == ("email" in kept)
        assert "email" in fit.trials.to_frame()

    def test_a_misspelt_column_is_refused(self, fit, tmp_path):
        with pytest.raises(bs.InputError, match=r"'Age'.*'email'"):
            fit.save(tmp_path / "fit.nc", keep=["Age"])

    def test_covariates_of_other_people_are_stored_only_on_request(self, fit, tmp_path):
        people = [*TRIALS.participants, "withdrew"]
        known = pd.DataFrame({"participant": people, "age": [20, 41, 33, 58, 77]})
        model = replace(bs.Model(dimensions=2), covariates=known)
        drawn = model.prior(TRIALS, draws=4, seed=0)
        fit = bs.EmbeddingFit(model, TRIALS, drawn.idata, fit.info)
        for keep in ((), ["covariates"]):
            fit.save(tmp_path / "fit.nc", keep=keep)
            assert (b"withdrew" in (tmp_path / "fit.nc").read_bytes()) == bool(keep)
            loaded = bs.load(tmp_path / "fit.nc")
            np.testing.assert_allclose(loaded.log_predictive(TRIALS), fit.log_predictive(TRIALS))


def test_only_a_fit_warns_of_stimuli_that_never_share_a_trial():
    apart = pd.DataFrame([TRUTH.index[:3], TRUTH.index[3:6]], columns=["query", "ref1", "ref2"])
    apart["n_select"] = 1
    fit = fake_fit(noisy_draws(TRUTH, 1, 4), TRIALS)
    with warnings.catch_warnings(action="error"):
        fit.score(apart), fit.log_predictive(apart), SUBJECT.log_likelihood(apart)
    with pytest.warns(bs.BayessimWarning, match="never share a trial"):
        usable_trials(apart)

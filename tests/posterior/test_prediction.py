"""Predictions and tables of a fit, against a virtual subject for each draw."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import bayessim as bs
from bayessim.fitting import predictor
from tests.features.studies import DUAL, fake_feature_fit, feature_table, true_similarity
from tests.fits import KERNEL, coordinates, displays, fake_fit, noisy_draws

TRUTH = coordinates()
SUBJECT = bs.VirtualSubject(TRUTH, KERNEL)


def subjects(z, **options):
    return [bs.VirtualSubject(pd.DataFrame(x, TRUTH.index), KERNEL, **options) for x in z[0]]


@pytest.mark.parametrize("chunk", [100, predictor.CHUNK_VALUES])
def test_the_predictive_is_the_log_of_the_mean_probability(chunk, monkeypatch):
    monkeypatch.setattr(predictor, "CHUNK_VALUES", chunk)
    z = noisy_draws(TRUTH, 1, 6, noise=0.1)
    trials = SUBJECT.respond(displays(SUBJECT.stimuli, 60, mixed=True), seed=1)
    expected = np.mean([np.exp(each.log_likelihood(trials)) for each in subjects(z)], axis=0)
    np.testing.assert_allclose(fake_fit(z).log_predictive(trials), np.log(expected))


def test_similarities_are_means_over_draws_and_joined_by_label():
    z = noisy_draws(TRUTH, 1, 6, noise=0.1)
    matrices = np.array([each.similarity() for each in subjects(z)])
    fit = fake_fit(z[:, :, ::-1], stimuli=list(TRUTH.index[::-1]))
    labels = list(TRUTH.index)
    found = fit.similarity().sel(stimulus=labels, other=labels)
    np.testing.assert_allclose(found, matrices.mean(axis=0))
    np.testing.assert_allclose(fit.similarity_draws([("s02", "s05")])[0, :, 0], matrices[:, 2, 5])


def test_scaled_similarities_are_1_for_a_stimulus_with_itself(tmp_path):
    z, tau = noisy_draws(TRUTH, 1, 2, noise=0), np.array([0.6, 1.5])
    model = bs.Model(bs.Exponential(beta=4, gamma=0.01), 2, smoothing=0.1)
    fit = fake_fit(z, model=model, tau=((), tau[None]))
    length = 0.1 * (1 / tau) ** (1 / tau)
    gap = np.linalg.norm(TRUTH.loc["s02"] - TRUTH.loc["s05"])
    pair, own = (np.exp(-4 * np.hypot(d, length) ** tau) + 0.01 for d in (gap, 0))
    np.testing.assert_allclose(np.diag(fit.similarity()), own.mean())
    scaled = fit.similarity(scaled=True)
    assert (np.diag(scaled) == 1).all() and scaled.max() == 1
    assert scaled.loc["s02", "s05"] == pytest.approx((pair / own).mean())
    np.testing.assert_allclose(
        fit.similarity_draws([("s02", "s05")], scaled=True)[0, :, 0], pair / own
    )
    assert bs.similarity_table(fit, ["s02", "s05"], scaled=True)["mean"].item() == pytest.approx(
        (pair / own).mean()
    )
    with pytest.warns(bs.ConvergenceWarning):
        bs.export_tables(fit, tmp_path, scaled=True)
    np.testing.assert_allclose(pd.read_csv(tmp_path / "similarity_mean.csv", index_col=0), scaled)
    np.testing.assert_allclose(SUBJECT.similarity(scaled=True), SUBJECT.similarity() / 1.001)


def test_scaled_similarities_of_features_allow_for_each_stimulus():
    truth = true_similarity(feature_table(12), DUAL, 0.3).to_numpy()
    expected = truth / np.sqrt(np.outer(np.diag(truth), np.diag(truth)))
    np.testing.assert_allclose(fake_feature_fit(noise=0).similarity(scaled=True), expected)


def test_groups_see_through_their_own_attention():
    attention = {"a": [1.8, 0.2], "b": [0.5, 1.5]}
    subject = bs.VirtualSubject(TRUTH, KERNEL, attention)
    trials = subject.respond(displays(subject.stimuli, 40, groups=("a", "b")), seed=1)
    weights = np.array([[list(attention.values())]])
    fit = fake_fit(noisy_draws(TRUTH, 1, 1, 0), trials, attention=(("group", "dimension"), weights))
    np.testing.assert_allclose(fit.similarity("b"), subject.similarity("b"))
    only_b = trials[trials.group == 1]
    np.testing.assert_allclose(fit.log_predictive(only_b), subject.log_likelihood(only_b))
    with pytest.raises(bs.InputError, match="Add a `group` column"):
        fit.log_predictive(trials.to_frame().drop(columns="group"))


def test_a_new_participant_lapses_as_the_population_does():
    trials = SUBJECT.respond(displays(SUBJECT.stimuli, 40, participants=2), seed=1)
    fit = fake_fit(
        noisy_draws(TRUTH, 1, 1, 0),
        trials,
        lapse=(("participant",), np.array([[[0.01, 0.6]]])),
        lapse_location=((), np.array([[-2.0]])),
        lapse_spread=((), np.array([[1.5]])),
    )
    rates = {"p00": 0.01, "p01": 0.6, "p02": stats.norm(-2, 1.5).expect(expit)}
    subject = bs.VirtualSubject(TRUTH, KERNEL, lapse=rates)
    new = subject.respond(displays(subject.stimuli, 60, participants=3, mixed=True), seed=2)
    np.testing.assert_allclose(fit.log_predictive(new), subject.log_likelihood(new))


def test_the_score_of_a_table_that_can_be_worked_by_hand():
    z = np.array([0.0, 0.1, 0.3]).reshape(1, 1, 3, 1)
    table = pd.DataFrame(
        {"query": "s00", "ref1": ["s01", "s01", "s01", "s02"], "ref2": ["s02", "s02", "s02", "s01"]}
    )
    trials = bs.read_trials(table.assign(participant=list("pqrs")))
    row = fake_fit(z, trials).score().iloc[0]
    near, far = np.exp(-1) + 0.001, np.exp(-3) + 0.001
    assert row["loss"] == pytest.approx(np.log(near + far) - (3 * np.log(near) + np.log(far)) / 4)
    assert row["chance_loss"] == pytest.approx(np.log(2))
    assert (row["accuracy"], row["chance_accuracy"]) == (0.75, 0.5)
    assert (row["agreement"], row["repeated_pairs"]) == (0.5, 6)


def test_the_predictive_check_passes_the_truth_and_catches_careless_answers():
    z, shown = noisy_draws(TRUTH, 1, 100, 0), displays(SUBJECT.stimuli, 600)
    careless = bs.VirtualSubject(TRUTH, KERNEL, lapse=0.2)
    right, wrong = (
        fake_fit(z, subject.respond(shown, seed=1)).predictive_check()["p_value"]
        for subject in (SUBJECT, careless)
    )
    assert right.between(0.01, 0.99).all()
    assert wrong.min() == 0


def test_simulated_answers_follow_the_predicted_probabilities():
    fit = fake_fit(noisy_draws(TRUTH, 1, 1, 0))
    shown = pd.DataFrame({"query": "s00", "ref1": "s01", "ref2": "s02"}, range(4000))
    share = (fit.simulate(shown, seed=1).to_frame()["ref1"] == "s01").mean()
    expected = np.exp(fit.log_predictive(shown[:1])[0])
    assert share == pytest.approx(expected, abs=4 * np.sqrt(expected * (1 - expected) / 4000))


@pytest.mark.parametrize("true", [1, 3])
def test_dimensions_that_hold_only_noise_are_not_counted(true):
    z = np.pad(coordinates(30, true).to_numpy(), ((0, 0), (0, 6 - true)))
    z = noisy_draws(z, 1, 300, noise=0.03)
    fit = fake_fit(z - z.mean(axis=2, keepdims=True), model=bs.Model(KERNEL))
    assert fit.dimensions().count == true
    assert fit.dimensions().probabilities[true] > 0.8

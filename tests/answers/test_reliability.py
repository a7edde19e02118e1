"""Who agrees with the others, and how reliable a map is."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

import bayessim as bs
from analyses.benchmarks.reliability import rocks_auc
from bayessim.embedding.results import consensus, left_out
from bayessim.embedding.results.raw_answers import raw_answers
from bayessim.embedding.results.reliability import TRUTH as WITH_TRUTH
from tests.answers.studies import SUBJECT, TRUTH, all_items, all_pairs, fit_of, people
from tests.fits import coordinates, displays, fake_fit, noisy_draws
from tests.likelihoods.studies import matrix

GUESSERS = ["p00", "p01"]
ELSEWHERE = bs.VirtualSubject(coordinates(12, seed=5, spread=0.3), SUBJECT.kernel)


def answers(kind):
    return {
        "trials": lambda: SUBJECT.respond(
            displays(TRUTH.index, 720, participants=12, mixed=True), seed=0
        ),
        "ratings": lambda: SUBJECT.rate(all_pairs(12), noise=0.2, seed=0),
        "arrangements": lambda: SUBJECT.arrange(all_items(12), seed=0),
        "sorts": lambda: SUBJECT.sort(all_items(12), noise=0.3, seed=0),
    }[kind]()


def with_guessers(data):
    """The first two people's answers are given to random stimuli."""
    rng, shown = np.random.default_rng(0), data.shown.copy()
    for row in np.flatnonzero(data.participant < 2):
        shown[row] = np.r_[rng.permutation(len(data.stimuli)), -1][shown[row]]
    return replace(data, shown=shown)


@pytest.mark.parametrize("kind", ["trials", "ratings", "arrangements", "sorts"])
def test_guessers_agree_least_and_nobodys_answers_enter_their_own_prediction(kind):
    [(_, raw)] = raw_answers(fit_of(with_guessers(answers(kind))))
    agreement = consensus.participant_columns(raw)["agreement"]
    assert agreement[GUESSERS].max() < 0.25 < agreement.drop(GUESSERS).min()
    own = raw.person == 3
    changed = replace(raw, value=np.where(own, -raw.value, raw.value))
    before, after = (consensus.expected_from_others(x)[own] for x in (raw, changed))
    np.testing.assert_allclose(before, after, atol=1e-8)


def test_guessers_agree_with_nobody_on_average():
    table = all_pairs(200).sample(4000, random_state=0)
    table["similarity"] = np.random.default_rng(0).integers(1, 8, len(table))
    [(_, raw)] = raw_answers(fit_of(bs.read_ratings(table)))
    assert abs(consensus.participant_columns(raw)["agreement"].mean()) < 0.05


def test_a_mix_shows_who_always_gave_one_rating():
    table = answers("ratings").to_frame()
    table.loc[table["participant"] == "p04", "similarity"] = 4
    found = fit_of([answers("trials"), bs.read_ratings(table)]).participants()
    assert found.loc[("ratings", "p04"), ["same_response", "agreement"]].tolist() == [1, 0]
    share = table.query("participant == 'p05'")["similarity"].value_counts(normalize=True).max()
    assert found.loc[("ratings", "p05"), "same_response"] == pytest.approx(share)
    assert found.loc["trials", "agreement"].min() > 0.2


def test_who_always_chose_one_side_shows_where_the_file_tells_the_sides():
    table = bs.random_displays(TRUTH.index, 80, n_references=2, n_select=1, seed=0)
    table["participant"] = np.repeat(["always left", "always right", "both", "mostly left"], 20)
    left = np.arange(80) % 20 < np.repeat([20, 0, 10, 15], 20)
    trials = bs.read_trials(table.assign(choice1=table["ref1"].where(left, table["ref2"])))
    assert fit_of(trials).participants()["same_position"].tolist() == [1, 1, 0.5, 0.75]
    for chosen_first in (table, table.assign(choice1=table["ref1"])):
        assert "same_position" not in fit_of(bs.read_trials(chosen_first)).participants()


def test_the_rocks_excluded_people_rank_lowest(real_data):
    assert rocks_auc(real_data) >= 0.95


def test_ratings_have_the_figures_of_classical_test_theory():
    rng, signal = np.random.default_rng(0), -pdist(TRUTH)
    values = (signal - signal.mean()) / signal.std() + rng.normal(size=(40, 66))  # half is noise
    ratings = bs.read_ratings(all_pairs(40).assign(similarity=values.ravel()), slider=(-9, 9))
    table = fit_of(ratings).reliability().loc["ratings"]
    assert table.loc["split halves", "value"] == pytest.approx(20 / 21, abs=0.012)
    assert table.loc["split halves, Spearman-Brown", "value"] == pytest.approx(40 / 41, abs=0.006)
    explained = table.loc["variance explained"]
    assert explained["ceiling"] == pytest.approx(np.corrcoef(values)[np.triu_indices(40, 1)].mean())
    assert explained["value"] == pytest.approx(explained["ceiling"], abs=0.01)
    assert explained["low"] < 0.5 < explained["high"]
    wrong = fit_of(ratings, noisy_draws(ELSEWHERE.coordinates, 1, 10, 1e-9)).reliability()
    assert wrong.loc[("ratings", "variance explained"), "value"] < 0.1


def test_accuracy_has_a_ceiling_just_where_displays_repeat():
    shown = bs.random_displays(TRUTH.index, 20, odd_one_out=True, seed=0)
    repeated = SUBJECT.respond(people(shown, 12), seed=0)
    row = fit_of(repeated).reliability().loc[("trials", "accuracy")]
    pairs = repeated.option_pairs(np.arange(240))
    assert row["value"] == np.mean(squareform(pdist(TRUTH))[pairs].argmin(axis=1) == 0)
    counts = pd.Series(repeated.shown[:, 0]).groupby([*np.sort(repeated.shown[:, :3]).T])
    commonest = counts.agg(lambda odd: odd.value_counts().max()).sum() / 240
    assert row[["chance", "ceiling"]].tolist() == pytest.approx([1 / 3, commonest])
    single = SUBJECT.respond(displays(TRUTH.index, 60, participants=12), seed=0)
    ceilings = fit_of(repeated + single).reliability().loc["trials", "ceiling"]
    assert np.isnan(ceilings["accuracy"]) and ceilings["accuracy on repeated displays"] == commonest


def test_a_map_that_was_fitted_to_noise_is_not_flattered():
    """Exact draws of the posterior, by resampling many from the prior."""
    rng, few = np.random.default_rng(0), coordinates(6)
    shown = bs.random_displays(few.index, 16, n_references=2, n_select=1, seed=0)
    kernel, fitted, held_out = bs.Exponential(tau=1, beta=2, gamma=0.001), [], []
    model, z = bs.Model(kernel, 1, smoothing=0), rng.normal(0, 0.5, (4000, 6, 1))
    for _ in range(25):
        swap = rng.random(16) < 0.5
        trials = bs.read_trials(shown.assign(choice1=shown["ref1"].where(swap, shown["ref2"])))
        first, second = trials.option_pairs(np.arange(16))
        distance = np.abs(z[:, first, 0] - z[:, second, 0])
        p = (1 / (1 + np.exp(2 * (distance[..., 0] - distance[..., 1])))).prod(axis=1)
        drawn = rng.choice(len(z), 200, p=p / p.sum())
        fit = fake_fit(z[None, drawn], trials, model=model)
        [(_, raw)] = raw_answers(fit)
        held_out.append(left_out.measures(fit.predictor, raw, 0.9)["accuracy"]["value"])
        fitted.append(np.mean(distance[drawn].mean(axis=0).argmin(axis=1) == 0))
    assert np.mean(fitted) > 0.7 and np.mean(held_out) == pytest.approx(0.5, abs=0.08)


def test_stress_is_kruskals():
    from sklearn.isotonic import IsotonicRegression

    distance = pdist(TRUTH)
    noisy = distance**2 + np.random.default_rng(0).normal(0, 0.05, 66)
    fit = fit_of(replace(matrix(TRUTH.index), value=noisy))
    disparity = IsotonicRegression().fit_transform(noisy, distance)
    table = fit.shepard()
    np.testing.assert_allclose(table[["observed", "disparity"]].T, [noisy, disparity], atol=1e-7)
    stress = np.sqrt(((distance - disparity) ** 2).sum() / (distance**2).sum())
    assert fit.reliability().loc[("matrix", "stress"), "value"] == pytest.approx(stress)
    tied = bs.read_ratings(all_pairs(1).assign(similarity=np.round(7 - 4 * distance)))
    assert fit_of(tied).shepard().attrs["stress"] < 1e-9
    two = fit_of([replace(matrix(TRUTH.index), value=x) for x in (noisy, distance)]).reliability()
    assert two.xs("stress", level="measure")["value"].tolist() == pytest.approx([stress, 0])
    with pytest.raises(bs.InputError, match="It has 'matrix'"):
        fit.shepard("sorts")


def test_an_uncertain_map_is_called_too_small():
    sure, unsure = (fake_fit(noisy_draws(TRUTH, 2, 50, noise)) for noise in (0.005, 0.3))
    assert sure.too_small() is None and "too small" in unsure.too_small()
    table = unsure.reliability()
    assert unsure.too_small() in table.attrs["notes"]
    expected = bs.expected_correlation(unsure).loc["all", "mean"]
    assert table.loc[("all", WITH_TRUTH), "value"] == pytest.approx(expected)

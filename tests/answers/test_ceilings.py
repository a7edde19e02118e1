"""Noise ceilings from raw answers, against rsatoolbox, SciPy and counting."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

import bayessim as bs
from tests.answers.studies import SUBJECT, TRUTH, all_items, all_pairs, fit_of, people
from tests.fits import coordinates, noisy_draws

FEATURES = TRUTH + coordinates(12, seed=1)
COLUMNS = ["with_people", "ceiling", "ceiling_high"]


def ours(fit, features=FEATURES, **options):
    return bs.feature_agreement(fit, features, generalise=False, **options)


def theirs(dissimilarities, features, method):
    rsa = pytest.importorskip("rsatoolbox")
    model, method = rsa.model.ModelFixed("m", pdist(features)), method.replace("pearson", "corr")
    result = rsa.inference.eval_fixed(model, rsa.rdm.RDMs(dissimilarities), method=method)
    return [[result.evaluations.mean(), *result.noise_ceiling]]


@pytest.mark.parametrize("method", ["spearman", "pearson"])
def test_ratings_give_what_rsatoolbox_gives(method):
    twice = pd.concat([all_pairs(7)] * 2, ignore_index=True)
    table = SUBJECT.rate(twice, noise=0.3, seed=0).to_frame()
    table["group"] = np.where(table["participant"] < "p04", "a", "b")
    matrices = -table["similarity"].to_numpy(float).reshape(2, 7, -1).mean(axis=0)
    fit = fit_of(bs.read_ratings(table.sample(frac=1, random_state=0)))
    found = ours(fit, method=method)
    np.testing.assert_allclose(found[COLUMNS], theirs(matrices, FEATURES, method), atol=1e-8)
    some = [7, 2, 9, 0, 4, 11]
    part = np.array([squareform(squareform(x)[np.ix_(some, some)]) for x in matrices[:4]])
    found = ours(fit, stimuli=TRUTH.index[some], group="a", method=method)
    np.testing.assert_allclose(found[COLUMNS], theirs(part, FEATURES.iloc[some], method), atol=1e-8)


def test_boards_give_what_rsatoolbox_gives():
    boards = SUBJECT.arrange(all_items(5), seed=0)
    table = boards.to_frame().sort_values(["participant", "item"])
    matrices = np.array([pdist(x) for x in table[["x", "y"]].to_numpy().reshape(5, 12, 2)])
    found = ours(fit_of(boards))[COLUMNS]
    np.testing.assert_allclose(found, theirs(matrices, FEATURES, "spearman"), atol=1e-8)


@pytest.mark.parametrize("method", ["spearman", "pearson"])
def test_real_ratings_give_what_rsatoolbox_gives(real_data, method):
    ratings = bs.read_ratings(real_data / "shape_color_ratings.csv")
    first, second = np.sort(ratings.shown, axis=1).T
    cells = pd.Series(-ratings.sign * ratings.value)[first != second]
    keys = [key[first != second] for key in (ratings.participant, first, second)]
    matrices = cells.groupby(keys).mean().to_numpy().reshape(20, -1)
    features = coordinates(16).set_axis(list(ratings.stimuli))
    found = ours(fit_of(ratings, noisy_draws(features, 1, 4)), features, method=method)
    np.testing.assert_allclose(found[COLUMNS], theirs(matrices, features, method), atol=1e-8)


def test_people_who_judged_different_pairs_are_compared_on_their_own():
    table = SUBJECT.rate(all_pairs(5), noise=0.3, seed=0).to_frame()
    wide = table["similarity"].to_numpy(float).reshape(5, -1).T.copy()
    wide[np.random.default_rng(0).random(wide.shape) < 0.5] = np.nan
    fit = fit_of(bs.read_ratings(table[~np.isnan(wide.T.ravel())]))
    z = pd.DataFrame(wide).pipe(lambda x: (x - x.mean()) / x.std(ddof=0))
    expected = [
        z.corrwith(pd.Series(-pdist(FEATURES))).mean(),
        np.mean([z[p].corr(z.drop(columns=p).mean(axis=1)) for p in z]),
        z.corrwith(z.mean(axis=1)).mean(),
    ]
    found = ours(fit, method="pearson")
    np.testing.assert_allclose(found[COLUMNS], [expected], atol=1e-8)
    assert "well below the true ceiling" in str(found).replace("\n", " ")


@pytest.mark.parametrize("odd", [False, True])
def test_choices_are_scored_as_accuracy_beyond_chance(odd):
    options = {"odd_one_out": True} if odd else {"n_references": 2, "n_select": 1}
    shown = bs.random_displays(TRUTH.index, 150, seed=0, **options)
    trials = SUBJECT.respond(people(shown, 15), seed=0)
    pairs = trials.option_pairs(np.arange(len(trials)))
    hits = squareform(pdist(TRUTH))[pairs].argmin(axis=1) == 0
    display = [trials.shown[:, 0] * (not odd), *np.sort(trials.shown[:, :3], axis=1).T]
    counts = pd.Series(trials.shown[:, 0 if odd else 1]).groupby(display).value_counts()
    commonest = counts.groupby(level=[0, 1, 2, 3]).max().sum() / len(trials)
    found, chance = ours(fit_of(trials), TRUTH).iloc[0], 1 / (2 + odd)
    assert found["with_people"] == pytest.approx((hits.mean() - chance) / (1 - chance))
    assert found["ceiling_high"] == pytest.approx((commonest - chance) / (1 - chance))
    assert found["with_people"] - 0.08 < found["ceiling"] < found["ceiling_high"]


def test_noise_has_a_ceiling_of_nothing_and_two_people_have_none():
    table = all_pairs(12).assign(similarity=np.random.default_rng(0).integers(1, 8, 12 * 66))
    assert abs(ours(fit_of(bs.read_ratings(table)))["ceiling"].item()) < 0.15
    assert ours(fit_of(bs.read_ratings(table[:132])))[COLUMNS].isna().all(axis=None)

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import f1_score
from sklearn.svm import SVC

from bayessim.dual_process import (
    CandidateScorer,
    KernelSettings,
    choose_measures,
    dual_process_kernel,
    stratified_folds,
)
from bayessim.errors import InputError


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("normalise", [False, True])
def test_every_candidate_equals_a_recomputed_kernel(seed, normalise):
    rng = np.random.default_rng(seed)
    X, order = rng.random((12, 9)), rng.permutation(9)
    ratings, grams = rng.random(28) + np.arange(28) / 6, []

    def score(gram):
        grams.append(gram)
        return ratings[len(grams) - 1]

    settings = KernelSettings(0.4, 0.7, normalise=normalise)
    chosen = choose_measures(X[:8], score, settings, order, validation=X[8:])

    measures, best = np.ones(9, int), ratings[0]
    for step, (feature, measure) in enumerate(((f, m) for f in order for m in (2, 3, 4)), 1):
        candidate = np.where(np.arange(9) == feature, measure, measures)
        expected = dual_process_kernel(X, X[:8], candidate, 0.4, 0.7, normalise=normalise)
        assert_allclose(grams[step], expected, atol=1e-12)
        if ratings[step] > best:
            measures, best = candidate, ratings[step]
    assert_array_equal(chosen, measures)
    assert len(set(chosen)) > 1


def test_a_tie_keeps_the_present_measure():
    chosen = choose_measures(np.eye(3), lambda gram: 0.5, KernelSettings(0.5, 0.5), range(3))
    assert chosen.tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("order", "value", "message"), [([0, 0], 1, "once"), ([3], 1, "0 to 2"), ([0], np.nan, "NaN")]
)
def test_bad_search(order, value, message):
    with pytest.raises(InputError, match=message):
        choose_measures(np.eye(3), lambda gram: value, KernelSettings(0.5, 0.5), order)


@pytest.mark.parametrize("n_folds", [2, 3, 30])
def test_folds_are_stratified_and_keep_a_class_of_one_in_training(n_folds):
    y = np.repeat(list("abcd"), [1, 2, 5, 12])
    folds = stratified_folds(y, n_folds, 1)
    assert sorted(np.concatenate([held_out for _, held_out in folds])) == list(range(1, 20))
    for training, held_out in folds:
        assert sorted([*training, *held_out]) == list(range(20))
        assert set(y[training]) == set("abcd")
        assert abs(np.sum(y[held_out] == "d") - 12 / n_folds) < 1


def test_held_out_f1_matches_scikit_learn():
    y = np.repeat(list("abcd"), [1, 9, 15, 20])
    X = np.random.default_rng(0).normal(size=(45, 4)) + (y == "c")[:, None]
    folds, predicted = stratified_folds(y, 3), y.copy()
    for training, held_out in folds:
        predicted[held_out] = (
            SVC(kernel="linear").fit(X[training], y[training]).predict(X[held_out])
        )
    expected = f1_score(y[1:], predicted[1:], labels=list("bcd"), average="macro")
    assert CandidateScorer(y, folds, C=1)(X @ X.T) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(4))
def test_skipping_hopeless_folds_changes_no_choice(seed):
    rng = np.random.default_rng(seed)
    X = rng.random((45, 5))
    y = np.digitize(np.abs(X[:, 0] - 0.5) + X[:, 1] / 2, [0.4, 0.6])
    folds, settings = stratified_folds(y, 3, seed), KernelSettings(0.5, 0.7, normalise=True)
    skipping = choose_measures(X, CandidateScorer(y, folds, 20), settings, range(5))
    in_full = choose_measures(
        X, lambda gram: CandidateScorer(y, folds, 20)(gram), settings, range(5)
    )
    assert_array_equal(skipping, in_full)
    assert (in_full != 1).any()

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr

import bayessim as bs
from analyses.benchmarks import structure_studies as studies
from analyses.benchmarks.structure import matches


@pytest.fixture(scope="module")
def clustered(fit_about):
    fit = fit_about(studies.clusters(0), draws=5)
    return fit, fit.sparse_dimensions()


def test_overlapping_features_and_their_number_are_found(fit_about):
    """Some stimuli have no feature, and are alike for that: it needs the baselines."""
    truth = studies.labelled((np.random.default_rng(0).random((40, 5)) < 0.3) * 0.3)
    fit = fit_about(truth, 0.01, draws=3)
    found = fit.sparse_dimensions()
    assert found.loadings.shape == (40, 5) and matches(found.loadings, truth).min() > 0.95
    assert found.reproducibility.min() > 0.9 and found.accuracy_kept > 0.9
    w, baseline = found.loadings.to_numpy(), found.baseline.to_numpy()
    products = (w @ w.T + baseline[:, None] + baseline)[np.triu_indices(40, 1)]
    assert spearmanr(products, pdist(fit.embedding().mean(("chain", "draw")))).statistic < -0.95


def test_each_cluster_is_a_dimension(clustered):
    fit, found = clustered
    assert (found.loadings >= 0).all(axis=None) and (found.loadings == 0).mean(axis=None) > 0.5
    assert not found.baseline.any()
    tops = found.top(6).groupby("dimension")["stimulus"].agg(frozenset)
    assert set(tops) == {frozenset(fit.stimuli[i : i + 6]) for i in range(0, 24, 6)}
    assert found.summary["share"].is_monotonic_decreasing and "4 sparse dimensions" in repr(found)


def test_crossed_features_of_few_stimuli_give_the_stronger_factor(fit_about):
    """Four colours in four shapes, where random starts often find one colour twice."""
    colour, shape = np.tile(np.eye(4), (4, 1)), np.repeat(np.eye(4), 4, axis=0)
    truth = studies.labelled(np.hstack([0.4 * colour, 0.15 * shape]))
    found = fit_about(truth, 0.01, draws=3).sparse_dimensions(4)
    assert matches(found.loadings, truth.iloc[:, :4]).min() > 0.95
    assert found.reproducibility.min() > 0.95


def test_accuracy_on_trials_equals_a_count(clustered):
    fit, found = clustered
    shown = bs.random_displays(fit.stimuli, 300, n_references=2, n_select=1, seed=1)
    trials = bs.VirtualSubject(studies.clusters(0), studies.KERNEL).respond(shown, seed=1)
    products = (
        (found.loadings @ found.loadings.T).loc[[*trials.stimuli], [*trials.stimuli]].to_numpy()
    )
    query, chosen, other = trials.shown[:, :3].T
    hits = np.mean(np.sign(products[query, chosen] - products[query, other]) + 1) / 2
    assert found.accuracy(trials) == pytest.approx(hits) and hits > 0.65
    again, own = fit.sparse_dimensions(4, held_out=trials), fit.score(trials)["accuracy"]["all"]
    assert again.accuracy_kept == pytest.approx((again.accuracy(trials) - 0.5) / (own - 0.5))


def test_uncertain_places_give_dimensions_that_do_not_repeat(fit_about):
    found = fit_about(studies.cloud(0, 30, 6) / 10, noise=1, draws=3).sparse_dimensions(3)
    assert found.loadings.shape[1] == 3 and found.reproducibility.max() < 0.7


def test_bad_arguments(clustered, fit_about):
    for n in (0, 13, "many", 2.5):
        with pytest.raises(bs.InputError, match="whole number"):
            clustered[0].sparse_dimensions(n)
    with pytest.raises(bs.InputError, match="at least 8 stimuli"):
        fit_about(studies.cloud(0, 5)).sparse_dimensions()

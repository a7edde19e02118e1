"""The brief run on equally wide axes, with which a study of many raters starts."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist
from scipy.special import expit
from scipy.stats import spearmanr

import bayessim as bs
from bayessim.backend.build import build
from bayessim.embedding.search import pilots, starts
from bayessim.fitting.rounds import Search

TRUTH = np.random.default_rng(0).normal(size=(12, 2))


def searched(people):
    rng = np.random.default_rng(1)
    first, second = np.tile(np.triu_indices(len(TRUTH), 1), people)
    felt = (
        1 - np.linalg.norm(TRUTH[first] - TRUTH[second], axis=1) + rng.logistic(0, 0.2, len(first))
    )
    rows = {
        "participant": np.arange(people).repeat(66),
        "item1": [f"s{i:02}" for i in first],
        "item2": [f"s{i:02}" for i in second],
        "similarity": np.ceil(7 * expit(felt)).astype(int),
    }
    study = bs.Model().specify(bs.read_ratings(pd.DataFrame(rows)))
    search = Search(build(study.source), rng, 1)
    return study, starts.searched_points(study, 2, 1, search), search


def test_each_chain_goes_on_alone_from_wider_spare_axes_to_the_right_map():
    study, points, search = searched(pilots.LEAST_PEOPLE)
    divided = pilots.with_axes_divided(study, points, search)
    for before, after in zip(points, divided, strict=True):
        assert np.median(after.z.std(axis=0)) > 0.6 * after.z.std()
        assert np.corrcoef(pdist(before.z), pdist(after.z))[0, 1] > 0.6
    assert not np.allclose(*(pdist(point.z) for point in divided), rtol=0.01)
    fit = bs.Model().fit(study.trials, seed=1, chains=1, cores=1, draws=20, check=False)
    similar = fit.similarity().values[np.triu_indices(len(TRUTH), 1)]
    assert spearmanr(similar, -pdist(TRUTH)).statistic > 0.98


def test_a_study_of_few_raters_skips_it():
    study, points, search = searched(10)
    assert pilots.with_axes_divided(study, points, search) is points

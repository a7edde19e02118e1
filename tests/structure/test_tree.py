import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform
from sklearn.decomposition import PCA

import bayessim as bs
from analyses.benchmarks import structure_studies as studies
from bayessim.structure.places import Places
from bayessim.structure.tree import Tree
from tests.fits import fake_fit, noisy_draws


def places_of(z, labels=None, gamma=0):
    """By default the log similarity is minus the distance."""
    values = {"rho": 2, "tau": 1, "beta": 1, "gamma": gamma}
    each = {name: np.full(len(z), x) for name, x in values.items()}
    return Places(tuple(labels or studies.labelled(z[0]).index), z, bs.Exponential(**values), each)


def tree_of(z, labels=None):
    return Tree(places_of(z, labels), 0.9)


@pytest.mark.parametrize("seed", range(8))
def test_support_overlap_and_likeness_equal_enumeration(seed):
    rng = np.random.default_rng(seed)
    count = rng.integers(3, 30)
    z = rng.normal(rng.normal(size=(count, 3)), rng.choice([0.05, 0.3, 2]), (21, count, 3))
    tree, each = tree_of(z), [studies.true_branches(studies.labelled(draw)) for draw in z]
    votes = Counter(c for found in each for c in found if 1 < len(c) < count)
    members = list(tree.clusters["members"])
    assert {c for c, n in votes.items() if n > 10} <= set(members)
    assert list(tree.clusters["support"]) == [votes[c] / 21 for c in members]
    jaccard = [
        np.mean([max(len(c & o) / len(c | o) for o in found if len(o) > 1) for found in each])
        for c in members
    ]
    np.testing.assert_allclose(tree.clusters["overlap"], jaccard, rtol=1e-6)
    cophenetic = [hierarchy.cophenet(hierarchy.linkage(x, "average"), pdist(x))[0] for x in z]
    assert tree.likeness.loc["stimuli", "mean"] == pytest.approx(np.mean(cophenetic))
    flat = [np.corrcoef(pdist(x), pdist(PCA(2).fit_transform(x)))[0, 1] for x in z]
    assert tree.likeness.loc["plane", "mean"] == pytest.approx(np.mean(flat))
    assert hierarchy.is_valid_linkage(tree.linkage) and hierarchy.is_monotonic(tree.linkage)
    nodes = hierarchy.to_tree(tree.linkage, rd=True)[1][count:-1]
    assert [frozenset(tree.stimuli[i] for i in node.pre_order()) for node in nodes] == members


def test_without_uncertainty_it_is_scipys_tree():
    points = studies.cloud(0).to_numpy()
    tree = tree_of(np.stack([points] * 3))
    expected = hierarchy.cophenet(hierarchy.linkage(points, "average"))
    np.testing.assert_allclose(hierarchy.cophenet(tree.linkage), expected)
    assert (tree.clusters["support"] == 1).all()


def test_a_majority_outvotes_the_mean_distances():
    near, far = [[0], [1], [2.2], [50]], [[0], [9], [9.1], [50]]
    tree = tree_of(np.array([near, near, far], dtype=float), list("abcd"))
    assert tree.clusters.loc[0, ["members", "support"]].tolist() == [frozenset("ab"), 2 / 3]
    assert hierarchy.is_monotonic(tree.linkage)


def test_the_cloud_has_each_draws_covariance():
    for count in (4, 30):
        z = np.random.default_rng(0).normal(size=(3, count, 6)) * np.arange(1, 7)
        places = places_of(z)
        for own, cloud in zip(
            z, places.as_cloud(np.random.default_rng(1)).coordinates, strict=True
        ):
            np.testing.assert_allclose(np.cov(cloud.T), np.cov(own.T), atol=1e-9)


def test_clusters_are_tree_like_and_clouds_seldom_are():
    truth = studies.clusters(0)
    tree = tree_of(noisy_draws(truth.to_numpy(), 1, 60, 0.04)[0])
    assert set(tree.main_clusters["members"]) == set(map(frozenset, np.split(truth.index, 4)))
    assert tree.p_cloud < 0.02 and "are more tree-like" in repr(tree)
    rng = np.random.default_rng(0)
    clouds = [draw(size=(30, 3)) for draw in (rng.normal, rng.uniform) for _ in range(10)]
    trees = [tree_of(noisy_draws(points, 1, 60, 0.01)[0]) for points in clouds]
    assert sum(tree.main_clusters.empty for tree in trees) >= 17


def test_distances_beyond_the_floor_of_similarity_do_not_count():
    """Clusters in a row are as good a tree as any, if their order changes no similarity."""
    z = np.random.default_rng(0).normal(np.repeat([0, 20, 40, 60], 5), 0.1, (30, 20))[..., None]
    assert Tree(places_of(z, gamma=0.01), 0.9).likeness.loc["stimuli", "low"] > 0.99
    assert Tree(places_of(z), 0.9).likeness.loc["stimuli", "high"] < 0.9


def test_newick_text():
    z = np.array([[[0.0], [2], [10], [14]]] * 2)
    tree = tree_of(z, ["a", "o'clock", "c_d", "e (f):1"])
    assert tree.newick() in {
        "((a:1,'o''clock':1)1:4.5,('c_d':2,'e (f):1':2)1:3.5);",
        "(('e (f):1':2,'c_d':2)1:3.5,('o''clock':1,a:1)1:4.5);",
    }
    with pytest.raises(bs.InputError, match="share"):
        tree.newick(50)


def test_dissolved_clusters_leave_each_leaf_at_its_depth():
    tree = tree_of(noisy_draws(studies.cloud(1).to_numpy(), 1, 40, 0.1)[0])
    text, depths = tree.newick(0.5), [[]]
    assert text.count("(") - 1 == (tree.clusters["support"] >= 0.5).sum() < len(tree.clusters)
    for mark, length in re.findall(r"(\(|\)|s\d+)[\d.]*(?::([\d.e-]+))?", text):
        if mark == "(":
            depths.append([])
        else:
            below = depths.pop() if mark == ")" else [0]
            depths[-1] += [depth + float(length or 0) for depth in below]
    np.testing.assert_allclose(depths[0], [tree.linkage[-1, 2] / 2] * 24, rtol=1e-4)


@pytest.mark.parametrize("rho", [1, 2])
def test_each_group_has_the_tree_of_its_own_distances(rho):
    points = pd.DataFrame([[0, 0], [0, 0.3], [0.3, 0], [0.3, 0.3]], list("abcd"))
    kernel = bs.Exponential(rho=rho, tau=1, beta=10, gamma=0.001)
    shown = bs.random_displays(points.index, 40, n_references=2, seed=0)
    trials = bs.VirtualSubject(points, kernel).respond(shown.assign(group=["x", "y"] * 20), seed=0)
    weights = np.broadcast_to([[1.8, 0.2], [0.2, 1.8]], (2, 30, 2, 2))
    fit = fake_fit(
        noisy_draws(points.to_numpy(), 2, 30, 0.002),
        trials,
        model=bs.Model(kernel, 2, smoothing=0),
        attention=(("group", "dimension"), weights),
    )
    assert set(fit.tree("x").clusters["members"]) == {frozenset("ab"), frozenset("cd")}
    assert set(fit.tree(group="y").clusters["members"]) == {frozenset("ac"), frozenset("bd")}
    distances = -np.log(fit.similarity("x").values - 0.001) / 10
    expected = hierarchy.linkage(squareform(distances, checks=False), "average")
    np.testing.assert_allclose(fit.tree("x").linkage[:, 2], expected[:, 2], rtol=0.01)
    with pytest.raises(bs.InputError, match="'x'"):
        fit.tree("z")


def test_bad_arguments(fit_about):
    fit = fit_about(studies.cloud(0, 6))
    with pytest.raises(bs.InputError, match="draws"):
        fit.tree(draws=0)
    with pytest.raises(bs.InputError, match="probability"):
        fit.tree(probability=90)
    assert set(fit.tree(draws=2).clusters["support"]) <= {0, 0.5, 1}

"""Sampled fits, of simulated and of real judgments."""

from argparse import Namespace

import numpy as np
import pandas as pd
import pytest

import bayessim as bs
from analyses.benchmarks import structure as benchmark
from analyses.benchmarks import structure_studies as studies


def test_a_short_fit_finds_planted_clusters():
    found = benchmark.tree_recovery(studies.clusters(0), 0)
    assert found["least_planted_support"] > 0.9 and found["called_tree_like"]


def test_stimuli_that_nobody_judged_join_their_clusters():
    points = studies.clusters(1)
    trials = studies.choices(points.drop(["s000", "s006"]), 400, 0)
    fit = bs.Model(dimensions=3, features=points.add_prefix("x")).fit(
        trials, seed=0, **benchmark.SHORT | {"draws": 50}
    )
    planted = np.split(points.index, 4)
    assert set(fit.tree().main_clusters["members"]) == set(map(frozenset, planted))
    table = fit.category_structure(pd.Series(np.repeat(list("abcd"), 6), points.index))
    assert (table["size"] == 6).all() and (table["low"] > 0.3).all()
    assert "Features informed" in repr(table)
    strongest = fit.sparse_dimensions(4).loadings.idxmax(axis=1)
    assert strongest["s000"] == strongest["s001"] != strongest["s006"] == strongest["s007"]


@pytest.mark.slow
def test_sure_clusters_are_in_the_true_tree():
    found = benchmark.trees(Namespace())
    assert found["clusters"]["least_planted_support"] > 0.9
    for counts in found.values():
        assert counts["sure_and_true"] >= 0.9 * counts["sure"]
    assert found["clusters"]["called_tree_like"] == 8 and found["cloud"]["called_tree_like"] <= 1


@pytest.mark.slow
@pytest.mark.parametrize("rule", studies.RULES)
def test_overlapping_features_are_recovered(rule):
    found = benchmark.feature_recovery(rule, 0, 40, 5)
    assert found["found"] == 5 and found["least_r"] > 0.9


@pytest.mark.slow
def test_kinship_terms_are_a_tree_and_colours_a_circle(real_data):
    kinship, ekman = benchmark.classics(Namespace(data=real_data), **benchmark.SHORT).values()
    assert ["granddaughter", "grandfather", "grandmother", "grandson"] in kinship["main_clusters"]
    assert ekman["around_the_circle"] and ekman["likeness"]["plane"] > 0.98
    assert kinship["likeness"]["stimuli"] > ekman["likeness"]["stimuli"]

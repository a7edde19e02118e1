import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from sklearn.metrics import silhouette_samples

import bayessim as bs
from analyses.benchmarks import structure_studies as studies

POINTS = studies.clusters(0)
LABELS = pd.Series(np.repeat(list("abcd"), 6), POINTS.index)


@pytest.fixture(scope="module")
def fit(fit_about):
    return fit_about(POINTS)


def test_separation_is_scikit_learns_silhouette(fit):
    labels = LABELS.sample(frac=1, random_state=0).replace("d", "c")
    z, given = fit.embedding().values.reshape(100, 24, 3), labels[POINTS.index]
    each = pd.DataFrame([silhouette_samples(draw, given) for draw in z]).T.set_axis(POINTS.index)
    table, means = fit.category_structure(labels), each.groupby(given).mean()
    np.testing.assert_allclose(table["mean"], means.mean(axis=1))
    np.testing.assert_allclose(table["low"], means.quantile(0.05, axis=1))
    by_stimulus = fit.category_structure(labels, by="stimulus")
    np.testing.assert_allclose(by_stimulus["mean"], each.mean(axis=1))
    compactness = np.mean([1 - pdist(draw[:6]).mean() / pdist(draw).mean() for draw in z])
    assert table.loc["a", "compactness"] == pytest.approx(compactness)
    assert table["size"].to_dict() == {"a": 6, "b": 6, "c": 12}


def test_a_category_in_the_middle_is_separate_though_it_has_no_direction(fit_about):
    line = np.random.default_rng(0).normal(np.repeat([-1, 0, 1, 3], 6), 0.05)
    table = fit_about(studies.labelled(line[:, None])).category_structure(LABELS)
    assert table.loc["b", "low"] > 0.8 and table.loc["b", "p_value"] == 0.001
    assert table.loc["b", "shuffled"] < 0
    assert table.loc[["a", "d"], "nearest"].tolist() == ["b", "c"]


def test_a_wrong_label_is_a_stray(fit):
    labels = LABELS.mask(LABELS.index == "s000", "c")
    assert fit.category_structure(labels)["strays"].tolist() == [(), (), ("s000",), ()]
    row = fit.category_structure(labels, by="stimulus").loc["s000"]
    assert row[["category", "nearest", "p_elsewhere"]].tolist() == ["c", "a", 1]


def test_p_values_of_random_labels_are_uniform(fit):
    rng = np.random.default_rng(0)
    shuffles = [LABELS.set_axis(rng.permutation(LABELS.index)) for _ in range(8)]
    p = pd.concat(fit.category_structure(labels, draws=2)["p_value"] for labels in shuffles)
    assert 0.35 < p.mean() < 0.65 and (p < 0.05).mean() < 0.15


def test_every_form_of_labels_gives_one_result(fit, tmp_path):
    expected = fit.category_structure(LABELS)
    table = pd.DataFrame({"stimulus": LABELS.index, "kind": LABELS.values + " ", "size": 1})
    table.to_csv(tmp_path / "labels.csv", index=False, sep=";", encoding="utf-8-sig")
    for found in (
        fit.category_structure(LABELS.to_dict() | {"unused": "e"}),
        fit.category_structure(LABELS.astype("category")),
        fit.category_structure(table[["stimulus", "kind"]]),
        fit.category_structure(tmp_path / "labels.csv", column="kind"),
    ):
        pd.testing.assert_frame_equal(found, expected)
    assert fit.category_structure(LABELS == "a").loc[True, "size"] == 6
    numbered = fit.category_structure(LABELS.map({"a": 1, "b": 2, "c": 10, "d": 11}))
    assert numbered.index.tolist() == [1, 2, 10, 11]


def test_empty_labels_are_left_out_and_a_lone_stimulus_has_no_separation(fit):
    labels = LABELS.mask(LABELS == "d").mask(LABELS.index == "s023", "none")
    table = fit.category_structure(labels)
    assert table["size"].to_dict() == {"a": 6, "b": 6, "c": 6, "none": 1}
    assert table.loc["none", ["mean", "low", "p_value", "compactness"]].isna().all()
    assert table.loc[list("abc"), "mean"].gt(0.5).all() and "'none'" in repr(table)
    assert len(fit.category_structure(labels, by="stimulus")) == 19


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (LABELS.iloc[1:], "lacks 1 stimulus: 's000'"),
        (LABELS.tolist(), "has no labels"),
        (LABELS.map(lambda _: "a"), "only category is 'a'"),
        (POINTS[0], "no two stimuli share"),
        (POINTS, "column="),
        (LABELS.replace("d", "#REF!"), "spreadsheet error"),
    ],
)
def test_unusable_labels(fit, labels, message):
    with pytest.raises(bs.InputError, match=message):
        fit.category_structure(labels)

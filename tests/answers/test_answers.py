import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

import bayessim as bs
from bayessim.answers import pair_draws
from bayessim.trials import read_table
from tests.fits import KERNEL, coordinates, displays, fake_fit, noisy_draws

TRUTH = coordinates(10)
Z = noisy_draws(TRUTH, 4, 200, 0.05)
DISTANCES = np.array([pdist(z) for z in Z.reshape(800, 10, 2)])  # (draw, pair)
SIMILARITIES = np.exp(-10 * DISTANCES) + 0.001


@pytest.fixture(scope="module")
def fit():
    return fake_fit(Z)


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(pair_draws, "CHUNK_VALUES", 15_000)


def test_neighbours_match_a_count_over_draws(fit):
    table = bs.nearest_neighbours(fit, "s00", k=3)
    order = np.argsort(DISTANCES[:, :9], axis=1) + 1
    codes = [int(label[1:]) for label in table["neighbour"]]
    assert codes == list(np.argsort(-SIMILARITIES[:, :9].mean(axis=0))[:3] + 1)
    np.testing.assert_allclose(table["p_nearest"], [np.mean(order[:, 0] == c) for c in codes])
    np.testing.assert_allclose(table["p_top_k"], [3 * np.mean(order[:, :3] == c) for c in codes])
    ends = bs.nearest_neighbours(fit, "s00", k=1, draws=2)["similarity"].item()
    assert ends == pytest.approx(SIMILARITIES[[0, -1], :9].mean(axis=0).max())
    everything = bs.nearest_neighbours(fit, k=99)
    np.testing.assert_allclose(everything.groupby("stimulus")["p_nearest"].sum(), np.ones(10))


def test_equal_stimuli_share_their_probability():
    z = Z[:1, :50].copy()
    z[:, :, 1] = z[:, :, 2] = z[:, :, 0] + 1e-6
    twins = fake_fit(z)
    assert bs.nearest_neighbours(twins, "s00", k=2)["p_nearest"].tolist() == [0.5, 0.5]
    assert bs.probability_more_similar(twins, ("s00", "s01"), ("s02", "s00")) == 0.5
    assert "NOT converge" in str(bs.nearest_neighbours(twins, "s00"))


def test_the_probability_that_one_pair_is_more_similar(fit):
    found = bs.probability_more_similar(fit, ("s00", "s01"), ("s02", "s00"))
    assert 0 < found == np.mean(DISTANCES[:, 0] < DISTANCES[:, 1]) < 1


@pytest.mark.parametrize(
    ("name", "values"),
    [("similarity", SIMILARITIES), ("distance", DISTANCES), ("coordinate", Z.reshape(800, -1))],
)
def test_tables_summarise_the_draws(fit, name, values):
    table = getattr(bs, f"{name}_table")(fit, probability=0.8)
    expected = [values.mean(0), values.std(0, ddof=1), *np.quantile(values, [0.1, 0.9], axis=0)]
    np.testing.assert_allclose(table[["mean", "sd", "low", "high"]].T, expected)
    assert table.iloc[-1, :2].tolist() == (["s09", 2] if name == "coordinate" else ["s08", "s09"])


def test_distances_follow_a_groups_attention():
    shown = displays(TRUTH.index, 40, groups=("a", "b"))
    trials = bs.VirtualSubject(TRUTH, KERNEL).respond(shown, seed=0)
    weights = np.broadcast_to([[1.8, 0.2], [1, 1]], (4, 200, 2, 2))
    fit = fake_fit(Z, trials, attention=(("group", "dimension"), weights))
    seen = np.mean([pdist(z * np.sqrt([1.8, 0.2])) for z in Z.reshape(800, 10, 2)], axis=0)
    np.testing.assert_allclose(bs.distance_table(fit, group="a")["mean"], seen)
    between = [pdist(z * np.array([1.8, 0.2]) ** 0.25) for z in Z.reshape(800, 10, 2)]
    np.testing.assert_allclose(bs.distance_table(fit)["mean"], np.mean(between, axis=0))
    upper = fit.similarity().values[np.triu_indices(10, 1)]
    np.testing.assert_allclose(bs.similarity_table(fit)["mean"], upper)


def test_exports_keep_labels_as_text(tmp_path):
    labels = sorted(["=1+1", "007", "NA", "stimulus", *"abcdef"])
    fit = fake_fit(Z, stimuli=labels)
    paths = bs.export_tables(fit, tmp_path / "new")
    assert sum("'=1+1" in path.read_text() for path in paths) == 7
    assert set(read_table(tmp_path / "new" / "coordinates.csv")["stimulus"]) == set(labels)
    matrix = pd.read_csv(tmp_path / "new" / "similarity_mean.csv", index_col=0)
    np.testing.assert_allclose(matrix, fit.similarity())


def test_unusable_questions_are_refused(fit, monkeypatch):
    with pytest.raises(bs.InputError, match="Did you mean"):
        bs.nearest_neighbours(fit, "s0")
    with pytest.raises(bs.InputError, match="not a pair"):
        bs.probability_more_similar(fit, "s00", "s01")
    with pytest.raises(bs.InputError, match="sampled fit"):
        bs.similarity_table(bs.Model())
    monkeypatch.setattr(pair_draws, "MAX_PAIRS", 44)
    with pytest.raises(bs.InputError, match="45 pairs"):
        bs.distance_table(fit)

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import bayessim as bs
from bayessim.answers import long_form
from bayessim.fitting import fit as fit_module
from tests.features.studies import fake_feature_fit
from tests.fits import coordinates, fake_fit, noisy_draws
from tests.plots.studies import full_fit

Z = noisy_draws(coordinates(10), 3, 30, 0.05)
CHOSEN, ROWS = ["s07", "s01", "s04"], [7, 1, 4]

pytestmark = pytest.mark.filterwarnings("ignore::bayessim.BayessimWarning")


@pytest.fixture(scope="module")
def fit():
    return fake_fit(Z)


def places(table, column):
    return Z[table[".chain"] - 1, table[".iteration"] - 1, table[column].str[1:].astype(int)]


@pytest.mark.parametrize(("draws", "count"), [(True, 90), (1, 1), (7, 7), (1000, 90)])
def test_each_row_holds_the_value_of_its_own_draw(fit, draws, count):
    table = bs.similarity_table(fit, CHOSEN, draws=draws)
    assert len(table) == 3 * count and table[".draw"].nunique() == count
    assert (table[".draw"] == 30 * (table[".chain"] - 1) + table[".iteration"]).all()
    distance = np.linalg.norm(places(table, "stimulus") - places(table, "other"), axis=1)
    np.testing.assert_allclose(table["similarity"], np.exp(-10 * distance) + 0.001)
    np.testing.assert_allclose(bs.distance_table(fit, CHOSEN, draws=draws)["distance"], distance)
    z = bs.coordinate_table(fit, CHOSEN, draws=draws)
    np.testing.assert_allclose(z["coordinate"], places(z, "stimulus")[z.index, z["dimension"] - 1])


def test_matrices_follow_the_chosen_order(fit, monkeypatch):
    monkeypatch.setattr(fit_module, "CHUNK_VALUES", 200)
    matrices = fit.similarity_matrices(CHOSEN)
    expected = np.exp([-10 * cdist(z, z) for z in Z.reshape(90, 10, 2)[:, ROWS]]) + 0.001
    assert matrices.dims == ("draw", "stimulus", "other")
    assert matrices["other"].values.tolist() == CHOSEN and matrices["draw"][0] == 1
    np.testing.assert_allclose(matrices, expected)
    np.testing.assert_allclose(fit.similarity_matrices(CHOSEN, scaled=True), expected / 1.001)
    some = fit.similarity_matrices(CHOSEN, draws=4)
    assert set(some["draw"].values) == set(bs.similarity_table(fit, draws=4)[".draw"])
    np.testing.assert_allclose(some, matrices.sel(draw=some["draw"]))


def test_exported_parameters_keep_their_labels(tmp_path):
    fit = full_fit(draws=20)
    assert len(bs.export_tables(fit, tmp_path, draws=True)) == len(list(tmp_path.iterdir())) == 15
    table = pd.read_csv(tmp_path / "parameters_draws.csv")
    assert "attention" not in set(table["parameter"])  # whose sum is only a convention
    for query, draws in [
        ("parameter == 'tau'", fit.posterior["tau"]),
        ("participant == 'p03'", fit.posterior["lapse"].sel(participant="p03")),
        (
            "group == 'novice' and dimension == 2",
            fit.attention(relative=True).sel(group="novice", dimension=2),
        ),
    ]:
        np.testing.assert_allclose(table.query(query)["value"], draws.values.ravel())


def test_fits_without_an_embedding_or_without_parameters(fit, tmp_path):
    features = fake_feature_fit()
    bs.export_tables(features, tmp_path, draws=2)
    table = pd.read_csv(tmp_path / "parameters_draws.csv").query("parameter == 'relative_weight'")
    first = features.posterior["relative_weight"].values[0, 0]
    np.testing.assert_allclose(table["value"][table[".draw"] == 1], first)
    bs.export_tables(fit, tmp_path, draws=2)
    assert pd.read_csv(tmp_path / "parameters_draws.csv").empty


def test_too_much_is_refused_before_anything_is_written(fit, tmp_path, monkeypatch):
    monkeypatch.setattr(long_form, "MAX_ROWS", 2000)
    with pytest.raises(bs.InputError, match=r"4,050 rows.*draws=44"):
        bs.export_tables(fit, tmp_path, draws=True)
    assert not list(tmp_path.iterdir())
    with pytest.raises(bs.InputError, match="draws is 0"):
        bs.similarity_table(fit, draws=0)
    monkeypatch.setattr(fit_module, "free_memory", lambda: 10_000)
    with pytest.raises(bs.InputError, match="Name the stimuli"):
        fit.similarity_matrices()

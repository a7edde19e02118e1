"""Models of the stimuli against the posterior, by SciPy's and rsatoolbox's numbers."""

from itertools import islice

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform
from scipy.stats import pearsonr, spearmanr

import bayessim as bs
from bayessim.answers import agreement, reweighting
from bayessim.answers.correlations import PairValues, resampled_pairs
from tests.fits import KERNEL, coordinates, displays, fake_fit, noisy_draws

TRUTH = coordinates(10)
Z = noisy_draws(TRUTH, 1, 60, 0.05)
SIMILARITIES = np.exp(-10 * np.array([pdist(z) for z in Z[0]])) + 0.001
METHODS = [("spearman", spearmanr), ("pearson", pearsonr)]


@pytest.fixture(scope="module")
def fit():
    return fake_fit(Z)


def exact_fit(truth):
    return fake_fit(noisy_draws(truth, 1, 20, 1e-9))


def fit_of_people(truth, weights):
    """Each person's weights are known, and so is the space."""
    shown = displays(truth.index, 60, participants=len(weights))
    trials = bs.VirtualSubject(truth, KERNEL).respond(shown, seed=0)
    fit = fake_fit(
        noisy_draws(truth, 1, 8, 1e-12),
        trials,
        model=bs.Model(KERNEL, truth.shape[1], smoothing=0, attention="participant"),
        individual_attention=(("individual", "dimension"), np.tile(weights, (1, 8, 1, 1))),
        individual_attention_spread=((), np.full((1, 8), 0.5)),
    )
    people = list(trials.participants)
    posterior = fit.posterior.assign_coords(
        individual=people,
        individual_participant=("individual", people),
        individual_group=("individual", [""] * len(people)),
    )
    fit.idata["posterior"] = posterior
    return type(fit)(fit.model, trials, fit.idata, fit.info)


@pytest.mark.parametrize(("method", "correlate"), METHODS)
def test_agreement_matches_scipy_whatever_the_order_of_rows(fit, method, correlate, monkeypatch):
    monkeypatch.setattr(agreement, "CHUNK_VALUES", 1000)
    noise = coordinates(12, 5, seed=4)
    tables = {"true": TRUTH[::-1], "noise": noise}
    table = bs.feature_agreement(fit, tables, method=method, generalise=False)
    each = [correlate(-pdist(TRUTH), row)[0] for row in SIMILARITIES]
    expected = [np.mean(each), *np.quantile(each, [0.05, 0.95])]
    np.testing.assert_allclose(table.loc["true", ["mean", "low", "high"]], expected)
    with_mean = correlate(-pdist(noise[:10]), SIMILARITIES.mean(axis=0))[0]
    assert table.loc["noise", "with_mean"] == pytest.approx(with_mean)
    assert table["p_best"].tolist() == [1, 0]
    assert "denoised_ceiling" not in table


@pytest.mark.parametrize(("method", "correlate"), METHODS)
def test_a_resample_is_the_matrix_of_the_stimuli_drawn(method, correlate):
    a, b = np.round(pdist(TRUTH), 1), SIMILARITIES[0]  # with ties
    drawn = np.random.default_rng(3).integers(10, size=10)
    i, j = (drawn[side] for side in np.triu_indices(10, 1))
    expected = correlate(*(squareform(x)[i, j][i != j] for x in (a, b)))[0]
    counts = resampled_pairs(10, np.random.default_rng(3))
    first, second = (PairValues(x, method).standardised(counts) for x in (a, b))
    assert first @ second == pytest.approx(expected)


def test_two_equally_good_models_are_not_told_apart_by_a_precise_posterior():
    truth = coordinates(24)
    tables = {name: truth + coordinates(24, seed=seed) for seed, name in enumerate("ab", 1)}
    fit = exact_fit(truth)
    assert bs.feature_agreement(fit, tables, generalise=False)["p_best"].max() == 1
    table = bs.feature_agreement(fit, tables)
    assert table["p_best"].max() < 0.95
    assert (table["high"] - table["low"]).min() > 0.2


def test_the_denoised_ceiling_is_the_agreement_between_fitted_people():
    weights = np.random.default_rng(1).dirichlet([1, 1], 5) * 2
    table = bs.feature_agreement(fit_of_people(TRUTH, weights), TRUTH[[0]], method="pearson")
    views = np.array([np.exp(-10 * pdist(TRUTH * np.sqrt(w))) for w in weights])
    views = (views - views.mean(1, keepdims=True)) / views.std(1, keepdims=True)
    expected = [
        np.mean([pearsonr(view, other)[0] for view, other in zip(views, others, strict=True)])
        for others in ([-pdist(TRUTH[[0]])] * 5, views.sum(0) - views)
    ]
    np.testing.assert_allclose(table[["with_denoised", "denoised_ceiling"]], [expected])
    assert (
        table["ceiling"].item()
        < table["denoised_ceiling"].item()
        < 0.95
        < table["precision"].item()
    )


def test_ready_made_matrices_and_files_give_what_their_features_give(fit, tmp_path):
    TRUTH.rename_axis("stimulus").to_csv(tmp_path / "f.csv", sep=";", decimal=",")
    matrix = pd.DataFrame(squareform(pdist(TRUTH, "cosine")), TRUTH.index, TRUTH.index)
    matrix[::-1].to_csv(tmp_path / "m.csv")
    table = bs.feature_agreement(
        fit,
        {"file": tmp_path / "f.csv", "frame": TRUTH},
        TRUTH.index[2:9],
        dissimilarities={"matrix": tmp_path / "m.csv"},
        metric="cosine",
    )
    np.testing.assert_allclose(table, table.iloc[[0, 0, 0]])
    with pytest.raises(bs.InputError, match="holds similarities"):
        bs.feature_agreement(fit, dissimilarities=1 - matrix)
    with pytest.raises(bs.InputError, match="as dissimilarities="):
        bs.feature_agreement(fit, matrix)


def test_a_category_is_near_or_far(fit):
    side = (TRUTH[0] > 0).map({True: "right", False: "left"})
    same = 1 - pdist((TRUTH[[0]] > 0), "hamming")
    expected = spearmanr(same, SIMILARITIES.mean(axis=0))[0]
    assert bs.feature_agreement(fit, side)["with_mean"].item() == pytest.approx(expected)


def test_reweighting_ends_at_least_squares():
    x, target = coordinates(15, 4).to_numpy(), pdist(coordinates(15, 2, seed=1))
    *_, weights = islice(reweighting.weight_path(x, squareform(target)), 30)
    design = np.column_stack([*(pdist(c[:, None]) ** 2 for c in x.T), np.ones(len(target))])
    np.testing.assert_allclose(weights, np.linalg.lstsq(design, target)[0][:4], rtol=1e-5)


def test_reweighting_finds_the_features_that_matter_and_cannot_overfit():
    truth, noise = coordinates(40), coordinates(40, 300, seed=1).add_prefix("noise")
    tables = {"hidden": truth.join(noise.iloc[:, :20]), "noise": noise}
    table = bs.feature_agreement(exact_fit(truth), tables, reweight=True, generalise=False)["mean"]
    assert table["hidden"] < 0.5 and table["hidden, reweighted"] > 0.85
    assert abs(table["noise, reweighted"]) < 0.15


@pytest.mark.slow
@pytest.mark.parametrize(("method", "theirs"), [("spearman", "spearman"), ("pearson", "corr")])
def test_against_rsatoolbox(method, theirs):
    rsa = pytest.importorskip("rsatoolbox")

    truth = coordinates(30, 3)
    features = truth + coordinates(30, 3, seed=1)
    weights = np.random.default_rng(1).dirichlet([1, 1, 1], 8) * 3
    people = rsa.rdm.RDMs(np.array([-np.exp(-10 * pdist(truth * np.sqrt(w))) for w in weights]))
    model = rsa.model.ModelFixed("features", pdist(features))
    ours = bs.feature_agreement(fit_of_people(truth, weights), features, method=method).iloc[0]
    result = rsa.inference.eval_fixed(model, people, method=theirs)
    assert ours["with_denoised"] == pytest.approx(result.evaluations.mean(), abs=1e-6)
    assert ours["denoised_ceiling"] == pytest.approx(result.noise_ceiling[0], abs=1e-3)

    population = rsa.rdm.RDMs(-np.exp(-10 * pdist(truth)))
    ours = bs.feature_agreement(exact_fit(truth), features, method=method).iloc[0]
    assert ours["mean"] == pytest.approx(
        rsa.rdm.compare(model.predict_rdm(), population, theirs).item()
    )
    np.random.seed(0)  # noqa: NPY002, rsatoolbox draws from the global generator
    resampled = []
    for _ in range(2000):
        sample, drawn = rsa.inference.bootstrap_sample_pattern(population)
        predicted = model.predict_rdm().subsample_pattern("index", drawn)
        resampled.append(rsa.rdm.compare(predicted, sample, theirs).item())
    assert ours["sd"] == pytest.approx(np.std(resampled), rel=0.08)
    ends = np.quantile(resampled, [0.05, 0.95])
    np.testing.assert_allclose(ours[["low", "high"]], ends, atol=0.025)

    x = features.to_numpy()
    parts = rsa.model.ModelWeighted("parts", np.array([pdist(c[:, None]) ** 2 for c in x.T]))
    *_, found = islice(reweighting.weight_path(x, population.get_matrices()[0]), 30)
    expected = rsa.model.fitter.fit_regress(parts, population, method="corr")
    np.testing.assert_allclose(found / found.sum(), expected / expected.sum(), rtol=1e-4)


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (TRUTH[1:], "lacks 1 stimulus: 's00'"),
        (TRUTH.reset_index(drop=True), "names the stimuli"),
        (TRUTH.to_numpy(), "no labels"),
        (pd.concat([TRUTH, TRUTH[:1]]), "repeats the stimulus"),
        (TRUTH.mask(TRUTH > 0.2), "missing"),
        (TRUTH * 0, "equally far"),
        ({}, "no table"),
    ],
)
def test_unusable_features_are_refused(fit, features, message):
    with pytest.raises(bs.InputError, match=message):
        bs.feature_agreement(fit, features)

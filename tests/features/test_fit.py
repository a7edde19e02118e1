"""What a feature fit computes from given draws."""

import pickle
import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import bayessim as bs
from bayessim.dual_process.model import FeatureModel
from tests.features.studies import (
    CITY,
    DUAL,
    THRESHOLDS,
    fake_feature_fit,
    feature_table,
    simulate,
    true_similarity,
)
from tests.fits import QUICK, first_values

TABLE = feature_table(12)
TRIALS = simulate(TABLE, DUAL, 0.3, 200)
GROUPED = simulate(TABLE, DUAL, {"expert": 0.2, "novice": 0.6}, 200, participants=4)
NEW = pd.DataFrame([[0.9, 0.8, 0.1, 0.5], [7, -3, 0.5, 0.5]], ["new", "far"], TABLE.columns)
MIXED = TABLE.assign(kind=list("abc") * 4, striped=[0, 1] * 6)


def exact(table=TABLE, trials=TRIALS, **truth):
    return fake_feature_fit(FeatureModel(table, **THRESHOLDS), trials, noise=0, **truth)


def test_similarity_is_the_formula_for_each_group_in_any_units():
    fit = exact(TABLE * [1, 10, 1e-6, 3] + [0, -4, 0, 100], GROUPED, alpha=[0.2, 0.6])
    for group, alpha in {"expert": 0.2, "novice": 0.6}.items():
        np.testing.assert_allclose(fit.similarity(group), true_similarity(TABLE, DUAL, alpha))
        table = fit.parameters()["mean"]
        assert table[f"alpha[{group}]"] == pytest.approx(alpha)
        assert table[f"counted_share[{group}]"] == pytest.approx(alpha * 0.6 + (1 - alpha) * 0.35)
        weights = fit.weights(group)["mean"]
        assert weights.sum() == pytest.approx(1)
        assert weights["hue", "co-occurrence"] == pytest.approx(alpha * 0.6)
    assert fit.weights()["mean"]["gloss", "Hamming"] == pytest.approx(0.6 * 0.35)
    assert fit.weights(relative=True)["mean"]["gloss", "Hamming"] == pytest.approx(0.35)


def test_city_block_is_shepards_law():
    fit = fake_feature_fit(FeatureModel(TABLE, "city_block"), GROUPED, CITY, noise=0)
    np.testing.assert_allclose(fit.similarity("expert"), true_similarity(TABLE, CITY, 0))
    assert not {"alpha", "counted_share"} & set(fit.posterior)
    with pytest.raises(bs.InputError, match="holds alpha at 0"):
        fit.plot_alpha()


def test_a_category_is_in_common_or_distinctive():
    fit = exact(MIXED[["kind"]], weights={("kind", 1): 1, ("kind", 3): 1})
    same, different = fit.similarity_draws([("s00", "s03"), ("s00", "s01")]).values[0, 0]
    assert (same, different) == pytest.approx((1.01, 0.7 * np.exp(-6) + 0.01))
    assert fit.weights()["process"].tolist() == ["either", "either"]
    assert "counted_share" not in fit.posterior
    assert "say little about alpha" in fit.notes()[0]


def test_two_valued_features_are_left_out_of_the_counted_share():
    weights = {("size", 1): 0.25, ("size", 2): 0.25, ("kind", 1): 0.5}
    fit = exact(MIXED, weights=weights | {("hue", 4): 0.2, ("striped", 3): 0.8}, alpha=0.5)
    assert fit.weights().loc["striped"].index.tolist() == [
        "dot product = co-occurrence",
        "city block = Hamming",
    ]
    assert fit.parameters()["mean"]["counted_share"] == pytest.approx(0.45 / 0.7)


def test_constant_columns_and_unshown_stimuli_change_nothing_and_are_named():
    plain = FeatureModel(TABLE)
    padded = FeatureModel(pd.concat([TABLE, NEW]).assign(legs=2, kind="bird"))
    np.testing.assert_equal(padded.specify(TRIALS).data, plain.specify(TRIALS).data)
    assert padded.describe_priors(TRIALS) == plain.describe_priors(TRIALS)
    with pytest.warns(bs.BayessimWarning) as caught:
        fake_feature_fit(padded, TRIALS).warn()
    assert "'legs', 'kind'" in str(caught[0].message)
    assert "1 stimulus: 'far'" in str(caught[1].message)


def test_stimuli_never_shown_are_predicted_from_their_clipped_features():
    with pytest.warns(bs.BayessimWarning, match="clipped"):
        later = exact().with_stimuli(NEW.iloc[:, ::-1])
    everything = pd.concat([TABLE, NEW]).sort_index()
    truth = true_similarity(everything.clip(0, 1), DUAL, 0.3)
    odds = truth.loc["new", "far"] / truth.loc["new", ["far", "s01"]].sum()
    trial = pd.DataFrame({"query": ["new"], "ref1": "far", "ref2": "s01"})
    for fit in (later, exact(everything)):
        np.testing.assert_allclose(fit.similarity(), truth)
        assert fit.log_predictive(trial) == pytest.approx([np.log(odds)])


def test_further_stimuli_must_match_the_table():
    fit = exact(MIXED)
    assert fit.with_stimuli(MIXED.iloc[:2]).model == fit.model
    assert "new" in fit.with_stimuli(NEW.iloc[:1].assign(kind=7, striped=1)).stimuli
    for table, message in [
        (NEW, "no 'kind'"),
        (NEW.assign(kind="a"), "tables has 'striped'"),
        (NEW.assign(kind="a", striped="much"), "'striped' was fitted as numbers"),
        (MIXED.assign(kind="a"), "'s01' already has another value of 'kind'"),
    ]:
        with pytest.raises(bs.InputError, match=message):
            fit.with_stimuli(table)


def test_notes_say_what_only_the_prior_decides():
    assert fake_feature_fit().notes() == []
    assert "'size', 'small' differ alike" in exact(TABLE.assign(small=-TABLE["size"])).notes()[0]
    vague = fake_feature_fit(FeatureModel(TABLE, alpha=bs.Beta(300, 700)), TRIALS)
    assert "say little about alpha" in str(vague.diagnose().notes)


def test_priors_in_words():
    texts = FeatureModel(TABLE, beta=4).describe_priors(GROUPED)
    assert texts["alpha"] == "Beta(1, 1), for each group independently"
    assert texts["beta"] == "fixed at 4"
    assert texts["common weights"] == "Dirichlet(1) over 8 terms"
    assert texts["eps1"] == f"fixed at {1 - TABLE.to_numpy().mean():.3g}"
    assert "lapse rates" in texts


def test_a_saved_fit_predicts_the_same_in_a_fresh_process(tmp_path):
    table = MIXED.assign(code=["1", "2", "01"] * 4).rename(columns={"hue": "stimulus hue/é"})
    model = FeatureModel(table, categorical=["code"], alpha=bs.Beta(2, 3), gamma=0.02)
    fit = fake_feature_fit(model, GROUPED)
    fit.save(tmp_path / "fit.nc")
    for again in (bs.load(tmp_path / "fit.nc"), pickle.loads(pickle.dumps(fit))):
        assert again.model == model
        pd.testing.assert_frame_equal(again.weights(), fit.weights())
        np.testing.assert_array_equal(again.log_predictive(GROUPED), fit.log_predictive(GROUPED))
    script = "import sys, bayessim; print(bayessim.load(sys.argv[1]).model)"
    shown = subprocess.check_output([sys.executable, "-c", script, tmp_path / "fit.nc"], text=True)
    assert shown.strip() == repr(model)


def test_plots_show_the_table_and_keep_labels_as_text():
    names = {"hue": r"$\nope$"}
    fit = fake_feature_fit(FeatureModel(MIXED.rename(columns=names), **THRESHOLDS), GROUPED)
    figure, (left, right) = plt.subplots(1, 2)
    assert fit.plot_weights("expert", 0.5, ax=left) is left
    table = fit.weights("expert", 0.5)
    np.testing.assert_allclose([line.get_xdata()[0] for line in left.lines], table["mean"])
    ends = [bar.get_segments()[0][:, 0] for bar in left.collections]
    np.testing.assert_allclose(ends, table[["low", "high"]])
    assert fit.plot_alpha(ax=right) is right
    labels = [text.get_text() for text in right.get_legend().get_texts()]
    assert labels == ["Prior, Beta(1, 1)", "expert", "novice"]
    figure.canvas.draw()
    plt.close(figure)


def test_a_short_fit_extends_and_warm_starts_another_model():
    fit = FeatureModel(MIXED).fit(GROUPED, seed=1, **QUICK | {"draws": 20, "warmup": 50})
    assert fit.extend(10, cores=1, check=False).posterior["alpha"].shape == (2, 30, 2)
    study = fit.model.specify(GROUPED)
    [init] = first_values(study, start=fit)
    last = fit.posterior.isel(chain=0, draw=-1)
    np.testing.assert_allclose(init["theta_learned"], [*last["alpha"], last["beta"], last["gamma"]])
    parts = np.logaddexp(0, init["common_raw"])
    np.testing.assert_allclose(parts / parts.sum(), last["relative_weight"][: len(parts)], 1e-5)
    other = FeatureModel(TABLE.assign(extra=range(12)), alpha=bs.Uniform(0.98, 0.99))
    warm = other.fit(TRIALS, start=fit, seed=2, **QUICK | {"chains": 1, "draws": 20, "warmup": 50})
    assert warm.posterior["alpha"].min() >= 0.98

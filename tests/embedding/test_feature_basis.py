"""Tables of features as patterns, and what can be said without sampling."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import bayessim as bs
from bayessim.comparison.folds import stimulus_folds
from bayessim.embedding.geometry.frames import carried
from bayessim.embedding.parts.feature_basis import FeatureBasis
from bayessim.embedding.search.ceiling import is_filled
from tests.fits import KERNEL, coordinates, displays

TRUTH = coordinates(24)
KINDS = pd.DataFrame({"kind": np.repeat(list("abcdef"), 4)}, TRUTH.index)
TRIALS = bs.VirtualSubject(TRUTH, KERNEL).respond(displays(TRUTH.index[:20], 60), seed=1)


def basis(table, judged=20):
    return FeatureBasis("it", table, table.index[:judged], 200)


def test_patterns_and_what_they_leave_make_up_the_kernel():
    x = ((TRUTH - TRUTH[:20].mean()) / TRUTH[:20].std(ddof=0)).to_numpy()
    squares = cdist(x, x, "sqeuclidean") / 2
    centring = np.eye(24) - np.r_[np.full(20, 1 / 20), np.zeros(4)]
    kernel = centring @ (np.exp(-squares / 2) - squares / 8) @ centring.T
    found = basis(TRUTH * [1000, 1] + 5)  # units do not matter
    patterns, left = found.beyond(TRUTH.index)
    np.testing.assert_allclose(patterns[:20], found.patterns, atol=1e-12)
    assert np.square(found.patterns).sum(axis=1).mean() == pytest.approx(1)
    whole = patterns @ patterns.T + left
    np.testing.assert_allclose(whole / whole[0, 0], kernel / kernel[0, 0], atol=1e-10)
    assert np.abs(left[:20, :20]).max() < 0.03


def test_the_patterns_of_balanced_categories_are_the_same_under_rounding_errors():
    dummies = pd.get_dummies(KINDS[:20], dtype=float)
    patterns = basis(dummies).patterns
    assert patterns.shape == (20, 4)
    nudged = dummies + np.random.default_rng(0).normal(0, 1e-14, dummies.shape)
    np.testing.assert_allclose(basis(nudged.iloc[:, ::-1]).patterns, patterns, atol=1e-6)


def test_the_size_of_the_data_does_not_grow_with_the_columns():
    sizes = [
        bs.Model(features=coordinates(24, width)).specify(TRIALS).data["patterns"].shape
        for width in (100, 10_000)
    ]
    assert max(sizes) <= (20, 10)


def test_points_follow_any_linear_change_of_frame():
    rng = np.random.default_rng(0)
    z, matrix = rng.normal(size=(5, 60, 3)) * [1, 0.1, 1e-7], rng.normal(size=(5, 3, 3))
    moved = z @ matrix + 2
    np.testing.assert_allclose(carried(z[:, 50:], z[:, :50], moved[:, :50]), moved[:, 50:])


def test_an_unjudged_stimulus_has_the_prior_of_a_judged_one():
    """Nothing tells the six categories apart before any answer, though one is not shown."""
    model = bs.Model(KERNEL, 2, features=KINDS, bias=True)
    prior = model.prior(TRIALS, draws=3000, seed=1)
    z = prior.embedding().values[0]
    z = z / np.sqrt(np.square(z[:, :20]).sum(axis=2).mean(axis=1))[:, None, None]

    def apart(first, second):
        return np.square(z[:, first] - z[:, second]).sum(axis=1).mean()

    assert apart(20, 21) == pytest.approx(apart(0, 1), rel=0.12)
    assert apart(20, 4) == pytest.approx(apart(0, 4), rel=0.12)
    assert apart(20, 21) < 0.75 * apart(20, 4)
    assert np.isfinite(prior.similarity()).all()


def test_with_features_the_ceiling_rises_for_axes_that_are_narrow_but_resolved():
    rng = np.random.default_rng(0)
    shown = bs.random_displays(TRUTH.index[:9], 6000, seed=1)
    trials = bs.VirtualSubject(TRUTH, KERNEL).respond(shown, seed=1)
    known, plain = (bs.Model(features=x).specify(trials) for x in (KINDS, None))
    wide = bs.VirtualSubject(TRUTH, KERNEL).respond(
        bs.random_displays(TRUTH.index, 300, seed=1), seed=1
    )
    assert [bs.Model(features=x).resolve(wide)["dimensions"] for x in (KINDS, None)] == [16, 8]
    assert 0.002 < known.space.resolution**2 < 0.003

    def draws(last_share):
        z = rng.normal(size=(500, 3)) * np.sqrt([0.7, 0.3, last_share])
        return z + rng.normal(0, 0.001, (12, 500, 3))

    assert is_filled(known, draws(0.006))
    assert not is_filled(known, draws(0.001)) and not is_filled(plain, draws(0.006))


def test_the_first_wave_sets_a_query_among_its_like():
    def share_alike(source):
        table = bs.design_trials(source, {"a": 20, "b": 20}, n_references=3, n_select=1, seed=1)
        kinds = table[["query", "ref1", "ref2", "ref3"]].map(KINDS["kind"].get).to_numpy()
        assert table["group"].value_counts().tolist() == [20, 20]
        return (kinds[:, 1:] == kinds[:, :1]).mean()

    assert share_alike(bs.Model(features=KINDS)) > 1.5 * share_alike(KINDS.index.tolist())


def test_a_trial_is_in_the_fold_of_a_stimulus_that_does_not_tell_its_answer():
    shown = bs.random_displays(TRUTH.index, 900, odd_one_out=True, seed=1)
    trials = bs.VirtualSubject(TRUTH, KERNEL).respond(shown, seed=1)
    of_trial, of_stimulus = stimulus_folds(trials, 24, 1)
    scored_by = of_stimulus[trials.shown[:, :3]] == of_trial[:, None]
    assert scored_by.any(axis=1).all()
    np.testing.assert_allclose(scored_by.mean(axis=0), 1 / 3, atol=0.05)
    with pytest.raises(bs.InputError, match="Give every model features"):
        bs.cross_validate(bs.Model(), trials, by="stimulus")


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (TRUTH.drop("s03"), "lacks 1 stimulus: 's03'"),
        ({"a": TRUTH, "B": KINDS[:22]}, "'B' lacks 2 stimuli of the other tables"),
        ({"a": TRUTH.mask(TRUTH > 0.25)}, "table 'a', there is a missing value"),
        (pd.concat([TRUTH, TRUTH[:1]]), "repeats the stimulus 's00'"),
        (TRUTH @ TRUTH.T, "the columns are the 24 stimuli again"),
        (KINDS.assign(kind=1, file=KINDS.index), "no two of the judged stimuli more alike"),
        ([TRUTH, KINDS], "by name"),
        (KINDS["kind"].to_dict(), "make it a pd.Series"),
        ({}, "one or more tables"),
    ],
)
def test_bad_tables_are_refused_before_anything_is_built(features, message, monkeypatch):
    monkeypatch.setattr(bs.Model, "_program", None)
    with pytest.raises(bs.InputError, match=message):
        bs.Model(features=features).fit(TRIALS)

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy

import bayessim as bs
from bayessim.design import gain
from bayessim.design.fisher import fisher_information, gains_with_each
from bayessim.similarity.selection import log_probability, outcomes
from bayessim.trials import TrialType
from tests.fits import KERNEL, coordinates, displays, fake_fit, noisy_draws

TYPES = [
    {"n_references": 2, "n_select": 1},
    {"n_references": 3, "n_select": 3},
    {"n_references": 8, "n_select": 1},
    {"n_references": 8, "n_select": 2},
    {"n_references": 5, "n_select": 4},
    {"n_references": 6, "n_select": 2, "ranked": False},
    {"n_references": 6, "n_select": 4, "ranked": False},
    {"odd_one_out": True},
]


def enumerated(z, row, lapse=0.0, weight=1.0):
    """Eq. 14 from the definitions alone. `z` is (draw, stimulus, dimension)."""

    def similarity(a, b):
        gap = z[:, int(row[a][1:])] - z[:, int(row[b][1:])]
        return np.exp(-10 * np.sqrt((weight * gap**2).sum(axis=1))) + 0.001

    if "item1" in row:
        s = [similarity(*pair) for pair in itertools.combinations(["item1", "item2", "item3"], 2)]
    else:
        s = [similarity("query", name) for name in row.index if name.startswith("ref")]
    found = {}
    for order in itertools.permutations(range(len(s)), int(row.get("n_select", 1))):
        p = np.prod(
            [s[r] / (sum(s) - sum(s[t] for t in order[:i])) for i, r in enumerate(order)], 0
        )
        answer = order if row.get("ranked", True) else frozenset(order)
        found[answer] = found.get(answer, 0) + p
    p = (1 - lapse) * np.array(list(found.values())) + lapse / len(found)
    return entropy(p.mean(axis=1)) - entropy(p).mean()


@pytest.mark.parametrize("kind", TYPES, ids=str)
@pytest.mark.parametrize("lapses", [False, True])
def test_gain_equals_enumeration(kind, lapses):
    truth = coordinates()
    z = noisy_draws(truth, chains=1, draws=25, noise=0.08)
    lapse = np.random.default_rng(1).uniform(0.05, 0.4, (1, 25)) * lapses
    fit = fake_fit(z, **{"lapse": ((), lapse)} if lapses else {})
    shown = bs.random_displays(truth.index, 3, seed=2, **kind)
    expected = [enumerated(z[0], row, lapse[0]) for _, row in shown.iterrows()]
    np.testing.assert_allclose(bs.information_gain(fit, shown), expected, rtol=1e-8)


def test_gain_is_for_the_chosen_group(group_fit):
    shown = bs.random_displays(group_fit.stimuli, 2, seed=0)
    z = group_fit.posterior["z"].values[0]
    for group, weight in (("expert", [0.2, 1.8]), ("novice", [1.8, 0.2])):
        expected = [enumerated(z, row, weight=np.array(weight)) for _, row in shown.iterrows()]
        np.testing.assert_allclose(bs.information_gain(group_fit, shown, group), expected)
        named = shown.assign(group=group)
        np.testing.assert_allclose(bs.information_gain(group_fit, named), expected)
    with pytest.raises(bs.InputError, match="group"):
        bs.information_gain(group_fit, shown)
    with pytest.raises(bs.InputError, match="Did you mean 'expert'"):
        bs.information_gain(group_fit, shown, "experts")


def test_mixed_types_keep_their_rows_and_catch_trials_gain_nothing(fit):
    shown = displays(fit.stimuli, 6, mixed=True)
    alone = [bs.information_gain(fit, shown.iloc[[i]])[0] for i in range(len(shown))]
    np.testing.assert_allclose(bs.information_gain(fit, shown), alone)
    catch = pd.DataFrame({"query": ["s00"], "ref1": "s00", "ref2": "s01", "catch": True})
    assert bs.information_gain(fit, catch).tolist() == [0]


@pytest.mark.parametrize("spread", [0.0, 1, 30, 100, 150, 2000])
@pytest.mark.parametrize("kind", [TrialType(8, 2, True), TrialType(5, 3, False)], ids=str)
def test_gain_holds_at_any_range_of_similarities(spread, kind):
    log_s = np.random.default_rng(0).normal(-50, spread, (kind.n_references, 4, 20))
    p = np.exp(log_probability(np.moveaxis(log_s, 0, -1)[..., outcomes(kind)], kind))
    expected = entropy(p.mean(axis=1), axis=1) - entropy(p, axis=2).mean(axis=1)
    np.testing.assert_allclose(gain.gain_of(log_s, kind), expected, atol=1e-10)
    index = np.arange(kind.n_references * 4).reshape(-1, 4)
    by_pairs = gain.gain_of_pairs(log_s.reshape(-1, 20), index, kind)
    np.testing.assert_allclose(by_pairs, expected, atol=1e-10)


@pytest.mark.parametrize("lapse", [0.0, 0.2])
@pytest.mark.parametrize("uncertainty", [0.1, 1.0])
def test_the_estimate_past_2000_outcomes_is_within_five_percent(monkeypatch, lapse, uncertainty):
    rng, kind = np.random.default_rng(0), TrialType(8, 5, True)
    log_s = rng.normal(size=(8, 6, 1)) + rng.normal(0, uncertainty, (8, 6, 50))
    estimate = gain.gain_of(log_s, kind, np.full((6, 1), lapse))
    monkeypatch.setattr(gain, "MOST_OUTCOMES", kind.n_outcomes)
    exact = gain.gain_of(log_s, kind, np.full((6, 1), lapse))
    assert (estimate != exact).all()
    np.testing.assert_allclose(estimate, exact, rtol=0.05)


def test_gain_thins_only_past_500_draws_and_few_draws_lower_it_little():
    truth = coordinates()
    z = noisy_draws(truth, chains=1, draws=500, noise=0.04)
    shown = bs.random_displays(truth.index, 40, seed=0)
    full = bs.information_gain(fake_fit(z), shown)
    assert full[0] == pytest.approx(enumerated(z[0], shown.iloc[0]))
    few = np.mean([bs.information_gain(fake_fit(part), shown) for part in np.split(z, 10, axis=1)])
    assert 0.96 < few / full.mean() < 1  # about 1 - 1/50


@pytest.mark.parametrize(
    ("kind", "spread"),
    [
        (TrialType(4, 1, True), 1),
        (TrialType(5, 2, True), 1),
        (TrialType(5, 4, True), 0),
        (TrialType(6, 3, False), 0),
    ],
    ids=str,
)
def test_fisher_information_is_the_variance_of_the_score(kind, spread):
    log_s = np.random.default_rng(0).normal(0, spread, kind.n_references)
    steps = 1e-5 * np.eye(kind.n_references)
    up, down = (log_probability((log_s + x)[:, outcomes(kind)], kind) for x in (steps, -steps))
    score, p = (up - down) / 2e-5, np.exp(log_probability(log_s[outcomes(kind)], kind))
    found = fisher_information(np.exp(log_s)[None, :, None], kind)[0]
    np.testing.assert_allclose(found, score * p @ score.T, atol=1e-6)


@pytest.mark.parametrize("spread", [0.5, 5])
@pytest.mark.parametrize(
    "kind",
    [TrialType(2, 1, True), TrialType(3, 2, True), TrialType(8, 2, True), TrialType(6, 3, False)],
    ids=str,
)
def test_candidates_for_one_place_gain_what_their_whole_displays_do(kind, spread):
    rng, kept = np.random.default_rng(0), kind.n_references - 1
    s = np.exp(rng.normal(0, spread, (12, 5)).clip(-7, 7) - 7)
    slopes = rng.normal(size=(12, 4))
    gain_gradient, contrast = slopes @ slopes.T, np.square(slopes[:, None] - slopes).sum(axis=2)
    displays = [[*range(kept), last] for last in range(kept, 12)]
    whole = [
        np.vdot(fisher_information(s[None, x], kind), gain_gradient[np.ix_(x, x)]) for x in displays
    ]
    parts = (s[:kept].T, s[kept:].T, contrast[:kept, :kept], contrast[:kept, kept:])
    found = gains_with_each(*(x[None].astype(np.float32) for x in parts), kind)
    np.testing.assert_allclose(found[0], whole, rtol=1e-4)


def test_what_has_no_uncertainty_is_refused(fit):
    shown = bs.random_displays(fit.stimuli, 2, seed=0)
    z = fit.posterior["z"].values
    for given, message in (
        (fake_fit(z[:1, :1]), "point estimate"),
        (fake_fit(z[:1, :5]), "only 5 draws"),
        (bs.VirtualSubject(coordinates(20), KERNEL), "fit"),
    ):
        with pytest.raises(bs.InputError, match=message):
            bs.information_gain(given, shown)
        with pytest.raises(bs.InputError, match=message):
            bs.design_trials(given, 3)
        if isinstance(given, bs.Fit):
            with pytest.raises(bs.InputError, match=message):
                bs.plan_study(given)

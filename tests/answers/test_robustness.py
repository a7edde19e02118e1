"""Other priors, and leaving people out."""

import numpy as np
import pandas as pd
import pytest

import bayessim as bs
from analyses.benchmarks import guessing
from bayessim.answers import main_results, variants
from bayessim.cli.left_out import Rule, by_rules
from bayessim.report import methods
from tests.fits import KERNEL, QUICK, coordinates, displays, fake_fit, noisy_draws

TRUTH = coordinates(10)


@pytest.fixture(scope="module")
def normal():
    """Its log tau is Normal(0.3, 0.2), as from its prior and one observation of known precision."""
    tau = np.random.default_rng(0).lognormal(0.3, 0.2, (4, 1000))
    model = bs.Model(bs.Exponential(beta=10, gamma=0.001), 2, smoothing=0)
    return fake_fit(noisy_draws(TRUTH, draws=1000), model=model, tau=((), tau))


def test_reweighting_gives_the_conjugate_posterior(normal):
    table = bs.robustness(normal, priors={"tau": bs.LogNormal(0.1, 0.25)})
    precision = 1 / 0.2**2 - 1 / 0.4**2 + 1 / 0.25**2
    mean = (0.3 / 0.2**2 + 0.1 / 0.25**2) / precision
    row = table.loc["tau", "other priors"]
    assert row["how"] == "reweighted" and not row["changed"]
    expected = np.exp(mean + np.array([-1.645, 1.645]) / np.sqrt(precision))
    assert row[["low", "high"]].tolist() == pytest.approx(expected, rel=0.02)
    assert "under other priors (tau ~ LogNormal(0.1, 0.25))" in table.attrs["sentence"]


@pytest.mark.parametrize("prior", [bs.LogNormal(-0.6, 0.1), bs.Gamma(6, 6), bs.Uniform(0, 9)])
def test_a_far_prior_or_another_family_is_not_reweighted(normal, prior):
    other = normal.model.with_priors({"tau": prior}).specify(normal.trials)
    assert variants.importance_weights(normal, other) is None


def test_dimensions_are_matched_by_their_coordinates():
    z = noisy_draws(coordinates(30, 3) * [3, 2, 1])
    other = z[..., [1, 0, 2]] * [-1, 1, 1]
    other[..., 2] = noisy_draws(coordinates(30, 1, seed=5))[..., 0]
    assert main_results._same_axes(fake_fit(other), fake_fit(z)) == {1: 2, 2: 1}


def test_an_effect_that_rests_on_some_people_is_said_to():
    odd = ["p00", "p02", "p04"]
    attention = {f"p{i:02}": [1, 1] for i in range(10)} | dict.fromkeys(odd, (1.95, 0.05))
    shown = displays(TRUTH.index, 1500, participants=10, groups=("a", "b"))
    blocks = bs.Exponential(rho=1, tau=1, beta=10, gamma=0.001)  # its axes cannot turn in a refit
    upright = pd.DataFrame(np.indices((5, 2)).reshape(2, -1).T * [0.17, 0.3], TRUTH.index)
    trials = bs.VirtualSubject(upright, blocks, attention).respond(shown, seed=0)
    fit = bs.Model(blocks, 2, attention="group", lapse=False).fit(trials, seed=1, **QUICK)
    table = bs.robustness(fit, without=odd, priors={}, **QUICK)
    before, after = table.loc["attention, a - b, dimensions 1 - 2"].itertuples()
    assert before.low * before.high > 0 > after.low * after.high
    assert after.changed and after.how == "refitted"
    sentence = table.attrs["sentence"]
    assert "'p00', 'p02', 'p04'" in sentence and "dimensions 1 - 2' went from" in sentence
    assert "did NOT converge" in sentence  # so short a refit cannot


def test_those_who_guessed_are_left_out_by_default_and_had_bent_nothing():
    short = guessing.SHORT | {"draws": 400}
    fit = bs.Model(dimensions=3).fit(guessing.study("triplets", 4, False, 1), seed=1, **short)
    table = bs.robustness(fit, priors={}, **short)
    assert "who probably guessed ('p00', 'p01', 'p02', 'p03')" in table.attrs["sentence"]
    assert not table["changed"].any()
    assert table.loc["correlation of the map", "mean"].min() > 0.99


def test_a_saved_fit_says_who_was_left_out_and_why(tmp_path):
    trials = bs.VirtualSubject(TRUTH, KERNEL).respond(displays(TRUTH.index, 80, participants=4))
    fit = bs.Model(dimensions=2).fit(trials, without={"p01": "fell asleep"}, seed=1, **QUICK)
    fit.save(tmp_path / "fit.nc")
    fit = bs.load(tmp_path / "fit.nc")
    assert fit.trials.participants == ("p00", "p02", "p03") and len(fit.trials) == 60
    sentence = "We left out 1 participant (fell asleep): 'p01'."
    assert sentence in repr(fit) and methods.paragraph(fit).startswith(sentence)
    with pytest.raises(bs.InputError, match="'p9' is unknown"):
        bs.Model().fit(trials, without="p9")
    with pytest.raises(bs.InputError, match="every participant"):
        bs.Model().fit(trials, without=trials.participants)


def test_rules_name_who_meets_them_in_any_kind():
    rows = [("trials", "a"), ("trials", "b"), ("ratings", "b"), ("ratings", "c")]
    people = pd.DataFrame(
        {"agreement": [0.0, 0.5, 0.1, np.nan], "lapse": [1, 0, 0, 0.6]},
        pd.MultiIndex.from_tuples(rows),
    )
    found = by_rules(people, [Rule("agreement", "<=", 0.1), Rule("lapse", ">", 0.5)])
    low = "agreement was at most 0.1 in a first fit"
    assert found == {"a": low, "b": low, "c": "lapse was above 0.5 in a first fit"}
    with pytest.raises(bs.InputError, match="lacks"):
        by_rules(people, [Rule("p_guessing", ">", 0.5)])

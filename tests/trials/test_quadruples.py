"""Choices between two pairs: reading, their likelihood, design and the difference scale."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bayessim as bs
from bayessim.judgments import from_dataset
from bayessim.trials import read_displays
from tests.fits import KERNEL, QUICK, coordinates, fake_fit, noisy_draws

HEADER = "item1,item2,item3,item4"
ITEMS = HEADER.split(",")


def pairings(table):
    return [frozenset({frozenset(x[:2]), frozenset(x[2:])}) for x in table[ITEMS].to_numpy()]


def test_either_question_gives_the_same_trials(write):
    similar = bs.read_trials(write(f"{HEADER},more_similar_pair\na,b,c,d,2\na,b,b,c,1"))
    different = bs.read_trials(write(f"{HEADER},More different pair\nb,a,d,c,1\nb,c,a,b,1.0"))
    assert similar.to_frame()[ITEMS].to_numpy().tolist() == [list("cdab"), list("abbc")]
    assert similar.fingerprint == different.fingerprint and not len(similar.catch)
    assert bs.read_trials(similar.to_frame()) == similar == from_dataset(similar.to_dataset())


def test_they_share_a_table_with_other_types(write):
    text = f"query,ref1,ref2,{HEADER},odd,more_similar_pair\na,b,c,NA,NA,NA,NA,NA,NA\n"
    with pytest.warns(bs.BayessimWarning, match="only fills unused cells"):
        trials = bs.read_trials(write(text + "NA,NA,NA,a,b,c,NA,b,NA\nNA,NA,NA,a,b,c,d,NA,2"))
    assert sorted(map(str, trials.types)) == ["2-choose-1", "odd-one-out", "quadruple"]
    assert bs.read_trials(trials.to_frame()) == trials


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        (",more_different_pair\na,b,c,d,0\na,c,b,d,1", "line 2.*add 1 to the column"),
        (",more_similar_pair\na,b,c,d,3\na,c,b,d,1", "line 2.*Write 1 for item1 and item2"),
        (",more_similar_pair\na,b,c,d,\na,c,b,d,1", "line 2: the quadruple is unanswered"),
        (",more_similar_pair\na,b,b,a,1\na,c,b,d,1", "line 2: its two pairs are the same"),
        (",more_similar_pair\na,a,b,c,1\na,c,b,d,1", "line 2: 'a' appears twice"),
        (",more_similar_pair,more_different_pair\na,b,c,d,1,1", "two answers disagree"),
        (",response\na,b,c,d,1\na,c,b,d,2", "is the more different pair"),
        ("\na,b,c,d", "has no column 'more_similar_pair'"),
    ],
)
def test_what_is_refused(write, rest, message):
    with pytest.raises(bs.InputError, match=message):
        bs.read_trials(write(HEADER + rest))


def test_the_likelihood_is_logistic_in_the_difference_of_distances():
    z = coordinates(6, 1)
    shown = bs.random_displays(z.index, 30, quadruple=True, seed=0)
    trials = bs.read_trials(shown.assign(more_different_pair=2))
    model = bs.Model(bs.Exponential(tau=1, beta=10, gamma=0), 1, smoothing=0)
    fit = fake_fit(z.to_numpy()[None, None], trials, model=model)
    a, b, c, d = (z.loc[shown[name], 0].to_numpy() for name in ITEMS)
    assert np.exp(fit.log_predictive(trials)) == pytest.approx(
        expit(10 * (abs(c - d) - abs(a - b)))
    )


def test_designed_quadruples_gain_more_than_random_ones():
    fit = fake_fit(noisy_draws(coordinates(10), 1, 100, noise=0.05))
    designed, random = (
        bs.design_trials(fit, 40, quadruple=True, strategy=x, seed=0) for x in ("search", "random")
    )
    assert len(set(pairings(designed))) == 40
    gain, usual = (bs.information_gain(fit, x).mean() for x in (designed, random))
    assert gain > 1.25 * usual

    batch = bs.assign_trials(designed, 2, catch=3, seed=0)
    assert set(pairings(batch[~batch["catch"]])) == set(pairings(designed))
    catch = bs.read_trials(batch.assign(more_similar_pair=1)).catch
    first_is_twins = (batch["item1"] == batch["item2"])[read_displays(batch).is_catch]
    assert catch["passed"].tolist() == first_is_twins.tolist() and len(catch) == 6


def test_a_difference_scale_is_recovered():
    level = pd.Series(np.linspace(0, 1, 7), list("gfedcba"), name="contrast")
    subject = bs.VirtualSubject((0.6 * level**2).to_frame(), KERNEL)
    shown = pd.DataFrame([*combinations(level.index, 4)] * 40, columns=ITEMS)
    model = bs.Model(KERNEL, 1, smoothing=0)
    fit = model.fit(subject.respond(shown, seed=0), seed=1, sampler="langevin", **QUICK)
    scale = fit.difference_scale(level)
    assert scale.index.tolist() == level.index.tolist()
    assert scale["mean"].to_numpy() == pytest.approx(level**2, abs=0.1)
    assert bs.plots.difference_scale(fit, level).get_xlabel() == "contrast"
    with pytest.raises(bs.InputError, match="2 matter"):
        fake_fit(noisy_draws(coordinates(7), 1, 30)).difference_scale(level)


def test_the_search_unrolls_a_scale_that_its_shadow_would_fold(real_data):
    published = pd.read_csv(real_data / "classics" / "mlds_scale.csv", index_col="stimulus")
    trials = bs.read_trials(real_data / "classics" / "mlds_quadruples.csv")
    found = bs.Model(dimensions=1).point_estimate(trials, seed=1).coordinates()[1]
    assert abs(found.corr(published["published_scale"])) > 0.99

import pickle

import arviz as az
import numpy as np
import pandas as pd
import pytest

import bayessim as bs
from bayessim.comparison.ranking import clustered_error, clusters, rank, stacking_weights
from tests.fits import KERNEL, coordinates, displays, fake_fit, noisy_draws

TRUTH = coordinates()
TRIALS = bs.VirtualSubject(TRUTH, KERNEL).respond(
    displays(TRUTH.index, 120, participants=12), seed=0
)


def fit_of(truth, trials=TRIALS, seed=0, draws=200):
    return fake_fit(noisy_draws(truth, 4, draws, 0.005, seed), trials)


@pytest.fixture(scope="module")
def fits():
    return {
        "<wrong>": fit_of(coordinates(seed=5)),
        "true": fit_of(TRUTH),
        "twin": fit_of(TRUTH, seed=1),
    }


def test_the_table_and_its_words(fits):
    table = bs.compare(fits)
    assert table.index[-1] == "<wrong>"
    assert table["clearly_worse"].tolist() == [False, False, True]
    assert table["elpd_diff"].iloc[0] == 0 == table["dse"].iloc[0]
    assert table["converged"].all()
    theirs = az.compare({name: fit.loo() for name, fit in fits.items()}, round_to="none")
    np.testing.assert_allclose(table[["elpd", "p_loo"]], theirs[["elpd", "p"]].astype(float))
    for shown in (table, table.round(1), pickle.loads(pickle.dumps(table))):
        text = " ".join(str(shown).split())
        for words in ("cannot be told apart", "clearly better", "same participants", "clustered"):
            assert words in text
            assert words in shown._repr_html_()
    assert "<wrong>" not in table._repr_html_()


def test_the_error_of_a_difference_is_that_of_participants_totals(fits):
    table = bs.compare({name: fits[name] for name in ("true", "<wrong>")})
    gaps = (fits["<wrong>"].loo().elpd_i - fits["true"].loo().elpd_i).to_pandas()
    totals = gaps.groupby(TRIALS.participant).sum()  # everybody has the same number of trials
    assert table["dse"].iloc[1] == pytest.approx(totals.std() * np.sqrt(12))


def test_clustered_errors_match_the_spread_over_studies():
    rng, people = np.random.default_rng(0), np.repeat(np.arange(30), np.arange(30) + 5)
    studies = rng.normal(1, 1, (30, 2000))[people] + rng.normal(size=(len(people), 2000))
    errors = clustered_error(studies, clusters(people))
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(studies.sum(axis=0).std(), rel=0.06)


@pytest.mark.parametrize("participant", [np.full(50, -1), np.zeros(50, dtype=int)])
def test_without_several_participants_errors_are_by_trial(participant):
    values = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 2)))
    table, notes = rank(values, participant)
    assert table["dse"].iloc[1] == pytest.approx((values[0] - values[1]).std() * np.sqrt(50))
    assert "independent" in notes[-1]


def test_three_people_seldom_give_a_false_winner():
    rng, people = np.random.default_rng(0), np.repeat(np.arange(3), 40)
    studies = (rng.normal(size=(3, 2))[people] + rng.normal(size=(120, 2)) for _ in range(200))
    assert (
        np.mean([rank(pd.DataFrame(x), people)[0]["clearly_worse"].any() for x in studies]) < 0.09
    )


def test_stacking_finds_the_best_mixture():
    values = np.random.default_rng(0).normal([-2, -2.2, -30], 1, (300, 3))
    grid = np.linspace(0, 1, 2001)
    scores = np.log(np.exp(values[:, :2]) @ [grid, 1 - grid]).sum(axis=0)
    best = grid[scores.argmax()]
    np.testing.assert_allclose(stacking_weights(values - 1000), [best, 1 - best, 0], atol=1e-3)


def test_the_order_of_the_trials_does_not_matter(fits):
    shuffled = fit_of(TRUTH, TRIALS[np.random.default_rng(0).permutation(len(TRIALS))])
    table = bs.compare({"a": fits["true"], "b": shuffled})
    np.testing.assert_allclose(table[["elpd_diff", "dse"]], 0, atol=1e-9)


def test_different_trials_are_refused(fits):
    other_answers = bs.VirtualSubject(TRUTH, KERNEL).respond(TRIALS, seed=1)
    unnamed = bs.read_trials(TRIALS.to_frame().drop(columns="participant"))
    cases = {"120 against 119": TRIALS[1:], "answers": other_answers, "participants": unnamed}
    for reason, trials in cases.items():
        with pytest.raises(bs.InputError, match=f"different trials.*{reason}"):
            bs.compare({"a": fits["true"], "b": fit_of(TRUTH, trials)})


def test_a_fit_that_did_not_converge_is_flagged(fits):
    z = noisy_draws(TRUTH, 2, 50)
    z[1] += (coordinates(seed=3) / 2).to_numpy()
    with pytest.warns(bs.ConvergenceWarning, match="'stuck' did NOT converge"):
        table = bs.compare({"stuck": fake_fit(z, TRIALS), "true": fits["true"]})
    assert table["converged"].to_dict() == {"true": True, "stuck": False}
    assert "NOT converge" in table.attrs["notes"][0]
    assert table.loc["stuck", "high_k"] > 0
    assert "Pareto k" in table.attrs["notes"][-1]


@pytest.mark.parametrize("given", [{}, [1, 2], {"a": bs.Model()}])
def test_what_is_no_set_of_fits_is_refused(given):
    with pytest.raises(bs.InputError):
        bs.compare(given)

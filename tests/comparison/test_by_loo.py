import pickle
from itertools import combinations

import arviz as az
import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import bayessim as bs
from bayessim.comparison import ranking
from bayessim.comparison.by_loo import _matching_rows, quiet_loo
from bayessim.comparison.ranking import clustered_error, clusters, rank, stacking_weights
from bayessim.judgments import read_study
from bayessim.posterior.loo import held_out_error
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


def test_three_people_seldom_give_a_false_winner(monkeypatch):
    """Two standard errors allow 4.6%. Without the t factor, three people would give 18%."""
    monkeypatch.setattr(ranking, "stacking_weights", lambda values: 0.5)  # most of the time
    rng, people = np.random.default_rng(0), np.repeat(np.arange(3), 40)
    studies = (rng.normal(size=(3, 2))[people] + rng.normal(size=(120, 2)) for _ in range(1000))
    rate = np.mean([rank(pd.DataFrame(x), people)[0]["clearly_worse"].any() for x in studies])
    assert rate == pytest.approx(0.046, abs=0.02)


def test_a_lead_within_the_monte_carlo_error_is_not_clear():
    values, people = pd.DataFrame({"a": np.zeros(100), "b": np.full(100, -0.06)}), np.arange(100)
    for mcse, clear in ((2.0, True), (2.2, False)):  # 2 * sqrt(2) * 2.12 = 6
        table, _ = rank(values, people, pd.Series({"b": mcse, "a": mcse}))
        assert table.loc["b", "clearly_worse"] == clear


@pytest.mark.slow
def test_monte_carlo_errors_match_the_spread_over_seeds():
    def drifting(seed):  # all trials share a slowly changing scale
        shocks = np.random.default_rng([seed, 1]).normal(0, 0.02, (4, 150))
        scale = np.exp(lfilter([1], [1, -0.8], shocks)[:, 50:])
        return fake_fit(
            noisy_draws(2 * TRUTH, 4, 100, 0.001, seed) * scale[..., None, None], TRIALS
        )

    fits = [drifting(seed) for seed in range(200)]
    by_loo = [(quiet_loo(fit).elpd, fit.loo_mcse()) for fit in fits]
    held_out = [
        (x.log_predictive(TRIALS).sum(), held_out_error(x.predictor.likelihood(TRIALS)))
        for x in fits
    ]
    for scores, errors in map(np.transpose, (by_loo, held_out)):
        # The larger of two estimates is taken, so it errs on the high side.
        assert 0.95 < np.sqrt(np.mean(errors**2)) / scores.std() < 1.35


def test_stacking_finds_the_best_mixture():
    values = np.random.default_rng(0).normal([-2, -2.2, -30], 1, (300, 3))
    grid = np.linspace(0, 1, 2001)
    scores = np.log(np.exp(values[:, :2]) @ [grid, 1 - grid]).sum(axis=0)
    best = grid[scores.argmax()]
    np.testing.assert_allclose(stacking_weights(values - 1000), [best, 1 - best, 0], atol=1e-3)


def test_stacking_weights_are_not_reported_if_the_optimiser_fails(monkeypatch):
    untouched = pd.DataFrame({"weight": [0.5, 0.5]})
    monkeypatch.setattr("bayessim.comparison.ranking.compare", lambda *_, **__: untouched)
    with pytest.warns(bs.BayessimWarning, match="stacking weights could not be found"):
        assert np.isnan(stacking_weights(np.array([[-1.0, -2.0]] * 5))).all()


def test_the_order_of_the_trials_does_not_matter(fits):
    shuffled = fit_of(TRUTH, TRIALS[np.random.default_rng(0).permutation(len(TRIALS))])
    table = bs.compare({"a": fits["true"], "b": shuffled})
    np.testing.assert_allclose(table[["elpd_diff", "dse"]], 0, atol=1e-9)


def test_trials_are_matched_whatever_order_whole_number_stimuli_take():
    # Codes go by value (2 before 10) when read, and as text in the trials of some saved fits.
    rows = np.array([np.random.default_rng(i).permutation([1, 2, 10, 30])[:3] for i in range(40)])
    table = pd.DataFrame(rows, columns=["query", "ref1", "ref2"]).drop_duplicates()
    by_value = bs.read_trials(table)
    as_text = {"1": 0, "10": 1, "2": 2, "30": 3}
    order = np.random.default_rng(0).permutation(len(table))
    indices = table.iloc[order].map(lambda label: as_text[str(label)]).to_numpy()
    shuffled = bs.Trials.from_cblearn(indices, labels=list(as_text))
    assert by_value.stimuli == ("1", "2", "10", "30") and shuffled.stimuli == tuple(as_text)
    assert _matching_rows(by_value, shuffled).tolist() == np.argsort(order).tolist()
    assert _matching_rows(by_value[1:], shuffled[order != 1]) is None


def test_the_rows_of_a_mix_are_matched_in_any_order():
    pairs = pd.DataFrame(combinations(TRUTH.index, 2), columns=["item1", "item2"])
    study = read_study([TRIALS, bs.VirtualSubject(TRUTH, KERNEL).rate(pairs, seed=1)])
    shuffled = study[np.random.default_rng(0).permutation(len(study))]
    assert shuffled.fingerprint != study.fingerprint
    assert shuffled[_matching_rows(study, shuffled)].fingerprint == study.fingerprint
    assert _matching_rows(study, TRIALS) is None


def test_different_trials_are_refused(fits):
    other_answers = bs.VirtualSubject(TRUTH, KERNEL).respond(TRIALS, seed=1)
    unnamed = bs.read_trials(TRIALS.to_frame().drop(columns="participant"))
    cases = {
        "120 trials against 119": TRIALS[1:],
        "answers": other_answers,
        "participants": unnamed,
    }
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

import numpy as np
import pytest

import bayessim as bs
from tests.fits import coordinates, fake_fit, noisy_draws


@pytest.fixture(scope="module")
def plan(fit):
    return bs.plan_study(fit, strategy="random", seconds=9, costs=12, seed=0)


def test_expected_correlation_is_that_of_each_draw_with_the_others(group_fit):
    pairs = [(a, b) for a in group_fit.stimuli for b in group_fit.stimuli if a < b]
    table = bs.expected_correlation(group_fit)
    for group in group_fit.groups:
        s = group_fit.similarity_draws(pairs, group).values[0]
        r = [np.corrcoef(one, s.sum(axis=0) - one)[0, 1] for one in s]
        assert table.loc[group, "mean"] == pytest.approx(np.mean(r))
        assert table.loc[group, "low"] == pytest.approx(np.quantile(r, 0.05))


def test_expected_correlation_from_a_sample_of_pairs_is_close(monkeypatch):
    fit = fake_fit(noisy_draws(coordinates(150), chains=1, draws=30))
    exact = bs.expected_correlation(fit).loc["all", "mean"]
    monkeypatch.setattr("bayessim.fitting.true_correlation.MOST_PAIRS", 4000)
    sampled = bs.expected_correlation(fit).loc["all", "mean"]
    assert sampled != exact and sampled == pytest.approx(exact, abs=0.005)


def test_the_forecast_starts_at_the_present_and_rises_inside_its_band(fit, plan):
    table = plan.forecast([0, 200, 1000, 50_000])
    assert table["r"].iloc[0] == pytest.approx(bs.expected_correlation(fit).iloc[0, 0], abs=0.005)
    assert (table["r"].diff()[1:] > 0).all() and 0.99 < table["r"].iloc[-1] < 1
    assert ((table["low"] < table["r"]) & (table["r"] < table["high"])).all()


def test_trials_hours_and_money_agree(plan):
    by_trials = plan.forecast(400).iloc[0]
    assert by_trials[["trials", "hours", "cost"]].tolist() == pytest.approx([400, 1, 12])
    for other in (plan.forecast(hours=1), plan.forecast(cost=12)):
        np.testing.assert_allclose(other.iloc[0], by_trials)


def test_needed_inverts_the_forecast(plan):
    trials = plan.needed(0.98).loc["trials"]
    for end, column in (("forecast", "r"), ("low", "high"), ("high", "low")):
        assert plan.forecast(trials[end])[column].item() == pytest.approx(0.98, abs=2e-4)
    assert (plan.needed(0.3) == 0).all(axis=None)
    assert np.isinf(plan.needed(1 - 1e-9)).all(axis=None)


def test_designed_trials_are_forecast_to_be_quicker_and_triplets_slower(fit, plan):
    triplets = {"n_references": 2, "seed": 0}
    designed, random = (
        bs.plan_study(fit, strategy=strategy, **triplets).needed(0.98).loc["trials", "forecast"]
        for strategy in ("search", "random")
    )
    assert plan.needed(0.98).loc["trials", "forecast"] < random and designed < 0.8 * random


def test_the_noise_of_few_draws_does_not_flatter_designed_trials():
    def gain_over_random(draws):
        fit = fake_fit(noisy_draws(coordinates(20), chains=1, draws=draws, noise=0.03))
        plans = (bs.plan_study(fit, strategy=x, seed=0) for x in ("random", "search"))
        random, designed = (plan.needed(0.98).loc["trials", "forecast"] for plan in plans)
        return random / designed

    assert gain_over_random(24) < gain_over_random(200)


def test_dear_experts_get_a_smaller_share(group_fit):
    def needed(price):
        costs = {"expert": price, "novice": 10}
        plan = bs.plan_study(group_fit, strategy="random", seconds=9, costs=costs, seed=0)
        return plan, plan.needed(0.98)["forecast"]

    (_, cheap), (plan, dear) = needed(10), needed(200)
    assert dear["hours (expert)"] / dear["hours"] < 0.7 * cheap["hours (expert)"] / cheap["hours"]
    assert dear["cost"] == pytest.approx(200 * dear["hours (expert)"] + 10 * dear["hours (novice)"])
    assert plan.forecast(cost=dear["cost"])["r"].min() == pytest.approx(0.98, abs=0.001)
    assert [text.get_text() for text in plan.plot().get_legend().get_texts()] == [
        "expert",
        "novice",
    ]


def test_the_plot_shows_the_forecast(plan):
    ax = plan.plot(r=0.98)
    hours, r = ax.lines[0].get_data()
    np.testing.assert_allclose(plan.forecast(hours=hours)["r"], r)
    assert r[0] < 0.98 < r[-1] and "hours" in ax.get_xlabel() and "hours" in repr(plan)


def test_a_weak_pilot_draws_a_warning():
    weak = fake_fit(noisy_draws(coordinates(), chains=1, draws=40, noise=0.3))
    with pytest.warns(bs.BayessimWarning, match="too little of the structure"):
        plan = bs.plan_study(weak, strategy="random", seed=0)
    with pytest.raises(bs.InputError, match="seconds="):
        plan.forecast(hours=1)


def test_bad_requests_are_refused(fit, plan):
    for call, message in (
        (lambda: plan.forecast(), "one of"),
        (lambda: plan.forecast(10, hours=1), "one of"),
        (lambda: plan.forecast(-1), "from 0 to"),
        (lambda: plan.forecast(10**12), "forecast ends"),
        (lambda: plan.needed(95), "between 0 and 1"),
        (lambda: plan.plot(by="days"), "'hours'"),
        (lambda: bs.plan_study(fit, seconds=0), "above 0"),
        (lambda: bs.plan_study(fit, costs=10), "seconds="),
        (lambda: bs.plan_study(fit, seconds={"expert": 3}), "No group is named"),
        (lambda: bs.plan_study(fit, strategy="heuristic"), "'search', 'random'"),
    ):
        with pytest.raises(bs.InputError, match=message):
            call()

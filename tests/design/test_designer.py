from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.random import default_rng

import bayessim as bs
from bayessim.design.fisher import fisher_information
from bayessim.design.normal_approximation import NormalApproximation
from bayessim.design.pairs import Float32Similarities, option_pairs
from bayessim.design.partial_batch import PartialBatch
from bayessim.trials import read_displays
from tests.fits import KERNEL, TRIAL_TYPES, coordinates, fake_fit, noisy_draws

STRATEGIES = ["search", "heuristic", "random"]


def appearances(table):
    return table.filter(regex=r"^(query|ref\d|item\d)$").stack().value_counts()


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("kind", TRIAL_TYPES, ids=str)
def test_every_strategy_makes_every_type(fit, strategy, kind):
    table = bs.design_trials(fit, 2, strategy=strategy, seed=1, **kind)
    shown = read_displays(table)
    assert len(shown) == 2 and not shown.is_catch.any()
    assert shown.types == read_displays(bs.random_displays(fit.stimuli, 1, **kind)).types
    with pytest.raises(bs.InputError, match="no answers"):
        bs.read_trials(table)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_seed_repeats_the_design(fit, strategy):
    first, again, other = (bs.design_trials(fit, 4, strategy=strategy, seed=s) for s in (1, 1, 2))
    assert first.equals(again) and not first.equals(other)


@pytest.mark.parametrize("kind", [{}, {"n_references": 2}, {"odd_one_out": True}], ids=str)
def test_designed_trials_gain_more_than_random_ones(fit, kind):
    gain = {
        strategy: bs.information_gain(
            fit, bs.design_trials(fit, 25, strategy=strategy, seed=1, **kind)
        )
        for strategy in STRATEGIES
    }
    assert min(gain["search"].mean(), gain["heuristic"].mean()) > 1.15 * gain["random"].mean()


def test_the_search_goes_for_what_is_uncertain_but_not_only_for_that():
    truth = coordinates(30)
    noise = np.where(truth.index == "s07", 0.06, 0.02)[:, None]
    fit = fake_fit(noisy_draws(truth, chains=1, draws=100, noise=noise))
    table = bs.design_trials(fit, 120, n_references=4, seed=0)
    asked = table["query"] == "s07"
    assert asked[:3].all() and asked[60:].mean() < 0.3 and len(appearances(table)) > 20
    assert len({(row[0], *sorted(row[1:5])) for row in table.to_numpy()}) == 120


@pytest.mark.parametrize("kind", [{"n_references": 4}, {"odd_one_out": True}], ids=str)
def test_the_first_trial_is_nearly_the_best_of_all_displays(kind):
    fit = fake_fit(noisy_draws(coordinates(10), chains=1, draws=60, noise=0.03))
    chosen = read_displays(bs.design_trials(fit, 1, seed=0, **kind))
    [kind], normal = (
        chosen.types,
        NormalApproximation(Float32Similarities(fit.predictor, ()), "similarity", default_rng(1)),
    )

    def gain(display):
        log_s, loadings = normal.loadings(0, *option_pairs(np.array(display), kind))
        fisher = fisher_information(np.exp(log_s)[None], kind)[0]
        return np.vdot(fisher, normal.gain_gradient_of(loadings))

    width = (chosen.shown[0] >= 0).sum()
    every = [np.roll(x, k) for x in combinations(range(10), width) for k in range(width)]
    found = [fit.stimuli.index(chosen.stimuli[i]) for i in chosen.shown[0, :width]]
    assert gain(found) > 0.97 * max(map(gain, every))


@pytest.mark.parametrize("gamma", [0.001, 1e-100, 0])
def test_single_precision_gives_the_similarities_even_of_a_steep_kernel(gamma):
    model = bs.Model(bs.Exponential(tau=2, beta=500, gamma=gamma), 2)
    z = noisy_draws(coordinates(10), chains=1, draws=20)
    drawn = {"tau": ((), np.full((1, 20), 2.0)), "beta": ((), np.full((1, 20), 500.0))}
    predictor = fake_fit(z, model=model, **drawn).predictor
    first, second = np.triu_indices(10, 1)
    exact = predictor.log_similarity(first, second, 0 * first)
    found = Float32Similarities(predictor, ()).log_similarity(0, first, second)
    np.testing.assert_allclose(found, exact, rtol=1e-4, atol=1e-4)


def test_a_study_too_large_to_tabulate_gets_the_same_approximation(group_fit, monkeypatch):
    def loss_weights():
        pairs = Float32Similarities(group_fit.predictor, group_fit.groups)
        return NormalApproximation(pairs, "similarity", default_rng(0)).loss_weights.trace(
            axis1=2, axis2=3
        )

    tabulated = loss_weights()
    monkeypatch.setattr("bayessim.design.pairs.MOST_TABULATED", 0)
    np.testing.assert_allclose(loss_weights(), tabulated, rtol=1e-3)
    assert len(bs.design_trials(group_fit, 5, seed=0)) == 5


@pytest.mark.parametrize(
    ("kind", "count"), [({"n_references": 2}, 30), ({"odd_one_out": True}, 10)], ids=str
)
def test_more_trials_than_there_are_displays_are_valid_repeats(kind, count):
    fit = fake_fit(noisy_draws(coordinates(5), chains=1, draws=40, noise=0.03))
    shown = read_displays(bs.design_trials(fit, 2 * count, seed=0, **kind))
    assert len(shown) == 2 * count and not shown.is_catch.any()


def test_the_search_aims_at_the_similarities():
    """A stimulus far from all others is like none of them wherever exactly it is."""
    truth = coordinates(20, spread=0.1)
    truth.loc["s00"] = 0.55
    fit = fake_fit(noisy_draws(truth, 1, 80, np.where(truth.index == "s00", 0.1, 0.02)[:, None]))
    shown = {
        aim: (bs.design_trials(fit, 40, aim=aim, seed=0)["query"] == "s00").sum()
        for aim in ("similarity", "parameters")
    }
    assert shown["similarity"] < shown["parameters"]


def test_screen_positions_say_nothing_of_similarity(fit):
    table, similarity = (
        bs.design_trials(fit, 80, n_references=4, seed=0),
        fit.similarity().to_pandas(),
    )
    nearest = [similarity.loc[row[0], row[1:5]].argmax() for row in table.to_numpy()]
    assert np.bincount(nearest, minlength=4).min() >= 10


@pytest.mark.parametrize("kind", [{}, {"n_references": 2}, {"odd_one_out": True}], ids=str)
def test_before_any_data_the_stimuli_are_covered_evenly(kind):
    labels = ["007", "NA", *map(str, range(100, 135))]
    table = bs.design_trials(labels, 111, seed=0, **kind)
    counts = appearances(table)
    assert set(counts.index) == set(labels) and np.ptp(counts) <= 1
    if "query" in table:
        assert np.ptp(table["query"].value_counts().reindex(labels, fill_value=0)) <= 2


def test_prior_draws_can_be_designed_for(fit):
    prior = bs.Model(dimensions=2).prior(fit.trials, draws=40, seed=0)
    assert len(appearances(bs.design_trials(prior, 10, seed=0))) == 20


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_new_stimuli_are_brought_in(fit, strategy):
    table = bs.design_trials(fit, 30, strategy=strategy, new_stimuli=["s00", "a", "z"], seed=0)
    counts = appearances(table)
    assert set(counts.index) <= {*fit.stimuli, "a", "z"}
    assert counts[["a", "z"]].min() >= (counts.median() if strategy == "search" else 5)


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("kind", [{"n_references": 4}, {"odd_one_out": True}], ids=str)
def test_a_cap_with_no_room_to_spare_is_met(fit, strategy, kind):
    cap = 3 if "odd_one_out" in kind else 5
    table = bs.design_trials(fit, 20, strategy=strategy, max_appearances=cap, seed=0, **kind)
    assert appearances(table).tolist() == [cap] * 20
    assert not read_displays(table).is_catch.any()


def test_a_batch_meets_any_cap_that_can_be_met_whatever_is_proposed():
    rng = np.random.default_rng(0)
    for _ in range(200):
        width, n_trials = rng.integers(3, 10), rng.integers(1, 15)
        count = rng.integers(width, 25)
        cap = -(-n_trials * width // count) + rng.integers(2)
        batch = PartialBatch(count, width, n_trials, cap, np.array([n_trials]))
        for _ in range(n_trials):
            batch.add(0, batch.within_cap(np.arange(width), rng))
        shown = np.array([display for _, display in batch.entries])
        assert np.bincount(shown.ravel()).max() <= cap
        assert (np.diff(np.sort(shown)) > 0).all()


def test_groups_get_trials_by_gain_for_the_money_or_as_told(group_fit):
    def experts(n_trials=30, **options):
        return (bs.design_trials(group_fit, n_trials, seed=0, **options)["group"] == "expert").sum()

    assert experts() > 15 > experts(costs={"expert": 30, "novice": 1})
    assert experts({"novice": 9, "expert": 4}) == 4
    assert experts(5, group="expert") == 5
    assert experts(strategy="random") == 15
    first = bs.design_trials(list("abcdefghij"), {"x": 2, "y": 3}, seed=0)
    assert first["group"].value_counts().to_dict() == {"y": 3, "x": 2}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_trials": 0}, "n_trials is 0"),
        ({"n_trials": 2.5}, "n_trials is 2.5"),
        ({"n_trials": 10**9}, "from 1 to"),
        ({"n_references": 9}, "from 2 to 8"),
        ({"n_select": 9}, "n_select is 9"),
        ({"max_appearances": 4}, "Raise it to 5, or ask for at most 8"),
        ({"max_appearances": 0}, "max_appearances is 0"),
        ({"strategy": "best"}, "'search'"),
        ({"aim": "all"}, "'similarity'"),
        ({"group": "expert"}, "No group is named"),
        ({"costs": {"expert": 1}}, "leave costs out"),
        ({"new_stimuli": "abc"}, "list of labels"),
        ({"new_stimuli": ["a", "a"]}, "'a' 2 times"),
        ({"new_stimuli": [float("nan")]}, "holds nan"),
        ({"seed": -1}, "seed is -1"),
        ({"fit": list("abcde")}, "only 5. Use at most 4 references"),
        ({"fit": "fit.nc"}, "bayessim.load"),
        ({"fit": pd.DataFrame({"stimulus": ["a"]})}, "list of stimuli"),
    ],
    ids=str,
)
def test_impossible_requests_say_what_to_do(fit, options, message):
    with pytest.raises(bs.InputError, match=message):
        bs.design_trials(**{"fit": fit, "n_trials": 10} | options)


def test_costs_must_cover_the_groups(group_fit):
    with pytest.raises(bs.InputError, match="no value for 'novice'"):
        bs.design_trials(group_fit, 5, costs={"expert": 2})
    with pytest.raises(bs.InputError, match="above 0"):
        bs.design_trials(group_fit, 5, costs={"expert": 2, "novice": 0})


def test_trial_types_are_ranked_by_gain_over_time(fit):
    seconds = {"2-choose-1": 3, "odd-one-out": 300, "8-choose-2": 5, "4-choose-2 unranked": 40}
    table = bs.rank_trial_types(fit, seconds, n_trials=8, seed=0)
    assert list(table.index) == [
        "8-choose-2 ranked",
        "2-choose-1",
        "4-choose-2 unranked",
        "odd-one-out",
    ]
    designed = bs.information_gain(fit, bs.design_trials(fit, 8, seed=0)).mean()
    assert table.iloc[0].tolist() == pytest.approx([5, designed, designed / 5])
    with pytest.raises(bs.InputError, match="seconds="):
        bs.rank_trial_types(fit)
    with pytest.raises(bs.InputError, match="not a trial type"):
        bs.rank_trial_types(fit, {"triplet": 3})


def test_times_default_to_the_median_response_time(fit):
    trials = bs.read_trials(fit.trials.to_frame().assign(rt_ms=np.resize([1, 7000, 9e6], 400)))
    timed = fake_fit(fit.posterior["z"].values, trials)
    assert bs.rank_trial_types(timed, n_trials=2, seed=0)["seconds"].tolist() == [7]


def test_a_designed_table_can_be_answered(fit):
    table = bs.design_trials(fit, 6, seed=0)
    assert len(bs.VirtualSubject(coordinates(20), KERNEL).respond(table, seed=0)) == 6

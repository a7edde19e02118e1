"""Plans from a count of stimuli or a virtual subject, and their power."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import bayessim as bs
from analyses.benchmarks import design_before_data, design_power
from bayessim.cli import main
from bayessim.design import power
from bayessim.design.assumptions import assumed_subjects
from bayessim.design.true_information import information_about_embedding
from bayessim.similarity.selection import outcomes
from bayessim.trials import ODD_ONE_OUT, TrialType, read_displays
from tests.fits import KERNEL, coordinates

SUBJECT = bs.VirtualSubject(coordinates(14), KERNEL)


@pytest.fixture(scope="module")
def plan():
    pay = {"seconds": 9, "costs": 12, "minutes": 6, "overhead": 3}
    return bs.plan_study(SUBJECT, strategy="random", seed=0, **pay)


def trials_needed(source, **options):
    plan = bs.plan_study(source, **{"strategy": "random", "seed": 0} | options)
    return plan.needed().loc["trials", "forecast"]


@pytest.mark.parametrize(
    "kind", [TrialType(4, 3, True), TrialType(4, 2, False), ODD_ONE_OUT], ids=str
)
@pytest.mark.parametrize("joint", [True, False])
def test_the_information_is_that_of_all_the_subjects_answers_enumerated(kind, joint):
    truth, weight, lapse = coordinates(5, seed=3), np.array([1.4, 0.5]), 0.2
    kernel = bs.Exponential(rho=1.5, tau=1.2, beta=6, gamma=0.02)
    display = read_displays(bs.random_displays(truth.index, 1, seed=0, **vars(kind)))
    order = np.pad(outcomes(kind), ((0, 0), (0, 8 - kind.n_references)), constant_values=-1)
    answers = display[np.zeros(len(order), int)].answer(order)

    def log_p(values):
        z = pd.DataFrame(values[:10].reshape(5, 2), truth.index)
        subject = bs.VirtualSubject(
            z, kernel, {"all": np.exp(values[10:12])}, lapse=expit(values[12])
        )
        return subject.log_likelihood(answers)

    at = np.append(truth, np.log([*weight, lapse / (1 - lapse)]))
    score = np.array([log_p(at + step) - log_p(at - step) for step in 1e-6 * np.eye(13)]) / 2e-6
    exact = score * np.exp(log_p(at)) @ score.T
    shown = truth.index.get_indexer(display.stimuli)[display.shown[display.shown >= 0]][None]
    rng = np.random.default_rng(0)
    of_stimuli, of_person = information_about_embedding(
        truth.to_numpy(), weight, kernel, lapse, shown, kind, rng, joint
    )
    size = 10 if joint else 2
    blocks = [*(exact[i : i + size, i : i + size] for i in range(0, 10, size)), exact[10:, 10:]]
    without_sharpness = of_person[np.ix_([0, 1, 3], [0, 1, 3])]
    for found, block in zip([*of_stimuli, without_sharpness], blocks, strict=True):
        np.testing.assert_allclose(found, block, atol=0.05 * block.trace())


def test_assumed_people_are_as_accurate_as_stated():
    [subject], text = assumed_subjects(400, 3, 0.8, 0.1, np.random.default_rng(0))
    trials = subject.respond(
        bs.random_displays(subject.stimuli, 8000, n_references=2, n_select=1, seed=0), 0
    )
    query, chosen, other = subject.coordinates.loc[list(trials.stimuli)].to_numpy()[
        trials.shown[:, :3].T
    ]
    nearer = np.linalg.norm(query - chosen, axis=1) < np.linalg.norm(query - other, axis=1)
    assert nearer.mean() == pytest.approx(0.8, abs=0.02) and "80%" in text and "10%" in text


def test_whole_participants_share_the_trials_and_are_paid_their_overhead(plan):
    for _, need in plan.needed(0.97).items():
        assert need["participants"] == np.ceil(need["trials"] / 40)
        assert need["minutes each"] == pytest.approx(
            need["trials"] * 0.15 / need["participants"] + 3
        )
        assert need["cost"] == pytest.approx(need["participants"] * need["minutes each"] / 5)
    assert plan.forecast(cost=18)["trials"].item() == pytest.approx(400)
    assert plan.forecast(0)["r"].item() == 0 and np.isinf(plan.needed(1 - 1e-12)).all(axis=None)
    assert "participants" in repr(plan) and plan.plot().get_xlabel() == "Worker hours"


def test_the_forecast_follows_what_makes_a_study_harder(plan):
    usual = plan.needed().loc["trials", "forecast"]
    many = bs.VirtualSubject(coordinates(30), KERNEL)  # of few, any display shows most
    assert usual < trials_needed(many, strategy="search") < 0.9 * trials_needed(many)
    assert trials_needed(SUBJECT, n_references=2) > 3 * usual
    assert trials_needed(bs.VirtualSubject(coordinates(14), KERNEL, lapse=0.3)) > 1.5 * usual


@pytest.mark.parametrize("attention", [{"one": [4, 4]}, {"a": [4, 4], "b": [4, 4]}])
def test_the_same_similarities_in_other_units_need_as_many_trials(plan, attention):
    same = bs.VirtualSubject(coordinates(14) / 2 + 5, KERNEL, attention)
    assert trials_needed(same) == pytest.approx(plan.needed().loc["trials", "forecast"], rel=0.2)


def test_with_endless_trials_and_no_prior_power_is_that_of_t_tests_on_the_people(monkeypatch):
    monkeypatch.setattr(power, "ATTENTION_SPREAD", 1000)
    # Without a floor, sharpness cannot be told from the square root of a factor on the weights.
    subject = bs.VirtualSubject(coordinates(14), bs.Exponential(tau=1, beta=10, gamma=0))
    plan = bs.plan_study(subject, strategy="random", minutes=1e4, seed=0)
    rng = np.random.default_rng(1)
    weights = rng.lognormal(0, 0.6, (2, 4000, 8, 2))
    weights *= rng.lognormal(0, 0.3, (2, 4000, 8, 1))
    weights *= rng.lognormal(0, power.SHARPNESS_SPREAD, (2, 4000, 8, 1)) ** 2
    for dimension, contrast in ((2, [0, 1]), ((1, 2), [1, -1])):
        a, b = np.log(weights) @ contrast
        found = stats.ttest_ind(a + 0.7, b, axis=1, alternative="greater").pvalue < 0.025
        options = {"spread": 0.6, "sensitivity_spread": 0.3, "probability": 0.95}
        table = plan.power(-0.7, 8, dimension=dimension, **options)
        assert table["power"].item() == pytest.approx(found.mean(), abs=0.03)


def test_power_counts_each_groups_measurement_error():
    information = np.array([np.diag([own, 1, 1, 1]) for own in (4, 2, 100)])
    covariance = power.covariance_of_one_pair(np.array([1, 0]), np.eye(2), information)
    assert covariance[0, 0] == pytest.approx(2 + 1 / 4 + 1 / 2)


@pytest.mark.parametrize("contrast", [[1, 0, 0], [1, -1, 0]])
def test_power_is_that_of_posteriors_under_the_models_prior(contrast):
    contrast, noise = np.array(contrast), 0.5 * np.eye(3) + 0.2
    prior = 2 * (0.75**2 * np.eye(3) + 0.5**2)
    truth = 2 * contrast / (contrast @ contrast)
    measured = np.random.default_rng(0).multivariate_normal(truth, noise, 100_000)
    posterior = np.linalg.inv(np.linalg.inv(prior) + np.linalg.inv(noise))
    means = measured @ np.linalg.inv(noise) @ posterior @ contrast
    found = means > stats.norm.ppf(0.95) * np.sqrt(contrast @ posterior @ contrast)
    planned = power.GroupTest(2, contrast, 1000 * noise, 0.9).power(1000)
    assert planned == pytest.approx(found.mean(), abs=0.005)


def test_power_names_the_fewest_participants_and_their_cost(plan):
    table = plan.power(0.5, spread=0.4)
    fewer = plan.power(0.5, table.index - 1, spread=0.4)
    assert (fewer["power"].values < [0.8, 0.9, 0.95]).all()
    assert (table["power"] >= [0.8, 0.9, 0.95]).all()
    np.testing.assert_allclose(table["cost"], 2 * table.index * 9 / 60 * 12)
    assert 0.04 < plan.power(0, 20, spread=0.4)["power"].item() < 0.05
    assert plan.power(50, 5000, spread=0)["power"].item() == pytest.approx(1)


def test_power_warns_where_the_embedding_stays_poor():
    plan = bs.plan_study(SUBJECT, strategy="random", minutes=0.5, seed=0)
    with pytest.warns(bs.BayessimWarning, match="real power is lower"):
        plan.power(1, 4, spread=0.4)


def test_the_command_prints_the_plan(capsys, monkeypatch):
    monkeypatch.setattr("bayessim.design.assumptions.MOST_SUBJECTS", 1)
    line = "plan --n-stimuli 14 --dimensions 2 --strategy random --hourly-cost 12 --seed 1"
    assert main([*line.split(), "--goal=0.9", "--difference=0.5", "--spread=0.4"]) == 0
    plan = bs.plan_study(14, dimensions=2, strategy="random", costs=12, seed=1)
    out = capsys.readouterr().out
    assert plan.summary(0.9) in out and f"\n{plan.power(0.5, spread=0.4).index[0]} " in out
    assert main(["plan"]) == main([*line.split(), "--spread=1"]) == 1


def test_bad_requests_are_refused(fit, plan):
    flat = bs.VirtualSubject(coordinates(14) * 0, KERNEL)
    for call, message in (
        (lambda: bs.plan_study(40), "dimensions=4"),
        (lambda: bs.plan_study(40.5, dimensions=2), "whole number"),
        (lambda: bs.plan_study(10**6, dimensions=2), "4 to 2000"),
        (lambda: bs.plan_study(6, dimensions=2), "only 6"),
        (lambda: bs.plan_study(10, dimensions=10), "1 to 9"),
        (lambda: bs.plan_study(40, dimensions=2, accuracy=75), "0.55 to 0.93"),
        (lambda: bs.plan_study(40, dimensions=2, lapse=5), "lapse is 5"),
        (lambda: bs.plan_study(SUBJECT, odd_one_out=True), "seconds="),
        (lambda: bs.plan_study(SUBJECT, minutes=0.1), "No trial"),
        (lambda: bs.plan_study(SUBJECT, overhead=-1), "overhead is -1"),
        (lambda: bs.plan_study(SUBJECT, dimensions=2), "leave them out"),
        (lambda: bs.plan_study(flat), "say nothing"),
        (lambda: bs.plan_study(["a", "b"]), "not a list"),
        (lambda: bs.plan_study(fit, seconds=9, overhead=2), "minutes="),
        (lambda: bs.plan_study(fit, strategy="random").power(1, spread=1), "not from a fit"),
        (lambda: plan.power("large", spread=1), "log ratio"),
        (lambda: plan.power(0, spread=1), "Not even"),
        (lambda: plan.power(1, 1, spread=1), "participants is 1"),
        (lambda: plan.power(1, [], spread=1), "participants is empty"),
        (lambda: plan.power(1, spread=-1), "spread is -1"),
        (lambda: plan.power(1, spread=1, dimension=3), "1 to 2"),
        (lambda: plan.power(1, spread=1, dimension=(1, 1)), "two different"),
    ):
        with pytest.raises(bs.InputError, match=message):
            call()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::bayessim.BayessimWarning")
@pytest.mark.parametrize("name", ["12-random", "20-triplets"])
def test_small_studies_take_the_planned_hours(name, tmp_path):
    study = design_before_data.STUDIES[name]
    assumed = {"dimensions": study.dimensions, "accuracy": study.accuracy}
    plan = design_before_data.plan_of(study.n_stimuli, study.references, "random", **assumed)
    hours = design_before_data.hours_for(name, tmp_path, 0.95)
    # The mean of these runs has a standard error of about 7%.
    assert plan.needed().loc["hours", "forecast"] == pytest.approx(hours.mean(), rel=0.2)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::bayessim.BayessimWarning")
def test_simulated_studies_have_the_planned_power():
    setting = design_power.SETTINGS["8-choose-2"]
    found = pd.DataFrame(design_power.one_study(setting, seed) for seed in range(2000, 2080))
    # Its standard error is about 0.03.
    steadied = design_power.steadied_power(found["clearance"], found["luck"])
    assert design_power.planned(setting)["power"] == pytest.approx(steadied, abs=0.08)

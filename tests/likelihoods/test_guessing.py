"""The mixture over who guesses: its density, who it finds, and what the verdict makes of it."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats
from scipy.special import expit, logit, logsumexp

import bayessim as bs
from analyses.benchmarks import guessing as benchmark
from bayessim.backend.build import build
from bayessim.backend.run import runner
from bayessim.embedding.results.predictor import EmbeddingPredictor
from bayessim.fitting.labelled import DRAWS, Draws
from bayessim.fitting.lapses import IDLE_LAPSE
from bayessim.likelihoods.traits import _SCALES
from bayessim.posterior.convergence import r_hat_and_ess
from tests.fits import KERNEL, coordinates
from tests.likelihoods import studies
from tests.stan.test_embedding import random_point

FAST = benchmark.SHORT | {"draws": 500, "warmup": 150, "sampler": "langevin", "seed": 1}
LONG = {"warmup": 450, "thin": 3}  # a chain can take somebody for a guesser for a while


def with_unnamed(table):
    named = (table["participant"] != "p1") | ("item" in table)  # sets need a name
    return table.assign(participant=table["participant"].where(named))


def test_stans_density_is_the_sum_over_who_guesses():
    design = [*studies.every_kind(with_unnamed), studies.matrix(people="ab")]
    data = studies.answered(design)
    mixed, plain = (bs.Model(dimensions=2, guessing=x).specify(data) for x in (True, False))
    point, found = random_point(mixed), []
    for study in (mixed, plain):
        own = {k: x for k, x in point.items() if study is mixed or k != "guessing_log_odds"}
        with runner(build(study.source), study.data) as stan, stan.worker() as worker:
            position = worker.position(own)
            found.append((worker.log_density(position)[0], worker.variables(position)))
    draws = EmbeddingPredictor(
        plain.labelled({k: x[None, None] for k, x in found[1][1].items()}), plain
    )
    one = draws.posterior.isel(chain=0, draw=0)
    for name in [str(x).removesuffix("_reversed") for x in one if str(x).endswith("_reversed")]:
        one[f"{name}_offset"] = one[f"{name}_offset"] * (1 - 2 * one[f"{name}_reversed"])

    def totals(model, draws=draws):
        each = np.empty(len(model.fitted))
        for rows, log_p in model.log_likelihood_chunks(draws, model.fitted):
            each[rows] = log_p[:, 0]
        return np.bincount(model.fitted.participant + 1, each)[1:]

    def summed(task):
        """Over whether a rater swapped the ends."""
        if (name := f"{task.name}_reversed") not in one:
            return totals(task)
        offset, none = f"{task.name}_offset", 0 * draws.posterior[name]
        ways = (
            draws.posterior.assign({name: none + x, offset: (none + 1 - 2 * x) * one[offset]})
            for x in (0, 1)
        )
        share = float(one[f"{task.name}_reversal"])
        each = [totals(task, EmbeddingPredictor(x, plain)) for x in ways]
        return logsumexp(each, axis=0, b=[[1 - share], [share]])

    logits = logit(one["lapse"].values)
    counts = np.bincount(plain.choices.fitted.participant + 1)[1:]
    ratios = [
        stats.norm.logpdf(logits, *IDLE_LAPSE)
        - stats.norm.logpdf(logits, one["lapse_location"], one["lapse_spread"])
        + counts * np.log(1 / 3)
        - totals(plain.choices)
    ]
    for task, twin in zip(mixed.tasks.each, plain.tasks.each, strict=True):
        by_route = []
        for route in task.routes():
            ratio = np.log(route.share) + np.zeros(task.suspects)
            if route.blind_log_likelihood is not None:
                ratio += route.blind_log_likelihood - summed(twin)
            for person, priors in enumerate(route.priors):
                for trait in (x for x in task.population.traits if x.name in priors):
                    name, normal = f"{task.name}_{trait.name}", _SCALES[trait.scale][1]
                    value = normal(one[name].values[person])
                    population = normal(one[f"{name}_centre"].values), one[f"{name}_spread"].values
                    ratio[person] += stats.norm.logpdf(value, *priors[trait.name]).sum()
                    ratio[person] -= stats.norm.logpdf(value, *population).sum()
            by_route.append(ratio)
        total = np.round(sum(route.share for route in task.routes()), 9)
        assert np.isin(total, [0, 1]).all() and total.max() == 1  # 0 for a clearly careful rater
        ratios.append(logsumexp(by_route, axis=0))
    [log_odds], ratios = point["guessing_log_odds"], np.concatenate(ratios)
    added = np.log(expit(-log_odds) + expit(log_odds) * np.exp(ratios)).sum()
    assert found[0][0] - found[1][0] == pytest.approx(added - (log_odds + 3) ** 2 / 2, rel=1e-5)
    assert found[0][1]["guessing_chance"] == pytest.approx(expit(log_odds + ratios), abs=1e-6)


def test_a_guessers_sorts_have_probabilities_that_sum_to_one():
    partitions = [
        x
        for x in product(range(4), repeat=4)
        if all(x[i] <= max((-1, *x[:i])) + 1 for i in range(4))
    ]
    table = pd.DataFrame({"participant": np.repeat(list("abcde"), 4), "item": list("wxyz") * 5})
    total = 0
    for piles in partitions:
        sorts = bs.read_sorts(table.assign(pile=[*piles, *[0, 0, 1, 1] * 4]))
        [route] = bs.Model().specify(sorts).tasks.each[0].routes()
        total += np.exp(route.blind_log_likelihood[0])
    assert len(partitions) == 15 and total == pytest.approx(1)


@pytest.mark.parametrize(
    ("scale", "answers"),
    [
        ({"levels": range(1, 8)}, [1, 2, 2, 5, 7, 7, 4, 3]),
        ({"levels": range(1, 8)}, [4] * 40),
        ({"levels": range(1, 8)}, [1] * 400),
        ({"levels": [0, 1]}, [0, 1, 1] * 10),
        ({"slider": (0, 100)}, [50, 3, 97, 50, 100, 61]),
        ({"slider": (0, 100)}, [73] * 4),
    ],
)
def test_a_guessers_ratings_have_their_mean_probability_under_the_prior(scale, answers):
    table = studies.pairs(5, len(answers)).assign(item1="other", similarity=answers * 5)
    [task] = bs.Model().specify(bs.read_ratings(table, **scale)).tasks.each
    rng, count, level = np.random.default_rng(0), 100_000, task.level(task.fitted)[: len(answers)]
    even, share = task.steps
    widths = even * rng.lognormal(0, 0.6, (count, len(even)))
    edges = (2 * widths @ share / widths.sum(1, keepdims=True) - 1) * (1 - 1 / share.shape[1])
    noise = task.least_noise + rng.lognormal(np.log(0.3), 0.8, (count, 1))
    below = np.pad(edges - rng.normal(0, 0.6, (count, 1)), [(0, 0), (1, 1)], constant_values=np.inf)
    below[:, 0] *= -1
    seen, times = np.unique(level, return_counts=True)
    chance = expit(below[:, seen + 1] / noise) - expit(below[:, seen] / noise)
    expected = logsumexp(np.log(chance + 1e-300) @ times) - np.log(count)
    assert task.routes()[1].blind_log_likelihood[0] == pytest.approx(expected, abs=0.5)


def other_kind(kind):
    """Of ten people, p0 answers about stimuli whose labels are shuffled anew for each board."""
    truth, rng = coordinates(14), np.random.default_rng(0)
    subject, sets = bs.VirtualSubject(truth, KERNEL), studies.sets(10, 14, truth.index)
    if kind == "matrix":
        cells = studies.matrix(truth.index, [f"p{i}" for i in range(10)])
        value = np.linalg.norm(np.subtract(*truth.values[cells.shown.T]), axis=1)
        value = np.where(cells.participant == 0, rng.permutation(value), value)
        return replace(cells, value=value + rng.normal(0, 0.05, len(value)))
    if kind == "sorts":
        data = subject.sort(sets, piles=4, noise=0.2, seed=0)
    else:
        data = subject.arrange(sets, seed=0)
    shown = data.shown.copy()
    shown[0] = rng.permutation(shown[0])
    return replace(data, shown=shown)


@pytest.mark.parametrize("kind", ["matrix", "sorts", "boards"])
def test_the_guesser_is_found_in_every_other_kind(kind):
    chance = bs.Model(dimensions=2).fit(other_kind(kind), **FAST).participants()["p_guessing"]
    assert chance["p0"] > 0.8 and chance.drop("p0").max() < 0.2


@pytest.mark.parametrize("kind", benchmark.EACH)
def test_guessers_are_found_and_their_lapse_rate_says_so(kind):
    data = benchmark.study(kind, 4, False, 1)
    fit = bs.Model(dimensions=3).fit(data, **FAST)
    people = fit.participants()
    guessers, others = people[:4], people[4:]
    assert guessers[["p_guessing", "lapse"]].median().min() > 0.8
    assert others[["p_guessing", "lapse"]].median().max() < 0.15
    assert "without regard to the stimuli" in str(fit.diagnose())
    strangers = data.to_frame().assign(participant="new")
    read = bs.read_trials if kind == "triplets" else bs.read_ratings
    assert np.isfinite(fit.log_predictive(read(strangers))).all()


@pytest.fixture(scope="module")
def raters():
    """Four guess, p04 and p05 never vary, and p06 swaps the ends."""
    data = benchmark.study("ratings", 4, False, 1)
    value = np.select(
        [data.participant == x for x in (4, 5, 6)], [4, 7, 8 - data.value], data.value
    )
    return bs.Model(dimensions=3).fit(replace(data, value=value), **FAST | LONG)


def test_every_rater_who_guesses_is_found_and_widens_no_spread(raters):
    people = raters.participants()
    assert people["p_guessing"][:6].min() > 0.9 and people["p_guessing"][6:].max() < 0.2
    assert people["gain"][:6].abs().max() < 0.05 and people["reversed"][:6].max() < 0.05
    assert people["fitted_correlation"].isna().tolist() == [True] * 6 + [False] * 14
    np.testing.assert_allclose(people["lapse"], raters.posterior["ratings_lapse"].mean(DRAWS))
    assert raters.parameters().loc["ratings_offset_spread", "mean"] < 0.15  # they differ by 2


def test_a_guessers_ratings_are_predicted_by_their_use_of_the_scale(raters):
    own = raters.trials[raters.trials.participant == 0]
    shares = np.unique(own.value, return_counts=True)[1] / len(own)
    assert raters.log_predictive(own).mean() == pytest.approx(shares @ np.log(shares), abs=0.1)
    assert np.ptp(raters.predict(own)) < 0.01


def test_somebody_who_swaps_the_ends_is_no_guesser_and_stays_so_in_a_warm_start(raters):
    again = raters.model.fit(raters.trials, start=raters, **FAST | LONG | {"warmup": 50})
    for fit in (raters, again):
        swapper = fit.participants().loc["p06"]
        assert swapper["p_guessing"] < 0.2 and swapper["reversed"] > 0.8
        assert swapper["offset"] > 0.5 and swapper["fitted_correlation"] > 0.5


def test_a_careful_rater_who_uses_only_the_ends_is_no_guesser(monkeypatch):
    monkeypatch.setitem(benchmark.EACH, "ratings", 110)
    data = benchmark.study("ratings", 1, False, 1)
    ends = np.where(data.value > 2, 7, 1)
    data = replace(data, value=np.where(data.participant == 1, ends, data.value))
    fit = bs.Model(dimensions=3).fit(data, **FAST)
    guesser, careful = fit.participants()["p_guessing"][:2]
    assert guesser > 0.9 and careful < 0.05
    shares = sum(route.share for route in fit.specification.tasks.each[0].routes())
    assert shares[0] == pytest.approx(1) and shares[1] < 1e-100


def test_a_strangers_lapse_rate_allows_for_guessing():
    trials = benchmark.study("triplets", 0, False, 0)
    model = bs.Model(priors={"guessing_share": bs.Normal(0, 0.01)})
    drawn = model.prior(trials, draws=400, seed=0)
    stranger = drawn.specification.lapses.rate_table(drawn.predictor)[-1]
    assert stranger.mean() == pytest.approx(float(drawn.posterior["lapse"].mean()), abs=0.02)


def test_a_brief_spell_passes_the_verdict_and_a_trapped_chain_does_not():
    part = bs.Model().specify(benchmark.study("triplets", 0, False, 0)).guessing
    guessing = np.ones((4, 400, 2))
    guessing[0, 50:75, 0] = guessing[0, :, 1] = 0
    lapse = np.where(guessing, 1, np.random.default_rng(0).uniform(0.2, 0.8, guessing.shape))
    dims = "chain", "draw", "participant"
    draws = Draws(xr.Dataset({"guessing": (dims, guessing), "lapse": (dims, lapse)}))
    assert r_hat_and_ess(lapse)[0, 0] > 1.05
    for tested in part.tested(draws).values():
        brief, trapped = r_hat_and_ess(tested.values)[0]
        assert brief < 1.02 and trapped > 1.2


def test_it_is_off_in_the_papers_model_for_few_people_and_for_a_point_estimate():
    trials = benchmark.study("triplets", 4, False, 0)
    assert bs.Model().settings(trials).loc["guessing", "value"]
    assert not bs.Model.paper().settings(trials).loc["guessing", "value"]
    few = bs.Model(guessing=True).specify(trials[trials.participant < 4])
    assert "Guessing was not modelled" in " ".join(few.sentences())
    estimate = bs.Model(dimensions=2).point_estimate(trials, starts=1, seed=0, cores=1)
    assert (
        "guessing" not in estimate.posterior and np.isfinite(estimate.log_predictive(trials)).all()
    )
    with pytest.raises(bs.InputError, match="needs lapses"):
        bs.Model(guessing=True, lapse=False)


@pytest.mark.slow
@pytest.mark.parametrize("kind", benchmark.EACH)
def test_the_rates_at_which_people_are_flagged(kind):
    found = benchmark.case(kind, 4, False, studies=10)
    assert found["guessers flagged"] >= 0.8 and found["others flagged"] <= 0.02

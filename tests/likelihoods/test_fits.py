"""Fits of ratings, matrices, sorts, arrangements and mixes, and all that is done with them."""

import warnings
from dataclasses import replace

import arviz as az
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

import bayessim as bs
from bayessim.cli import main
from bayessim.judgments import Mixed, read_study
from tests.fits import coordinates, displays
from tests.likelihoods.studies import STIMULI, grouped, matrix, pairs, sets

SHORT = {"chains": 2, "draws": 40, "warmup": 60, "check": False, "cores": 1, "seed": 0}
KERNEL = bs.Exponential(tau=1, beta=3, gamma=0.001)
SUBJECT = bs.VirtualSubject(coordinates(10, seed=3, spread=0.3), KERNEL)
OTHER = bs.VirtualSubject(coordinates(10, seed=4, spread=0.3), KERNEL)
MODEL = bs.Model(dimensions=2)

pytestmark = pytest.mark.filterwarnings("ignore:Pareto k is above")


def judged(subject=SUBJECT):
    cells = matrix()
    s = subject.similarity().values[*cells.shown.T]
    return {
        "ratings": subject.rate(pairs(5, 60), seed=0),
        "slider": subject.rate(pairs(5, 60), slider=(0, 100), seed=0),
        "matrix": replace(cells, value=np.random.default_rng(0).normal(1 - s, 0.02)),
        "arrangements": subject.arrange(sets(10, 8, prefix="a"), seed=0),
        "sorts": subject.sort(sets(20, 10, prefix="s"), seed=0),
    }


DATA = judged()
TRIALS = SUBJECT.respond(displays(STIMULI, 60, participants=3), seed=0)
ALL = [TRIALS, DATA["ratings"], DATA["arrangements"], DATA["sorts"]]


@pytest.fixture(scope="module")
def rated():
    return MODEL.fit(DATA["ratings"], **SHORT)


@pytest.fixture(scope="module")
def mixed():
    return replace(MODEL, guessing=False).fit(ALL, **SHORT)


def recovery(fit):
    z = fit.embedding().mean(("chain", "draw")).values
    return np.corrcoef(pdist(z), pdist(SUBJECT.coordinates))[0, 1]


@pytest.mark.parametrize("kind", DATA)
def test_each_kind_alone_recovers_the_space(kind):
    # In two fixed dimensions, about one short fit in a dozen recovers less.
    fit, *others = (MODEL.fit(DATA[kind], **SHORT | {"seed": seed}) for seed in range(3))
    assert np.median([recovery(each) for each in (fit, *others)]) > 0.9
    assert fit.finds_structure
    assert len(fit.loo().elpd_i) == len(DATA[kind])
    assert any("conventions" in note for note in fit.notes()) == (kind == "arrangements")
    assert "gamma" not in fit.posterior  # only choices can tell it
    assert fit.predictive_check()["p_value"].between(0, 1).all()


def test_a_rater_who_swapped_the_ends_and_a_careless_one_are_found():
    subject = bs.VirtualSubject(
        SUBJECT.coordinates, KERNEL, lapse={f"p{i}": 0.4 * (i == 1) for i in range(6)}
    )
    ratings = subject.rate(pairs(6, 60), seed=0)
    ratings = replace(
        ratings, value=np.where(ratings.participant, ratings.value, 8 - ratings.value)
    )
    fit = MODEL.fit(ratings, **SHORT)
    people = fit.participants()
    assert people["reversed"].round(1).tolist() == [1, 0, 0, 0, 0, 0]
    assert people["lapse"].idxmax() == "p1" and people.at["p0", "fitted_correlation"] > 0.9
    assert any("swapped the ends" in note and "'p0'" in note for note in fit.notes())


def test_sensitivity_is_off_by_default_where_the_answers_cannot_tell_it():
    def has_sensitivity(*parts, model=MODEL):
        return model.specify(read_study(list(parts))).groups.sensitivity

    ratings = DATA["ratings"]
    assert has_sensitivity(TRIALS, DATA["arrangements"])
    assert not has_sensitivity(DATA["arrangements"])
    assert not has_sensitivity(TRIALS, ratings)
    assert not has_sensitivity(ratings, DATA["matrix"])
    assert has_sensitivity(ratings, model=bs.Model(sensitivity=True))


def test_boards_get_individual_weights_only_alone_and_several_to_a_person_or_on_request():
    def individuals(*parts, **options):
        model = bs.Model(**options).specify(read_study(list(parts)))
        return set(model.individuals.roster.participants), model.settings["max_dimensions"] > 8

    once, makers = DATA["arrangements"], set(DATA["arrangements"].participants)
    twice = once + SUBJECT.arrange(sets(10, 8, prefix="a", seed=1), seed=1)
    assert individuals(once) == (set(), True)
    assert individuals(twice) == individuals(once, attention="participant") == (makers, False)
    assert individuals(TRIALS, twice) == (set(TRIALS.participants), True)


def test_random_ratings_show_no_structure():
    ratings = DATA["ratings"]
    noise = replace(ratings, value=np.random.default_rng(0).permutation(ratings.value))
    assert not MODEL.fit(noise, **SHORT).finds_structure


def test_predict_gives_held_out_ratings_on_their_scale_for_known_and_new_people(rated):
    for prefix in "pq":
        table = pairs(5, 40, seed=5, prefix=prefix)
        fresh, expected = SUBJECT.rate(table, seed=1), rated.predict(table)
        assert expected.shape == (200,)
        assert np.sqrt(np.mean((expected - fresh.value) ** 2)) < 0.6 * fresh.value.std()
        np.testing.assert_array_equal(rated.predict(fresh), expected)
    low = fresh[fresh.value < 4].to_frame()
    few_levels = bs.read_ratings(low[low["item1"] != low["item2"]])
    assert len(few_levels.scale.levels) == 3
    kept = (fresh.value < 4) & ~fresh.is_self_pair
    np.testing.assert_allclose(rated.log_predictive(few_levels), rated.log_predictive(fresh)[kept])


def test_a_mix_scores_one_kind_after_another(mixed):
    assert recovery(mixed) > 0.97
    assert "60 trials, 300 ratings, 10 boards and 20 sorts" in repr(mixed)
    apart = np.concatenate([mixed.log_predictive(part) for part in ALL[::-1]])
    np.testing.assert_allclose(mixed.log_predictive(ALL[::-1]), apart)
    total = mixed.add_log_likelihood()["log_likelihood"]["answer"].sum("trial")
    total += 5 * np.log1p(-mixed.posterior["ratings_reversal"])  # nobody swapped the ends
    np.testing.assert_allclose(total, mixed.idata["sample_stats"]["total_log_likelihood"], 1e-6)
    assert list(mixed.score().index[1:]) == ["ratings", "arrangements", "sorts"]
    assert mixed.participants().index.names == ["kind", "participant"]
    boards = mixed.predict(DATA["arrangements"])
    assert boards["distance"].corr(boards["expected"]) > 0.7
    again = mixed.simulate(seed=0)
    assert isinstance(again, Mixed) and len(again) == len(mixed.trials) and again != mixed.trials


def test_kinds_that_measure_different_spaces_are_told_and_others_are_not(mixed):
    assert not mixed.kind_agreement()["disagree"].any()
    fit = bs.Model(dimensions=4).fit([DATA["ratings"], judged(OTHER)["arrangements"]], **SHORT)
    assert fit.kind_agreement()["disagree"].all()
    with pytest.warns(bs.BayessimWarning) as caught:
        fit.warn()
    assert any("disagree about the space" in str(one.message) for one in caught)
    assert " nan " not in str(fit.diagnose())  # its similarities span hundreds of orders


def test_a_saved_mix_opens_extends_and_starts_another_fit(mixed, rated, tmp_path):
    mixed.save(tmp_path / "fit.nc")
    opened = bs.load(tmp_path / "fit.nc")
    assert opened.trials == mixed.trials
    np.testing.assert_array_equal(opened.log_predictive(ALL), mixed.log_predictive(ALL))
    assert opened.extend(4, check=False, cores=1).posterior.sizes["draw"] == 44
    assert recovery(MODEL.fit(ALL, start=rated, **SHORT | {"chains": 1})) > 0.95


def test_arviz_names_each_persons_traits_rightly(rated):
    table = az.summary(rated.idata, var_names=["ratings_width"], kind="stats", round_to="none")
    own = rated.posterior["ratings_width"].sel(ratings_participant="p3", ratings_step=2)
    assert table.at["ratings_width[p3, 2]", "mean"] == pytest.approx(own.mean().item())
    drawn = rated.add_posterior_predictive()["posterior_predictive"]["answer"]
    assert np.corrcoef(drawn.mean(("chain", "draw")), rated.predict())[0, 1] > 0.98


def test_cross_validation_and_loo_prefer_the_true_number_of_dimensions(rated):
    flat = bs.Model(dimensions=1)
    with warnings.catch_warnings(action="ignore"):
        assert bs.compare({"1": flat.fit(DATA["ratings"], **SHORT), "2": rated}).index[0] == "2"
    found = bs.cross_validate(
        {"1": flat, "2": MODEL}, ALL, folds=2, by="participant", **SHORT | {"chains": 1}
    )
    assert found.table.index[0] == "2"
    assert {"ratings", "arrangements", "sorts"} < set(found.loss().index)


def test_groups_attention_is_recovered_from_ratings():
    subject = bs.VirtualSubject(SUBJECT.coordinates, KERNEL, {"x": [1.8, 0.2], "y": [0.2, 1.8]})
    fit = MODEL.fit(subject.rate(grouped(pairs(6, 70)), noise=0.05, seed=0), **SHORT)
    [row] = fit.attention_ratios("x", "y", between_dimensions=True).itertuples()
    assert abs(row.mean) > 2 and row.low * row.high > 0


def test_the_report_and_the_command_line_take_a_mix(tmp_path, capsys):
    files = [str(tmp_path / f"{part.KIND}.csv") for part in ALL]
    for part, file in zip(ALL, files, strict=True):
        part.to_frame().to_csv(file, index=False)
    fit, page = str(tmp_path / "fit.nc"), tmp_path / "page.html"
    short = ["--dimensions", "2", "--chains", "1", "--draws", "20", "--warmup", "60", "--seed", "0"]
    assert main(["fit", *files, "-o", fit, *short]) == 0
    assert main(["check", fit]) == 0
    assert "20 sorts" in capsys.readouterr().out
    assert main(["report", fit, "-o", str(page), "--held-out", *files[1:3]]) == 0
    for text in ("ordered logistic", "Agreement between the kinds", "Calibration, arrangements"):
        assert text in page.read_text()
    assert main(["design", fit, "-n", "6", "--rating", "--participants", "2", "--catch", "1"]) == 0
    assert capsys.readouterr().out.count("\n") == 1 + 1 + 8


def test_designed_pairs_gain_more_than_random_ones_and_go_where_nothing_is_known():
    ratings = DATA["ratings"]
    rare = (ratings.shown == 0).any(axis=1)
    fit = replace(MODEL, attention=None).fit(ratings[~rare | (rare.cumsum() < 3)], **SHORT)
    designed, random = (
        bs.design_trials(fit, 10, rating=True, strategy=x, seed=0) for x in ("search", "random")
    )
    assert (
        list(designed) == ["item1", "item2", "similarity"] and designed["similarity"].isna().all()
    )
    assert (designed == "s00").any(axis=1).sum() >= 3
    assert len({frozenset(pair) for pair in designed[["item1", "item2"]].values}) == 10
    assert bs.information_gain(fit, designed).mean() > bs.information_gain(fit, random).mean()
    capped = bs.design_trials(fit, 11, rating=True, max_appearances=2, new_stimuli=["new"], seed=0)
    assert set(capped[["item1", "item2"]].stack().value_counts()) == {2}


def test_a_ratings_gain_is_the_mutual_information_with_the_draws(rated):
    one = rated.trials[[int(np.argmin(rated.trials.is_self_pair))] * 7]
    [(_, log_p)] = rated.predictor.log_likelihood_chunks(replace(one, value=np.arange(1.0, 8)))
    p = np.exp(log_p)
    expected = (p * np.log(p / p.mean(axis=1, keepdims=True))).sum(axis=0).mean()
    assert bs.information_gain(rated, one[:1])[0] == pytest.approx(expected)


def test_ratings_rank_beside_choices(mixed, rated):
    seconds = {"rating": 2.0, "2-choose-1": 3.0}
    table = bs.rank_trial_types(mixed, seconds, n_trials=5, seed=0)
    assert table.at["rating", "nats_per_second"] == table.at["rating", "nats"] / 2 > 0
    with pytest.warns(bs.BayessimWarning, match="saw no choices"):
        bs.rank_trial_types(rated, seconds, n_trials=5, seed=0)


def test_what_cannot_work_is_refused_by_name(rated, mixed):
    boards, ratings = DATA["arrangements"], DATA["ratings"]
    features = pd.DataFrame({"stimulus": STIMULI, "size": np.arange(10.0)})
    refusals = {
        "saw no boards": lambda: rated.log_predictive(boards),
        "same direction and scale": lambda: rated.predict(DATA["slider"]),
        "one kind at a time": lambda: mixed.predict(),
        "one kind of judgment": lambda: rated.kind_agreement(),
        "Euclidean": lambda: bs.Model(bs.Exponential(rho=1)).fit(boards),
        "no bias": lambda: bs.Model(bias=True).fit(boards),
        "takes only choices": lambda: bs.FeatureModel(features).fit(ratings),
        "without priors": lambda: MODEL.point_estimate(ratings, priors=False),
        "name a group": lambda: MODEL.fit([TRIALS, SUBJECT.rate(grouped(pairs()))]),
        "from choices alone": lambda: bs.plan_study(rated),
        "out of a board": lambda: bs.cross_validate(MODEL, boards, by="stimulus"),
        "not arrangements": lambda: bs.information_gain(mixed, boards),
        "Use predictive_check": lambda: mixed.add_posterior_predictive(),
    }
    for words, call in refusals.items():
        with pytest.raises(bs.InputError, match=words):
            call()


@pytest.mark.slow  # it compiles a further program
def test_features_covariates_and_a_bias_go_with_ratings():
    table = SUBJECT.coordinates.add_prefix("x").rename_axis("stimulus").reset_index()
    ages = pd.DataFrame({"participant": [f"p{i}" for i in range(5)], "age": [20, 31, 45, 52, 70]})
    ratings = DATA["ratings"]
    unseen = (ratings.shown == 0).any(axis=1)
    model = replace(MODEL, features=table, covariates=ages, bias=True)
    fit = model.fit(ratings[~unseen], **SHORT)
    total = fit.add_log_likelihood()["log_likelihood"]["answer"].sum("trial")
    total += 5 * np.log1p(-fit.posterior["ratings_reversal"])
    np.testing.assert_allclose(total, fit.idata["sample_stats"]["total_log_likelihood"], rtol=1e-5)
    assert np.corrcoef(fit.predict(ratings[unseen]), ratings.value[unseen])[0, 1] > 0.6
    assert len(fit.covariate_effects()) == 2

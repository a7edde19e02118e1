"""Places for each group, and people in several groups: the model against its definition."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayessim as bs
from bayessim.backend.build import build
from bayessim.backend.run import runner
from bayessim.embedding.parts import shifts
from bayessim.embedding.parts.point import Point
from bayessim.embedding.results.predictor import EmbeddingPredictor
from bayessim.fitting.rounds import to_idata
from tests.fits import KERNEL, coordinates, displays
from tests.likelihoods import studies
from tests.stan.test_embedding import assert_engines_agree, random_point

TRUTH = coordinates(10)
DESIGNS = {
    "between": {"a": range(6), "b": range(6, 9), "c": [9]},
    "within": {"a": range(6), "b": range(6)},
    "crossed": {"x/1": range(4), "x/2": range(4), "y/1": range(4, 8), "y/2": range(4, 8)},
    "dropouts": {"a": range(7), "b": range(2, 9)},
}


def trials_of(design, each=12):
    tables = [
        displays(TRUTH.index, each, seed=i).assign(participant=f"p{i}", group=group)
        for group, people in DESIGNS[design].items()
        for i in people
    ]
    return bs.VirtualSubject(TRUTH, KERNEL).respond(pd.concat(tables, ignore_index=True), seed=0)


def twice(table):
    return pd.concat([table.assign(group=name) for name in "xy"], ignore_index=True)


def partly_unnamed():
    table = trials_of("between").to_frame()
    return bs.read_trials(table.assign(participant=table["participant"].replace("p0", "")))


KNOWN = pd.DataFrame({"participant": [f"p{i}" for i in range(9)], "age": np.arange(9.0) ** 2})
CASES = {
    "bias": (bs.Model(bias=True), lambda: trials_of("between")),
    "groups alone": (bs.Model(attention="group", dimensions=2), lambda: trials_of("within")),
    "crossed": (bs.Model(bs.Exponential(rho=1.5), 3), lambda: trials_of("crossed")),
    "covariates": (bs.Model(covariates=KNOWN), lambda: trials_of("dropouts")),
    "features": (bs.Model(features=coordinates(13, 3, seed=5)), lambda: trials_of("within")),
    "partly unnamed": (bs.Model(), partly_unnamed),
    "every kind, paired": (bs.Model(), lambda: studies.answered(studies.every_kind(twice))),
}


def variables_at(study, points):
    with runner(build(study.source), study.data) as stan, stan.worker() as worker:
        found = [worker.variables(worker.checked_position(point)) for point in points]
    return {key: np.stack([each[key] for each in found])[None] for key in found[0]}


@pytest.mark.filterwarnings("ignore::bayessim.BayessimWarning")
@pytest.mark.parametrize("name", CASES)
def test_numpy_equals_stan_after_alignment(name):
    model, trials = CASES[name]
    study = bs.Model(**vars(model) | {"guessing": False}).specify(trials := trials())
    variables = variables_at(study, [random_point(study, seed) for seed in range(3)])
    posterior = to_idata(posterior=study.aligned(study.labelled(variables)))["posterior"]
    assert np.abs(posterior["shift"]).max() > 1e-3
    chunks = EmbeddingPredictor(posterior.to_dataset(), study).log_likelihood_chunks(trials)
    total = sum(part.sum(axis=0) for _, part in chunks)
    rtol = 1e-3 if study.tasks else 1e-9  # Stan sums out who swapped the ends of a scale
    np.testing.assert_allclose(total, variables["log_likelihood"][0], rtol=rtol)


def test_the_cpp_equals_the_stan_language():
    study = bs.Model(bias=True).specify(trials_of("crossed"))
    assert_engines_agree(study, random_point(study))


@pytest.mark.parametrize("design", ["between", "within", "crossed"])
def test_the_maps_vary_as_the_means_of_simulated_people_do(design):
    study = bs.Model().specify(trials_of(design))
    maps, roster, rng = study.shifts.maps, study.individuals.roster, np.random.default_rng(0)
    spreads, count = np.array([0.3, 1.0, 0.7 * roster.paired]), 100_000
    places = spreads[0] * rng.normal(size=(count, len(DESIGNS[design])))[:, roster.group]
    places += spreads[1] * rng.normal(size=(count, len(roster.people)))[:, roster.person]
    places += spreads[2] * rng.normal(size=(count, len(roster)))
    of_individual = maps.of_row[len(DESIGNS[design]) :]
    means = np.array([places[:, of_individual == m].mean(axis=1) for m in range(len(maps))])
    variance = maps.variance @ spreads[: maps.variance.shape[1]] ** 2
    gaps = maps.design[1:] - maps.design[0]
    np.testing.assert_allclose(np.cov(means[1:] - means[0]), gaps * variance @ gaps.T, atol=0.03)


def test_stans_prior_is_the_stated_one_however_it_is_centred():
    study = bs.Model(dimensions=2).specify(trials_of("crossed"))
    points = [random_point(study, 0)]
    moving = [name for name in points[0] if name.startswith("shift_")]
    points.append(points[0] | {name: 3 * random_point(study, 1)[name] / 2 for name in moving})
    found = {name: x[0] for name, x in variables_at(study, points).items()}
    for at, point in enumerate(points):
        spread, variance = found["shift_spread"][at], study.shifts.maps.variance
        scale = spread[0] * np.exp(shifts.UNEVENNESS * point["shift_own"])
        scale /= np.sqrt(1 + scale**2)
        width = np.sqrt(scale[:, None] ** 2 * variance[:, 0] + variance[:, 1:] @ spread[1:] ** 2)
        field = found["shift_field"][at] / found["raw_spread"][at][:, None, None]
        jacobian = np.log(field / point["shift_raw"].T).sum()
        expected = stats.norm(0, width).logpdf(field).sum() + jacobian
        constant = field.size * np.log(2 * np.pi) / 2
        assert found["shift_log_prior"][at] == pytest.approx(expected + constant)


def test_the_populations_shifts_have_their_prior_although_stan_samples_the_halves():
    prior = bs.Model(dimensions=1).prior(trials_of("between"), draws=4000, seed=0).posterior
    gap = prior["shift"].sel(view="a") - prior["shift"].sel(view="c")
    axis = prior["z"].std("stimulus", ddof=1)
    standard = (gap / prior["shift_scale"] / axis).values.ravel() / np.sqrt(2)
    assert np.median(np.abs(standard)) == pytest.approx(stats.t(9).ppf(0.75), rel=0.03)
    assert np.median(prior["shift_spread"]) == pytest.approx(0.15, rel=0.1)


@pytest.mark.parametrize("sensitivity", [True, False])
def test_a_person_keeps_their_weights_in_all_groups(sensitivity):
    priors = {"attention_spread": bs.LogNormal(0, 0.01)}
    priors["attention_change_spread"] = bs.LogNormal(np.log(0.5), 0.01)
    model = bs.Model(dimensions=2, priors=priors, sensitivity=sensitivity)
    prior = model.prior(trials_of("within"), draws=3000, seed=0)
    own = prior.predictor.with_newcomers(("new",), np.random.default_rng(0))
    for person in ("p3", "new"):
        logs = np.log(own.weights[[own._row_of[person, g] for g in "ab"]]) - own.group_log_weights
        first, second = logs[..., 0] - logs[..., 1]
        assert np.corrcoef(first, second)[0, 1] == pytest.approx(1 / 1.25, abs=0.03)


def test_first_values_give_back_the_paired_weights():
    study = bs.Model(dimensions=2).specify(trials_of("dropouts"))
    own = np.random.default_rng(0).normal(size=(14, 2))
    point = Point(TRUTH.to_numpy(), np.zeros((2, 2)), own_log_weight=own)
    found = variables_at(study, [study.init(point)])
    np.testing.assert_allclose(found["log_weight"][0, 0, 2:], own, atol=1e-9)


def test_the_settings_say_who_has_places_and_who_is_paired():
    between, within = trials_of("between"), trials_of("within")
    assert bs.Model().settings(between).at["places", "value"] == "group"
    assert "paired" not in bs.Model().settings(between).index
    assert bs.Model().settings(within).at["paired", "reason"].endswith("6 participants")
    for model in (bs.Model.paper(), bs.Model(attention=None), bs.Model(places="shared")):
        assert model.specify(between).shifts is None
    many = bs.VirtualSubject(TRUTH, KERNEL).respond(displays(TRUTH.index, 26, groups=range(13)))
    assert "All 13 groups shared" in " ".join(bs.Model().specify(many).sentences())
    assert bs.Model(places="group").specify(many).shifts
    with pytest.raises(bs.InputError, match="Use 'auto', 'group' or 'shared'"):
        bs.Model(places="own")
    with pytest.raises(bs.InputError, match="Leave out attention=None"):
        bs.Model(places="group", attention=None)
    with pytest.raises(bs.InputError, match=r"needs fit\(\)"):
        bs.Model(places="group").point_estimate(between)

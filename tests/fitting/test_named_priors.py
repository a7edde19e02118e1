"""Priors by name: they reach Stan, are saved, and their densities are Stan's own."""

from dataclasses import replace

import arviz as az
import numpy as np
import pandas as pd
import pytest

import bayessim as bs
from bayessim.backend.build import build
from bayessim.backend.run import runner
from tests.fits import KERNEL, QUICK, coordinates, displays
from tests.likelihoods import studies
from tests.stan.test_embedding import random_point

SHOWN = displays(coordinates(10).index, 120, participants=6, groups=("a", "b", "c"))
TRIALS = bs.VirtualSubject(coordinates(10), KERNEL).respond(SHOWN, seed=0)
KNOWN = pd.DataFrame({"participant": TRIALS.participants, "age": [3, 1, 4, 1, 5, 9]})
PLAIN = bs.read_trials(TRIALS.to_frame().drop(columns="participant"))
CASES = {
    "choices": lambda: (bs.Model(bias=True, covariates=KNOWN), TRIALS),
    "no sensitivity": lambda: (bs.Model("heavy_tailed", 3, sensitivity=False, lapse=True), PLAIN),
    "no attention": lambda: (bs.Model(attention=None, sensitivity=True), PLAIN),
    "features": lambda: (bs.Model(dimensions=2, features=coordinates(10, 3, seed=1)), PLAIN),
    "every kind": lambda: (bs.Model(dimensions=2), studies.answered(studies.every_kind())),
    "matrices": lambda: (bs.Model(), studies.answered(studies.matrix(people="abc"))),
}


def other(named):
    """Unlike the default in every number that may change."""
    first, second = named.numbers
    free = {key: x for key, x in vars(type(named.prior)(first + 0.3, 1.4 * second)).items()}
    return replace(named.prior, **{key: x for key, x in free.items() if key != named.fixed})


@pytest.mark.parametrize("case", CASES)
def test_each_prior_changes_stans_density_by_as_much_as_its_own(case):
    model, data = CASES[case]()
    usual = model.specify(data)
    points = [random_point(usual, seed) for seed in range(3)]

    def densities(study):
        with runner(build(study.source), study.data) as stan, stan.worker() as worker:
            positions = [worker.position(point) for point in points]
            found = [worker.variables(x) for x in positions]
            variables = {key: np.array([[x[key] for x in found]]) for key in found[0]}
            return np.array([worker.log_density(x)[0] for x in positions]), variables

    before, variables = densities(usual)
    draws = usual.axes(usual.aligned(usual.labelled(variables)))
    for name, named in usual.named_priors.items():
        changed = model.with_priors({name: other(named)}).specify(data)
        assert changed.named_priors[name].prior == other(named)
        assert changed.priors() != usual.priors(), name
        gap = densities(changed)[0] - before
        assert np.ptp(gap) > 1e-6, name
        if name == "axis_freedom":  # Stan's parameters are standardised
            own = usual.log_priors(draws)[name].values
            assert np.ptp(own + np.square(variables["scale_own"]).sum(axis=2) / 2) < 1e-6
        # Stan also has a prior on directions that change no weight, or on other coordinates.
        elif name in usual.log_priors(draws) and (case, name) not in UNLIKE:
            own, theirs = (sum(x.log_priors(draws).values()) for x in (changed, usual))
            assert np.ptp(gap - (own - theirs).values[0]) < 1e-6, name


UNLIKE = {("no sensitivity", "group_attention"), ("choices", "bias"), ("no sensitivity", "lapse")}


@pytest.mark.parametrize(
    ("case", "name", "count"),
    [
        ("no sensitivity", "group_attention", 3 * 2),
        ("choices", "bias", 9),
        ("no sensitivity", "lapse", 1),
    ],
)
def test_under_the_prior_a_normal_density_is_chi_squared(case, name, count):
    model, data = CASES[case]()
    model = model.with_priors({name: bs.Normal(0, 1.7)})
    drawn = model.prior(data, draws=2000, seed=0)
    found = drawn.specification.log_priors(drawn._view)[name]
    assert float(found.var()) == pytest.approx(count / 2, rel=0.2)


def test_priors_are_listed_saved_and_scaled_by_arviz(tmp_path):
    mine = {"attention_spread": bs.LogNormal(-3, 0.05), "tau": bs.Gamma(20, 20)}
    model = bs.Model(dimensions=2, priors=mine)
    assert model.list_priors(TRIALS)["prior"][list(mine)].to_dict() == mine
    model.fit(TRIALS, seed=1, **QUICK).save(tmp_path / "fit.nc")
    fit = bs.load(tmp_path / "fit.nc")
    assert fit.model == model and fit.list_priors().equals(model.list_priors(TRIALS))
    assert fit.settings().loc["attention_spread_prior", "reason"] == "as you gave it"
    spread = "individual_attention_spread"
    assert np.log(fit.posterior[spread]).mean() == pytest.approx(-3, abs=0.05)
    table = az.psense_summary(fit.add_log_prior(), [spread], prior_var_names=["attention_spread"])
    assert table.loc[spread, "prior"] > 0.05


def test_a_feature_model_takes_them_too():
    mine = {"weights": bs.Gamma(3, 1), "alpha": bs.Beta(2, 2), "lapse": bs.Normal(-2, 1)}
    model = bs.FeatureModel(coordinates(10), lapse=True, priors=mine)
    assert model.list_priors(PLAIN)["prior"][list(mine)].to_dict() == mine
    assert model.specify(PLAIN).data["concentration"] == 3
    assert bs.FeatureModel.from_dict(model.to_dict()) == model


@pytest.mark.parametrize(
    ("priors", "message"),
    [
        ({"atention_spread": bs.LogNormal(0, 1)}, "has only .*'attention_spread'"),
        ({"attention_spread": bs.Normal(0, 1)}, "give a LogNormal"),
        ({"group_attention": bs.Normal(1, 1)}, "whose mu is 0"),
        ({"lapse_spread": 0.5}, "a distribution such as"),
        ([bs.Normal(0, 1)], "Give a dict"),
    ],
)
def test_a_wrong_prior_is_refused(priors, message):
    with pytest.raises(bs.InputError, match=message):
        bs.Model(priors=priors).settings(TRIALS)


@pytest.mark.parametrize(
    "prior", [bs.Normal(1, 2), bs.LogNormal(1, 2), bs.Gamma(3, 2), bs.Beta(2, 5)]
)
def test_a_power_of_a_prior_is_that_of_its_density(prior):
    x = np.linspace(0.1, 0.9, 5)
    assert np.ptp(prior.powered(0.25).log_density(x) - 0.25 * prior.log_density(x)) < 1e-12

"""Trials that name no participant, among others that do."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

import bayessim as bs
from tests.features.studies import feature_table
from tests.fits import KERNEL, QUICK, displays

pytestmark = pytest.mark.filterwarnings("ignore:Pareto k")
TRUTH = feature_table(10)


@pytest.fixture(scope="module", params=["embedding", "features"])
def fit(request):
    shown = displays(TRUTH.index, 120, participants=3)
    named = bs.VirtualSubject(TRUTH, KERNEL).respond(shown, seed=0)
    careless = bs.VirtualSubject(TRUTH, KERNEL, lapse=0.7)
    trials = named + careless.respond(displays(TRUTH.index, 60, seed=1), seed=1)
    model = bs.Model(dimensions=2) if request.param == "embedding" else bs.FeatureModel(TRUTH)
    return model.fit(trials, seed=1, **QUICK | {"draws": 20, "warmup": 50, "max_tree_depth": 5})


def test_they_are_scored_by_the_likelihood_that_stan_used(fit):
    total = fit.add_log_likelihood()["log_likelihood"]["answer"].sum("trial")
    np.testing.assert_allclose(total, fit.idata["sample_stats"]["total_log_likelihood"], rtol=1e-6)


def test_they_are_no_participant_and_a_new_name_is_not_taken_for_them(fit):
    assert list(fit.participants().index) == ["p00", "p01", "p02"]
    table = fit.trials[-2:].to_frame().assign(participant=["new", None])
    new, unnamed = fit.predictor.lapse_rates(bs.read_trials(table), np.arange(2))
    np.testing.assert_array_equal(unnamed, fit.predictor.flat("unnamed_lapse"))
    location, spread = (fit.predictor.flat(name) for name in ("lapse_location", "lapse_spread"))
    np.testing.assert_allclose(new[0], stats.norm(location[0], spread[0]).expect(expit), rtol=1e-4)

"""Files that earlier versions wrote. Never write them again: users' files look like these."""

from pathlib import Path

import numpy as np
import pytest

import bayessim as bs

SAVED = Path(__file__).with_name("saved")
# As the version that wrote each file computed them.
PREDICTIONS = {"v1-embedding": (-149.343274, 0.05507061), "v1-features": (-229.240844, 0.60241232)}


@pytest.fixture(scope="module", params=PREDICTIONS)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def fit(name):
    return bs.load(SAVED / f"{name}.nc")


def test_it_opens_whole(fit):
    assert {"007", "NA", "émeu", "=x", "猫"} < set(fit.stimuli)
    assert fit.groups == ("expert", "novice") and len(fit.trials.participants) == 4
    assert len(fit.trials.types) == 6
    assert fit.trials.to_frame().iloc[-1][["rt_ms", "block"]].tolist() == [1090, 2]
    assert fit.info["seed"] == 1 and fit.info["versions"]["bayessim"] == "0.1.0"
    assert not fit.diagnose().converged  # 2 × 20 draws


def test_it_predicts_as_it_did(fit, name):
    similarity = fit.similarity("expert").sel(stimulus="007", other="猫")
    found = fit.log_predictive(fit.trials).sum(), float(similarity)
    assert found == pytest.approx(PREDICTIONS[name], rel=1e-6)


def test_todays_likelihood_is_the_one_that_stan_recorded(fit):
    total = sum(part.sum(axis=0) for _, part in fit.predictor.log_likelihood_chunks(fit.trials))
    recorded = fit.idata["sample_stats"]["total_log_likelihood"].values.ravel()
    np.testing.assert_allclose(total, recorded, rtol=1e-5)


def test_it_can_be_extended(fit):
    longer = fit.extend(4, check=False, cores=1)
    assert longer.posterior.sizes["draw"] == 24
    kept = np.array_equal(longer.posterior["gamma"][:, :20], fit.posterior["gamma"])
    # The prior of individual attention has changed, and draws of two posteriors must not be mixed.
    changed = "individual_attention" in fit.posterior
    assert (
        kept != changed and ("other priors" in str(longer.diagnose()).replace("\n", " ")) == changed
    )

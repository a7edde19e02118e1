"""ArviZ's own functions, on every kind of fit."""

from pathlib import Path

import arviz as az
import numpy as np
import pytest
import xarray as xr
from scipy.special import softmax

import bayessim as bs
from tests.features.studies import fake_feature_fit
from tests.fits import coordinates, fake_fit, noisy_draws
from tests.plots.studies import full_fit

pytestmark = pytest.mark.filterwarnings("ignore:.*Pareto")
SAVED = Path(__file__).with_name("saved")
KINDS = {
    "plain": lambda: fake_fit(noisy_draws(coordinates(4), 2, 30)),
    "groups": lambda: full_fit(9, 2),
    "features": fake_feature_fit,
    "saved individuals": lambda: bs.load(SAVED / "v1-embedding.nc"),
    "saved features": lambda: bs.load(SAVED / "v1-features.nc"),
}


@pytest.fixture(scope="module", params=KINDS)
def fit(request):
    return KINDS[request.param]()


def test_summary_and_loo(fit):
    summary = az.summary(fit.idata, round_to="none")["mean"]
    for name, draws in fit.posterior.items():
        means = draws.mean(("chain", "draw"))
        for place in np.ndindex(means.shape):
            labels = ", ".join(str(means[place][d].item()) for d in means.dims)
            assert summary[f"{name}[{labels}]" if place else name] == pytest.approx(
                means[place].item()
            )
    assert az.loo(fit.add_log_likelihood()).elpd == pytest.approx(fit.loo().elpd)


def test_trace_and_predictive_plots(fit):
    names = [name for name in fit.posterior if name != "z"] or ["z"]
    first = {d: fit.posterior[d].values[:1] for d in fit.posterior[names[-3:]].dims}
    del first["chain"], first["draw"]
    trace = az.plot_trace(fit.idata, var_names=names[-3:], coords=first, backend="none")
    assert set(trace.viz["trace"]) == set(names[-3:])
    rootogram = az.plot_ppc_rootogram(fit.add_posterior_predictive(), backend="none")
    assert "answer" in rootogram.viz["plot"]


def test_the_added_groups_and_all_labels_are_saved(fit, tmp_path):
    fit.add_posterior_predictive()
    fit.save(tmp_path / "fit.nc")
    loaded = bs.load(tmp_path / "fit.nc")
    xr.testing.assert_equal(loaded.posterior, fit.posterior)
    xr.testing.assert_equal(loaded.idata, fit.idata)


def test_simulated_ranks_follow_luces_rule_and_real_ones_are_counted_right():
    fit = fake_fit(noisy_draws(coordinates(5), 1, 500, noise=0))
    idata, shown = fit.add_posterior_predictive(), fit.trials.shown
    similarity = fit.similarity().values[shown[:, :1], shown[:, 1:5]]
    observed = (similarity >= similarity[:, :1]).sum(axis=1)
    np.testing.assert_array_equal(idata["observed_data"]["answer"], observed)
    expected = softmax(np.log(-np.sort(-similarity)), axis=1).mean(axis=0)
    simulated = idata["posterior_predictive"]["answer"].values
    np.testing.assert_allclose(
        np.bincount(simulated.ravel())[1:] / simulated.size, expected, atol=0.01
    )

"""A bias for each stimulus: the closed form, Stan against NumPy, and recovery of a truth."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import log_softmax

import bayessim as bs
from bayessim.similarity.selection import sample_orders
from bayessim.trials import read_displays
from tests.fits import KERNEL, QUICK, coordinates, displays

TRUTH = coordinates(12)
BIAS = np.linspace(-0.9, 0.9, 12)


def log_similarity(z, bias):
    return np.log(np.exp(-10 * cdist(z, z)) + 0.001) + np.add.outer(bias, bias)


@pytest.fixture(scope="module")
def fit():
    shown, rng = read_displays(displays(TRUTH.index, 1500)), np.random.default_rng(0)
    log_s = log_similarity(TRUTH, BIAS)[*shown.option_pairs(np.arange(len(shown)))]
    trials = shown.answer(sample_orders(log_s, 0, rng))
    return bs.Model(KERNEL, 2, smoothing=0, bias=True).fit(trials, seed=1, **QUICK)


def test_stan_and_numpy_both_give_the_closed_form(fit):
    draw = fit.posterior.isel(chain=0, draw=0)
    pairs = fit.trials.option_pairs(np.arange(len(fit.trials)))
    log_s = log_similarity(draw["z"].values, draw["bias"].values)[*pairs]
    expected = sum(log_softmax(log_s[:, rank:], axis=1)[:, 0] for rank in (0, 1))
    np.testing.assert_allclose(fit.add_log_likelihood()["log_likelihood/answer"][0, 0], expected)
    total = fit.idata["sample_stats/total_log_likelihood"][0, 0]
    assert float(total) == pytest.approx(expected.sum(), rel=1e-6)


def test_the_biases_are_recovered_tested_described_and_saved(fit, tmp_path):
    found = fit.posterior["bias"]
    errors = (found.mean(("chain", "draw")) - BIAS) / found.std(("chain", "draw"))
    # An outlying stimulus's bias trades off against its distance, so some stay uncertain.
    assert abs(errors).max() < 3.5 and np.corrcoef(found.mean(("chain", "draw")), BIAS)[0, 1] > 0.85
    assert "bias[s00]" in fit.diagnose().table.index and "bias" in fit.info["prior_texts"]
    fit.save(tmp_path / "fit.nc")
    assert bs.load(tmp_path / "fit.nc").similarity().equals(fit.similarity())

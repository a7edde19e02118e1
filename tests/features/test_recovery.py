"""Default fits of simulated studies find the truth, and LOO tells the two kernels apart."""

import numpy as np
import pytest

from bayessim.dual_process.model import FeatureModel
from tests.features.studies import CITY, DUAL, THRESHOLDS, feature_table, simulate, true_similarity

pytestmark = pytest.mark.slow
TABLE = feature_table()


def fitted(trials, kernel="dual_process", table=TABLE):
    options = THRESHOLDS if kernel == "dual_process" else {}
    fit = FeatureModel(table, kernel, **options).fit(trials, seed=1, cores=1, thin=1)
    assert fit.diagnose().converged
    return fit


def advantage(dual):
    """The dual-process fit's lead over a city-block fit in LOO, and its standard error."""
    gap = (dual.loo().elpd_i - fitted(dual.trials, "city_block").loo().elpd_i).values
    print(f"LOO lead {gap.sum():.1f} ± {gap.std() * np.sqrt(gap.size):.1f}")
    return gap.sum(), gap.std() * np.sqrt(gap.size)


def assert_recovered(fit, name, truth, width):
    row = fit.parameters(0.99).loc[name]
    print(name, truth, fit.parameters().loc[name].round(3).to_dict())
    assert row["low"] < truth < row["high"]
    assert row["high"] - row["low"] < width


def test_a_dual_process_truth_is_recovered_and_preferred():
    fit = fitted(simulate(TABLE, DUAL, 0.3, 4000))
    assert_recovered(fit, "alpha", 0.3, 0.25)
    truth = [DUAL.get(term[:2], 0) for term in fit.predictor.terms]
    errors = np.abs(fit.posterior["relative_weight"].mean(("chain", "draw")).values - truth)
    print(f"weights off by {errors.mean():.3f} on average and {errors.max():.3f} at most")
    assert errors.max() < 0.15
    lead, error = advantage(fit)
    assert lead > 4 * error


def test_a_city_block_truth_gives_no_alpha_and_no_advantage():
    fit = fitted(simulate(TABLE, CITY, 0, 1000))
    print(fit.parameters().round(3))
    assert fit.parameters().loc["alpha", "high"] < 0.1
    lead, error = advantage(fit)
    assert lead < error


def test_each_groups_alpha_is_recovered_and_carries_over_to_stimuli_never_shown():
    alphas = {"expert": 0.15, "novice": 0.6}
    extremes = TABLE.index.isin([*TABLE.idxmin(), *TABLE.idxmax()])
    hidden = TABLE.index[~extremes][:6]
    fit = fitted(simulate(TABLE.drop(hidden), DUAL, alphas, 1600, participants=8))
    for group, alpha in alphas.items():
        assert_recovered(fit, f"alpha[{group}]", alpha, 0.3)
        predicted = fit.similarity(group).sel(stimulus=list(hidden)).values
        truth = true_similarity(TABLE, DUAL, alpha).loc[hidden].to_numpy()
        others = hidden.to_numpy()[:, None] != TABLE.index.to_numpy()
        correlation = np.corrcoef(predicted[others], truth[others])[0, 1]
        print(f"{group}: r = {correlation:.3f} for stimuli never shown")
        assert correlation > 0.98

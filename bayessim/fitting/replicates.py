"""Real and simulated answers, as the groups that ArviZ's predictive checks take."""

import numpy as np
import xarray as xr

from bayessim.fitting.predictive_checks import simulated_orders
from bayessim.fitting.predictor import Predictor
from bayessim.posterior.loo import VARIABLE, by_draw_and_trial, empty_matrix
from bayessim.trials import Trials


def answer_groups(predictor: Predictor, trials: Trials, seed: int | None) -> dict[str, xr.Dataset]:
    """Each answer is the rank, by mean similarity, of its first selection; or, in an unranked
    trial, the best rank among its selections."""
    rng = np.random.default_rng(seed)
    observed = np.empty(len(trials), np.int8)
    likelihood = predictor.likelihood(trials)
    simulated = empty_matrix(likelihood, np.int8, "simulated answers", "predictive_check()")
    for kind, rows, log_s in predictor.option_chunks(trials):
        mean = log_s.mean(axis=1)
        # Equal options share a rank, since their order would give away the real answer.
        ranks = 1 + (mean[:, None] > mean[..., None]).sum(axis=-1)
        firsts = 1 if kind.ranked else kind.n_select
        chosen = simulated_orders(log_s, predictor.lapse_rates(trials, rows), rng)[..., :firsts]
        observed[rows] = ranks[:, :firsts].min(axis=-1)
        simulated[:, rows] = np.take_along_axis(ranks[:, None], chosen, axis=-1).min(axis=-1).T
    return {
        "observed_data": xr.Dataset(
            {VARIABLE: ("trial", observed)}, {"trial": np.arange(len(trials))}
        ),
        "posterior_predictive": by_draw_and_trial(likelihood, simulated),
    }

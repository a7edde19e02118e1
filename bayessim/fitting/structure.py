"""Whether a fit has found anything: does it predict left-out answers better than guessing?

The leave-one-out score is the mean log-likelihood less a penalty for overfitting. The sampler has
recorded the first for all trials and draws. The second is a sum of small positive terms, so a
sample of trials and draws estimates it well, and the cost does not grow with the study.
"""

import numpy as np
from scipy.special import logsumexp

from bayessim.fitting.predictor import Predictor
from bayessim.posterior.monte_carlo import error_of_sum
from bayessim.trials import Trials

MOST_TRIALS = 2000
MOST_VALUES = 100_000  # trials × draws
LEAST_DRAWS = 20
LEAST_GAIN = 4.0  # nats; as in a comparison of two models, less is no clear difference
NOTE = (
    "The data hold no structure that this model can find: it predicts left-out answers no better "
    "than guessing does, so do not interpret its similarities, figures or tables. Check that the "
    "right columns were read as the answers, and that people understood the task. If so, more "
    "trials are needed, or a model that suits them."
)


def beats_guessing(predictor: Predictor, trials: Trials, total: np.ndarray) -> bool:
    """`total` is the log-likelihood as (chain, draw). With too few draws to judge, it passes."""
    if predictor.n_draws < LEAST_DRAWS:
        return True
    gain, error = gain_over_guessing(predictor, trials, total)
    return not gain <= LEAST_GAIN + error


def gain_over_guessing(
    predictor: Predictor, trials: Trials, total: np.ndarray
) -> tuple[float, float]:
    """The leave-one-out score less that of guessing, and the error that sampling adds to it."""
    count = min(len(trials), MOST_TRIALS)
    some = trials[np.sort(np.random.default_rng(0).choice(len(trials), count, replace=False))]
    few = predictor.thinned(MOST_VALUES // count)
    log_p = np.vstack([part for _, part in few.log_likelihood_chunks(some)])
    centred = log_p - log_p.mean(axis=1, keepdims=True)
    penalty = (logsumexp(-centred, axis=1) - np.log(few.n_draws)) * few.n_draws / (few.n_draws - 1)
    guessing = -np.log(trials.per_row("n_outcomes")).sum()
    # Within chains only: one that has found nothing must not outweigh those that have.
    errors = [error_of_sum(chain / total.size, 1) for chain in total]
    errors.append(len(trials) * penalty.std() * np.sqrt(1 / count - 1 / len(trials)))
    gain = total.mean() - len(trials) * penalty.mean() - guessing
    return float(gain), float(np.linalg.norm(errors))

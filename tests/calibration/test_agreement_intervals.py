import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr

import bayessim as bs
from bayessim.answers import agreement
from tests.fits import KERNEL, coordinates, fake_fit, noisy_draws


def stimuli(count, seed):
    """True coordinates, and features that follow them loosely."""
    truth = coordinates(count, seed=seed)
    return truth, truth + np.random.default_rng([1, seed]).normal(0, 0.15, truth.shape)


@pytest.mark.slow
def test_intervals_cover_the_correlation_in_the_population_of_stimuli(monkeypatch):
    monkeypatch.setattr(agreement, "RESAMPLES", 200)
    population = spearmanr(*map(pdist, stimuli(3000, 9999)))[0]
    subject = bs.VirtualSubject(coordinates(36), KERNEL)
    trials = subject.respond(bs.random_displays(subject.stimuli, 60, seed=0), seed=0)
    covered = []
    for seed in range(500):  # for a standard error of 0.013
        truth, features = stimuli(36, seed)
        fit = fake_fit(noisy_draws(truth, 1, 20, 1e-9), trials)
        low, high = bs.feature_agreement(fit, features).iloc[0][["low", "high"]]
        covered.append(low < population < high)
    print(np.mean(covered))
    assert np.mean(covered) == pytest.approx(0.9, abs=0.04)

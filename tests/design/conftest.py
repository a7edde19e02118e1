import numpy as np
import pytest

import bayessim as bs
from tests.fits import KERNEL, coordinates, displays, fake_fit, noisy_draws


@pytest.fixture(scope="session")
def fit():
    """20 stimuli, all about equally certain."""
    return fake_fit(noisy_draws(coordinates(20), chains=2, draws=30, noise=0.03))


@pytest.fixture(scope="session")
def group_fit():
    """Novices attend to the first axis, which is known well, and experts to the second."""
    truth = coordinates(16)
    z = noisy_draws(truth, chains=1, draws=60, noise=np.array([0.015, 0.03]))
    shown = displays(truth.index, 200, groups=("expert", "novice"))
    trials = bs.VirtualSubject(truth, KERNEL).respond(shown, seed=0)
    attention = np.broadcast_to([[0.2, 1.8], [1.8, 0.2]], (1, 60, 2, 2))
    return fake_fit(z, trials, attention=(("group", "dimension"), attention))

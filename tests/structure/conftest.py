import numpy as np
import pytest

from tests.fits import fake_fit, noisy_draws


def about(points, noise=0.02, draws=50, **options):
    """A fit whose draws scatter about these points."""
    z = noisy_draws(np.asarray(points), 2, draws, noise)
    return fake_fit(z, stimuli=list(points.index), **options)


@pytest.fixture(scope="session")
def fit_about():
    return about

"""R-hat and effective sample sizes against ArviZ's."""

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

from bayessim.posterior import convergence

AXES = {"chain_axis": 0, "draw_axis": 1}


def awkward_draws(chains, draws):
    """From antithetic to hardly moving, then with ties, apart, stuck, constant and undefined."""
    rng = np.random.default_rng(draws)
    memories = np.repeat([-0.9, -0.3, 0, 0.5, 0.9, 0.999], 6)
    x = np.stack([lfilter([1], [1, -m], rng.normal(size=(chains, draws))) for m in memories], -1)
    stuck, undefined = x[..., :4].copy(), x[..., :1].copy()
    stuck[0], undefined[0, 2] = stuck[0, 0], np.nan
    apart = x + 3 * np.arange(chains)[:, None, None]
    return np.concatenate([x, x.round(), apart, stuck, np.ones_like(undefined), undefined], axis=2)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("chains", "draws"), [(4, 400), (4, 1001), (2, 101), (3, 22), (2, 9), (1, 60)]
)
def test_they_equal_those_of_arviz(chains, draws):
    x = awkward_draws(chains, draws)
    bulk = array_stats.ess(x, method="bulk", **AXES)
    tail = array_stats.ess(x, method="tail", prob=(0.05, 0.95), **AXES)
    np.testing.assert_allclose(convergence.bulk_ess(x), bulk, rtol=1e-8)
    compared = x if chains > 1 else x.reshape(2, draws // 2, -1)
    expected = array_stats.rhat(compared, **AXES), bulk, tail
    np.testing.assert_allclose(convergence.r_hat_and_ess(x), expected, rtol=1e-8)

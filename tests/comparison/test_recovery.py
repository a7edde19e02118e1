"""On simulated studies large enough to tell, LOO finds the truth."""

import pytest

import bayessim as bs
from tests.fits import KERNEL, QUICK, coordinates, displays

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::bayessim.ConvergenceWarning")]

OPTIONS = QUICK | {"draws": 250, "warmup": 200, "seed": 1}
# Each truth with the spread of its stimuli, and a kernel of another shape.
TRUTHS = {
    "exponential": (KERNEL, 0.2, bs.Exponential(tau=2, gamma=0)),
    "student_t": (bs.StudentT(alpha=3), 2.5, bs.Exponential(tau=2, gamma=0)),
    "heavy_tailed": (bs.HeavyTailed(tau=2, alpha=1.5), 2.0, bs.Exponential(tau=1, gamma=0)),
}


@pytest.mark.parametrize("name", TRUTHS)
def test_loo_keeps_the_true_kernel_and_rejects_wrong_models(name):
    kernel, spread, wrong_shape = TRUTHS[name]
    truth = coordinates(16, spread=spread)
    shown = displays(truth.index, 2000, participants=20)
    trials = bs.VirtualSubject(truth, kernel).respond(shown, seed=1)
    models = bs.model_grid(dimensions=2, lapse=False) | {
        "wrong shape": bs.Model(wrong_shape, 2, lapse=False),
        "one dimension": bs.Model(name, 1, lapse=False),
    }
    table = bs.compare(bs.fit_models(models, trials, **OPTIONS))
    print(table.round(2))
    assert -table.loc[name, "elpd_diff"] <= 2 * table.loc[name, "dse"]
    for wrong in ("wrong shape", "one dimension"):
        assert table.loc[wrong, "clearly_worse"]
        assert -table.loc[wrong, "elpd_diff"] > 3 * table.loc[wrong, "dse"]

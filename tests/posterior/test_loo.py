import arviz as az
import numpy as np
import pytest

import bayessim as bs
from bayessim.fitting import predictor
from tests.fits import KERNEL, coordinates, displays, fake_fit, noisy_draws

pytestmark = pytest.mark.filterwarnings("ignore:.*Pareto")


def mixed_fit(chains=2, draws=150, noise=0.02):
    truth, rng = coordinates(), np.random.default_rng(1)
    shown = displays(truth.index, 60, participants=3, mixed=True)
    trials = bs.VirtualSubject(truth, KERNEL).respond(shown, seed=0)
    z = noisy_draws(truth, chains, draws, noise)
    z = (z + np.roll(z, 1, axis=1) + np.roll(z, 2, axis=1)) / 3  # so that reff is well below 1
    return fake_fit(
        z,
        trials,
        lapse=(("participant",), rng.beta(2, 30, (chains, draws, 3))),
        lapse_location=((), rng.normal(-3, 0.1, (chains, draws))),
        lapse_spread=((), rng.gamma(9, 0.1, (chains, draws))),
    )


@pytest.mark.parametrize(("chains", "draws"), [(1, 60), (3, 400)])
def test_chunks_equal_arviz_on_the_full_matrix(chains, draws, monkeypatch):
    monkeypatch.setattr(predictor, "CHUNK_VALUES", 30 * chains * draws)
    fit = mixed_fit(chains, draws)
    ours = fit.loo()
    assert "log_likelihood" not in fit.idata
    theirs = az.loo(fit.add_log_likelihood(), pointwise=True)
    assert type(ours) is type(theirs)
    for name in ("elpd", "se", "p", "n_samples", "n_data_points", "good_k", "warning"):
        assert ours[name] == pytest.approx(theirs[name], rel=1e-10)
    np.testing.assert_allclose(ours.elpd_i, theirs.elpd_i, rtol=1e-10)
    np.testing.assert_allclose(ours.pareto_k, theirs.pareto_k, atol=1e-9)
    assert str(ours) == str(theirs)


def test_the_added_log_likelihood_is_that_of_each_draw():
    z = noisy_draws(coordinates(), 2, 20)
    fit = fake_fit(z)
    matrix = fit.add_log_likelihood()["log_likelihood"]["answer"]
    subject = bs.VirtualSubject(coordinates() * 0 + z[1, 7], KERNEL)
    np.testing.assert_allclose(matrix.sel(chain=1, draw=7), subject.log_likelihood(fit.trials))


def test_a_trial_that_no_draw_changes_keeps_its_probability():
    z = noisy_draws(coordinates(4), 1, 100)
    z[:, :, 0] += 1000  # every similarity to this stimulus lies on the floor
    trials = bs.VirtualSubject(coordinates(4), KERNEL).respond(
        bs.random_displays(coordinates(4).index, 30, n_references=2, n_select=1, seed=0), seed=0
    )
    result, flat = fake_fit(z, trials).loo(), trials.shown[:, 0] == 0
    assert flat.any()
    np.testing.assert_allclose(result.elpd_i[flat], np.log(0.5))
    assert np.isfinite(result.elpd_i).all()


def test_high_k_is_warned_of():
    with pytest.warns(bs.BayessimWarning, match=r"Pareto k is above 0\.\d+ for \d+ of 60"):
        assert mixed_fit(noise=0.5).loo().warning


def test_changing_a_result_does_not_change_the_next():
    fit = mixed_fit(1, 50)
    fit.loo().elpd_i.values[:] = 0
    assert (fit.loo().elpd_i < 0).all()


def test_too_few_draws_are_refused():
    with pytest.raises(bs.InputError, match="at least 25 draws"):
        mixed_fit(1, 24).loo()

"""Simulated truth comes back, within the posterior's own uncertainty."""

import numpy as np
import pytest

import bayessim as bs
from tests.fits import KERNEL, coordinates, displays

pytestmark = pytest.mark.slow
SAMPLER = {"seed": 1, "chains": 2, "draws": 200, "warmup": 200, "thin": 1, "check": False}


def assert_covers(draws, truth):
    assert (
        np.abs(draws.mean(("chain", "draw")) - truth) < 3.5 * draws.std(("chain", "draw"))
    ).all()


@pytest.mark.parametrize(
    ("name", "kernel", "spread", "parameters"),
    [
        ("exponential", bs.Exponential(tau=1.4, beta=10, gamma=0.01), 0.25, ["tau", "gamma"]),
        ("student_t", bs.StudentT(alpha=3), 2, ["alpha"]),
        ("heavy_tailed", bs.HeavyTailed(tau=2, kappa=1, alpha=2), 1.5, ["tau", "alpha"]),
    ],
)
def test_each_kernel(name, kernel, spread, parameters):
    subject = bs.VirtualSubject(coordinates(20, 3, spread=spread), kernel)
    # With 3,000 trials, the heavy-tailed posterior itself expects an r of only 0.96 to 0.99.
    trials = subject.respond(displays(subject.stimuli, 12_000, mixed=True), seed=1)
    fit = bs.Model(name, 3, smoothing=0).fit(trials, **SAMPLER)
    assert bs.similarity_correlation(fit.similarity(), subject.similarity()) > 0.98
    for parameter in parameters:
        assert_covers(np.log(fit.posterior[parameter]), np.log(getattr(kernel, parameter)))


def test_the_city_block_metric():
    subject = bs.VirtualSubject(coordinates(20), bs.Exponential(rho=1, tau=1, beta=8, gamma=0.001))
    trials = subject.respond(displays(subject.stimuli, 2000), seed=1)
    fit = bs.Model(bs.Exponential(rho=bs.Uniform(1, 2)), 2).fit(trials, **SAMPLER)
    assert fit.posterior["rho"].mean() < 1.15


@pytest.mark.parametrize(
    "model", [bs.Model(), bs.Model(dimensions=2, sensitivity=False)], ids=["default", "paper"]
)
def test_the_ratios_of_group_weights(model):
    attention = {"expert": [1.6, 0.4], "novice": [0.7, 1.3]}
    subject = bs.VirtualSubject(coordinates(20), KERNEL, attention)
    trials = subject.respond(displays(subject.stimuli, 2000, groups=list(attention)), seed=1)
    fit = model.fit(trials, **SAMPLER)
    weights = np.log(fit.attention())
    ratio = weights.sel(group="expert") - weights.sel(group="novice")
    gap = np.abs(ratio.diff("dimension"))  # whichever axis came first
    assert_covers(gap, np.log(1.6 / 0.7) - np.log(0.4 / 1.3))
    assert gap.std() < 0.2
    for group in attention:
        assert bs.similarity_correlation(fit.similarity(group), subject.similarity(group)) > 0.98


def test_a_noisier_group_does_not_look_as_if_it_attended_differently():
    subject = bs.VirtualSubject(coordinates(20), KERNEL, {"keen": [2, 2], "noisy": [0.5, 0.5]})
    trials = subject.respond(displays(subject.stimuli, 2000, groups=("keen", "noisy")), seed=1)
    fit = bs.Model().fit(trials, **SAMPLER)
    assert_covers(fit.sensitivity(), np.array([2**0.5, 2**-0.5]))
    assert (abs(fit.attention_ratios("keen", "noisy")["mean"] - np.log(4)) < 0.25).all()
    gaps = fit.attention_ratios("keen", "noisy", between_dimensions=True)
    assert (gaps["mean"].abs() < 0.5).all()


def test_individual_attention():
    first = np.random.default_rng(0).uniform(0.2, 1.8, 12)
    attention = {f"p{i:02}": [weight, 2 - weight] for i, weight in enumerate(first)}
    subject = bs.VirtualSubject(coordinates(16), KERNEL, attention)
    trials = subject.respond(displays(subject.stimuli, 1500, participants=12), seed=1)
    fit = bs.Model(dimensions=2, attention="participant").fit(trials, **SAMPLER)
    found = fit.attention("participant").mean(("chain", "draw")).isel(dimension=0)
    assert abs(np.corrcoef(found, first)[0, 1]) > 0.9

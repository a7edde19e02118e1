"""`Model.prior` draws in NumPy from the prior that Stan's program states."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayessim as bs
from bayessim.embedding.assembly import EmbeddedChoices
from tests.fits import KERNEL, coordinates, displays

STIMULI = list(coordinates(9).index)


def test_kernel_parameters_follow_their_priors():
    model = bs.Model(bs.Exponential(tau=bs.Uniform(1, 2), rho=bs.Normal(1, 1)), 2)
    drawn = model.prior(displays(STIMULI, 20), draws=2000, seed=1).posterior
    assert stats.kstest(drawn["tau"].values.ravel(), stats.uniform(1, 1).cdf).pvalue > 0.01
    assert stats.kstest(drawn["rho"].values.ravel(), stats.halfnorm(1, 1).cdf).pvalue > 0.01


def test_a_prior_predictive_simulation_answers_the_displays():
    shown = displays(STIMULI, 60, participants=3, groups=("a", "b", "c"), mixed=True)
    prior = bs.Model(attention="participant").prior(shown, draws=5, seed=1)
    trials = prior.simulate(seed=1)
    assert (len(trials), trials.groups) == (60, ("a", "b", "c"))
    assert np.isfinite(prior.log_predictive(trials)).all()


def test_the_description_lists_just_what_is_used():
    shown = displays(STIMULI, 20, participants=4, groups=("a", "b"))
    assert {"attention", "sensitivity", "lapse rates", "sharpness"} <= set(
        bs.Model().describe_priors(shown)
    )
    paper = bs.Model.paper(KERNEL, 2).describe_priors(shown)
    assert set(paper) == {"coordinates", "rho", "tau", "beta", "gamma", "attention"}
    assert paper["beta"] == "fixed at 10"


def test_departures_from_the_paper_are_printed():
    assert "smoothing=0.1" in repr(bs.Model())
    assert "sharpness=True" in repr(bs.Model())
    assert "sharpness=False" in repr(bs.Model(lapse=False))


@pytest.mark.slow
@pytest.mark.parametrize(
    "model",
    [
        bs.Model(max_dimensions=3),
        bs.Model(bs.Exponential(beta=bs.Gamma(4, 1), rho=bs.Uniform(1, 3)), 2, sensitivity=False),
        bs.Model("heavy_tailed", 2, attention="group"),
        bs.Model(
            dimensions=2, covariates=pd.DataFrame({"participant": [*"pqrs"], "age": range(4)})
        ),
    ],
    ids=["default", "free beta and rho", "groups", "covariates"],
)
def test_stan_without_answers_samples_the_same_prior(model, monkeypatch):
    subject = bs.VirtualSubject(coordinates(4), KERNEL)
    shown = bs.random_displays(subject.stimuli, 12, n_references=2, n_select=1, seed=1)
    shown = shown.assign(participant=list("pqrs") * 3, group=list("ab") * 6)
    trials, data = subject.respond(shown, seed=1), EmbeddedChoices.data

    def uninformative(part):  # every option is a stimulus with itself
        return data(part) | {"choice_pairs": data(part)["choice_pairs"][[0, 1, 1]]}

    monkeypatch.setattr(EmbeddedChoices, "data", uninformative)
    sampled = model.fit(trials, seed=1, chains=2, draws=500, thin=8, check=False).predictor
    drawn = model.prior(trials, draws=20_000, seed=1).predictor

    def quantities(draws):
        found = {"similarity": draws.log_similarity(*np.array([[0], [1], [0]]))[0]}
        for name in draws.posterior:
            if name not in ("z", "scale_terms"):  # draws from the prior lack the second
                found[name] = draws.flat(name).reshape(draws.n_draws, -1).max(axis=1)
        return found

    expected = quantities(drawn)
    for name, values in quantities(sampled).items():
        assert stats.ks_2samp(values, expected[name]).statistic < 0.08, name

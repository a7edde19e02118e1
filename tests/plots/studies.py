"""Fits with every kind of parameter, made without Stan, for the tests of figures and reports."""

import numpy as np
import pandas as pd

import bayessim as bs
from tests.fits import KERNEL, coordinates, displays, fake_fit, noisy_draws

AWKWARD = ["$5 $\\frac$", "<script>alert(1)</script>", "_under", "007", "a\x07b", '"&amp;', "猫"]


def plain_fit(n_stimuli=10, dimensions=2, draws=250):
    truth = coordinates(n_stimuli, dimensions)
    return fake_fit(noisy_draws(truth, 4, draws), stimuli=sorted(truth.index))


def full_fit(
    n_stimuli=10, dimensions=2, *, people=6, groups=("expert", "novice"), names=(), draws=150
):
    """With a learned tau, groups, lapses and all trial types. `names` replace the first labels."""
    truth = coordinates(n_stimuli, dimensions)
    truth.index = [*names, *truth.index[len(names) :]]
    shown = displays(truth.index, 18 * n_stimuli, participants=people, groups=groups, mixed=True)
    trials = bs.VirtualSubject(truth, KERNEL).respond(shown, seed=0)
    rng, shape = np.random.default_rng(0), (4, draws)
    weights = rng.lognormal(0, 0.5, (len(groups), dimensions))
    weights = weights * rng.lognormal(0, 0.1, (*shape, *weights.shape))
    return fake_fit(
        noisy_draws(truth.loc[list(trials.stimuli)], *shape),
        trials,
        model=bs.Model(bs.Exponential(beta=10, gamma=0.001), dimensions),
        tau=((), rng.normal(1, 0.05, shape)),
        attention=(("group", "dimension"), weights / weights.mean(-1, keepdims=True)),
        lapse=(("participant",), rng.beta(2 + 8 * rng.random(people) ** 4, 30, (*shape, people))),
        lapse_location=((), rng.normal(-3, 0.1, shape)),
        lapse_spread=((), rng.lognormal(0, 0.1, shape)),
    )


def clustered_fit(names=(), draws=25):
    """Three tight families of 6, 5 and 4, numbered in that order, and the truth's table.

    The first lies low on dimension 1 and the last high.
    """
    family = np.repeat([0, 1, 2], [6, 5, 4])
    centres = np.array([[-0.3, -0.08], [0.03, 0.2], [0.41, -0.13]])
    truth = coordinates(15, spread=0.025) + centres[family]
    truth.index = [*names, *truth.index[len(names) :]]
    table = pd.DataFrame({"family": [f"family {k}" for k in family], "size": truth[0]}, truth.index)
    table, truth = table.sort_index(), truth.sort_index()
    fit = fake_fit(noisy_draws(truth, 4, draws, noise=0.003), stimuli=list(truth.index))
    fit.finds_structure = True
    return fit, table.rename_axis("stimulus")


def stuck_fit():
    """Its chains disagree, so it fails its verdict."""
    z = noisy_draws(coordinates(10), 4, 50)
    trials = plain_fit().trials
    z[0, :, 0] += 0.5
    return fake_fit(z, trials)


def families(fit, count=3):
    """A stimulus table, in the reverse of the fit's order."""
    names = [f"family {i % count}" for i in range(len(fit.stimuli))]
    return pd.DataFrame({"stimulus": fit.stimuli, "family": names}).iloc[::-1]


def people_fit(n_stimuli=10, dimensions=2, *, people=6, draws=50):
    """With uncertain attention weights for each participant."""
    truth, rng = coordinates(n_stimuli, dimensions), np.random.default_rng(0)
    shown = displays(truth.index, max(18 * n_stimuli, 2 * people), participants=people)
    trials = bs.VirtualSubject(truth, KERNEL).respond(shown, seed=0)
    logs = rng.normal(rng.normal(0, 0.5, (people, dimensions)), 0.6, (4, draws, people, dimensions))
    weights = np.exp(logs) / np.exp(logs).mean(-1, keepdims=True)
    return fake_fit(
        noisy_draws(truth, 4, draws),
        trials,
        individual_attention=(("individual", "dimension"), weights),
        individual_attention_spread=((), rng.lognormal(-0.7, 0.1, (4, draws))),
    )

"""The jump between a rater's two accounts leaves the posterior as it is, and frees a chain."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import bayessim as bs
from bayessim.backend.build import build
from bayessim.backend.run import runner
from bayessim.inference.chains import first_state
from bayessim.inference.dynamics import Dynamics
from bayessim.judgments.any_kind import read_study
from tests.fits import first_values

pytestmark = pytest.mark.filterwarnings("ignore:The ratings of 1 participant")

GAINS = np.array([0.25, 0.3, 0.5, 0.7, 0.9, 1.1, 1.3, -0.6])


def ratings(seed, levels):
    rng = np.random.default_rng(seed)
    z = np.random.default_rng(0).normal(size=(14, 2))
    first, second = np.triu_indices(len(z), 1)
    closeness = np.exp(-np.linalg.norm(z[first] - z[second], axis=1))
    felt = 3 * GAINS[:, None] * (closeness - closeness.mean()) + rng.logistic(0, 0.1, (8, 91))
    rows = {
        "participant": np.repeat([f"p{i}" for i in range(8)], len(first)),
        "item1": np.tile(first, 8),
        "item2": np.tile(second, 8),
        "similarity": np.ceil(levels * expit(2 * felt.ravel())).astype(int),
    }
    return bs.read_ratings(pd.DataFrame(rows))


@pytest.fixture(scope="module")
def chain():
    study = bs.Model(dimensions=2, guessing=False).specify(
        read_study([ratings(1, 5), ratings(2, 7)])
    )
    [init] = first_values(study)
    with runner(build(study.source), study.data) as stan, stan.worker() as worker:
        rng = np.random.default_rng(0)
        dynamics = Dynamics(worker, first_state(init, study.widths), rng, jumps=study.jumps)
        dynamics.warm_up(80)
        yield worker, dynamics, study


@pytest.mark.parametrize("scale", [0, 1])
def test_a_flip_changes_the_density_by_the_odds_that_proposed_it(chain, scale):
    worker, dynamics, _ = chain
    flips, rng = dynamics.jumps[scale], np.random.default_rng(1)
    here = worker.position(dynamics.state().position)

    class Eager:  # which flips unlikely raters too
        random = rng.random

        def logistic(size):
            return rng.normal(-5, 10, size)

    proposals = [x for _ in range(80) if (x := flips(here, here, Eager))]
    assert len(proposals) > 3
    before = worker.variables(here)
    for proposal in proposals:
        change = worker.log_density(proposal.position)[0] - worker.log_density(here)[0]
        assert change == pytest.approx(-proposal.log_odds_back, abs=1e-5)
        after = worker.variables(proposal.position)
        np.testing.assert_allclose(abs(after["trait"]), abs(before["trait"]), atol=1e-10)
        np.testing.assert_allclose(after["trait_centre"], before["trait_centre"], atol=1e-10)


def test_a_chain_that_starts_with_a_double_negative_leaves_it():
    data = ratings(1, 5)
    short = {"chains": 1, "cores": 1, "seed": 1, "sampler": "langevin", "check": False}
    fit = bs.Model(dimensions=2).fit(data, draws=2, warmup=80, **short)
    twisted = fit.idata["posterior"]
    twisted["ratings_gain"].values[..., 2] *= -1
    twisted["ratings_reversed"].values[..., 2] = 1
    start = type(fit)(fit.model, data, fit.idata, fit.info)
    assert start.log_predictive(data) == pytest.approx(fit.log_predictive(data))
    again = fit.model.fit(data, start=start, draws=200, **short).posterior
    swapped = again["ratings_reversed"].mean(["chain", "draw"]).values
    assert swapped[2] < 0.3 and swapped[7] > 0.5

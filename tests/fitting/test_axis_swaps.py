"""The jump between orders of the axes leaves the posterior as it is, and is worth trying."""

from collections import Counter
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import bayessim as bs
from analyses.benchmarks import groups
from bayessim.backend.build import build
from bayessim.backend.run import runner
from bayessim.embedding.axis_swaps import AxisSwaps, shuffled
from bayessim.inference.chains import first_state
from bayessim.inference.dynamics import Dynamics
from tests.fits import first_values

AGES = pd.DataFrame({"participant": [f"p{i:02}" for i in range(6)], "age": np.arange(6.0)})


@pytest.fixture(scope="module")
def trials():
    rng = np.random.default_rng(0)
    z = rng.normal(0, 0.2, (30, 3))  # enough stimuli for the first axes to have angles
    return groups.study({"A": z, "B": z}, groups.People(6, 250, paired=True), rng)


def test_the_surrogate_steps_are_reversible_under_the_prior():
    sizes, precisions = np.array([9.0, 7.0, 4.0, 3.0]), np.array([1.0, 1.5, 2.0, 9.0])
    orders, rng = list(permutations(range(3))), np.random.default_rng(0)
    chance = softmax([-precisions[:3] @ sizes[list(x)] / 2 for x in orders])
    flow = np.zeros((6, 6))
    for i, start in enumerate(orders):
        start = np.array([*start, 3])
        ends = Counter(
            tuple(start[shuffled(sizes[start], precisions, 3, rng)]) for _ in range(4000)
        )
        flow[i] = [chance[i] * ends[(*x, 3)] / 4000 for x in orders]
    assert flow.sum() == pytest.approx(1) and np.trace(flow) < 0.7
    np.testing.assert_allclose(flow, flow.T, atol=0.008)


@pytest.mark.parametrize("options", [{}, {"sensitivity": False}, {"kernel": bs.Exponential(rho=1)}])
def test_a_swap_changes_only_the_prior_that_proposed_it(trials, options):
    study = bs.Model(max_dimensions=8, **options).specify(trials[trials.group == 0])
    [init] = first_values(study)
    rng, tried = np.random.default_rng(0), 0
    with runner(build(study.source), study.data) as stan, stan.worker() as worker:
        dynamics = Dynamics(worker, first_state(init, study.widths), rng)
        dynamics.warm_up(40)
        for _ in range(30):  # one position may offer no swap
            position = worker.position(dynamics.sample(1, 1).state.position)
            momentum = rng.normal(size=len(position))
            if not (proposal := AxisSwaps(worker, len(position))(position, momentum, rng)):
                continue
            here, there = (worker.log_density(x)[0] for x in (position, proposal.position))
            assert here - there == pytest.approx(proposal.log_odds_back, abs=1e-6)
            assert np.linalg.norm(proposal.momentum) == pytest.approx(np.linalg.norm(momentum))
            tried += 1
    assert tried > 5


@pytest.mark.parametrize("options", [{}, {"covariates": AGES}], ids=["places", "covariates"])
def test_many_swaps_are_accepted_where_other_parts_follow_the_scales(trials, options):
    study = bs.Model(max_dimensions=8, **options).specify(trials)
    [init] = first_values(study)
    with runner(build(study.source), study.data) as stan, stan.worker() as worker:
        state, rng = first_state(init, study.widths), np.random.default_rng(0)
        dynamics = Dynamics(worker, state, rng, jumps=study.jumps)
        dynamics.warm_up(60)
        outcomes = Counter(dynamics.jump(*dynamics.jumps) for _ in range(200))
    assert outcomes[True] > max(20, outcomes[False] / 4)

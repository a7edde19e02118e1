"""A right posterior covers a truth from its prior nine times in ten, however small the study.

One study's similarities all miss together when it misjudges their spread. So their pattern, which
tells much in few studies, is tested for each kind, and the spread over all kinds together.
"""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import bayessim as bs
from analyses.benchmarks import kind_calibration
from analyses.benchmarks.kind_calibration import FIT, KINDS, STIMULI, covered, log_ratios
from tests.fits import displays

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::bayessim.BayessimWarning")]


def truth_and_fit(model, design, seed, **options):
    truth = model.prior(design, draws=1, seed=seed)
    data = truth.simulate(seed=10_000 + seed)
    return truth, model.fit(data, seed=20_000 + seed, cores=1, **FIT | options)


@cache
def coverage(kind):
    rows = []
    for seed in 1000 * KINDS.index(kind) + np.arange(40):
        design = kind_calibration.design(kind, np.random.default_rng(seed))
        true, draws = map(log_ratios, truth_and_fit(bs.Model(dimensions=2), design, int(seed)))
        spreads = [x.std(axis=0, keepdims=True) for x in (draws, true)]
        rows.append((covered(draws / spreads[0], true / spreads[1]), covered(*spreads)))
    table = pd.DataFrame(rows, columns=["pattern", "spread"])
    print(kind, table.agg(["mean", "sem"]).round(3), sep="\n")
    return table


@pytest.mark.parametrize("kind", KINDS)
def test_the_pattern_of_similarities(kind):
    assert coverage(kind)["pattern"].mean() == pytest.approx(0.9, abs=0.05)


def test_the_spread_of_similarities():
    spread = pd.concat(map(coverage, KINDS))["spread"]
    assert spread.mean() == pytest.approx(0.9, abs=0.06)


def test_peoples_weights_and_the_effects_of_covariates():
    def quantities(estimate):
        """(quantity, draw), sorted over the axes, whose order is arbitrary."""
        flat = estimate.predictor.flat
        found = np.log(flat("individual_attention")), flat("covariate_effect")
        return [np.sort(x).reshape(len(x), -1).T for x in found]

    rows = []
    for seed in range(100):
        shown = displays(STIMULI, 120, participants=8, seed=seed)
        people = pd.Index(shown["participant"].unique(), name="participant")
        known = pd.DataFrame(np.random.default_rng(seed).normal(size=(8, 2)), people, ["x", "y"])
        model = bs.Model(dimensions=2, covariates=known)
        true, draws = map(quantities, truth_and_fit(model, shown, seed, sampler="langevin", thin=4))
        rows.append([*map(covered, draws, true)])
    table = pd.DataFrame(rows, columns=["weights", "effects"])
    print(table.agg(["mean", "sem"]).round(3))
    np.testing.assert_allclose(table.mean(), 0.9, atol=0.05)

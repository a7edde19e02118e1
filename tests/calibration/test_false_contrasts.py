"""Groups of people who differ, drawn from one population: a contrast should seldom find a gap."""

import numpy as np
import pandas as pd
import pytest

import bayessim as bs
from tests.fits import KERNEL, QUICK, coordinates, displays

pytestmark = pytest.mark.slow
GROUPS, PEOPLE = ("a", "b"), 16
TRIALS_EACH = 50  # with 20, the prior holds even a wrong model to a tenth
STUDIES = 400  # a rate of 0.1 then has a standard error of at most 0.015
LEAST, MOST = 0.055, 0.145


def false_alarms(seed, **model):
    """For each contrast, the share of one study's 90% intervals that exclude 0."""
    rng = np.random.default_rng([1, seed])
    truth = coordinates(12, seed=seed) * [1.3, 0.9]
    shown = displays(
        truth.index, TRIALS_EACH * PEOPLE, participants=PEOPLE, groups=GROUPS, seed=seed
    )
    weights = {f"p{i:02}": np.exp(rng.normal(0, 0.6, 2)) for i in range(PEOPLE)}
    trials = bs.VirtualSubject(truth, KERNEL, weights).respond(shown, seed=rng)
    options = QUICK | {"chains": 1, "draws": 200, "sampler": "langevin", "seed": seed}
    fit = bs.Model(dimensions=2, **model).fit(trials, **options, progress=False)
    asked = {"fit": fit, "group": "a", "other": "b", "ignore_individuals": True}
    full = bs.attention_contrast(**asked)
    tables = {
        "attention": full.drop("sensitivity"),
        "sensitivity": full.loc[["sensitivity"]],
        "similarity": bs.similarity_contrast(**asked),
    }
    if len(fit.dimensions_that_matter) > 1:
        tables["difference"] = bs.attention_contrast(**asked, between_dimensions=True)
    return {name: (table["low"] * table["high"] > 0).mean() for name, table in tables.items()}


def test_about_a_tenth_of_the_intervals_exclude_zero():
    rates = pd.DataFrame(false_alarms(seed, places="shared") for seed in range(STUDIES))
    print(rates.agg(["mean", "sem", "count"]).round(3))
    assert rates.mean().between(LEAST, MOST).all()


def test_no_more_do_where_each_group_has_places_of_its_own():
    """Fewer may, since the prior allows for shifts and this truth has none at all."""
    rates = pd.DataFrame(false_alarms(seed) for seed in range(STUDIES // 4))
    print(rates.agg(["mean", "sem", "count"]).round(3))
    assert rates.mean().max() < MOST


def test_a_model_without_individuals_fails_that_test():
    rates = pd.DataFrame(false_alarms(seed, attention="group") for seed in range(60))
    print(rates.agg(["mean", "sem", "count"]).round(3))
    assert rates.mean().max() > MOST

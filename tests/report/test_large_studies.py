"""What the report does to be quick leaves its numbers those of the fit's own tables."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bayessim as bs
from bayessim.embedding.results import predictor as embedding_predictor
from bayessim.fitting.predictive_checks import CHECK_DRAWS
from bayessim.report import page_tables
from tests.fits import KERNEL, fake_fit
from tests.plots.studies import people_fit


@pytest.fixture(scope="module")
def fit():
    return people_fit(dimensions=3, draws=60)


def test_shared_similarities_are_computed_once_and_change_no_table(fit, monkeypatch):
    def tables():
        return fit.participants(), fit.predictive_check()

    alone = tables()
    with fit.predictor.sharing(fit.trials, CHECK_DRAWS):
        other_trials = fit.predictor.thinned(CHECK_DRAWS).log_predictive(fit.trials[5:20])
        with monkeypatch.context() as patch:
            patch.setattr(type(fit.predictor), "_log_similarity", None)
            shared = tables()
    for own, other in zip(alone, shared, strict=True):
        pd.testing.assert_frame_equal(own, other, check_exact=True)
    few = fit.predictor.thinned(CHECK_DRAWS)
    assert few is not fit.predictor.thinned(CHECK_DRAWS)
    np.testing.assert_allclose(other_trials, few.log_predictive(fit.trials)[5:20])


def test_a_very_large_study_is_checked_on_a_sample_and_the_tables_say_so(fit, monkeypatch):
    def tables():
        found = {table.title: table for table in page_tables.of_fit(fit, None)}
        return found["Fit to the trials"], found["Predictive check"]

    assert not any("random" in table.text for table in tables())
    monkeypatch.setattr(page_tables, "MOST_CHECKED", 100)
    scores, check = tables()
    assert scores.rows[-1][:2] == ["all", "100"]
    assert all("a random 100 of the 180 trials" in table.text for table in (scores, check))


@pytest.mark.parametrize("rho", [2.0, 1.3])
def test_many_people_at_once_and_in_threads_equal_the_closed_form(fit, rho, monkeypatch):
    monkeypatch.setattr(embedding_predictor, "THREAD_VALUES", 2000)
    z, weights = fit.posterior["z"].values, fit.posterior["individual_attention"].values
    predictor = fake_fit(
        z,
        fit.trials,
        model=bs.Model(replace(KERNEL, rho=rho), 3, smoothing=0),
        individual_attention=(("individual", "dimension"), weights),
        individual_attention_spread=((), np.ones(z.shape[:2])),
    ).predictor
    first, second = np.triu_indices(10, 1)
    terms = np.abs(z[:, :, first] - z[:, :, second]) ** rho
    distance = np.einsum("cspd,csid->ipcs", terms, weights).reshape(6, 45, -1) ** (1 / rho)
    expected, rows = np.log(np.exp(-10 * distance) + 0.001), predictor.individual_rows
    np.testing.assert_allclose(predictor.log_similarity_in_each(first, second, rows), expected)
    singly = predictor.log_similarity(np.tile(first, 6), np.tile(second, 6), rows.repeat(45))
    np.testing.assert_allclose(singly.reshape(expected.shape), expected)

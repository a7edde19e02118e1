import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats
from scipy.special import logsumexp

from bayessim.similarity import selection
from bayessim.trials import TrialType

KINDS = [
    TrialType(shown, selected, ranked)
    for shown in range(2, 9)
    for selected in range(1, shown)
    for ranked in ([True, False] if selected > 1 else [True])
]


def by_enumeration(s, kind):
    first = range(kind.n_select)
    total = 0.0
    for order in [first] if kind.ranked else itertools.permutations(first):
        left, product = list(range(len(s))), 1.0
        for option in order:
            product *= s[option] / sum(s[i] for i in left)
            left.remove(option)
        total += product
    return total


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_equals_enumeration_and_outcomes_sum_to_one(kind):
    log_s = np.random.default_rng(0).normal(0, 2, kind.n_references)
    found = selection.log_probability(log_s, kind)
    assert found == pytest.approx(np.log(by_enumeration(np.exp(log_s), kind)), rel=1e-12)
    orders = selection.outcomes(kind)
    assert len(orders) == kind.n_outcomes
    every = selection.log_probability(log_s[orders], kind)
    assert np.exp(every).sum() == pytest.approx(1)
    assert np.exp(selection.with_lapse(every, 0.3, kind)).sum() == pytest.approx(1)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.sampled_from([kind for kind in KINDS if kind.n_outcomes <= 400]),
    arrays(float, 8, elements=st.floats(-5000, 5000)),
)
def test_extreme_similarities_still_sum_to_one(kind, log_s):
    every = selection.log_probability(log_s[selection.outcomes(kind)], kind)
    assert np.isfinite(every).all()
    assert logsumexp(every) == pytest.approx(0, abs=1e-9)


def test_a_hopeless_choice_has_its_exact_log_probability():
    log_s = np.array([-2000.0, -1000.0, 0.0])
    assert selection.log_probability(log_s, TrialType(3, 2, True)) == pytest.approx(-3000)
    assert selection.log_probability(log_s, TrialType(3, 2, False)) == pytest.approx(
        -3000 + np.log(2)
    )
    assert selection.with_lapse(np.array(-3000.0), 0.0, TrialType(3, 2, True)) == -3000


@pytest.mark.parametrize("ranked", [True, False])
def test_sampled_answers_follow_the_probabilities(ranked):
    kind, log_s, count = TrialType(4, 2, ranked), np.array([0.0, -0.5, -1.0, -2.0]), 20_000
    drawn = selection.sample_orders(np.tile(log_s, (count, 1)), 0.2, np.random.default_rng(1))[
        :, :2
    ]
    drawn = drawn if ranked else np.sort(drawn, axis=1)
    orders = selection.outcomes(kind)
    counts = [(drawn == order[:2]).all(axis=1).sum() for order in orders]
    expected = np.exp(
        selection.with_lapse(selection.log_probability(log_s[orders], kind), 0.2, kind)
    )
    assert stats.chisquare(counts, count * expected).pvalue > 0.01


def test_sharpness_is_bounded_and_can_be_undone():
    logs = np.linspace(-2, 2, 9)
    np.testing.assert_allclose(
        selection.unbent_sharpness(selection.bent_sharpness(logs)), logs, atol=1e-12
    )
    np.testing.assert_allclose(
        selection.bent_sharpness(np.array([-50, 0.01, 50])), [1 / 3, np.exp(0.01), 3], rtol=1e-6
    )

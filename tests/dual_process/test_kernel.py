import math
import subprocess
import sys
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bayessim.dual_process import FeatureRange, dual_process_kernel
from bayessim.dual_process.measures import default_thresholds, measure_terms, predicate_terms
from bayessim.errors import InputError

PAIR = np.array([[0.5, 0.9, 0.2, 0.3, 0.9, 0.4], [0.8, 0.7, 0.4, 0.6, 0.1, 0.6]])
G = {
    "gaussian": lambda d: math.exp(-d * d / 2),
    "shepard": lambda d: math.exp(-d),
    "tenenbaum": lambda d: math.exp(-d) / (1 + d),
}


def sums_by_hand(x, y, measures, eps1, eps2):
    """Eq. 1 to 3 and the measures as the paper prints them."""
    common = distance = 0.0
    for a, b, measure in zip(x, y, measures, strict=True):
        if measure == 1:
            common += a * b
        elif measure == 2 and 1 - (a + b) / 2 <= eps1:
            common += (a + b) / 2
        elif measure == 3:
            distance += abs(a - b)
        elif measure == 4:
            distance += sum(d for d in (a - b, b - a) if 1 - d <= eps2)
    return common, distance


@pytest.mark.parametrize(
    ("measures", "xy", "xx", "yy"),
    [
        ([1, 2, 2, 3, 4, 4], 0.436518606660, 0.5375, 0.41),
        ([1, 2, 2, 1, 4, 4], 0.581024839512, 0.58, 0.50),
    ],
)
def test_worked_values(measures, xy, xx, yy):
    gram = dual_process_kernel(PAIR, PAIR, measures=measures, eps1=0.25, eps2=0.75)
    assert_allclose(gram, [[xx, xy], [xy, yy]], rtol=0, atol=1e-12)
    assert_allclose(dual_process_kernel(*PAIR, measures, 0.25, 0.75), [[xy]], rtol=0, atol=1e-12)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("g", G)
@pytest.mark.parametrize("normalise", [False, True])
def test_matches_loops(seed, g, normalise):
    rng = np.random.default_rng(seed)
    k = seed + 1
    X, Y, measures = rng.random((3, k)), rng.random((5, k)), rng.integers(1, 5, k)
    fixed = rng.random() if seed % 3 == 0 else None
    alpha = sum(measures < 3) / k if fixed is None else fixed
    rest = (measures, 1 - Y.mean(), 1 - Y.std())
    mean = np.mean([sums_by_hand(a, b, *rest)[1] for a, b in permutations(Y, 2)]) or 1

    def by_hand(x, y):
        common, distance = sums_by_hand(x, y, *rest)
        if normalise:
            return common / k + (1 - alpha) * G[g](distance / mean)
        return alpha / 2 * common + (1 - alpha) / 2 * G[g](distance)

    gram = dual_process_kernel(X, Y, measures, alpha=fixed, generalisation=g, normalise=normalise)
    assert_allclose(gram, [[by_hand(x, y) for y in Y] for x in X], rtol=1e-12)


def test_binary_features_give_the_set_counts():
    x, y = np.array([1.0, 1, 1, 0, 0, 1]), np.array([1.0, 0, 0, 1, 0, 0])
    assert [terms.sum() for terms in predicate_terms(x, y, 0.25, 0.25)] == [1, 3, 1]
    assert measure_terms(x, y, 4, 0.25, 0.25).sum() == 4


def test_a_value_on_the_threshold_counts_despite_rounding():
    assert 0.3 - 0.1 < 0.2
    assert measure_terms(np.array(0.3), np.array(0.1), 4, 0, 0.8) > 0
    assert measure_terms(np.array(0.3), np.array(0.3), 2, 0.7, 0) > 0
    assert measure_terms(np.array(0.3), np.array(0.1 + 1e-9), 4, 0, 0.8) == 0


def test_default_thresholds():
    assert default_thresholds(np.array([[0.0, 0.4], [0.4, 0.0]])) == pytest.approx((0.8, 0.8))


def test_scaling_clips_and_ignores_constant_columns():
    training = [[2, 7, 0.3], [6, 7, 0.1 + 0.2]]
    scaled = FeatureRange.of(training).scale([[3, 7, 0.3], [-5, 9, 1], [99, 0, 0]])
    assert_array_equal(scaled, [[0.25, 0, 0], [0, 0, 0], [1, 0, 0]])
    with pytest.raises(InputError, match="Expected 3 features"):
        FeatureRange.of(training).scale([[1.0]])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X": [[0.1, np.nan]]}, "missing value.*row 0, column 1"),
        ({"X": [[0.1, None]]}, "missing value"),
        ({"X": np.ma.array([[0.1, 0.2]], mask=[[0, 1]])}, "missing value"),
        ({"X": pd.DataFrame({"a": [0.1], "b": [pd.NA]})}, "missing value.*feature 'b'"),
        ({"X": pd.DataFrame([[np.nan] * 2], index=["owl"])}, "'owl' has no features"),
        ({"X": pd.DataFrame({"a": [0.1], "b": ["red"]})}, "'b'.*get_dummies"),
        ({"Y": [[np.inf, 0.2]]}, "In Y, there is an infinite"),
        ({"X": [[0.1, 1.5]]}, r"\[0, 1\].*1.5"),
        ({"X": [[0.1, 1j]]}, "real numbers"),
        ({"X": [[0.1, 0.2], [0.3]]}, "real numbers"),
        ({"X": [[]]}, "one feature"),
        ({"X": [[0.1]]}, "X has 1 features"),
        (
            {"X": pd.DataFrame({"a": [0], "b": [1]}), "Y": pd.DataFrame({"b": [1], "a": [0]})},
            "order",
        ),
        ({"measures": None}, "one entry for each"),
        ({"measures": [1]}, "one entry for each"),
        ({"measures": [0, 1]}, "no measure 0"),
        ({"measures": [1.5, 1]}, "no measure 1.5"),
        ({"eps1": 1.1}, "eps1"),
        ({"eps2": np.nan}, "eps2"),
        ({"alpha": -0.1}, "alpha"),
        ({"normalise": "no"}, "normalise"),
        ({"generalisation": "cauchy"}, "'cauchy'.*'shepard'"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(InputError, match=message):
        dual_process_kernel(**{"X": [[0.1, 0.2]], "Y": [[0.3, 0.4]], "measures": [1, 3]} | change)


def test_the_measures_load_without_scikit_learn():
    code = "import sys, bayessim.dual_process.measures; sys.exit('sklearn' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)

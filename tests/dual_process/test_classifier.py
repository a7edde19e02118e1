import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator

from bayessim.dual_process import DualProcessClassifier, dual_process_kernel
from bayessim.errors import BayessimWarning, InputError


def quiet(**settings):
    return DualProcessClassifier(progress=False, **settings)


@pytest.fixture
def band():
    """A class in the middle of one feature, which no dot product can separate."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(-5, 5, (120, 3)), columns=["size", "hue", "tilt"])
    return X, np.where(X["size"].abs() < 2.5, "middle", "edge")


@pytest.mark.slow
@pytest.mark.parametrize("normalise", [True, False])
def test_estimator_checks(normalise):
    check_estimator(quiet(normalise=normalise))


def test_feature_name_checks():
    check_dataframe_column_names_consistency("DualProcessClassifier", quiet(C=10, cv=2))


def test_finds_the_feature_that_must_be_measured(band):
    X, y = band
    model = quiet().fit(X[:80], y[:80])
    assert model.measure_table().loc["size", "name"] in ("city block", "Hamming")
    assert model.alpha_ == np.mean(model.measures_ < 3)
    linear = quiet(measures=[1, 1, 1]).fit(X[:80], y[:80])
    assert model.score(X[80:], y[80:]) > linear.score(X[80:], y[80:]) + 0.15
    assert model.C_ == quiet(measures=model.measures_).fit(X[:80], y[:80]).C_


@pytest.mark.parametrize("normalise", [True, False])
def test_is_an_svm_on_the_kernel_of_clipped_features(band, normalise):
    X, y = band
    new, measures = X[80:] * 2, [3, 2, 4]
    model = quiet(measures=measures, C=5, normalise=normalise).fit(X[:80], y[:80])
    scaler = MinMaxScaler(clip=True).fit(X[:80])
    training = scaler.transform(X[:80])
    gram = dual_process_kernel(training, measures=measures, normalise=normalise)
    across = dual_process_kernel(scaler.transform(new), training, measures, normalise=normalise)
    svm = SVC(kernel="precomputed", C=5).fit(gram, y[:80])
    assert_allclose(model.similarity(new), across, atol=1e-12)
    assert_allclose(model.decision_function(new), svm.decision_function(across), atol=5e-3)
    assert_array_equal(model.predict(new), svm.predict(across))
    assert model.min_eigenvalue_ == pytest.approx(np.linalg.eigvalsh(gram)[0])
    assert model.min_eigenvalue_ < 0


def test_pipeline_and_grid_search_keep_names(band):
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), quiet(C=10))
    grid = {"dualprocessclassifier__generalisation": ["gaussian", "shepard"]}
    best = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(*band).best_estimator_
    assert best[-1].measure_table().index.tolist() == ["size", "hue", "tilt"]


def test_constant_column_class_of_one_and_fixed_alpha(band):
    X, y = band
    y[0] = "rare"
    model = quiet(alpha=0.25, C=10).fit(X.assign(flat=7), y)
    assert model.classes_.tolist() == ["edge", "middle", "rare"]
    assert (model.alpha_, model.measures_[-1]) == (0.25, 1)
    assert_array_equal(model.similarity(X.assign(flat=7)), model.similarity(X.assign(flat=99)))


def test_progress_goes_to_standard_error(band, capsys):
    quiet(C=1).fit(*band)
    assert capsys.readouterr() == ("", "")
    DualProcessClassifier(C=1).fit(*band)
    out, err = capsys.readouterr()
    assert not out and "Choosing measures" in err


def test_warns_at_the_iteration_cap(band):
    with pytest.warns(BayessimWarning, match="max_iter=2") as caught:
        quiet(max_iter=2).fit(*band)
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("value", "dtype", "message"),
    [
        (np.nan, float, "missing value.*stimulus 4, feature 'hue'"),
        (pd.NA, "Float64", "missing value.*stimulus 4, feature 'hue'"),
        (pd.NA, object, "missing value.*stimulus 4, feature 'hue'"),
        (-np.inf, float, "infinite value.*stimulus 4, feature 'hue'"),
        ("red", object, "'hue'.*get_dummies"),
    ],
)
def test_bad_values_are_named(band, value, dtype, message):
    X, y = band
    bad = X.astype(dtype)
    bad.loc[4, "hue"] = value
    with pytest.raises(InputError, match=message):
        quiet().fit(bad, y)
    with pytest.raises(InputError, match=message):
        quiet(measures=[1, 2, 3], C=1).fit(X, y).predict(bad)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([[0], [1]], ["a", "a"], "only one class, 'a'"),
        ([[0], [1], [2]], ["a", np.nan, "b"], "missing class.*row 1"),
        ([[0], [1]], ["a", "b"], "Every class has one"),
        ([[0, 1], [np.nan, np.nan]], [0, 1], "row 1 has no features"),
        ([[], []], [0, 1], "0 feature"),
        ([[3], [3], [3]], [0, 1, 1], "Every feature is constant"),
        ([[0], [1]], [0.5, 1.5], "continuous"),
    ],
)
def test_unusable_training_set_leaves_no_stale_fit(X, y, message):
    model = quiet(C=1).fit([[0], [1], [2], [3]], [0, 0, 1, 1])
    with pytest.raises(InputError, match=message):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict([[0]])


@pytest.mark.parametrize(
    "setting", [{"C": 0}, {"C": "best"}, {"cv": 1}, {"max_iter": -1}, {"measures": [1]}]
)
def test_bad_settings(band, setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        quiet(**setting).fit(*band)

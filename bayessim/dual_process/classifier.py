"""A scikit-learn classifier over the dual-process kernel."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import eigvalsh
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from bayessim.attributes import require_finite
from bayessim.dual_process import inputs
from bayessim.dual_process.kernel import KernelSettings, distance_unit
from bayessim.dual_process.measure_search import choose_measures
from bayessim.dual_process.measures import MEASURE_NAMES, PRODUCT, Floats, Integers
from bayessim.dual_process.scaling import FeatureRange
from bayessim.dual_process.validation import CandidateScorer, Fold, make_svm, stratified_folds
from bayessim.errors import BayessimWarning, InputError

# In the units of a plain linear SVM on the scaled features.
PENALTY_GRID = (0.01, 0.1, 1.0, 10.0, 100.0, 1000.0)


class DualProcessClassifier(ClassifierMixin, BaseEstimator):
    """A one-vs-one SVM whose kernel counts some features and measures others.

    Scaling, thresholds, penalty and measures are all learnt from the training data alone.

    Args:
        measures: A measure (1 to 4) for each feature, in column order. None searches for them.
        C: The SVM's penalty. "auto" cross-validates it before the search and again after it.
        alpha: The weight of common features. None: the share of features on measure 1 or 2.
        eps1: The co-occurrence threshold. None: 1 − mean of the scaled training values.
        eps2: The Hamming threshold. None: 1 − their standard deviation.
        generalisation: "gaussian", "shepard" or "tenenbaum".
        normalise: False gives eq. 5 literally, whose distance term vanishes with many features.
        cv: The number of folds that rate each candidate.
        max_iter: The cap on the solver's iterations for each pair of classes.
        random_state: Seeds the folds and the order of the search.
        progress: Show a bar on standard error.

    Attributes:
        measures_: The measure of each feature; `measure_table()` adds the names.
        alpha_, eps1_, eps2_, C_: The values in use.
        min_eigenvalue_: Of the training Gram matrix; negative where the kernel is indefinite.
        n_iter_: The solver's iterations for each pair of classes.
    """

    def __init__(
        self,
        *,
        measures: ArrayLike | None = None,
        C: float | str = "auto",
        alpha: float | None = None,
        eps1: float | None = None,
        eps2: float | None = None,
        generalisation: str = "gaussian",
        normalise: bool = True,
        cv: int = 3,
        max_iter: int = 100_000,
        random_state: int | np.random.RandomState | None = 0,
        progress: bool = True,
    ) -> None:
        self.measures = measures
        self.C = C
        self.alpha = alpha
        self.eps1 = eps1
        self.eps2 = eps2
        self.generalisation = generalisation
        self.normalise = normalise
        self.cv = cv
        self.max_iter = max_iter
        self.random_state = random_state
        self.progress = progress

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Choose the penalty and the measures, then train the SVM on all of `X`."""
        # A refit that fails must not leave the old SVM beside new scaling or classes.
        if hasattr(self, "svm_"):
            delattr(self, "svm_")
        self._check_solver_settings()
        values, codes = self._read_training(X, y)
        self.range_ = FeatureRange.of(values)
        if not self.range_.varies.any():
            raise InputError("Every feature is constant, so nothing tells the classes apart.")
        self.training_ = self.range_.scale(values)
        self.settings_ = KernelSettings.for_training(
            self.training_, self.eps1, self.eps2, self.alpha, self.generalisation, self.normalise
        )
        self.eps1_, self.eps2_ = self.settings_.eps1, self.settings_.eps2
        self.C_, self.measures_ = self._choose(codes)
        self.alpha_ = self.settings_.alpha_for(self.measures_)

        gram, self.distance_unit_ = self._training_gram(self.measures_)
        self.min_eigenvalue_ = float(eigvalsh(gram, subset_by_index=(0, 0))[0])
        self._fit_svm(gram, codes)
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class that wins the most one-vs-one votes."""
        similarity = self.similarity(X)
        return self.classes_[self.svm_.predict(similarity)]

    def decision_function(self, X: ArrayLike) -> Floats:
        """As for scikit-learn's SVC: a column a class, or one value a stimulus for two classes."""
        similarity = self.similarity(X)
        return self.svm_.decision_function(similarity)

    def similarity(self, X: ArrayLike) -> Floats:
        """The fitted kernel between each row of `X` and each training stimulus."""
        check_is_fitted(self, "svm_")
        with _as_input_error():
            values = validate_data(
                self, _numeric(X), reset=False, dtype=np.float64, ensure_all_finite=False
            )
        require_finite(values, X)
        sums = self.settings_.sums(self.range_.scale(values), self.training_, self.measures_)
        return self.settings_.combine(*sums, self.measures_, self.distance_unit_)

    def measure_table(self) -> pd.DataFrame:
        """Each feature's measure, by number and by name, indexed by the feature's name."""
        check_is_fitted(self, "svm_")
        features = getattr(self, "feature_names_in_", range(self.n_features_in_))
        return pd.DataFrame(
            {"measure": self.measures_, "name": [MEASURE_NAMES[code] for code in self.measures_]},
            index=pd.Index(features, name="feature"),
        )

    def _check_solver_settings(self) -> None:
        inputs.require_integer(self.cv, "cv", 2)
        inputs.require_integer(self.max_iter, "max_iter", 1)
        if not (0 < float(self.C) < np.inf if isinstance(self.C, Real) else self.C == "auto"):
            raise InputError(f"C must be a positive number or 'auto', not {self.C!r}.")

    def _read_training(self, X: ArrayLike, y: ArrayLike) -> tuple[Floats, Integers]:
        if y is not None:
            # As objects, because NumPy would turn a NaN among strings into a class called "nan".
            missing = np.flatnonzero(pd.isna(np.asarray(y, dtype=object)))
            if missing.size and np.asarray(y).ndim:
                raise InputError(f"y has a missing class (NaN) in row {missing[0]}.")
        with _as_input_error():
            values, labels = validate_data(
                self, _numeric(X), y, dtype=np.float64, ensure_all_finite=False
            )
            check_classification_targets(labels)
        require_finite(values, X)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError(
                f"y has only one class, {self.classes_.tolist()[0]!r}; at least two are needed."
            )
        return values, codes

    def _choose(self, codes: Integers) -> tuple[float, Integers]:
        """The penalty and the measures: the user's, or else the best by cross-validation."""
        random = check_random_state(self.random_state)
        folds = stratified_folds(codes, self.cv, random)
        if not folds and (self.measures is None or self.C == "auto"):
            raise InputError(
                "Every class has one stimulus, so none can be held out to choose the measures "
                "and C. Give both, or add stimuli."
            )
        if self.measures is None:
            penalty = self._choose_penalty(np.full(self.n_features_in_, PRODUCT), codes, folds)
            measures = choose_measures(
                self.training_,
                CandidateScorer(codes, folds, penalty, self.max_iter),
                self.settings_,
                order=random.permutation(np.flatnonzero(self.range_.varies)),
                progress=self.progress,
            )
        else:
            measures = inputs.measure_codes(self.measures, self.n_features_in_)
        # The penalty that suited the linear start need not suit the kernel that the search ends on.
        return self._choose_penalty(measures, codes, folds), measures

    def _choose_penalty(self, measures: Integers, codes: Integers, folds: list[Fold]) -> float:
        if self.C != "auto":
            return float(self.C)
        gram, _ = self._training_gram(measures)
        # The kernel divides the dot product by this, which weakens any given penalty as much.
        divisor = len(measures) if self.normalise else 2
        return max(
            (divisor * penalty for penalty in PENALTY_GRID),
            key=lambda penalty: CandidateScorer(codes, folds, penalty, self.max_iter)(gram),
        )

    def _training_gram(self, measures: Integers) -> tuple[Floats, float]:
        common, distance = self.settings_.sums(self.training_, self.training_, measures)
        unit = distance_unit(distance)
        return self.settings_.combine(common, distance, measures, unit), unit

    def _fit_svm(self, gram: Floats, codes: Integers) -> None:
        with warnings.catch_warnings():
            # Its advice, to scale the data, does not apply here.
            warnings.simplefilter("ignore", ConvergenceWarning)
            self.svm_ = make_svm(self.C_, self.max_iter).fit(gram, codes)
        self.n_iter_ = self.svm_.n_iter_
        if self.svm_.fit_status_:
            warnings.warn(
                f"The SVM stopped at max_iter={self.max_iter} before converging (the kernel's "
                f"smallest eigenvalue is {self.min_eigenvalue_:.3g}). Raise max_iter or lower C.",
                BayessimWarning,
                stacklevel=3,
            )


def _numeric(X: Any) -> Any:
    """`X` with masked and pandas' missing values as NaN, so that one check finds them all."""
    inputs.require_numeric_columns(X)
    if isinstance(X, pd.DataFrame):
        return X.where(X.notna(), np.nan)
    return np.ma.filled(X.astype(float), np.nan) if np.ma.isMaskedArray(X) else X


@contextmanager
def _as_input_error() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from error

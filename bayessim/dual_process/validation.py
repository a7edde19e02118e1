"""Cross-validation within the training set, which rates each candidate kernel."""

import warnings
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVC
from sklearn.utils import check_random_state

from bayessim.dual_process.inputs import require_integer
from bayessim.dual_process.measures import TOLERANCE, Floats, Integers
from bayessim.errors import InputError

type Fold = tuple[Integers, Integers]


def stratified_folds(
    y: ArrayLike, n_folds: int, random_state: int | np.random.RandomState | None = 0
) -> list[Fold]:
    """(training, held-out) row numbers, with every class in every training part.

    A class of one is never held out. Unlike scikit-learn's splitter this takes classes of any size.
    """
    require_integer(n_folds, "The number of folds", 2)
    _, codes, sizes = np.unique(np.asarray(y), return_inverse=True, return_counts=True)
    shuffled = check_random_state(random_state).permutation(np.flatnonzero(sizes[codes] > 1))
    by_class = shuffled[np.argsort(codes[shuffled], kind="stable")]
    parts = [np.sort(by_class[fold::n_folds]) for fold in range(min(n_folds, len(by_class)))]
    return [(np.setdiff1d(np.arange(len(codes)), part), part) for part in parts]


class CandidateScorer:
    """Rates the Gram matrices of one search by the macro-F1 of pooled held-out predictions.

    The average is over the classes that are held out. Once a candidate cannot beat the best so far,
    its other folds are skipped and it gets an upper bound instead. So use a new scorer each search.
    """

    def __init__(
        self, y: ArrayLike, folds: Sequence[Fold], C: float, max_iter: int = 100_000
    ) -> None:
        if not folds:
            raise InputError("There are no folds to score on.")
        self._codes = np.unique(np.asarray(y), return_inverse=True)[1]
        self._folds = list(folds)
        self._held_out = np.concatenate([held_out for _, held_out in folds])
        if len(np.unique(self._held_out)) < len(self._held_out):
            raise InputError("Each stimulus may be held out in one fold at most.")
        self._svm = make_svm(C, max_iter)
        self._best = -np.inf

    def __call__(self, gram: Floats) -> float:
        # Folds that are yet to run count as right, so the score can only fall.
        predicted, score = self._codes.copy(), 1.0
        for training, held_out in self._folds:
            if score <= self._best + TOLERANCE:
                return score
            predicted[held_out] = self._predict(gram, training, held_out)
            score = _macro_f1(self._codes[self._held_out], predicted[self._held_out])
        if score > self._best + TOLERANCE:
            self._best = score
            # Hard folds first: they rule out the next candidates soonest.
            wrong = predicted != self._codes
            self._folds.sort(key=lambda fold: -wrong[fold[1]].sum())
        return score

    def _predict(self, gram: Floats, training: Integers, held_out: Integers) -> Integers:
        columns = gram.take(training, axis=1)
        with (
            config_context(assume_finite=True, skip_parameter_validation=True),
            warnings.catch_warnings(),
        ):
            # A candidate that hits the cap is judged by its predictions, like any other.
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "The number of unique classes")
            self._svm.fit(columns[training], self._codes[training])
            return self._svm.predict(columns[held_out])


def make_svm(C: float, max_iter: int) -> SVC:
    # The solver is deterministic; the seed only stops it drawing from NumPy's global generator.
    return SVC(kernel="precomputed", C=C, max_iter=max_iter, random_state=0)


def _macro_f1(truth: Integers, predicted: Integers) -> float:
    # scikit-learn's f1_score spends as long checking its input as the SVM takes to fit.
    n_classes = max(truth.max(), predicted.max()) + 1
    actual, named, hits = (
        np.bincount(codes, minlength=n_classes)
        for codes in (truth, predicted, truth[truth == predicted])
    )
    present = actual > 0
    return float(np.mean(2 * hits[present] / (actual + named)[present]))

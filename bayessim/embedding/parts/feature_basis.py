"""A table of features as a few patterns over the judged stimuli: kernel principal components.

Only these reach Stan, so the cost of a gradient does not depend on the number of columns.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.linalg import eigh

from bayessim.attributes import categorical_columns
from bayessim.errors import InputError
from bayessim.wording import quote

MOST_PATTERNS, MOST_OF_ALL_TABLES = 200, 800
LINEAR = 0.25  # the weight of the kernel's linear term, beside 1 for the Gaussian one
FAINTEST = 0.02  # a pattern's variance, where the mean over all directions is 1
TIE_BREAK = 1e-4


class FeatureBasis:
    """The kernel is exp(-d²/2) - LINEAR * d²/2, centred, where d² is the mean squared difference of
    two stimuli's standardised columns. Everything is scaled by the judged stimuli alone, so the
    table's other rows have no effect on a fit.

    Attributes:
        patterns: (judged stimulus, pattern). The columns are orthogonal and sum to 0, and the rows
            have a mean squared length of 1.
    """

    def __init__(self, name: str, table: pd.DataFrame, judged: Sequence[str], most: int) -> None:
        self._labels = table.index
        self._judged = table.index.get_indexer(list(judged))
        self._numbers, self._levels = _standardised(table, self._judged)
        count = len(judged)
        kernel = self._uncentred(self._judged, self._judged)
        self._means = kernel.mean(axis=0)
        kernel = self._centred(kernel, self._means, self._means)
        unit = np.trace(kernel) / (count - 1)

        # Half of all directions stay outside, or patterns could not be told from residuals.
        most = min(most, count // 2)
        # Balanced categories have equal eigenvalues. A saved fit needs the same vectors anywhere.
        uneven = np.modf(np.arange(1, count + 1) ** 2 * (np.sqrt(5) - 1) / 2)[0]
        tilted = kernel + TIE_BREAK * unit * np.diag(uneven)
        vectors = eigh(tilted, subset_by_index=(count - most, count - 1))[1][:, ::-1]
        vectors = (vectors - vectors.mean(axis=0)) * np.where(uneven @ vectors < 0, -1, 1)
        values = (vectors * (kernel @ vectors)).sum(axis=0)
        # As in probabilistic PCA, what all directions have alike belongs to the residuals.
        floor = max(0.0, (np.trace(kernel) - values.sum()) / max(1, count - 1 - most))
        kept = values - floor > FAINTEST * unit
        if unit < 1e-12 or not kept.any():
            raise InputError(
                f"The table {quote(name)} makes no two of the judged stimuli more alike than any "
                "others: each column is constant, or text that differs for every stimulus. Add a "
                "column that does, or leave the table out."
            )
        variances = values[kept] - floor
        self._unit = variances.sum() / count
        self._projection = vectors[:, kept] * np.sqrt(variances / self._unit) / values[kept]
        self.patterns = kernel @ self._projection
        self.floor = floor / self._unit

    def beyond(self, labels: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Other stimuli's values of the patterns (Nyström's extension), and the covariance between
        them that the patterns leave out, as they do all of a category that nobody judged."""
        rows = self._labels.get_indexer(list(labels))
        across = self._uncentred(rows, self._judged)
        means = across.mean(axis=1)
        patterns = self._centred(across, means, self._means) @ self._projection
        among = self._centred(self._uncentred(rows, rows), means, means)
        return patterns, among / self._unit - patterns @ patterns.T

    def _uncentred(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        a, b = self._numbers[rows], self._numbers[others]
        half = ((a**2).sum(axis=1)[:, None] + (b**2).sum(axis=1)) / 2 - a @ b.T
        for codes, weight in self._levels:
            half += weight * (codes[rows, None] != codes[others])
        half /= max(1, a.shape[1] + len(self._levels))
        return np.exp(-half) - LINEAR * half

    def _centred(self, kernel: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return kernel - rows[:, None] - columns + self._means.mean()


def _standardised(
    table: pd.DataFrame, judged: np.ndarray
) -> tuple[np.ndarray, list[tuple[np.ndarray, float]]]:
    """The numbers that vary, and each category's codes with the weight of a mismatch. Either kind
    of column then has a mean squared difference of 2 between judged stimuli."""
    categories = categorical_columns(table)
    numbers = table.drop(columns=categories).to_numpy(dtype=float)
    numbers = numbers[:, np.ptp(numbers[judged], axis=0) > 0]
    numbers = (numbers - numbers[judged].mean(axis=0)) / numbers[judged].std(axis=0)
    levels = []
    for name in categories:
        codes = pd.factorize(table[name])[0]
        counts = np.bincount(codes[judged])
        if 1 < counts.max() < len(judged):
            levels.append((codes, 1 / float(1 - np.square(counts / len(judged)).sum())))
    return numbers, levels

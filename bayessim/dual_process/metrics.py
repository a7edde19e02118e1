"""Precision, recall, fallout and F1, by class and macro-averaged."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.metrics import multilabel_confusion_matrix
from sklearn.utils.multiclass import unique_labels

from bayessim.dual_process.measures import Floats
from bayessim.errors import InputError


def class_scores(
    y_true: ArrayLike, y_predicted: ArrayLike, classes: ArrayLike | None = None
) -> pd.DataFrame:
    """Precision, recall, fallout, F1 and the number of true cases, with a row for each class.

    `classes` defaults to those that occur in either argument. A ratio of 0 to 0 counts as 0, as in
    the paper, so a listed class that never occurs has an F1 of 0.
    """
    for name, labels in (("y_true", y_true), ("y_predicted", y_predicted)):
        values = np.asarray(labels, dtype=object)
        if values.ndim != 1 or values.size == 0 or pd.isna(values).any():
            raise InputError(f"{name} must list one class for each stimulus, with none missing.")
    try:
        seen = unique_labels(y_true, y_predicted)
        listed = pd.Index(seen if classes is None else classes, name="class")
        if listed.has_duplicates or not listed.isin(seen).any():
            raise ValueError(f"classes must be distinct, and include some of {seen.tolist()}")
        counts = multilabel_confusion_matrix(y_true, y_predicted, labels=listed.to_numpy())
    except (TypeError, ValueError) as error:
        raise InputError(f"The predictions cannot be scored: {error}") from error
    rejections, false_alarms, misses, hits = counts.reshape(-1, 4).T
    return pd.DataFrame(
        {
            "precision": _ratio(hits, hits + false_alarms),
            "recall": _ratio(hits, hits + misses),
            "fallout": _ratio(false_alarms, false_alarms + rejections),
            "f1": _ratio(2 * hits, 2 * hits + false_alarms + misses),
            "support": (hits + misses).astype(int),
        },
        index=listed,
    )


def macro_scores(
    y_true: ArrayLike, y_predicted: ArrayLike, classes: ArrayLike | None = None
) -> pd.Series:
    """The unweighted mean over classes of each score in `class_scores` (eq. 6)."""
    return class_scores(y_true, y_predicted, classes).drop(columns="support").mean()


def _ratio(part: Floats, whole: Floats) -> Floats:
    return np.divide(part, whole, out=np.zeros(len(part)), where=whole > 0)

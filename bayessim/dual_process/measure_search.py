"""The paper's greedy choice of a measure for each feature."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike
from tqdm.auto import tqdm

from bayessim.dual_process.inputs import unit_feature_matrix
from bayessim.dual_process.kernel import KernelSettings, distance_unit
from bayessim.dual_process.measures import (
    CITY_BLOCK,
    CO_OCCURRENCE,
    HAMMING,
    PRODUCT,
    TOLERANCE,
    Floats,
    Integers,
)
from bayessim.errors import InputError


def choose_measures(
    training: ArrayLike,
    score: Callable[[Floats], float],
    settings: KernelSettings,
    order: Iterable[int],
    *,
    validation: ArrayLike | None = None,
    progress: bool = False,
) -> Integers:
    """Start with every feature on m1, then give each in turn the measure that scores highest.

    A tie keeps the present measure. Only the visited feature's terms are recomputed.

    Args:
        training: (stimulus, feature) values in [0, 1].
        score: Rates a Gram matrix; higher is better. Its columns are the training stimuli, and
            its rows are those followed by the `validation` stimuli.
        settings: The thresholds and form of the kernel.
        order: The features to visit, each at most once.
        validation: Further stimuli for `score` to predict. They cannot also test the result.
        progress: Show a bar on standard error.
    """
    columns = rows = unit_feature_matrix(training, "training")
    n_training, n_features = columns.shape
    if validation is not None:
        extra = unit_feature_matrix(validation, "validation")
        if extra.shape[1] != n_features:
            raise InputError(f"Expected {n_features} validation features, not {extra.shape[1]}.")
        rows = np.vstack([columns, extra])
    visits = list(order)
    if len(set(visits) & set(range(n_features))) != len(visits):
        raise InputError(f"order must list features from 0 to {n_features - 1}, each at most once.")

    def rate(common: Floats, distance: Floats, measures: Integers) -> float:
        unit = distance_unit(distance[:n_training])
        value = score(settings.combine(common, distance, measures, unit))
        if np.isnan(value):
            raise InputError("score returned NaN, so the measures cannot be compared.")
        return value

    measures = np.full(n_features, PRODUCT, dtype=np.intp)
    sums = settings.sums(rows, columns, measures)
    best = rate(*sums, measures)
    for feature in tqdm(
        visits, desc="Choosing measures", unit="feature", leave=False, disable=not progress
    ):
        moves = _moves_from_product(*sums, rows[:, feature], columns[:, feature], settings)
        for measure, common, distance in moves:
            candidate = measures.copy()
            candidate[feature] = measure
            value = rate(common, distance, candidate)
            if value > best + TOLERANCE:
                best, measures, sums = value, candidate, (common, distance)
    return measures


def _moves_from_product(
    common: Floats, distance: Floats, x: Floats, y: Floats, settings: KernelSettings
) -> Iterator[tuple[int, Floats, Floats]]:
    """The two sums after moving one feature from m1 to each other measure.

    Distances are only ever added. Subtracting one could leave rounding error in place of zero,
    which division by the mean distance would turn into a signal.
    """
    others = common - settings.terms(x, y, PRODUCT)
    yield CO_OCCURRENCE, others + settings.terms(x, y, CO_OCCURRENCE), distance
    for measure in (CITY_BLOCK, HAMMING):
        yield measure, others, distance + settings.terms(x, y, measure)

"""What each feature adds to a pair of stimuli under each measure."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from bayessim.attributes import is_numeric
from bayessim.dual_process.measures import (
    COMMON,
    COUNTED,
    MEASURE_NAMES,
    TOLERANCE,
    default_thresholds,
    measure_terms,
)
from bayessim.dual_process.scaling import FeatureRange


class Term(NamedTuple):
    """One feature under one measure. `merged`: counting it gives the same as measuring it."""

    feature: str
    measure: int
    merged: bool = False

    @property
    def label(self) -> str:
        return f"{self.feature}: m{self.measure}"

    @property
    def common(self) -> bool:
        return self.measure in COMMON

    @property
    def measure_name(self) -> str:
        name = MEASURE_NAMES[self.measure]
        return f"{name} = {MEASURE_NAMES[self.measure + 1]}" if self.merged else name

    @property
    def process(self) -> str:
        return "either" if self.merged else "counted" if self.measure in COUNTED else "measured"


def terms_to_coords(terms: Sequence[Term]) -> dict[str, object]:
    fields = {f"term_{name}": ("term", [getattr(t, name) for t in terms]) for name in Term._fields}
    return {"term": [term.label for term in terms], **fields}


def terms_of(posterior: xr.Dataset) -> list[Term]:
    return list(map(Term, *(posterior[f"term_{name}"].values.tolist() for name in Term._fields)))


class ScaledFeatures:
    """Every stimulus's features, on the scale and with the thresholds of the `shown` ones.

    So a stimulus that no trial shows has no effect on a fit.
    """

    def __init__(
        self, table: pd.DataFrame, shown: np.ndarray, eps1: float | None, eps2: float | None
    ) -> None:
        numbers = table[[name for name, column in table.items() if is_numeric(column)]]
        self.levels = {n: pd.factorize(table[n])[0] for n in table if n not in numbers}
        self.values: dict[str, np.ndarray] = {}
        self.clipped: list[str] = []
        defaults = (0.5, 0.5)  # never used unless a number varies
        if numbers.shape[1]:
            raw = numbers.to_numpy()
            span = FeatureRange.of(raw[shown])
            scaled = span.scale(raw)
            self.values = dict(zip(numbers, scaled.T.copy(), strict=True))
            outside = ((raw < span.low) | (raw > span.high))[:, span.varies]
            self.clipped = table.index[outside.any(axis=1)].tolist()
            if span.varies.any():
                defaults = default_thresholds(scaled[shown][:, span.varies])
        self.eps1 = defaults[0] if eps1 is None else eps1
        self.eps2 = defaults[1] if eps2 is None else eps2

    def column(self, term: Term, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """A category is in common where two stimuli have the same level, and else distinctive."""
        if term.feature in self.levels:
            level = self.levels[term.feature]
            return ((level[first] == level[second]) == term.common).astype(float)
        x = self.values[term.feature]
        return measure_terms(x[first], x[second], term.measure, self.eps1, self.eps2)

    def matrix(self, terms: Sequence[Term], first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """(pair, term)"""
        return np.stack([self.column(term, first, second) for term in terms]).T

    def informative(
        self, terms: Sequence[Term], first: np.ndarray, second: np.ndarray
    ) -> list[Term]:
        """The terms that vary over these pairs, with a count that equals its measure merged."""
        kept: list[Term] = []
        previous = np.empty(0)
        for term in terms:
            column = self.column(term, first, second)
            if np.ptp(column) <= TOLERANCE:
                continue
            measured = Term(term.feature, term.measure - 1)
            follows = term.measure in COUNTED and kept[-1:] == [measured]
            if follows and np.abs(column - previous).max() <= TOLERANCE:
                kept[-1] = measured._replace(merged=True)
            else:
                kept.append(term)
                previous = column
        return kept

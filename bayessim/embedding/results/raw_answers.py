"""Any kind of judgment as values that people gave to pairs, with no model in between."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from bayessim.fitting.answer_model import AnswerModel, Pairs
from bayessim.fitting.estimate import Estimate
from bayessim.similarity.lookup import table_positions
from bayessim.trials import Trials


@dataclass(frozen=True, eq=False)
class RawAnswers:
    """A row for each pair of two different stimuli in each observation of `part`.

    `first` < `second` are positions among a fit's stimuli. `value` is the answer as given, and
    rises with similarity if `sign` is 1.
    """

    model: AnswerModel
    observation: np.ndarray
    first: np.ndarray
    second: np.ndarray
    value: np.ndarray

    def __len__(self) -> int:
        return len(self.value)

    @property
    def part(self) -> Any:
        return self.model.fitted

    @property
    def sign(self) -> int:
        return self.model.sign

    @property
    def of_choices(self) -> bool:
        return self.part.kind.row == "display"

    def where(self, rows: np.ndarray) -> Self:
        """The rows of a mask. A choice means nothing without its rivals, so it needs them all."""
        if self.of_choices:
            rows = ~np.isin(self.observation, self.observation[~rows])
        names = "observation", "first", "second", "value"
        return replace(self, **{name: getattr(self, name)[rows] for name in names})

    @cached_property
    def person(self) -> np.ndarray:
        """Codes into `part.participants`. Past those, each unnamed choice is somebody else's, and
        all other unnamed answers are one person's."""
        named = self.part.participant[self.observation].astype(np.int64)
        unnamed = len(self.part.participants) + self.observation * self.of_choices
        return np.where(named < 0, unnamed, named)

    @cached_property
    def pair(self) -> np.ndarray:
        return codes(self.first, self.second)

    @cached_property
    def standardised(self) -> np.ndarray:
        """Rising with similarity, and free of how each person uses a scale."""
        return self.value if self.of_choices else z_scores(self.sign * self.value, self.person)

    @property
    def group(self) -> np.ndarray:
        return self.part.group[self.observation]

    def of_others(self, values: np.ndarray, *alike: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row, the sum and the number of the other people's values for its pair, in the
        rows that share any further keys with it."""
        cell = codes(self.pair, *alike)
        own, ones = codes(cell, self.person), np.ones(len(self))
        total, count = (sums(x, cell) - sums(x, own) for x in (values, ones))
        return total.round(10), count  # so that ties stay ties

    def hits(self, nearness: np.ndarray) -> np.ndarray:
        """For each option of a choice, its share in the trial's hit: 1 if it alone is the nearest
        and was selected first, or without ranks at all. Equally near options share."""
        nearest = nearness == _highest(nearness, self.observation)
        return self.selected * nearest / sums(nearest, self.observation)

    @cached_property
    def selected(self) -> np.ndarray:
        return self.value == _highest(self.value, self.observation)

    @cached_property
    def option(self) -> np.ndarray:
        """Codes that an option shares with itself in every trial of the same display and type."""
        shown, start = self.part.shown, self.part.per_row("has_query")
        query = np.where(start, shown[:, 0], -1)
        display = codes(self.part.type_index, query, *np.sort(shown, axis=1).T)
        return codes(display[self.observation], self.pair)


def raw_answers(fit: Estimate) -> Iterator[tuple[str, RawAnswers]]:
    """For each part of what was fitted, by its name."""
    for model in fit.specification.answer_models:
        part = model.fitted
        pairs = _preferences(part) if part.kind.row == "display" else model.pairs(part)
        place = table_positions(part, fit.stimuli, "stimulus")
        first, second = np.sort([place[pairs.first], place[pairs.second]], axis=0)
        raw = RawAnswers(model, pairs.observation, first, second, pairs.value)
        if (first != second).any():
            yield model.name, raw.where(first != second)


def codes(*keys: np.ndarray) -> np.ndarray:
    """Numbers from 0 for the distinct combinations of whole numbers."""
    found = np.zeros(len(keys[0]), dtype=np.int64)
    for key in keys:
        found = pd.factorize(found * (int(key.max(initial=0)) + 2) + key)[0]
    return found


def sums(values: np.ndarray, sets: np.ndarray) -> np.ndarray:
    """For each row, the sum over its set."""
    return np.bincount(sets, values)[sets]


def means(values: np.ndarray, sets: np.ndarray) -> np.ndarray:
    return sums(values, sets) / np.bincount(sets)[sets]


def z_scores(values: np.ndarray, sets: np.ndarray) -> np.ndarray:
    """Within each set; 0 where its values are all the same."""
    centred = values - means(values, sets)
    spread = np.sqrt(means(centred**2, sets))
    return centred / np.where(spread > 1e-10 * np.abs(values).max(initial=0), spread, np.inf)


def correlations(one: np.ndarray, other: np.ndarray, sets: np.ndarray) -> pd.Series:
    """Pearson's within each set. As in rsatoolbox, values that never vary correlate at 0."""
    return pd.Series(z_scores(one, sets) * z_scores(other, sets)).groupby(sets).mean()


def _highest(values: np.ndarray, sets: np.ndarray) -> np.ndarray:
    return pd.Series(values).groupby(sets).transform("max").to_numpy()


def _preferences(trials: Trials) -> Pairs:
    """For each option, the share of its rivals that it beat, less the share that beat it."""
    found = []
    for kind, rows in trials.by_type():
        place = np.arange(kind.n_references)
        rank = place.clip(max=kind.n_select) if kind.ranked else 1 * (place >= kind.n_select)
        net = np.sign(rank - rank[:, None]).sum(axis=1) / (kind.n_references - 1)
        found.append(np.broadcast_arrays(rows[:, None], *trials.option_pairs(rows), net))
    return Pairs(*(np.concatenate(column, axis=None) for column in zip(*found, strict=True)))

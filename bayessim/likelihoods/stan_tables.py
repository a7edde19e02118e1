"""What the tasks need to write their observations as Stan's data."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bayessim.likelihoods.task import Task
from bayessim.likelihoods.traits import Traits
from bayessim.tables.labels import recode


@dataclass
class Layout:
    """`rows` holds the row of weights of each task's observations, from 0, and `first_point`
    where each row's map of the stimuli begins among Stan's points. `done` counts the pairs that the
    pair table has so far."""

    stimuli: Sequence[str]
    rows: Mapping[str, np.ndarray]
    first_point: np.ndarray
    traits: Traits
    done: int = 0
    pairs: list[np.ndarray] = field(default_factory=list)  # (row, first, second) by pair, from 1

    def shown(self, task: Task) -> np.ndarray:
        """As points, from 0. Its pads mean nothing."""
        first = self.first_point[self.rows[task.name], None]
        return first + recode(task.fitted.shown, task.fitted.stimuli, self.stimuli)

    def add_pairs(self, task: Task) -> np.ndarray:
        """Puts the task's distinct pairs into the table, and returns each pair's place there."""
        pairs, size = task.pairs(task.fitted), len(self.stimuli)
        ends = recode(np.stack([pairs.first, pairs.second]), task.fitted.stimuli, self.stimuli)
        row = self.rows[task.name][pairs.observation]
        shape = row.max() + 1, size, size
        keys = np.ravel_multi_index((row, *np.sort(ends, axis=0)), shape)
        distinct, index = np.unique(keys, return_inverse=True)
        table = np.array(np.unravel_index(distinct, shape))
        table[1:] += self.first_point[table[0]]
        self.pairs.append(1 + table)
        self.done += len(distinct)
        return index + self.done - len(distinct) + 1

    def table(self) -> np.ndarray:
        return np.hstack([none(3).T, *self.pairs])

    def places(self, task: Task, observations: np.ndarray, names: Iterable[str]) -> np.ndarray:
        """(observation, trait): where their people's traits stand. A trait that the task lacks,
        and that Stan will not use, gets the place of the first."""
        found = self.traits.places(task.name, task.person[observations])
        return np.hstack([found.get(name, next(iter(found.values()))) for name in names])


def stacked(tables: Sequence[Mapping[str, Any]], **empty: np.ndarray) -> dict[str, np.ndarray]:
    """The tables' arrays, one below another. `empty` gives each one's name, type and width."""
    return {name: np.concatenate([x, *(own[name] for own in tables)]) for name, x in empty.items()}


def none(*width: int) -> np.ndarray:
    return np.zeros((0, *width), dtype=int)

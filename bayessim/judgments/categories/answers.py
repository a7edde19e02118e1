"""The category that each stimulus was put in, beside the exemplars that had been learned."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from bayessim.judgments.base.judgment_base import Judgments
from bayessim.judgments.base.labelled_rows import some_labels
from bayessim.tables.cells import decode, frame_for_users


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Categorisations(Judgments):
    """People's category answers. Make them with `read_categorisations`.

    One observation is one answer. A row of `shown` holds the stimulus, then the exemplars by
    category, then -1. `category` has the same shape: the response, then the exemplars' categories.
    """

    KIND = "categorisations"
    UNIT = "answer"
    CODED: ClassVar[dict[str, str]] = Judgments.CODED | {"category": "categories"}

    categories: tuple[str, ...]
    category: np.ndarray

    @cached_property
    def lesson(self) -> np.ndarray:
        """Each row's set of exemplars, as a number from 0."""
        learned = pd.DataFrame(np.hstack([self.shown[:, 1:], self.category[:, 1:]]))
        return pd.factorize(pd.util.hash_pandas_object(learned, index=False))[0]

    def taught(self, row: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A row's exemplars, its categories, and how many of the exemplars in turn each has."""
        used = self.shown[row, 1:] >= 0
        categories, sizes = np.unique(self.category[row, 1:][used], return_counts=True)
        return self.shown[row, 1:][used], categories, sizes

    @property
    def n_categories(self) -> np.ndarray:
        """How many each row's answer was chosen from."""
        return (np.diff(self.category[:, 1:], prepend=-1) > 0).sum(axis=1)

    @property
    def has_lone_exemplars(self) -> bool:
        """Whether every category has just one, as in a confusion matrix."""
        return bool(((self.shown[:, 1:] >= 0).sum(axis=1) == self.n_categories).all())

    @property
    def exemplars(self) -> pd.DataFrame:
        """As `read_categorisations` takes them."""
        rows = np.unique(np.column_stack([self.group, self.lesson]), axis=0, return_index=True)[1]
        row, place = np.nonzero(self.shown[rows, 1:] >= 0)
        table = {
            "stimulus": decode(self.shown[rows[row], place + 1], self.stimuli),
            "category": decode(self.category[rows[row], place + 1], self.categories),
        }
        groups = {"group": decode(self.group[rows[row]], self.groups)} if self.groups else {}
        return frame_for_users(pd.DataFrame(table | groups))

    def information(self, of_weights: bool = False) -> np.ndarray:
        return np.log(self.n_categories) / 2  # repeated answers to one stimulus tell ever less

    def to_frame(self) -> pd.DataFrame:
        """A row for each answer, with the other columns carried along. See also `exemplars`."""
        table = {
            "stimulus": decode(self.shown[:, 0], self.stimuli),
            "response": decode(self.category[:, 0], self.categories),
        }
        return frame_for_users(pd.DataFrame(table | self._people() | dict(self._carried.items())))

    def _facts(self) -> dict[str, str]:
        exemplars = self.exemplars
        own = (exemplars["stimulus"] == exemplars["category"]).all()
        sets = f", in {self.lesson.max() + 1} sets" if self.lesson.any() else ""
        counted = f"{exemplars['stimulus'].nunique():,}{sets}"
        return {
            "categories": some_labels(self.categories),
            "exemplars": "each stimulus is its own category" if own else counted,
        }

    def _answers(self, order: np.ndarray) -> list[np.ndarray]:
        return [np.take_along_axis(self.category, order, axis=1), order == 0]

    def _meaning(self) -> list[Any]:
        return list(self.categories)

"""The part for selections among options. bayessim/similarity/selection.py is its NumPy twin."""

from functools import cached_property
from typing import Any

import numpy as np

from bayessim.fitting.labelled import Draws
from bayessim.fitting.pair_table import pair_table
from bayessim.fitting.part import Part, Start
from bayessim.trials import Displays, Trials


class Choices(Part[Start, Draws]):
    """`attention_row` and `lapse_row` give each trial's row of weights, and its lapse rate."""

    stan_files: tuple[str, ...] = ("choices",)

    def __init__(self, trials: Displays, attention_row: np.ndarray, lapse_row: np.ndarray) -> None:
        self.trials, self.rows = trials, (attention_row, lapse_row)

    @cached_property
    def table(self) -> dict[str, Any]:
        assert isinstance(self.trials, Trials)
        return pair_table(self.trials, *self.rows)

    def share_table(self, other: "Choices") -> None:
        """Takes over the table of a part for the same trials, where that is the same."""
        if all(map(np.array_equal, self.rows, other.rows)):
            self.table = other.table

    def data(self) -> dict[str, Any]:
        return self.table

    def sentences(self) -> list[str]:
        return [
            "Each selection was modelled as a choice in proportion to similarity (Luce, 1959; "
            "Roads & Mozer, 2019)."
        ]

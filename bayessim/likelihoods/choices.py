"""The part for selections among options. bayessim/similarity/selection.py is its NumPy twin."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from bayessim.fitting import predictive_checks, replicates, structure
from bayessim.fitting.answer_model import AnswerModel, Pairs
from bayessim.fitting.labelled import Draws
from bayessim.fitting.pair_table import pair_table
from bayessim.fitting.part import Part, Start
from bayessim.fitting.predictor import Predictor
from bayessim.trials import Displays, Trials


class Choices(Part[Start, Draws], AnswerModel):
    """`attention_row` and `lapse_row` give each trial's row of weights, and its lapse rate."""

    stan_files: tuple[str, ...] = ("choices",)
    name = "trials"
    RANK, TELLS_FLOOR, TELLS_GUESSING = 0, True, True

    def __init__(self, trials: Displays, attention_row: np.ndarray, lapse_row: np.ndarray) -> None:
        self.fitted, self.rows = trials, (attention_row, lapse_row)

    @classmethod
    def unfitted(cls, data: Displays) -> Self:
        """Choices need nothing but the similarities."""
        return cls(data, np.empty(0), np.empty(0))

    @cached_property
    def table(self) -> dict[str, Any]:
        return pair_table(self.fitted, *self.rows)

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

    def pairs(self, data: Trials) -> Pairs:
        """Each option's pair, with 1 if it was selected, less the chance of that."""
        found = []
        for kind, rows in data.by_type():
            count = kind.n_references
            selected = (np.arange(count) < kind.n_select) - kind.n_select / count
            found.append(np.broadcast_arrays(rows[:, None], *data.option_pairs(rows), selected))
        return Pairs(*(np.concatenate(column, axis=None) for column in zip(*found, strict=True)))

    def log_likelihood_chunks(
        self, space: Predictor, data: Trials
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        return space.choice_chunks(data)

    def simulated(self, space: Predictor, data: Displays, rng: np.random.Generator) -> Trials:
        return space.simulated(data, rng)

    def score_table(self, space: Predictor, data: Trials) -> pd.DataFrame:
        return predictive_checks.score_table(space, data, space.log_predictive(data))

    def participant_table(self, space: Predictor, probability: float) -> pd.DataFrame:
        return predictive_checks.participant_table(space, self.fitted, probability)

    def predictive_table(
        self, space: Predictor, probability: float, seed: int | None
    ) -> pd.DataFrame:
        return predictive_checks.predictive_table(space, self.fitted, probability, seed)

    def finds_structure(self, space: Predictor, total: np.ndarray | None) -> bool:
        if total is None:
            summed = sum(x.sum(axis=0) for _, x in space.choice_chunks(self.fitted))
            total = np.reshape(summed, (space.posterior.sizes["chain"], -1))
        return structure.beats_guessing(space, self.fitted, total)

    def answer_groups(self, space: Predictor, seed: int | None) -> dict[str, xr.Dataset]:
        return replicates.answer_groups(space, self.fitted, seed)

"""The twin of stan/parts/matrix.stan: cells that are linear in closeness, with normal noise."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, stats

from bayessim.errors import InputError
from bayessim.fitting.settings import Setting, Settings
from bayessim.judgments import Proximities
from bayessim.likelihoods.pair_task import PairTask
from bayessim.likelihoods.stan_tables import Layout, none, stacked
from bayessim.likelihoods.task import POWER, Judge, SpaceDraws, runs
from bayessim.likelihoods.traits import Trait
from bayessim.tables.labels import recode

# In standard deviations of the cells, about their mean.
TRAITS = (
    POWER,
    Trait("offset", "plain", (0.0, 1.0), 0.3, precision=10),
    Trait("gain", "log", (0.0, 0.8), 0.3, precision=10),
    Trait("noise", "log", (np.log(0.25), 0.8), 0.4, precision=2),
)
# A cell's similarity is multiplied by its column's asymmetry, and divided by its row's.
ASYMMETRY = Trait("asymmetry", "log", (0.0, 0.3))
FLIPS, LEAST_BOTH_WAYS, MOST_BOTH_WAYS, FALSE_ALARM = 999, 10, 10_000, 0.01  # for its test
LEAST_NOISE = 0.02  # or a matrix of exact distances would have no most probable noise
LEAST_VARIANCE = 1e-24  # of closeness, which is 0 where all similarities underflow


class MatrixTask(PairTask[Proximities]):
    STAN_FILE, RANK = "matrix", 2
    ANSWER = "value"
    TELLS_GUESSING = True
    NANOSECONDS = 50

    @classmethod
    def stan_data(cls, tasks: Sequence[Any], layout: Layout) -> dict[str, Any]:
        return _matrix_data(tasks, layout)

    @classmethod
    def resolve_link(
        cls, name: str, data: Any, options: Any, settings: Settings
    ) -> dict[str, Setting]:
        asymmetric = Setting(False, "it goes with bias=True")
        if options.bias:
            both = bool(_both_ways(data).any())
            asymmetric = Setting(both, f"{'some' if both else 'no'} pairs differ by their order")
        return {f"{name}_asymmetric": asymmetric}

    @property
    def asymmetric(self) -> bool:
        return self.settings[f"{self.name}_asymmetric"] and not self.search

    @cached_property
    def standard(self) -> tuple[float, float]:
        """The value at 0, and the change in it for one unit more alike."""
        value = self.fitted.value
        if not np.ptp(value):
            raise InputError(f"Every cell of the matrix is {value[0]:g}, so it shows no structure.")
        return value.mean(), self.sign * value.std()

    def traits(self) -> Sequence[Trait]:
        asymmetry = ASYMMETRY.along(f"{self.name}_stimulus", self.fitted.stimuli)
        return [*TRAITS, *[asymmetry] * self.asymmetric]

    def directed(
        self, log_s: np.ndarray, data: Proximities, rows: np.ndarray, judge: Judge
    ) -> np.ndarray:
        if not self.asymmetric:
            return log_s
        logs = np.log(judge.traits["asymmetry"]).T
        logs = np.vstack([logs, logs.mean(axis=0)])  # for a stimulus that the matrix lacked
        first, second = recode(data.shown[rows], data.stimuli, self.fitted.stimuli).T
        return log_s + (logs[second] - logs[first]) / judge.traits["power"]

    def notes(self, space: SpaceDraws) -> list[str]:
        if (p := asymmetry_p_value(self.fitted)) is None:
            return []
        if p > FALSE_ALARM:
            return [f"The matrix's two triangles show no clear bias of any stimulus (p = {p:.2f})."]
        then = (
            f"parameters() lists each one's as {self.name}_asymmetry."
            if self.asymmetric
            else "This fit takes that for noise; bias=True would model it."
        )
        return [
            f"The matrix's asymmetry is real (p ≤ {p:.3f}): some stimuli are judged more similar "
            f"when they come second than when they come first. {then}"
        ]

    def guesser(self, observations: np.ndarray) -> dict[str, tuple[float, float]]:
        """Any level and noise, with a gain that so many cells could not tell from 0."""
        gain = np.log(0.3 / np.sqrt(len(observations))), 0.7
        return {"offset": (0.0, 1.0), "gain": gain, "noise": (-0.3, 1.0)}

    def log_likelihood_chunks(
        self, space: SpaceDraws, data: Proximities
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Densities are for each standard deviation of the fitted cells."""
        centre, unit = self.standard
        for rows, mean, noise in self._normals(space, data):
            yield rows, stats.norm.logpdf((data.value[rows, None] - centre) / unit, mean, noise)

    def expected(self, space: SpaceDraws, data: Proximities) -> np.ndarray:
        result = np.empty(len(data))
        for rows, mean, _ in self._normals(space, data):
            result[rows] = mean.mean(axis=1)
        return self.standard[0] + self.standard[1] * result

    def drawn(
        self, space: SpaceDraws, data: Proximities, rng: np.random.Generator
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for rows, mean, noise in self._normals(space, data, rng):
            yield rows, self.standard[0] + self.standard[1] * rng.normal(mean, noise)

    def statistics(self, data: Proximities) -> dict[str, float]:
        return {
            "lowest value": data.value.min(),
            "median": float(np.median(data.value)),
            "highest value": data.value.max(),
        }

    def sentence(self) -> str:
        return (
            "The cells of the matrix were modelled as independent and normal about a linear "
            f"function of {'' if self.leads else 'a learned power of '}similarity, with a "
            "learned noise."
        ) + " Each stimulus also had a bias for coming second rather than first." * self.asymmetric

    def _normals(
        self, space: SpaceDraws, data: Proximities, rng: np.random.Generator | None = None
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        centre, unit = self._usual_closeness(space)
        for judge, rows, closeness in self.closeness_chunks(space, data, rng):
            own, standard = judge.traits, (closeness - centre) / unit
            yield rows, own["offset"] + own["gain"] * standard, LEAST_NOISE + own["noise"]

    def _usual_closeness(self, space: SpaceDraws) -> tuple[np.ndarray, np.ndarray]:
        """Its mean and standard deviation over the fitted cells, in each draw."""
        sums = np.zeros((2, space.n_draws))
        for _, _, closeness in self.closeness_chunks(space, self.fitted):
            sums += closeness.sum(axis=0), np.square(closeness).sum(axis=0)
        mean, square = sums / len(self.fitted)
        return mean, np.sqrt((square - mean**2).clip(min=0) + LEAST_VARIANCE)


def _both_ways(data: Proximities) -> pd.Series:
    """For each person and pair that has both orders, one order's value less the other's."""
    first, second = data.shown.T
    keys = [data.participant, data.group, *np.sort(data.shown).T, np.sign(second - first)]
    cells = pd.Series(data.value).groupby(keys).mean().unstack().reindex(columns=[1, -1])
    return (cells[1] - cells[-1]).dropna()


def asymmetry_p_value(data: Proximities) -> float | None:
    """How often rows would differ this much from their columns, if each pair's two cells could as
    well change places. It needs no model. None if too few pairs have both."""
    gaps, rng = _both_ways(data), np.random.default_rng(0)
    if (gaps != 0).sum() < LEAST_BOTH_WAYS:
        return None
    gaps = gaps.sample(min(len(gaps), MOST_BOTH_WAYS), random_state=0)
    ends = np.concatenate([gaps.index.get_level_values(level) for level in (2, 3)])
    net = sparse.csr_array((np.r_[gaps, -gaps], (ends, np.tile(np.arange(len(gaps)), 2))))
    signs = np.c_[np.ones(len(gaps)), rng.choice([-1, 1], (len(gaps), FLIPS))]
    sizes = np.square(net @ signs).sum(axis=0)
    return float(np.mean(sizes >= sizes[0]))


def _matrix_data(tasks: Sequence[MatrixTask], layout: Layout) -> dict[str, Any]:
    tables = []
    for task in tasks:
        row, (centre, unit) = layout.rows[task.name], task.standard
        matrices = runs(row, task.person)
        first, order = np.array([own[0] for own in matrices]), np.concatenate(matrices)
        places = layout.traits.places(task.name, np.zeros(1, int))
        asymmetry = places.get("asymmetry", np.zeros((1, len(task.fitted.stimuli)), int))[0]
        tables.append(
            {
                "matrix_row": row[first] + 1,
                "matrix_trait": layout.places(task, first, ("power", "offset", "gain", "noise")),
                "set_count": [len(order)],
                "matrix_count": list(map(len, matrices)),
                "cell_pair": layout.add_pairs(task)[order],
                "cell_trait": asymmetry[task.fitted.shown[order]],
                "cell_value": (task.fitted.value[order] - centre) / unit,
            }
        )
    whole = dict.fromkeys(("matrix_row", "set_count", "matrix_count", "cell_pair"), none())
    data = stacked(
        tables, matrix_trait=none(4), cell_trait=none(2), cell_value=np.zeros(0), **whole
    )
    return data | {
        "n_matrix_sets": len(tasks),
        "n_matrices": len(data["matrix_row"]),
        "n_cells": len(data["cell_pair"]),
        "least_cell_noise": LEAST_NOISE,
        "least_closeness_variance": LEAST_VARIANCE,
    }

"""A simulated participant with a known embedding."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayessim.arguments import is_number, whole_number
from bayessim.errors import InputError
from bayessim.judgments import Arrangements, Ratings, Sorts
from bayessim.judgments.base.labelled_rows import LabelledRows
from bayessim.judgments.pairs.rating_scale import likert, stated_scale
from bayessim.judgments.reading.intake import read_as
from bayessim.judgments.sets.item_sets import ItemSets
from bayessim.judgments.unanswered import unplaced, unrated, unsorted
from bayessim.similarity import other_answers
from bayessim.similarity.distance import minkowski
from bayessim.similarity.kernels import Kernel, as_kernel
from bayessim.similarity.lookup import positions, table_positions
from bayessim.similarity.selection import log_probability, sample_orders, with_lapse
from bayessim.trials import MAX_REFERENCES, Displays, Trials, read_displays


class VirtualSubject:
    """Answers trials by the papers' equations, with no smoothing; and rates, arranges and sorts.

    Args:
        coordinates: One row a stimulus, indexed by its label.
        kernel: A kernel whose parameters are all numbers.
        attention: Weights of the dimensions for each group, or for each participant. They are
            used as given, so weights that sum to more than D also raise the sensitivity.
        lapse: The chance of a random answer: one number, or one for each participant.
    """

    def __init__(
        self,
        coordinates: pd.DataFrame,
        kernel: Kernel,
        attention: Mapping[str, Sequence[float]] | None = None,
        *,
        lapse: float | Mapping[str, float] = 0.0,
    ) -> None:
        self.coordinates = _checked_coordinates(coordinates)
        self.stimuli = tuple(self.coordinates.index)
        self.kernel = as_kernel(kernel)
        if self.kernel.priors:
            raise InputError(
                f"A virtual subject needs a number for {', '.join(self.kernel.priors)}, but "
                f"{self.kernel!r} has priors there. Write, say, "
                "bs.Exponential(tau=1, beta=10, gamma=0.001)."
            )
        self.attention = {
            str(name): _checked_weights(name, weights, self.coordinates.shape[1])
            for name, weights in (attention or {}).items()
        }
        self.lapse: Any = lapse
        if isinstance(lapse, Mapping):
            self.lapse = {str(person): rate for person, rate in lapse.items()}
        for rate in lapse.values() if isinstance(lapse, Mapping) else [lapse]:
            if not 0 <= rate <= 1:
                raise InputError(f"A lapse rate is {rate!r}. Give a number from 0 to 1.")

    def __repr__(self) -> str:
        count, dimensions = self.coordinates.shape
        attention = f", attention for {', '.join(self.attention)}" if self.attention else ""
        return (
            f"VirtualSubject({count} stimuli in {dimensions} dimensions, {self.kernel}{attention})"
        )

    def respond(self, displays: Any, seed: int | np.random.Generator | None = None) -> Trials:
        """Answer a table of displays of any trial types."""
        displays = read_displays(displays)
        rng = np.random.default_rng(seed)
        lapse = self._lapse_rates(displays)
        order = np.full((len(displays), MAX_REFERENCES), -1)
        for _, rows in displays.by_type():
            order[rows] = sample_orders(
                self._option_log_similarity(displays, rows), lapse[rows], rng
            )
        return displays.answer(order)

    def rate(
        self,
        pairs: Any,
        *,
        levels: Iterable[float] | None = None,
        slider: Sequence[float] | None = None,
        noise: float = 0.1,
        seed: int | np.random.Generator | None = None,
    ) -> Ratings:
        """Rate the similarity of a DataFrame's pairs, `item1` and `item2`; by default from 1 to 7.

        The scale is spread evenly from the least similar pair of the table to the most similar
        pair of two stimuli. `noise` is a standard deviation, as a share of the scale.
        """
        scale = stated_scale(levels, slider)[0] or likert(range(1, 8), stated=True)
        ratings, rng = unrated(pairs, "similarity", scale), np.random.default_rng(seed)
        z = self._coordinates_of(ratings)[ratings.shown]
        weight = self._trial_weights(ratings) if self.attention else None
        s = np.exp(self._log_similarity(z[:, 0] - z[:, 1], weight))
        s = (s - s.min()) / (s[~ratings.is_self_pair].max(initial=s.min()) - s.min() + 1e-300)
        s = np.where(rng.random(len(s)) < self._lapse_rates(ratings), rng.random(len(s)), s)
        return replace(ratings, value=other_answers.rated(s, scale, _checked_noise(noise), rng))

    def arrange(
        self, sets: Any, *, noise: float = 0.3, seed: int | np.random.Generator | None = None
    ) -> Arrangements:
        """Place each set on a board, so that its distances match as well as a plane allows.

        `sets` has the columns `participant` and `item`, and `board` if somebody has several. Each
        time, the subject misjudges every stimulus's place by `noise` times the stimuli's spread.
        """
        boards, rng = unplaced(sets), np.random.default_rng(seed)
        places = np.full((*boards.shown.shape, 2), np.nan)
        for i, distance in enumerate(self._perceived(boards, noise, rng)):
            places[i, boards.shown[i] >= 0] = other_answers.arranged(distance, rng)
        return replace(boards, x=places[..., 0], y=places[..., 1])

    def sort(
        self,
        sets: Any,
        *,
        piles: int | Sequence[int] = (3, 4, 5, 6),
        noise: float = 0.5,
        seed: int | np.random.Generator | None = None,
    ) -> Sorts:
        """Sort each set by merging the most alike piles, until one of the numbers in `piles` is
        left. `sets` and `noise` are as for `arrange`, with a column `sort` for `board`."""
        sorts, rng = unsorted(sets), np.random.default_rng(seed)
        counts = [whole_number("piles", count, 1) for count in np.atleast_1d(piles).tolist()]
        pile = np.full(sorts.shown.shape, -1)
        for i, distance in enumerate(self._perceived(sorts, noise, rng)):
            pile[i, sorts.shown[i] >= 0] = other_answers.sorted_into(
                distance, int(rng.choice(counts))
            )
        return replace(sorts, pile=pile, piles=tuple(str(k + 1) for k in range(pile.shape[1])))

    def log_likelihood(self, trials: Any) -> np.ndarray:
        """The log probability of each trial's answer."""
        trials = read_as("trials", trials)
        lapse = self._lapse_rates(trials)
        result = np.empty(len(trials))
        for kind, rows in trials.by_type():
            log_p = log_probability(self._option_log_similarity(trials, rows), kind)
            result[rows] = with_lapse(log_p, lapse[rows], kind)
        return result

    def similarity(self, group: str | None = None, *, scaled: bool = False) -> xr.DataArray:
        """The true similarity matrix, (stimulus, other); if `scaled`, with a diagonal of 1."""
        weight = None
        if group is None and len(self.attention) == 1:
            group = next(iter(self.attention))
        if self.attention or group is not None:
            weight = self._weights()[positions([group], self.attention, "group")[0]]
        z = self.coordinates.to_numpy()
        matrix = np.exp([self._log_similarity(point - z, weight) for point in z])
        matrix /= matrix[0, 0] if scaled else 1
        labels = list(self.stimuli)
        return xr.DataArray(matrix, {"stimulus": labels, "other": labels}, name="similarity")

    def _coordinates_of(self, table: LabelledRows) -> np.ndarray:
        return self.coordinates.to_numpy()[table_positions(table, self.stimuli, "stimulus")]

    def _perceived(
        self, sets: ItemSets, noise: float, rng: np.random.Generator
    ) -> Iterator[np.ndarray]:
        """Each set's distances, as `pdist` orders them."""
        z = self._coordinates_of(sets)
        weights = self._trial_weights(sets) if self.attention else [None] * len(sets)
        error = _checked_noise(noise) * np.sqrt(self.coordinates.var(ddof=0).mean())
        for i, shown in enumerate(sets.shown):
            seen = rng.normal(z[shown[shown >= 0]], error)
            first, second = np.triu_indices(len(seen), 1)
            yield minkowski(seen[first] - seen[second], weights[i], self.kernel.rho)

    def _log_similarity(self, gap: np.ndarray, weight: np.ndarray | None) -> np.ndarray:
        values = self.kernel.quantiles()
        return self.kernel.at(minkowski(gap, weight, values["rho"]), values)

    def _option_log_similarity(self, displays: Displays, rows: np.ndarray) -> np.ndarray:
        z = self._coordinates_of(displays)
        first, second = displays.option_pairs(rows)
        weight = self._trial_weights(displays)[rows, None] if self.attention else None
        return self._log_similarity(z[first] - z[second], weight)

    def _weights(self) -> np.ndarray:
        return np.array(list(self.attention.values()))

    def _trial_weights(self, displays: LabelledRows) -> np.ndarray:
        known, weights = self.attention.keys(), self._weights()
        by_group = displays.groups and known >= set(displays.groups)
        if (
            not by_group
            and (displays.participant >= 0).all()
            and known >= set(displays.participants)
        ):
            return weights[
                positions(displays.participants, known, "participant")[displays.participant]
            ]
        if displays.groups:
            return weights[table_positions(displays, known, "group")[displays.group]]
        if len(known) > 1:
            raise InputError(
                f"This subject has attention for {', '.join(map(repr, known))}, but the table "
                "names no group. Add a `group` column."
            )
        return np.repeat(weights, len(displays), axis=0)

    def _lapse_rates(self, displays: LabelledRows) -> np.ndarray:
        if not isinstance(self.lapse, Mapping):
            return np.full(len(displays), self.lapse)
        if (displays.participant < 0).any():
            raise InputError("Lapse rates are by participant, so name one in every row.")
        rates = np.array(list(self.lapse.values()), dtype=float)
        return rates[positions(displays.participants, self.lapse, "participant")][
            displays.participant
        ]


def _checked_coordinates(coordinates: pd.DataFrame) -> pd.DataFrame:
    frame = pd.DataFrame(coordinates)
    frame = frame.set_axis(frame.index.map(str))
    numbers = frame.apply(pd.to_numeric, errors="coerce").astype(float)
    if frame.empty:
        raise InputError("The coordinates are empty. Give one row for each stimulus.")
    if frame.index.has_duplicates:
        label = frame.index[frame.index.duplicated()][0]
        raise InputError(f"The stimulus {label!r} has two rows of coordinates. Keep one.")
    for row, column in np.argwhere(~np.isfinite(numbers.to_numpy()))[:1]:
        raise InputError(
            f"The coordinate of {frame.index[row]!r} in column {frame.columns[column]!r} is "
            f"{frame.iat[row, column]!r}. Give finite numbers, with the labels as the index."
        )
    return numbers


def _checked_noise(noise: float) -> float:
    if not is_number(noise) or noise < 0:
        raise InputError(f"noise is {noise!r}. Give a number of at least 0.")
    return noise


def _checked_weights(name: str, weights: Sequence[float], dimensions: int) -> np.ndarray:
    array = np.asarray(weights, dtype=float)
    if array.shape != (dimensions,) or not np.isfinite(array).all() or (array < 0).any():
        raise InputError(
            f"The attention of {name!r} is {weights!r}. Give {dimensions} weights of at least 0, "
            "one for each dimension."
        )
    return array

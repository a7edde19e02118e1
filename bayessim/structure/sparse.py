"""Sparse dimensions of a posterior, which can be named by the stimuli that are high on them."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import squareform

from bayessim.arguments import whole_number
from bayessim.errors import InputError
from bayessim.judgments import read_study
from bayessim.judgments.mixed import in_words, only_choices
from bayessim.similarity.lookup import table_positions
from bayessim.structure.dimension_count import choose, falling
from bayessim.structure.factorisation import Factorisation
from bayessim.structure.places import Places
from bayessim.tables.limits import MAX_DIMENSIONS
from bayessim.trials import Trials
from bayessim.wording import counted

LEAST_STIMULI = 8
SPARE = 3  # dimensions that a factorisation starts with and drops, to escape poor optima
LARGE = 150  # stimuli, above which there are fewer starts and draws


class SparseDimensions:
    """Dimensions on which most stimuli are 0. Two stimuli are alike if they are high on the same.

    Attributes:
        loadings: (stimulus, dimension), at least 0, the largest dimension first.
        baseline: What each stimulus adds to the products of all its pairs. It is 0 throughout
            unless held-out pairs need it.
        reproducibility: Each dimension's mean correlation with the closest one of a single draw.
        accuracy_kept: The share of the fit's accuracy above chance that the dimensions keep.
        search: For each number that was tried, the variance `explained` in held-out pairs, the
            `cost` whose lowest value was chosen, and the `accuracy_kept` among those pairs.
        notes: What limits the use of the result.
    """

    def __init__(
        self,
        places: Places,
        count: int | None,
        notes: Iterable[str] = (),
    ) -> None:
        _, size, axes = places.coordinates.shape
        if size < LEAST_STIMULI:
            raise InputError(
                f"Sparse dimensions need at least {LEAST_STIMULI} stimuli, and the fit has {size}. "
                "Use fit.tree()."
            )
        if count is not None:
            whole_number("n", count, 1, min(size // 2, 2 * MAX_DIMENSIONS))
        rng, distances = np.random.default_rng(0), squareform(places.mean_distances)
        most = min(size // 2, MAX_DIMENSIONS, max(2 * axes, 12))
        widest = count + SPARE if count else most
        choice = choose(distances, widest, count, places.log_similarity, rng)
        starts, draws = (4, 16) if size <= LARGE else (1, 5)

        def fitted(square: np.ndarray, rounds: int) -> Factorisation:
            every, first = ~np.eye(size, dtype=bool), choice.count + SPARE
            model = Factorisation(square, every, first, choice.baselines, rng)
            list(model.pruned(falling(first, choice.count)))
            model.settle(rounds)
            return model

        tried = (fitted(distances, 5) for _ in range(starts))
        best = min(tried, key=lambda model: model.error(model.used) + model.penalty)
        loadings = best.loadings[:, best.loadings.any(axis=0)].astype(float)
        loadings = loadings[:, np.argsort(-np.square(loadings).sum(axis=0))]
        some = islice(places.distances(), 0, None, -(-len(places) // draws))
        again = [_closest(loadings, fitted(squareform(x), 0)) for x in some]

        stimuli = pd.Index(places.stimuli, name="stimulus")
        numbers = pd.RangeIndex(1, loadings.shape[1] + 1, name="dimension")
        baseline = (best.baseline - best.baseline.mean()).astype(float) * choice.baselines
        self.loadings = pd.DataFrame(loadings, stimuli, numbers)
        self.baseline = pd.Series(baseline, stimuli, name="baseline")
        self.reproducibility = pd.Series(np.mean(again, axis=0), numbers, name="reproducibility")
        self.search, self.notes = choice.search, list(notes)
        self.accuracy_kept = float(self.search["accuracy_kept"][choice.baselines, choice.count])
        if count is None and choice.count == most:
            self.notes.append(f"No more than {most} dimensions were tried. For more, give n.")
        if count and len(numbers) < count:
            self.notes.append(f"The similarities fill only {len(numbers)} of {count} dimensions.")

    def __repr__(self) -> str:
        head = (
            f"With {counted(self.loadings.shape[1], 'sparse dimension')}, "
            f"{self.accuracy_kept:.0%} of the fit's held-out accuracy above chance is kept."
        )
        table = self.summary.assign(top=lambda x: x["top"].map(", ".join)).round(2)
        return "\n".join([head, table.to_string(), *self.notes])

    @property
    def summary(self) -> pd.DataFrame:
        """Each dimension's `share` of all squared loadings, how many `stimuli` are above 0 on it,
        its `reproducibility` and its `top` five stimuli."""
        squares = np.square(self.loadings).sum()
        columns = {
            "share": squares / squares.sum(),
            "stimuli": (self.loadings > 0).sum(),
            "reproducibility": self.reproducibility,
            "top": self.top().groupby("dimension")["stimulus"].agg(tuple),
        }
        return pd.DataFrame(columns)

    def top(self, k: int = 5) -> pd.DataFrame:
        """The `k` highest stimuli of each dimension: dimension, stimulus and loading."""
        k, long = whole_number("k", k, 1), self.loadings.unstack().rename("loading").reset_index()
        ranked = long[long["loading"] > 0].sort_values(
            ["dimension", "loading"], ascending=[True, False]
        )
        return ranked.groupby("dimension").head(k).reset_index(drop=True)

    def accuracy(self, trials: Any) -> float:
        """How often the first selection is the option that the dimensions find most similar.

        Tied options share the hit. Compare it with the `accuracy` of `fit.score(trials)`.
        """
        trials = read_choices(trials)
        w, baseline = self.loadings.to_numpy(), self.baseline.to_numpy()
        similarity, hits = w @ w.T + baseline[:, None] + baseline, 0.0
        position = table_positions(trials, tuple(self.loadings.index), "stimulus")
        for kind, rows in trials.by_type():
            first, second = trials.option_pairs(rows)
            options = similarity[position[first], position[second]]
            best = options == options.max(axis=1, keepdims=True)
            hits += (best[:, : 1 if kind.ranked else kind.n_select].T / best.sum(axis=1)).sum()
        return float(hits / len(trials))


def read_choices(source: Any) -> Trials:
    study = read_study(source)
    if (trials := only_choices(study)) is None:
        raise InputError(f"Accuracy is measured on choice trials, and not on {in_words(study)}.")
    return trials


def _closest(loadings: np.ndarray, other: Factorisation) -> np.ndarray:
    """Each column's highest correlation with a dimension of the other. Under baselines, having a
    feature and lacking it are the same dimension."""
    own, rival = (x - x.mean(axis=0) for x in (loadings, other.loadings))
    lengths = np.outer(np.linalg.norm(own, axis=0), np.linalg.norm(rival, axis=0))
    r = own.T @ rival / lengths.clip(min=1e-12)
    return (abs(r) if other.baselines else r).max(axis=1)

"""How compact and how separate named categories of stimuli are."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial.distance import squareform

from bayessim.posterior.intervals import summarise
from bayessim.structure.places import Places
from bayessim.wording import quote_some

SHUFFLES = 999
SURE = 0.9


class Standing:
    """Where each stimulus stands to the categories, given a square of distances and their codes.

    Attributes:
        within: Its mean distance to the rest of its category; NaN if it is alone there.
        to_others: (category, stimulus): its mean distance to each other category; inf for its own.
        silhouette: From -1, among another category, to 1, far nearer to its own than to any other.
    """

    def __init__(self, square: np.ndarray, codes: np.ndarray) -> None:
        self.codes, self.sizes, each = codes, np.bincount(codes), np.arange(len(codes))
        starts = np.concatenate([[0], self.sizes.cumsum()])
        sums = sparse.csr_array((np.ones(len(codes)), codes.argsort(), starts)) @ square
        self.to_others = sums / self.sizes[:, None]
        self.to_others[codes, each] = np.inf
        nearest = self.to_others.min(axis=0)
        with np.errstate(invalid="ignore"):
            self.within = sums[codes, each] / (self.sizes[codes] - 1)
            self.silhouette = (nearest - self.within) / np.maximum(nearest, self.within)

    def by_category(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.codes, values) / self.sizes

    @property
    def separation(self) -> np.ndarray:
        return self.by_category(self.silhouette)


class Categories:
    """The standing of labelled stimuli in every draw."""

    def __init__(self, places: Places, labels: pd.Series) -> None:
        self.places, self.labels = places, labels
        self.codes, self.names = pd.factorize(labels, sort=True)
        rng, rows = np.random.default_rng(0), []
        for distances in places.distances():
            square = squareform(distances)
            own, mixed = Standing(square, self.codes), Standing(square, rng.permutation(self.codes))
            compactness = 1 - own.by_category(own.within) / distances.mean()
            rows.append((own.silhouette, own.separation, compactness, mixed.separation))
        self.silhouette, self.separation, self.compactness, self.shuffled = (
            pd.DataFrame(np.array(draws)) for draws in zip(*rows, strict=True)
        )
        self.square = squareform(places.mean_distances)
        self.on_average = Standing(self.square, self.codes)

    def by_stimulus(self, probability: float) -> pd.DataFrame:
        table = summarise(self.silhouette, probability).assign(
            nearest=self.names[self.on_average.to_others.argmin(axis=0)],
            p_elsewhere=(self.silhouette < 0).mean().where(self.silhouette.notna().all()),
        )
        table.insert(0, "category", self.labels.to_numpy())
        return table.set_axis(pd.Index(self.places.stimuli, name="stimulus"))

    def by_category(self, probability: float) -> pd.DataFrame:
        stimuli = self.by_stimulus(probability).sort_values("mean")
        strays = stimuli.loc[stimuli["p_elsewhere"] > SURE, "category"]
        compactness = summarise(self.compactness, probability)
        between = np.array([self.on_average.by_category(row) for row in self.on_average.to_others])
        table = summarise(self.separation, probability).assign(
            shuffled=self.shuffled.mean(),
            p_value=self._p_values(),
            compactness=compactness["mean"],
            compactness_low=compactness["low"],
            compactness_high=compactness["high"],
            nearest=self.names[between.argmin(axis=0)],
            strays=[tuple(strays.index[strays == name]) for name in self.names],
        )
        table.insert(0, "size", self.on_average.sizes)
        return table.set_axis(pd.Index(self.names, name="category"))

    def notes(self) -> list[str]:
        alone = [str(name) for name in self.names[self.on_average.sizes == 1]]
        note = f"A category of one stimulus has no separation or compactness: {quote_some(alone)}."
        return [note] if alone else []

    def _p_values(self) -> np.ndarray:
        """A permutation test on the mean distances, which the labels did not inform."""
        rng, observed = np.random.default_rng(1), self.on_average.separation
        shuffled = np.array(
            [Standing(self.square, rng.permutation(self.codes)).separation for _ in range(SHUFFLES)]
        )
        as_high = (shuffled >= observed - 1e-12).sum(axis=0)
        return np.where(np.isnan(observed), np.nan, (1 + as_high) / (1 + SHUFFLES))

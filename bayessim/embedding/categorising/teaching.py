"""What the exemplar model expects of a lesson, and the exemplars that make the best one."""

from typing import Any

import numpy as np
import pandas as pd

from bayessim.chunks import CHUNK_VALUES, slices
from bayessim.embedding.categorising.given_space import CategoryPredictor
from bayessim.likelihoods.category_task import LEAST_SUPPORT
from bayessim.posterior.intervals import summarise
from bayessim.similarity.lookup import positions
from bayessim.tables.limits import check_limit

MOST_LABELLED = 1000
SEARCH_DRAWS, SEARCH_VALUES = 100, 20_000_000  # the latter are draws × stimuli × stimuli
STARTS, RANDOM_SETS = 3, 50


def forecast(space: CategoryPredictor, right: pd.Series | None, probability: float) -> pd.DataFrame:
    data, given = space.specification.trials, space
    p = np.empty((space.n_draws, len(data), len(data.categories)))
    for chances in space.specification.task.chances(given, data):  # type: ignore[arg-type]
        p[:, chances.rows] = chances.p[:, chances.place]
    stimuli, rows = np.array(data.stimuli, dtype=object)[data.shown[:, 0]], np.arange(len(data))
    mean, names = p.mean(axis=0), np.array(data.categories, dtype=object)
    own = mean.argmax(axis=1) if right is None else positions(right[stimuli], names, "category")
    table = summarise(pd.DataFrame(1 - p[:, rows, own], columns=stimuli), probability)
    table.insert(0, "category", names[own])
    mean[rows, own] = 0
    table = table.assign(confused_with=names[mean.argmax(axis=1)], confusion=mean.max(axis=1))
    return table.rename_axis("stimulus").sort_values("mean", ascending=False)


def best_exemplars(
    space: CategoryPredictor, right: pd.Series, each: int
) -> tuple[np.ndarray, float, float]:
    """Positions in `right`, their accuracy, and that of random sets. Each exemplar in turn gives
    way to the best other one of its category, until none can."""
    count, rng = len(right), np.random.default_rng(0)
    check_limit(count, MOST_LABELLED, "stimuli", "The table of labels", "Use a sample of them.")
    few: Any = space.thinned(min(SEARCH_DRAWS, SEARCH_VALUES // count**2))
    traits = space.specification.task.traits_of(few, None)
    place, own = positions(right.index, few.stimuli, "stimulus"), pd.factorize(right)[0]
    pairs = np.repeat(place, count), np.tile(place, count)
    step = CHUNK_VALUES // few.flat("z")[:, 0].size
    log_s = [
        few.group_log_similarity(*(x[at] for x in pairs), None) for at in slices(count**2, step)
    ]
    s = np.exp(np.vstack(log_s)).reshape(count, count, -1)  # (exemplar, stimulus, draw)
    members = [np.flatnonzero(own == k) for k in range(own.max() + 1)]

    def pull(support: np.ndarray) -> np.ndarray:
        return support ** traits["scaling"] + LEAST_SUPPORT

    def accuracy(correct: np.ndarray, total: np.ndarray) -> np.ndarray:
        lapse = traits["lapse"]
        return ((1 - lapse) * correct / total + lapse / len(members)).mean(axis=(-2, -1))

    def accuracy_of(chosen: np.ndarray) -> float:
        pulls = pull(s[chosen].sum(axis=1))
        return float(accuracy(pulls[own, np.arange(count)], pulls.sum(axis=0)))

    def improved(chosen: np.ndarray) -> np.ndarray:
        pulls, before = pull(s[chosen].sum(axis=1)), -1.0
        while (now := accuracy_of(chosen)) > before + 1e-9:
            before = now
            for k, slot in np.ndindex(chosen.shape):
                kept = np.delete(chosen[k], slot)
                offered = np.setdiff1d(members[k], kept)
                tried = pull(s[kept].sum(axis=0) + s[offered])
                correct = np.where((own == k)[:, None], tried, pulls[own, np.arange(count)])
                best = accuracy(correct, np.delete(pulls, k, axis=0).sum(axis=0) + tried).argmax()
                chosen[k, slot], pulls[k] = offered[best], tried[best]
        return chosen

    sets = [np.array([rng.choice(x, each, False) for x in members]) for _ in range(RANDOM_SETS)]
    best = max((improved(x.copy()) for x in sets[:STARTS]), key=accuracy_of)
    return np.sort(best, axis=None), accuracy_of(best), float(np.mean([*map(accuracy_of, sets)]))

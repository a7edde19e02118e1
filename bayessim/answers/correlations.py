"""Correlations over pairs of stimuli, in a bootstrap over the stimuli and between people.

Pairs come in the order of `np.triu_indices`.
"""

from collections.abc import Sequence

import numpy as np

from bayessim.fitting.fit import Fit
from bayessim.judgments.mixed import spans

MOST_PEOPLE = 100  # in one draw
MOST_PEOPLE_VALUES = 20_000_000  # over all draws
PEOPLE_DRAWS = 100


class PairValues:
    """One value for each pair, sorted once so that any resample of the pairs is ranked cheaply."""

    def __init__(self, values: np.ndarray, method: str) -> None:
        self.values = values
        self.order = np.unique(values, return_inverse=True)[1] if method == "spearman" else None

    def standardised(self, counts: np.ndarray | None = None) -> np.ndarray:
        """A vector whose dot product with another is their correlation, with each pair counted
        `counts` times. It is NaN if the values that count are all the same."""
        counts = np.ones(len(self.values)) if counts is None else counts
        values = self.values
        if self.order is not None:
            tied = np.bincount(self.order, counts)
            values = (np.cumsum(tied) - tied / 2)[self.order]
        with np.errstate(invalid="ignore", divide="ignore"):
            centred = (values - counts @ values / counts.sum()) * np.sqrt(counts)
            size = np.linalg.norm(centred)
            return centred / (size if size > 1e-10 * np.abs(values).max() else np.nan)


def resampled_pairs(count: int, rng: np.random.Generator) -> np.ndarray:
    """How often each pair occurs among `count` stimuli that are drawn with replacement.

    A stimulus and its own copy are no pair, since they would agree in every model.
    """
    drawn = np.bincount(rng.integers(count, size=count), minlength=count).astype(float)
    return np.outer(drawn, drawn)[np.tri(count, k=-1, dtype=bool).T]


def between_denoised(
    fit: Fit,
    first: np.ndarray,
    second: np.ndarray,
    group: str | None,
    models: Sequence[PairValues],
    method: str,
    rng: np.random.Generator,
) -> tuple[np.ndarray, float] | None:
    """Each model's mean correlation with single people's fitted similarities, and that of a person
    with the mean of the others. None unless three or more people have views of their own."""
    trials = fit.trials
    rows = np.concatenate([fit.predictor.attention_rows(part) for _, part, _ in spans(trials)])
    if len(np.unique(rows)) <= max(1, len(trials.groups)):
        return None
    if group is not None:
        rows = rows[trials.group == trials.groups.index(str(group))]
    people = np.unique(rows)
    if len(people) < 3:
        return None
    count = int(np.clip(MOST_PEOPLE_VALUES // len(first), 12, MOST_PEOPLE))
    count = min(count, len(people))
    draws = int(np.clip(MOST_PEOPLE_VALUES // (count * len(first)), 2, PEOPLE_DRAWS))
    predictor = fit.predictor.thinned(draws)
    targets = np.array([model.standardised() for model in models])

    def unit(values: np.ndarray) -> np.ndarray:
        return PairValues(values, method).standardised()

    found = []
    for draw in range(predictor.n_draws):
        one = predictor.take(np.array([draw]))
        views = [
            unit(np.exp(one.log_similarity(first, second, np.full(len(first), row))[:, 0]))
            for row in rng.choice(people, count, replace=False)
        ]
        total = np.sum(views, axis=0)
        lower = np.mean([view @ unit(np.round(total - view, 14)) for view in views])
        found.append([*targets @ total / count, lower])
    *with_people, lower = np.mean(found, axis=0)
    return np.array(with_people), float(lower)

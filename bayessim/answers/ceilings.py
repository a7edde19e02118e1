"""Models against single people's raw answers, and the noise ceiling of that agreement."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayessim.embedding.results import consensus
from bayessim.embedding.results.raw_answers import (
    RawAnswers,
    codes,
    correlations,
    means,
    raw_answers,
    sums,
    z_scores,
)
from bayessim.fitting.fit import Fit

FEWEST_PEOPLE = 3
FEW_OTHERS = 5  # people who judged what one person judged, below which the bounds are far apart
NONE = "A noise ceiling needs three or more participants who judged these stimuli."
READING = "Read `with_people` against the ceiling; both are from people's raw answers."
CHOICES = " For choices, they are accuracies, rescaled so that chance is 0."


class Ceiling(NamedTuple):
    with_people: np.ndarray  # for each model
    low: float
    high: float
    note: str


def raw_ceiling(
    fit: Fit, chosen: np.ndarray, group: str | None, models: Sequence[np.ndarray], method: str
) -> Ceiling:
    """Means over people, each of whom counts once in each kind of judgment that they gave.

    A model is the nearness of the pairs of the `chosen` stimuli, in the order of `np.triu_indices`.
    """
    place, size = np.full(len(fit.stimuli), -1), len(chosen)
    place[chosen] = np.arange(size)
    tables, note = [], READING
    for _, raw in raw_answers(fit):
        wanted = (place[raw.first] >= 0) & (place[raw.second] >= 0)
        if group is not None:
            wanted &= np.array(raw.part.groups)[raw.group] == str(group)
        raw = raw.where(wanted)
        raw = raw if raw.of_choices else _matrices(raw)
        if len(np.unique(raw.person)) < FEWEST_PEOPLE:
            continue
        i, j = np.sort([place[raw.first], place[raw.second]], axis=0)
        nearness = [model[i * size - i * (i + 3) // 2 + j - 1] for model in models]
        tables.append(_choices(raw, nearness) if raw.of_choices else _pairs(raw, nearness, method))
        note += CHOICES * raw.of_choices
    if not tables:
        return Ceiling(np.full(len(models), np.nan), np.nan, np.nan, NONE)
    *with_people, low, high, others = pd.concat(tables).mean()
    if others < FEW_OTHERS:
        note += (
            f" On average, only {others:.1f} other people judged what one person judged. So "
            "`ceiling` is well below the true ceiling, and `ceiling_high` well above it: a model "
            "that passes `ceiling` may still miss much."
        )
    return Ceiling(np.array(with_people), low, high, note)


def _matrices(raw: RawAnswers) -> RawAnswers:
    """Each person's mean for each pair, once; without those who judged too few to correlate."""
    cell = codes(raw.person, raw.pair)
    once = ~pd.Series(cell).duplicated().to_numpy()
    averaged = replace(raw, value=means(raw.value, cell).round(12))
    return averaged.where(once & (sums(once, raw.person) >= consensus.LEAST_ANSWERS))


def _pairs(raw: RawAnswers, models: list[np.ndarray], method: str) -> pd.DataFrame:
    """As in Nili and others (2014), over the pairs that each person judged: the bounds are their
    correlation with the mean of the others, and with the mean of all."""

    def ranked(values: np.ndarray, person: np.ndarray) -> np.ndarray:
        return pd.Series(values).groupby(person).rank().values if method == "spearman" else values

    def agreement(values: np.ndarray, rows: np.ndarray | slice = slice(None)) -> pd.Series:
        person = raw.person[rows]
        return correlations(ranked(own[rows], person), ranked(values[rows], person), person)

    own = raw.sign * raw.value
    if method == "spearman":  # as quantiles, since people may have judged more or fewer pairs
        pooled = (ranked(own, raw.person) - 0.5) / np.bincount(raw.person)[raw.person]
    else:
        pooled = z_scores(own, raw.person)
    total, count = raw.of_others(pooled)
    shared = (count > 0) & (sums(count > 0, raw.person) >= consensus.LEAST_ANSWERS)
    low = agreement((total / count.clip(min=1)).round(9), shared)
    high = agreement(means(pooled, raw.pair).round(9))
    others = pd.Series(count).groupby(raw.person).mean()
    return pd.DataFrame(dict(enumerate([*map(agreement, models), low, high, others])))


def _choices(raw: RawAnswers, models: list[np.ndarray]) -> pd.DataFrame:
    """The bounds are how well the others' answers predict a person's choices, and how well each
    display's commonest answer does, which no model can beat."""
    options = np.bincount(raw.observation)[raw.observation]

    def mean(values: np.ndarray) -> pd.Series:
        totals = pd.DataFrame({"value": values, "trials": 1 / options}).groupby(raw.person).sum()
        return totals["value"] / totals["trials"]

    # Each answer weighs as it does in the mean over people, or a model could beat the commonest.
    chance = mean(raw.selected / options)
    weight = 1 / (sums(1 / options, raw.person) * (1 - chance[raw.person].to_numpy()))
    commonest = sums(raw.selected * weight, raw.option).round(12)
    predictions = [*models, consensus.expected_from_others(raw), commonest]
    found = [(mean(raw.hits(nearness)) - chance) / (1 - chance) for nearness in predictions]
    _, others = raw.of_others(raw.value, raw.option)
    return pd.DataFrame(dict(enumerate([*found, mean(others / options)])))

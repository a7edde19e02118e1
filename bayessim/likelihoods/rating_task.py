"""The twin of stan/parts/ratings.stan: ordered levels, with each person's own use of the scale."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr
from scipy.special import expit

from bayessim.fitting.labelled import DRAWS
from bayessim.judgments import Ratings
from bayessim.likelihoods.pair_task import PairTask
from bayessim.likelihoods.stan_tables import Layout, none, stacked
from bayessim.likelihoods.task import POWER, Judge, SpaceDraws, runs
from bayessim.likelihoods.traits import Trait
from bayessim.wording import counted, quote_some

# Impressions are on a scale whose ends are -1 and 1. docs/fitting-other-judgments.md explains them.
TRAITS = (
    POWER,
    Trait("offset", "plain", (-0.3, 0.7), 0.25, precision=10),
    Trait("gain", "plain", (0.6, 0.25), 0.15, precision=6),
    Trait("noise", "log", (np.log(0.15), 0.8), 0.4, precision=1),
)
# Beyond a half, lapses and noise would be two explanations of one person, and so two modes.
LAPSE = Trait("lapse", "logit of twice the", (-3.0, 1.0), 1.0, precision=0.002)
REVERSAL = Trait("reversal", "logit", (-4.0, 1.0))  # the share of people who swapped the ends
LEAST_PEOPLE_TO_REVERSE = 5  # among fewer, the stated direction is all there is to go by
WIDTH = Trait("width", "log", (0.0, 1.0), 0.4, precision=0.08)
SLIDER_LEVELS = 101
# The thresholds that bound a slider's steps. Its middle has one, since handles often start there.
SLIDER_STEPS = (0, 4, 14, 24, 37, 49, 50, 62, 75, 85, 95, 99)
MOST_STEPS = len(SLIDER_STEPS) - 1
EXPECTED_DRAWS = 400
# Somebody who never wavers would have no noise, and thresholds like walls. So everybody has at
# least this share of a level's width, within these bounds.
LEAST_NOISE, LEAST_NOISE_RANGE = 0.15, (0.02, 0.06)


class RatingTask(PairTask[Ratings]):
    """Levels count from the least similar. A slider is read to the nearest hundredth of its range,
    so that each end is a level, which takes every impression beyond it."""

    ANSWER = "rating"
    NANOSECONDS = 25

    @cached_property
    def values(self) -> np.ndarray:
        """Each level's rating."""
        scale = self.fitted.scale
        return np.array(scale.levels or np.linspace(scale.low, scale.high, SLIDER_LEVELS))[
            :: self.sign
        ]

    @cached_property
    def steps(self) -> tuple[np.ndarray, np.ndarray]:
        """`step_width` and `step_share` of ratings.stan."""
        inner = max(1, len(self.values) - 2)
        even = np.linspace(0, inner, min(inner, MOST_STEPS) + 1).round()
        ends = even if self.fitted.scale.is_likert else np.array(SLIDER_STEPS)
        levels = np.diff(ends)
        share = (np.arange(len(self.values) - 1) - ends[:-1, None]) / levels[:, None]
        return levels / inner, share.clip(0, 1)

    @cached_property
    def least_noise(self) -> float:
        return float(np.clip(LEAST_NOISE * 2 / (len(self.values) - 1), *LEAST_NOISE_RANGE))

    def traits(self) -> Sequence[Trait]:
        count = len(self.steps[0])
        widths = [replace(WIDTH, steps=count)] * (count > 1)
        return [*TRAITS, *[LAPSE] * self.setting.lapses, *[REVERSAL] * self.reversible, *widths]

    @property
    def reversible(self) -> bool:
        """Not during the search for starts, which could end with everybody reversed."""
        many = len(self.fitted.participants) >= LEAST_PEOPLE_TO_REVERSE
        return many and self.setting.lapses and not self.setting.search

    def traits_of(
        self, space: SpaceDraws, person: str | None, rng: np.random.Generator | None = None
    ) -> dict[str, np.ndarray]:
        """With `reversed`, which is true in the draws in which the person swapped the ends."""
        own, people = super().traits_of(space, person, rng), self.population.people
        if not self.reversible:
            return own
        share = own.pop("reversal")
        if person in people:
            return own | {
                "reversed": space.flat(f"{self.name}_reversed")[:, people.index(person)] > 0
            }
        return own | {"reversed": (rng.random(len(share)) if rng else 1) < share}

    def guesses(self) -> dict[str, np.ndarray]:
        place = 2 * self.level(self.fitted) / (len(self.values) - 1) - 1
        totals = np.bincount(self.person, place - place.mean())
        return {"offset": place.mean() - 0.1 + totals / (np.bincount(self.person) + 3)}

    def accepts(self, data: Any) -> bool:
        """Held-out ratings may show fewer levels, or pass the ends that the fitted ones showed."""
        if not super().accepts(data):
            return False
        scale = self.fitted.scale
        if data.scale.stated and scale.stated:
            return data.scale == scale
        slack = 0.1 * (scale.high - scale.low) * (not scale.stated)
        wider = replace(scale, low=scale.low - slack, high=scale.high + slack)
        return bool(wider.holds(data.value).all())

    def level(self, data: Ratings) -> np.ndarray:
        rising = self.sign * self.values
        return np.searchsorted((rising[1:] + rising[:-1]) / 2, self.sign * data.value)

    def log_likelihood_chunks(
        self, space: SpaceDraws, data: Ratings
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        level = self.level(data)
        for judge, rows, closeness in self.closeness_chunks(space, data):
            edges = np.pad(
                self._thresholds(judge), [(1, 1), (0, 0)], constant_values=(-np.inf, np.inf)
            )
            widths, k = -np.expm1(edges[:-1] - edges[1:]), level[rows]
            impression, lapse = self._impression(closeness, judge), judge.traits.get("lapse", 0)
            p = expit(edges[k + 1] - impression) * expit(impression - edges[k]) * widths[k]
            yield rows, np.log((1 - lapse) * p + lapse / len(self.values) + 1e-100)

    def probabilities(self, closeness: np.ndarray, judge: Judge) -> np.ndarray:
        """(pair, level, draw)"""
        lapse = judge.traits.get("lapse", 0)
        below = expit(self._thresholds(judge) - self._impression(closeness, judge)[:, None])
        return (1 - lapse) * np.diff(below, axis=1, prepend=0, append=1) + lapse / len(self.values)

    def expected(self, space: SpaceDraws, data: Ratings) -> np.ndarray:
        result, few = np.empty(len(data)), space.thinned(EXPECTED_DRAWS)
        for judge, rows, closeness in self.closeness_chunks(few, data, depth=len(self.values)):
            result[rows] = self.probabilities(closeness, judge).mean(axis=2) @ self.values
        return result

    def drawn(
        self, space: SpaceDraws, data: Ratings, rng: np.random.Generator
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        count = len(self.values)
        for judge, rows, closeness in self.closeness_chunks(space, data, rng, count):
            felt = rng.logistic(self._impression(closeness, judge))
            level = (felt[:, None] > self._thresholds(judge)).sum(axis=1)
            lapsed = rng.random(level.shape) < judge.traits.get("lapse", 0)
            yield rows, self.values[np.where(lapsed, rng.integers(count, size=level.shape), level)]

    def notes(self, space: SpaceDraws) -> list[str]:
        if not self.reversible:
            return []
        sure = space.flat(f"{self.name}_reversed").mean(axis=0) > 0.9
        found = [person for person, x in zip(self.population.people, sure, strict=True) if x]
        return [
            f"{counted(len(found), 'participant')} clearly swapped the ends of the rating scale, "
            f"and the model reads their ratings so: {quote_some(found)}."
        ] * bool(found)

    def statistics(self, data: Ratings) -> dict[str, float]:
        level, top = self.level(data), len(self.values) - 1
        return {
            "mean": data.value.mean(),
            "standard deviation": data.value.std(),
            "share at the least similar end": np.mean(level == 0),
            "share at the most similar end": np.mean(level == top),
        }

    def sentence(self) -> str:
        read = "" if self.fitted.scale.is_likert else ", read to a hundredth of its range"
        lapses = ", rate of random answers" * self.setting.lapses
        return (
            f"Ratings ({self.fitted.scale}{read}) were modelled as ordered logistic responses to "
            f"{'' if self.setting.leads else 'a learned power of '}similarity. Each participant "
            f"had their own offset, gain, noise{lapses} and spacing of the thresholds, which were "
            "pooled towards those of the others."
        ) + " Each might also have swapped the scale's ends." * self.reversible

    def _thresholds(self, judge: Judge) -> np.ndarray:
        """(threshold, draw), in units of the judge's noise."""
        (even, share), reach = self.steps, 1 - 1 / (len(self.values) - 1)
        widths = even * judge.traits.get("width", np.ones((1, 1)))
        below = (widths / widths.sum(axis=1, keepdims=True)) @ share
        return reach * (2 * below.T - 1) / (self.least_noise + judge.traits["noise"])

    def _impression(self, closeness: np.ndarray, judge: Judge) -> np.ndarray:
        """(pair, draw), in units of the judge's noise."""
        own = judge.traits
        gain = np.where(own.get("reversed", False), -own["gain"], own["gain"])
        return (own["offset"] + gain * closeness) / (self.least_noise + own["noise"])


def with_reversals(
    tasks: Sequence[RatingTask], chance: np.ndarray, posterior: xr.Dataset
) -> xr.Dataset:
    """Stan sums out who swapped the ends. Here that is drawn from its `chance` in each draw, so
    that every rating has a likelihood of its own again. A lone draw takes the likelier."""
    rng = np.random.default_rng(int(chance.sum().view(np.uint64)))
    swapped = chance > (rng.random(chance.shape) if chance.shape[:2] != (1, 1) else 0.5)
    ends = np.cumsum([len(task.population.people) for task in tasks])
    for task, own in zip(tasks, np.split(swapped, ends, axis=2), strict=False):
        if task.reversible:
            posterior[f"{task.name}_reversed"] = (*DRAWS, task.population.dimension), own * 1.0
    return posterior


def rating_data(tasks: Sequence[RatingTask], layout: Layout) -> dict[str, Any]:
    n_steps, n_edges = np.max([(1, 1), *(task.steps[1].shape for task in tasks)], axis=0)
    widths, shares = np.zeros((len(tasks), n_steps)), np.zeros((len(tasks), n_steps, n_edges))
    tables, people = [], 0
    for scale, task in enumerate(tasks):
        even, share = task.steps
        widths[scale, : len(even)], shares[scale, : len(even), : share.shape[1]] = even, share
        row, pair = layout.rows[task.name], layout.add_pairs(task)
        raters = [own[np.argsort(pair[own], kind="stable")] for own in runs(row, task.person)]
        first, order = np.array([own[0] for own in raters]), np.concatenate(raters)
        places = layout.places(task, first, ("power", "offset", "gain", "noise", "lapse", "width"))
        everybody = np.unique(task.person, return_index=True)[1]
        tables.append(
            {
                "rater_person": people + task.person[first] + 1,
                "reversal_trait": layout.places(task, everybody, ["reversal"])[:, 0]
                * task.reversible,
                "rater_scale": np.full(len(raters), scale + 1),
                "rater_row": row[first] + 1,
                "rater_trait": np.pad(places, [(0, 0), (0, n_steps - len(even))], mode="edge"),
                "rater_count": list(map(len, raters)),
                "rating_pair": pair[order],
                "rating_level": task.level(task.fitted)[order] + 1,
            }
        )
        people += len(everybody)
    by_rater = ("rater_scale", "rater_row", "rater_count", "rater_person")
    whole = dict.fromkeys((*by_rater, "reversal_trait", "rating_pair", "rating_level"), none())
    data = stacked(tables, rater_trait=none(5 + n_steps), **whole)
    return data | {
        "n_raters": len(data["rater_row"]),
        "n_ratings": len(data["rating_pair"]),
        "n_scales": len(tasks),
        "n_steps": int(n_steps),
        "n_edges": int(n_edges),
        "n_levels": np.array([len(task.values) for task in tasks], dtype=int),
        "least_rating_noise": np.array([task.least_noise for task in tasks]),
        "step_width": widths,
        "step_share": shares,
        "most_rating_lapse": 0.5 * any(task.setting.lapses for task in tasks),
        "n_rating_people": people,
    }

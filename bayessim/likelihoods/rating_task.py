"""The twin of stan/parts/ratings.stan: ordered levels, with each person's own use of the scale."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit, logsumexp, softmax

from bayessim.fitting.labelled import DRAWS
from bayessim.fitting.part import Shape, Variables
from bayessim.fitting.settings import DEFAULT, GIVEN, Setting
from bayessim.judgments import Ratings
from bayessim.judgments.unanswered import lists_pairs, unrated
from bayessim.likelihoods.idle_raters import near_use, one_level
from bayessim.likelihoods.pair_task import PairTask
from bayessim.likelihoods.rating_data import rating_data
from bayessim.likelihoods.stan_tables import Layout
from bayessim.likelihoods.summing_out import weighted_points
from bayessim.likelihoods.task import POWER, Judge, Route, SpaceDraws
from bayessim.likelihoods.traits import Trait, Traits
from bayessim.similarity.lookup import table_positions
from bayessim.wording import counted, quote_some

# Impressions are on a scale whose ends are -1 and 1. docs/fitting-other-judgments.md explains them.
TRAITS = (
    POWER,
    Trait("offset", "plain", (-0.3, 0.7), 0.25, precision=10, mirrored=True),
    Trait("gain", "plain", (0.6, 0.25), 0.15, precision=6),
    Trait("noise", "log", (np.log(0.15), 0.8), 0.4, precision=1),
)
# Beyond a half, lapses and noise would be two explanations of one person, and so two modes. So
# would they if the population could become too narrow to hold one careless rater.
LAPSE = Trait(
    "lapse", "logit of twice the", (-3.0, 1.0), 2.0, precision=0.002, spread_prior=(np.log(2), 0.1)
)
REVERSAL = Trait("reversal", "logit", (-4.0, 1.0))  # the share of people who swapped the ends
LEAST_PEOPLE_TO_REVERSE = 5  # among fewer, the stated direction is all there is to go by
WIDTH = Trait("width", "log", (0.0, 1.0), 0.4, precision=0.08)
GUESSERS_USE = {"offset": (0.0, 0.6), "noise": (np.log(0.3), 0.8), "width": (0.0, 0.6)}
GUESSERS_GAIN = 0.4  # about half the standard error that one random rating leaves
NO_GAIN = {"gain": (0.0, 1e-4)}  # not quite 0, since the verdict ranks the draws
CLEARLY = 3.0  # a z score
EVEN_ROUTES = 200  # ratings; with fewer, chains mostly take the blind route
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

    STAN_FILE, RANK = "ratings", 1
    ANSWER = "rating"
    TELLS_GUESSING, ROUTES = True, "rating_route"
    NANOSECONDS = 8
    MOST_FIRST_AXES = 12

    @classmethod
    def resolve(cls, name: str, data: Ratings, lapse: bool | None) -> dict[str, Setting]:
        reversal = Setting(True, "a few raters may swap the scale's ends")
        if lapse is False:
            reversal = Setting(False, "it goes with lapses")
        elif len(data.participants) < LEAST_PEOPLE_TO_REVERSE:
            reversal = Setting(False, f"it needs {LEAST_PEOPLE_TO_REVERSE} or more raters")
        steps = len(data.scale.levels or range(SLIDER_LEVELS)) - 1
        least = float(np.clip(LEAST_NOISE * 2 / steps, *LEAST_NOISE_RANGE))
        mirrored = Setting(True, "swapping the ends negates the offset as well as the gain")
        return {
            **({f"{name}_mirrored_offset": mirrored} if reversal.value else {}),
            f"{name}_lapse": Setting(lapse is not False, DEFAULT if lapse is None else GIVEN),
            f"{name}_reversal": reversal,
            f"{name}_least_noise": Setting(least, "by the number of the scale's levels"),
        }

    @classmethod
    def stan_data(cls, tasks: Sequence[Any], layout: Layout) -> dict[str, Any]:
        return rating_data(tasks, layout)

    @classmethod
    def prior_draws(
        cls,
        tasks: Sequence[Any],
        traits: Traits,
        drawn: Variables,
        shape: Shape,
        rng: np.random.Generator,
    ) -> Variables:
        chances = [np.zeros((*shape, 0))]
        for task in tasks:
            places = traits.places(task.name, np.arange(len(task.population.people)))
            logits = drawn["trait"][..., places.get("reversal", places["noise"])[:, 0] - 1]
            chances.append(1.0 * (rng.logistic(logits) > 0) * task.reversible)
        return {"rating_reversed": np.concatenate(chances, axis=2)}

    @classmethod
    def labelled(
        cls, tasks: Sequence[Any], variables: Variables, posterior: xr.Dataset
    ) -> xr.Dataset:
        """Stan sums out who swapped the ends. Here that is drawn from its chance in each draw, so
        that every rating has a likelihood of its own again. A lone draw takes the likelier."""
        chance = variables["rating_reversed"]
        rng = np.random.default_rng(int(chance.sum().view(np.uint64)))
        swapped = chance > (rng.random(chance.shape) if chance.shape[:2] != (1, 1) else 0.5)
        ends = np.cumsum([len(task.population.people) for task in tasks])
        for task, own in zip(tasks, np.split(swapped, ends, axis=2), strict=False):
            if task.reversible:
                posterior[f"{task.name}_reversed"] = (*DRAWS, task.population.dimension), own * 1.0
                offset = f"{task.name}_offset"
                posterior[offset] = posterior[offset] * (1 - 2 * own)
        return posterior

    @classmethod
    def meaning(cls, data: Ratings) -> str:
        return f"{data.direction} ({data.scale})"

    def unanswered(self, source: Any) -> Ratings | None:
        fitted = self.fitted
        return unrated(source, fitted.direction, fitted.scale) if lists_pairs(source) else None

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

    @property
    def least_noise(self) -> float:
        return self.settings[f"{self.name}_least_noise"]

    @property
    def lapses(self) -> bool:
        return self.settings[f"{self.name}_lapse"]

    def traits(self) -> Sequence[Trait]:
        count = len(self.steps[0])
        widths = [replace(WIDTH, steps=count)] * (count > 1)
        return [*TRAITS, *[LAPSE] * self.lapses, *[REVERSAL] * self.reversible, *widths]

    @property
    def reversible(self) -> bool:
        """Not during the search for starts, which could end with everybody reversed."""
        return self.settings[f"{self.name}_reversal"] and not self.search

    def traits_of(
        self, space: SpaceDraws, person: str | None, rng: np.random.Generator | None = None
    ) -> dict[str, np.ndarray]:
        """With `reversed`, which is true in the draws in which the person swapped the ends."""
        own, people = super().traits_of(space, person, rng), self.population.people
        if "guessing" in own:  # their thresholds alone then give the chance of each level
            own |= {name: np.where(own["guessing"], 0, own[name]) for name in ("gain", "lapse")}
        if not self.reversible:
            return own
        share = own.pop("reversal")
        if person in people:
            return own | {
                "reversed": space.flat(f"{self.name}_reversed")[:, people.index(person)] > 0
            }
        swapped = ((rng.random(len(share)) if rng else 1) < share) & ~own.get("guessing", np.False_)
        sign = 1 - 2 * swapped * self.settings[f"{self.name}_mirrored_offset"]
        return own | {"reversed": swapped, "offset": sign * own["offset"]}

    def guesses(self) -> dict[str, np.ndarray]:
        return {"offset": self._offsets(1)}

    def after_search(self, draw: xr.Dataset, z: np.ndarray, stimuli: Sequence[str]) -> xr.Dataset:
        """A search allows no swapped ends, so it bends the traits of somebody whose ratings rise
        with distance. They go on from a mirrored offset and the median person's other traits."""
        if not (self.search and self.settings[f"{self.name}_reversal"]):
            return draw
        first, second = z[table_positions(self.fitted, stimuli, "stimulus")[self.fitted.shown.T]]
        with_map = self._follows(-np.linalg.norm(first - second, axis=1))
        # In a small study they bend the map too, so the others' ratings of their pairs also count.
        people = self.population.dimension
        kept = xr.DataArray(np.minimum(with_map, self._follows_others) > -1, dims=people)
        own = {name: x for name, x in draw.items() if people in x.dims}
        usual = {name: x.median(people) for name, x in own.items()}
        usual[f"{self.name}_offset"] = xr.DataArray(self._offsets(-1), dims=people)
        return draw.assign({name: x.where(kept, usual[name]) for name, x in own.items()})

    def guesser(self, observations: np.ndarray) -> dict[str, tuple[float, float]]:
        """Any use of the scale, and no gain."""
        return self._had(GUESSERS_USE | NO_GAIN)

    def routes(self) -> list[Route]:
        """Random ratings can pass for a careless person's with hardly any gain, or with the usual
        gain and other odd traits. A chain would stick in either, so each has a route out."""
        counts = self._counts.sum(axis=1)
        faint = [GUESSERS_USE | {"gain": (0.0, GUESSERS_GAIN / np.sqrt(n))} for n in counts]
        blind = np.array([logsumexp(log_weights) for _, log_weights in self._blind])
        # A guesser's wide priors could suit a careful but unusual rater better than the others' do.
        careful = np.abs(self._follows_others[: self.suspects]) > CLEARLY
        # The more ratings, the longer a chain stays on the blind route.
        odds = counts / EVEN_ROUTES * np.maximum(1, counts / EVEN_ROUTES) ** 4
        shares = np.array([odds, np.ones(len(odds))]) / (1 + odds)
        shares[:, careful] = 1e-300
        return [
            Route(list(map(self._had, faint)), share=shares[0]),
            Route(list(self._idle()), blind, shares[1]),
        ]

    def routed_people(self) -> np.ndarray:
        return np.arange(len(self.population.people))

    def with_blind_traits(
        self, posterior: xr.Dataset, guessing: np.ndarray, rng: np.random.Generator
    ) -> xr.Dataset:
        names = self._had(GUESSERS_USE | NO_GAIN)
        own = {name: posterior[f"{self.name}_{name}"].values.copy() for name in names}
        for person, (points, log_weights) in enumerate(self._blind):
            where = guessing[..., person]
            use = self._use(rng.choice(points, where.sum(), p=softmax(log_weights)))
            use["gain"] = rng.normal(*NO_GAIN["gain"], where.sum())
            for name, values in own.items():
                values[where, person] = use[name]
        if self.reversible:  # a guesser has no ends to swap
            own["reversed"] = posterior[f"{self.name}_reversed"].values * ~guessing
        named = {f"{self.name}_{name}": x for name, x in own.items()}
        return posterior.assign({name: posterior[name].copy(data=x) for name, x in named.items()})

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
        lapses = ", rate of random answers" * self.lapses
        return (
            f"Ratings ({self.fitted.scale}{read}) were modelled as ordered logistic responses to "
            f"{'' if self.leads else 'a learned power of '}similarity. Each participant "
            f"had their own offset, gain, noise{lapses} and spacing of the thresholds, which were "
            "pooled towards those of the others."
        ) + " Each might also have swapped the scale's ends." * self.reversible

    def _offsets(self, direction: int) -> np.ndarray:
        """Roughly each person's, if they read the scale in this direction."""
        place = 2 * self.level(self.fitted) / (len(self.values) - 1) - 1
        totals = np.bincount(self.person, direction * place - place.mean())
        return place.mean() - 0.1 + totals / (np.bincount(self.person) + 3)

    def _centred(self, values: np.ndarray) -> np.ndarray:
        return values - (np.bincount(self.person, values) / np.bincount(self.person))[self.person]

    def _follows(self, values: np.ndarray) -> np.ndarray:
        """For each person, a z score of how their ratings rise with these values of their pairs."""
        products = self._centred(self.level(self.fitted)) * self._centred(values)
        scatter = np.sqrt(np.bincount(self.person, products**2))
        return np.bincount(self.person, products) / scatter.clip(min=1e-9)

    @cached_property
    def _follows_others(self) -> np.ndarray:
        level, pair = (
            pd.Series(self._centred(self.level(self.fitted))),
            np.sort(self.fitted.shown).T,
        )
        everybody, own = (level.groupby([*pair, *x]).transform("sum") for x in ([], [self.person]))
        return self._follows((everybody - own).to_numpy())

    def _had(self, priors: dict[str, Any]) -> dict[str, tuple[Any, float]]:
        return {x.name: priors[x.name] for x in self.population.traits if x.name in priors}

    @cached_property
    def _counts(self) -> np.ndarray:
        """(suspect, level)"""
        counts = np.zeros((len(self.population.people), len(self.values)))
        np.add.at(counts, (self.person, self.level(self.fitted)), 1)
        return counts[: self.suspects]

    def _idle(self) -> Iterator[dict[str, tuple[Any, float]]]:
        usual = float(np.median(self._offsets(1))) * self.reversible
        for counts, (points, log_weights) in zip(self._counts, self._blind, strict=True):
            yield self._had(
                one_level(counts, self.steps[1])
                or near_use(counts, self._use(points), softmax(log_weights), usual)
            )

    @cached_property
    def _blind(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each suspect, weighted points of their use of the scale as a guesser."""

        def chances(points: np.ndarray) -> np.ndarray:
            judge = Judge(0, np.empty(0), self._use(points) | {"gain": np.zeros(1)})
            return self.probabilities(np.zeros((1, 1)), judge)[0].T

        size = 2 + len(self.steps[0])
        return [weighted_points(own, chances, size) for own in self._counts]

    @staticmethod
    def _use(points: np.ndarray) -> dict[str, np.ndarray]:
        """A guesser's traits, from standard normal values as (point, value)."""
        columns = points[:, 0], points[:, 1], points[:, 2:]
        offset, noise, width = (
            mean + sd * x for (mean, sd), x in zip(GUESSERS_USE.values(), columns, strict=True)
        )
        return {"offset": offset, "noise": np.exp(noise), "width": np.exp(width)}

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

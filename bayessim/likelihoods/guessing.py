"""The part for people who answer without regard to the stimuli; stan/parts/guessing.stan."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit, logit

from bayessim.fitting.answer_model import answer_model_of
from bayessim.fitting.labelled import DRAWS, Draws
from bayessim.fitting.lapses import FLAGGED, GUESSING_SHARE, IDLE_LAPSE, Lapses
from bayessim.fitting.named_priors import NamedPrior
from bayessim.fitting.part import Part, Shape, Start, Variables
from bayessim.fitting.settings import DEFAULT, GIVEN, Setting, Settings, left_out
from bayessim.judgments.mixed import Design
from bayessim.likelihoods.choices import Choices
from bayessim.likelihoods.task import Task
from bayessim.likelihoods.task_part import Tasks, task_classes
from bayessim.similarity.priors import Normal
from bayessim.wording import counted, quote_some

SHARE = NamedPrior(
    GUESSING_SHARE, Normal(-3, 1), "the log odds of the share who guess", GUESSING_SHARE, logit
)
LEAST_PEOPLE = 5  # among fewer, the others say too little of what attending looks like


def guessing_setting(study: Design, guessing: bool | None, lapse: bool | None) -> Setting:
    if guessing is False:
        return Setting(False, GIVEN)
    if lapse is False:
        return Setting(False, "it goes with lapses")
    telling = (x for x in study.parts.values() if answer_model_of(x.kind).TELLS_GUESSING)
    if not any(len(part.participants) >= LEAST_PEOPLE for part in telling):
        why = f"it needs judgments of one kind by {LEAST_PEOPLE} or more named people"
        return left_out("Guessing", why, said=bool(guessing))
    return Setting(True, GIVEN if guessing else DEFAULT)


def flagged(people: pd.DataFrame) -> list[str]:
    """From `fit.participants()`: who probably guessed, in any kind of judgment."""
    chance = people.reindex(columns=["p_guessing"])["p_guessing"]
    return sorted(set(chance.index[chance > FLAGGED].get_level_values(-1)))


def _by_person(posterior: xr.Dataset, name: str) -> bool:
    return name in posterior and posterior[name].ndim > len(DRAWS)


class Guessing(Part[Start, Draws]):
    """The suspects are the named people of the choices, and then of each task in turn."""

    stan_files = ("guessing",)

    def __init__(
        self, settings: Settings, lapses: Lapses, choices: Choices | None, tasks: Tasks | None
    ) -> None:
        self.named_priors = [SHARE.under(settings)]
        self._choices, self._tasks = choices if lapses.people else None, tasks
        self._n_choosers = len(lapses.people)
        self._each = [task for task in tasks.each if task.suspects] if tasks else []
        self.n_values = self._n_choosers + sum(task.suspects for task in self._each)
        self._indicators = ["guessing"] * bool(self._choices)
        self._indicators += [f"{task.name}_guessing" for task in self._each]

    def data(self) -> dict[str, Any]:
        suspects = np.arange(self.n_values)
        routes = [
            (turn, task, suspects[span], route)
            for task, span in self._spans()
            for turn, route in enumerate(task.routes())
        ]
        of, shares = [suspects[: self._n_choosers]], [np.ones(self._n_choosers)]
        blind, priors, starts = [self._blind_choices()], [], {}
        for _, task, own, route in sorted(routes, key=lambda x: x[0]):  # first routes come first
            priors.append((task, start := sum(map(len, of)), route.priors))
            of.append(own)
            shares.append(np.broadcast_to(route.share, len(own)))
            if route.blind_log_likelihood is None:
                blind.append(np.zeros(len(own)))
            else:
                blind.append(route.blind_log_likelihood)
                starts[task.name] = start
        count, (owner, place, row, centre, spread) = sum(map(len, of)), self._traits_of(priors)
        return self._blind_routes(starts) | {
            "n_suspects": self.n_values,
            "n_routes": count,
            "route_suspect": np.concatenate(of) + 1,
            "route_log_share": np.log(np.concatenate(shares)),
            "n_choosers": self._n_choosers,
            "n_guesser_traits": len(place),
            "guessing_centre": self.named_priors[0].numbers[0],
            "guessing_spread": self.named_priors[0].numbers[1],
            "blind_log_likelihood": np.concatenate(blind),
            "idle_lapse_centre": IDLE_LAPSE[0],
            "idle_lapse_spread": IDLE_LAPSE[1],
            "guesser_trait_count": np.bincount(owner, minlength=count),
            "guesser_trait_place": place + 1,
            "guesser_trait_row": row + 1,
            "guesser_trait_centre": centre,
            "guesser_trait_spread": spread,
        }

    def widths(self) -> dict[str, float]:
        return {"guessing_log_odds": 0.3}

    def init(self, start: Start) -> dict[str, Any]:
        share = start.draw.get(GUESSING_SHARE, expit(self.named_priors[0].numbers[0]))
        return {"guessing_log_odds": [logit(np.clip(float(share), 1e-6, 1 - 1e-6))]}

    def prior_draws(self, drawn: Variables, shape: Shape, rng: np.random.Generator) -> Variables:
        log_odds = rng.normal(*self.named_priors[0].numbers, (*shape, 1))
        guessing = rng.random((*shape, self.n_values)) < expit(log_odds)
        found = {"guessing_log_odds": log_odds, "guessing_chance": 1.0 * guessing}
        if self._each:
            listed = ((task, span.start, task.guessers) for task, span in self._spans())
            suspect, place, _, centre, spread = self._traits_of(listed)
            trait = found["trait"] = drawn["trait"].copy()
            own = rng.normal(centre, spread, (*shape, len(place)))
            trait[..., place] = np.where(guessing[..., suspect], own, trait[..., place])
        return found

    def labelled(self, variables: Variables, posterior: xr.Dataset) -> xr.Dataset:
        """Who guesses is drawn from its chance in each draw, so that every answer has a likelihood
        of its own again."""
        chance, log_odds = variables["guessing_chance"], variables["guessing_log_odds"][..., 0]
        rng = np.random.default_rng(int(log_odds.sum(dtype=float).view(np.uint64)))
        guessing = chance > rng.random(chance.shape)
        posterior = posterior.assign({GUESSING_SHARE: (DRAWS, expit(log_odds))})
        if self._choices:
            own = guessing[..., : self._n_choosers]
            posterior["guessing"] = (*DRAWS, "participant"), 1.0 * own
            posterior["lapse"] = posterior["lapse"].where(~own, 1.0)
        for task, span in self._spans():
            unnamed = len(task.population.people) - task.suspects
            own = np.pad(guessing[..., span], [(0, 0), (0, 0), (0, unnamed)])
            posterior[f"{task.name}_guessing"] = (*DRAWS, task.population.dimension), 1.0 * own
            if _by_person(posterior, lapse := f"{task.name}_lapse"):
                posterior[lapse] = posterior[lapse].where(~own, 1.0)
            if "guessing_log_prior" in variables:  # they are from Stan, and not from the prior
                posterior = task.with_blind_traits(posterior, own, rng)
        return posterior

    def tested(self, draws: Draws) -> dict[str, xr.DataArray]:
        """With ties broken at random, as ranks need. Otherwise one brief spell of a rare value
        would pass for a disagreement. Chains that differ on who guesses still fail."""
        posterior, rng, found = draws.posterior, np.random.default_rng(0), {}
        for name in self._indicators:
            found[name] = posterior[name] + rng.random(posterior[name].shape)
            if _by_person(posterior, lapse := name.removesuffix("guessing") + "lapse"):
                found[lapse] = posterior[lapse].where(posterior[name] == 0, found[name])
        return found

    def notes(self, draws: Draws) -> list[str]:
        means = (draws.posterior[name].mean(DRAWS).to_series() for name in self._indicators)
        who = flagged(pd.concat(means).to_frame("p_guessing"))
        return [
            f"{counted(len(who), 'participant')} probably answered without regard to the stimuli, "
            f"and so hardly count{'s' * (len(who) == 1)} in the fit: {quote_some(who)}. "
            "participants() gives each person's p_guessing."
        ] * bool(who)

    def priors(self) -> dict[str, str]:
        return {"share of people who guess": f"logit {self.named_priors[0].prior}"}

    def sentences(self) -> list[str]:
        return [
            "Each participant might have answered without regard to the stimuli, with a "
            "probability that was learned, and informed the space only in so far as they had not."
        ]

    def _blind_choices(self) -> np.ndarray:
        if not self._choices:
            return np.zeros(0)
        trials = self._choices.fitted
        return -np.bincount(trials.participant + 1, np.log(trials.per_row("n_outcomes")))[1:]

    def _blind_routes(self, starts: dict[str, int]) -> dict[str, np.ndarray]:
        """Stan's tables of them, from where each task's begin."""
        tables = {kind.ROUTES: np.zeros(0, dtype=int) for kind in task_classes() if kind.ROUTES}
        for task in self._tasks.each if self._tasks else []:
            if task.ROUTES:
                person = task.routed_people()
                own = np.where(person < task.suspects, starts.get(task.name, 0) + person + 1, 0)
                tables[task.ROUTES] = np.concatenate([tables[task.ROUTES], own])
        return tables

    def _traits_of(self, listed: Iterable[tuple[Task, int, Any]]) -> list[np.ndarray]:
        """From each task, the number of its first suspect or route, and its people's priors: that
        number, place among the traits, row among their centres, and the prior's mean and sd."""
        found = []
        for task, start, everybody in listed:
            assert self._tasks
            traits = self._tasks.traits
            places = traits.places(task.name, np.arange(task.suspects))
            for person, priors in enumerate(everybody):
                found += [
                    (start + person, place, traits.row_of(place), mean, sd)
                    for name, prior in priors.items()
                    for place, mean, sd in np.broadcast(places[name][person] - 1, *prior)
                ]
        columns = np.reshape(found, (-1, 5)).T
        return [*columns[:3].astype(int), *columns[3:]]

    def _spans(self) -> Iterator[tuple[Task, slice]]:
        done = self._n_choosers
        for task in self._each:
            yield task, slice(done, done + task.suspects)
            done += task.suspects

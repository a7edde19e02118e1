"""The part for how participants answer: their lapse rates and sharpness."""

from typing import Any

import numpy as np
import xarray as xr
from scipy.special import expit, logit

from bayessim.arguments import check_switches
from bayessim.errors import InputError
from bayessim.fitting.labelled import DRAWS, Draws
from bayessim.fitting.named_priors import NamedPrior
from bayessim.fitting.part import Part, Shape, Start, Variables
from bayessim.fitting.settings import DEFAULT, GIVEN, Setting, Settings, left_out
from bayessim.judgments.mixed import Design, choices_in, information
from bayessim.similarity.priors import LogNormal, Normal
from bayessim.similarity.selection import bent_sharpness, unbent_sharpness
from bayessim.tables.labels import recode
from bayessim.trials import Displays
from bayessim.wording import counted

# Logits of participants' rates are normal(location, spread). docs/model.md gives the reasons.
LOCATION = NamedPrior(
    "lapse_location", Normal(-3, 1), "the mean of the log odds of lapse rates", "lapse_location"
)
SPREAD = NamedPrior(
    "lapse_spread", LogNormal(0.65, 0.15), "the sd of those log odds over people", "lapse_spread"
)
ONE_RATE = NamedPrior(
    "lapse", Normal(-3, np.exp(0.3)), "the log odds of the lapse rate", "lapse", logit
)
SHARPNESS_SPREAD = NamedPrior(
    "sharpness_spread",
    LogNormal(-1.6, 0.7),
    "the sd of log sharpness over people",
    "sharpness_spread",
)
# With this much information a person, in nats, their own trials count as much as the population.
# It is high, since lapses are rare, and sensitivity can do much of what sharpness does.
BALANCED_INFORMATION = 400.0
# These affect only efficiency; see lapses.stan. The knee is for a person with one nat.
BENDING_INFORMATION, LEAST_TO_BEND, KNEE = 25.0, 50.0, 0.7
ONE_PERSON = "as one more person"
GUESSING_SHARE = "guessing_share"  # in a posterior that allows for people who guess
FLAGGED = 0.5  # the `p_guessing` above which somebody probably guessed
IDLE_LAPSE = (0.5, 1.5)  # it affects only efficiency; see guessing.stan


def check_lapse_options(lapse: bool | None, sharpness: bool | None) -> None:
    check_switches(lapse=lapse, sharpness=sharpness)
    if sharpness and lapse is False:
        raise InputError("sharpness=True needs lapses. Leave out lapse=False.")


def lapse_settings(
    trials: Design, lapse: bool | None, sharpness: bool | None
) -> dict[str, Setting]:
    """For choices, from a model's two options."""
    people = len(trials.participants)
    rate = Setting(bool(people), DEFAULT if people else "no participants are named")
    power = Setting(sharpness is not False, DEFAULT if sharpness is None else GIVEN)
    if power.value and people < 2:
        power = left_out("Sharpness", "it needs two or more participants", said=bool(sharpness))
    elif power.value and lapse is False:
        power = left_out("Sharpness", "it goes with lapses")
    return {"lapse": rate if lapse is None else Setting(lapse, GIVEN), "sharpness": power}


def unnamed_settings(study: Design, individuals: bool = False) -> dict[str, Setting]:
    """For the rows that name nobody, where others do."""
    if not (study.participants and (count := int((study.participant < 0).sum()))):
        return {}
    rows = f"{counted(count, study.UNIT)} without a participant"
    weights = ", under the shared attention weights" * individuals
    return {"unnamed": Setting(ONE_PERSON, rows, f"We counted {rows} as one person's{weights}.")}


class Lapses(Part[Start, Draws]):
    """A rate for each named participant and one for all the unnamed; or none at all.

    With `sharpness`, each also has an exponent on similarity. `held` fixes their population.
    """

    stan_files = ("lapses",)

    def __init__(self, trials: Design, settings: Settings, held: bool = False) -> None:
        self.on = settings["lapse"] and choices_in(trials) is not None
        self.people = trials.participants if self.on else ()
        self.learn_population = bool(self.people) and not held
        unnamed = trials.participant < 0
        self.count = len(self.people) + bool(unnamed.any()) if self.on else 0
        self.sharpness = settings["sharpness"]
        self._has_unnamed = 0 < len(self.people) < self.count and settings["unnamed"] == ONE_PERSON
        self.row = np.where(unnamed, len(self.people), trials.participant) * self.on
        nats = float(np.median(np.bincount(self.row, information(trials))))
        self.pooling = BALANCED_INFORMATION / (BALANCED_INFORMATION + nats)
        bent = self.learn_population and nats > LEAST_TO_BEND  # a search wants the plain scale
        self._bend = 1 - (1 + nats / BENDING_INFORMATION) ** -0.5 if bent else 0.0
        self._knee = KNEE - np.log(max(nats, 1)) / 2
        self.n_values = 2 * len(trials.participants)
        self._own = ("lapse", "sharpness")[: bool(self.people) + self.sharpness]
        named = [x.under(settings) for x in (LOCATION, SPREAD, SHARPNESS_SPREAD)]
        self._location, self._log_spread, self._log_scatter = (x.numbers for x in named)
        self.named_priors = named[: 2 * bool(self.people) + self.sharpness]
        if self.on and not self.people:  # a population that is held at its priors' centres
            self.named_priors = [rate := ONE_RATE.under(settings)]
            self._location, self._log_spread = rate.numbers, (np.log(rate.numbers[1]), 1.0)

    def data(self) -> dict[str, Any]:
        return {
            "n_lapses": self.count,
            "lapse_pooling": self.pooling,
            "lapse_bend": self._bend,
            "lapse_knee": self._knee,
            "lapse_prior": [*self._location, *self._log_spread],
            "learn_population": int(self.learn_population),
            "n_sharpnesses": self.count * self.sharpness,
            "sharpness_prior": list(self._log_scatter),
        }

    def widths(self) -> dict[str, float]:
        return {
            "lapse_raw": 0.7,
            "lapse_location_learned": 0.1,
            "lapse_log_spread_learned": 0.05,
            "sharpness_raw": 0.15,
            "sharpness_log_spread_learned": 0.05,
        }

    def init(self, start: Start) -> dict[str, Any]:
        """The earlier draw may be of any model. What it lacks starts at the priors' centres."""
        draw, people = start.draw, [*self.people, ""][: self.count]
        location, spread = self._location[0], float(np.exp(self._log_spread[0]))
        if self.learn_population and "lapse_location" in draw:
            location, spread = float(draw["lapse_location"]), float(draw["lapse_spread"])
        logits = np.full(self.count, location)
        if "lapse" in draw:
            rates = draw["lapse"]
            rates = rates.reindex(participant=people) if rates.ndim else rates
            known = logit(np.clip(rates.values, 1e-6, 1 - 1e-6))
            known = np.where(rates.values == 1, IDLE_LAPSE[0], known)  # somebody who guessed
            logits = np.where(np.isnan(known), logits, known)
        logs, log_scatter = np.zeros(self.count * self.sharpness), self._log_scatter[0]
        if self.sharpness and "sharpness" in draw:
            logs = unbent_sharpness(draw["sharpness"].reindex(participant=people).fillna(1).values)
            log_scatter = np.log(float(draw["sharpness_spread"]))
        learned = int(self.learn_population)
        return {
            "lapse_raw": (self._unbent(logits) - self.pooling * location) / spread**self.pooling,
            "lapse_location_learned": np.full(learned, location),
            "lapse_log_spread_learned": np.full(learned, np.log(spread)),
            "sharpness_raw": logs / np.exp(log_scatter * self.pooling),
            "sharpness_log_spread_learned": np.full(learned * self.sharpness, log_scatter),
        }

    def prior_draws(self, drawn: Variables, shape: Shape, rng: np.random.Generator) -> Variables:
        learned = self.learn_population
        location = rng.normal(self._location[0], self._location[1] * learned, shape)
        spread = rng.lognormal(self._log_spread[0], self._log_spread[1] * learned, shape)
        logits = rng.normal(location[..., None], spread[..., None], (*shape, self.count))
        scatter = rng.lognormal(*self._log_scatter, shape)
        logs = rng.normal(0, scatter[..., None], (*shape, max(1, self.count)))
        return {
            "lapse": expit(logits),
            "lapse_location": location,
            "lapse_spread": spread,
            "sharpness": bent_sharpness(logs - logs.mean(axis=-1, keepdims=True)),
            "sharpness_spread": scatter,
        }

    def labelled(self, variables: Variables, posterior: xr.Dataset) -> xr.Dataset:
        if not self.on:
            return posterior
        if not self.people:
            return posterior.assign(lapse=(DRAWS, variables["lapse"][..., 0]))
        population = ("lapse_location", "lapse_spread", "sharpness_spread")[: 2 + self.sharpness]
        found: dict[str, Any] = {name: (DRAWS, variables[name]) for name in population}
        for name in self._own:
            found[name] = (*DRAWS, "participant"), variables[name][..., : len(self.people)]
            if self.count > len(self.people):  # the unnamed, who are no participant
                found[f"unnamed_{name}"] = DRAWS, variables[name][..., -1]
        return posterior.assign(found).assign_coords(participant=list(self.people))

    def identified(self, draws: Draws) -> dict[str, xr.DataArray]:
        return {name: draws.posterior[name] for name in self._own}

    def priors(self) -> dict[str, str]:
        if not self.on:
            return {}
        if not self.people:
            prior = f"logit Normal({self._location[0]:g}, {self._location[1]:.2f})"
            return {"lapse rate": f"one for all trials; {prior}"}
        texts = {
            "lapse rates": "one for each participant; logits normal, with mean "
            f"Normal{self._location} and standard deviation LogNormal{self._log_spread}"
        }
        if self.sharpness:
            texts["sharpness"] = (
                "an exponent on similarity for each participant; logarithms normal and centred, "
                f"with standard deviation LogNormal{self._log_scatter}, "
                "then bent to lie between 1/3 and 3"
            )
        return texts

    def sentences(self) -> list[str]:
        whose = "each participant" if self.people else "all trials"
        also = " and an exponent on similarity (sharpness)" * self.sharpness
        return [f"We estimated a rate of random answers (lapses){also} for {whose}."] * self.on

    def table_rows(self, draws: Draws, displays: Displays, rows: np.ndarray) -> np.ndarray:
        """Rows of the two tables below, and -1 for somebody new. Unnamed trials count as one more
        participant's if the fit learned from any, and else as somebody new's."""
        codes = displays.participant[rows]
        found = recode(codes, displays.participants, self.people)
        if self._has_unnamed:
            return np.where(codes < 0, len(self.people), found)
        return found

    def rate_table(self, draws: Draws) -> np.ndarray:
        """(row, draw). The last row, for somebody new, is the population's mean."""
        if not self.people:  # one rate for everybody
            return draws.flat("lapse")[None]
        nodes, weights = np.polynomial.hermite_e.hermegauss(80)  # Gauss-Hermite quadrature
        logits = draws.flat("lapse_location") + draws.flat("lapse_spread") * nodes[:, None]
        mean = weights @ expit(logits) / weights.sum()
        if GUESSING_SHARE in draws.posterior:
            mean += draws.flat(GUESSING_SHARE) * (1 - mean)
        return np.vstack([self._known(draws, "lapse"), mean])

    def sharpness_table(self, draws: Draws) -> np.ndarray:
        """(row, draw). The last row, for somebody new, is 1."""
        return np.vstack([self._known(draws, "sharpness"), np.ones(draws.n_draws)])

    def population_sharpness(self, draws: Draws) -> tuple[np.ndarray, np.ndarray]:
        """Gauss-Hermite quadrature over the population: (node, draw), and the nodes' weights."""
        nodes, weights = np.polynomial.hermite_e.hermegauss(5)
        logs = nodes[:, None] * draws.flat("sharpness_spread")
        return bent_sharpness(logs), weights / weights.sum()

    def _unbent(self, logits: np.ndarray) -> np.ndarray:
        if not self._bend:
            return logits
        plain = np.linspace(-50, 50 / (1 - self._bend), 20_000)
        return np.interp(logits, plain - self._bend * np.logaddexp(0, plain - self._knee), plain)

    def _known(self, draws: Draws, name: str) -> np.ndarray:
        names = (name, f"unnamed_{name}")[: 1 + self._has_unnamed]
        return np.column_stack([draws.flat(x) for x in names]).T

"""The part for what a person's weights keep in all their groups, where some are in several."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayessim.embedding.geometry.axes import Axes
from bayessim.embedding.parts.individuals import (
    PRIORS,
    Individuals,
    centring,
    raw_departures,
    scatter,
)
from bayessim.embedding.parts.point import Point
from bayessim.embedding.parts.spreads import Spreads
from bayessim.fitting.labelled import Draws
from bayessim.fitting.part import Part, Shape, Variables
from bayessim.fitting.settings import Settings
from bayessim.wording import counted


class Repeats(Part[Point, Axes]):
    """The departures of `individuals` are then how each person changes between groups."""

    stan_files = ("repeats",)

    def __init__(
        self, individuals: Individuals, dimensions: int, settings: Settings, held: bool
    ) -> None:
        self._roster, self._held, self._dimensions = individuals.roster, held, dimensions
        self._spreads = Spreads(PRIORS, len(individuals.named_priors), settings)
        self.named_priors = self._spreads.priors
        self.n_values = len(self._roster.people) * dimensions
        changes = np.array([np.exp(x.numbers[0]) for x in individuals.named_priors])
        _, signal = centring(changes, individuals.precision, dimensions)
        groups_each = len(self._roster) / len(self._roster.people)
        self._precision = groups_each * individuals.precision / (1 + signal)

    def data(self) -> dict[str, Any]:
        return {
            "n_people": len(self._roster.people),
            "row_person": self._roster.person + 1,
            "learn_person_spread": int(not self._held),
            "person_spread_prior": self._spreads.table,
            "person_precision": self._precision,
        }

    def widths(self) -> dict[str, float]:
        return {"person_raw": 0.7, "person_log_spread": 0.05}

    def init(self, start: Point) -> dict[str, Any]:
        own = start.own_log_weight
        own = np.zeros((len(self._roster), self._dimensions)) if own is None else own
        spreads = self._spreads.first_values(start)
        centred = centring(spreads, self._precision, self._dimensions)
        return {
            "person_raw": raw_departures(self._roster.means(own), *centred),
            "person_log_spread": np.log(spreads[: 0 if self._held else None]),
        }

    def prior_draws(self, drawn: Variables, shape: Shape, rng: np.random.Generator) -> Variables:
        roster, spreads = self._roster, self._spreads.prior_draws(shape, rng)
        nobody = np.zeros((*shape, len(roster.people), self._dimensions))
        log_weight = drawn["log_weight"].copy()
        kept = scatter(nobody, spreads[:, :, None], False, rng)
        log_weight[:, :, -len(roster) :] += kept[:, :, roster.person]
        return {"log_weight": log_weight, "person_spread": spreads}

    def labelled(self, variables: Variables, posterior: xr.Dataset) -> xr.Dataset:
        return posterior.assign(self._spreads.labelled(variables["person_spread"]))

    def newcomers(
        self, draws: Draws, people: Sequence[str | None], rng: np.random.Generator
    ) -> np.ndarray:
        """(person, draw, dimension). Somebody who is listed twice gets the same both times."""
        person = pd.factorize(np.array(people, dtype=object), use_na_sentinel=False)[0]
        nobody = np.zeros((person.max() + 1, draws.n_draws, self._dimensions))
        return scatter(nobody, self._spreads.of(draws), False, rng)[person]

    def priors(self) -> dict[str, str]:
        text = "a part of each person's log weights is the same in all their groups, and normal"
        return {"paired attention": f"{text} with standard deviations {self._spreads.in_words()}"}

    def sentences(self) -> list[str]:
        count = int((np.bincount(self._roster.person) > 1).sum())
        return [
            f"The weights of the {counted(count, 'participant')} who took part in several groups "
            "were the person's own in all of them, apart from a change whose size was learned."
        ]

"""Lapse rates, for any model: their priors, Stan data, starts and draws. See lapse.stan."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import xarray as xr
from scipy.special import expit, logit

from bayessim.trials import Displays

# Logits of participants' rates are normal(location, spread). docs/model.md gives the reasons.
LOCATION_PRIOR = (-3.0, 1.0)
LOG_SPREAD_PRIOR = (0.3, 0.4)
# With this much information a person, in nats, their own trials count as much as the population.
BALANCED_INFORMATION = 50.0


class Lapses:
    """A rate for each named participant and one for all the unnamed; or none at all."""

    widths: ClassVar = {
        "lapse_raw": 0.7,
        "lapse_location_learned": 0.1,
        "lapse_log_spread_learned": 0.05,
    }

    def __init__(self, trials: Displays, wanted: bool | None) -> None:
        self.on = bool(trials.participants) if wanted is None else wanted
        self.labels = trials.participants if self.on else ()
        self.learn_population = bool(self.labels)
        unnamed = trials.participant < 0
        self.count = len(self.labels) + bool(unnamed.any()) if self.on else 0
        self.row = np.where(unnamed, len(self.labels), trials.participant) * self.on
        information = np.bincount(self.row, np.log(trials.per_row("n_outcomes")))
        self.pooling = float(BALANCED_INFORMATION / (BALANCED_INFORMATION + np.median(information)))

    def data(self) -> dict[str, Any]:
        return {
            "n_lapses": self.count,
            "lapse_pooling": self.pooling,
            "lapse_prior": [*LOCATION_PRIOR, *LOG_SPREAD_PRIOR],
            "learn_population": int(self.learn_population),
        }

    def init(self, draw: Mapping[str, Any] | xr.Dataset) -> dict[str, np.ndarray]:
        """Stan's parameters at one draw of any earlier posterior; `{}` for the priors' centres."""
        location, spread = LOCATION_PRIOR[0], float(np.exp(LOG_SPREAD_PRIOR[0]))
        if self.learn_population and "lapse_location" in draw:
            location, spread = float(draw["lapse_location"]), float(draw["lapse_spread"])
        logits = np.full(self.count, location)
        if "lapse" in draw:
            rates = draw["lapse"]
            if rates.ndim:
                rates = rates.reindex(participant=[*self.labels, ""][: self.count])
            known = logit(np.clip(rates.values, 1e-6, 1 - 1e-6))
            logits = np.where(np.isnan(known), logits, known)
        return {
            "lapse_raw": (logits - self.pooling * location) / spread**self.pooling,
            "lapse_location_learned": np.full(int(self.learn_population), location),
            "lapse_log_spread_learned": np.full(int(self.learn_population), np.log(spread)),
        }

    def prior_draws(
        self, shape: tuple[int, int], rng: np.random.Generator
    ) -> dict[str, np.ndarray]:
        """The variables that Stan would return, drawn from the prior."""
        learned = self.learn_population
        location = rng.normal(LOCATION_PRIOR[0], LOCATION_PRIOR[1] * learned, shape)
        spread = rng.lognormal(LOG_SPREAD_PRIOR[0], LOG_SPREAD_PRIOR[1] * learned, shape)
        logits = rng.normal(location[..., None], spread[..., None], (*shape, self.count))
        return {"lapse": expit(logits), "lapse_location": location, "lapse_spread": spread}

    def posterior(self, variables: Mapping[str, np.ndarray]) -> xr.Dataset:
        if not self.on:
            return xr.Dataset()
        if not self.labels:
            return xr.Dataset({"lapse": (("chain", "draw"), variables["lapse"][..., 0])})
        return xr.Dataset(
            {
                "lapse": (
                    ("chain", "draw", "participant"),
                    variables["lapse"][..., : len(self.labels)],
                ),
                "lapse_location": (("chain", "draw"), variables["lapse_location"]),
                "lapse_spread": (("chain", "draw"), variables["lapse_spread"]),
            },
            {"participant": list(self.labels)},
        )

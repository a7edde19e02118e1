"""How participants answer, for any model: lapse rates and sharpness. See lapse.stan."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import xarray as xr
from scipy.special import expit, logit

from bayessim.similarity.selection import bent_sharpness, unbent_sharpness
from bayessim.trials import Displays

# Logits of participants' rates are normal(location, spread). docs/model.md gives the reasons.
LOCATION_PRIOR = (-3.0, 1.0)
LOG_SPREAD_PRIOR = (0.3, 0.4)
SHARPNESS_LOG_SPREAD_PRIOR = (-1.6, 0.7)
# With this much information a person, in nats, their own trials count as much as the population.
BALANCED_INFORMATION = 50.0


class Lapses:
    """A rate for each named participant and one for all the unnamed; or none at all.

    With `sharpness`, each also has an exponent on similarity.
    """

    widths: ClassVar = {
        "lapse_raw": 0.7,
        "lapse_location_learned": 0.1,
        "lapse_log_spread_learned": 0.05,
        "sharpness_raw": 0.15,
        "sharpness_log_spread_learned": 0.05,
    }

    def __init__(self, trials: Displays, wanted: bool | None, sharpness: bool = False) -> None:
        self.on = bool(trials.participants) if wanted is None else wanted
        self.labels = trials.participants if self.on else ()
        self.learn_population = bool(self.labels)
        unnamed = trials.participant < 0
        self.count = len(self.labels) + bool(unnamed.any()) if self.on else 0
        self.n_sharpnesses = self.count * (sharpness and len(self.labels) > 1)
        self.row = np.where(unnamed, len(self.labels), trials.participant) * self.on
        information = np.bincount(self.row, np.log(trials.per_row("n_outcomes")))
        self.pooling = float(BALANCED_INFORMATION / (BALANCED_INFORMATION + np.median(information)))

    def data(self) -> dict[str, Any]:
        return {
            "n_lapses": self.count,
            "lapse_pooling": self.pooling,
            "lapse_prior": [*LOCATION_PRIOR, *LOG_SPREAD_PRIOR],
            "learn_population": int(self.learn_population),
            "n_sharpnesses": self.n_sharpnesses,
            "sharpness_prior": list(SHARPNESS_LOG_SPREAD_PRIOR),
        }

    def describe_priors(self) -> dict[str, str]:
        if not self.on:
            return {}
        if not self.learn_population:
            spread = np.exp(LOG_SPREAD_PRIOR[0])
            prior = f"logit Normal({LOCATION_PRIOR[0]:g}, {spread:.2f})"
            return {"lapse rate": f"one for all trials; {prior}"}
        texts = {
            "lapse rates": "one for each participant; logits normal, with mean "
            f"Normal{LOCATION_PRIOR} and standard deviation LogNormal{LOG_SPREAD_PRIOR}"
        }
        if self.n_sharpnesses:
            texts["sharpness"] = (
                "an exponent on similarity for each participant; logarithms normal and centred, "
                f"with standard deviation LogNormal{SHARPNESS_LOG_SPREAD_PRIOR}, "
                "then bent to lie between 1/3 and 3"
            )
        return texts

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
        return self._sharpness_init(draw) | {
            "lapse_raw": (logits - self.pooling * location) / spread**self.pooling,
            "lapse_location_learned": np.full(int(self.learn_population), location),
            "lapse_log_spread_learned": np.full(int(self.learn_population), np.log(spread)),
        }

    def _sharpness_init(self, draw: Any) -> dict[str, np.ndarray]:
        logs, log_spread = np.zeros(self.n_sharpnesses), SHARPNESS_LOG_SPREAD_PRIOR[0]
        if self.n_sharpnesses and "sharpness" in draw:
            earlier = draw["sharpness"].reindex(participant=[*self.labels, ""][: self.count])
            logs, log_spread = (
                unbent_sharpness(earlier.fillna(1).values),
                np.log(float(draw["sharpness_spread"])),
            )
        return {
            "sharpness_raw": logs / np.exp(log_spread * self.pooling),
            "sharpness_log_spread_learned": np.full(int(self.n_sharpnesses > 0), log_spread),
        }

    def prior_draws(
        self, shape: tuple[int, int], rng: np.random.Generator
    ) -> dict[str, np.ndarray]:
        """The variables that Stan would return, drawn from the prior."""
        learned = self.learn_population
        location = rng.normal(LOCATION_PRIOR[0], LOCATION_PRIOR[1] * learned, shape)
        spread = rng.lognormal(LOG_SPREAD_PRIOR[0], LOG_SPREAD_PRIOR[1] * learned, shape)
        logits = rng.normal(location[..., None], spread[..., None], (*shape, self.count))
        scatter = rng.lognormal(*SHARPNESS_LOG_SPREAD_PRIOR, shape)
        logs = rng.normal(0, scatter[..., None], (*shape, max(1, self.count)))
        return {
            "lapse": expit(logits),
            "lapse_location": location,
            "lapse_spread": spread,
            "sharpness": bent_sharpness(logs - logs.mean(axis=-1, keepdims=True)),
            "sharpness_spread": scatter,
        }

    def posterior(self, variables: Mapping[str, np.ndarray]) -> xr.Dataset:
        if not self.on:
            return xr.Dataset()
        if not self.labels:
            return xr.Dataset({"lapse": (("chain", "draw"), variables["lapse"][..., 0])})
        names = ["lapse", "lapse_location", "lapse_spread"]
        names += ["sharpness", "sharpness_spread"] if self.n_sharpnesses else []
        dimensions = ("chain", "draw", "participant")
        found = xr.Dataset(
            {name: (dimensions[: variables[name].ndim], variables[name]) for name in names}
        )
        if self.count > len(self.labels):  # the unnamed, who are no participant
            for name in ("lapse", "sharpness")[: 1 + bool(self.n_sharpnesses)]:
                found[f"unnamed_{name}"] = found[name].isel(participant=-1)
        return found.isel(participant=slice(len(self.labels))).assign_coords(
            participant=list(self.labels)
        )

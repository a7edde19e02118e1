"""The part for a bias towards or against each stimulus (Luce's biased choice model)."""

from typing import Any

import numpy as np
import xarray as xr

from bayessim.fitting.labelled import DRAWS, Draws
from bayessim.fitting.named_priors import NamedPrior
from bayessim.fitting.part import Part, Shape, Start, Variables
from bayessim.fitting.settings import Settings
from bayessim.judgments.mixed import Design
from bayessim.similarity.priors import Normal

# One stimulus may well be favoured three times over another.
BIAS = NamedPrior("bias", Normal(0, 0.5), "each stimulus's bias", "bias", fixed="mu")


class Bias(Part[Start, Draws]):
    stan_files = ("bias",)

    def __init__(self, trials: Design, settings: Settings) -> None:
        self.named_priors = [BIAS.under(settings)]
        self._spread = self.named_priors[0].numbers[1]
        self.n_values = len(trials.stimuli)

    def data(self) -> dict[str, Any]:
        return {"n_biases": self.n_values, "bias_spread": self._spread}

    def widths(self) -> dict[str, float]:
        return {"bias_raw": 0.2}

    def init(self, start: Start) -> dict[str, Any]:
        return {"bias_raw": np.zeros(self.n_values)}

    def prior_draws(self, drawn: Variables, shape: Shape, rng: np.random.Generator) -> Variables:
        raw = rng.normal(0, self._spread, (*shape, self.n_values))
        return {"bias": raw - raw.mean(axis=-1, keepdims=True)}

    def labelled(self, variables: Variables, posterior: xr.Dataset) -> xr.Dataset:
        return posterior.assign(bias=((*DRAWS, "stimulus"), variables["bias"]))

    def adjusted(
        self, log_s: np.ndarray, draws: Draws, first: np.ndarray, second: np.ndarray
    ) -> np.ndarray:
        bias = draws.flat("bias").T
        return log_s + bias[first] + bias[second]

    def identified(self, draws: Draws) -> dict[str, xr.DataArray]:
        return {"bias": draws.posterior["bias"]}

    def priors(self) -> dict[str, str]:
        return {"bias": f"Normal(0, {self._spread:g}) for each stimulus, less their mean"}

    def sentences(self) -> list[str]:
        return ["Each stimulus had a bias, which was added to the log similarity of its pairs."]

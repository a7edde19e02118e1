"""The part that regresses participants' weights on what is known about them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from bayessim.embedding.geometry.axes import Axes
from bayessim.embedding.parts.attention import contrast_densities
from bayessim.embedding.parts.covariate_table import LEVEL_SCALE, Coding, CovariateTable
from bayessim.embedding.parts.individuals import Roster
from bayessim.embedding.parts.point import Point
from bayessim.fitting.labelled import DRAWS, Draws
from bayessim.fitting.named_priors import NamedPrior
from bayessim.fitting.part import Part, Shape, Variables
from bayessim.fitting.settings import Settings
from bayessim.similarity.priors import Normal

# docs/model.md gives the reasons.
_EFFECT = "the effect of one sd of a covariate on "
OWN = NamedPrior("covariate_attention", Normal(0, 0.5), _EFFECT + "one log weight", fixed="mu")
SHARED = NamedPrior("covariate_sensitivity", Normal(0, 0.35), _EFFECT + "all of them", fixed="mu")


class Covariates(Part[Point, Axes]):
    stan_files = ("covariates",)

    def __init__(
        self,
        known: CovariateTable,
        roster: Roster,
        dimensions: int,
        pooled: bool,
        settings: Settings,
    ) -> None:
        self.named_priors = [OWN.under(settings), SHARED.under(settings)]
        self._own, self._shared = (x.numbers[1] for x in self.named_priors)
        self.coding = Coding(known, roster.participants, roster.group)
        self.unfitted, self._group = (
            self.coding.values.index.drop(roster.participants),
            roster.group,
        )
        self._names, self._shape = list(known.table), (len(self.coding.scale), dimensions)
        self._design = (self.coding.fitted @ self.coding.scale)[: 0 if pooled else None]
        self.n_values = self._shape[0] * dimensions

    def data(self) -> dict[str, Any]:
        return {
            "n_covariates": self._shape[0],
            "covariates": self._design,
            "effect_spread": self._own,
            "shared_effect_spread": self._shared,
        }

    def widths(self) -> dict[str, float]:
        return {"effect": 0.1}

    def init(self, start: Point) -> dict[str, Any]:
        return {"effect": np.zeros(self._shape)}

    def prior_draws(self, drawn: Variables, shape: Shape, rng: np.random.Generator) -> Variables:
        effect = rng.normal(0, self._own, (*shape, *self._shape))
        effect += rng.normal(0, self._shared, (*shape, self._shape[0], 1))
        log_weight = drawn["log_weight"].copy()
        log_weight[:, :, -len(self._design) :] += self._design @ effect
        return {"effect": effect, "log_weight": log_weight}

    def labelled(self, variables: Variables, posterior: xr.Dataset) -> xr.Dataset:
        effect = (*DRAWS, "covariate", "dimension"), self.coding.scale @ variables["effect"]
        return posterior.assign(covariate_effect=effect).assign_coords(
            covariate=list(self.coding.values)
        )

    def newcomer_shifts(
        self,
        draws: Draws,
        people: Sequence[str | None],
        group: np.ndarray,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """(person, draw, dimension): what covariates add to log weights. Somebody whom the table
        does not list is, in each draw, like a random participant of their group."""
        effect, values = draws.flat("covariate_effect"), self.coding.values
        shifts = np.empty((len(people), draws.n_draws, self._shape[1]))
        for i, person in enumerate(people):
            if person in values.index:
                shifts[i] = values.loc[person].to_numpy() @ effect
            else:
                like = rng.choice(self.coding.fitted[self._group == group[i]], draws.n_draws)
                shifts[i] = np.einsum("sc,scd->sd", like, effect)
        return shifts

    def identified(self, draws: Axes) -> dict[str, xr.DataArray]:
        return {"covariate_effect": draws.turned(draws.posterior["covariate_effect"])}

    def placeholders(self, posterior: xr.Dataset) -> dict[str, xr.DataArray]:
        return {"mean_covariate_effect": posterior["covariate_effect"].mean("dimension")}

    def log_priors(self, draws: Axes) -> dict[str, xr.DataArray]:
        effect = np.linalg.solve(self.coding.scale, draws.posterior["covariate_effect"].values)
        densities = contrast_densities(effect, self._own, self._shared)
        return dict(zip((OWN.name, SHARED.name), densities, strict=True))

    def priors(self) -> dict[str, str]:
        return {
            "covariate effects": f"of one standard deviation, Normal(0, {self._own:g}) on each "
            f"log weight and a further Normal(0, {self._shared:g}) on all; for each level of a "
            f"category, {LEVEL_SCALE} times as wide"
        }

    def sentences(self) -> list[str]:
        names = ", ".join(self._names)
        return [f"Participants' log weights on the dimensions were regressed on: {names}."]

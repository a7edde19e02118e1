"""The embedding model's side of `SampledModel`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from bayessim.backend.build import Engine, Program, build
from bayessim.errors import InputError
from bayessim.model import starts, variables
from bayessim.model.layout import Layout
from bayessim.model.twins import check_twins
from bayessim.posterior.estimate import Estimate


class EmbeddingStudy(Layout):
    """A layout that can build its program, start chains and label their draws."""

    @property
    def widths(self) -> Mapping[str, float]:
        return {
            "z_raw": self.resolution / 2,
            "scale_common": 0.03,
            "scale_own": 0.05,
            "theta_learned": 0.05,
            "contrast": 0.05,
            "attention_shared": 0.1,
            "individual_raw": 0.5,
            "individual_spread": 0.05,
            **self.lapses.widths,
        }

    @property
    def n_values(self) -> int:
        rows = self.n_stimuli + self.n_groups + len(self.individuals)
        return rows * (self.dimensions + 1) + 2 * len(self.trials.participants)

    def program(self, engine: Engine) -> Program:
        kernel = self.kernel
        if not kernel.stan_number and not kernel.stan_code:
            raise InputError(f"{type(kernel).__name__} needs `stan_code` before it can be fitted.")
        if kernel.stan_number:
            return build("embedding", engine)
        program = build("embedding", engine, kernel.stan_code)
        plain = replace(self.model, lapse=False, sharpness=False)
        check_twins(EmbeddingStudy(plain, self.trials), program)
        return program

    def inits(
        self,
        program: Program,
        count: int,
        start: Estimate | None,
        rng: np.random.Generator,
        cores: int,
    ) -> list[dict[str, Any]]:
        if start is not None:
            points = starts.points_from(start, self, count, rng)
        else:
            searches = len(starts.SHAPE_QUANTILES)
            points = starts.searched_points(self, program, count, searches, rng, cores)
        return [starts.sampling_init(self, point) for point in points]

    def posterior(self, stan_variables: Mapping[str, np.ndarray]) -> xr.Dataset:
        return variables.to_posterior(self, stan_variables)

    def aligned(self, posterior: xr.Dataset) -> xr.Dataset:
        return variables.aligned(self, posterior)

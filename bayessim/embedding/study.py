"""The embedding model's side of `SampledModel`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
import xarray as xr

from bayessim.backend.build import Engine, Program, build
from bayessim.embedding import ceiling, starts, variables
from bayessim.embedding.description import describe_priors
from bayessim.embedding.kernel_check import check_twins
from bayessim.embedding.layout import Layout
from bayessim.errors import InputError
from bayessim.inference.progress import Progress
from bayessim.model.estimate import Estimate
from bayessim.trials import MAX_DIMENSIONS


class EmbeddingStudy(Layout):
    """A layout that can build its program, start chains and label their draws."""

    @property
    def widths(self) -> Mapping[str, float]:
        return {
            "z_raw": self.resolution / 2,
            "size_raw": 0.02,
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

    def describe_priors(self) -> dict[str, str]:
        return describe_priors(self)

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

    def with_size(self, size: Mapping[Any, int]) -> Self:
        axes = int(size.get("dimension", self.dimensions))
        if axes == self.dimensions:
            return self
        return type(self)(self.model, self.trials, axes).sharing_pairs(self)

    def needed_size(
        self,
        program: Program,
        start: Estimate | None,
        rng: np.random.Generator,
        progress: Progress,
    ) -> dict[str, int]:
        """The ceiling of "auto" rises for as long as the data fill it."""
        study, most = self, min(MAX_DIMENSIONS, self.n_stimuli - 1)
        if self.auto and self.model.max_dimensions is None:
            if start is not None and start.model.dimensions == "auto":
                z = start.predictor.thinned(ceiling.PILOT_DRAWS).flat("z")
                filled = len(z) > 1 and ceiling.is_filled(z)
                axes = ceiling.raised(z.shape[2]) if filled else z.shape[2]
                return {"dimension": min(max(axes, self.dimensions), most)}
            while study.dimensions < most:
                progress.stage(f"Trying {study.dimensions} dimensions")
                draws = ceiling.pilot(study, study.widths, program, rng, progress)
                if not ceiling.is_filled(draws):
                    break
                study = study.with_size({"dimension": min(ceiling.raised(study.dimensions), most)})
        return {"dimension": study.dimensions}

    def search_gradients(self, count: int) -> float:
        rounds = 1 if self.auto else 2
        return rounds * count * len(starts.SHAPE_QUANTILES) * starts.SEARCH_ITERATIONS

    def inits(
        self,
        program: Program,
        count: int,
        start: Estimate | None,
        rng: np.random.Generator,
        cores: int,
        progress: Progress | None = None,
    ) -> list[dict[str, Any]]:
        if start is not None:
            points = starts.points_from(start, self, count, rng)
        else:
            searches = len(starts.SHAPE_QUANTILES)
            points = starts.searched_points(self, program, count, searches, rng, cores, progress)
        return [starts.sampling_init(self, point) for point in points]

    def posterior(self, stan_variables: Mapping[str, np.ndarray]) -> xr.Dataset:
        return variables.to_posterior(self, stan_variables)

    def aligned(self, posterior: xr.Dataset) -> xr.Dataset:
        return variables.aligned(self, posterior)

"""What the samplers need to know of a model."""

from collections.abc import Mapping
from typing import Any, Protocol, Self

import numpy as np
import xarray as xr

from bayessim.backend.build import Engine, Program
from bayessim.inference.progress import Progress
from bayessim.model.estimate import Estimate


class Study(Protocol):
    """A model applied to one set of trials."""

    @property
    def data(self) -> dict[str, Any]:
        """The program's data. It includes `n_threads`, and the program has `log_likelihood`."""

    @property
    def widths(self) -> Mapping[str, float]:
        """A guess at each parameter's posterior width, in the program's order."""

    @property
    def n_values(self) -> int:
        """About how many numbers one draw holds."""

    def describe_priors(self) -> dict[str, str]: ...

    def program(self, engine: Engine) -> Program: ...

    def with_size(self, size: Mapping[Any, int]) -> Self:
        """The study whose posterior has these sizes, as far as the model leaves them open."""

    def needed_size(
        self,
        program: Program,
        start: Estimate | None,
        rng: np.random.Generator,
        progress: Progress,
    ) -> dict[str, int]:
        """The sizes that the data call for, of those that the model leaves open."""

    def search_gradients(self, count: int) -> float:
        """About how many gradients `inits` takes without a start."""

    def inits(
        self,
        program: Program,
        count: int,
        start: Estimate | None,
        rng: np.random.Generator,
        cores: int,
        progress: Progress | None = None,
    ) -> list[dict[str, Any]]:
        """A separate start for each chain, with every parameter that is not empty."""

    def posterior(self, variables: Mapping[str, np.ndarray]) -> xr.Dataset:
        """Labelled draws, from the program's variables."""

    def aligned(self, posterior: xr.Dataset) -> xr.Dataset:
        """The draws without what the model cannot identify."""

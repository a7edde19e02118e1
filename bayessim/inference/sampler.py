"""What the rest of the package asks of a sampler, and the options of one run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
import xarray as xr

from bayessim.arguments import whole_number
from bayessim.backend.run import ChainDraws, ChainState, Runner
from bayessim.errors import InputError
from bayessim.inference.dynamics import MakeJump
from bayessim.inference.progress import Progress
from bayessim.posterior.verdict import Advice, Problem


@dataclass(frozen=True)
class Run:
    """`SampledModel.fit` explains these."""

    sampler: "Sampler"
    chains: int
    draws: int
    warmup: int
    thin: int | None
    target_accept: float
    max_tree_depth: int
    cores: int
    friction: float = 1.0  # a factor on what the Langevin sampler's warm-up finds

    def __post_init__(self) -> None:
        least = {"chains": 1, "draws": 2, "warmup": 0, "max_tree_depth": 1}
        for name, bound in (least | ({} if self.thin is None else {"thin": 1})).items():
            object.__setattr__(self, name, whole_number(name, getattr(self, name), bound))
        if not isinstance(self.target_accept, float) or not 0 < self.target_accept < 1:
            raise InputError(
                f"target_accept is {self.target_accept!r}. Give a share, such as 0.95."
            )


class Stretch(NamedTuple):
    """What one stretch of one chain runs with."""

    stan: Runner
    run: Run
    rng: np.random.Generator
    progress: Progress
    jumps: Sequence[MakeJump] = ()


class Sampler(Protocol):
    NAME: ClassVar[str]
    EXACT: ClassVar[bool]  # or else single precision will do for the heavy steps
    LENGTH: ClassVar[float]  # its share of the default draws and warm-up
    THIN: ClassVar[int | None]  # by default; None if the warm-up decides

    def gradients(self, run: Run) -> tuple[float, float]:
        """About what one chain's warm-up takes, and each of its draws."""

    def values_in_files(self, values: int, run: Run) -> float:
        """The most numbers that a chain has on disk at once, if a draw holds `values`."""

    def longest_stretch(self, values: int, thin: int) -> float:
        """The most draws to take at once."""

    def warm_up(self, state: ChainState, stretch: Stretch) -> ChainDraws: ...

    def thin(self, warmed: Sequence[ChainDraws]) -> int: ...

    def sample(self, state: ChainState, draws: int, thin: int, stretch: Stretch) -> ChainDraws: ...

    def check(
        self, statistics: xr.Dataset, info: Mapping[str, Any], advice: Advice
    ) -> tuple[str, list[Problem]]:
        """For the verdict: a sentence of evidence, and the sampler's own problems."""

    def sentence(self, info: Mapping[str, Any]) -> str:
        """For the methods section of a paper."""

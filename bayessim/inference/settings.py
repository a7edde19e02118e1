"""The sampler's options, checked before anything is compiled."""

from dataclasses import dataclass
from typing import Literal

from bayessim.arguments import whole_number
from bayessim.backend.run import available_cores
from bayessim.errors import InputError

LEAST_WARMUP = 50
Sampler = Literal["auto", "nuts", "langevin"]
SAMPLERS = ("auto", "nuts", "langevin")


@dataclass(frozen=True)
class Settings:
    """`SampledModel.fit` explains these."""

    sampler: Sampler
    chains: int
    draws: int
    warmup: int
    thin: int | None
    target_accept: float
    max_tree_depth: int
    cores: int
    friction: float = 1.0  # a factor on what the Langevin sampler's warm-up finds

    def __post_init__(self) -> None:
        if not isinstance(self.sampler, str) or self.sampler not in SAMPLERS:
            raise InputError(
                f"sampler={self.sampler!r} is unknown. Use 'auto', 'nuts' or 'langevin'."
            )
        least = {"chains": 1, "draws": 2, "warmup": 0, "max_tree_depth": 1}
        for name, bound in (least | ({} if self.thin is None else {"thin": 1})).items():
            object.__setattr__(self, name, whole_number(name, getattr(self, name), bound))
        if not isinstance(self.target_accept, float) or not 0 < self.target_accept < 1:
            raise InputError(
                f"target_accept is {self.target_accept!r}. Give a share, such as 0.95."
            )


def usable_cores(cores: int | None) -> int:
    return available_cores() if cores is None else whole_number("cores", cores, 1)

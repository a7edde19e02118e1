"""The fast sampler, which runs the Langevin dynamics and is judged by their energy error."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import xarray as xr

from bayessim.backend.run import ChainDraws, ChainState
from bayessim.inference.dynamics import STEPS, Dynamics
from bayessim.inference.sampler import Run, Stretch
from bayessim.posterior.diagnosis import stricter_acceptance
from bayessim.posterior.verdict import Advice, Problem

# In any one chain. docs/benchmarks.md gives the bias at these limits.
MOST_ENERGY_ERROR = 4e-3
MOST_BLOW_UPS = 0.02  # of the iterations


def settled(state: ChainState, stretch: Stretch) -> ChainState:
    """In the bulk of the posterior, with a metric, a step and a friction that suit it."""
    with stretch.stan.worker() as worker:
        dynamics = Dynamics(worker, state, stretch.rng, stretch.progress.advance, stretch.jumps)
        dynamics.warm_up(stretch.run.warmup, stretch.run.target_accept)
        return dynamics.state()


@dataclass(frozen=True)
class Langevin:
    NAME: ClassVar[str] = "langevin"
    EXACT: ClassVar[bool] = False
    LENGTH: ClassVar[float] = 0.5  # its iterations mix well, and more are soon added
    THIN: ClassVar[int | None] = 1

    def gradients(self, run: Run) -> tuple[float, float]:
        return run.warmup * STEPS, (run.thin or 1) * STEPS

    def values_in_files(self, values: int, run: Run) -> float:
        return 0

    def longest_stretch(self, values: int, thin: int) -> float:
        return math.inf

    def warm_up(self, state: ChainState, stretch: Stretch) -> ChainDraws:
        state = settled(state, stretch)
        assert state.friction is not None
        return ChainDraws(replace(state, friction=stretch.run.friction * state.friction), {}, {})

    def thin(self, warmed: Sequence[ChainDraws]) -> int:
        return 1

    def sample(self, state: ChainState, draws: int, thin: int, stretch: Stretch) -> ChainDraws:
        with stretch.stan.worker() as worker:
            dynamics = Dynamics(worker, state, stretch.rng, stretch.progress.advance, stretch.jumps)
            return dynamics.sample(draws, thin)

    def check(
        self, statistics: xr.Dataset, info: Mapping[str, Any], advice: Advice
    ) -> tuple[str, list[Problem]]:
        error = float(statistics["energy_error"].mean("draw").max())
        blow_ups = statistics["blow_ups"]
        evidence = (
            f"The Langevin sampler's energy error is {error:.1g} (limit {MOST_ENERGY_ERROR:g}), "
            f"and it ran {int(blow_ups.sum()):,} of {blow_ups.size * info['thin']:,} iterations "
            "again after a blow-up."
        )
        blown_up = float(blow_ups.mean("draw").max()) / info["thin"]
        if error <= MOST_ENERGY_ERROR and blown_up <= MOST_BLOW_UPS:
            return evidence, []
        finding = (
            "The steps are too long for this posterior, so the draws may be biased. In the worst "
            f"chain the energy error is {error:.2g} (limit {MOST_ENERGY_ERROR:g}), and "
            f"{blown_up:.1%} of the iterations blew up (limit {MOST_BLOW_UPS:.0%})."
        )
        higher = stricter_acceptance(info["target_accept"])
        remedy = f"target_accept={higher}; or sampler='nuts', which is exact."
        return evidence, [Problem("bias", finding, remedy)]

    def sentence(self, info: Mapping[str, Any]) -> str:
        return (
            "The posterior draws came from underdamped Langevin dynamics (BAOAB splitting; "
            "Leimkuhler & Matthews, 2013) on the model's log density in Stan (Carpenter et al., "
            "2017), without a Metropolis correction. The step size was tuned by the energy error, "
            f"and an iteration was about {STEPS} gradient steps."
        )

"""The exact sampler: Stan's No-U-Turn sampler, run by CmdStan."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import xarray as xr

from bayessim.backend.run import ChainDraws, ChainState
from bayessim.inference import dynamics
from bayessim.inference.langevin import settled
from bayessim.inference.sampler import Run, Stretch
from bayessim.posterior.convergence import energy_fraction
from bayessim.posterior.verdict import Advice, Problem

# Short trajectories barely move what all coordinates share, such as the kernel's shape. Unless
# the user sets `thin`, a draw is kept about once in this many leapfrog steps.
STEPS_A_DRAW = 128
MOST_THIN = 4
TUNING_SHARE = 0.25  # of the warm-up's iterations, which tune the step size
OVERRUN = 1.25  # mean length of trajectories over that of the short ones
SMALLER_STEPS = (0.88, 0.77)
VALUES_A_RUN = 3_000_000  # bounds the text that CmdStan writes and Python parses at a time
LEAST_ENERGY_FRACTION = 0.3
MOST_SATURATED = 0.1


@dataclass(frozen=True)
class Nuts:
    NAME: ClassVar[str] = "nuts"
    EXACT: ClassVar[bool] = True
    LENGTH: ClassVar[float] = 1.0
    THIN: ClassVar[int | None] = None

    def gradients(self, run: Run) -> tuple[float, float]:
        return run.warmup * (dynamics.STEPS + TUNING_SHARE * STEPS_A_DRAW), STEPS_A_DRAW

    def values_in_files(self, values: int, run: Run) -> float:
        a_draw = (run.thin or MOST_THIN) * values
        sampling = min(run.draws * a_draw, max(VALUES_A_RUN, 2 * a_draw))
        return max(TUNING_SHARE * run.warmup * values, sampling)

    def longest_stretch(self, values: int, thin: int) -> float:
        return VALUES_A_RUN // (thin * values)

    def warm_up(self, state: ChainState, stretch: Stretch) -> ChainDraws:
        """The Langevin dynamics find the metric, and Stan tunes only the step. Its own metric would
        be the variance of the draws, which free rotations inflate, and the steps would be tiny."""
        state, iterations = settled(state, stretch), round(TUNING_SHARE * stretch.run.warmup)
        probe = max(2, iterations // 4)  # draws that show the trajectories' length
        state = replace(state, step_size=state.step_size / 2)
        tuned = _run(stretch, state, STEPS_A_DRAW, warmup=iterations - probe, draws=probe)
        return replace(_off_resonance(stretch, tuned, probe), variables={})

    def thin(self, warmed: Sequence[ChainDraws]) -> int:
        steps = np.median([chain.statistics["n_steps"].mean() for chain in warmed])
        return int(np.clip(round(STEPS_A_DRAW / steps), 1, MOST_THIN))

    def sample(self, state: ChainState, draws: int, thin: int, stretch: Stretch) -> ChainDraws:
        """Keeps the last of every `thin` iterations. The statistics are of all of them."""
        run = _run(stretch, state, STEPS_A_DRAW / thin, warmup=0, draws=draws * thin)
        variables = {name: x[thin - 1 :: thin].copy() for name, x in run.variables.items()}
        # E-BFMI needs the changes from one iteration to the next, which thinning would lose.
        jumps = np.diff(run.statistics["energy"]) ** 2
        return ChainDraws(
            run.state, variables, run.statistics | {"energy_jump": np.r_[jumps.mean(), jumps]}
        )

    def check(
        self, statistics: xr.Dataset, info: Mapping[str, Any], advice: Advice
    ) -> tuple[str, list[Problem]]:
        problems, depth = [], info["max_tree_depth"]
        saturated = float((statistics["tree_depth"] >= depth).mean())
        if saturated > MOST_SATURATED:
            finding = (
                f"{saturated:.0%} of draws reached the limit on a trajectory's length. Some "
                "direction is far less constrained than the others, and may not be explored."
            )
            remedy = (
                f"max_tree_depth={depth + 2}; or fix a kernel parameter that the data leave open."
            )
            problems.append(Problem("tree_depth", finding, remedy))
        fractions = energy_fraction(statistics["energy"].values, statistics["energy_jump"].values)
        if (fraction := np.nan_to_num(fractions).min()) < LEAST_ENERGY_FRACTION:
            finding = (
                f"A chain changes its energy too slowly (E-BFMI {fraction:.2f}), so the tails of "
                "the posterior may be missing."
            )
            problems.append(Problem("energy", finding, f"a longer warm-up; or {advice.energy}"))
        return "The sampler was NUTS, which is exact.", problems

    def sentence(self, info: Mapping[str, Any]) -> str:
        return (
            "The posterior draws came from the No-U-Turn sampler (Hoffman & Gelman, 2014) of Stan "
            f"(Carpenter et al., 2017), with a target acceptance of {info['target_accept']:g} and "
            f"a maximum tree depth of {info['max_tree_depth']}."
        )


def _off_resonance(stretch: Stretch, tuned: ChainDraws, probe: int) -> ChainDraws:
    """Where a doubling of the trajectory lands on a whole orbit, NUTS misses the U-turn and goes
    round several times. A slightly smaller step ends that."""
    tried = [tuned]
    for factor in SMALLER_STEPS:
        steps = tried[-1].statistics["n_steps"]
        if steps.mean() <= max(STEPS_A_DRAW / 2, OVERRUN * np.quantile(steps, 0.1)):
            break
        state = replace(tried[-1].state, step_size=factor * tuned.state.step_size)
        tried.append(_run(stretch, state, 0, warmup=0, draws=probe))
    return min(tried, key=lambda each: each.statistics["n_steps"].mean())


def _run(stretch: Stretch, state: ChainState, row_worth: float, **lengths: Any) -> ChainDraws:
    with stretch.progress.watching(row_worth, sum(lengths.values())) as watch:
        return stretch.stan.sample(
            state,
            seed=int(stretch.rng.integers(2**31)),
            target_accept=stretch.run.target_accept,
            max_tree_depth=stretch.run.max_tree_depth,
            watch=watch,
            **lengths,
        )

"""The exact sampler: Stan's No-U-Turn sampler, run by CmdStan."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayessim.backend.run import ChainDraws, ChainState, Runner
from bayessim.inference.progress import Progress
from bayessim.inference.settings import Settings

# Short trajectories barely move what all coordinates share, such as the kernel's shape. Unless
# the user sets `thin`, a draw is kept about once in this many leapfrog steps.
STEPS_A_DRAW = 128
MOST_THIN = 4
TUNING_SHARE = 0.25  # of the warm-up's iterations, which tune the step size
OVERRUN = 1.25  # mean length of trajectories over that of the short ones
SMALLER_STEPS = (0.88, 0.77)


@dataclass
class Nuts:
    stan: Runner
    settings: Settings
    rng: np.random.Generator
    progress: Progress

    def tune_step(self, state: ChainState) -> ChainDraws:
        """The metric stays as it is given. Stan's own would be the variance of the draws, which
        free rotations inflate, and the steps would come out tiny."""
        iterations = round(TUNING_SHARE * self.settings.warmup)
        probe = max(2, iterations // 4)  # draws that show the trajectories' length
        state = replace(state, step_size=state.step_size / 2)
        tuned = self._run(state, STEPS_A_DRAW, warmup=iterations - probe, draws=probe)
        return self._off_resonance(tuned, probe)

    def sample(self, state: ChainState, draws: int, thin: int) -> ChainDraws:
        """Keeps the last of every `thin` iterations. The statistics are of all of them."""
        run = self._run(state, STEPS_A_DRAW / thin, warmup=0, draws=draws * thin)
        variables = {name: x[thin - 1 :: thin].copy() for name, x in run.variables.items()}
        # E-BFMI needs the changes from one iteration to the next, which thinning would lose.
        jumps = np.diff(run.statistics["energy"]) ** 2
        return ChainDraws(
            run.state, variables, run.statistics | {"energy_jump": np.r_[jumps.mean(), jumps]}
        )

    def _off_resonance(self, tuned: ChainDraws, probe: int) -> ChainDraws:
        """Where a doubling of the trajectory lands on a whole orbit, NUTS misses the U-turn and
        goes round several times. A slightly smaller step ends that."""
        tried = [tuned]
        for factor in SMALLER_STEPS:
            steps = tried[-1].statistics["n_steps"]
            if steps.mean() <= max(STEPS_A_DRAW / 2, OVERRUN * np.quantile(steps, 0.1)):
                break
            state = replace(tried[-1].state, step_size=factor * tuned.state.step_size)
            tried.append(self._run(state, 0, warmup=0, draws=probe))
        return min(tried, key=lambda stretch: stretch.statistics["n_steps"].mean())

    def _run(self, state: ChainState, row_worth: float, **lengths: Any) -> ChainDraws:
        with self.progress.watching(row_worth, sum(lengths.values())) as watch:
            return self.stan.sample(
                state,
                seed=int(self.rng.integers(2**31)),
                target_accept=self.settings.target_accept,
                max_tree_depth=self.settings.max_tree_depth,
                watch=watch,
                **lengths,
            )


def usual_thin(tuned: list[ChainDraws]) -> int:
    steps = np.median([stretch.statistics["n_steps"].mean() for stretch in tuned])
    return int(np.clip(round(STEPS_A_DRAW / steps), 1, MOST_THIN))

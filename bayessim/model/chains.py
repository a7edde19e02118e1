"""Warming up and running chains, for any of the package's Stan programs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from bayessim.backend.build import Program
from bayessim.backend.run import ChainState, Runner, Stretch, runner
from bayessim.model.progress import Progress
from bayessim.model.settings import Settings

# Each stage's share of the warm-up, and its limit on tree depth. The metric is set anew after
# each. The rest of the warm-up tunes the final step size.
STAGES = ((0.07, 5), (0.18, 6), (0.5, 7))
FIRST_STEP_SIZE = 0.05
# Short trajectories barely move what all coordinates share, such as the kernel's shape. Unless
# the user sets `thin`, a draw is kept about once in this many leapfrog steps.
STEPS_A_DRAW = 128
MOST_THIN = 4
OVERRUN = 1.25  # mean length of trajectories over that of the short ones
SMALLER_STEPS = (0.88, 0.77)
VALUES_A_RUN = 3_000_000  # bounds the text that CmdStan writes and Python parses at a time

# How the statistics of the iterations behind one kept draw are joined. Others are the last's.
JOINED: dict[str, Callable[..., np.ndarray]] = {
    "n_steps": np.sum,
    "diverging": np.max,
    "tree_depth": np.max,
    "acceptance_rate": np.mean,
}


@dataclass(frozen=True)
class Chains:
    """Kept draws as (chain, draw, ...), and where each chain stopped."""

    variables: dict[str, np.ndarray]
    statistics: xr.Dataset
    states: list[ChainState]
    thin: int


def first_state(init: Mapping[str, Any], widths: Mapping[str, float]) -> ChainState:
    """`widths` guesses the posterior width of each parameter, in the program's order."""
    spread = np.concatenate([np.full(np.size(init.get(name, [])), x) for name, x in widths.items()])
    return ChainState(init, spread**2, FIRST_STEP_SIZE)


def run_chains(
    program: Program,
    data: Mapping[str, Any],
    states: Sequence[ChainState],
    settings: Settings,
    rng: np.random.Generator,
) -> Chains:
    """Warm up, unless `settings.warmup` is 0, and sample. Chains share nothing but `thin`."""
    count = len(states)
    streams = rng.spawn(count)
    data = {**data, "n_threads": max(1, settings.cores // count)}
    progress, finished = (
        Progress(count * (settings.warmup + settings.draws), settings.progress),
        False,
    )
    try:
        with runner(program, data) as stan:
            chains = [_Chain(stan, settings, streams[i], progress, i) for i in range(count)]
            thin = settings.thin or 1
            if settings.warmup:
                warmed = stan.each(
                    lambda i: chains[i].warm_up(states[i]),
                    range(count),
                    settings.cores,
                    progress.tick,
                )
                states = [stretch.state for stretch in warmed]
                steps = np.median([stretch.statistics["n_steps"].mean() for stretch in warmed])
                thin = settings.thin or int(np.clip(round(STEPS_A_DRAW / steps), 1, MOST_THIN))
            parts = stan.each(
                lambda i: chains[i].sample(states[i], thin),
                range(count),
                settings.cores,
                progress.tick,
            )
        finished = True
    finally:
        progress.close(finished)
    ends = [part.state for part in parts]
    statistics = {
        name: np.stack([part.statistics[name] for part in parts]) for name in parts[0].statistics
    }
    variables = {
        name: np.stack([part.variables.pop(name) for part in parts])
        for name in list(parts[0].variables)
    }
    statistics["total_log_likelihood"] = variables["log_likelihood"]
    kinds = {"diverging": bool, "n_steps": int, "tree_depth": int}
    labelled: dict[str, Any] = {
        name: (("chain", "draw"), x.astype(kinds.get(name, float)))
        for name, x in statistics.items()
    }
    return Chains(variables, xr.Dataset(labelled), ends, thin)


@dataclass
class _Chain:
    stan: Runner
    settings: Settings
    rng: np.random.Generator
    progress: Progress
    number: int

    def warm_up(self, state: ChainState) -> Stretch:
        """Stan's own warm-up sets the metric to the variance of the draws. Here that is inflated
        by what the likelihood ignores, rotations above all, and the steps come out tiny. Its
        geometric mean with the inverse variance of the gradient suffers far less, and needs
        fewer draws."""
        settings, done = self.settings, 0
        for share, depth in STAGES:
            iterations = max(8, round(share * settings.warmup))
            stage = self._run(
                state,
                done,
                warmup=iterations,
                draws=2,
                gradients=True,
                max_tree_depth=min(depth, settings.max_tree_depth),
                target_accept=0.8,
            )
            state = replace(stage.state, inv_metric=_metric(stage))
            done += iterations
        probe = max(2, (settings.warmup - done) // 4)  # draws that show the trajectories' length
        tuned = self._run(state, done, warmup=settings.warmup - done - probe, draws=probe)
        return self._off_resonance(tuned, probe)

    def _off_resonance(self, tuned: Stretch, probe: int) -> Stretch:
        """Where a doubling of the trajectory lands on a whole orbit, NUTS misses the U-turn and
        goes round several times. A slightly smaller step ends that."""
        tried = [tuned]
        for factor in SMALLER_STEPS:
            steps = tried[-1].statistics["n_steps"]
            if steps.mean() <= max(STEPS_A_DRAW / 2, OVERRUN * np.quantile(steps, 0.1)):
                break
            state = replace(tried[-1].state, step_size=factor * tuned.state.step_size)
            tried.append(self._run(state, self.settings.warmup, 0, warmup=0, draws=probe))
        return min(tried, key=lambda stretch: stretch.statistics["n_steps"].mean())

    def sample(self, state: ChainState, thin: int) -> Stretch:
        wanted = self.settings.draws
        n_runs = -(-wanted * thin * len(state.inv_metric) // VALUES_A_RUN)
        variables: list[dict[str, np.ndarray]] = []
        statistics: list[dict[str, np.ndarray]] = []
        # cmdstanpy cannot read a run of one draw.
        for kept in np.array_split(np.arange(wanted), min(n_runs, wanted // 2)):
            before = self.settings.warmup + kept[0]
            run = self._run(state, before, 1 / thin, warmup=0, draws=len(kept) * thin)
            state = run.state
            variables.append(
                {name: x[thin - 1 :: thin].copy() for name, x in run.variables.items()}
            )
            statistics.append(
                {name: _joined(name, x.reshape(-1, thin)) for name, x in run.statistics.items()}
            )
        return Stretch(state, _concatenated(variables), _concatenated(statistics))

    def _run(
        self, state: ChainState, before: float, row_worth: float = 1, **options: Any
    ) -> Stretch:
        defaults: dict[str, Any] = {
            "target_accept": self.settings.target_accept,
            "max_tree_depth": self.settings.max_tree_depth,
        }
        return self.stan.sample(
            state,
            seed=int(self.rng.integers(2**31)),
            watch=self.progress.watcher(self.number, before, row_worth),
            **defaults | options,
        )


def _metric(stage: Stretch) -> np.ndarray:
    assert stage.unconstrained is not None and stage.gradients is not None
    settled = slice(len(stage.gradients) // 4, None)
    with np.errstate(divide="ignore", invalid="ignore"):
        metric = stage.unconstrained[settled].std(axis=0) / stage.gradients[settled].std(axis=0)
    return np.where(np.isfinite(metric) & (metric > 1e-12), metric, stage.state.inv_metric)


def _joined(name: str, by_draw: np.ndarray) -> np.ndarray:
    return JOINED[name](by_draw, axis=1) if name in JOINED else by_draw[:, -1]


def _concatenated(parts: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}


def states_to_dataset(states: Sequence[ChainState]) -> xr.Dataset:
    """The `sampler` group of a fit."""
    found = {
        "inv_metric": (
            ("chain", "unconstrained"),
            np.stack([state.inv_metric for state in states]),
        ),
        "step_size": (("chain",), np.array([state.step_size for state in states])),
    }
    for name in states[0].position:
        values = np.stack([state.position[name] for state in states])
        found[name] = (("chain", *(f"{name}_{axis}" for axis in range(1, values.ndim))), values)
    return xr.Dataset(found)


def states_from_dataset(saved: xr.Dataset) -> list[ChainState]:
    names = [str(name) for name in saved.data_vars if name not in ("inv_metric", "step_size")]
    return [
        ChainState(
            {name: saved[name].values[chain] for name in names},
            saved["inv_metric"].values[chain],
            float(saved["step_size"][chain]),
        )
        for chain in range(saved.sizes["chain"])
    ]

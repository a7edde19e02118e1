"""Warming up and running chains of either sampler, for any of the package's Stan programs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from bayessim.backend.build import Program
from bayessim.backend.run import ChainDraws, ChainState, Runner, runner
from bayessim.inference.checkpoint import Checkpoint, Piece
from bayessim.inference.dynamics import MakeJump
from bayessim.inference.progress import Progress
from bayessim.inference.sampler import Run, Stretch

FIRST_STEP_SIZE = 0.1
SECONDS_A_RUN = 30  # about the most that a checkpoint loses of each chain's sampling

# How the statistics of the iterations behind one kept draw are joined. Others are the last's.
JOINED: dict[str, Callable[..., np.ndarray]] = {
    "n_steps": np.sum,
    "blow_ups": np.sum,
    "diverging": np.max,
    "tree_depth": np.max,
    "acceptance_rate": np.mean,
    "energy_error": np.mean,
    "energy_jump": np.mean,
}
_KINDS = {"diverging": bool, "n_steps": int, "tree_depth": int, "blow_ups": int}
_TUNING = ("inv_metric", "step_size", "friction")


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


def planned_gradients(run: Run) -> float:
    warmup, draw = run.sampler.gradients(run)
    return run.chains * (warmup + run.draws * draw)


def run_chains(
    program: Program,
    data: Mapping[str, Any],
    gradient_seconds: float,
    states: Sequence[ChainState],
    run: Run,
    rng: np.random.Generator,
    progress: Progress,
    checkpoint: Checkpoint,
    jumps: Sequence[MakeJump] = (),
) -> Chains:
    """Warm up, unless `run.warmup` is 0, and sample. Chains share nothing but `thin`."""
    count = len(states)
    data = {**data, "n_threads": max(1, run.cores // count)}
    data["single_precision"] = int(not run.sampler.EXACT)
    with runner(program, data) as stan:
        chains = [_Chain(stan, run, own, progress, checkpoint, jumps) for own in rng.spawn(count)]
        each = partial(stan.each, items=range(count), cores=run.cores, on_tick=progress.tick)
        thin = run.thin
        if run.warmup:
            progress.stage("Warming up")
            warmed = each(lambda i: chains[i].warm_up(states[i]))
            states = [stretch.state for stretch in warmed]
            thin = thin or run.sampler.thin(warmed)
        assert thin
        progress.stage("Sampling")
        parts = each(lambda i: chains[i].sample(states[i], thin, gradient_seconds))
    variables = {
        name: np.stack([part.variables.pop(name) for part in parts])
        for name in list(parts[0].variables)
    }
    by_iteration = {
        name: np.stack([part.statistics[name] for part in parts]) for name in parts[0].statistics
    }
    statistics = joined(by_iteration, by_iteration["lp"].shape[1] // run.draws)
    statistics["total_log_likelihood"] = (("chain", "draw"), variables["log_likelihood"])
    return Chains(variables, statistics, [part.state for part in parts], thin)


def joined(statistics: Mapping[Any, Any], thin: int) -> xr.Dataset:
    """From statistics as (chain, iteration), those of every `thin` iterations together."""
    found: dict[str, Any] = {}
    for name, values in statistics.items():
        by_draw = np.reshape(np.asarray(values), (len(values), -1, thin))
        kept = JOINED[name](by_draw, axis=2) if name in JOINED else by_draw[..., -1]
        found[name] = (("chain", "draw"), kept.astype(_KINDS.get(name, float)))
    return xr.Dataset(found)


@dataclass
class _Chain:
    """Runs in pieces, each with random numbers of its own, so that a checkpoint can skip any."""

    stan: Runner
    run: Run
    rng: np.random.Generator
    progress: Progress
    checkpoint: Checkpoint
    jumps: Sequence[MakeJump]

    def warm_up(self, state: ChainState) -> ChainDraws:
        sampler = self.run.sampler
        return self._piece(partial(sampler.warm_up, state), sampler.gradients(self.run)[0])

    def sample(self, state: ChainState, thin: int, gradient_seconds: float) -> ChainDraws:
        wanted, sampler = self.run.draws, self.run.sampler
        a_draw = sampler.gradients(self.run)[1]
        longest = sampler.longest_stretch(len(state.inv_metric), thin)
        length = int(min(SECONDS_A_RUN / (a_draw * gradient_seconds), longest))
        n_runs = min(-(-wanted // max(1, length)), wanted // 2)  # cmdstanpy cannot read one draw
        runs = []
        for kept in np.array_split(np.arange(wanted), n_runs):
            runs.append(
                self._piece(partial(sampler.sample, state, len(kept), thin), len(kept) * a_draw)
            )
            state = runs[-1].state
        variables, statistics = [run.variables for run in runs], [run.statistics for run in runs]
        return ChainDraws(state, _concatenated(variables), _concatenated(statistics))

    def _piece(self, work: Callable[[Stretch], ChainDraws], gradients: float) -> ChainDraws:
        def piece_of(rng: np.random.Generator) -> Piece:
            drawn = work(Stretch(self.stan, self.run, rng, self.progress, self.jumps))
            return vars(drawn) | {"state": vars(drawn.state)}

        piece = self.checkpoint.kept(self.rng, piece_of, lambda: self.progress.plan(-gradients))
        state = ChainState(**piece["state"] | {"step_size": float(piece["state"]["step_size"])})
        return ChainDraws(state, piece.get("variables", {}), piece.get("statistics", {}))


def _concatenated(parts: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}


def states_to_dataset(states: Sequence[ChainState]) -> xr.Dataset:
    """The `sampler` group of a fit."""
    found = {}
    for name in _TUNING:
        if getattr(states[0], name) is not None:
            values = np.stack([getattr(state, name) for state in states])
            found[name] = (("chain", "unconstrained")[: values.ndim], values)
    for name in states[0].position:
        values = np.stack([state.position[name] for state in states])
        found[name] = (("chain", *(f"{name}_{axis}" for axis in range(1, values.ndim))), values)
    return xr.Dataset(found)


def states_from_dataset(saved: xr.Dataset) -> list[ChainState]:
    names = [str(name) for name in saved.data_vars if name not in _TUNING]
    return [
        ChainState(
            {name: saved[name].values[chain] for name in names},
            saved["inv_metric"].values[chain],
            float(saved["step_size"][chain]),
            saved["friction"].values[chain] if "friction" in saved else None,
        )
        for chain in range(saved.sizes["chain"])
    ]

"""From a specification to a fit: starts, then rounds of sampling while the verdict asks."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import xarray as xr

from bayessim.backend.build import Program
from bayessim.backend.run import ChainState
from bayessim.fitting.fit import Fit
from bayessim.fitting.remedies import Remedies
from bayessim.fitting.specification import Specification
from bayessim.inference import chains
from bayessim.inference.checkpoint import Checkpoint
from bayessim.inference.progress import Progress
from bayessim.inference.sampler import Run

type Groups = dict[str, xr.Dataset]


@dataclass(frozen=True)
class Search:
    """What a model may use to look for its size or its starts."""

    program: Program
    rng: np.random.Generator
    cores: int
    progress: Progress = field(default_factory=Progress)


@dataclass(frozen=True)
class Rounds[F: Fit]:
    make_fit: Callable[[xr.DataTree, dict[str, Any]], F]
    specification: Specification
    program: Program
    rng: np.random.Generator
    progress: Progress
    checkpoint: Checkpoint

    def starts(
        self, find: Callable[[Search], list[dict[str, Any]]], gradients: float, cores: int
    ) -> list[ChainState]:
        """`find` gives each chain's first values, in about so many gradients."""
        progress = self.progress

        def search(rng: np.random.Generator) -> dict[str, Any]:
            inits = find(Search(self.program, rng, cores, progress))
            return {str(chain): init for chain, init in enumerate(inits)}

        progress.stage("Searching for starts")
        inits = self.checkpoint.kept(self.rng, search, lambda: progress.plan(-gradients))
        return [chains.first_state(init, self.specification.widths) for init in inits.values()]

    def run(
        self,
        states: list[ChainState],
        run: Run,
        info: dict[str, Any],
        earlier: Groups | None = None,
        remedies: bool = False,
    ) -> F:
        """`earlier` holds draws for the new ones to follow. It is emptied, to free its memory."""
        fit = self._round(states, run, info, earlier)
        follower = Remedies()
        while remedies and (remedy := follower.next(fit)):
            self.progress.note(remedy.note)
            info = fit.info | {"remedies": [*fit.info["remedies"], remedy.note]}
            states, earlier = states_of(fit), draws_of(fit, remedy.spacing, remedy.dropped)
            del fit  # with all that it has cached
            if remedy.target_accept:
                run = replace(run, target_accept=remedy.target_accept)
                thin = info["thin"] if run.thin else None  # NUTS chooses anew
                more, earlier = replace(run, draws=remedy.draws, thin=thin), None
            else:
                info["thin"] *= remedy.spacing
                more = replace(run, draws=remedy.draws, warmup=0, thin=info["thin"])
            self.progress.plan(chains.planned_gradients(more))
            fit = self._round(states, more, info, earlier)
        return fit

    def _round(
        self,
        states: list[ChainState],
        run: Run,
        info: dict[str, Any],
        earlier: Groups | None,
    ) -> F:
        model = self.specification
        context = self.rng, self.progress, self.checkpoint, model.jumps
        seconds = model.gradient_seconds(self.program.engine, run.sampler.EXACT)
        drawn = chains.run_chains(self.program, model.data, seconds, states, run, *context)
        self.progress.stage("Checking the draws")
        groups = {"posterior": model.labelled(drawn.variables), "sample_stats": drawn.statistics}
        drawn.variables.clear()
        if earlier:
            for name in groups:
                groups[name] = xr.concat([earlier.pop(name), groups[name]], "draw")
        else:
            used = ("warmup", "target_accept", "max_tree_depth")
            info = info | {name: getattr(run, name) for name in used} | {"thin": drawn.thin}
        groups["posterior"] = model.aligned(groups["posterior"])
        return self.make_fit(
            to_idata(**groups, sampler=chains.states_to_dataset(drawn.states)), info
        )


def draws_of(fit: Fit, spacing: int = 1, dropped: int = 0) -> Groups:
    posterior, statistics = (
        group.drop_vars(["chain", "draw"]).isel(draw=slice(dropped, None))
        for group in (fit.posterior, fit.idata["sample_stats"].to_dataset())
    )
    if spacing > 1:
        first = posterior.sizes["draw"] % spacing
        posterior = posterior.isel(draw=slice(first + spacing - 1, None, spacing)).copy(deep=True)
        statistics = chains.joined(statistics.isel(draw=slice(first, None)), spacing)
    return {"posterior": posterior, "sample_stats": statistics}


def states_of(fit: Fit) -> list[ChainState]:
    return chains.states_from_dataset(fit.idata["sampler"].to_dataset())


def to_idata(**groups: xr.Dataset) -> xr.DataTree:
    """A tree as ArviZ takes it, with chains and draws numbered."""
    return xr.DataTree.from_dict(
        {
            name: group.assign_coords(
                {d: np.arange(group.sizes[d]) for d in ("chain", "draw") if d in group.dims}
            )
            for name, group in groups.items()
        }
    )

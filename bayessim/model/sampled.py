"""Fitting and extending, for any model that has a Stan program."""

import os
import platform
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from typing import Any, ClassVar, Protocol, Self

import numpy as np
import xarray as xr

from bayessim.backend.build import Engine, Program
from bayessim.backend.run import ChainState, versions
from bayessim.backend.stopping import stoppable
from bayessim.errors import InputError
from bayessim.model import chains as running
from bayessim.model.capacity import BYTES_A_VALUE, check_capacity
from bayessim.model.checkpoint import Checkpoint
from bayessim.model.cost import gradient_seconds
from bayessim.model.progress import Progress
from bayessim.model.remedies import MOST_BYTES, next_remedy
from bayessim.model.settings import LEAST_WARMUP, Sampler, Settings, usable_cores, whole_number
from bayessim.posterior.estimate import Estimate
from bayessim.posterior.fit import Fit
from bayessim.posterior.predictor import Predictor
from bayessim.trials import Trials, read_trials

COLD_WARMUP, WARM_WARMUP = 300, 100
FIRST_DRAWS = 800
LANGEVIN_SHARE = 0.5  # of those defaults, since its iterations mix well and more are soon added
LEAST_KEPT = 130  # draws a chain, however large each is; fewer could not pass the verdict
NUTS_SECONDS = 12  # of one core, for a default fit; "auto" takes NUTS below this
NUTS_GRADIENTS = 500_000  # in such a fit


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


class SampledModel[F: Fit](ABC):
    """A model that is sampled by Stan. Subclasses say what; this class knows how."""

    family: ClassVar[str]  # names the subclass in a saved fit
    fit_class: type[F]

    @abstractmethod
    def study(self, trials: Trials) -> Study: ...

    @abstractmethod
    def predictor(self, posterior: xr.Dataset) -> Predictor: ...

    @abstractmethod
    def describe_priors(self, trials: Any) -> dict[str, str]: ...

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """The settings as JSON types, with the `family`."""

    @classmethod
    @abstractmethod
    def from_dict(cls, saved: dict[str, Any]) -> "SampledModel[F]": ...

    @stoppable()
    def fit(
        self,
        trials: Any,
        *,
        seed: int | None = None,
        sampler: Sampler = "auto",
        chains: int = 4,
        draws: int | None = None,
        warmup: int | None = None,
        start: Estimate | None = None,
        thin: int | None = None,
        target_accept: float = 0.9,
        max_tree_depth: int = 10,
        engine: Engine = "tuned",
        cores: int | None = None,
        progress: bool | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        check: bool = True,
    ) -> F:
        """Sample the posterior.

        Args:
            trials: `Trials`, or anything that `read_trials` takes.
            seed: The same seed gives the same draws on one kind of machine.
            sampler: "nuts" is Stan's exact sampler. "langevin" is many times faster, and has a
                small bias that the verdict tests. "auto" takes NUTS for studies so small that it
                needs only seconds.
            chains: Each searches for a start of its own.
            draws: Kept draws for each chain. By default 800 for NUTS and 400 otherwise, and if the
                verdict then asks for more or for smaller steps, the fit follows that and says so.
            warmup: Iterations of tuning for each chain: 300, or 100 with `start`; half as many for
                the Langevin sampler.
            start: An earlier fit to start from. It may lack some stimuli and participants.
            thin: Iterations for each kept draw. By default 1 to 4; more if the draws are large.
            target_accept: Raise it for smaller steps, against divergences or bias.
            max_tree_depth: An iteration of NUTS takes fewer than 2**max_tree_depth steps.
            engine: "tuned" uses C++ for the heavy steps; "stan" is the Stan language alone.
            cores: By default all that this process may use. It does not change the draws.
            progress: Show a bar. By default, in terminals and notebooks.
            checkpoint: A folder that keeps the work as it is done. If the fit is killed, the same
                call resumes it. Delete the folder once the fit is saved.
            check: Diagnose the fit at once, and warn if it fails.
        """
        began = time.perf_counter()
        usual_warmup = COLD_WARMUP if start is None else WARM_WARMUP
        asked = Settings(
            sampler=sampler,
            chains=chains,
            draws=FIRST_DRAWS if draws is None else draws,
            warmup=usual_warmup if warmup is None else whole_number("warmup", warmup, LEAST_WARMUP),
            thin=thin,
            target_accept=target_accept,
            max_tree_depth=max_tree_depth,
            cores=usable_cores(cores),
        )
        if start is not None and not (
            isinstance(start, Estimate) and start.model.family == self.family
        ):
            raise InputError(
                f"start is a {type(start).__name__}. Give a fit of a {type(self).__name__}."
            )
        seed = None if seed is None else whole_number("seed", seed, 0)
        trials = usable_trials(trials)
        study = self.study(trials)
        # Before anything slow, so that what cannot fit is refused at once.
        check_capacity(study.n_values, _sized(asked, study, draws, warmup))
        program = study.program(engine)

        def identity() -> list[Any]:
            origin = start and [x.values.tolist() for x in start.posterior.isel(draw=-1).values()]
            settings = vars(asked) | {"draws": draws, "warmup": warmup, "cores": None}
            software = program.executable.name, version("bayessim")
            return [self.to_dict(), trials.fingerprint, settings, origin, software]

        kept = Checkpoint(checkpoint, identity, seed)
        with Progress(progress) as bar:
            asked = replace(asked, sampler=_chosen_sampler(sampler, study, program))
            settings = _sized(asked, study, draws, warmup)
            search = 0 if start else study.search_gradients(chains)
            bar.plan(search + running.planned_gradients(settings))
            rng = np.random.default_rng(kept.seed)

            size = kept.kept(rng, lambda own: study.needed_size(program, start, own, bar), bar.tick)
            study = study.with_size(size)
            bar.plan(-running.planned_gradients(settings))
            settings = _sized(asked, study, draws, warmup)
            check_capacity(study.n_values, settings)
            bar.plan(running.planned_gradients(settings))

            def searched(own: np.random.Generator) -> dict[str, Any]:
                inits = study.inits(program, settings.chains, start, own, settings.cores, bar)
                return {str(chain): init for chain, init in enumerate(inits)}

            bar.stage("Searching for starts")
            inits = kept.kept(rng, searched, lambda: bar.plan(-search))
            states = [running.first_state(init, study.widths) for init in inits.values()]
            origins = chains if start is None else start.info.get("independent_starts", 1)
            info: dict[str, Any] = {
                "seed": kept.seed,
                "sampler": settings.sampler,
                "engine": program.engine,
                "independent_starts": min(origins, settings.chains),
                "warm_start": start is not None,
                "remedies": [],
                "prior_texts": study.describe_priors(),
                "versions": package_versions(),
            }
            run = _Run(self, trials, study, program, rng, bar, kept)
            fit = run.sampled(states, settings, info)
            while check and draws is None and (remedy := next_remedy(fit)):
                bar.note(remedy.note)
                info = fit.info | {"remedies": [*fit.info["remedies"], remedy.note]}
                states, earlier = _states_of(fit), _draws_of(fit, remedy.halve)
                del fit  # with all that it has cached
                if remedy.target_accept:
                    settings = replace(settings, target_accept=remedy.target_accept)
                    more, earlier = replace(settings, draws=remedy.draws), {}
                else:
                    info["thin"] *= 1 + remedy.halve
                    more = replace(settings, draws=remedy.draws, warmup=0, thin=info["thin"])
                bar.plan(running.planned_gradients(more))
                fit = run.sampled(states, more, info, earlier)
        return _finished(fit, time.perf_counter() - began, check)

    @stoppable()
    def extend(
        self,
        fit: F,
        draws: int = FIRST_DRAWS,
        *,
        cores: int | None = None,
        progress: bool | None = None,
        check: bool = True,
    ) -> F:
        """What `fit.extend` does."""
        began, info, sizes = time.perf_counter(), fit.info, fit.posterior.sizes
        settings = Settings(
            sampler=info.get("sampler", "nuts"),
            chains=sizes["chain"],
            draws=draws,
            warmup=0,
            thin=info["thin"],
            target_accept=info["target_accept"],
            max_tree_depth=info["max_tree_depth"],
            cores=usable_cores(cores),
        )
        study = self.study(fit.trials).with_size(sizes)
        check_capacity(study.n_values, settings, sizes["draw"])
        program = study.program(info["engine"])
        rng = np.random.default_rng([info["seed"], sizes["draw"]])
        with Progress(progress) as bar:
            if "sampler" in info:
                states = _states_of(fit)
            else:  # saved under other Stan parameters, so the chains resume from their last draws
                inits = study.inits(program, settings.chains, fit, rng, settings.cores)
                states = [running.first_state(init, study.widths) for init in inits]
                settings = replace(settings, warmup=max(info["warmup"], WARM_WARMUP))
            bar.plan(running.planned_gradients(settings))
            run = _Run(self, fit.trials, study, program, rng, bar, Checkpoint())
            longer = run.sampled(
                states, settings, info | {"sampler": settings.sampler}, _draws_of(fit)
            )
        return _finished(longer, info.get("seconds", 0) + time.perf_counter() - began, check)


@dataclass(frozen=True)
class _Run[F: Fit]:
    """What stays the same over the rounds of sampling in one call."""

    model: SampledModel[F]
    trials: Trials
    study: Study
    program: Program
    rng: np.random.Generator
    progress: Progress
    checkpoint: Checkpoint

    def sampled(
        self,
        states: list[ChainState],
        settings: Settings,
        info: dict[str, Any],
        earlier: dict[str, xr.Dataset] | None = None,
    ) -> F:
        """`earlier` holds draws for the new ones to follow. It is emptied, to free its memory."""
        study, context = self.study, (self.rng, self.progress, self.checkpoint)
        run = running.run_chains(self.program, study.data, states, settings, *context)
        self.progress.stage("Checking the draws")
        groups = {"posterior": study.posterior(run.variables), "sample_stats": run.statistics}
        run.variables.clear()
        if earlier:
            for name, new in groups.items():
                shared = list(earlier[name].data_vars)  # an older fit has fewer statistics
                groups[name] = xr.concat([earlier.pop(name), new[shared]], "draw")
        else:
            used = ("warmup", "target_accept", "max_tree_depth")
            info = info | {name: getattr(settings, name) for name in used} | {"thin": run.thin}
        groups["posterior"] = study.aligned(groups["posterior"])
        idata = to_idata(**groups, sampler=running.states_to_dataset(run.states))
        return self.model.fit_class(self.model, self.trials, idata, info)


def _chosen_sampler(sampler: Sampler, study: Study, program: Program) -> Sampler:
    if sampler != "auto":
        return sampler
    seconds = NUTS_GRADIENTS * gradient_seconds(study.data, study.n_values, program.engine)
    return "nuts" if seconds < NUTS_SECONDS else "langevin"


def _sized(asked: Settings, study: Study, draws: int | None, warmup: int | None) -> Settings:
    """With the lengths that the user left open. A study whose draws are large keeps fewer of the
    same number of iterations, and warms up longer, since its scales settle more slowly."""
    share, thin = (1, asked.thin) if asked.sampler == "nuts" else (LANGEVIN_SHARE, asked.thin or 1)
    usual = round(share * FIRST_DRAWS)
    size = usual * asked.chains * study.n_values * BYTES_A_VALUE
    spacing = max(1, min(-(-size // MOST_BYTES), usual // LEAST_KEPT))
    if draws is None:
        draws = usual // spacing
        thin = thin if spacing == 1 else asked.thin or spacing
    warmup = warmup or round(share * asked.warmup * min(spacing, 2))
    return replace(asked, draws=draws, warmup=warmup, thin=thin)


def _draws_of(fit: Fit, halve: bool = False) -> dict[str, xr.Dataset]:
    posterior, statistics = (
        group.drop_vars(["chain", "draw"])
        for group in (fit.posterior, fit.idata["sample_stats"].to_dataset())
    )
    if halve:
        first = posterior.sizes["draw"] % 2
        posterior = posterior.isel(draw=slice(first + 1, None, 2)).copy(deep=True)
        statistics = running.joined(statistics.isel(draw=slice(first, None)), 2)
    return {"posterior": posterior, "sample_stats": statistics}


def _states_of(fit: Fit) -> list[ChainState]:
    return running.states_from_dataset(fit.idata["sampler"].to_dataset())


def _finished[F: Fit](fit: F, seconds: float, check: bool) -> F:
    fit.info["seconds"] = seconds
    if check:
        fit.warn()
    return fit


def usable_trials(source: Any) -> Trials:
    trials = read_trials(source)
    if not len(trials):
        raise InputError("There are no trials to fit. Check the subset that you took.")
    if trials is source:  # a subset can fall apart although the table that was read did not
        trials.warn_if_disconnected()
    return trials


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


def package_versions() -> dict[str, str]:
    return _python_versions() | versions()


@cache
def _python_versions() -> dict[str, str]:
    packages = {name: version(name) for name in ("bayessim", "arviz", "numpy", "xarray")}
    return packages | {"python": platform.python_version()}

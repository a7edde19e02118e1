"""Fitting and extending, for any model that has a Stan program."""

import platform
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from importlib.metadata import version
from typing import Any, ClassVar, Protocol

import numpy as np
import xarray as xr

from bayessim.backend.build import Engine, Program
from bayessim.backend.run import ChainState, versions
from bayessim.backend.stopping import stoppable
from bayessim.errors import InputError
from bayessim.model import chains as sampler
from bayessim.model.capacity import check_capacity
from bayessim.model.progress import progress_note
from bayessim.model.remedies import next_remedy
from bayessim.model.settings import LEAST_WARMUP, Settings, usable_cores, usable_seed, whole_number
from bayessim.posterior.estimate import Estimate
from bayessim.posterior.fit import Fit
from bayessim.posterior.predictor import Predictor
from bayessim.trials import Trials, read_trials

COLD_WARMUP, WARM_WARMUP = 300, 100
FIRST_DRAWS = 800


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

    def program(self, engine: Engine) -> Program: ...

    def inits(
        self,
        program: Program,
        count: int,
        start: Estimate | None,
        rng: np.random.Generator,
        cores: int,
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
        check: bool = True,
    ) -> F:
        """Sample the posterior.

        Args:
            trials: `Trials`, or anything that `read_trials` takes.
            seed: The same seed gives the same draws on one kind of machine.
            chains: Each searches for a start of its own.
            draws: Kept draws for each chain. By default 800, and if the verdict then asks for more
                draws or for smaller steps, the fit follows that advice and says so.
            warmup: Iterations of tuning for each chain: 300, or 100 with `start`.
            start: An earlier fit to start from. It may lack some stimuli and participants.
            thin: Iterations for each kept draw. By default 1 to 4, the more the shorter they are.
            target_accept: Raise it against divergences.
            max_tree_depth: An iteration takes fewer than 2**max_tree_depth leapfrog steps.
            engine: "tuned" uses C++ for the heavy steps; "stan" is the Stan language alone.
            cores: By default all that this process may use. It does not change the draws.
            progress: Show a bar. By default, in terminals and notebooks.
            check: Diagnose the fit at once, and warn if it fails.
        """
        began, seed = time.perf_counter(), usable_seed(seed)
        if warmup is None:
            warmup = COLD_WARMUP if start is None else WARM_WARMUP
        settings = Settings(
            chains=chains,
            draws=FIRST_DRAWS if draws is None else draws,
            warmup=whole_number("warmup", warmup, LEAST_WARMUP),
            thin=thin,
            target_accept=target_accept,
            max_tree_depth=max_tree_depth,
            cores=usable_cores(cores),
            progress=progress,
        )
        if start is not None and not (
            isinstance(start, Estimate) and start.model.family == self.family
        ):
            raise InputError(
                f"start is a {type(start).__name__}. Give a fit of a {type(self).__name__}."
            )
        trials = usable_trials(trials)
        study = self.study(trials)
        check_capacity(study.n_values, settings)
        program, rng = study.program(engine), np.random.default_rng(seed)
        inits = study.inits(program, settings.chains, start, rng, settings.cores)
        states = [sampler.first_state(init, study.widths) for init in inits]
        origins = settings.chains if start is None else start.info.get("independent_starts", 1)
        info: dict[str, Any] = {
            "seed": seed,
            "engine": program.engine,
            "independent_starts": min(origins, settings.chains),
            "warm_start": start is not None,
            "remedies": [],
            "prior_texts": self.describe_priors(trials),
            "versions": package_versions(),
        }
        fit = self._sampled(study, program, trials, states, settings, rng, info)
        while check and draws is None and (remedy := next_remedy(fit)):
            info = fit.info | {"remedies": [*fit.info["remedies"], remedy.note]}
            progress_note(remedy.note, progress)
            if remedy.target_accept:
                settings = replace(settings, target_accept=remedy.target_accept, draws=remedy.draws)
                fit = self._sampled(study, program, trials, _states_of(fit), settings, rng, info)
            else:
                fit = self.extend(fit, remedy.draws, cores=cores, progress=progress, check=False)
                fit.info["remedies"] = info["remedies"]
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
            chains=sizes["chain"],
            draws=draws,
            warmup=0,
            thin=info["thin"],
            target_accept=info["target_accept"],
            max_tree_depth=info["max_tree_depth"],
            cores=usable_cores(cores),
            progress=progress,
        )
        study, rng = self.study(fit.trials), np.random.default_rng([info["seed"], sizes["draw"]])
        check_capacity(study.n_values, settings, sizes["draw"])
        program = study.program(info["engine"])
        longer = self._sampled(
            study, program, fit.trials, _states_of(fit), settings, rng, info, fit
        )
        return _finished(longer, info.get("seconds", 0) + time.perf_counter() - began, check)

    def _sampled(
        self,
        study: Study,
        program: Program,
        trials: Trials,
        states: list[ChainState],
        settings: Settings,
        rng: np.random.Generator,
        info: dict[str, Any],
        earlier: F | None = None,
    ) -> F:
        run = sampler.run_chains(program, study.data, states, settings, rng)
        groups = {"posterior": study.posterior(run.variables), "sample_stats": run.statistics}
        run.variables.clear()
        if earlier is None:
            used = ("warmup", "target_accept", "max_tree_depth")
            info = info | {name: getattr(settings, name) for name in used} | {"thin": run.thin}
        else:
            for name, new in groups.items():
                old = earlier.idata[name].to_dataset().drop_vars(["chain", "draw"])
                groups[name] = xr.concat([old, new], "draw")
        groups["posterior"] = study.aligned(groups["posterior"])
        idata = to_idata(**groups, sampler=sampler.states_to_dataset(run.states))
        return self.fit_class(self, trials, idata, info)


def _states_of(fit: Fit) -> list[ChainState]:
    return sampler.states_from_dataset(fit.idata["sampler"].to_dataset())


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
    packages = {name: version(name) for name in ("bayessim", "arviz", "numpy", "xarray")}
    return packages | versions() | {"python": platform.python_version()}

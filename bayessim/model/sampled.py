"""Fitting and extending, for any model that has a Stan program."""

import platform
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any, ClassVar, Protocol

import numpy as np
import xarray as xr

from bayessim.backend.build import Engine, Program
from bayessim.backend.run import versions
from bayessim.errors import InputError
from bayessim.model import chains as sampler
from bayessim.model.settings import LEAST_WARMUP, Settings, usable_cores, usable_seed, whole_number
from bayessim.posterior.estimate import Estimate
from bayessim.posterior.fit import Fit
from bayessim.posterior.predictor import Predictor
from bayessim.trials import Trials, read_trials

COLD_WARMUP, WARM_WARMUP = 400, 100


class Study(Protocol):
    """A model applied to one set of trials."""

    @property
    def data(self) -> dict[str, Any]:
        """The program's data. It includes `n_threads`, and the program has `log_likelihood`."""

    @property
    def widths(self) -> Mapping[str, float]:
        """A guess at each parameter's posterior width, in the program's order."""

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
    def to_dict(self) -> dict[str, Any]:
        """The settings as JSON types, with the `family`."""

    @classmethod
    @abstractmethod
    def from_dict(cls, saved: dict[str, Any]) -> "SampledModel[F]": ...

    def fit(
        self,
        trials: Any,
        *,
        seed: int | None = None,
        chains: int = 4,
        draws: int = 1000,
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
            draws: Kept draws for each chain.
            warmup: Iterations of tuning for each chain: 400, or 100 with `start`.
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
        warmup = whole_number("warmup", warmup, LEAST_WARMUP)
        settings = Settings(
            chains,
            draws,
            warmup,
            thin,
            target_accept,
            max_tree_depth,
            usable_cores(cores),
            progress,
        )
        if (
            start is not None
            and getattr(getattr(start, "model", None), "family", None) != self.family
        ):
            raise InputError(
                f"start is a {type(start).__name__}. Give an earlier fit of a {type(self).__name__}."
            )
        trials = usable_trials(trials)
        study = self.study(trials)
        program, rng = study.program(engine), np.random.default_rng(seed)
        inits = study.inits(program, settings.chains, start, rng, settings.cores)
        states = [sampler.first_state(init, study.widths) for init in inits]
        run = sampler.run_chains(program, study.data, states, settings, rng)
        origins = settings.chains if start is None else start.info.get("independent_starts", 1)
        info = {
            "seed": seed,
            "engine": program.engine,
            "warmup": settings.warmup,
            "thin": run.thin,
            "target_accept": settings.target_accept,
            "max_tree_depth": settings.max_tree_depth,
            "independent_starts": min(origins, settings.chains),
            "warm_start": start is not None,
            "versions": package_versions(),
            "seconds": time.perf_counter() - began,
        }
        posterior = study.aligned(study.posterior(run.variables))
        return self._finished(trials, posterior, run.statistics, run, info, check)

    def extend(
        self,
        fit: F,
        draws: int = 1000,
        *,
        cores: int | None = None,
        progress: bool | None = None,
        check: bool = True,
    ) -> F:
        """What `fit.extend` does."""
        if "sampler" not in fit.idata:
            raise InputError("These draws did not come from chains, so they cannot be extended.")
        began, info, sizes = time.perf_counter(), fit.info, fit.posterior.sizes
        settings = Settings(
            sizes["chain"],
            draws,
            0,
            info["thin"],
            info["target_accept"],
            info["max_tree_depth"],
            usable_cores(cores),
            progress,
        )
        study = self.study(fit.trials)
        states = sampler.states_from_dataset(fit.idata["sampler"].to_dataset())
        rng = np.random.default_rng([info["seed"], sizes["draw"]])
        run = sampler.run_chains(study.program(info["engine"]), study.data, states, settings, rng)
        posterior, statistics = (
            xr.concat([fit.idata[name].to_dataset().drop_vars(["chain", "draw"]), new], "draw")
            for name, new in (
                ("posterior", study.posterior(run.variables)),
                ("sample_stats", run.statistics),
            )
        )
        info = info | {"seconds": info["seconds"] + time.perf_counter() - began}
        return self._finished(fit.trials, study.aligned(posterior), statistics, run, info, check)

    def _finished(
        self,
        trials: Trials,
        posterior: xr.Dataset,
        statistics: xr.Dataset,
        run: sampler.Chains,
        info: dict[str, Any],
        check: bool,
    ) -> F:
        run.variables.clear()
        idata = to_idata(
            posterior=posterior,
            sample_stats=statistics,
            sampler=sampler.states_to_dataset(run.states),
        )
        fit = self.fit_class(self, trials, idata, info)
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

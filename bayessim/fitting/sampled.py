"""Fitting and extending, for any model that has a Stan program."""

import os
import platform
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from importlib.metadata import version
from typing import Any, ClassVar

import numpy as np

from bayessim.arguments import whole_number
from bayessim.backend.build import Program, build
from bayessim.backend.run import versions
from bayessim.backend.source import Engine
from bayessim.backend.stopping import stoppable
from bayessim.errors import InputError
from bayessim.fitting import defaults
from bayessim.fitting.estimate import Estimate
from bayessim.fitting.fit import Fit
from bayessim.fitting.rounds import Rounds, Search, draws_of, states_of
from bayessim.fitting.specification import Specification
from bayessim.inference.capacity import check_capacity
from bayessim.inference.chains import planned_gradients
from bayessim.inference.checkpoint import Checkpoint
from bayessim.inference.progress import Progress
from bayessim.inference.settings import LEAST_WARMUP, Sampler, Settings, usable_cores
from bayessim.judgments.any_kind import read_design, read_study
from bayessim.judgments.mixed import Design, Mixed, Study

OTHER_PRIORS = (
    "The fit that was extended had other priors than this version gives its model, so its draws "
    "were replaced by as many new ones."
)


class SampledModel[F: Fit, S: Specification](ABC):
    """A model that is sampled by Stan. Subclasses say what; this class knows how."""

    family: ClassVar[str]  # names the subclass in a saved fit
    fit_class: type[F]

    @abstractmethod
    def specify(self, trials: Design, sizes: Mapping[Any, int] | None = None) -> S:
        """The model's parts for these trials. `sizes` are a posterior's, where some are open."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """The settings as JSON types, with the `family`."""

    @classmethod
    @abstractmethod
    def from_dict(cls, saved: dict[str, Any]) -> "SampledModel[F, S]": ...

    @property
    def places_unjudged(self) -> bool:
        """Whether its fits can predict stimuli that their trials do not show."""
        return False

    def describe_priors(self, trials: Any) -> dict[str, str]:
        """Each prior and fixed value that a fit of these trials uses, in words."""
        return self.specify(read_design(trials)).priors()

    def stan_program(self, trials: Any, engine: Engine = "stan") -> str:
        """The whole Stan program for these trials. That of the "tuned" engine calls C++."""
        return self.specify(read_design(trials)).source.text(engine)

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
            trials: `Trials`, ratings, arrangements, sorts or a matrix; a file or table of them; or
                a list of any of these, which then share one space.
            seed: The same seed gives the same draws on one kind of machine.
            sampler: "nuts" is Stan's exact sampler. "langevin" is many times faster, and has a
                small bias that the verdict tests. "auto" takes NUTS for studies so small that it
                needs only seconds.
            chains: Each searches for a start of its own.
            draws: Kept draws for each chain. By default 800 for NUTS and 400 otherwise, and if the
                verdict then asks for more or for smaller steps, the fit follows that and says so.
            warmup: Iterations of tuning for each chain: 300, or 100 with `start`; half as many for
                the Langevin sampler. Very large studies, and small ones of several people's
                ratings, sorts or boards, get two or three times as many.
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
        usual_warmup = defaults.COLD_WARMUP if start is None else defaults.WARM_WARMUP
        asked = Settings(
            sampler=sampler,
            chains=chains,
            draws=defaults.FIRST_DRAWS if draws is None else draws,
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
        model = self.specify(trials)
        with Progress(progress) as bar:
            chosen = replace(asked, sampler=defaults.chosen_sampler(sampler, model, engine))
            settings = defaults.with_lengths(chosen, model, draws, warmup)
            check_capacity(model.n_values, settings)
            program = self._program(model, engine)

            def identity() -> list[Any]:
                last = start.posterior.isel(draw=-1).values() if start else []
                software = program.executable.name, version("bayessim")
                options = vars(settings) | {"cores": None, "extends": check and draws is None}
                origin = [x.values.tolist() for x in last]
                return [self.to_dict(), trials.fingerprint, options, origin, software]

            kept = Checkpoint(checkpoint, identity, seed)
            rng = np.random.default_rng(kept.seed)
            search = 0 if start else self._search_gradients(model, chains)
            bar.plan(search + planned_gradients(settings))

            def sizes(own: np.random.Generator) -> dict[str, int]:
                return self._needed_sizes(model, start, Search(program, own, 1, bar))

            model = self._resized(model, kept.kept(rng, sizes, bar.tick))
            first_guess = planned_gradients(settings)
            settings = defaults.with_lengths(chosen, model, draws, warmup)
            check_capacity(model.n_values, settings)
            bar.plan(planned_gradients(settings) - first_guess)

            origins = chains if start is None else start.info.get("independent_starts", 1)
            info: dict[str, Any] = {
                "seed": kept.seed,
                "sampler": settings.sampler,
                "engine": program.engine,
                "independent_starts": min(origins, settings.chains),
                "warm_start": start is not None,
                "remedies": [],
                "prior_texts": model.priors(),
                "versions": package_versions(),
            }
            rounds = Rounds(partial(self.fit_class, self, trials), model, program, rng, bar, kept)
            find = partial(self._inits, model, settings.chains, start)
            states = rounds.starts(find, search, settings.cores)
            fit = rounds.run(states, settings, info, remedies=check and draws is None)
        return _finished(fit, time.perf_counter() - began, check)

    @stoppable()
    def extend(
        self,
        fit: F,
        draws: int = defaults.FIRST_DRAWS,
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
        model = self.specify(fit.trials, sizes)
        check_capacity(model.n_values, settings, sizes["draw"])
        program = self._program(model, info["engine"])
        rng = np.random.default_rng([info["seed"], sizes["draw"]])
        with Progress(progress) as bar:
            make_fit = partial(self.fit_class, self, fit.trials)
            rounds = Rounds(make_fit, model, program, rng, bar, Checkpoint())
            if "sampler" in info:
                states = states_of(fit)
            else:  # saved under other Stan parameters, so the chains resume from their last draws
                find = partial(self._inits, model, settings.chains, fit)
                states = rounds.starts(find, 0, settings.cores)
                settings = replace(settings, warmup=max(info["warmup"], defaults.WARM_WARMUP))
            info, earlier = info | {"sampler": settings.sampler}, draws_of(fit)
            if "sampler" not in fit.info and info["prior_texts"] != model.priors():
                notes = [*info["remedies"], OTHER_PRIORS]
                info, earlier = info | {"prior_texts": model.priors(), "remedies": notes}, {}
                settings = replace(settings, draws=sizes["draw"] + draws)
            bar.plan(planned_gradients(settings))
            longer = rounds.run(states, settings, info, earlier)
        return _finished(longer, info.get("seconds", 0) + time.perf_counter() - began, check)

    def _program(self, specification: S, engine: Engine) -> Program:
        return build(specification.source, engine)

    def _needed_sizes(
        self, specification: S, start: Estimate | None, search: Search
    ) -> dict[str, int]:
        """The sizes that the data call for, of those that the model leaves open."""
        return {}

    def _resized(self, specification: S, sizes: Mapping[Any, int]) -> S:
        return specification

    def _search_gradients(self, specification: S, chains: int) -> float:
        """About how many gradients `_inits` takes without a start."""
        return 0

    @abstractmethod
    def _inits(
        self, specification: S, chains: int, start: Estimate | None, search: Search
    ) -> list[dict[str, Any]]:
        """A separate start for each chain, with every parameter that is not empty."""


def _finished[F: Fit](fit: F, seconds: float, check: bool) -> F:
    fit.info["seconds"] = seconds
    if check:
        fit.warn()
    return fit


def usable_trials(source: Any) -> Study:
    trials = read_study(source)
    if not len(trials):
        raise InputError(f"There are no {trials.UNIT}s to fit. Check the subset that you took.")
    # A subset can fall apart although the table that was read did not, and so can a mix.
    if trials is source or isinstance(trials, Mixed):
        trials.warn_if_disconnected()
    return trials


def package_versions() -> dict[str, str]:
    return _python_versions() | versions()


@cache
def _python_versions() -> dict[str, str]:
    packages = {name: version(name) for name in ("bayessim", "arviz", "numpy", "xarray")}
    return packages | {"python": platform.python_version()}

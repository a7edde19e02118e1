"""Fitting and extending, for any model that has a Stan program."""

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd

from bayessim.arguments import whole_number
from bayessim.backend.build import Program, build
from bayessim.backend.source import Engine
from bayessim.backend.stopping import stoppable
from bayessim.errors import InputError
from bayessim.fitting import defaults, extension
from bayessim.fitting.estimate import Estimate
from bayessim.fitting.exclusion import Without, reasons_of, without_people
from bayessim.fitting.fit import Fit
from bayessim.fitting.named_priors import Priors, prior_table, with_priors
from bayessim.fitting.rounds import Rounds, Search
from bayessim.fitting.settings import Settings
from bayessim.fitting.specification import Specification
from bayessim.fitting.versions import package_versions
from bayessim.inference.capacity import check_capacity
from bayessim.inference.chains import planned_gradients
from bayessim.inference.checkpoint import Checkpoint
from bayessim.inference.progress import Progress
from bayessim.inference.sampler import Run
from bayessim.inference.settings import EXACT, LEAST_WARMUP, sampler_named, usable_cores
from bayessim.judgments.any_kind import read_design, read_study
from bayessim.judgments.base.observations import Observations
from bayessim.judgments.mixed import Design, Mixed, Study
from bayessim.similarity.priors import Prior


class SampledModel[F: Fit, S: Specification](ABC):
    """A model that is sampled by Stan. Subclasses say what; this class knows how."""

    family: ClassVar[str]  # names the subclass in a saved fit
    fit_class: type[F]
    priors: Priors | None

    @abstractmethod
    def resolve(self, trials: Design) -> Settings:
        """The concrete settings for these trials."""

    @abstractmethod
    def specify(self, trials: Design, settings: Settings | None = None) -> S:
        """The model's parts for these trials; by default under today's settings."""

    @abstractmethod
    def with_priors(self, priors: Mapping[str, Prior]) -> Self:
        """The same model with this as its option `priors`."""

    def with_named_priors(self, trials: Design, settings: Settings) -> Settings:
        """The last step of `resolve`: the other settings decide which priors there are."""
        return with_priors(settings, self.specify(trials, settings).named_priors, self.priors)

    def resized(self, settings: Settings, sizes: Mapping[Any, int]) -> Settings:
        """With the sizes of a posterior, where the model leaves some open."""
        return settings

    def only_for(self, trials: Design) -> Self:
        """Without what its tables say of people who are not in these trials."""
        return self

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """The options as JSON types, with the `family`."""

    @classmethod
    @abstractmethod
    def from_dict(cls, saved: dict[str, Any]) -> "SampledModel[F, S]": ...

    @property
    def places_unjudged(self) -> bool:
        """Whether its fits can predict stimuli that their trials do not show."""
        return False

    def settings(self, trials: Any) -> pd.DataFrame:
        """The `value` that every setting takes for these trials, with the `reason` for it."""
        model = self.specify(read_design(trials))
        if not isinstance(model.trials, Observations | Mixed):  # the sampler goes by the answers
            return model.settings.table()
        return (
            model.settings | {"sampler": defaults.sampler_setting("auto", model, "tuned")}
        ).table()

    def list_priors(self, trials: Any) -> pd.DataFrame:
        """Each `prior` of a fit of these trials, by its name in `priors=`, and what it is `of`."""
        return prior_table(self.specify(read_design(trials)).named_priors)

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
        without: Without | None = None,
        seed: int | None = None,
        sampler: Literal["auto", "nuts", "langevin"] = "auto",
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
            without: Participants to leave out: their labels, or a dict that gives each a reason.
                The fit records them, and the report's methods say who and why.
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
        asked = Run(
            sampler=EXACT if sampler == "auto" else sampler_named(sampler),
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
        source, reasons = trials, reasons_of(without)
        everybody = read_study(source)
        trials = usable_trials(without_people(everybody, reasons))
        model = self.specify(trials)
        with Progress(progress) as bar:
            if everybody is not source:  # nobody has seen yet how the files were read
                bar.note(str(everybody))
            method = defaults.sampler_setting(sampler, model, engine)
            chosen = replace(asked, sampler=sampler_named(str(method.value)))
            run = defaults.with_lengths(chosen, model, draws, warmup)
            check_capacity(model.n_values, run)
            program = self._program(model, engine)

            def identity() -> list[Any]:
                last = start.posterior.isel(draw=-1).values() if start else []
                software = program.executable.name, version("bayessim")
                options = vars(run) | {"cores": None, "extends": check and draws is None}
                origin = [x.values.tolist() for x in last]
                return [self.to_dict(), trials.fingerprint, options, origin, software]

            kept = Checkpoint(checkpoint, identity, seed)
            rng = np.random.default_rng(kept.seed)
            search = 0 if start else self._search_gradients(model, chains)
            bar.plan(search + planned_gradients(run))

            def sizes(own: np.random.Generator) -> dict[str, int]:
                return self._needed_sizes(model, start, Search(program, own, 1, bar))

            settings = self.resized(model.settings, kept.kept(rng, sizes, bar.tick))
            model = model if settings == model.settings else self.specify(trials, settings)
            first_guess = planned_gradients(run)
            run = defaults.with_lengths(chosen, model, draws, warmup)
            check_capacity(model.n_values, run)
            bar.plan(planned_gradients(run) - first_guess)

            origins = chains if start is None else start.info.get("independent_starts", 1)
            info: dict[str, Any] = {
                "seed": kept.seed,
                "sampler": run.sampler.NAME,
                "engine": program.engine,
                "independent_starts": min(origins, run.chains),
                "warm_start": start is not None,
                "remedies": [],
                "without": reasons,
                "prior_texts": model.priors(),
                "program": model.source.digest(),
                "versions": package_versions(program),
            }
            make_fit = partial(
                self.fit_class, self, trials, settings=settings | {"sampler": method}
            )
            rounds = Rounds(make_fit, model, program, rng, bar, kept)
            find = partial(self._inits, model, run.chains, start)
            states = rounds.starts(find, search, run.cores)
            fit = rounds.run(states, run, info, remedies=check and draws is None)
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
        began = time.perf_counter()
        method = {k: x for k, x in fit.specification.settings.entries.items() if k == "sampler"}
        settings = self.resized(self.resolve(fit.trials), fit.posterior.sizes) | method
        model = self.specify(fit.trials, settings)
        run = extension.planned_run(fit, model, draws, usable_cores(cores))
        program = self._program(model, fit.info["engine"])
        rng = np.random.default_rng([fit.info["seed"], fit.posterior.sizes["draw"]])
        with Progress(progress) as bar:
            make_fit = partial(self.fit_class, self, fit.trials, settings=settings)
            rounds = Rounds(make_fit, model, program, rng, bar, Checkpoint())
            find = partial(self._inits, model, run.chains, fit)
            longer = extension.extended(fit, rounds, run, find)
        return _finished(longer, fit.info["seconds"] + time.perf_counter() - began, check)

    def _program(self, specification: S, engine: Engine) -> Program:
        return build(specification.source, engine)

    def _needed_sizes(
        self, specification: S, start: Estimate | None, search: Search
    ) -> dict[str, int]:
        """The sizes that the data call for, of those that the model leaves open."""
        return {}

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
    trials.warn_if_disconnected()
    return trials

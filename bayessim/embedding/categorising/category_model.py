"""The cut posterior of a category model: its chains visit one draw of the space after another."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import logsumexp, softmax

from bayessim.arguments import usable_seed, whole_number
from bayessim.backend.build import build
from bayessim.backend.run import ChainState, runner
from bayessim.backend.stopping import stoppable
from bayessim.embedding.categorising.given_space import CategoryPredictor, CategorySpecification
from bayessim.embedding.categorising.whitening import MEANS, Frame, FramedLangevin
from bayessim.embedding.results.task_results import with_steps
from bayessim.errors import InputError
from bayessim.fitting.fit import Fit
from bayessim.fitting.lapses import unnamed_settings
from bayessim.fitting.named_priors import Priors, with_priors
from bayessim.fitting.part import Start
from bayessim.fitting.rounds import to_idata
from bayessim.fitting.settings import Setting, Settings
from bayessim.fitting.versions import package_versions
from bayessim.inference import chains
from bayessim.inference.checkpoint import Checkpoint
from bayessim.inference.progress import Progress
from bayessim.inference.sampler import Run
from bayessim.inference.settings import FAST, usable_cores
from bayessim.likelihoods.category_options import CategoryOptions
from bayessim.likelihoods.category_task import CategoryTask
from bayessim.likelihoods.guessing import guessing_setting
from bayessim.posterior import loo
from bayessim.posterior.diagnosis import Quantities, diagnose, stricter_acceptance
from bayessim.posterior.monte_carlo import error_of_sum
from bayessim.posterior.verdict import Problem, Verdict
from bayessim.similarity.priors import Prior

CHAINS, WARMUP, DRAWS = 4, 100, 400
# For each draw of the space and each chain. The verdict asks that a chain forget its past within
# about four draws, so that it has settled in the new space before any is kept.
SETTLING, KEPT = 4, 4
MOST_THIN = 4  # unasked
UNSOUND_SPACE = Problem(
    "space", "The fit of the space did NOT converge.", "follow that fit's verdict first."
)


class CategoryFit(Fit):
    """What `fit.categorise` returns. Its `stimuli` are all those of the space."""

    specification: CategorySpecification
    predictor_class = CategoryPredictor

    def parameters(self, probability: float = 0.9) -> pd.DataFrame:
        """As for any fit, with each response's bias and each axis's weight, as factors."""
        return with_steps(super().parameters(probability), self, probability)

    def notes(self) -> list[str]:
        guessed = (x for part in self.specification.guessing for x in part.notes(self._sampled))
        return [*super().notes(), *guessed]

    def log_priors(self, other: Any = None) -> dict[str, xr.DataArray]:
        """None, since weights made of them would shift the draws of the space too."""
        return {}

    def spaces(self) -> xr.Dataset:
        """The draws of the space that the chains visited."""
        found = self.posterior[[name for name in ("z", "rho") if name in self.posterior]]
        each = found.sizes["draw"] // self.info["spaces"]
        return found.drop_vars(["chain", "draw"]).isel(chain=0, draw=slice(None, None, each))

    def _by_space(self, values: np.ndarray) -> np.ndarray:
        """From (chain, draw, ...) to (chain, space, draw, ...)."""
        return values.reshape(len(values), self.info["spaces"], -1, *values.shape[2:])

    @cached_property
    def _verdict(self) -> Verdict:
        """Of the chains within each space. How the spaces differ is the other fit's business."""

        def within(values: np.ndarray) -> np.ndarray:
            own = self._by_space(values)
            return (own - own.mean(axis=(0, 2), keepdims=True)).reshape(values.shape)

        tested = Quantities.of(self.specification.tested(self._view))
        statistics = self.idata["sample_stats"].to_dataset()
        total = statistics["total_log_likelihood"]
        verdict = diagnose(
            replace(tested, values=within(tested.values)),
            statistics.assign(total_log_likelihood=total.copy(data=within(total.values))),
            self.info,
            self.notes(),
            self.specification.advice,
            lambda: ((), ""),
            self.sampler.check,
        )
        return replace(
            verdict,
            evidence=verdict.evidence.replace("similarity ratios and ", ""),
            problems=verdict.problems + (UNSOUND_SPACE,) * (not self.info["space_converged"]),
        )

    @cached_property
    def _loo(self) -> tuple[Any, float]:
        """Leaving an answer out changes the parameters, but not the space. So only the scatter of
        its likelihood within each space counts against it."""
        whole = self._sampled.likelihood(self.trials)
        shares = np.zeros(self.info["spaces"])  # each space's in an answer's probability, summed

        def chunks() -> Iterator[tuple[np.ndarray, np.ndarray]]:
            count = whole.n_draws // self.info["spaces"]
            for rows, log_p in whole.chunks():
                own = self._by_space(log_p.T.reshape(whole.n_chains, -1, len(rows)))
                shares[:] += softmax(logsumexp(own, axis=(0, 2)), axis=0).sum(axis=1)
                scatter = (own - own.mean(axis=(0, 2), keepdims=True)).reshape(-1, len(rows)).T
                scatter *= np.sqrt(count / (count - 1))
                level = logsumexp(log_p, axis=1) - logsumexp(scatter, axis=1)
                yield rows, scatter + level[:, None]

        within = replace(whole, posterior=whole.posterior.drop_vars("z"), chunks=chunks)
        result, error = loo.psis_loo(within)
        return result, float(np.hypot(error, error_of_sum(shares, 1)))


@dataclass(frozen=True)
class CategoryModel:
    """`space` holds the settings that come from the space's fit, with the `axes` to weight."""

    options: CategoryOptions
    space: Settings
    lapse: bool | None = None
    guessing: bool | None = None
    priors: Priors | None = None
    family: ClassVar[str] = "categories"
    fit_class: ClassVar[type[CategoryFit]] = CategoryFit

    def __repr__(self) -> str:
        return f"The {self.options.model} model, over the draws of an earlier fit's space"

    def resolve(self, trials: Any) -> Settings:
        entries, unused = dict(self.space.entries), Setting(False, "it is for choices")
        entries |= self.options.settings(trials.KIND, trials, entries.pop("axes"))
        entries |= CategoryTask.resolve(trials.KIND, trials, self.lapse) | unnamed_settings(trials)
        entries |= {"guessing": guessing_setting(trials, self.guessing, self.lapse)}
        settings = Settings(entries | {"lapse": unused, "sharpness": unused})
        return with_priors(settings, self.specify(trials, settings).named_priors, self.priors)

    def resized(self, settings: Settings, sizes: Mapping[Any, int]) -> Settings:
        return settings

    def specify(self, trials: Any, settings: Settings | None = None) -> CategorySpecification:
        return CategorySpecification(trials, settings or self.resolve(trials))

    def with_priors(self, priors: Mapping[str, Prior]) -> Self:
        return replace(self, priors=Priors(priors))

    def only_for(self, trials: Any) -> Self:
        return self

    def to_dict(self) -> dict[str, Any]:
        parts = {"options": vars(self.options), "space": self.space.to_dict()}
        priors = self.priors and self.priors.to_dict()
        return vars(self) | parts | {"family": self.family, "priors": priors}

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        options, space = CategoryOptions(**saved["options"]), Settings.from_dict(saved["space"])
        priors = Priors.from_dict(saved["priors"]) or None
        return cls(options, space, saved["lapse"], saved["guessing"], priors)

    def fit(
        self,
        trials: Any,
        *,
        start: CategoryFit | None = None,
        seed: int | None = None,
        engine: str = "stan",
        **options: Any,
    ) -> CategoryFit:
        """A refit over the spaces of `start`. Its one program has no other `engine`."""
        if not isinstance(start, CategoryFit):
            raise InputError("This model needs a space. Use categorise(answers) of that one's fit.")
        info = start.info | {"seed": usable_seed(seed), "thin": 1, "remedies": []}
        info["target_accept"] = options.pop("target_accept", info["target_accept"])
        return self.over(start.spaces(), self.specify(trials), info, **options)

    def extend(self, fit: CategoryFit, draws: int, **options: Any) -> CategoryFit:
        """The chains run again, and stay that much longer in the same spaces."""
        info = fit.info | {"draws": fit.posterior.sizes["draw"] + whole_number("draws", draws, 1)}
        return self.over(fit.spaces(), fit.specification, info, **options)

    @stoppable()
    def over(
        self,
        spaces: xr.Dataset,
        model: CategorySpecification,
        info: dict[str, Any],
        cores: int | None = None,
        progress: bool | None = None,
        check: bool = True,
    ) -> CategoryFit:
        """`info` has `seed`, `draws`, `thin`, `target_accept`, `without` and `space_converged`."""
        began, info = time.perf_counter(), {"remedies": []} | info
        with Progress(progress) as bar:
            fit = self._sampled(model, spaces, info, usable_cores(cores), bar)
            while check and info["draws"] is None and info["thin"] < MOST_THIN:
                kinds = {problem.kind for problem in fit.diagnose().problems} - {"space"}
                if not kinds:
                    break
                note = "The chains moved too slowly, so they ran again for twice as long."
                if kinds & {"bias", "divergences"}:
                    note = "The steps were too long, so the chains ran again with smaller ones."
                    info["target_accept"] = stricter_acceptance(info["target_accept"])
                info |= {"thin": 2 * info["thin"], "remedies": [*info["remedies"], note]}
                fit = self._sampled(model, spaces, info, usable_cores(cores), bar)
        fit.info["seconds"] = time.perf_counter() - began
        if check:
            fit.warn()
        return fit

    def _sampled(
        self,
        model: CategorySpecification,
        spaces: xr.Dataset,
        info: dict[str, Any],
        cores: int,
        bar: Progress,
    ) -> CategoryFit:
        program, rng = build(model.source, "stan"), np.random.default_rng(info["seed"])
        data, count = model.data_for(tuple(spaces["stimulus"].values)), spaces.sizes["draw"]
        warmup, kept = WARMUP * info["thin"], max(KEPT, -(-(info["draws"] or DRAWS) // count))
        run = Run(
            FAST, CHAINS, SETTLING + kept, warmup, info["thin"], info["target_accept"], 1, cores
        )
        bar.plan(chains.planned_gradients(replace(run, draws=run.draws * count)))
        top: Any = model.init(Start())
        states: list[ChainState] = []
        rho = np.broadcast_to(spaces.get("rho", model.settings["rho"]), count)
        seconds, drawn = 1e-9 * model.task.nanoseconds, []
        for z, power in zip(spaces["z"].values, rho, strict=True):
            own = data | {"z_raw": z, "rho": float(power)}
            with runner(program, own) as stan, stan.worker() as worker:
                frame, top = Frame.found(worker, top)
            states = states or [
                chains.first_state(frame.offsets(init), model.widths | {MEANS: 1.0})
                for init in model.random_inits(CHAINS, rng)
            ]
            run = replace(run, sampler=FramedLangevin(frame))
            drawn.append(
                chains.run_chains(program, own, seconds, states, run, rng, bar, Checkpoint())
            )
            states, run = drawn[-1].states, replace(run, warmup=0)
        variables = {
            name: np.hstack([x.variables[name][:, SETTLING:] for x in drawn])
            for name in drawn[0].variables
        }
        statistics = xr.concat(
            [x.statistics.isel(draw=slice(SETTLING, None)) for x in drawn], "draw"
        )
        info = info | {
            "sampler": FAST.NAME,
            "engine": program.engine,
            "spaces": count,
            "warmup": warmup,
            "independent_starts": CHAINS,
            "warm_start": False,
            "prior_texts": model.priors(),
            "program": model.source.digest(),
            "versions": package_versions(program),
        }
        idata = to_idata(posterior=model.placed(variables, spaces), sample_stats=statistics)
        fitted: Any = self
        return CategoryFit(fitted, model.trials, idata, info, model.settings)

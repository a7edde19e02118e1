"""The cut posterior of a category model: its chains visit one draw of the space after another."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import logsumexp

from bayessim.backend.build import build
from bayessim.backend.stopping import stoppable
from bayessim.embedding.categorising.given_space import CategoryPredictor, CategorySpecification
from bayessim.embedding.results.task_results import with_steps
from bayessim.fitting.fit import Fit
from bayessim.fitting.part import Start
from bayessim.fitting.rounds import to_idata
from bayessim.fitting.settings import Settings
from bayessim.fitting.versions import package_versions
from bayessim.inference import chains
from bayessim.inference.checkpoint import Checkpoint
from bayessim.inference.progress import Progress
from bayessim.inference.sampler import Run
from bayessim.inference.settings import FAST, usable_cores
from bayessim.likelihoods.category_options import CategoryOptions
from bayessim.posterior import loo
from bayessim.posterior.diagnosis import Quantities, diagnose
from bayessim.posterior.verdict import Problem, Verdict

CHAINS, WARMUP = 4, 100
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

        def chunks() -> Iterator[tuple[np.ndarray, np.ndarray]]:
            count = whole.n_draws // self.info["spaces"]
            for rows, log_p in whole.chunks():
                own = self._by_space(log_p.T.reshape(whole.n_chains, -1, len(rows)))
                scatter = (own - own.mean(axis=(0, 2), keepdims=True)).reshape(-1, len(rows)).T
                scatter *= np.sqrt(count / (count - 1))
                level = logsumexp(log_p, axis=1) - logsumexp(scatter, axis=1)
                yield rows, scatter + level[:, None]

        return loo.psis_loo(replace(whole, posterior=whole.posterior.drop_vars("z"), chunks=chunks))


@dataclass(frozen=True)
class CategoryModel:
    options: CategoryOptions
    family: ClassVar[str] = "categories"
    fit_class: ClassVar[type[CategoryFit]] = CategoryFit

    def __repr__(self) -> str:
        return f"The {self.options.model} model, over the draws of an earlier fit's space"

    def specify(self, trials: Any, settings: Settings) -> CategorySpecification:
        return CategorySpecification(trials, settings)

    def only_for(self, trials: Any) -> Self:
        return self

    def to_dict(self) -> dict[str, Any]:
        return {"family": self.family, "options": vars(self.options)}

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        return cls(CategoryOptions(**saved["options"]))

    def extend(self, fit: CategoryFit, draws: int, **options: Any) -> CategoryFit:
        """The chains run again for that much longer, and keep their draws further apart."""
        spaces = fit.posterior[[name for name in ("z", "rho") if name in fit.posterior]]
        spaces = spaces.drop_vars(["chain", "draw"]).isel(chain=0, draw=slice(None, None, KEPT))
        thin = int(np.ceil(fit.info["thin"] * (1 + draws / fit.posterior.sizes["draw"])))
        return self.fit(fit.specification, spaces, fit.info | {"thin": thin}, **options)

    @stoppable()
    def fit(
        self,
        model: CategorySpecification,
        spaces: xr.Dataset,
        info: dict[str, Any],
        cores: int | None = None,
        progress: bool | None = None,
        check: bool = True,
    ) -> CategoryFit:
        """`info` has the `seed`, `thin`, `target_accept` and `space_converged`."""
        began, info = time.perf_counter(), {"remedies": []} | info
        with Progress(progress) as bar:
            fit = self._sampled(model, spaces, info, usable_cores(cores), bar)
            while check and info["thin"] < MOST_THIN:
                kinds = {problem.kind for problem in fit.diagnose().problems} - {"space"}
                if not kinds:
                    break
                note = "The chains moved too slowly, so they ran again for twice as long."
                if kinds & {"bias", "divergences"}:
                    note = "The steps were too long, so the chains ran again with smaller ones."
                    info["target_accept"] = 1 - (1 - info["target_accept"]) / 4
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
        warmup = WARMUP * info["thin"]
        run = Run(
            FAST, CHAINS, SETTLING + KEPT, warmup, info["thin"], info["target_accept"], 1, cores
        )
        bar.plan(chains.planned_gradients(replace(run, draws=run.draws * count)))
        states = [chains.first_state(model.init(Start()), model.widths)] * CHAINS
        rho = np.broadcast_to(spaces.get("rho", model.settings["rho"]), count)
        seconds, drawn = 1e-9 * model.task.nanoseconds, []
        for z, power in zip(spaces["z"].values, rho, strict=True):
            own = data | {"z_raw": z, "rho": float(power)}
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

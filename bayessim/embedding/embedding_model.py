"""The embedding model."""

from dataclasses import dataclass, fields
from typing import Any, Literal

import numpy as np
import xarray as xr

from bayessim.arguments import is_number, usable_seed, whole_number
from bayessim.backend.build import Engine
from bayessim.backend.stopping import stoppable
from bayessim.embedding import point, variables
from bayessim.embedding.embedding_predictor import EmbeddingPredictor
from bayessim.embedding.results import EmbeddingFit, PointEstimate, PriorDraws
from bayessim.embedding.study import EmbeddingStudy
from bayessim.errors import InputError
from bayessim.inference.settings import usable_cores
from bayessim.model.rounds import to_idata
from bayessim.model.sampled import SampledModel, package_versions, usable_trials
from bayessim.similarity.kernel_storage import kernel_from_dict, kernel_to_dict
from bayessim.similarity.kernels import Kernel, StudentT, as_kernel
from bayessim.trials import MAX_DIMENSIONS, Displays, read_displays

SMOOTHING = 0.1


@dataclass(frozen=True, repr=False, init=False)
class Model(SampledModel[EmbeddingFit]):
    """Stimuli are points, and similarity falls with the distance between them.

    `Model(dimensions=3, lapse=False, smoothing=0, sensitivity=False)` is the paper's likelihood.

    Args:
        kernel: "exponential", "student_t", "heavy_tailed", or a kernel object.
        dimensions: A number, or "auto" for spare dimensions that shrink unless the data use them.
        attention: Weights on the dimensions for each "group", for each "participant", or None.
        lapse: A rate of random answers for each participant. By default on if any are named.
        sharpness: An exponent on similarity for each participant, so that some choose more
            decisively than others. It goes with lapses: `lapse=False` turns it off too.
        sensitivity: A factor on distances for each group. By default on unless attention is None.
        smoothing: Rounds the kernel's cusp by using sqrt(d**2 + smoothing**2), in the kernel's
            unit of length. By default 0.1; 0 for the Student-t kernel, which has no cusp.
        max_dimensions: How many dimensions "auto" may use. By default 8 to 32, by the data's size,
            and up to 64 where the data fill those.
    """

    kernel: Kernel
    dimensions: int | Literal["auto"]
    attention: Literal["group", "participant"] | None
    lapse: bool | None
    sharpness: bool
    sensitivity: bool | None
    smoothing: float
    max_dimensions: int | None

    family = "embedding"
    fit_class = EmbeddingFit

    def __init__(
        self,
        kernel: str | Kernel = "exponential",
        dimensions: int | Literal["auto"] = "auto",
        *,
        attention: Literal["group", "participant"] | None = "group",
        lapse: bool | None = None,
        sharpness: bool | None = None,
        sensitivity: bool | None = None,
        smoothing: float | None = None,
        max_dimensions: int | None = None,
    ) -> None:
        kernel = as_kernel(kernel)
        if dimensions != "auto":
            dimensions = whole_number("dimensions, if not 'auto',", dimensions, 1, MAX_DIMENSIONS)
        if max_dimensions is not None:
            max_dimensions = whole_number("max_dimensions", max_dimensions, 1, MAX_DIMENSIONS)
            if dimensions != "auto":
                raise InputError(
                    "max_dimensions goes with dimensions='auto'. Give one or the other."
                )
        if attention not in ("group", "participant", None):
            raise InputError(
                f"attention={attention!r} is unknown. Use 'group', 'participant' or None."
            )
        for name, value in (
            ("lapse", lapse),
            ("sharpness", sharpness),
            ("sensitivity", sensitivity),
        ):
            if value is not None and not isinstance(value, bool):
                raise InputError(f"{name} is {value!r}. Give True or False.")
        if sharpness and lapse is False:
            raise InputError("sharpness=True needs lapses. Leave out lapse=False.")
        sharpness = lapse is not False and sharpness is not False
        if smoothing is None:
            smoothing = 0.0 if isinstance(kernel, StudentT) else SMOOTHING
        if not is_number(smoothing) or smoothing < 0:
            raise InputError(f"smoothing is {smoothing!r}. Give a number of at least 0.")
        given = (
            kernel,
            dimensions,
            attention,
            lapse,
            sharpness,
            sensitivity,
            float(smoothing),
            max_dimensions,
        )
        for item, setting in zip(fields(self), given, strict=True):
            object.__setattr__(self, item.name, setting)

    def __repr__(self) -> str:
        shown = {item.name: getattr(self, item.name) for item in fields(self)}
        listed = (f"{k}={v!r}" for k, v in shown.items() if v is not None or k == "attention")
        return f"Model({', '.join(listed)})"

    @stoppable()
    def point_estimate(
        self,
        trials: Any,
        *,
        priors: bool = True,
        starts: int = 4,
        seed: int | None = None,
        engine: Engine = "tuned",
        cores: int | None = None,
    ) -> PointEstimate:
        """The best of several optimisations: quick, and without any uncertainty.

        With `priors=False` this maximises the likelihood alone, the paper's eq. 9.
        """
        seed, starts, cores = (
            usable_seed(seed),
            whole_number("starts", starts, 1),
            usable_cores(cores),
        )
        if not priors and self.dimensions == "auto":
            raise InputError(
                "Without priors nothing shrinks spare dimensions. Give a number of dimensions."
            )
        trials = usable_trials(trials)
        study = self.study(trials)
        program = study.program(engine)
        best = point.optimum(study, program, priors, starts, np.random.default_rng(seed), cores)
        info = {"seed": seed, "engine": program.engine, "priors": bool(priors), "starts": starts}
        idata = to_idata(posterior=study.aligned(study.posterior(best)))
        return PointEstimate(self, trials, idata, info | {"versions": package_versions()})

    def prior(self, displays: Any, *, draws: int = 200, seed: int | None = None) -> PriorDraws:
        """Draws from the prior, for the stimuli, participants and groups of these displays.

        Any answers are ignored. `.simulate()` on the result is a prior predictive simulation.
        """
        seed, draws = usable_seed(seed), whole_number("draws", draws, 1)
        study = self.study(read_displays(displays))
        drawn = variables.prior_variables(study, draws, np.random.default_rng(seed))
        idata = to_idata(posterior=study.aligned(study.posterior(drawn)))
        return PriorDraws(self, study.trials, idata, {"seed": seed})

    def describe_priors(self, trials: Any) -> dict[str, str]:
        """Each prior and fixed value that a fit of these trials uses, in words."""
        return self.study(read_displays(trials)).describe_priors()

    def study(self, trials: Displays) -> EmbeddingStudy:
        return EmbeddingStudy(self, trials)

    def predictor(self, posterior: xr.Dataset) -> EmbeddingPredictor:
        return EmbeddingPredictor(posterior, self)

    def to_dict(self) -> dict[str, Any]:
        settings = {item.name: getattr(self, item.name) for item in fields(self)}
        return settings | {"family": self.family, "kernel": kernel_to_dict(self.kernel)}

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Model":
        settings = {item.name: saved[item.name] for item in fields(cls)}
        settings["kernel"] = kernel_from_dict(saved["kernel"])
        return cls(**settings)

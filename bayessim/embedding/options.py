"""The settings of an embedding model, checked. `Model` explains them."""

from dataclasses import dataclass, fields
from typing import Literal

import numpy as np

from bayessim.arguments import check_switches, is_number, whole_number
from bayessim.attributes import TableOfAttributes
from bayessim.embedding.parts.covariate_table import CovariateTable
from bayessim.embedding.parts.feature_tables import Features, FeatureTables
from bayessim.errors import InputError
from bayessim.fitting.lapses import has_sharpness
from bayessim.judgments import Arrangements
from bayessim.judgments.mixed import Design, spans
from bayessim.similarity.kernels import Kernel, StudentT, as_kernel
from bayessim.trials import MAX_DIMENSIONS

SMOOTHING = 0.1


@dataclass(frozen=True, repr=False, init=False)
class EmbeddingOptions:
    kernel: Kernel
    dimensions: int | Literal["auto"]
    attention: Literal["auto", "group", "participant"] | None
    lapse: bool | None
    sharpness: bool
    sensitivity: bool | None
    smoothing: float
    max_dimensions: int | None
    covariates: CovariateTable | None
    bias: bool
    features: FeatureTables | None

    def __init__(
        self,
        kernel: str | Kernel = "exponential",
        dimensions: int | Literal["auto"] = "auto",
        *,
        attention: Literal["auto", "group", "participant"] | None = "auto",
        lapse: bool | None = None,
        sharpness: bool | None = None,
        sensitivity: bool | None = None,
        smoothing: float | None = None,
        max_dimensions: int | None = None,
        covariates: TableOfAttributes | CovariateTable | None = None,
        bias: bool = False,
        features: Features | None = None,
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
        if attention not in ("auto", "group", "participant", None):
            raise InputError(
                f"attention={attention!r} is unknown. Use 'auto', 'group', 'participant' or None."
            )
        check_switches(sensitivity=sensitivity, bias=bias)
        sharpness = has_sharpness(lapse, sharpness)
        if covariates is not None and (attention in ("group", None) or sensitivity is False):
            raise InputError(
                "Covariates act on each participant's attention and sensitivity. Leave out "
                "attention= and sensitivity=False."
            )
        if smoothing is None:
            smoothing = 0.0 if isinstance(kernel, StudentT) else SMOOTHING
        if not is_number(smoothing) or smoothing < 0:
            raise InputError(f"smoothing is {smoothing!r}. Give a number of at least 0.")
        settings = {
            "kernel": kernel,
            "dimensions": dimensions,
            "attention": attention,
            "lapse": lapse,
            "sharpness": sharpness,
            "sensitivity": sensitivity,
            "smoothing": float(smoothing),
            "max_dimensions": max_dimensions,
            "covariates": None if covariates is None else CovariateTable.read(covariates),
            "bias": bool(bias),
            "features": None if features is None else FeatureTables.read(features),
        }
        for name, setting in settings.items():
            object.__setattr__(self, name, setting)

    def by_individuals(self, trials: Design) -> np.ndarray:
        """For each observation, whether it is seen under its participant's own weights."""
        if self.attention != "auto" or self.covariates is not None:
            return np.full(len(trials), self.attention in ("auto", "participant"))
        # These three settings are documented as the paper's likelihood, which has no individuals.
        paper = self.lapse is False and self.sensitivity is False and not self.smoothing
        own = np.full(len(trials), not paper)
        # Each board is a view of its own, so it takes several to show its maker's weights. Those
        # are far more extreme than in other tasks, and so cannot share a population with them.
        for _, part, span in spans(trials):
            if isinstance(part, Arrangements):
                counts = np.unique(part.participant, return_counts=True)[1]
                own[span] &= part is trials and bool(np.median(counts) > 1)
        people = np.unique(trials.participant[own])
        return own & (len(people) > 1 and people[0] >= 0)

    def __repr__(self) -> str:
        shown = {item.name: getattr(self, item.name) for item in fields(self)}
        listed = (f"{k}={v!r}" for k, v in shown.items() if v is not None or k == "attention")
        return f"Model({', '.join(listed)})"

"""The options of an embedding model, checked. `Model` explains them."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Literal

from bayessim.arguments import check_switches, is_number, whole_number
from bayessim.attributes import TableOfAttributes
from bayessim.embedding.parts.covariate_table import CovariateTable
from bayessim.embedding.parts.feature_tables import Features, FeatureTables
from bayessim.errors import InputError
from bayessim.fitting.lapses import check_lapse_options
from bayessim.fitting.named_priors import Priors
from bayessim.likelihoods.category_options import CategoryOptions
from bayessim.similarity.kernels import Kernel, StudentT, as_kernel
from bayessim.similarity.priors import Prior
from bayessim.trials import MAX_DIMENSIONS

SMOOTHING = 0.1


def usual_smoothing(kernel: Kernel) -> float:
    """The Student-t kernel has no cusp."""
    return 0.0 if isinstance(kernel, StudentT) else SMOOTHING


@dataclass(frozen=True, repr=False, init=False)
class EmbeddingOptions:
    kernel: Kernel
    dimensions: int | Literal["auto"]
    attention: Literal["auto", "group", "participant"] | None
    places: Literal["auto", "group", "shared"]
    lapse: bool | None
    sharpness: bool | None
    guessing: bool | None
    sensitivity: bool | None
    smoothing: float
    max_dimensions: int | None
    covariates: CovariateTable | None
    bias: bool
    features: FeatureTables | None
    priors: Priors | None
    categories: CategoryOptions | None

    def __init__(
        self,
        kernel: str | Kernel = "exponential",
        dimensions: int | Literal["auto"] = "auto",
        *,
        attention: Literal["auto", "group", "participant"] | None = "auto",
        places: Literal["auto", "group", "shared"] = "auto",
        lapse: bool | None = None,
        sharpness: bool | None = None,
        guessing: bool | None = None,
        sensitivity: bool | None = None,
        smoothing: float | None = None,
        max_dimensions: int | None = None,
        covariates: TableOfAttributes | CovariateTable | None = None,
        bias: bool = False,
        features: Features | None = None,
        priors: Mapping[str, Prior] | None = None,
        categories: str | Mapping[str, Any] | CategoryOptions | None = None,
    ) -> None:
        kernel, priors = as_kernel(kernel), Priors.checked(priors)
        if own := priors.take(kernel.parameters):
            kernel = replace(kernel, **own)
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
        if places not in ("auto", "group", "shared"):
            raise InputError(f"places={places!r} is unknown. Use 'auto', 'group' or 'shared'.")
        if places == "group" and attention is None:
            raise InputError(
                "Without attention, places='group' would take the stretch of an axis for a shift "
                "of every stimulus. Leave out attention=None."
            )
        check_switches(sensitivity=sensitivity, bias=bias, guessing=guessing)
        check_lapse_options(lapse, sharpness)
        if guessing and lapse is False:
            raise InputError("guessing=True needs lapses. Leave out lapse=False.")
        if covariates is not None and (attention in ("group", None) or sensitivity is False):
            raise InputError(
                "Covariates act on each participant's attention and sensitivity. Leave out "
                "attention= and sensitivity=False."
            )
        if smoothing is None:
            smoothing = usual_smoothing(kernel)
        if not is_number(smoothing) or smoothing < 0:
            raise InputError(f"smoothing is {smoothing!r}. Give a number of at least 0.")
        settings = {
            "kernel": kernel,
            "dimensions": dimensions,
            "attention": attention,
            "places": places,
            "lapse": lapse,
            "sharpness": sharpness,
            "guessing": guessing,
            "sensitivity": sensitivity,
            "smoothing": float(smoothing),
            "max_dimensions": max_dimensions,
            "covariates": None if covariates is None else CovariateTable.read(covariates),
            "bias": bool(bias),
            "features": None if features is None else FeatureTables.read(features),
            "priors": priors or None,
            "categories": None if categories is None else CategoryOptions.read(categories),
        }
        for name, setting in settings.items():
            object.__setattr__(self, name, setting)

    def __repr__(self) -> str:
        shown = {item.name: getattr(self, item.name) for item in fields(self)}
        shown["sharpness"] = False not in (self.lapse, self.sharpness)
        shown["places"] = None if self.places == "auto" else self.places
        listed = (f"{k}={v!r}" for k, v in shown.items() if v is not None or k == "attention")
        return f"Model({', '.join(listed)})"

"""The options of a feature model, checked. `FeatureModel` explains them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal

import pandas as pd

from bayessim.arguments import is_number
from bayessim.attributes import TableOfAttributes, is_square, read_attributes
from bayessim.dual_process.measures import CITY_BLOCK, COMMON, DISTINCTIVE
from bayessim.errors import InputError, warn
from bayessim.fitting.lapses import check_lapse_options
from bayessim.fitting.named_priors import Priors
from bayessim.similarity.priors import Beta, Gamma, Prior
from bayessim.wording import counted

MAX_FEATURES = 1000
ALPHA_PRIOR, GAMMA_PRIOR = Beta(1, 1), Gamma(1, 50)


@dataclass(frozen=True, repr=False, init=False, eq=False)
class FeatureOptions:
    features: pd.DataFrame
    kernel: Literal["dual_process", "city_block"]
    alpha: float | Prior
    beta: float | Prior | None
    gamma: float | Prior
    eps1: float | None
    eps2: float | None
    alpha_by_group: bool
    lapse: bool | None
    sharpness: bool | None
    priors: Priors | None

    def __init__(
        self,
        features: TableOfAttributes,
        kernel: Literal["dual_process", "city_block"] = "dual_process",
        *,
        categorical: Collection[str] = (),
        alpha: float | Prior | None = None,
        beta: float | Prior | None = None,
        gamma: float | Prior = GAMMA_PRIOR,
        eps1: float | None = None,
        eps2: float | None = None,
        alpha_by_group: bool = True,
        lapse: bool | None = None,
        sharpness: bool | None = None,
        priors: Mapping[str, Prior] | None = None,
    ) -> None:
        priors = Priors.checked(priors)
        own = {"alpha": alpha, "beta": beta, "gamma": gamma}
        alpha, beta, gamma = (own | priors.take(own)).values()  # type: ignore[assignment]
        if kernel not in ("dual_process", "city_block"):
            raise InputError(f"kernel={kernel!r} is unknown. Use 'dual_process' or 'city_block'.")
        if kernel == "city_block" and (alpha not in (None, 0) or (eps1, eps2) != (None, None)):
            raise InputError("The city-block kernel has no alpha, eps1 or eps2. Leave them out.")
        if alpha is None:
            alpha = 0.0 if kernel == "city_block" else ALPHA_PRIOR
        if not isinstance(alpha_by_group, bool):
            raise InputError(f"alpha_by_group is {alpha_by_group!r}. Give True or False.")
        check_lapse_options(lapse, sharpness)
        settings = {
            "alpha_by_group": alpha_by_group,
            "lapse": lapse,
            "kernel": kernel,
            "alpha": _checked_alpha(alpha),
            "beta": None if beta is None else _checked_parameter("beta", beta, may_be_zero=False),
            # Stimuli with nothing in common need a floor, unless the second term gives one.
            "gamma": _checked_parameter("gamma", gamma, may_be_zero=alpha != 1),
            "eps1": None if eps1 is None else _checked_share("eps1", eps1),
            "eps2": None if eps2 is None else _checked_share("eps2", eps2),
            "sharpness": sharpness,
            "priors": priors or None,
            "features": _checked_features(features, categorical),
        }
        for name, setting in settings.items():
            object.__setattr__(self, name, setting)

    def __repr__(self) -> str:
        count, width = self.features.shape
        table = f"<{counted(width, 'feature')} of {counted(count, 'stimulus', 'stimuli')}>"
        unused = ("alpha", "alpha_by_group") if self.kernel == "city_block" else ()
        shown = {k: v for k, v in self.arguments.items() if v is not None and k not in unused}
        return f"FeatureModel({', '.join([table, *(f'{k}={v!r}' for k, v in shown.items())])})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, FeatureOptions):
            return NotImplemented
        return self.arguments == other.arguments and self.features.equals(other.features)

    def __hash__(self) -> int:
        return hash(tuple(self.arguments.values()))

    @property
    def arguments(self) -> dict[str, Any]:
        """Everything but the features."""
        return {item.name: getattr(self, item.name) for item in fields(self)[1:]}

    @property
    def measures(self) -> tuple[int, ...]:
        """The measures that can have any weight."""
        if self.kernel == "city_block":
            return (CITY_BLOCK,)
        return COMMON * (self.alpha != 0) + DISTINCTIVE * (self.alpha != 1)


def _checked_features(source: TableOfAttributes, categorical: Collection[str]) -> pd.DataFrame:
    table = read_attributes(source, categorical=categorical, most=MAX_FEATURES, allow_square=True)
    if is_square(table):  # not an error, since a saved fit must load
        warn("The feature table compares pairs of stimuli. Each column was read as a feature.")
    return table


def _checked_alpha(alpha: Any) -> float | Prior:
    if not isinstance(alpha, Prior):
        return _checked_share("alpha", alpha)
    low, high = alpha.distribution().support()
    if low < 0 or high > 1:
        raise InputError(f"alpha is {alpha!r}. Give a prior within 0 to 1, such as bs.Beta(2, 2).")
    return alpha


def _checked_share(name: str, value: Any) -> float:
    if not is_number(value) or not 0 <= value <= 1:
        raise InputError(f"{name} is {value!r}. Give a number from 0 to 1.")
    return float(value)


def _checked_parameter(name: str, value: Any, may_be_zero: bool) -> float | Prior:
    if isinstance(value, Prior):
        if not value.distribution().sf(0) > 1e-6:
            raise InputError(f"{name} is {value!r}, which lies below 0. Move the prior above that.")
        return value
    if not is_number(value) or value < 0 or (value == 0 and not may_be_zero):
        raise InputError(
            f"{name} is {value!r}. Give a number {'of at least' if may_be_zero else 'above'} 0 to "
            "fix it, or a prior such as bs.LogNormal(0, 1) to learn it."
        )
    return float(value)

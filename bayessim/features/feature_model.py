"""The feature model."""

from collections.abc import Collection
from dataclasses import dataclass, fields
from typing import Any, Literal

import pandas as pd
import xarray as xr

from bayessim.arguments import is_number
from bayessim.attributes import TableOfAttributes, categorical_columns, is_square, read_attributes
from bayessim.dual_process.measures import CITY_BLOCK, COMMON, DISTINCTIVE
from bayessim.errors import InputError, warn
from bayessim.features.feature_fit import FeatureFit
from bayessim.features.feature_predictor import FeaturePredictor
from bayessim.features.study import FeatureStudy
from bayessim.model.sampled import SampledModel
from bayessim.similarity.priors import Beta, Gamma, LogNormal, Prior
from bayessim.trials import Displays, read_displays
from bayessim.wording import counted

MAX_FEATURES = 1000
ALPHA_PRIOR, BETA_PRIOR, GAMMA_PRIOR = Beta(1, 1), LogNormal(1, 0.75), Gamma(1, 50)


@dataclass(frozen=True, repr=False, init=False, eq=False)
class FeatureModel(SampledModel[FeatureFit]):
    """Stimuli have known features, and the trials tell how people compare each.

    Similarity is `alpha * (C u) + (1 - alpha) * exp(-beta * (D v)) + gamma`. C holds a pair's terms
    of the common measures (dot product, co-occurrence), and D those of the distinctive ones (city
    block, Hamming). The weights u and v each sum to 1.

    Args:
        features: A path or a DataFrame with a row for each stimulus, whose label is in a `stimulus`
            column or in the index. It may list stimuli that no trial shows, to predict those.
        kernel: "dual_process", or "city_block" for that measure alone, with alpha 0.
        categorical: Columns of numbers that only name categories. Text is always categorical.
        alpha: The weight of common features. A number fixes it and a prior learns it.
        beta: The slope on distinctive features; a number or a prior.
        gamma: The floor of similarity; a number or a prior.
        eps1: Two scaled values co-occur when their mean is at least 1 - eps1. By default
            1 - the mean of the shown stimuli's scaled numbers.
        eps2: They differ when at least 1 - eps2 apart. By default 1 - their standard deviation.
        alpha_by_group: An alpha for each group, where the trials name groups.
        lapse: As for `Model`.
        sharpness: As for `Model`.
    """

    features: pd.DataFrame
    kernel: Literal["dual_process", "city_block"]
    alpha: float | Prior
    beta: float | Prior
    gamma: float | Prior
    eps1: float | None
    eps2: float | None
    alpha_by_group: bool
    lapse: bool | None
    sharpness: bool

    family = "features"
    fit_class = FeatureFit

    def __init__(
        self,
        features: TableOfAttributes,
        kernel: Literal["dual_process", "city_block"] = "dual_process",
        *,
        categorical: Collection[str] = (),
        alpha: float | Prior | None = None,
        beta: float | Prior = BETA_PRIOR,
        gamma: float | Prior = GAMMA_PRIOR,
        eps1: float | None = None,
        eps2: float | None = None,
        alpha_by_group: bool = True,
        lapse: bool | None = None,
        sharpness: bool | None = None,
    ) -> None:
        if kernel not in ("dual_process", "city_block"):
            raise InputError(f"kernel={kernel!r} is unknown. Use 'dual_process' or 'city_block'.")
        if kernel == "city_block" and (alpha not in (None, 0) or (eps1, eps2) != (None, None)):
            raise InputError("The city-block kernel has no alpha, eps1 or eps2. Leave them out.")
        if alpha is None:
            alpha = 0.0 if kernel == "city_block" else ALPHA_PRIOR
        switches = {"alpha_by_group": alpha_by_group, "lapse": lapse, "sharpness": sharpness}
        for name, value in switches.items():
            if not isinstance(value, bool) and (value is not None or name == "alpha_by_group"):
                raise InputError(f"{name} is {value!r}. Give True or False.")
        if sharpness and lapse is False:
            raise InputError("sharpness=True needs lapses. Leave out lapse=False.")
        settings = switches | {
            "kernel": kernel,
            "alpha": _checked_alpha(alpha),
            "beta": _checked_parameter("beta", beta, may_be_zero=False),
            # Stimuli with nothing in common need a floor, unless the second term gives one.
            "gamma": _checked_parameter("gamma", gamma, may_be_zero=alpha != 1),
            "eps1": None if eps1 is None else _checked_share("eps1", eps1),
            "eps2": None if eps2 is None else _checked_share("eps2", eps2),
            "sharpness": lapse is not False and sharpness is not False,
            "features": _checked_features(features, categorical),
        }
        for name, setting in settings.items():
            object.__setattr__(self, name, setting)

    def __repr__(self) -> str:
        count, width = self.features.shape
        table = f"<{counted(width, 'feature')} of {counted(count, 'stimulus', 'stimuli')}>"
        unused = ("alpha", "alpha_by_group") if self.kernel == "city_block" else ()
        shown = {k: v for k, v in self.settings.items() if v is not None and k not in unused}
        return f"FeatureModel({', '.join([table, *(f'{k}={v!r}' for k, v in shown.items())])})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, FeatureModel):
            return NotImplemented
        return self.settings == other.settings and self.features.equals(other.features)

    def __hash__(self) -> int:
        return hash(tuple(self.settings.values()))

    @property
    def settings(self) -> dict[str, Any]:
        """Everything but the features."""
        return {item.name: getattr(self, item.name) for item in fields(self)[1:]}

    @property
    def measures(self) -> tuple[int, ...]:
        """The measures that can have any weight."""
        if self.kernel == "city_block":
            return (CITY_BLOCK,)
        return COMMON * (self.alpha != 0) + DISTINCTIVE * (self.alpha != 1)

    def describe_priors(self, trials: Any) -> dict[str, str]:
        """Each prior and fixed value that a fit of these trials uses, in words."""
        return self.study(read_displays(trials)).describe_priors()

    def study(self, trials: Displays) -> FeatureStudy:
        return FeatureStudy(self, trials)

    def predictor(self, posterior: xr.Dataset) -> FeaturePredictor:
        return FeaturePredictor(posterior, self)

    def to_dict(self) -> dict[str, Any]:
        settings = {k: v.to_dict() if isinstance(v, Prior) else v for k, v in self.settings.items()}
        return settings | {
            "family": self.family,
            "features": self.features.to_dict("split"),
            "categorical": categorical_columns(self.features),
        }

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "FeatureModel":
        settings = {item.name: saved[item.name] for item in fields(cls)[1:]}
        settings |= {k: Prior.from_dict(v) for k, v in settings.items() if isinstance(v, dict)}
        features = pd.DataFrame(**saved["features"])
        return cls(features, categorical=saved["categorical"], **settings)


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

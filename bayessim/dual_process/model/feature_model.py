"""The feature model, and its fit."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any, Self

import pandas as pd

from bayessim.attributes import categorical_columns, with_rows
from bayessim.dual_process.model.feature_fit import FeaturePosterior
from bayessim.dual_process.model.feature_options import FeatureOptions
from bayessim.dual_process.model.feature_parts import FeatureSpecification
from bayessim.dual_process.model.resolution import resolve
from bayessim.errors import InputError, warn
from bayessim.fitting.estimate import Estimate
from bayessim.fitting.named_priors import Priors
from bayessim.fitting.part import Start
from bayessim.fitting.rounds import Search
from bayessim.fitting.sampled import SampledModel
from bayessim.fitting.settings import Settings
from bayessim.judgments.mixed import Design, in_words, only_choices
from bayessim.similarity.priors import Prior


class FeatureFit(FeaturePosterior):
    """What `FeatureModel.fit` returns. Its `stimuli` are all rows of the feature table."""

    model: "FeatureModel"

    def with_stimuli(self, features: Any) -> Self:
        """The same posterior, which can also predict the stimuli of this further feature table."""
        table = with_rows(self.model.features, features)
        model = type(self.model)(
            table, categorical=categorical_columns(table), **self.model.arguments
        )
        idata = self.idata.copy()
        idata["posterior"] = self.posterior.reindex(stimulus=table.index.tolist(), fill_value=False)
        fit = type(self)(model, self.trials, idata, self.info, self.specification.settings)
        for note in fit._clipping():
            warn(note)
        return fit


class FeatureModel(FeatureOptions, SampledModel[FeatureFit, FeatureSpecification]):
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
        beta: The slope on distinctive features; a number or a prior. By default a prior that
            suits how little the distances of a wide table vary.
        gamma: The floor of similarity; a number or a prior.
        eps1: Two scaled values co-occur when their mean is at least 1 - eps1. By default
            1 - the mean of the shown stimuli's scaled numbers.
        eps2: They differ when at least 1 - eps2 apart. By default 1 - their standard deviation.
        alpha_by_group: An alpha for each group, where the trials name groups.
        lapse: As for `Model`.
        sharpness: As for `Model`.
        priors: As for `Model`.
    """

    family = "features"
    fit_class = FeatureFit

    @property
    def places_unjudged(self) -> bool:
        return True

    def resolve(self, trials: Design) -> Settings:
        if (chosen := only_choices(trials)) is None:
            raise InputError(
                f"FeatureModel takes only choices, and was given {in_words(trials)}. For other "
                "judgments with features, use bs.Model(features=table)."
            )
        return self.with_named_priors(chosen, resolve(self, chosen))

    def specify(self, trials: Design, settings: Settings | None = None) -> FeatureSpecification:
        return FeatureSpecification(self, only_choices(trials), settings or self.resolve(trials))

    def with_priors(self, priors: Mapping[str, Prior]) -> Self:
        arguments: dict[str, Any] = self.arguments | {"priors": priors}
        return type(self)(
            self.features, categorical=categorical_columns(self.features), **arguments
        )

    def to_dict(self) -> dict[str, Any]:
        settings = {
            k: v.to_dict() if isinstance(v, Prior | Priors) else v
            for k, v in self.arguments.items()
        }
        return settings | {
            "family": self.family,
            "features": self.features.to_dict("split"),
            "categorical": categorical_columns(self.features),
        }

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "FeatureModel":
        settings = {item.name: saved[item.name] for item in fields(cls)[1:]}
        priors = Priors.from_dict(settings.pop("priors"))
        settings |= {k: Prior.from_dict(v) for k, v in settings.items() if isinstance(v, dict)}
        features = pd.DataFrame(**saved["features"])
        return cls(features, categorical=saved["categorical"], priors=priors, **settings)

    def _inits(
        self,
        specification: FeatureSpecification,
        chains: int,
        start: Estimate | None,
        search: Search,
    ) -> list[dict[str, Any]]:
        if start is None:
            return [specification.init(Start(rng=search.rng)) for _ in range(chains)]
        late = start.predictor.take(start.late_draws(chains)).posterior.isel(chain=0)
        starts = (Start(draw=late.isel(draw=chain), rng=search.rng) for chain in range(chains))
        return [specification.init(each) for each in starts]

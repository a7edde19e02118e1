"""The posterior of a feature model."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayessim.dual_process.model.feature_parts import FeatureSpecification
from bayessim.dual_process.model.feature_predictor import FeaturePredictor
from bayessim.errors import warn
from bayessim.fitting.fit import Fit
from bayessim.posterior.intervals import summarise
from bayessim.similarity.priors import Prior
from bayessim.wording import counted, quote_some

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# alpha's posterior standard deviation over its prior's, past which the data say little about it.
VAGUE_ALPHA = 0.5
STRAINED = 0.005  # the share of a prior that lies beyond an estimate that conflicts with it


class FeaturePosterior(Fit):
    """What the draws of a feature model tell."""

    specification: FeatureSpecification
    predictor: FeaturePredictor
    predictor_class = FeaturePredictor

    def parameters(self, probability: float = 0.9) -> pd.DataFrame:
        """As for any fit, with a row such as `alpha[expert]` for each group."""
        by_group = {
            f"{name}[{group}]": draws.sel(group=group).values.ravel()
            for name, draws in self.posterior.items()
            if "group" in draws.dims
            for group in self.groups
        }
        tables = [summarise(pd.DataFrame(by_group), probability)] if by_group else []
        return pd.concat([*tables, super().parameters(probability)]).rename_axis("parameter")

    def weights(
        self, group: str | None = None, probability: float = 0.9, *, relative: bool = False
    ) -> pd.DataFrame:
        """Each feature's weight under each measure: alpha * u and (1 - alpha) * v, which sum to 1.

        They are one group's, or the mean of all. `relative=True` gives u and v themselves.
        `process` is "measured", "counted", or "either" where the two come to the same.
        """
        predictor = self.predictor
        draws = predictor.flat("relative_weight")
        alpha = predictor.alpha[predictor.group_rows(group)].mean(axis=0)[:, None]
        if not relative:
            draws = draws * np.where(predictor.common, alpha, 1 - alpha)
        terms = predictor.terms
        table = summarise(pd.DataFrame(draws), probability)
        table.insert(0, "process", [term.process for term in terms])
        table.index = pd.MultiIndex.from_tuples(
            [(term.feature, term.measure_name) for term in terms], names=["feature", "measure"]
        )
        columns = self.specification.options.features.columns
        return table.iloc[np.argsort([columns.get_loc(t.feature) for t in terms], kind="stable")]

    def plot_weights(
        self, group: str | None = None, probability: float = 0.9, *, ax: "Axes | None" = None
    ) -> "Axes":
        """`weights()` as a row for each feature, with a mark and an interval for each measure."""
        from bayessim.dual_process.model.weight_plots import plot_weights

        return plot_weights(
            self.weights(group, probability), self.predictor, group, probability, ax
        )

    def plot_alpha(self, *, ax: "Axes | None" = None) -> "Axes":
        """alpha's posterior, for each group, beside its prior."""
        from bayessim.dual_process.model.weight_plots import plot_alpha

        return plot_alpha(self.predictor, ax)

    def warn(self) -> None:
        super().warn()
        for note in (*self._unused(), *self._clipping(), *self._strained_prior()):
            warn(note)

    def notes(self) -> list[str]:
        own = [*self._unused(), *self._clipping(), *self._twins(), *self._vague_alpha()]
        return [*super().notes(), *own, *self._strained_prior()]

    def _strained_prior(self) -> list[str]:
        prior = self.specification.shape.parameters["beta"]
        if not isinstance(prior, Prior):
            return []
        found = float(self.posterior["beta"].median())
        low, high = prior.quantile([STRAINED, 1 - STRAINED], 0)
        note = (
            f"beta is about {found:.3g}, far out in its prior, {prior}, which holds it back and "
            f"may distort the weights. Fit again with beta=bs.LogNormal({np.log(found):.1f}, 1)."
        )
        return [] if low < found < high else [note]

    def _unused(self) -> list[str]:
        used = {term.feature for term in self.predictor.terms}
        unused = [name for name in self.specification.options.features if name not in used]
        note = (
            f"No weight goes to {quote_some(unused)}, which cannot tell the trials' pairs apart: "
            "a feature that is constant, or text that differs for every stimulus."
        )
        return [note] if unused else []

    def _clipping(self) -> list[str]:
        clipped = self.predictor.scaled.clipped
        note = (
            "Features outside the range of the shown stimuli are clipped to it in predictions for "
            f"{counted(len(clipped), 'stimulus', 'stimuli')}: {quote_some(clipped)}."
        )
        return [note] if clipped else []

    def _twins(self) -> list[str]:
        """Features that are one another, or one another reversed, among the shown stimuli."""
        scaled, shown = self.predictor.scaled, self.posterior["shown"].values
        alike: dict[bytes, list[str]] = {}
        for name in dict.fromkeys(term.feature for term in self.predictor.terms):
            if name in scaled.levels:
                values = pd.factorize(scaled.levels[name][shown])[0].astype(float)
            else:
                values = scaled.values[name][shown]
            key = min(np.abs(x).round(9).tobytes() for x in (values, 1 - values))
            alike.setdefault(key, []).append(name)
        return [
            f"{quote_some(names)} differ alike between the shown stimuli, so only the prior "
            "splits the weight between them."
            for names in alike.values()
            if len(names) > 1
        ]

    def _vague_alpha(self) -> list[str]:
        if (prior := self.specification.shape.alpha_prior) is None:
            return []
        if all(term.feature in self.predictor.scaled.levels for term in self.predictor.terms):
            reason = "Having a category in common is the opposite of differing in it, so these"
        elif self.predictor.alpha.std(axis=1).max() > VAGUE_ALPHA * prior.distribution().std():
            reason = "These trials and"
        else:
            return []
        return [
            f"{reason} features say little about alpha, and it leans on the priors. "
            "plot_alpha() shows its prior beside its posterior."
        ]

"""Fits of an embedding: coordinates, dimensions and attention."""

from functools import cached_property

import numpy as np
import pandas as pd
import xarray as xr

from bayessim.errors import InputError, warn
from bayessim.posterior import alignment
from bayessim.posterior.dimensions import Dimensions, axis_variances, count_dimensions
from bayessim.posterior.embedding_predictor import EmbeddingPredictor
from bayessim.posterior.estimate import Estimate
from bayessim.posterior.fit import Fit, summarise
from bayessim.similarity.lookup import positions

# Variance of coordinates over what a rotation leaves of it, past which the axes are adrift.
LOOSE_AXES = 1.5
ATTENTION_NOTE = (
    "Stretching an axis trades off against every group's weight on it, so single weights and "
    "their differences rest on a convention. Compare groups by attention_ratios()."
)


class EmbeddingEstimate(Estimate):
    """What posteriors and point estimates of an embedding share."""

    predictor: EmbeddingPredictor

    def embedding(self, group: str | None = None) -> xr.DataArray:
        """Aligned coordinates, (chain, draw, stimulus, dimension), the widest dimension first.

        With `group`, they are as that group sees them, stretched by its attention and sensitivity.
        """
        z, predictor = self.posterior["z"].rename("embedding"), self.predictor
        if group is None:
            if self._axes_are_loose:
                warn(
                    "The shared axes are not identified: groups weigh some of them in the same "
                    "proportion, so those can rotate. Use embedding(group=...) for coordinates."
                )
            return z
        row = predictor.group_rows(group)[0]
        if predictor.weights is None:
            return z
        rho = np.asarray(predictor.kernel_values["rho"])[..., None]
        seen = predictor.flat("z") * (predictor.weights[row] ** (1 / rho))[:, None]
        if self.model.kernel.rho == 2:
            seen = alignment.align_by_rotation(seen)
        return z.copy(data=seen.reshape(z.shape))

    def attention(self, by: str = "group") -> xr.DataArray:
        """Weights over the dimensions that matter, which sum to their number.

        `by` is "group" or "participant". Only ratios between groups are identified.
        """
        weights = self._weights_that_matter(by)
        weights = weights / weights.mean("dimension")
        return weights.rename("attention").assign_attrs(note=ATTENTION_NOTE)

    def sensitivity(self) -> xr.DataArray:
        """Each group's factor on distances over the dimensions that matter; geometric mean 1."""
        if "sensitivity" not in self.posterior:
            raise InputError(
                "This fit has no sensitivities. They need two or more groups, and sensitivity=True."
            )
        rho = self.posterior.get("rho", self.model.kernel.rho)
        level = self.posterior["sensitivity"]
        if "attention" in self.posterior:
            level = level * self._weights_that_matter("group").mean("dimension") ** (1 / rho)
        return (level / np.exp(xr.ufuncs.log(level).mean("group"))).rename("sensitivity")

    def _weights_that_matter(self, by: str) -> xr.DataArray:
        names = {"group": "attention", "participant": "individual_attention"}
        if by not in names:
            raise InputError(f"by={by!r} is unknown. Use 'group' or 'participant'.")
        if names[by] not in self.posterior:
            needs = (
                "two or more groups and attention='group'"
                if by == "group"
                else "attention='participant'"
            )
            raise InputError(f"This fit has no attention by {by}. That needs {needs}.")
        return self.posterior[names[by]].isel(dimension=self._axes_that_matter)

    @cached_property
    def _typical_z(self) -> np.ndarray:
        """(draw, stimulus, dimension), under the groups' mean weights."""
        z, weights = self.predictor.flat("z"), self.predictor.weights
        if weights is None:
            return z
        rho = np.asarray(self.predictor.kernel_values["rho"])[..., None]
        return z * (weights[: max(1, len(self.groups))].mean(axis=0) ** (1 / rho))[:, None]

    @cached_property
    def _axis_variances(self) -> tuple[np.ndarray, np.ndarray]:
        return axis_variances(self._typical_z)

    @cached_property
    def _axes_that_matter(self) -> np.ndarray:
        """All of a fixed number; else as many of the widest as there are dimensions that matter."""
        if self.model.dimensions != "auto":
            return np.arange(self.model.dimensions)
        count = max(1, count_dimensions(*self._axis_variances, 0.9).count)
        return np.sort(np.argsort(-self._typical_z.mean(axis=0).var(axis=0))[:count])

    @cached_property
    def _axes_are_loose(self) -> bool:
        if not {"attention", "individual_attention"} & set(self.posterior):
            return False
        z = self.predictor.thinned(400).flat("z")[..., self._axes_that_matter]
        z = z / np.linalg.norm(z, axis=1, keepdims=True)  # an uncertain stretch is no rotation
        return bool(
            z.var(axis=0).sum()
            > LOOSE_AXES * alignment.align_by_rotation(z).var(axis=0).sum() + 1e-12
        )


class EmbeddingFit(EmbeddingEstimate, Fit):
    """The posterior of an embedding, as `Model.fit` returns it."""

    def dimensions(self, probability: float = 0.9) -> Dimensions:
        """How many dimensions matter, with uncertainty, and the spread along each."""
        return count_dimensions(*self._axis_variances, probability)

    def attention_ratios(self, group: str, other: str, probability: float = 0.9) -> pd.DataFrame:
        """log(group's weight / other's weight) on each dimension that matters.

        Under attention="group" the intervals describe these participants alone. For a claim about
        the populations, fit attention="participant" and see `bayessim.attention_contrast`.
        """
        if self.trials.participants and "individual_attention" not in self.posterior:
            warn(
                "These intervals take all people of a group to attend alike, so they are too "
                "narrow for a claim about populations. For that, fit attention='participant'."
            )
        weights = xr.ufuncs.log(self.attention())
        first, second = positions([group, other], self.groups, "group")
        ratio = (weights.isel(group=first) - weights.isel(group=second)).stack(
            sample=("chain", "draw")
        )
        return summarise(ratio.to_pandas().T, probability)

    def warn(self) -> None:
        super().warn()
        if message := self._crowding():
            warn(message)

    def notes(self) -> list[str]:
        notes = []
        if note := self._crowding():
            notes.append(note)
        if self._axes_are_loose:
            notes.append(
                "The shared axes can rotate among themselves, so single axes mean little. "
                "Similarities and embedding(group=...) are not affected."
            )
        return notes

    def _crowding(self) -> str | None:
        """A warning, if the data fill all the dimensions that "auto" allowed."""
        ceiling = self.posterior.sizes["dimension"]
        if self.model.dimensions != "auto" or ceiling >= len(self.stimuli) - 1:
            return None
        if self.dimensions().probabilities.get(ceiling, 0) < 0.5:
            return None
        return (
            f"The data fill all {ceiling} dimensions, so more may be needed. Fit again with "
            f"max_dimensions={min(2 * ceiling, 64)}."
        )

    def identified(self) -> xr.Dataset:
        found = super().identified()
        if self.predictor.groups_differ and "sensitivity" in self.posterior:
            found["sensitivity"] = self.sensitivity()
        if "attention" in self.posterior:
            # Sorted, since the order of the axes is arbitrary.
            weights = xr.ufuncs.log(self.attention())
            contrast = weights - weights.mean("group")
            found["sorted attention contrast"] = contrast.copy(
                data=np.sort(contrast.values, axis=-1)
            )
        return found


class PointEstimate(EmbeddingEstimate):
    """One best set of parameters, with NO uncertainty. Its `idata` holds a single draw."""

    def __repr__(self) -> str:
        kind = "maximum a posteriori" if self.info["priors"] else "maximum likelihood"
        return (
            f"POINT ESTIMATE, WITHOUT UNCERTAINTY ({kind}, best of {self.info['starts']} starts)\n"
            f"{self.model}\n"
            "Its kernel parameters are biased, tau strongly downwards. For those, for intervals "
            "and for trial design, use fit()."
        )

    def coordinates(self, group: str | None = None) -> pd.DataFrame:
        """One row a stimulus."""
        return self.embedding(group).squeeze(("chain", "draw"), drop=True).to_pandas()

    def parameters(self) -> pd.Series:
        """Each single-valued parameter."""
        return pd.Series({name: x.item() for name, x in self.posterior.items() if x.ndim == 2})


class PriorDraws(EmbeddingEstimate):
    """Draws from a model's prior. `trials` holds the displays that they were made for."""

    def __repr__(self) -> str:
        return f"{self.posterior.sizes['draw']:,} draws from the PRIOR of {self.model}"

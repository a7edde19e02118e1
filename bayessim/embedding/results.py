"""Fits of an embedding: coordinates, dimensions and attention."""

from functools import cached_property

import numpy as np
import pandas as pd
import xarray as xr

from bayessim.embedding import alignment
from bayessim.embedding.dimensions import (
    Dimensions,
    axis_spreads,
    describe_dimensions,
    dimension_counts,
    variance_shares,
)
from bayessim.embedding.embedding_predictor import EmbeddingPredictor
from bayessim.embedding.full_weights import (
    OWNERS,
    axis_differences,
    log_weights,
    owner,
    typical_stretch,
)
from bayessim.errors import InputError, warn
from bayessim.model.estimate import Estimate
from bayessim.model.fit import Fit
from bayessim.posterior.intervals import summarise
from bayessim.similarity.lookup import positions

# Variance of coordinates over what a rotation leaves of it, past which the axes are adrift.
LOOSE_AXES = 1.5
ATTENTION_NOTE = (
    "Stretching an axis trades off against every group's weight on it, so weights that sum to D "
    "rest on a convention, and so do their ratios. Compare groups by attention_ratios() or "
    "attention(relative=True)."
)


class EmbeddingEstimate(Estimate):
    """What posteriors and point estimates of an embedding share."""

    predictor: EmbeddingPredictor

    def embedding(self, group: str | None = None) -> xr.DataArray:
        """Aligned coordinates, (chain, draw, stimulus, dimension), the widest dimension first.

        With `group`, they are as that group sees them, stretched by its attention and sensitivity.
        The axes are the same for all groups.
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
            seen = alignment.steady_in_place(seen)
        return z.copy(data=seen.reshape(z.shape))

    def attention(self, by: str = "group", *, relative: bool = False) -> xr.DataArray:
        """Weights on the dimensions that matter, `by` "group" or "participant".

        By default they sum to their number, as in the paper; the data do not identify those, or
        their ratios. `relative=True` gives what they do identify: the full weight, which includes
        sensitivity, over the geometric mean of everybody's on that dimension.
        """
        if (name := owner(by)[0]) not in self.posterior:
            needs = (
                "two or more groups and attention='group'"
                if by == "group"
                else "attention='participant'"
            )
            raise InputError(f"This fit has no attention by {by}. That needs {needs}.")
        if relative:
            return xr.ufuncs.exp(self._log_relative(by)).rename("attention")
        weights = self.posterior[name].sel(dimension=self.dimensions_that_matter)
        weights = weights / weights.mean("dimension")
        return weights.rename("attention").assign_attrs(note=ATTENTION_NOTE)

    def sensitivity(self, by: str = "group") -> xr.DataArray:
        """Each group's or participant's factor on distances, with a geometric mean of 1.

        It is the geometric mean of their stretch of each dimension that matters, so a higher
        weight on a single dimension raises it too.
        """
        if owner(by)[1] not in self.posterior:
            needs = "two or more groups" if by == "group" else "attention='participant'"
            raise InputError(
                f"This fit has no sensitivities. They need {needs}, and sensitivity=True."
            )
        level = self._log_relative(by).mean("dimension") / self._rho
        return xr.ufuncs.exp(level).rename("sensitivity")

    @property
    def variance_shares(self) -> pd.Series:
        """Each dimension's share of the variance of the mean positions, for the average group."""
        return variance_shares(self._spreads)

    @cached_property
    def dimensions_that_matter(self) -> list[int]:
        """All of a fixed number; else as many of the widest as the data establish, at least one."""
        shares = self.variance_shares
        if self.model.dimensions == "auto":
            shares = shares.nlargest(max(1, self._dimensions().count))
        return sorted(shares.index.tolist())

    def _log_relative(self, by: str) -> xr.DataArray:
        weights = log_weights(self.posterior, self._rho, by)
        weights = weights.sel(dimension=self.dimensions_that_matter)
        return weights - weights.mean(owner(by)[2])

    def _dimensions(self, probability: float = 0.9) -> Dimensions:
        return describe_dimensions(self._counts, self._spreads, probability)

    @property
    def _rho(self) -> float | xr.DataArray:
        return self.posterior.get("rho", self.model.kernel.rho)

    @cached_property
    def _spreads(self) -> np.ndarray:
        return axis_spreads(self.predictor.flat("z"), typical_stretch(self.posterior, self._rho))

    @cached_property
    def _counts(self) -> np.ndarray:
        stretch = typical_stretch(self.posterior, self._rho)
        return dimension_counts(self.predictor.flat("z"), stretch)

    @cached_property
    def _axes_are_loose(self) -> bool:
        if not {"attention", "individual_attention"} & set(self.posterior):
            return False
        z = self.predictor.thinned(400).flat("z")[..., np.array(self.dimensions_that_matter) - 1]
        z = z / np.linalg.norm(z, axis=1, keepdims=True)  # an uncertain stretch is no rotation
        return bool(
            z.var(axis=0).sum()
            > LOOSE_AXES * alignment.align_by_rotation(z).var(axis=0).sum() + 1e-12
        )


class EmbeddingFit(EmbeddingEstimate, Fit):
    """The posterior of an embedding, as `Model.fit` returns it."""

    def dimensions(self, probability: float = 0.9) -> Dimensions:
        """How many dimensions matter, with uncertainty, and the spread along each."""
        return self._dimensions(probability)

    def attention_ratios(
        self, group: str, other: str, probability: float = 0.9, *, between_dimensions: bool = False
    ) -> pd.DataFrame:
        """log(group's full weight / other's) on each dimension that matters.

        A full weight includes sensitivity, so a noisier group has a lower one on every dimension.
        `between_dimensions=True` gives the difference of each two rows, in which that cancels.

        Under attention="group" the intervals describe these participants alone. For a claim about
        the populations, fit attention="participant" and see `bayessim.attention_contrast`.
        """
        if self.trials.participants and "individual_attention" not in self.posterior:
            warn(
                "These intervals take all people of a group to attend alike, so they are too "
                "narrow for a claim about populations. For that, fit attention='participant'."
            )
        return summarise(self.log_ratio_draws(group, other, between_dimensions), probability)

    def log_ratio_draws(
        self, group: str, other: str, between_dimensions: bool = False
    ) -> pd.DataFrame:
        """The draws behind `attention_ratios`: a column for each of its rows."""
        weights = xr.ufuncs.log(self.attention(relative=True))
        first, second = positions([group, other], self.groups, "group")
        ratio = weights.isel(group=first) - weights.isel(group=second)
        draws = ratio.stack(sample=("chain", "draw")).to_pandas().T
        return axis_differences(draws) if between_dimensions else draws

    def warn(self) -> None:
        super().warn()
        if message := self._crowding():
            warn(message)

    def notes(self) -> list[str]:
        notes = super().notes()
        if note := self._crowding():
            notes.append(note)
        if self._axes_are_loose:
            notes.append(
                "Axes that all groups weigh in the same proportion can rotate among themselves, as "
                "some do here, so do not interpret those singly. The rotation changes no "
                "similarity, and embedding(group=...) takes it out."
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
        for by, (attention, sensitivity, _) in OWNERS.items():
            if sensitivity in self.posterior:
                found[sensitivity] = self.sensitivity(by)
            if attention in self.posterior:
                weights = self._log_relative(by)
                if sensitivity in self.posterior:  # which is their mean
                    weights = weights - weights.mean("dimension")
                # Sorted, since two axes that are much alike can swap places between draws.
                found[f"sorted {attention} contrast"] = weights.copy(data=np.sort(weights.values))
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

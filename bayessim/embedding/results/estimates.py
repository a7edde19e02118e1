"""Fits of an embedding: coordinates, dimensions and attention."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, lru_cache, partial

import numpy as np
import pandas as pd
import xarray as xr

from bayessim.embedding.geometry.axes import Axes
from bayessim.embedding.geometry.dimensions import Dimensions
from bayessim.embedding.geometry.frames import carried
from bayessim.embedding.geometry.full_weights import Weighting, axis_differences
from bayessim.embedding.results import people, view
from bayessim.embedding.results.feature_shares import idle_tables, share_table
from bayessim.embedding.results.task_results import TaskEstimate, TaskPosterior
from bayessim.errors import InputError, warn
from bayessim.fitting.group_contrast import Compared, GroupContrast
from bayessim.posterior.intervals import summarise
from bayessim.similarity.lookup import positions

ATTENTION_NOTE = (
    "Stretching an axis trades off against every group's weight on it, so weights that sum to D "
    "rest on a convention, and so do their ratios. Compare groups by attention_ratios() or "
    "attention(relative=True)."
)


class EmbeddingEstimate(TaskEstimate):
    """What posteriors and point estimates of an embedding share."""

    def embedding(
        self, group: str | None = None, *, participant: str | None = None
    ) -> xr.DataArray:
        """Aligned coordinates, (chain, draw, stimulus, dimension), the wide dimensions first.

        They are as the typical person sees them, so in each draw their distances are those that
        give `similarity`. A `group` or a `participant` stretches the same axes by their own
        weights, and has their group's places. By default, groups that differ have the geometric
        mean of their weights and the mean of their places.
        """
        own, axes = self._sampled.seen_by(participant), self._view
        rows, seen = own.group_rows(group), axes.coordinates
        judged, z = self.posterior["z"], self.predictor.posterior["z"].rename("embedding")
        points = None if z.shape == judged.shape else z.values
        if not np.array_equal(rows, self._sampled.group_rows(None)):
            seen = axes.seen(view.stretch(own, group))
            if self.specification.shifts:
                points = self.predictor.mean_places(rows).swapaxes(0, 1).reshape(z.shape)
        seen = seen.reshape(judged.shape)
        return z.copy(data=seen if points is None else carried(points, judged.values, seen))

    def distance(self, group: str | None = None, *, participant: str | None = None) -> xr.DataArray:
        """The posterior mean distance in `embedding`, (stimulus, other).

        It is the dissimilarity to give other tools: a metric, with a diagonal of 0.
        """
        values = view.mean_distance(self.predictor.seen_by(participant), group)
        labels = list(self.stimuli)
        return xr.DataArray(values, {"stimulus": labels, "other": labels}, name="distance")

    def attention(self, by: str = "group", *, relative: bool = False) -> xr.DataArray:
        """Weights on the dimensions that matter, `by` "group" or "participant".

        By default they sum to their number, as in the paper; the data do not identify those, or
        their ratios. `relative=True` gives what they do identify: the full weight, which includes
        sensitivity, over the geometric mean of everybody's on that dimension.
        """
        weighting = self._with_attention(by)
        if relative:
            return xr.ufuncs.exp(self._view.log_relative(weighting)).rename("attention")
        logs = xr.ufuncs.log(self.posterior[weighting.attention_name])
        weights = xr.ufuncs.exp(self._view.turned(logs))
        weights = weights / weights.mean("dimension")
        return weights.rename("attention").assign_attrs(note=ATTENTION_NOTE)

    def sensitivity(self, by: str = "group") -> xr.DataArray:
        """Each group's or participant's factor on distances, with a geometric mean of 1.

        It is the geometric mean of their stretch of each dimension that matters, so a higher
        weight on a single dimension raises it too.
        """
        if not (weighting := self.weighting(by)).sensitivity:
            needs = "two or more groups" if by == "group" else "attention by participant"
            raise InputError(
                f"This fit has no sensitivities. They need {needs}, and sensitivity=True."
            )
        return self._view.sensitivity(weighting).rename("sensitivity")

    def weighting(self, by: str) -> Weighting:
        """Whether the fit has `.attention` and `.sensitivity` by "group" or by "participant"."""
        if by not in ("group", "participant"):
            raise InputError(f"by={by!r} is unknown. Use 'group' or 'participant'.")
        model = self.specification
        return (model.groups if by == "group" else model.individuals).weighting

    @property
    def variance_shares(self) -> pd.Series:
        """Each dimension's share of the variance of the mean positions, in `embedding()`."""
        return self._view.shares

    @property
    def dimensions_that_matter(self) -> list[int]:
        """All of a fixed number; else those that the data establish, and at least the widest."""
        return list(self._view.that_matter)

    @property
    def free_axes(self) -> list[list[int]]:
        """The sets of dimensions that matter, within which the data leave rotation open.

        Differences in attention fix the direction of every other dimension.
        """
        return [list(found) for found in self._view.free]

    def _with_attention(self, by: str) -> Weighting:
        if not (weighting := self.weighting(by)).attention:
            needs = (
                "two or more groups, and an attention= other than None"
                if by == "group"
                else "two or more named participants, and attention='auto' or 'participant'"
            )
            raise InputError(f"This fit has no attention by {by}. That needs {needs}.")
        return weighting

    @cached_property
    def _view(self) -> Axes:
        return self.specification.axes(self.posterior)


class EmbeddingPosterior(EmbeddingEstimate, TaskPosterior):
    """What needs the uncertainty of a sampled embedding."""

    def dimensions(self, probability: float = 0.9) -> Dimensions:
        """How many dimensions matter, with uncertainty, and the spread along each."""
        return replace(self._view.dimensions(probability), orientation=self._orientation())

    def feature_shares(self, probability: float = 0.9) -> pd.DataFrame:
        """The share of the judged stimuli's variance that each table of features accounts for, in
        "all" of the space and along each dimension that matters."""
        if not (known := self.specification.known):
            raise InputError("This fit has no features. Fit bs.Model(features=table).")
        seen = self._view.coordinates
        return share_table(known, self._sampled, seen, self.dimensions_that_matter, probability)

    def attention_ratios(
        self,
        group: Compared,
        other: str | None = None,
        probability: float = 0.9,
        *,
        between_dimensions: bool = False,
    ) -> pd.DataFrame:
        """log(group's full weight / other's) on each dimension that matters.

        A full weight includes sensitivity, so a noisier group has a lower one on every dimension.
        `between_dimensions=True` gives the difference of each two rows, in which that cancels.

        Under attention="group" the intervals describe these participants alone. For a claim about
        the populations, fit attention="participant" and see `bayessim.attention_contrast`.
        With covariates, the ratios are for people who are alike in those.
        """
        if self.trials.participants and not self.specification.individuals.on:
            warn(
                "These intervals take all people of a group to attend alike, so they are too "
                "narrow for a claim about populations. For that, fit attention='participant'."
            )
        return summarise(self.log_ratio_draws(group, other, between_dimensions), probability)

    def log_ratio_draws(
        self, group: Compared, other: str | None = None, between_dimensions: bool = False
    ) -> pd.DataFrame:
        """The draws behind `attention_ratios`: a column for each of its rows."""
        weights = xr.ufuncs.log(self.attention(relative=True))
        terms = GroupContrast.of(self.groups, group, other).weights
        ratio = (weights * xr.DataArray(terms, dims="group")).sum("group")
        draws = ratio.stack(sample=("chain", "draw")).to_pandas().T
        return axis_differences(draws) if between_dimensions else draws

    def participant_attention(
        self, probability: float = 0.9, *, between_dimensions: bool = False
    ) -> pd.DataFrame:
        """log(a participant's full weight / the average participant's), by dimension.

        0 is average, and 0.69 is twice the average weight. A full weight includes sensitivity, so
        a noisier person has a lower one on every dimension. `between_dimensions=True` gives the
        difference of each two dimensions, in which that cancels.
        """
        return self._participant_attention(probability, between_dimensions).copy()

    @cached_property
    def _participant_attention(self) -> Callable[[float, bool], pd.DataFrame]:
        logs = self._view.log_relative(self._with_attention("participant"))
        return lru_cache(1)(partial(people.by_dimension, logs, "participant"))

    def participant_correlation(
        self, participant: str | None = None, other: str | None = None, probability: float = 0.9
    ) -> pd.DataFrame:
        """How alike two people are: the correlation between their log similarities.

        It is for two named people, for one with everybody else, or by default for all pairs.
        """
        self._with_attention("participant")
        labels = self.specification.individuals.roster.labels
        named = positions([x for x in (participant, other) if x is not None], labels, "participant")
        first, second = np.triu_indices(len(labels), 1)
        if len(named):
            second = named[1:] if len(named) > 1 else np.delete(np.arange(len(labels)), named)
            first = np.full(len(second), named[0])
        return people.correlations(self.predictor, first, second, probability)

    def covariate_effects(
        self,
        probability: float = 0.9,
        *,
        between_dimensions: bool = False,
        sensitivity: bool = False,
        standardised: bool = False,
    ) -> pd.DataFrame:
        """The change in log full weight for one unit more of a covariate, by dimension.

        A category has rows for each level against its first. `between_dimensions` is as for
        `participant_attention`. `sensitivity=True` gives the effect on log sensitivity instead.
        `standardised=True` takes the participants' standard deviation as the unit of each number.
        """
        covariates = self.specification.covariates
        if not covariates:
            raise InputError("This fit has no covariates. Fit bs.Model(covariates=table).")
        [logs] = covariates.identified(self._view).values()
        if standardised:
            coding = covariates.coding
            logs = logs * np.where(coding.is_number, coding.fitted.std(axis=0), 1)[:, None]
        if sensitivity:
            if between_dimensions:
                raise InputError("Give between_dimensions=True or sensitivity=True, not both.")
            logs = (logs.mean("dimension") / self._view.rho).expand_dims(dimension=["all"], axis=3)
        return people.by_dimension(logs, "covariate", probability, between_dimensions)

    def warn(self) -> None:
        super().warn()
        if message := self._crowding():
            warn(message)

    def notes(self) -> list[str]:
        notes = super().notes()
        if self.specification.guessing:
            notes += self.specification.guessing.notes(self._sampled)
        if self.specification.known:
            notes += idle_tables(self.posterior)
        if note := self._crowding():
            notes.append(note)
        if self._view.adrift:
            notes.append(
                "Axes that all groups weigh in the same proportion can rotate among themselves, as "
                "some do here, so do not interpret those singly. The rotation changes no "
                "similarity, and embedding() takes it out."
            )
        return notes

    def _orientation(self) -> str:
        free = self.free_axes
        fixed = [k for k in self.dimensions_that_matter if not any(k in axes for axes in free)]
        if len(self.dimensions_that_matter) < 2:
            return ""
        sentences = [f"The data fix the direction of {_named(fixed)}."] if fixed else []
        turned = self.specification.individuals.on or self.specification.free_rotation
        shown = ", and are shown on their principal axes" * turned
        sentences += [f"{_named(axes).capitalize()} can rotate together{shown}." for axes in free]
        return " ".join(sentences)

    def _crowding(self) -> str | None:
        """A warning, if the data fill all the dimensions that "auto" allowed."""
        ceiling = self.posterior.sizes["dimension"]
        if not self.specification.space.auto or ceiling >= len(self.trials.stimuli) - 1:
            return None
        if self.dimensions().probabilities.get(ceiling, 0) < 0.5:
            return None
        remedy = self.specification.crowding_remedy()
        return f"The data fill all {ceiling} dimensions, so more may be needed. {remedy}"


def _named(axes: list[int]) -> str:
    *rest, last = map(str, axes)
    return f"dimensions {', '.join(rest)} and {last}" if rest else f"dimension {last}"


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

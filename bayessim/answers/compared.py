"""What every contrast of groups shares: its caveats, its parts and its directions."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayessim.answers import pair_draws
from bayessim.attributes import TableOfAttributes, is_numeric, read_attributes
from bayessim.embedding.embedding_model import EmbeddingFit
from bayessim.embedding.geometry.frames import linear_maps
from bayessim.embedding.geometry.full_weights import ADJUSTED_NOTE
from bayessim.embedding.results import view
from bayessim.embedding.results.caveats import verdict_notes
from bayessim.embedding.results.predictor import EmbeddingPredictor
from bayessim.errors import InputError
from bayessim.fitting.fit import Fit
from bayessim.fitting.group_contrast import Compared, GroupContrast
from bayessim.similarity.lookup import positions
from bayessim.wording import quote, quote_some

FEW_PEOPLE = 5
POOR_FIT = 0.5  # the share of a property's variance, below which its direction means little


def checked(
    fit: Fit, group: Compared, other: str | None, ignore_individuals: bool
) -> tuple[GroupContrast, list[str]]:
    """Refuse a fit that cannot answer, and say what limits one that can."""
    pair_draws.require_fit(fit)
    contrast = GroupContrast.of(fit.groups, group, other)
    embedding = isinstance(fit, EmbeddingFit)
    refit = "Fit bs.Model(attention='participant') to trials with a `participant` column"
    if not fit.predictor.groups_differ:
        raise InputError(
            f"This model gives all groups the same similarities. {refit}."
            if embedding
            else "This model gives all groups the same similarities, so there is no contrast."
        )
    if isinstance(fit, EmbeddingFit) and fit.weighting("participant"):
        adjusted = [ADJUSTED_NOTE] * bool(fit.specification.covariates)
        return contrast, [*_people_notes(fit, contrast), *adjusted, *verdict_notes(fit)]
    alike = (
        "This fit takes all members of a group to see the stimuli alike, so it mistakes "
        "differences between people for one between groups, and its intervals are too narrow."
    )
    if not ignore_individuals:
        remedy = f"{refit}. Or, to" if embedding else "To"
        raise InputError(
            f"{alike} {remedy} describe just these people, pass ignore_individuals=True."
        )
    return contrast, [f"{alike} They describe these people only.", *verdict_notes(fit)]


def _people_notes(fit: EmbeddingFit, contrast: GroupContrast) -> list[str]:
    person, weight = fit.trials.participant, contrast.weights[fit.trials.group]
    own, rival = (set(person[side & (person >= 0)]) for side in (weight > 0, weight < 0))
    note = f"Intervals allow for differences between people ({len(own)} and {len(rival)})."
    if min(len(own), len(rival)) < FEW_PEOPLE:
        note += " With so few, they rest partly on the prior for how much people differ."
    if both := own & rival:
        note += f" The {len(both)} who are on both sides are " + (
            "compared with themselves."
            if fit.specification.repeats
            else "not paired in this fit. Fit again to pair them."
        )
    return [note]


def table(draws: dict[Any, np.ndarray], probability: float, name: str) -> pd.DataFrame:
    rows = signed(np.reshape([*draws.values()], (len(draws), -1)), probability)
    return rows.set_axis(pd.Index(list(draws), name=name))


def signed(values: np.ndarray, probability: float) -> pd.DataFrame:
    """A summary of (quantity, draw), with the probability of each sign."""
    positive = ((values > 0) + 0.5 * (values == 0)).mean(axis=1)
    return pair_draws.summary(values, probability).assign(p_positive=positive)


def at_equal_size(predictor: EmbeddingPredictor) -> EmbeddingPredictor:
    """The same draws without differences in noise: in each, all groups have one typical distance,
    the geometric mean of their own. Only the groups' similarities have a meaning then."""
    posterior, sizes = predictor.posterior, view.log_sizes(predictor)
    factor = np.exp(sizes.mean(axis=0) - sizes).T.reshape(*posterior["z"].shape[:2], -1)
    by_group = xr.DataArray(factor, dims=("chain", "draw", "group"))
    attention = posterior["attention"] * by_group ** predictor.specification.kernel.rho(posterior)
    return predictor.of(posterior.assign(attention=attention))


class Frame:
    """A fit's named axes, as `fit.embedding()` has them, for things that lie on the draws' own."""

    def __init__(self, fit: EmbeddingFit) -> None:
        self._fit, self.used = fit, np.array(fit.dimensions_that_matter) - 1
        z = fit.predictor.flat("z")
        self.coordinates = fit.embedding().values.reshape(z.shape)
        self.maps = linear_maps(z, self.coordinates)  # (draw, own axis, named axis)
        self.notes: list[str] = []

    def directions(self, along: TableOfAttributes) -> dict[str, np.ndarray]:
        """For each property, as (draw, dimension that matters), the unit vector along which it
        grows fastest."""
        known = read_attributes(along, noun="property", labels=self._fit.stimuli)
        if words := [name for name in known if not is_numeric(known[name])]:
            raise InputError(
                f"along= takes properties that are numbers, and {quote_some(words)} is not. For "
                "categories, use bs.similarity_contrast(categories=)."
            )
        found = {}
        for name, values in known.items():
            if values.nunique() < 2:
                raise InputError(f"The property {quote(name)} is the same for all stimuli.")
            z = self.coordinates[:, positions(values.index, self._fit.stimuli, "stimulus")]
            z = z[..., self.used] - z[..., self.used].mean(axis=1, keepdims=True)
            centred = (values - values.mean()).to_numpy(dtype=float)
            slope = np.linalg.pinv(z) @ centred
            found[str(name)] = slope / np.linalg.norm(slope, axis=1, keepdims=True)
            share = np.square(z @ slope[..., None]).mean() / centred.var()
            if share < POOR_FIT:
                self.notes.append(
                    f"The space holds only {share:.0%} of the variance of {quote(name)}, so its "
                    "direction stands for that property poorly."
                )
        return found

    def log_weights_along(self, logs: np.ndarray, direction: np.ndarray) -> np.ndarray:
        """Of log weights as (draw, own axis), (2, draw): that along a direction, and the mean of
        those across it."""
        turns = (self.maps / view.stretch(self._fit.predictor, None)[..., None])[..., self.used]
        along = np.vecdot(np.square(turns @ direction[..., None])[..., 0], logs)
        total = np.vecdot(np.square(turns).sum(axis=2), logs)
        return np.stack([along, (total - along) / max(1, len(self.used) - 1)])

"""Whether two groups see the same space: their difference in noise, in attention and in places."""

import textwrap
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from bayessim.answers import compared
from bayessim.answers.contrasts import attention_contrast
from bayessim.arguments import is_number
from bayessim.attributes import TableOfAttributes
from bayessim.embedding.embedding_model import EmbeddingFit
from bayessim.embedding.parts.shifts import MOVED, SHIFT, SURE
from bayessim.embedding.results import view
from bayessim.errors import InputError
from bayessim.fitting.disputes import tested_pairs
from bayessim.fitting.fit import Fit
from bayessim.fitting.group_contrast import Compared, GroupContrast
from bayessim.noted import noted
from bayessim.posterior.intervals import interval_ends, summarise
from bayessim.similarity.distance import minkowski
from bayessim.similarity.lookup import positions
from bayessim.wording import counted, quote_some

WIDESPREAD = 0.25  # of `moved`: the root mean square shift at which maps differ although none moved


@dataclass(frozen=True, eq=False, repr=False)
class SpaceContrast:
    """A difference between groups, in its three parts. Printed, it is a paragraph.

    Lengths are shares of the typical distance, the root mean square of those between two stimuli.

    Attributes:
        p_differ: The probability that the maps differ beyond noise and attention: that some
            stimulus moved, or that the root mean square of all shifts is over `moved` / 4.
        stimuli: How far each stimulus lies from its place for the other side (mean, sd, low, high),
            and `p_moved`, the probability that this is over `moved`. The surest come first.
        likeness: The correlation of all distances between the two maps, and between the maps of
            two halves of one group. Both are without noise, attention and errors of measurement.
        noise: Log ratios. A lower sensitivity, or a higher noise, makes a group noisier.
        attention: As `attention_contrast(between_dimensions=True)`; empty with one dimension.
        along: With properties, each stimulus's signed shift in the direction in which one grows.
        shifts: The draws, (chain, draw, stimulus, dimension), on the axes of `fit.embedding()`.
        places: Where the mean shifts start and end, (side, stimulus, dimension).
    """

    fit: EmbeddingFit
    contrast: GroupContrast
    moved: float
    probability: float
    p_differ: float
    stimuli: pd.DataFrame
    likeness: pd.DataFrame
    noise: pd.DataFrame
    attention: pd.DataFrame
    along: pd.DataFrame | None
    shifts: xr.DataArray
    places: xr.DataArray
    notes: list[str]

    def __repr__(self) -> str:
        parts = [*self.sentences(), *self.notes]
        return textwrap.fill(" ".join(parts), 96, break_on_hyphens=False)

    def sentences(self) -> list[str]:
        """Of the places, and then of attention and noise."""
        return [*self.of_places(), *self._of_attention(), *self._of_noise()]

    def of_places(self) -> list[str]:
        chance = "over 0.99" if self.p_differ > 0.99 else f"{self.p_differ:.2f}"
        chance = "under 0.01" if self.p_differ < 0.01 else chance
        sure = self.stimuli.index[self.stimuli["p_moved"] > SURE]
        who = counted(len(sure), "stimulus", "stimuli") if len(sure) else "No single stimulus"
        listed = f": {quote_some(sure)}" if len(sure) else ""
        alike = f"The two maps' distances correlate at {self._estimate(self.likeness.iloc[0], 3)}"
        for _, row in self.likeness.iloc[1:].iterrows():
            alike += f", and those of two halves of one group at {self._estimate(row, 3)}"
        return [
            f"For {self.contrast.words}, the probability that the maps differ beyond noise and "
            f"attention is {chance}.",
            f"{who} moved by more than {self.moved:g} of the typical distance with a probability "
            f"over {SURE}{listed}.",
            f"{alike}.",
        ]

    def _of_attention(self) -> list[str]:
        table = self.attention
        clear = table[(table["low"] > 0) | (table["high"] < 0)]
        if clear.empty:
            return ["No difference in attention has an interval that excludes 0."] * bool(
                len(table)
            )
        name = (clear["mean"].abs() / clear["sd"]).idxmax()
        among = f", the clearest of {len(table)} comparisons" * (len(table) > 1)
        return [f"Attention differs by {self._estimate(table.loc[name])} for {name}{among}."]

    def _of_noise(self) -> list[str]:
        rows = self.noise.iterrows()
        return [f"The log ratio of {name} is {self._estimate(row)}." for name, row in rows]

    def _estimate(self, row: pd.Series, digits: int = 2) -> str:
        mean, low, high = (f"{row[name]:z.{digits}f}" for name in ("mean", "low", "high"))
        return f"{mean} ({100 * self.probability:g}% interval {low} to {high})"


def space_contrast(
    fit: Fit,
    group: Compared,
    other: str | None = None,
    *,
    moved: float = MOVED,
    along: TableOfAttributes | None = None,
    probability: float = 0.9,
    ignore_individuals: bool = False,
) -> SpaceContrast:
    """Split a difference between groups into noise, attention and the places of the stimuli.

    Fits and groups are as for `attention_contrast`.

    Args:
        moved: A stimulus has moved if its shift is longer than this share of the typical distance.
        along: A table of the stimuli's properties, for the shifts and the attention along each.
    """
    contrast, notes = compared.checked(fit, group, other, ignore_individuals)
    interval_ends(probability)
    if not is_number(moved) or moved <= 0:
        raise InputError(f"moved is {moved!r}. Give a share of the typical distance, such as 0.2.")
    if not (isinstance(fit, EmbeddingFit) and fit.specification.shifts):
        raise InputError(
            "This fit gives each stimulus one place for all groups, so it cannot tell whether "
            "their maps differ. Fit bs.Model(places='group')."
        )
    # Only the judged stimuli: features say nothing of where another lies for one group.
    predictor, frame, labels = fit.predictor, compared.Frame(fit), list(fit.trials.stimuli)
    judged, rho = positions(labels, fit.stimuli, "stimulus"), predictor.kernel_values["rho"]
    offsets, count = fit.posterior[SHIFT].values, len(fit.groups)
    offsets = offsets.reshape(-1, *offsets.shape[2:])
    z, share = frame.coordinates[:, judged], np.abs(contrast.weights) / abs(contrast.weights).sum()
    shift = contrast.weights @ offsets[:, :, :count] @ frame.maps
    middle = z + share @ offsets[:, :, :count] @ frame.maps
    typical = minkowski(np.sqrt(2 * z.var(axis=1, ddof=1)), None, rho)
    length = minkowski(shift.swapaxes(0, 1), None, rho) / typical
    index = pd.Index(labels, name="stimulus")
    stimuli = summarise(pd.DataFrame(length.T, columns=index), probability)
    stimuli["p_moved"] = (length > moved).mean(axis=1)
    widespread = np.sqrt(np.square(length).mean(axis=0)) > WIDESPREAD * moved

    alike = {"the two maps": _likeness(middle + shift / 2, middle - shift / 2, rho)}
    of_half = fit.specification.shifts.maps.group[fit.specification.shifts.maps.halves]
    halves = [np.flatnonzero(of_half == g) + count for g in np.flatnonzero(contrast.weights)]
    if halves := [pair for pair in halves if len(pair) == 2]:
        own = ([z + offsets[:, :, h] @ frame.maps for h in pair] for pair in halves)
        each = [_likeness(first, second, rho) for first, second in own]
        alike["two halves of one group"] = np.mean(each, axis=0)

    signed = None
    if along is not None:
        relative = shift[..., frame.used] / typical[:, None, None]
        tables = {
            name: compared.signed((relative @ x[..., None])[..., 0].T, probability).set_axis(index)
            for name, x in frame.directions(along).items()
        }
        signed = pd.concat(tables, names=["property"])
    attention = compared.signed(np.empty((0, 2)), probability)
    if len(frame.used) > 1:
        attention = attention_contrast(
            fit,
            group,
            other,
            along=along,
            probability=probability,
            ignore_individuals=ignore_individuals,
            between_dimensions=True,
        )
    like, notes = fit.posterior["z"], [*notes, *frame.notes]
    ends = [middle.mean(axis=0) + sign * shift.mean(axis=0) / 2 for sign in (-1, 1)]
    meaning = f"Shares of the typical distance. p_moved is the probability of more than {moved:g}."
    return SpaceContrast(
        fit=fit,
        contrast=contrast,
        moved=moved,
        probability=probability,
        p_differ=float(((length > moved).any(axis=0) | widespread).mean()),
        stimuli=noted(stimuli.sort_values(["p_moved", "mean"], ascending=False), [meaning, *notes]),
        likeness=summarise(pd.DataFrame(alike), probability).rename_axis("between"),
        noise=_noise(fit, contrast, probability),
        attention=attention,
        along=signed,
        shifts=like.copy(data=shift.reshape(like.shape)).rename("shift"),
        places=xr.DataArray(
            ends,
            {"side": ["from", "to"], "stimulus": labels, "dimension": like["dimension"].values},
        ),
        notes=notes,
    )


def _likeness(one: np.ndarray, other: np.ndarray, rho: float | np.ndarray) -> np.ndarray:
    """For each draw of two maps, the correlation of their distances."""
    first, second = tested_pairs(one.shape[1])
    a, b = (minkowski((z[:, first] - z[:, second]).swapaxes(0, 1), None, rho) for z in (one, other))
    a, b = a - a.mean(axis=0), b - b.mean(axis=0)
    return (a * b).sum(axis=0) / np.sqrt((a * a).sum(axis=0) * (b * b).sum(axis=0))


def _noise(fit: EmbeddingFit, contrast: GroupContrast, probability: float) -> pd.DataFrame:
    """Choices show noise as sensitivity. Other tasks have it as a trait of each person, so there
    the people of each group are weighted at random, as in the Bayesian bootstrap."""
    found, rng = {}, np.random.default_rng(0)
    if fit.weighting("group").sensitivity:
        found["sensitivity"] = contrast.weights @ view.log_sizes(fit.predictor)
    for task in fit.tasks:
        name, data = f"{task.name}_noise", task.fitted
        if name not in fit.posterior or fit.posterior[name].ndim != 3:
            continue
        logs = np.log(fit.predictor.flat(name))
        if f"{task.name}_gain" in fit.posterior and task.fitted.KIND == "ratings":
            logs -= np.log(np.abs(fit.predictor.flat(f"{task.name}_gain")).clip(min=0.05))
        voice, total = rng.exponential(size=logs.shape), np.zeros(len(logs))
        for group, weight in contrast.terms:
            members = np.unique(task.person[np.array(data.groups)[data.group] == group])
            if not len(members):
                break
            total += weight * np.average(logs[:, members], 1, voice[:, members])
        else:
            if np.abs(total).max() > 1e-9:  # the same people on both sides have the same traits
                found[f"noise in {data.UNIT}s"] = total
    if not found:
        return compared.signed(np.empty((0, 2)), probability)
    return compared.table(found, probability, "contrast")

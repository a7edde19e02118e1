"""Differences between groups, with intervals that allow for differences between people."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from bayessim.answers import pair_draws
from bayessim.embedding.embedding_model import EmbeddingFit
from bayessim.embedding.geometry.full_weights import ADJUSTED_NOTE, RATIO_NOTE
from bayessim.embedding.results.caveats import verdict_notes
from bayessim.errors import InputError
from bayessim.fitting.fit import Fit, pair_positions
from bayessim.noted import noted
from bayessim.similarity.lookup import positions

FEW_PEOPLE = 5


def attention_contrast(
    fit: Fit,
    group: str,
    other: str,
    *,
    probability: float = 0.9,
    ignore_individuals: bool = False,
    between_dimensions: bool = False,
) -> pd.DataFrame:
    """log(group's full weight / other's) on each dimension that matters; likewise for sensitivity.

    A full weight includes sensitivity, so a noisier group has a lower one on every dimension.
    `between_dimensions=True` gives the difference of each two dimensions, in which that cancels.

    The fit must have weights for each participant, nested in groups, as by default. Any other
    takes a group's members to be all alike, and is refused unless `ignore_individuals` is set.

    Columns:
        mean, sd, low, high: The log ratio, with its central interval.
        p_positive: The probability that `group` has the greater value.
    """
    notes = _caveats(fit, group, other, ignore_individuals)
    if not isinstance(fit, EmbeddingFit):
        raise InputError("Only an embedding has attention. Use bs.similarity_contrast().")
    ratios = {}
    if between_dimensions or fit.weighting("group").attention:
        found = fit.log_ratio_draws(group, other, between_dimensions)
        ratios = {f"{found.columns.name} {name}": x.to_numpy() for name, x in found.items()}
    meaning = f"Log ratios of {group!r} to {other!r}: 0 is no difference."
    if between_dimensions:
        meaning = (
            f"Differences between two dimensions' log ratios of {group!r} to {other!r}. Above 0, "
            f"{group!r} favours the first dimension over the second more than {other!r} does."
        )
    elif len(ratios) > 1:
        meaning += f" {RATIO_NOTE} Pass between_dimensions=True for those."
    if fit.weighting("group").sensitivity and not between_dimensions:
        own, rival = (fit.sensitivity().sel(group=str(name)).values for name in (group, other))
        ratios["sensitivity"] = np.log(own / rival).ravel()
    if fit.weighting("participant") and fit.free_axes:
        notes.append(
            f"{fit.dimensions().orientation} Among axes that can rotate, a small difference along "
            "some other direction would look smaller still."
        )
    table = _contrast(np.array(list(ratios.values())), probability)
    notes = list(dict.fromkeys([meaning, *notes, *fit.notes()]))
    return noted(table.set_axis(pd.Index(ratios, name="contrast")), notes)


def similarity_contrast(
    fit: Fit,
    group: str,
    other: str,
    pairs: Iterable[tuple[Any, Any]] | None = None,
    *,
    probability: float = 0.9,
    ignore_individuals: bool = False,
) -> pd.DataFrame:
    """log(group's similarity / other's) for pairs of labels: by default, for all pairs.

    Fits and columns are as for `attention_contrast`.
    """
    notes = _caveats(fit, group, other, ignore_individuals)
    if pairs is None:
        first, second = pair_draws.all_pairs(
            np.arange(len(fit.stimuli)), "Name the pairs that you need."
        )
    else:
        first, second = pair_positions(pairs, fit.stimuli)
    if not len(first):
        raise InputError("The list of pairs is empty. Name some, or leave it out for all.")
    parts = []
    for part in pair_draws.pair_chunks(len(first), fit.predictor):
        own, rival = (
            fit.predictor.group_log_similarity(first[part], second[part], name)
            for name in (group, other)
        )
        parts.append(_contrast(own - rival, probability))
    meaning = (
        f"Log ratios of similarity, {group!r} to {other!r}: 0 is no difference. Each interval is "
        f"for one pair, so about {1 - probability:.0%} of them exclude 0 by chance, often together."
    )
    return noted(pair_draws.with_labels(fit, first, second, pd.concat(parts)), [meaning, *notes])


def _contrast(values: np.ndarray, probability: float) -> pd.DataFrame:
    positive = ((values > 0) + 0.5 * (values == 0)).mean(axis=1)
    return pair_draws.summary(values, probability).assign(p_positive=positive)


def _caveats(fit: Fit, group: str, other: str, ignore_individuals: bool) -> list[str]:
    """Refuse a fit that cannot answer, and say what limits one that can."""
    pair_draws.require_fit(fit)
    if len(fit.groups) < 2:
        raise InputError("A contrast needs two groups. Fit trials that have a `group` column.")
    first, second = positions([group, other], fit.groups, "group")
    if first == second:
        raise InputError(f"Both groups are {group!r}. Name two different ones.")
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
        return [*_people_notes(fit, first, second), *adjusted, *verdict_notes(fit)]
    alike = (
        "This fit takes all members of a group to see the stimuli alike, so it mistakes "
        "differences between people for one between groups, and its intervals are too narrow."
    )
    if not ignore_individuals:
        remedy = f"{refit}. Or, to" if embedding else "To"
        raise InputError(
            f"{alike} {remedy} describe just these people, pass ignore_individuals=True."
        )
    return [f"{alike} They describe these people only.", *verdict_notes(fit)]


def _people_notes(fit: Fit, first: int, second: int) -> list[str]:
    own, rival = (set(fit.trials.participant[fit.trials.group == g]) for g in (first, second))
    notes = [f"Intervals allow for differences between people ({len(own)} and {len(rival)})."]
    if min(len(own), len(rival)) < FEW_PEOPLE:
        notes[0] += " With so few, they rest partly on the prior for how much people differ."
    if both := own & rival:
        notes.append(
            f"{len(both)} took part in both groups, and count as a new person in each. If people "
            "resemble themselves across groups, the intervals are wider than they need be."
        )
    return notes

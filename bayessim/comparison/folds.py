"""Dealing trials into folds."""

from typing import Any

import numpy as np
import pandas as pd

from bayessim.arguments import usable_seed, whole_number
from bayessim.errors import InputError
from bayessim.judgments import read_study
from bayessim.judgments.mixed import Study, row_types, spans

HELD_OUT = ("trial", "participant", "stimulus")


def assign_folds(
    trials: Any, folds: Any = 10, *, by: str = "trial", seed: int | None = None
) -> np.ndarray:
    """Each trial's fold, from 1, as `cross_validate` deals them for the same arguments."""
    trials = read_study(trials)
    if by not in HELD_OUT:
        raise InputError(f"by={by!r} is unknown. Use 'trial', 'participant' or 'stimulus'.")
    if by == "stimulus":
        return stimulus_folds(trials, folds, seed)[0]
    if np.ndim(folds):
        return _given_folds(trials, folds, by)
    rng = np.random.default_rng(usable_seed(seed))
    if by == "trial":
        count = whole_number("folds", folds, 2, len(trials))
        people = rng.permutation(len(trials.participants) + 1)[trials.participant]
        return _deal(count, rng, row_types(trials)[1], trials.group, people)
    if (trials.participant < 0).any():
        raise InputError(
            "by='participant' needs a participant in every row, and row "
            f"{(trials.participant < 0).argmax()} (counting from 0) names none. Add a "
            "`participant` column, or use by='trial'."
        )
    people_count = len(trials.participants)
    if whole_number("folds", folds, 2) > people_count:
        raise InputError(
            f"folds is {folds}, but the number of participants is {people_count}. "
            + (f"Use folds={people_count}." if people_count > 1 else "Use by='trial'.")
        )
    first = np.unique(trials.participant, return_index=True)[1]
    return _deal(folds, rng, trials.group[first], row_types(trials)[1][first])[trials.participant]


def stimulus_folds(trials: Study, folds: Any, seed: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Each trial's fold, and each stimulus's. A trial is scored in the fold of its query, or of a
    random one of its items, since their order tells the answer."""
    if np.ndim(folds):
        raise InputError("by='stimulus' deals the folds itself. Give their number as folds.")
    rng, count = np.random.default_rng(usable_seed(seed)), len(trials.stimuli)
    of_stimulus = _deal(whole_number("folds", folds, 2, count), rng, np.zeros(count))
    place = rng.integers(3, size=len(trials))
    for _, part, span in spans(trials):
        if part.kind.row == "set":
            raise InputError(
                f"by='stimulus' cannot hold a stimulus out of a {part.UNIT}, which is one "
                "observation of many stimuli. Use by='participant' or by='trial'."
            )
        if part.kind.row == "display":
            place[span] *= part.per_row("odd_one_out")
            four = span.start + np.flatnonzero(part.per_row("quadruple"))
            place[four] = rng.integers(4, size=len(four))
        else:
            place[span] = rng.integers(2, size=len(part))
    return of_stimulus[trials.shown[np.arange(len(trials)), place]], of_stimulus


def predictable(
    trials: Study, held_out: np.ndarray, fitted: np.ndarray, by_features: bool
) -> np.ndarray:
    """Which held-out trials have a group and a kind that the fitted trials have too; and only such
    stimuli, unless features can place the others."""
    stimuli = np.isin(trials.shown, [-1, *np.unique(trials.shown[fitted])]).all(axis=1)
    known = np.isin(trials.group, trials.group[fitted])
    for _, _, span in spans(trials):
        known[span] &= fitted[span].any()
    return held_out & (stimuli | by_features) & known


def _deal(count: int, rng: np.random.Generator, *strata: np.ndarray) -> np.ndarray:
    """Shuffle within the strata, outermost first, and deal like cards: each is split evenly."""
    order = np.lexsort((rng.random(len(strata[0])), *strata[::-1]))
    return np.argsort(order) % count + 1


def _given_folds(trials: Study, labels: Any, by: str) -> np.ndarray:
    if np.shape(labels) != (len(trials),):
        raise InputError(
            f"folds has {np.size(labels):,} labels for {len(trials):,} trials. Give one for each "
            "row of trials.to_frame(), or a number of folds."
        )
    codes = pd.factorize(pd.Series(list(labels)), sort=True)[0] + 1
    if not codes.all():
        raise InputError(f"Row {codes.argmin()} (counting from 0) has no fold. Give it one.")
    if codes.max() < 2:
        raise InputError("folds puts every trial in one fold. Give at least two different labels.")
    if by == "participant" and not holds_out_people(trials, codes):
        raise InputError("These folds split a participant's trials. Leave out by='participant'.")
    return codes


def holds_out_people(trials: Study, fold: np.ndarray) -> bool:
    """Whether all trials name a participant, and each participant is in one fold."""
    pairs = np.unique(np.column_stack([trials.participant, fold]), axis=0)
    return bool((trials.participant >= 0).all() and len(pairs) == len(trials.participants))

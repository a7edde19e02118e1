"""Comparing fits of the same trials by PSIS-LOO."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayessim.comparison.ranking import rank
from bayessim.errors import BayessimWarning, ConvergenceWarning, InputError, warn
from bayessim.fitting.fit import Fit
from bayessim.judgments.mixed import Study, in_words, row_types, spans
from bayessim.noted import listed, noted
from bayessim.posterior.loo import count_high_k

KNOWN_PEOPLE = (
    "Leaving out one trial at a time measures how well new trials of these same participants are "
    "predicted. For new people, use bs.cross_validate(..., by='participant')."
)


def compare(fits: Mapping[str, Fit]) -> pd.DataFrame:
    """Rank fits of the same trials by leave-one-out prediction, best first.

    The table prints its conclusion in words; `.attrs["notes"]` holds those sentences.

    Columns:
        elpd, se: The summed log probability of left-out trials, and its standard error.
        p_loo: The effective number of parameters.
        elpd_diff, dse: The difference from the best fit, and its standard error. Standard errors
            are clustered by participant.
        mcse: The Monte Carlo error of elpd, which more draws would shrink.
        clearly_worse: Whether that difference is beyond both kinds of error.
        weight: The stacking weight, which is no probability that the model is true.
        loss: -elpd for each trial.
        high_k: Trials whose Pareto k is too high for their value to be trusted.
        converged: The fit's verdict.
    """
    _check_fits(fits)
    (first, reference), *_ = fits.items()
    rows = {name: _matching_rows(reference.trials, fit.trials) for name, fit in fits.items()}
    for name, found in rows.items():
        if found is None:
            raise InputError(
                f"{first!r} and {name!r} were fitted to different trials, so their scores cannot "
                f"be compared: {_difference(reference.trials, fits[name].trials)}"
            )
    results = {name: quiet_loo(fit) for name, fit in fits.items()}
    pointwise = pd.DataFrame({name: results[name].elpd_i.values[rows[name]] for name in fits})
    mcse = pd.Series({name: fit.loo_mcse() for name, fit in fits.items()})
    table, notes = rank(pointwise, reference.trials.participant, mcse)
    table.insert(2, "p_loo", [results[name].p for name in table.index])
    table["high_k"] = [count_high_k(results[name]) for name in table.index]
    table["converged"] = [fits[name].diagnose().converged for name in table.index]

    notes.append(KNOWN_PEOPLE)
    units = " or one ".join(dict.fromkeys(x.UNIT for _, x, _ in spans(reference.trials)))
    if units != "trial":
        notes.append(f"What is left out at a time here is one {units}.")
    if table["high_k"].any():
        counts = (f"{count:,} in {name!r}" for name, count in table["high_k"].items() if count)
        notes.append(
            f"Some of the {len(pointwise):,} trials have a high Pareto k ({', '.join(counts)}), so "
            "LOO is probably too kind there. If that could change the order, draw more or use "
            "bs.cross_validate()."
        )
    return noted(table, [*convergence_notes(table, "See diagnose() of the fit."), *notes])


def quiet_loo(fit: Fit) -> Any:
    """`fit.loo()` without its warning, for tables that count the high k themselves."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Pareto k is above", BayessimWarning)
        return fit.loo()


def convergence_notes(table: pd.DataFrame, remedy: str) -> list[str]:
    """A sentence on the rows that did not converge, if any. It is raised as a warning too."""
    if table["converged"].all():
        return []
    note = (
        f"{listed(table.index[~table['converged']])} did NOT converge, so this ranking may be "
        f"wrong. {remedy}"
    )
    warn(note, ConvergenceWarning)
    return [note]


def _check_fits(fits: Mapping[str, Fit]) -> None:
    if not isinstance(fits, Mapping) or not fits:
        given = "nothing" if isinstance(fits, Mapping) else f"a {type(fits).__name__}"
        raise InputError(f"compare got {given}. Give named fits: {{'a': fit_a, 'b': fit_b}}.")
    for name, fit in fits.items():
        if not isinstance(fit, Fit):
            raise InputError(
                f"{name!r} is a {type(fit).__name__}, and LOO needs a sampled fit. Use "
                "model.fit(trials), or bs.cross_validate() for point estimates."
            )


def _matching_rows(trials: Study, other: Study) -> np.ndarray | None:
    """Where each trial stands in `other`, or None unless the two hold the same trials."""
    if trials.fingerprint == other.fingerprint:
        return np.arange(len(trials))
    order, other_order = _sorted_rows(trials), _sorted_rows(other)
    if trials[order].fingerprint != other[other_order].fingerprint:
        return None
    return other_order[np.argsort(order)]


def _sorted_rows(study: Study) -> np.ndarray:
    """An order that does not depend on that of the file. Rows stay within their parts."""
    return np.concatenate(
        [
            span.start
            + np.lexsort((*x.sorted_codes("shown").T, row_types(x)[1], x.participant, x.group))
            for _, x, span in spans(study)
        ]
    )


def _difference(trials: Study, other: Study) -> str:
    if in_words(trials) != in_words(other):
        return f"{in_words(trials)} against {in_words(other)}. Fit both to one table."
    if (trials.participants, trials.groups) != (other.participants, other.groups):
        return (
            "their participants or groups differ. Fit both to one table; a model ignores groups "
            "with attention=None, and participants with lapse=False."
        )
    return "their displays or answers differ, or the order of repeated ones. Fit both to one table."

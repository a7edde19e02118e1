"""What a fit found, in the few sentences with which the report opens."""

from collections.abc import Iterator
from warnings import catch_warnings

import numpy as np
import pandas as pd

from bayessim.dual_process.model.feature_model import FeatureFit
from bayessim.embedding.embedding_model import EmbeddingFit
from bayessim.embedding.results.feature_shares import DETECTED, idle_tables, overall_shares
from bayessim.fitting.fit import Fit
from bayessim.judgments.mixed import Study, in_words, only_choices, spans
from bayessim.likelihoods.kind_agreement import disagreement_note
from bayessim.posterior.intervals import summarise
from bayessim.report import page_tables
from bayessim.report.table import estimate
from bayessim.trials import Trials
from bayessim.wording import counted, quote

ENOUGH_DRAWS = 1000  # for an interval to two decimals


def warnings(fit: Fit) -> list[str]:
    failed = "The fit did NOT converge, so the findings may be wrong. The verdict says what to try."
    empty = (
        "The fit found NO structure: it predicts left-out answers no better than guessing does. "
        "Do not interpret the figures or tables."
    )
    found = [failed] * (not fit.diagnose().converged)
    if not fit.finds_structure:
        return [*found, empty]
    small = fit.too_small() if isinstance(fit, EmbeddingFit) else None
    return [*found, small] if small else found


def remarks(fit: Fit) -> tuple[list[str], list[str]]:
    """The verdict's notes: those of which the fit warns, and those that need no action."""
    with catch_warnings(record=True, action="always") as caught:
        fit.warn()
    warned, notes = {str(warning.message) for warning in caught}, fit.diagnose().notes
    return [x for x in notes if x in warned], [x for x in notes if x not in warned]


def summary(fit: Fit) -> str:
    trials = fit.trials
    people = f" by {counted(len(trials.participants), 'participant')}" * bool(trials.participants)
    amount = in_words(trials) if only_choices(trials) is None else counted(len(trials), "judgment")
    return (
        f"The model was fitted to {amount} of {len(trials.stimuli):,} "
        f"stimuli{people}{', and the fit converged' * fit.diagnose().converged}."
    )


def of_fit(fit: Fit, held_out: Study | None) -> Iterator[str]:
    """What follows the findings about the stimuli."""
    trials = fit.trials
    if not fit.finds_structure:
        return
    if isinstance(fit, EmbeddingFit):
        if fit.model.features:
            yield from _features(fit)
        if fit.weighting("group").attention and len(fit.dimensions_that_matter) > 1:
            yield _attention(fit)
        if fit.weighting("participant") and len(fit.dimensions_that_matter) > 1:
            yield _individuals(fit)
        if fit.specification.covariates:
            yield _covariates(fit)
    elif isinstance(fit, FeatureFit):
        yield _weights(fit)
    if isinstance(fit, EmbeddingFit) and len(trials.parts) > 1:
        yield _kinds(fit)
    if held_out is None and isinstance(fit, EmbeddingFit):
        return  # its reliability has a score that does not flatter it
    for _, part, _ in spans(trials if held_out is None else held_out):
        fitted = any(part.fingerprint == own.fingerprint for _, own, _ in spans(trials))
        chosen = only_choices(part)
        text = _errors(fit, part, fitted) if chosen is None else _accuracy(fit, chosen, fitted)
        yield text + f" Fitted {part.UNIT}s flatter a model." * fitted


def _features(fit: EmbeddingFit) -> Iterator[str]:
    for name, row in overall_shares(fit.posterior).iterrows():
        if row["low"] >= DETECTED:
            share = estimate(row, ".0%")
            yield f"The table {quote(name)} accounts for {share} of the embedding's variance."
    yield from idle_tables(fit.posterior)
    if count := len(fit.stimuli) - len(fit.trials.stimuli):
        unjudged = counted(count, "further stimulus", "further stimuli")
        yield f"Features alone place {unjudged} that nobody judged."


def _attention(fit: EmbeddingFit) -> str:
    table = pd.concat(
        {
            pair: summarise(fit.log_ratio_draws(*pair, True), 0.9)
            for pair in page_tables.group_pairs(fit)
        }
    )
    clear = table[(table["low"] > 0) | (table["high"] < 0)]
    if clear.empty:
        return (
            "No difference in attention between groups has a 90% interval that excludes 0, which "
            "does not show that there is none."
        )
    group, other, axes = key = (clear["mean"].abs() / clear["sd"]).idxmax()
    row = clear.loc[key]
    if row["mean"] < 0:
        group, other, row = other, group, -row.rename({"low": "high", "high": "low"})
    first, second = axes.split(" - ")
    text = (
        f"Group {quote(group)} favours dimension {first} over dimension {second} more than group "
        f"{quote(other)} does: the difference in log weights is {estimate(row, '.2f')}."
    )
    if len(table) > 1:
        text += (
            f" This is the clearest of {len(table):,} comparisons, with no correction for their "
            "number."
        )
    return text + page_tables.attention_caveat(fit)


def _individuals(fit: EmbeddingFit) -> str:
    step = max(1, fit.predictor.n_draws // ENOUGH_DRAWS)
    logs = np.log(fit.attention("participant", relative=True).values[:, ::step])
    own = logs - logs.mean(axis=3, keepdims=True)  # without sensitivity
    ratio = summarise(pd.DataFrame(np.exp(own.std(axis=(2, 3))).ravel()), 0.9).iloc[0]
    return (
        "A participant's weight on a dimension typically differs from the average by a factor of "
        f"{estimate(ratio, '.2f')}, apart from their overall sensitivity."
    )


def _covariates(fit: EmbeddingFit) -> str:
    table = fit.covariate_effects()
    clear = table[(table["low"] > 0) | (table["high"] < 0)]
    if clear.empty:
        return (
            "No covariate's effect has a 90% interval that excludes 0, which does not show that "
            "there is none."
        )
    name, dimension = key = (clear["mean"].abs() / clear["sd"]).idxmax()
    is_number = fit.model.covariates and name in fit.model.covariates.table
    step = f"One unit more of {quote(name)}" if is_number else f"The contrast {quote(name)}"
    among = f" This is the clearest of {len(table):,} effects, with no correction for their number."
    return (
        f"{step} changes the log weight on dimension {dimension} by "
        f"{estimate(clear.loc[key], '.2g')}.{among * (len(table) > 1)}"
    )


def _weights(fit: FeatureFit) -> str:
    weights = fit.weights()
    feature, measure = key = weights["mean"].idxmax()
    return (
        f"The feature {quote(feature)} has the largest mean weight, under the measure {measure}: "
        f"{estimate(weights.loc[key], '.2f')}, where all weights sum to 1."
    )


def _accuracy(fit: Fit, trials: Trials, fitted: bool) -> str:
    score = fit.score(trials).loc["all"]
    return (
        f"The option that the model finds likeliest was the one selected first in "
        f"{score['accuracy']:.0%} of the {'fitted' if fitted else 'held-out'} trials, where "
        f"guessing would get {score['chance_accuracy']:.0%}."
    ) + " In an unranked trial, any selection counts." * any(not x.ranked for x in trials.types)


def _errors(fit: Fit, data: Study, fitted: bool) -> str:
    score = fit.score(data).iloc[0]
    return (
        f"The model's predictions of the {'fitted' if fitted else 'held-out'} {data.UNIT}s "
        f"correlate at {score['correlation']:.2f} with the answers. Their root mean squared error "
        f"is {score['rmse']:.3g}, where always answering the mean gives {score['chance_rmse']:.3g}."
    )


def _kinds(fit: EmbeddingFit) -> str:
    table = fit.kind_agreement()
    if table["observed"].isna().all():
        return "The kinds of judgment share too few pairs to tell whether they measure one space."
    return disagreement_note(table) or (
        "No two kinds of judgment clearly disagree about the space, which does not show that they "
        "measure the same one."
    )

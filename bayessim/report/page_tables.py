"""The report's tables about the model and how well it fits."""

from collections.abc import Iterator
from copy import copy

import numpy as np
import pandas as pd

from bayessim.dual_process.model.feature_model import FeatureFit
from bayessim.embedding.embedding_model import EmbeddingFit
from bayessim.embedding.geometry.full_weights import ADJUSTED_NOTE, RATIO_NOTE
from bayessim.fitting.fit import Fit
from bayessim.fitting.predictive_checks import CHECK_DRAWS, predictive_table
from bayessim.judgments.mixed import Study, choices_in, only_choices
from bayessim.posterior.intervals import summarise
from bayessim.report.table import INTERVALS, Table, table
from bayessim.trials import Trials

MOST_GROUPS_IN_PAIRS = 4
MOST_CHECKED = 50_000  # fitted choices; so many give an accuracy to within about 0.005

OTHER_SCORES = (
    " For judgments other than choices, loss is that of one rating, cell, board, sort or answer, "
    "and rmse is the root mean squared error of the expected answers. Chance always answers the "
    "mean."
)


def of_ranking(ranking: pd.DataFrame) -> Table:
    return table(
        "Leave-one-out cross-validation",
        "elpd is the summed log probability of left-out trials, and dse the standard error of its "
        "difference from the best. mcse is how much elpd would change under another seed. A "
        "stacking weight is no probability that a model is true.",
        ranking,
    )


def of_fit(fit: Fit, held_out: Study | None) -> Iterator[Table]:
    if len(parameters := fit.parameters()):
        yield table("Parameters", INTERVALS, parameters)
    if isinstance(fit, FeatureFit):
        yield table("Feature weights", f"The weights sum to 1. {INTERVALS}", fit.weights())
    if isinstance(fit, EmbeddingFit):
        found = fit.dimensions()
        text = (
            f"Dimensions that matter: {found.in_words}, of {len(found.scales)} that the model "
            f"allowed. {found.orientation} The table gives the spread of the stimuli along each "
            f"dimension of the figures, and its share of the variance. {INTERVALS} The last column "
            "is the probability that the dimension matters."
        )
        yield table("Dimensions", text, found.scales)
        if fit.model.features:
            text = (
                "The share of the judged stimuli's variance that each table of features accounts "
                f"for, in all and along each dimension. {INTERVALS}"
            )
            yield table("Known features", text, fit.feature_shares())
        if fit.weighting("group").attention:
            yield from _attention(fit)
        if fit.specification.covariates:
            yield from _covariates(fit)
    scores = (
        "Loss is the mean negative log probability of a trial. Accuracy is how often the first "
        "selection was the likeliest, and agreement how often two people made the same one."
    )
    if only_choices(fit.trials) is None:
        scores = scores * (choices_in(fit.trials) is not None) + OTHER_SCORES
    if isinstance(fit, EmbeddingFit) and len(fit.trials.parts) > 1:
        text = (
            "The rank correlation between two kinds' raw answers, over the pairs that both judged, "
            f"beside what the one shared space would give. {INTERVALS}"
        )
        yield table("Agreement between the kinds of judgment", text, fit.kind_agreement())
    some, sampled = _sample(fit)
    if held_out is None:
        text = f"{scores} These trials were fitted, which flatters the model."
        few = copy(fit)  # every trial under every draw would take longer than all the rest
        few.predictor = fit.predictor.thinned(CHECK_DRAWS)
        text += f" The scores rest on {few.predictor.n_draws:,} draws."
        yield table("Fit to the trials", text + sampled, few.score(some))
    else:
        yield table("Prediction of held-out trials", scores, fit.score(held_out))
    yield table(
        "Predictive check",
        "The real answers beside answers that the fit simulates. A p value near 0 or 1 marks "
        "something in the data that the model does not reproduce." + sampled,
        fit.predictive_check() if some is None else predictive_table(fit.predictor, some, 0.9, 0),
    )
    text = "The value that each setting of the model took for this study, and why."
    yield table("Settings", text, fit.settings().map(_setting), prose=True)


def _sample(fit: Fit) -> tuple[Trials | None, str]:
    """Of a very large study of choices, with the sentence that says so."""
    trials = only_choices(fit.trials)
    if trials is None or len(trials) <= MOST_CHECKED:
        return None, ""
    rows = np.random.default_rng(0).choice(len(trials), MOST_CHECKED, replace=False)
    return trials[np.sort(rows)], (
        f" The table is of a random {MOST_CHECKED:,} of the {len(trials):,} trials; fit.score() "
        "and fit.predictive_check() use all."
    )


def _setting(value: object) -> str:
    return f"{value:.3g}" if isinstance(value, float) else str(value)


def attention_caveat(fit: EmbeddingFit) -> str:
    if fit.weighting("participant"):
        return f" {ADJUSTED_NOTE}" * bool(fit.specification.covariates)
    return (
        " This model takes a group's members to attend alike. If they differ, the intervals "
        "are too narrow for a claim about the groups: fit attention by participant for that."
    )


def group_pairs(fit: Fit) -> list[tuple[str, str]]:
    """All pairs of a few groups; of many, the first with each other one."""
    groups = fit.groups
    firsts = groups if len(groups) <= MOST_GROUPS_IN_PAIRS else groups[:1]
    return [(a, b) for place, a in enumerate(firsts) for b in groups[place + 1 :]]


def _attention(fit: EmbeddingFit) -> Iterator[Table]:
    pairs, caveat = group_pairs(fit), INTERVALS + attention_caveat(fit)

    def ratios(between: bool) -> pd.DataFrame:
        each = {f"{a} / {b}": summarise(fit.log_ratio_draws(a, b, between), 0.9) for a, b in pairs}
        return pd.concat(each, names=["groups"])

    text = f"The logarithm of one group's weight over another's. {RATIO_NOTE} {caveat}"
    yield table("Log attention ratios", text, ratios(False))
    if len(fit.dimensions_that_matter) > 1:
        text = (
            "One dimension's log ratio minus another's. Above 0, the first group favours the "
            f"first dimension over the second more than the other group does. {caveat}"
        )
        yield table("Differences between dimensions", text, ratios(True))


def _covariates(fit: EmbeddingFit) -> Iterator[Table]:
    text = (
        "The change in a log weight for one unit more of a number, or from one level of a "
        f"category to another, with the group and other covariates unchanged. {INTERVALS}"
    )
    yield table("Covariate effects", text, fit.covariate_effects())
    text = f"The same for log sensitivity, the factor on all distances. {INTERVALS}"
    yield table("Covariate effects on sensitivity", text, fit.covariate_effects(sensitivity=True))

"""The report's tables, as text that the template escapes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayessim.comparison.ranking import IN_NATS
from bayessim.dual_process.model.feature_model import FeatureFit
from bayessim.embedding.embedding_model import EmbeddingFit
from bayessim.embedding.geometry.full_weights import ADJUSTED_NOTE, RATIO_NOTE
from bayessim.embedding.results.people import MOST_PEOPLE_IN_PAIRS
from bayessim.fitting.fit import Fit
from bayessim.judgments import Mixed
from bayessim.judgments.mixed import Study, choices_in
from bayessim.posterior.intervals import summarise
from bayessim.trials import Trials

MOST_ROWS = 2000
MOST_OPEN_ROWS = 6  # a longer table is folded away
MOST_GROUPS_IN_PAIRS = 4
DECIMALS = dict.fromkeys(IN_NATS, 1) | {"median_rt_ms": 0}
INTERVALS = "Low and high bound central 90% intervals."

OTHER_SCORES = (
    " For judgments other than choices, loss is that of one rating, cell, board or sort, and rmse "
    "is the root mean squared error of the expected answers. Chance always answers the mean."
)
PEOPLE_ORDER = {
    "better_than_chance": "Better than chance is 1 − loss / chance loss.",
    "correlation": "The correlation is that of a person's answers with the expected ones.",
}


@dataclass(frozen=True)
class Table:
    """The first `n_labels` cells of each row name it."""

    title: str
    text: str
    header: list[str]
    rows: list[list[str]]
    n_labels: int

    @property
    def folded(self) -> bool:
        return len(self.rows) > MOST_OPEN_ROWS


def of_ranking(ranking: pd.DataFrame) -> Table:
    return _table(
        "Leave-one-out cross-validation",
        "elpd is the summed log probability of left-out trials, and dse the standard error of its "
        "difference from the best. mcse is how much elpd would change under another seed. A "
        "stacking weight is no probability that a model is true.",
        ranking,
    )


def of_fit(fit: Fit, held_out: Study | None) -> Iterator[Table]:
    if len(parameters := fit.parameters()):
        yield _table("Parameters", INTERVALS, parameters)
    if isinstance(fit, FeatureFit):
        yield _table("Feature weights", f"The weights sum to 1. {INTERVALS}", fit.weights())
    if isinstance(fit, EmbeddingFit):
        found = fit.dimensions()
        text = (
            f"Dimensions that matter: {found.in_words}, of {len(found.scales)} that the model "
            f"allowed. {found.orientation} The table gives the spread of the stimuli along each "
            f"dimension of the figures, and its share of the variance. {INTERVALS} The last column "
            "is the probability that the dimension matters."
        )
        yield _table("Dimensions", text, found.scales)
        if fit.model.features:
            text = (
                "The share of the judged stimuli's variance that each table of features accounts "
                f"for, in all and along each dimension. {INTERVALS}"
            )
            yield _table("Known features", text, fit.feature_shares())
        if fit.weighting("group").attention:
            yield from _attention(fit)
        if fit.weighting("participant"):
            yield from _individuals(fit)
    scores = (
        "Loss is the mean negative log probability of a trial. Accuracy is how often the first "
        "selection was the likeliest, and agreement how often two people made the same one."
    )
    if not isinstance(fit.trials, Trials):
        scores = scores * (choices_in(fit.trials) is not None) + OTHER_SCORES
    if isinstance(fit, EmbeddingFit) and isinstance(fit.trials, Mixed):
        text = (
            "The rank correlation between two kinds' raw answers, over the pairs that both judged, "
            f"beside what the one shared space would give. {INTERVALS}"
        )
        yield _table("Agreement between the kinds of judgment", text, fit.kind_agreement())
    if held_out is None:
        text = f"{scores} These trials were fitted, which flatters the model."
        yield _table("Fit to the trials", text, fit.score())
    else:
        yield _table("Prediction of held-out trials", scores, fit.score(held_out))
    yield _table(
        "Predictive check",
        "The real answers beside answers that the fit simulates. A p value near 0 or 1 marks "
        "something in the data that the model does not reproduce.",
        fit.predictive_check(),
    )
    if fit.trials.participants:
        people = fit.participants()
        order = [name for name in PEOPLE_ORDER if name in people]
        text = " ".join(
            ["Those closest to chance come first.", *map(PEOPLE_ORDER.__getitem__, order)]
        )
        people = people.sort_values(order)
        yield _table("Participants", text, people)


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
    yield _table("Log attention ratios", text, ratios(False))
    if len(fit.dimensions_that_matter) > 1:
        text = (
            "One dimension's log ratio minus another's. Above 0, the first group favours the "
            f"first dimension over the second more than the other group does. {caveat}"
        )
        yield _table("Differences between dimensions", text, ratios(True))


def _individuals(fit: EmbeddingFit) -> Iterator[Table]:
    text = (
        "The logarithm of a participant's weight over the average participant's, so 0 is average. "
        f"Somebody who is merely noisier has a lower weight on every dimension. {INTERVALS}"
    )
    yield _table("Participants' attention", text, fit.participant_attention())
    if 1 < len(fit.specification.individuals.roster) <= MOST_PEOPLE_IN_PAIRS:
        text = (
            "The correlation between two participants' log similarities, the least alike first. "
            f"{INTERVALS}"
        )
        pairs = fit.participant_correlation().sort_values("mean")
        yield _table("How alike participants are", text, pairs)
    if fit.specification.covariates:
        text = (
            "The change in a log weight for one unit more of a number, or from one level of a "
            f"category to another, with the group and other covariates unchanged. {INTERVALS}"
        )
        yield _table("Covariate effects", text, fit.covariate_effects())
        text = f"The same for log sensitivity, the factor on all distances. {INTERVALS}"
        yield _table(
            "Covariate effects on sensitivity", text, fit.covariate_effects(sensitivity=True)
        )


def _table(title: str, text: str, frame: pd.DataFrame) -> Table:
    if len(frame) > MOST_ROWS:
        text += f" These are the first {MOST_ROWS:,} of {len(frame):,} rows."
    flat = frame.head(MOST_ROWS).dropna(axis=1, how="all").reset_index()
    columns = [[_cell(value, DECIMALS.get(name)) for value in flat[name]] for name in flat]
    header = [str(name).replace("_", " ") for name in flat]
    return Table(title, text, header, [*map(list, zip(*columns, strict=True))], frame.index.nlevels)


def _cell(value: Any, decimals: int | None) -> str:
    if isinstance(value, str):
        return value
    if pd.isna(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, int | np.integer):
        return f"{value:,}"
    tiny = decimals is None and 0 < abs(value) < 0.001
    return format(value, ".1e" if tiny else f",.{3 if decimals is None else decimals}f")

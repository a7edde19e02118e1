"""Whether the kinds of judgment in one fit agree about the space.

Each kind ranks the pairs by its raw answers. Noise alone keeps two such rankings from agreeing
fully, so their correlation is set beside that of answers simulated from the one shared space.
"""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from bayessim.fitting.answer_model import AnswerModel
from bayessim.fitting.predictive_checks import replicated_row
from bayessim.judgments.mixed import Mixed
from bayessim.likelihoods.checks import pair_means, singly
from bayessim.likelihoods.task import SpaceDraws
from bayessim.tables.labels import recode

LEAST_PAIRS = 10
FALSE_ALARM = 0.01
CLEARLY = 1.645  # standard errors of a rank correlation between unrelated kinds
LEAST_SHORTFALL = 0.05  # in the correlation; large studies would show any trifle


def correlations(space: SpaceDraws, study: Mixed) -> dict[tuple[str, str], Any]:
    """For each two parts: their shared pairs, their correlation, and the simulated ones."""
    rng = np.random.default_rng(0)
    models = space.specification.answer_models
    real = _correlated({x: x.fitted for x in models}, study)
    simulated = []
    for one in singly(space):
        # If different people did each task, their own weights could absorb the difference.
        one = one.with_people_shuffled(rng)
        simulated.append(_correlated({x: x.simulated(one, x.fitted, rng) for x in models}, study))
    return {
        names: (*found, np.array([each[names][1] for each in simulated]))
        for names, found in real.items()
    }


def _correlated(
    answers: dict[AnswerModel, Any], study: Mixed
) -> dict[tuple[str, str], tuple[int, float]]:
    """For each two parts: how many values they share, and the rank correlation of those."""
    means = {x: _closeness(x, data, study) for x, data in answers.items() if not x.POOLS_PAIRS}
    found = {}
    for a, b in combinations(answers, 2):
        if a in means and b in means:
            table = pd.DataFrame({0: means[a], 1: means[b]})
        else:
            pooling, other = (b, a) if a in means else (a, b)
            table = pooling.beside(answers[pooling], means[other], study.stimuli)
        table = table.dropna()
        found[a.name, b.name] = len(table), table.corr("spearman", LEAST_PAIRS).iat[0, 1]
    return found


def agreement_table(found: dict[tuple[str, str], Any], probability: float) -> pd.DataFrame:
    rows = {}
    for names, (count, observed, simulated) in found.items():
        usable = simulated[~np.isnan(simulated)]
        row: dict[str, Any] = {"pairs": count, "observed": observed, "disagree": False}
        row["related"] = bool(observed * np.sqrt(count) > CLEARLY)
        if len(usable) and not np.isnan(observed):
            row |= replicated_row(np.array(observed), usable, probability)
            rare = np.mean(usable <= observed) <= FALSE_ALARM
            row["disagree"] = bool(rare and usable.mean() - observed > LEAST_SHORTFALL)
        rows[names] = row
    columns = ["pairs", "observed", "simulated", "simulated_low", "simulated_high"]
    table = pd.DataFrame.from_dict(rows, orient="index")
    table = table.reindex(columns=[*columns, "disagree", "related"])
    return table.rename_axis(["kind", "other"])


def disagreement_note(table: pd.DataFrame) -> str | None:
    listed = [
        f"{row.Index[0]} and {row.Index[1]} correlate at {row.observed:.2f}, where one space would "
        f"give about {row.simulated:.2f}"
        for row in table[table["disagree"]].itertuples()
    ]
    if not listed:
        return _unrelated_note(table)
    return (
        f"The kinds of judgment disagree about the space. Over pairs, {'; '.join(listed)}. The "
        "shared space is a compromise. Fit each kind alone to see how they differ."
    )


def _unrelated_note(table: pd.DataFrame) -> str | None:
    """A flexible kind can bend the space until it foretells no correlation either."""
    listed = [
        f"{row.Index[0]} and {row.Index[1]} correlate at only {row.observed:.2f}"
        for row in table[~table["related"]].dropna(subset="observed").itertuples()
    ]
    if not listed:
        return None
    return (
        f"Nothing shows that the kinds of judgment tell of one space. Over pairs, "
        f"{'; '.join(listed)}. Fit each kind alone, and compare the maps."
    )


def _closeness(model: AnswerModel, data: Any, study: Mixed) -> pd.Series:
    """For each pair, the mean answer, signed to rise with similarity."""
    pairs = model.pairs(data)
    first, second = recode(np.array([pairs.first, pairs.second]), data.stimuli, study.stimuli)
    return model.sign * pair_means(pairs._replace(first=first, second=second))["mean"]

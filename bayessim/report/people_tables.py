"""The tables with a row for each person, from which a reader can also look one up."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bayessim.embedding.embedding_model import EmbeddingFit
from bayessim.embedding.results.people import MOST_PEOPLE_IN_PAIRS
from bayessim.fitting.fit import Fit
from bayessim.fitting.lapses import FLAGGED
from bayessim.report.table import Table, table, with_intervals

BRACKETS = "Brackets hold central 90% intervals."
COLUMNS = {
    "p_guessing": "P guessing is the probability that a person answered without regard to the "
    "stimuli. A guesser's other estimates say nothing of how they see the stimuli.",
    "agreement": "Agreement is the correlation of a person's raw answers with what the others' "
    "predict; it is about 0 for one who guesses.",
    "lapse": "Lapse is the share of random answers.",
    "better_than_chance": "Better than chance is 1 − loss / chance loss.",
    "fitted_correlation": "The fitted correlation is that of the answers with the model's.",
    "same_response": "Same response is the share of ratings with the person's commonest value.",
    "same_position": "Same position is the share of choices at their commonest place on screen.",
}
ORDER = ("agreement", "better_than_chance", "fitted_correlation")


def of_fit(fit: Fit, participants: pd.DataFrame) -> Iterator[Table]:
    yield _participants(participants)
    if isinstance(fit, EmbeddingFit) and fit.weighting("participant"):
        yield _attention(fit)
        if 1 < len(fit.specification.individuals.roster) <= MOST_PEOPLE_IN_PAIRS:
            yield _likeness(fit)


def _participants(people: pd.DataFrame) -> Table:
    people = people.dropna(axis=1, how="all")
    first = [name for name in COLUMNS if name in people]
    text = " ".join(["The most doubtful come first.", *map(COLUMNS.__getitem__, first)])
    people = people[[*first, *people.columns.drop(first)]]
    people = people.sort_values([name for name in ORDER if name in people])
    if "p_guessing" in people:  # only where it is clear, so that noise does not shuffle the rest
        people = people.sort_values("p_guessing", key=lambda p: ~(p > FLAGGED), kind="stable")
    for name in [name for name in people if f"{name}_low" in people]:
        people[name] = with_intervals(people, name)
        people = people.drop(columns=[f"{name}_low", f"{name}_high"])
    return table("Participants", f"{text} {BRACKETS}", people, people.index.get_level_values(-1))


def _attention(fit: EmbeddingFit) -> Table:
    text = (
        "The logarithm of a participant's weight over the average participant's, so 0 is average. "
        f"Somebody who is merely noisier has a lower weight on every dimension. {BRACKETS}"
    )
    roster = fit.specification.individuals.roster
    cells = with_intervals(fit.participant_attention()).unstack().loc[roster.labels]
    return table(
        "Participants' attention", text, cells.add_prefix("dimension "), roster.participants
    )


def _likeness(fit: EmbeddingFit) -> Table:
    roster, pairs = fit.specification.individuals.roster, fit.participant_correlation()
    both = pd.concat([pairs, pairs.swaplevel().rename_axis(pairs.index.names)]).reset_index()
    means = both.groupby("participant")["mean"]
    rows = means.mean().to_frame("mean over the others")
    for name, found in (("most", means.idxmax()), ("least", means.idxmin())):
        rows[f"{name} like"] = both.loc[found, "other"].to_numpy()
        rows[f"{name} like: correlation"] = with_intervals(both.loc[found]).to_numpy()
    rows = rows.iloc[np.argsort(rows.iloc[:, 0].to_numpy(), kind="stable")]
    text = (
        "The correlation between two participants' log similarities in the model, the most unusual "
        f"person first. {BRACKETS} fit.participant_correlation() gives every pair."
    )
    who = dict(zip(roster.labels, roster.participants, strict=True))
    return table("How alike participants are", text, rows, [who[label] for label in rows.index])

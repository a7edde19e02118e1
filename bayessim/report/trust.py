"""How far the map and the people can be trusted, in the sentences that a reviewer asks for."""

from collections.abc import Iterator

import pandas as pd

from bayessim.embedding.results.reliability import TRUTH
from bayessim.likelihoods.guessing import flagged
from bayessim.report.table import INTERVALS, Table, estimate, table
from bayessim.wording import counted, quote, quote_some

ALWAYS, LEAST_ANSWERS = 0.95, 20  # a share of so many answers, for a habit
HABITS = {"same_response": "gave the same rating", "same_position": "chose the same position"}


def of_map(reliability: pd.DataFrame) -> Iterator[str]:
    rows = reliability.rename(columns={"value": "mean"})
    yield (
        "If the model holds, the map's similarities correlate with the true ones at about "
        f"{estimate(rows.loc[('all', TRUTH)], '.2f')}."
    )
    kinds = rows.drop(index="all", level="kind").groupby("kind", sort=False)
    for kind, own in kinds:
        sentences = [
            _measure(measure, row) for (_, measure), row in own.dropna(subset="mean").iterrows()
        ]
        if text := " ".join(filter(None, sentences)):
            yield f"{str(kind).capitalize()}: " * (len(kinds) > 1) + text


def reliability_table(reliability: pd.DataFrame, said: list[str]) -> Table:
    text = " ".join([*(x for x in reliability.attrs["notes"] if x not in said), INTERVALS])
    return table("Reliability", text, pd.DataFrame(reliability))


def of_people(people: pd.DataFrame) -> Iterator[str]:
    """From `fit.participants()`, in which somebody has a row for each kind of a mix."""
    guessed = flagged(people)
    if guessed:
        yield (
            f"{counted(len(guessed), 'participant')} probably answered without regard to the "
            f"stimuli: {quote_some(guessed)}. The model allows for that."
        )
    elif "p_guessing" in people:
        yield "Nobody is likely to have answered without regard to the stimuli."
    others = people[~people.index.get_level_values(-1).isin(guessed)]
    if "lapse" in others and len(rates := others.dropna(subset="lapse")) > 1:
        worst = rates.loc[rates["lapse"].idxmax()]
        row = worst[["lapse", "lapse_low", "lapse_high"]].set_axis(["mean", "low", "high"])
        name = rates.index.get_level_values(-1)[rates["lapse"].argmax()]
        yield (
            f"{'Of the others, the' if guessed else 'The'} median participant answered an "
            f"estimated {rates['lapse'].median():.0%} of trials at random. "
            f"The highest rate is that of {quote(name)}: {estimate(row, '.0%')}."
        )
    enough = people.filter(["trials", "ratings"]).max(axis=1) >= LEAST_ANSWERS
    for column, habit in HABITS.items():
        shares = _highest(people.reindex(columns=[column]).loc[enough, column])
        if len(who := shares.index[shares >= ALWAYS]):
            yield f"{counted(len(who), 'participant')} almost always {habit}: {quote_some(who)}."


def _highest(values: pd.Series) -> pd.Series:
    return values.dropna().groupby(level=-1).max().sort_values(ascending=False)


def _measure(measure: str, row: pd.Series) -> str:
    ceiling = "" if pd.isna(row["ceiling"]) else f", against a ceiling of {row['ceiling']:.0%}"
    return {
        "split halves": f"Two halves of the people agree at r = {row['mean']:z.2f} in their raw "
        "answers.",
        "accuracy": f"The map predicts the first choice in {row['mean']:.0%} of left-out trials"
        f"{ceiling}; guessing would get {row['chance']:.0%}.",
        "variance explained": f"The map explains {max(0, row['mean']):.0%} of the variance of "
        f"left-out answers{ceiling}.",
        "stress": f"Its stress is {row['mean']:.2f}.",
    }.get(measure, "")

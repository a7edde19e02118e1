"""The trials that wait for a participant: designed ones, and random ones that never run out."""

import json
import random
from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from bayessim.design import design_trials
from bayessim.judgments.columns import SHOWN
from bayessim.server.database import Sql
from bayessim.server.study_settings import Trial

LEAST_DEALT, MOST_PAIRS_DEALT = 100, 5000

type Shown = list[str]


def take(
    sql: Sql, group: str, source: str, trial: Trial, labels: Sequence[str]
) -> tuple[int, str, Shown]:
    """Remove a group's next trial, and give its id, source and stimuli.

    Where no designed one waits, it is a random one, so nobody ever waits for a refit.
    """
    row = sql.execute(
        "SELECT id, shown FROM pool WHERE group_name = ? AND source = ? ORDER BY id LIMIT 1",
        [group, source],
    ).fetchone()
    if row is None:
        if source == "random":
            _add(sql, group, source, _balanced(trial, labels))
        return take(sql, group, "random", trial, labels)
    sql.execute("DELETE FROM pool WHERE id = ?", [row["id"]])
    return row["id"], source, json.loads(row["shown"])


def take_back(sql: Sql, seen_before: float) -> None:
    """Dropouts' unanswered trials return under their old ids, and so are the next to go out."""
    loans = sql.execute(
        "SELECT trials.id, pool_id, group_name, source, shown"
        " FROM trials INDEXED BY trials_on_loan JOIN people ON people.id = person"
        " WHERE pool_id IS NOT NULL AND seen < ?",
        [seen_before],
    ).fetchall()
    for trial, *entry in loans:
        sql.execute("INSERT INTO pool VALUES (?, ?, ?, ?)", entry)
        sql.execute("UPDATE trials SET pool_id = NULL WHERE id = ?", [trial])


def replace_designed(sql: Sql, designed: Mapping[str, list[Shown]]) -> None:
    """What an earlier fit wanted to know, a later one may know already."""
    sql.execute("DELETE FROM pool WHERE source = 'designed'")
    for group, trials in designed.items():
        _add(sql, group, "designed", trials)


def shown_in(displays: pd.DataFrame) -> list[Shown]:
    return displays[[name for name in SHOWN if name in displays]].to_numpy().tolist()


def balanced_pairs(labels: Sequence[str]) -> list[Shown]:
    """Rounds of a tournament: each shows every stimulus once, and no pair comes twice."""
    seats = [*random.sample(labels, len(labels)), *[""] * (len(labels) % 2)]
    pivot, ring, half = seats[-1], seats[:-1], len(seats) // 2
    pairs = []
    for turn in random.sample(range(len(ring)), min(len(ring), MOST_PAIRS_DEALT // half)):
        games = [[ring[turn - i], ring[(turn + i) % len(ring)]] for i in range(1, half)]
        games += [[pivot, ring[turn]]] if pivot else []
        pairs += random.sample(games, len(games))
    return pairs


def _balanced(trial: Trial, labels: Sequence[str]) -> list[Shown]:
    if trial.type == "rating":
        return balanced_pairs(labels)
    count = len(labels) * -(-LEAST_DEALT // len(labels))  # a multiple shows all equally often
    return shown_in(design_trials(labels, count, **trial.design_options()))


def _add(sql: Sql, group: str, source: str, trials: Iterable[Shown]) -> None:
    sql.executemany(
        "INSERT INTO pool (group_name, source, shown) VALUES (?, ?, ?)",
        ((group, source, json.dumps(shown)) for shown in trials),
    )

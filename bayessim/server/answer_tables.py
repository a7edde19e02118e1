"""The database as tables: the trials under pseudonyms, and the people. They need no study.toml."""

import json

import pandas as pd

from bayessim.judgments.columns import CHOICES, ITEMS, REFERENCES
from bayessim.server.database import Sql, fixed_settings

PAYMENT_COLUMNS = [
    "platform_id",
    "platform_study",
    "platform_session",
    "participant",
    "finished",
    "answers",
    "catch_trials",
    "catch_passed",
    "minutes",
    "consented",
    "pay",
    "excluded",
    "why_excluded",
]


def trial_table(sql: Sql, after: int = 0) -> pd.DataFrame:
    """Every answer but those of the practice, as they came in, with the stimuli in screen order.

    `after` is the id of the last answer to leave out.
    """
    fixed = fixed_settings(sql)
    rows = pd.read_sql(
        "SELECT shown, response, pseudonym AS participant, group_name AS 'group', rt_ms,"
        " source = 'catch' AS catch, source, number + 1 AS trial, time AS answered,"
        " excluded IS NOT NULL AS excluded, coalesce(excluded, '') AS why_excluded"
        " FROM answers JOIN trials ON trials.id = answers.trial JOIN people ON people.id = person"
        " WHERE source != 'practice' AND answers.id > ? ORDER BY answers.id",
        sql,
        params=[after],
    )
    shown, responses = ([*map(json.loads, rows.pop(name))] for name in ("shown", "response"))
    both = list(zip(shown, responses, strict=True))
    if fixed["trial.type"] == "rating":
        names = [*ITEMS[:2], "similarity"]
        cells = [[*items, point + 1] for items, [point] in both]
    elif fixed["trial.type"] == "quadruple":
        names = [*ITEMS, "item4", "more_similar_pair"]
        cells = [[*items, pair + 1] for items, [pair] in both]
    elif fixed["trial.type"] == "odd-one-out":
        names = [*ITEMS, "odd"]
        cells = [[*items, items[odd]] for items, [odd] in both]
    else:
        count, ranked = fixed["trial.select"], fixed["trial.ranked"]
        names = ["query", *REFERENCES[: fixed["trial.references"]], "n_select", "ranked"]
        names += CHOICES[:count]
        cells = [[*items, count, ranked, *(items[1 + i] for i in chosen)] for items, chosen in both]
    rows = rows.astype({"catch": bool, "excluded": bool})
    rows = rows.assign(answered=_as_times(rows["answered"]))
    rows = rows if fixed["groups.names"] else rows.drop(columns="group")
    return pd.DataFrame(cells, columns=names).join(rows)


def people_table(sql: Sql) -> pd.DataFrame:
    """A row for everybody who consented, with the platform's IDs. `answers` counts their rows in
    the trial table."""
    people = pd.read_sql(
        "SELECT pseudonym AS participant, group_name AS 'group', platform_id, platform_study,"
        " platform_session, finished IS NOT NULL AS finished,"
        " count(answers.id) FILTER (WHERE source != 'practice') AS answers,"
        " length(replace(plan, 'p', '')) AS planned, count(passed) AS catch_trials,"
        " coalesce(sum(passed), 0) AS catch_passed,"
        " round((coalesce(answered, consented) - consented) / 60, 1) AS minutes,"
        " finished IS NOT NULL AND NOT too_fast AS pay, excluded IS NOT NULL AS excluded,"
        " coalesce(excluded, '') AS why_excluded, too_fast, consented, seen, answered,"
        " agreement, p_guessing"
        " FROM people LEFT JOIN trials ON person = people.id"
        " LEFT JOIN answers ON trial = trials.id GROUP BY people.id ORDER BY people.id",
        sql,
    )
    kinds: dict[str, type] = dict.fromkeys(["finished", "pay", "excluded", "too_fast"], bool)
    kinds |= dict.fromkeys(["seen", "answered", "agreement", "p_guessing"], float)
    return people.astype(kinds).assign(consented=_as_times(people["consented"]))


def _as_times(seconds: pd.Series) -> pd.Series:
    times = pd.to_datetime(seconds.astype(float), unit="s")
    return times.dt.strftime("%Y-%m-%dT%H:%M:%SZ")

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
]


def trial_table(sql: Sql) -> pd.DataFrame:
    """Every answer but those of the practice, as they came in, with the stimuli in screen order."""
    fixed = fixed_settings(sql)
    rows = pd.read_sql(
        "SELECT shown, response, pseudonym AS participant, group_name AS 'group', rt_ms,"
        " source = 'catch' AS catch, source, number + 1 AS trial, time AS answered"
        " FROM answers JOIN trials ON trials.id = answers.trial JOIN people ON people.id = person"
        " WHERE source != 'practice' ORDER BY answers.id",
        sql,
    )
    shown, responses = ([*map(json.loads, rows.pop(name))] for name in ("shown", "response"))
    both = list(zip(shown, responses, strict=True))
    if fixed["trial.type"] == "rating":
        names = [*ITEMS[:2], "similarity"]
        cells = [[*items, point + 1] for items, [point] in both]
    elif fixed["trial.type"] == "odd-one-out":
        names = [*ITEMS, "odd"]
        cells = [[*items, items[odd]] for items, [odd] in both]
    else:
        count, ranked = fixed["trial.select"], fixed["trial.ranked"]
        names = ["query", *REFERENCES[: fixed["trial.references"]], "n_select", "ranked"]
        names += CHOICES[:count]
        cells = [[*items, count, ranked, *(items[1 + i] for i in chosen)] for items, chosen in both]
    rows = rows.assign(catch=rows["catch"].astype(bool), answered=_as_times(rows["answered"]))
    rows = rows if fixed["groups.names"] else rows.drop(columns="group")
    return pd.DataFrame(cells, columns=names).join(rows)


def people_table(sql: Sql) -> pd.DataFrame:
    """A row for everybody who consented, with the platform's IDs."""
    people = pd.read_sql(
        "SELECT pseudonym AS participant, group_name AS 'group', platform_id, platform_study,"
        " platform_session, finished IS NOT NULL AS finished, count(answers.id) AS answers,"
        " length(plan) AS planned, count(passed) AS catch_trials,"
        " coalesce(sum(passed), 0) AS catch_passed,"
        " round((coalesce(max(time), consented) - consented) / 60, 1) AS minutes,"
        " consented, seen, lapse, lapse_low, lapse_high"
        " FROM people JOIN trials ON person = people.id LEFT JOIN answers ON trial = trials.id"
        " GROUP BY people.id ORDER BY people.id",
        sql,
    )
    return people.assign(
        finished=people["finished"].astype(bool), consented=_as_times(people["consented"])
    )


def _as_times(seconds: pd.Series) -> pd.Series:
    times = pd.to_datetime(seconds.astype(float), unit="s")
    return times.dt.strftime("%Y-%m-%dT%H:%M:%SZ")

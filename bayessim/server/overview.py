"""How a study stands, in the words of the researcher's page and of `bayessim study status`."""

import json
import sqlite3
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from bayessim.server import admission
from bayessim.server.adapting import first_fit_at
from bayessim.server.answer_tables import people_table
from bayessim.server.database import JUDGMENTS, PICTURE, Sql, fixed_settings, reading, value
from bayessim.server.study_settings import StudySettings
from bayessim.wording import counted

CHECKED_TRIALS = 100  # the check looks back until it has this many
CAUTION = (
    "These figures come from fits that are long enough to design trials from, but too short to "
    "count as converged. For results, export the trials and fit them in full."
)


@dataclass(frozen=True)
class Overview:
    alerts: list[str]
    facts: dict[str, str]
    correlations: dict[str, float]  # by group
    people: pd.DataFrame  # of text, by pseudonym
    picture: Path | None


def overview(folder: Path, study: StudySettings) -> Overview:
    with reading(folder) as sql:
        people = _people(people_table(sql), study)
        refits = sql.execute("SELECT * FROM refits ORDER BY id DESC").fetchall()
        states, closed = people["State"].value_counts(), admission.why_closed(sql, study)
        by_source = dict(
            map(tuple, sql.execute(f"SELECT source, count(*) FROM {JUDGMENTS} GROUP BY source"))
        )
        passed, catch = sql.execute("SELECT total(passed), count(passed) FROM answers").fetchone()
        facts = {
            "State": f"Closed to new people: {closed}" if closed else "Open",
            "People": ", ".join(
                f"{states.get(state, 0):,} {state}"
                for state in ("finished", "under way", "dropped out")
            )
            + f"; the budget is {study.stop.participants:,}",
            "Answers": f"{sum(by_source.values()):,}: {by_source.get('designed', 0):,} to designed "
            f"trials and {by_source.get('random', 0):,} to random ones",
            "Catch trials": f"{passed:,.0f} of {catch:,} passed",
        }
        facts |= _about_the_fit(sql, study, refits)
        alerts = _alerts(sql, refits[0] if refits else None)
    found = json.loads(refits[0]["findings"])["correlation"] if refits else {}
    picture = folder / PICTURE
    return Overview(
        alerts,
        facts,
        {group: r["mean"] for group, r in found.items()},
        people,
        picture if picture.exists() else None,
    )


def _about_the_fit(sql: Sql, study: StudySettings, refits: list[sqlite3.Row]) -> dict[str, str]:
    if not refits:
        needed = first_fit_at(len(fixed_settings(sql)["stimuli"]))
        return {"Latest fit": f"None yet. Trials are random until the first, at {needed:,} answers"}
    last, findings, facts = refits[0], [json.loads(one["findings"]) for one in refits], {}
    for group, r in findings[0]["correlation"].items():
        facts[f"Expected correlation{f', {group}' if study.groups.names else ''}"] = (
            f"{r['mean']:.3f} (90%: {r['low']:.3f} to {r['high']:.3f}); "
            f"the goal is {study.stop.correlation:g}"
        )
    if last["n_people"] < study.stop.least_participants:
        facts["Stopping rule"] = f"It waits for {study.stop.least_participants:,} people"
    checks = pd.DataFrame([one["check"] for one in findings if one["check"]])
    if len(checks):
        checks = checks[checks["trials"].cumsum().shift(fill_value=0) < CHECKED_TRIALS]
        facts["Check on random trials"] = _checked(checks)
    waiting = value(sql, "SELECT count(*) FROM pool WHERE source = 'designed'")
    facts["Latest fit"] = (
        f"{counted(last['n_trials'], 'answer')}, at {_clock(last['time'])}; "
        f"{counted(waiting, 'designed trial')} waiting"
    )
    if failures := value(sql, "SELECT count(*) FROM failures"):
        facts["Refits"] = f"{len(refits):,} done and {failures:,} failed"
    return facts


def _checked(checks: pd.DataFrame) -> str:
    counts = checks["trials"]
    if "rmse" in checks:
        ours, chance = np.sqrt(np.average(checks[["rmse", "chance_rmse"]] ** 2, 0, counts))
        return (
            f"The latest {counts.sum():,.0f} were predicted, before they were fitted, with a "
            f"typical error of {ours:.2f} points; always answering the mean gives {chance:.2f}"
        )
    right, chance = np.average(checks[["accuracy", "chance_accuracy"]], 0, counts)
    return (
        f"{right:.0%} of the latest {counts.sum():,.0f} were predicted before they were fitted; "
        f"guessing gets {chance:.0%}"
    )


def _alerts(sql: Sql, last: sqlite3.Row | None) -> list[str]:
    alerts = json.loads(last["findings"])["notes"] if last else []
    failure = sql.execute("SELECT * FROM failures ORDER BY id DESC LIMIT 1").fetchone()
    if failure and (last is None or failure["time"] > last["time"]):
        alerts.append(
            f"The refit at {_clock(failure['time'])} failed. Answers are still saved. Until a "
            "refit succeeds, trials are balanced at random and only the budget ends the study. "
            f"The cause: {failure['message']}"
        )
    return alerts


def _people(people: pd.DataFrame, study: StudySettings) -> pd.DataFrame:
    dropout_time = admission.dropout_time(study)
    names = ["Participant", "Group", "State", "Answers", "Minutes", "Catch", "Lapse rate (90%)"]
    rows = [
        [
            one.participant,
            one.group,
            "finished"
            if one.finished
            else "dropped out"
            if one.seen < dropout_time
            else "under way",
            f"{one.answers} of {one.planned}",
            f"{one.minutes:.1f}",
            f"{one.catch_passed} of {one.catch_trials}",
            ""
            if pd.isna(one.lapse)
            else f"{one.lapse:.2f} ({one.lapse_low:.2f} to {one.lapse_high:.2f})",
        ]
        for one in people.itertuples()
    ]
    table = pd.DataFrame(rows, columns=names).set_index("Participant")
    return table if study.groups.names else table.drop(columns="Group")


def _clock(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(seconds))

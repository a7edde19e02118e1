"""What the researcher should act on, each with its next step."""

import json
import time

import pandas as pd

from bayessim.server import admission
from bayessim.server.database import Sql, latest_refit
from bayessim.server.guessing import signs_of_guessing
from bayessim.server.study_settings import StudySettings
from bayessim.wording import counted, quote, quote_some

MOST_NAMED = 10
# A few people leave after a look at the trials. So many at once suggest invented IDs.
LEAST_IDLE, FEW_ANSWERS, IDLE_MINUTES = 5, 3, 2


def alerts(sql: Sql, study: StudySettings, people: pd.DataFrame) -> list[str]:
    return [
        *_idle_places(study, people),
        *_closed(sql, study, people),
        *_about_people(sql, study, people),
        *_failed_stimuli(sql),
        *_about_refits(sql),
    ]


def clock(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(seconds))


def _idle_places(study: StudySettings, people: pd.DataFrame) -> list[str]:
    busy = people[people["state"] == "under way"]
    is_silent = busy["answered"] < time.time() - 60 * IDLE_MINUTES
    idle = busy.loc[is_silent & (busy["answers"] <= FEW_ANSWERS), "participant"].tolist()
    if len(idle) < max(LEAST_IDLE, len(busy) / 2):
        return []
    return [
        f"{len(idle):,} places are held by people who stopped after their first few answers: "
        f"{quote_some(idle)}. Each is freed after {study.sitting.dropout_minutes:g} minutes "
        "without an answer. If your recruiting site does not know their IDs, which are in the "
        "payments, exclude them. To keep room for real people, raise stop.participants or give "
        "recruitment.admitted_ids in study.toml, and restart the server."
    ]


def _closed(sql: Sql, study: StudySettings, people: pd.DataFrame) -> list[str]:
    if (why := admission.why_closed(sql, study)) is None:
        return []
    if why == "paused":
        return ["The study is paused. Pause it on your recruiting site too, or resume it here."]
    busy = int((people["state"] == "under way").sum())
    wait = f"wait for the {counted(busy, 'person', 'people')} under way, " * bool(busy)
    cause, key = {
        "goal": ("has reached its goal", "correlation"),
        "budget": ("has filled its budget", "participants"),
    }[why]
    return [
        f"The study {cause}, and turns new people away. Next, stop it on your recruiting site, "
        f"{wait}pay, and fit the exported trials with `bayessim fit`. For more people, raise "
        f"stop.{key} in study.toml and restart the server."
    ]


def _about_people(sql: Sql, study: StudySettings, people: pd.DataFrame) -> list[str]:
    guessing = signs_of_guessing(sql, people, study.trial)
    found = [
        f"{who} seems to guess: {'; '.join(signs)}. Excluding them would free their place."
        for who, signs in guessing.items()
    ]
    if rest := list(guessing)[MOST_NAMED:]:
        found[MOST_NAMED:] = [f"These seem to guess too: {', '.join(rest)}."]
    if fast := people.loc[people["too_fast"], "participant"].tolist():
        found.append(
            f"{quote_some(fast)} answered faster than a person can, and got no code and no place. "
            "If scripts have found your link, give recruitment.admitted_ids in study.toml."
        )
    return found


def _failed_stimuli(sql: Sql) -> list[str]:
    rows = sql.execute(
        "SELECT label, count(person), count(*) > count(person) FROM failed_stimuli"
        " GROUP BY label ORDER BY 2 DESC, label"
    ).fetchall()
    found = []
    if gone := sorted(label for label, _, is_gone in rows if is_gone):
        found.append(
            f"The file of {quote_some(gone, MOST_NAMED)} has been deleted or changed, so trials go "
            "on without it. To use it again, put the earlier file back and restart the server."
        )
    if failed := [
        f"{quote(label)} for {counted(n, 'person', 'people')}" for label, n, _ in rows if n
    ]:
        found.append(
            f"Browsers could not show {', '.join(failed[:MOST_NAMED])}. They got other trials. "
            "Try the rehearsal in several browsers; to go on without a stimulus, remove its file."
        )
    return found


def _about_refits(sql: Sql) -> list[str]:
    last = latest_refit(sql)
    found = json.loads(last["findings"])["notes"] if last else []
    failure = sql.execute("SELECT * FROM failures ORDER BY id DESC LIMIT 1").fetchone()
    if failure and (last is None or failure["time"] > last["time"]):
        found.append(
            f"The refit at {clock(failure['time'])} failed. Answers are still saved. Until a "
            "refit succeeds, trials are balanced at random and only the budget ends the study. "
            f"The cause: {failure['message']}"
        )
    return found

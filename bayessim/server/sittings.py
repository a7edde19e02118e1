"""A person's way through the study: arriving, being issued trials, and answering them."""

import hashlib
import json
import random
import secrets
import sqlite3
import time
from http import HTTPStatus
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from bayessim.server import admission, trial_pool
from bayessim.server.admission import Arrival, Refusal
from bayessim.server.database import Database, Sql, data_folder, value
from bayessim.server.media import Stimuli
from bayessim.server.study_settings import StudySettings, Trial
from bayessim.server.trial_pool import Shown

ISSUED_AT_ONCE = 2  # the trial on the screen, and the one whose stimuli are being loaded
SOURCES = {source[0]: source for source in ("practice", "catch", "random", "designed")}
REHEARSAL_CODE = "REHEARSAL"

type Person = sqlite3.Row
type State = dict[str, Any]


class Answer(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    trial: int = Field(ge=0, lt=2**53)
    response: list[int]
    rt_ms: float = Field(ge=0)


class Sittings:
    """Those of the real participants, or else those of a rehearsal. The two share no file.

    A person is known by a random token that their browser makes and keeps. So every request can
    be sent again, even the first.
    """

    def __init__(
        self, folder: Path, study: StudySettings, stimuli: Stimuli, rehearsal: bool
    ) -> None:
        self.study, self.stimuli, self.rehearsal = study, stimuli, rehearsal
        self.folder = data_folder(folder, rehearsal)
        fixed = {f"trial.{key}": setting for key, setting in study.trial.task().items()}
        fixed |= {"stimuli": sorted(stimuli.labels), "groups.names": sorted(study.groups.names)}
        self.database = Database(self.folder, fixed)
        self._position = {label: i for i, label in enumerate(stimuli.labels)}
        self._limit = admission.SignUpLimit()

    def arrive(self, token: str, arrival: Arrival) -> State:
        """Resume a sitting, or ask for consent, or begin one."""
        with self.database.transaction() as sql:
            person = _by_token(sql, token) or _by_link(sql, token, arrival)
            if person is None:
                if not (self.rehearsal and arrival.preview):
                    admission.check_link(arrival, self.study)
                    if admission.why_closed(sql, self.study):
                        return {"stage": "closed", "text": self.study.texts.closed}
                if not arrival.consent:
                    return {"stage": "consent", "text": self.study.texts.consent}
                self._limit.count_one()
                person = self._enrol(sql, token, arrival)
            return self._state(sql, person)

    def answer(self, token: str, answer: Answer) -> State:
        """Flush the database before telling the person that this is saved."""
        with self.database.transaction() as sql:
            person = _by_token(sql, token)
            issued = sql.execute("SELECT * FROM trials WHERE id = ?", [answer.trial]).fetchone()
            if not person or not issued or issued["person"] != person["id"]:
                raise Refusal(HTTPStatus.FORBIDDEN, "This trial was not issued to you.")
            trial, response = self.study.trial, json.dumps(answer.response)
            _check_response(answer.response, trial)
            earlier = value(sql, "SELECT response FROM answers WHERE trial = ?", answer.trial)
            if earlier is None:
                shown, is_catch = json.loads(issued["shown"]), issued["source"] == "catch"
                passed = _passes(shown, answer.response, trial) if is_catch else None
                sql.execute(
                    "INSERT INTO answers VALUES (NULL, ?, ?, ?, ?, ?)",
                    [answer.trial, response, answer.rt_ms, passed, time.time()],
                )
                sql.execute("UPDATE trials SET pool_id = NULL WHERE id = ?", [answer.trial])
            elif earlier != response:
                raise Refusal(HTTPStatus.CONFLICT, "This trial has another answer already.")
            return self._state(sql, person)

    def _enrol(self, sql: Sql, token: str, arrival: Arrival) -> Person:
        number, now = 1 + value(sql, "SELECT coalesce(max(id), 0) FROM people"), time.time()
        # With the study's mark, people of two studies are not taken for one when tables are joined.
        mark = value(sql, "SELECT mark FROM study")
        columns = {
            "pseudonym": f"{'simulated-' if self.rehearsal else 'p'}{mark}-{number:03}",
            "token_hash": _hashed(token),
            "platform_id": arrival.id or None,
            "platform_study": arrival.study,
            "platform_session": arrival.session,
            "group_name": admission.group_for(sql, arrival, self.study),
            "plan": _plan(self.study),
            "consented": now,
            "seen": now,
        }
        insert = f"INSERT INTO people ({', '.join(columns)}) VALUES (:{', :'.join(columns)})"
        sql.execute(insert, columns)
        return sql.execute("SELECT * FROM people WHERE id = ?", [number]).fetchone()

    def _state(self, sql: Sql, person: Person) -> State:
        """What the page shows next. It issues trials as they are needed."""
        study, plan, now = self.study, person["plan"], time.time()
        sql.execute("UPDATE people SET seen = ? WHERE id = ?", [now, person["id"]])
        issued = value(sql, "SELECT count(*) FROM trials WHERE person = ?", person["id"])
        more = min(ISSUED_AT_ONCE - len(_unanswered(sql, person)), len(plan) - issued)
        for number in range(issued, issued + more):
            self._issue(sql, person, number)
        if waiting := _unanswered(sql, person):
            own = study.groups.instructions.get(person["group_name"], "")
            return {
                "stage": "trials",
                "text": f"{study.texts.instructions}\n\n{own}".strip(),
                "done": issued + more - len(waiting),
                "total": len(plan),
                "practice": plan.count("p"),
                "trials": [
                    {"id": id, "shown": [self._position[label] for label in json.loads(shown)]}
                    for id, shown in waiting
                ],
            }
        if person["finished"] is None:
            sql.execute("UPDATE people SET finished = ? WHERE id = ?", [now, person["id"]])
        return {
            "stage": "finished",
            "text": study.texts.finished,
            # Anybody may rehearse, so a rehearsal must not give the code away.
            "code": REHEARSAL_CODE if self.rehearsal else study.recruitment.completion_code,
            "redirect": "" if self.rehearsal else study.recruitment.redirect,
        }

    def _issue(self, sql: Sql, person: Person, number: int) -> None:
        trial, labels, pool_id = self.study.trial, self.stimuli.labels, None
        source = SOURCES[person["plan"][number]]
        if source in ("practice", "catch"):
            shown = random.sample(labels, trial.width)
            if source == "catch":
                shown[1] = shown[0]
        else:
            trial_pool.take_back(sql, admission.dropout_time(self.study))
            group = person["group_name"]
            pool_id, source, shown = trial_pool.take(sql, group, source, trial, labels)
        first = int(trial.type == "choice")
        shown[first:] = random.sample(shown[first:], len(shown) - first)
        sql.execute(
            "INSERT INTO trials VALUES (NULL, ?, ?, ?, ?, ?)",
            [person["id"], number, source, json.dumps(shown), pool_id],
        )


def _hashed(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _by_token(sql: Sql, token: str) -> Person | None:
    return sql.execute("SELECT * FROM people WHERE token_hash = ?", [_hashed(token)]).fetchone()


def _by_link(sql: Sql, token: str, arrival: Arrival) -> Person | None:
    """A known person in a new browser. Others may know their ID, but not their session's."""
    person = sql.execute("SELECT * FROM people WHERE platform_id = ?", [arrival.id]).fetchone()
    if person is None:
        return None
    session = person["platform_session"]
    filled_in = session and "{" not in session
    if filled_in and secrets.compare_digest(session.encode(), arrival.session.encode()):
        sql.execute("UPDATE people SET token_hash = ? WHERE id = ?", [_hashed(token), person["id"]])
        return person
    if person["finished"]:
        raise Refusal(HTTPStatus.FORBIDDEN, "You have taken part in this study already. Thank you.")
    raise Refusal(
        HTTPStatus.FORBIDDEN, "You began this study in another browser. Please go on there."
    )


def _unanswered(sql: Sql, person: Person) -> list[sqlite3.Row]:
    return sql.execute(
        "SELECT trials.id, shown FROM trials LEFT JOIN answers ON trial = trials.id"
        " WHERE person = ? AND trial IS NULL ORDER BY number",
        [person["id"]],
    ).fetchall()


def _plan(study: StudySettings) -> str:
    """Practice comes first. Each catch trial falls somewhere in its own stretch of the rest."""
    count, catch = study.sitting.trials, study.sitting.catch
    n_random = int(count * study.design.random_share + random.random())  # right on average
    plan = random.sample("r" * n_random + "d" * (count - n_random), count)
    for stretch in reversed(range(catch)):
        plan.insert(round((stretch + random.random()) * count / catch), "c")
    return "p" * study.sitting.practice + "".join(plan)


def _check_response(response: list[int], trial: Trial) -> None:
    if not len(response) == len(set(response) & set(range(trial.n_options))) == trial.n_select:
        raise Refusal(
            HTTPStatus.BAD_REQUEST,
            f"An answer lists {trial.n_select} of the positions 0 to {trial.n_options - 1}.",
        )


def _passes(shown: Shown, response: list[int], trial: Trial) -> bool:
    if trial.type == "rating":
        return response[0] == trial.points - 1
    if trial.type == "odd-one-out":
        return shown.count(shown[response[0]]) == 1
    return shown.index(shown[0], 1) - 1 in response[: 1 if trial.ranked else None]

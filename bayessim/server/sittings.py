"""A person's way through the study: arriving, being issued trials, and answering them."""

import json
import sqlite3
import time
from http import HTTPStatus
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from bayessim.server import admission, pace, people
from bayessim.server.admission import Arrival, Refusal
from bayessim.server.database import Database, Sql, data_folder, value
from bayessim.server.fixed_task import hold_to_the_task
from bayessim.server.issuing import CannotShow, Issuer
from bayessim.server.media import Stimuli
from bayessim.server.people import Person
from bayessim.server.study_settings import StudySettings, Trial
from bayessim.server.trial_pool import Shown

REHEARSAL_CODE = "REHEARSAL"

type State = dict[str, Any]


class AboutATrial(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    trial: int = Field(ge=0, lt=2**53)


class Answer(AboutATrial):
    response: list[int]
    rt_ms: float = Field(ge=0)


class Failure(AboutATrial):
    position: int = Field(ge=0)  # on the screen, of the stimulus that could not be shown


class Sittings:
    """Those of the real participants, or else those of a rehearsal. The two share no file.

    A person is known by a random token that their browser makes and keeps. So every request can
    be sent again, even the first. Flush the database before telling them that anything is saved.
    """

    def __init__(
        self, folder: Path, study: StudySettings, stimuli: Stimuli, rehearsal: bool
    ) -> None:
        self.study, self.stimuli, self.rehearsal = study, stimuli, rehearsal
        self.folder = data_folder(folder, rehearsal)
        self.database, self.issuer = Database(self.folder), Issuer(study, stimuli)
        self._limit = admission.SignUpLimit()
        try:
            with self.database.transaction() as sql:
                hold_to_the_task(sql, study, stimuli, self.folder)
                self.issuer.look_at_the_files(sql)
                ending = people.present_ending(study)  # which format 1 did not note
                sql.execute("UPDATE people SET ending = ? WHERE ending IS NULL", [ending])
        except BaseException:
            self.database.close()
            raise

    def arrive(self, token: str, arrival: Arrival) -> State:
        """Resume a sitting, or ask for consent, or begin one."""
        if arrival.is_prolific_preview and not self.rehearsal:
            return {"stage": "preview"}
        with self.database.transaction() as sql:
            if person := people.by_token(sql, token) or people.by_session(sql, token, arrival):
                people.follow_posting(sql, person, arrival, self.study)
                sql.execute(
                    "UPDATE failed_stimuli SET avoided = 0 WHERE person = ?", [person["id"]]
                )
                return self._state(sql, token)
            # Up to the consent, the reply is the same whether or not the ID is known.
            study, texts = self.study, self.study.texts
            if not (self.rehearsal and arrival.preview):
                admission.check_link(arrival, study)
                if why := admission.why_closed(sql, study):
                    return _closed(texts.paused if why == "paused" else texts.closed)
            if not arrival.consent:
                return {"stage": "consent", "text": texts.consent}
            self._limit.count_one()
            if not (self.rehearsal or study.recruitment.admits(arrival.id)):
                raise Refusal(HTTPStatus.FORBIDDEN, texts.refused)
            if self.rehearsal and arrival.preview:
                arrival = Arrival(group=arrival.group)  # without an ID, each try is a new person
            people.enrol(sql, token, arrival, study, "simulated-" if self.rehearsal else "p")
            return self._state(sql, token)

    def answer(self, token: str, answer: Answer) -> State:
        with self.database.transaction() as sql:
            person, issued = _own_trial(sql, token, answer.trial)
            _check_response(answer.response, self.study.trial)
            earlier = value(sql, "SELECT response FROM answers WHERE trial = ?", answer.trial)
            if earlier is None and not self._why_stopped(sql, person):
                self._save(sql, person, issued, answer)
            elif earlier not in (None, json.dumps(answer.response)):
                raise Refusal(HTTPStatus.CONFLICT, "This trial has another answer already.")
            return self._state(sql, token)

    def fail(self, token: str, failure: Failure) -> State:
        """The person gets other trials in place of those with this stimulus."""
        with self.database.transaction() as sql:
            person, issued = _own_trial(sql, token, failure.trial)
            if failure.position >= len(shown := json.loads(issued["shown"])):
                raise Refusal(HTTPStatus.BAD_REQUEST, "The trial has no such position.")
            label = shown[failure.position]
            if (copy := self.stimuli.copies.get(label)) and copy.is_intact():
                sql.execute(
                    "INSERT OR REPLACE INTO failed_stimuli VALUES (?, ?, 1)", [label, person["id"]]
                )
            else:
                self.issuer.look_at_the_files(sql)
            return self._state(sql, token)

    def has_consented(self, token: str) -> bool:
        with self.database.transaction() as sql:
            return people.by_token(sql, token) is not None

    def _save(self, sql: Sql, person: Person, issued: sqlite3.Row, answer: Answer) -> None:
        now, passed = time.time(), None
        if not self.rehearsal:  # simulated people may be as fast as they like
            pace.check_response_time(answer.rt_ms, person, now)
        if issued["source"] == "catch":
            passed = _passes(json.loads(issued["shown"]), answer.response, self.study.trial)
        sql.execute(
            "INSERT INTO answers VALUES (NULL, ?, ?, ?, ?, ?)",
            [answer.trial, json.dumps(answer.response), answer.rt_ms, passed, now],
        )
        sql.execute("UPDATE trials SET pool_id = NULL WHERE id = ?", [answer.trial])
        sql.execute("UPDATE people SET answered = ? WHERE id = ?", [now, person["id"]])
        if not self.rehearsal and pace.is_too_fast(sql, person):
            people.exclude(sql, person["pseudonym"], pace.TOO_FAST, too_fast=True)

    def _why_stopped(self, sql: Sql, person: Person) -> str | None:
        if person["too_fast"]:
            return self.study.texts.too_fast
        is_a_try = self.rehearsal and person["platform_id"] is None
        if not (person["answered"] or is_a_try) and admission.is_full(sql, self.study):
            return self.study.texts.closed
        return None

    def _state(self, sql: Sql, token: str) -> State:
        """What the page shows next, complete in itself. It issues trials as they are needed."""
        study, person = self.study, people.by_token(sql, token)
        assert person
        if text := self._why_stopped(sql, person):
            return _closed(text)
        sql.execute("UPDATE people SET seen = ? WHERE id = ?", [time.time(), person["id"]])
        try:
            done, waiting = self.issuer.waiting(sql, person)
        except CannotShow:
            return _closed(study.texts.cannot_show)
        if waiting:
            own = study.groups.instructions.get(person["group_name"], "")
            return {
                "stage": "trials",
                "text": f"{study.texts.instructions}\n\n{own}".strip(),
                "task": study.trial.model_dump(),
                "done": done,
                "total": len(person["plan"]),
                "practice": person["plan"].count("p"),
                "trials": [
                    {"id": id, "shown": [self.stimuli.on_page(label) for label in shown]}
                    for id, shown in waiting.items()
                ],
            }
        code, redirect = people.finish(sql, person, study)
        if self.rehearsal:  # anybody may rehearse, so it must not give the code away
            code, redirect = code and REHEARSAL_CODE, ""
        text = f"{study.texts.finished}\n\n{study.texts.code}" if code else study.texts.finished
        return {"stage": "finished", "text": text, "code": code, "redirect": redirect}


def _closed(text: str) -> State:
    return {"stage": "closed", "text": text}


def _own_trial(sql: Sql, token: str, trial: int) -> tuple[Person, sqlite3.Row]:
    person = people.by_token(sql, token)
    issued = sql.execute("SELECT * FROM trials WHERE id = ?", [trial]).fetchone()
    if not person or not issued or issued["person"] != person["id"]:
        raise Refusal(HTTPStatus.FORBIDDEN, "This trial was not issued to you.")
    return person, issued


def _check_response(response: list[int], trial: Trial) -> None:
    if not len(response) == len(set(response) & set(range(trial.n_options))) == trial.n_select:
        raise Refusal(
            HTTPStatus.BAD_REQUEST,
            f"An answer lists {trial.n_select} of the positions 0 to {trial.n_options - 1}.",
        )


def _passes(shown: Shown, response: list[int], trial: Trial) -> bool:
    if trial.type == "rating":
        return response[0] == trial.points - 1
    if trial.type == "quadruple":
        return shown[2 * response[0]] == shown[2 * response[0] + 1]
    if trial.type == "odd-one-out":
        return shown.count(shown[response[0]]) == 1
    return shown.index(shown[0], 1) - 1 in response[: 1 if trial.ranked else None]

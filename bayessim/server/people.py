"""A person's record: enrolling, knowing them again, their completion code, and exclusion."""

import hashlib
import json
import random
import secrets
import sqlite3
import time
from http import HTTPStatus
from urllib.parse import quote as quoted_for_a_link

from bayessim.errors import InputError
from bayessim.server.admission import Arrival, Refusal, filled_in, group_for
from bayessim.server.database import Sql, insert, value
from bayessim.server.study_settings import ID_IN_REDIRECT, StudySettings
from bayessim.wording import quote

MOST_REASON = 500  # characters

type Person = sqlite3.Row


def by_token(sql: Sql, token: str) -> Person | None:
    return sql.execute("SELECT * FROM people WHERE token_hash = ?", [_hashed(token)]).fetchone()


def by_session(sql: Sql, token: str, arrival: Arrival) -> Person | None:
    """A known person in a new browser. Others may know their ID, but not their session's."""
    person = _by_id(sql, arrival.id)
    session = filled_in(person["platform_session"]) if person else ""
    if not (session and secrets.compare_digest(session.encode(), arrival.session.encode())):
        return None
    sql.execute(
        "UPDATE people SET token_hash = ? WHERE platform_id = ?", [_hashed(token), arrival.id]
    )
    return person


def enrol(sql: Sql, token: str, arrival: Arrival, study: StudySettings, prefix: str) -> None:
    """An ID that has been used gets the same refusal as one that is not admitted."""
    known, now = _by_id(sql, arrival.id), time.time()
    if known and known["answered"]:
        raise Refusal(HTTPStatus.FORBIDDEN, study.texts.refused)
    if known:  # whoever merely posts an ID does not lock its owner out, nor choose their group
        group = group_for(sql, arrival, study) if study.groups.assigned_by == "link" else None
        sql.execute(
            "UPDATE people SET token_hash = ?, consented = ?, group_name = ? WHERE id = ?",
            [_hashed(token), now, group or known["group_name"], known["id"]],
        )
        _join_posting(sql, known, arrival, study)
        return
    number = 1 + value(sql, "SELECT coalesce(max(id), 0) FROM people")
    insert(
        sql,
        "people",
        # With the study's mark, people of two studies are not taken for one when tables are joined.
        pseudonym=f"{prefix}{value(sql, 'SELECT mark FROM study')}-{number:03}",
        token_hash=_hashed(token),
        platform_id=arrival.id or None,
        platform_study=arrival.study,
        platform_session=arrival.session,
        group_name=group_for(sql, arrival, study),
        plan=_plan(study),
        consented=now,
        seen=now,
        ending=present_ending(study),
    )


def follow_posting(sql: Sql, person: Person, arrival: Arrival, study: StudySettings) -> None:
    """A study may be posted on a platform more than once, and each posting pays by its own code."""
    earlier, now = filled_in(person["platform_study"]), filled_in(arrival.study)
    if earlier and now and earlier != now:
        if person["finished"]:
            raise Refusal(HTTPStatus.FORBIDDEN, study.texts.refused)
        _join_posting(sql, person, arrival, study)


def present_ending(study: StudySettings) -> str:
    return json.dumps([study.recruitment.completion_code, study.recruitment.redirect])


def finish(sql: Sql, person: Person, study: StudySettings) -> tuple[str, str]:
    """The code and the redirect. A corrected code reaches those under way in the latest posting."""
    ending = person["ending"]
    if person["finished"] is None:
        latest = value(sql, "SELECT platform_study FROM people ORDER BY id DESC LIMIT 1")
        if filled_in(latest) in ("", person["platform_study"]):
            ending = present_ending(study)
        sql.execute(
            "UPDATE people SET finished = ?, ending = ? WHERE id = ?",
            [time.time(), ending, person["id"]],
        )
    code, redirect = json.loads(ending)
    return code, ID_IN_REDIRECT.sub(quoted_for_a_link(person["platform_id"] or "", ""), redirect)


def exclude(sql: Sql, who: str, why: str | None, too_fast: bool = False) -> str:
    """Leave out a person, named by pseudonym or platform's ID. With None, take them back."""
    person = sql.execute("SELECT * FROM people WHERE pseudonym = ?", [who]).fetchone()
    if (person := person or _by_id(sql, who)) is None:
        raise InputError(
            f"Nobody here is called {quote(who)}. Give a pseudonym from `bayessim study status`, "
            "or the platform's ID."
        )
    if why is not None and not 0 < len(why := " ".join(why.split())) <= MOST_REASON:
        raise InputError(f"Give the reason for the exclusion, in up to {MOST_REASON} characters.")
    sql.execute(
        "UPDATE people SET excluded = ?, too_fast = ? WHERE id = ?",
        [why, bool(why and (too_fast or person["too_fast"])), person["id"]],
    )
    if bool(why) != bool(person["excluded"]):
        first = value(
            sql,
            "SELECT min(answers.id) FROM trials JOIN answers ON trial = trials.id WHERE person = ?",
            person["id"],
        )
        fitted = value(sql, "SELECT coalesce(max(last_answer), 0) FROM refits")
        if first and (first <= fitted or not too_fast):  # scripts must not force refit after refit
            sql.execute("UPDATE study SET revision = revision + 1")
    return person["pseudonym"]


def _hashed(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _by_id(sql: Sql, platform_id: str) -> Person | None:
    return sql.execute("SELECT * FROM people WHERE platform_id = ?", [platform_id]).fetchone()


def _join_posting(sql: Sql, person: Person, arrival: Arrival, study: StudySettings) -> None:
    sql.execute(
        "UPDATE people SET platform_study = ?, platform_session = ?, ending = ? WHERE id = ?",
        [arrival.study, arrival.session, present_ending(study), person["id"]],
    )


def _plan(study: StudySettings) -> str:
    """Practice comes first. Each catch trial falls somewhere in its own stretch of the rest."""
    count, catch = study.sitting.trials, study.sitting.catch
    n_random = int(count * study.design.random_share + random.random())  # right on average
    plan = random.sample("r" * n_random + "d" * (count - n_random), count)
    for stretch in reversed(range(catch)):
        plan.insert(round((stretch + random.random()) * count / catch), "c")
    return "p" * study.sitting.practice + "".join(plan)

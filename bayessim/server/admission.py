"""Who may begin: the link, the budget, the stopping rule and the limit on sign-ups."""

import random
import re
import time
from collections import deque
from http import HTTPStatus
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, StringConstraints

from bayessim.server.database import Sql, value
from bayessim.server.study_settings import StudySettings

SIGN_UPS_A_MINUTE = 1000
# What a platform has not filled in, as in {{%PROLIFIC_PID%}}, %SURVEY_CODE% or [ID]. A browser
# reads some % signs as broken characters.
PLACEHOLDER = re.compile(r"[{%\ufffd]|^(\[.*\]|\$\w+\$?|X{3,}|null|undefined)$")

LinkText = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=200, pattern=r"^[^\x00-\x1f]*$")
]


class Refusal(Exception):
    """A request that is not carried out, with words for whoever made it."""

    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status


class Arrival(BaseModel):
    """What the link says about a person. Nothing is stored before they consent."""

    model_config = ConfigDict(extra="forbid", strict=True)

    id: LinkText = ""
    study: LinkText = ""
    session: LinkText = ""
    group: LinkText = ""
    consent: bool = False
    preview: bool = False  # the researcher, looking at a rehearsal's pages

    @property
    def is_prolific_preview(self) -> bool:
        """Prolific's IDs have 24 hexadecimal digits, but a preview's session is short."""
        return bool(
            re.fullmatch(r"[0-9a-f]{24}", self.id)
            and re.fullmatch(r"0[0-9a-z]{8,13}", self.session)
        )


class SignUpLimit:
    """It counts everybody together, since telling them apart would need their addresses."""

    def __init__(self) -> None:
        self._times: deque[float] = deque(maxlen=SIGN_UPS_A_MINUTE)

    def count_one(self) -> None:
        now = time.monotonic()
        if len(self._times) == self._times.maxlen and now - self._times[0] < 60:
            raise Refusal(HTTPStatus.TOO_MANY_REQUESTS, "Many people are starting just now.")
        self._times.append(now)


def filled_in(text: str) -> str:
    return "" if PLACEHOLDER.search(text) else text


def check_link(arrival: Arrival, study: StudySettings) -> None:
    groups = study.groups
    lacks_id = not filled_in(arrival.id) and (arrival.id or study.recruitment.needs_id)
    lacks_group = groups.assigned_by == "link" and arrival.group not in groups.names
    if lacks_id or (groups.names and lacks_group):
        raise Refusal(HTTPStatus.BAD_REQUEST, study.texts.bad_link)


def dropout_time(study: StudySettings) -> float:
    """Whoever has not finished, and was last seen before this, has dropped out."""
    return time.time() - 60 * study.sitting.dropout_minutes


def is_full(sql: Sql, study: StudySettings) -> bool:
    """A place is taken with the first answer, and kept by answering."""
    taken = value(
        sql,
        "SELECT count(*) FROM people WHERE excluded IS NULL AND (finished OR answered >= ?)",
        dropout_time(study),
    )
    return taken >= study.stop.participants


def goal_reached(sql: Sql, study: StudySettings) -> bool:
    return bool(
        value(
            sql,
            "SELECT count(*) FROM refits JOIN study USING (revision)"
            " WHERE confirming AND least_correlation >= ? AND n_people >= ?",
            study.stop.correlation,
            study.stop.least_participants,
        )
    )


def why_closed(sql: Sql, study: StudySettings) -> Literal["goal", "budget", "paused"] | None:
    if goal_reached(sql, study):
        return "goal"
    if is_full(sql, study):
        return "budget"
    return "paused" if value(sql, "SELECT paused FROM study") else None


def set_paused(sql: Sql, paused: bool) -> None:
    sql.execute("UPDATE study SET paused = ?", [paused])


def group_for(sql: Sql, arrival: Arrival, study: StudySettings) -> str:
    if study.groups.assigned_by == "link" and arrival.group in study.groups.names:
        return arrival.group
    counts = sql.execute(
        "SELECT group_name, count(*) FROM people"
        " WHERE excluded IS NULL AND (finished OR seen >= ?) GROUP BY group_name",
        [dropout_time(study)],
    )
    sizes = dict.fromkeys(study.groups.names or [""], 0) | dict(map(tuple, counts))
    return random.choice([group for group in sizes if sizes[group] == min(sizes.values())])

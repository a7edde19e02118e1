"""Who may begin: the link, the budget, the stopping rule and the limit on sign-ups."""

import random
import time
from collections import deque
from http import HTTPStatus
from typing import Annotated

from pydantic import BaseModel, ConfigDict, StringConstraints

from bayessim.server.database import Sql, value
from bayessim.server.study_settings import StudySettings

SIGN_UPS_A_MINUTE = 1000
ASK = "Please open the study again from where you were invited, or tell the researcher."

LinkText = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=200, pattern=r"^[^\x00-\x1f]*$")
]


class Refusal(Exception):
    """A request that is not carried out, with words for the participant."""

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


class SignUpLimit:
    """It counts everybody together, since telling them apart would need their addresses."""

    def __init__(self) -> None:
        self._times: deque[float] = deque(maxlen=SIGN_UPS_A_MINUTE)

    def count_one(self) -> None:
        now = time.monotonic()
        if len(self._times) == self._times.maxlen and now - self._times[0] < 60:
            raise Refusal(HTTPStatus.TOO_MANY_REQUESTS, "Many people are starting just now.")
        self._times.append(now)


def check_link(arrival: Arrival, study: StudySettings) -> None:
    # A placeholder that the platform did not fill in would make everybody one person.
    if "{" in arrival.id or (study.recruitment.require_id and not arrival.id):
        raise Refusal(HTTPStatus.BAD_REQUEST, f"Your link lacks your participant ID. {ASK}")
    groups = study.groups
    if groups.names and groups.assigned_by == "link" and arrival.group not in groups.names:
        raise Refusal(HTTPStatus.BAD_REQUEST, f"Your link does not name your group. {ASK}")


def dropout_time(study: StudySettings) -> float:
    """Whoever has not finished, and was last seen before this, has dropped out."""
    return time.time() - 60 * study.sitting.dropout_minutes


def places_taken(sql: Sql, study: StudySettings) -> dict[str, int]:
    """In each group, by those who have finished or are under way."""
    counts = sql.execute(
        "SELECT group_name, count(*) FROM people WHERE finished OR seen >= ? GROUP BY group_name",
        [dropout_time(study)],
    )
    return dict.fromkeys(study.groups.names or [""], 0) | dict(map(tuple, counts))


def goal_reached(sql: Sql, study: StudySettings) -> bool:
    return bool(
        value(
            sql,
            "SELECT count(*) FROM refits"
            " WHERE confirming AND least_correlation >= ? AND n_people >= ?",
            study.stop.correlation,
            study.stop.least_participants,
        )
    )


def why_closed(sql: Sql, study: StudySettings) -> str | None:
    if goal_reached(sql, study):
        return "the expected correlation has reached its goal"
    if sum(places_taken(sql, study).values()) >= study.stop.participants:
        return "every place in the budget is taken"
    return None


def group_for(sql: Sql, arrival: Arrival, study: StudySettings) -> str:
    if study.groups.assigned_by == "link" and arrival.group in study.groups.names:
        return arrival.group
    taken = places_taken(sql, study)
    return random.choice([group for group in taken if taken[group] == min(taken.values())])

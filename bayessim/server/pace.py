"""Times that no person could have, judged by the server's own clock."""

from http import HTTPStatus

from bayessim.server.admission import Refusal
from bayessim.server.database import Sql
from bayessim.server.people import Person

LEAST_RT_MS = 100  # the trial screen takes no selection before this
LEAST_SECONDS = 0.5  # for a trial, of which the page's blank between two takes a half
IN_A_ROW = 10
TOO_FAST = f"too fast for a person: under {LEAST_SECONDS} s a trial"


def check_response_time(rt_ms: float, person: Person, now: float) -> None:
    """A page shows a trial only once the one before it is saved."""
    passed_ms = 1000 * (now - (person["answered"] or person["consented"]))
    if not LEAST_RT_MS <= rt_ms <= 1.01 * passed_ms + 50:  # two clocks never quite agree
        raise Refusal(HTTPStatus.BAD_REQUEST, "No person could have had this response time.")


def is_too_fast(sql: Sql, person: Person) -> bool:
    """Over their latest answers, or since the consent, so that stopping early escapes nothing."""
    latest = sql.execute(
        "SELECT time FROM trials JOIN answers ON trial = trials.id WHERE person = ?"
        " ORDER BY number DESC LIMIT ?",
        [person["id"], IN_A_ROW + 1],
    )
    times = [*(time for (time,) in latest), person["consented"]][: IN_A_ROW + 1]
    return max(times) - min(times) < (len(times) - 1) * LEAST_SECONDS

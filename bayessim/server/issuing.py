"""Giving a person their next trials, without the stimuli that cannot be shown to them."""

import json
import random
import time

from bayessim.server import admission, trial_pool
from bayessim.server.database import Sql, fixed_settings, insert, value
from bayessim.server.media import Stimuli
from bayessim.server.people import Person
from bayessim.server.study_settings import StudySettings
from bayessim.server.trial_pool import Shown

ISSUED_AT_ONCE = 2  # the trial on the screen, and the one whose stimuli are being loaded
SOURCES = {source[0]: source for source in ("practice", "catch", "random", "designed")}
MOST_FAILED = 10  # stimuli in one browser, which is then itself at fault
LOOK_SECONDS = 5


class CannotShow(Exception):
    """Too few stimuli work for this person."""


class Issuer:
    def __init__(self, study: StudySettings, stimuli: Stimuli) -> None:
        self.study, self.stimuli, self._look_at = study, stimuli, 0.0

    def look_at_the_files(self, sql: Sql) -> None:
        """Note which have gone or changed. One that is put back is used again."""
        self._look_at = time.monotonic() + LOOK_SECONDS
        if copies := self.stimuli.copies:
            intact = {label for label, copy in copies.items() if copy.is_intact()}
            sql.execute("DELETE FROM failed_stimuli WHERE person IS NULL")
            for label in sorted(set(fixed_settings(sql)["stimuli"]) - intact):
                insert(sql, "failed_stimuli", label=label)

    def waiting(self, sql: Sql, person: Person) -> tuple[int, dict[int, Shown]]:
        """How many trials the person has answered, and their next ones by id."""
        if time.monotonic() >= self._look_at:
            self.look_at_the_files(sql)
        issued = value(sql, "SELECT count(*) FROM trials WHERE person = ?", person["id"])
        rows = sql.execute(
            "SELECT trials.id, number, shown FROM trials LEFT JOIN answers ON trial = trials.id"
            " WHERE person = ? AND trial IS NULL ORDER BY number",
            [person["id"]],
        ).fetchall()
        done, waiting = issued - len(rows), {}
        if done == len(person["plan"]):
            return done, {}
        avoided = self._avoided(sql, person)
        for id, number, stored in rows:
            shown = json.loads(stored)
            if avoided.intersection(shown):
                id, shown = self._issue(sql, person, number, avoided)
            waiting[id] = shown
        for number in range(issued, min(done + ISSUED_AT_ONCE, len(person["plan"]))):
            id, shown = self._issue(sql, person, number, avoided)
            waiting[id] = shown
        return done, waiting

    def _avoided(self, sql: Sql, person: Person) -> set[str]:
        rows = sql.execute(
            "SELECT label, person FROM failed_stimuli"
            " WHERE avoided AND (person IS NULL OR person = ?)",
            [person["id"]],
        ).fetchall()
        avoided, own = {label for label, _ in rows}, sum(bool(whose) for _, whose in rows)
        if own >= MOST_FAILED or (
            avoided and len(set(self.stimuli.labels) - avoided) < self.study.trial.width
        ):
            raise CannotShow
        return avoided

    def _issue(self, sql: Sql, person: Person, number: int, avoided: set[str]) -> tuple[int, Shown]:
        """It replaces any earlier trial at this place, under an id that no page can have seen."""
        trial, labels, pool_id = self.study.trial, self.stimuli.labels, None
        source, shown = SOURCES[person["plan"][number]], list[str]()
        if source in ("random", "designed"):
            trial_pool.take_back(sql, admission.dropout_time(self.study))
            group = person["group_name"]
            pool_id, source, shown = trial_pool.take(sql, group, source, trial, labels)
            if avoided.intersection(shown):
                pool_id, source, shown = None, "random", []
        shown = shown or random.sample([x for x in labels if x not in avoided], trial.width)
        if source == "catch":
            shown[1] = shown[0]
        if trial.type == "quadruple":  # the pairs stay together
            pairs = random.sample([shown[:2], shown[2:]], 2)
            shown = [label for pair in pairs for label in random.sample(pair, 2)]
        else:
            first = int(trial.type == "choice")
            shown[first:] = random.sample(shown[first:], len(shown) - first)
        id = 1 + value(sql, "SELECT coalesce(max(id), 0) FROM trials")
        sql.execute(
            "INSERT OR REPLACE INTO trials VALUES (?, ?, ?, ?, ?, ?)",
            [id, person["id"], number, source, json.dumps(shown), pool_id],
        )
        return id, shown

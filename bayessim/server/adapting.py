"""When to refit, and what becomes of a refit's results and of its failures."""

import json
import logging
import math
import sqlite3
import threading
import time
from collections.abc import Sequence
from contextlib import suppress

from bayessim.server import admission, trial_pool
from bayessim.server.database import FIT, JUDGMENTS, insert, latest_refit, reading, value
from bayessim.server.issuing import ISSUED_AT_ONCE
from bayessim.server.job_process import JobProcess
from bayessim.server.refit import Refit, draw, refit
from bayessim.server.sittings import Sittings

LOOK_SECONDS = 0.5
LULL_SECONDS = 10  # without an answer, after which even a few new ones are fitted
PICTURE_SECONDS = 30
PICTURE_SHARE = 0.1  # the most of the worker's time; a picture can take longer than a refit
FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 15, 600
GROWTH = 0.05  # of the answers, between refits
MOST_DESIGNED = 2000
STORED = ("n_trials", "n_people", "confirming", "least_correlation", "revision", "last_answer")

log = logging.getLogger(__name__)


def first_fit_at(n_stimuli: int) -> int:
    """The answers before which a fit knows too little to design from."""
    return max(50, 2 * n_stimuli)


class Adapter:
    """Keeps one database's fit and designed trials up to date."""

    def __init__(self, sittings: Sittings, worker: JobProcess) -> None:
        self.sittings, self.worker = sittings, worker
        self._failures, self._retry_at = 0, 0.0
        self._undrawn, self._draw_at = (sittings.folder / FIT).exists(), 0.0

    def step(self) -> bool:
        """Do what is due, and say whether anything was."""
        own = self.sittings
        if time.monotonic() < self._retry_at:
            return False
        if due := self._due():
            wanted, confirming = due
            warm = not self._failures  # the earlier fit may be what is wrong
            self._keep(
                self.worker.run(refit, own.folder, own.study, own.stimuli, wanted, warm, confirming)
            )
            self._failures, self._undrawn = 0, True
        if self._undrawn and time.monotonic() >= self._draw_at:
            self._undrawn, began = False, time.monotonic()
            try:
                self.worker.run(draw, own.folder, own.stimuli)
            except Exception as error:  # no reason to stop designing
                log.warning("The embedding could not be drawn. %s", error)
            self._draw_at = began + max(PICTURE_SECONDS, (time.monotonic() - began) / PICTURE_SHARE)
        return bool(due)

    def note_failure(self, error: Exception) -> None:
        wait = min(FIRST_RETRY_SECONDS * 2**self._failures, LAST_RETRY_SECONDS)
        self._failures, self._retry_at = self._failures + 1, time.monotonic() + wait
        log.error("A refit failed, and trials go on at random. Next try in %d s. %s", wait, error)
        with suppress(sqlite3.Error), self.sittings.database.transaction() as sql:
            sql.execute("INSERT INTO failures VALUES (NULL, ?, ?)", [time.time(), str(error)])
            trial_pool.replace_designed(sql, {})

    def _due(self) -> tuple[int, bool] | None:
        """How many trials to design for each group, and whether the fit is to confirm the goal."""
        study, n_stimuli = self.sittings.study, len(self.sittings.stimuli.labels)
        with reading(self.sittings.folder) as sql:
            last = latest_refit(sql)
            answered, new, latest = sql.execute(
                f"SELECT count(*), total(answers.id > ?), max(time) FROM {JUDGMENTS}",
                [last["last_answer"] if last else 0],
            ).fetchone()
            if answered < first_fit_at(n_stimuli):
                return None
            outdated = last and last["outdated"]
            confirming = bool(
                last
                and not outdated
                and not last["confirming"]
                and (last["least_correlation"] or 0) >= study.stop.correlation
                and last["n_people"] >= study.stop.least_participants
                and not admission.goal_reached(sql, study)
            )
            under_way = value(
                sql,
                "SELECT count(*) FROM people WHERE finished IS NULL AND seen >= ?",
                admission.dropout_time(study),
            )
        step = max(20, n_stimuli / 2, GROWTH * answered)
        lull = new and time.time() - latest > LULL_SECONDS
        if not (new >= step or lull or outdated or confirming or self._failures):
            return None
        # Twice what was used since the last refit, so that they last until the next one is done.
        needed = (2 * max(step, new) + ISSUED_AT_ONCE * under_way) * (1 - study.design.random_share)
        return min(math.ceil(needed), MOST_DESIGNED), confirming

    def _keep(self, found: Refit) -> None:
        study = self.sittings.study
        with self.sittings.database.transaction() as sql:
            reached_before = admission.goal_reached(sql, study)
            trial_pool.replace_designed(sql, found.designed)
            sql.execute("UPDATE people SET agreement = NULL, p_guessing = NULL")
            sql.executemany(
                "UPDATE people SET agreement = ?, p_guessing = ? WHERE pseudonym = ?", found.people
            )
            insert(
                sql,
                "refits",
                time=time.time(),
                findings=json.dumps(found.findings),
                **{name: getattr(found, name) for name in STORED},
            )
            reached = admission.goal_reached(sql, study)
        if reached and not reached_before:
            what = "rehearsal" if self.sittings.rehearsal else "study"
            log.warning("The %s has reached its goal. New people are now turned away.", what)


class Background(threading.Thread):
    """Gives the worker its jobs. An earlier database of the list always goes before a later one."""

    def __init__(self, all_sittings: Sequence[Sittings]) -> None:
        super().__init__(daemon=True)
        self._worker, self._stopping = JobProcess(), threading.Event()
        self._adapters = [Adapter(sittings, self._worker) for sittings in all_sittings]

    def run(self) -> None:
        while not self._stopping.wait(LOOK_SECONDS):
            for adapter in self._adapters:
                try:
                    if adapter.step():
                        break
                except Exception as error:
                    if not self._stopping.is_set():
                        adapter.note_failure(error)

    def stop(self) -> None:
        self._stopping.set()
        self._worker.end()
        self.join()

"""The SQLite file of a study's answers. A rehearsal has a folder and a file of its own."""

import json
import os
import secrets
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

from bayessim.errors import InputError

FORMAT_VERSION = 1
DATABASE, FIT, PICTURE = "answers.sqlite", "latest-fit.nc", "embedding.png"
# The answers that a fit uses, to follow FROM.
JUDGMENTS = "answers JOIN trials ON trials.id = answers.trial AND source IN ('random', 'designed')"

type Sql = sqlite3.Connection


class SettingsChanged(InputError):
    """The answers so far were given to another task."""


def data_folder(study_folder: Path, rehearsal: bool) -> Path:
    return study_folder / ("rehearsal" if rehearsal else "data")


class Database:
    """The one connection that writes.

    A transaction that has ended survives the death of the process. After `flush` it survives that
    of the machine too. The two are apart so that many requests can share one wait for the disk.
    """

    def __init__(self, folder: Path, fixed: dict[str, Any]) -> None:
        folder.mkdir(mode=0o700, exist_ok=True)  # it holds the platform's IDs
        self._lock, self._sql = threading.Lock(), _connect(folder, "rwc")
        self._log = folder / f"{DATABASE}-wal"
        try:
            self._sql.execute("PRAGMA journal_mode = WAL")  # so that readers hold nobody up
            self._sql.execute("PRAGMA synchronous = NORMAL")  # FULL adds just what flush does
            if not _version(self._sql):
                schema = files(__package__).joinpath("schema.sql").read_text(encoding="utf-8")
                self._sql.executescript(
                    f"BEGIN; {schema} PRAGMA user_version = {FORMAT_VERSION};"
                    f"INSERT INTO study VALUES ('{secrets.token_hex(2)}', '{{}}'); COMMIT;"
                )
            self._hold_to(fixed, folder)
        except BaseException:
            self.close()
            raise

    @contextmanager
    def transaction(self) -> Iterator[Sql]:
        with self._lock, self._sql:
            self._sql.execute("BEGIN IMMEDIATE")
            yield self._sql

    def flush(self) -> None:
        # SQLite has no lock on this file, so closing it releases none.
        with self._log.open("rb") as log:
            os.fsync(log.fileno())

    def close(self) -> None:
        with self._lock:
            self._sql.close()

    def _hold_to(self, fixed: dict[str, Any], folder: Path) -> None:
        with self.transaction() as sql:
            earlier = fixed_settings(sql)
            changed = [key for key in fixed if earlier.get(key) != fixed[key]]
            if changed and value(sql, "SELECT count(*) FROM people"):
                key = changed[0]
                was = "the same labels" if key == "stimuli" else json.dumps(earlier.get(key))
                raise SettingsChanged(
                    f"{key} has changed since people began this study, whose answers are in "
                    f"{folder}. Set it back to {was}, or start a new study in another folder."
                )
            if changed:
                sql.execute("UPDATE study SET fixed = ?", [json.dumps(fixed)])


@contextmanager
def reading(folder: Path) -> Iterator[Sql]:
    """The database as it is at one moment, whether or not a server is writing to it."""
    if not (folder / DATABASE).is_file():
        raise InputError(
            f"There is no {folder / DATABASE}. Name the folder of a study that has been started "
            "with `bayessim study serve`."
        )
    with closing(_connect(folder, "rw")) as sql:
        sql.execute("PRAGMA query_only = ON")
        sql.execute("BEGIN")
        yield sql


def value(sql: Sql, query: str, *parameters: object) -> Any:
    """The first cell of a query's result, or None."""
    row = sql.execute(query, parameters).fetchone()
    return None if row is None else row[0]


def fixed_settings(sql: Sql) -> dict[str, Any]:
    return json.loads(value(sql, "SELECT fixed FROM study"))


def _version(sql: Sql) -> int:
    return value(sql, "PRAGMA user_version")


def _connect(folder: Path, mode: str) -> Sql:
    path = folder / DATABASE
    try:
        sql = sqlite3.connect(
            f"{path.resolve().as_uri()}?mode={mode}",
            uri=True,
            isolation_level=None,
            check_same_thread=False,
        )
        version = _version(sql)
    except sqlite3.DatabaseError as error:
        raise InputError(
            f"{path} cannot be opened: {error}. Check its permissions, or restore it from a copy."
        ) from None
    if version > FORMAT_VERSION:
        sql.close()
        raise InputError(
            f"{path} has format version {version}, and this bayessim knows only up to "
            f"{FORMAT_VERSION}. Update bayessim."
        )
    sql.row_factory = sqlite3.Row
    return sql

"""The SQLite file of a study's answers. A rehearsal has a folder and a file of its own."""

import json
import os
import secrets
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from bayessim.errors import InputError

FORMAT_VERSION = 2
DATABASE, FIT, PICTURE = "answers.sqlite", "latest-fit.nc", "embedding.png"
# The answers that a fit uses, to follow FROM.
JUDGMENTS = (
    "answers JOIN trials ON trials.id = answers.trial AND source IN ('random', 'designed')"
    " JOIN people ON people.id = person AND excluded IS NULL"
)

type Sql = sqlite3.Connection


def data_folder(study_folder: Path, rehearsal: bool) -> Path:
    return study_folder / ("rehearsal" if rehearsal else "data")


def serving_lock(study_folder: Path) -> FileLock:
    """A server holds it for as long as it lives."""
    return FileLock(study_folder / ".serving.lock")


def is_served(study_folder: Path) -> bool:
    try:
        with serving_lock(study_folder).acquire(timeout=0):
            return False
    except Timeout:
        return True
    except OSError:  # a read-only copy
        return False


class Database:
    """The server's one connection that writes.

    A transaction that has ended survives the death of the process. After `flush` it survives that
    of the machine too. The two are apart so that many requests can share one wait for the disk.
    """

    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, exist_ok=True)  # it holds the platform's IDs
        self._lock, self._sql = threading.Lock(), _connect(folder, "rwc")
        self._log = folder / f"{DATABASE}-wal"
        try:
            self._sql.execute("PRAGMA journal_mode = WAL")  # so that readers hold nobody up
            self._sql.execute("PRAGMA synchronous = NORMAL")  # FULL adds just what flush does
            _migrate(self._sql)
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


@contextmanager
def reading(folder: Path) -> Iterator[Sql]:
    """The database as it is at one moment, whether or not a server is writing to it."""
    with ExitStack() as stack:
        sql = stack.enter_context(closing(_connect(folder, "rw")))
        if _version(sql) < FORMAT_VERSION:  # looking at a file does not change it
            stored, sql = sql, stack.enter_context(closing(sqlite3.connect(":memory:")))
            stored.backup(sql)
            sql.row_factory = sqlite3.Row
            _migrate(sql)
        sql.execute("PRAGMA query_only = ON")
        sql.execute("BEGIN")
        yield sql


@contextmanager
def changing(folder: Path) -> Iterator[Sql]:
    """A transaction of the researcher's. A running server sees its result at once."""
    with closing(_connect(folder, "rw")) as sql:
        if _version(sql) < FORMAT_VERSION and is_served(folder.parent):
            raise InputError("An earlier bayessim serves this study. Stop it, and serve it again.")
        _migrate(sql)
        with sql:
            sql.execute("BEGIN IMMEDIATE")
            yield sql


def value(sql: Sql, query: str, *parameters: object) -> Any:
    """The first cell of a query's result, or None."""
    row = sql.execute(query, parameters).fetchone()
    return None if row is None else row[0]


def insert(sql: Sql, table: str, **columns: object) -> int | None:
    """Give the new row's id."""
    names = ", ".join(columns), ", :".join(columns)
    return sql.execute(f"INSERT INTO {table} ({names[0]}) VALUES (:{names[1]})", columns).lastrowid


def fixed_settings(sql: Sql) -> dict[str, Any]:
    return json.loads(value(sql, "SELECT fixed FROM study"))


def latest_refit(sql: Sql) -> sqlite3.Row | None:
    return sql.execute(
        "SELECT refits.*, refits.revision < study.revision AS outdated FROM refits, study"
        " ORDER BY id DESC LIMIT 1"
    ).fetchone()


def _version(sql: Sql) -> int:
    return value(sql, "PRAGMA user_version")


def _migrate(sql: Sql) -> None:
    """Each step happens whole or not at all."""
    for version in range(_version(sql) + 1, FORMAT_VERSION + 1):
        step = files(__package__).joinpath("schema", f"{version}.sql").read_text(encoding="utf-8")
        if version == 1:
            step += f"INSERT INTO study VALUES ('{secrets.token_hex(2)}', '{{}}');"
        sql.executescript(f"BEGIN IMMEDIATE; {step} PRAGMA user_version = {version}; COMMIT;")


def _connect(folder: Path, mode: str) -> Sql:
    path = folder / DATABASE
    if mode == "rw" and not path.is_file():
        raise InputError(
            f"There is no {path}. Name the folder of a study that has been started "
            "with `bayessim study serve`."
        )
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

"""A study that the release with format 1 left in its middle.

format-1/ holds its study.toml, a dump of its database, and what that release exported from it. Of
three simulated people, one has finished, one is midway, and one has only consented.
"""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from bayessim.server.database import serving_lock

OLD = Path(__file__).parent / "format-1"


@pytest.fixture
def database(site):
    (site.folder / "data").mkdir(parents=True)
    shutil.copy(OLD / "study.toml", site.folder)
    path = site.folder / "data" / "answers.sqlite"
    with closing(sqlite3.connect(path)) as sql:
        sql.executescript((OLD / "answers.sql").read_text(encoding="utf-8"))
        sql.execute("PRAGMA journal_mode = WAL")
        site.ahead = sql.execute("SELECT max(seen) - unixepoch() + 5 FROM people").fetchone()[0]
    return path


def contents(path):
    with closing(sqlite3.connect(path)) as sql:
        names = sql.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall()
        return {name: pd.read_sql(f"SELECT * FROM {name}", sql) for (name,) in names}


def test_it_exports_as_it_did_and_is_not_changed_by_that(database, study):
    before = database.read_bytes()
    assert "1 finished, 1 under way" in study("status study").out
    study("export study --payments payments.csv")
    for name in ("trials.csv", "payments.csv"):
        old, new = pd.read_csv(OLD / name), pd.read_csv(name)
        if "answers" in old:  # which counted the practice trial
            old["answers"] = (old["answers"] - 1).clip(0)
        pd.testing.assert_frame_equal(new[old.columns], old)
    assert database.read_bytes() == before


def test_every_cell_survives_and_everybody_goes_on(database, site):
    before = contents(database)
    site.start()
    after = contents(database)
    for name in before.keys() - {"study"}:
        pd.testing.assert_frame_equal(after[name][before[name].columns], before[name])
    assert after["study"]["mark"].equals(before["study"]["mark"])

    for number, (id, done) in enumerate([("finished", 6), ("midway", 3), ("arrived", 0)], 1):
        person = site.person(id=id, study="posting-1")
        person.token = str(number) * 32
        assert person.arrive(consent=False).json().get("done", 6) == done
        assert person.finish().state["code"] == "FIRSTCODE"
    table = site.table()
    assert len(table) == 15 and not table["excluded"].any()
    assert "Expected correlation, a" in site.page()


def test_an_exclusion_migrates_it_but_not_under_the_earlier_server(database, site, study):
    with serving_lock(site.folder):
        assert "An earlier bayessim" in study("pause study").err
    assert study("exclude study midway --why left").code == 0
    assert site.start().table()["excluded"].sum() == 2

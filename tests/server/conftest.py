import secrets
import shlex
import time
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from starlette.testclient import TestClient

from analyses.benchmarks.served_study import edit, new_study
from bayessim.cli import main
from bayessim.server.answer_tables import trial_table
from bayessim.server.database import reading
from bayessim.server.routes import application
from bayessim.server.serving import opened

WORDS = [f"word {i:02}" for i in range(12)]


class Person:
    """One browser."""

    def __init__(self, site, prefix="", **link):
        self.site, self.prefix, self.link = site, prefix, link
        self.token = secrets.token_hex(16)

    def post(self, path, content):
        headers = {"X-Participant": self.token}
        reply = self.site.client.post(f"{self.prefix}/api/{path}", json=content, headers=headers)
        if reply.is_success:
            self.state = reply.json()
        return reply

    def arrive(self, consent=True):
        return self.post("arrive", self.link | {"consent": consent})

    def begin(self):
        assert self.arrive().json()["stage"] == "trials"
        return self

    def get(self, path):
        return self.site.client.get(path, headers={"X-Participant": self.token})

    @property
    def shown(self):
        stimuli = self.site.real.stimuli
        label_of = {str(stimuli.on_page(label)): label for label in stimuli.labels}
        return [label_of[str(one)] for one in self.state["trials"][0]["shown"]]

    def answer(self, response=None, trial=None, rt_ms=1000, seconds=1.5):
        self.site.ahead += seconds
        usual = list(range(self.site.real.study.trial.n_select))
        trial = trial or self.state["trials"][0]["id"]
        content = {"trial": trial, "response": usual if response is None else response}
        return self.post("answer", content | {"rt_ms": rt_ms})

    def finish(self, respond=lambda shown: None):
        while self.state["stage"] == "trials":
            self.answer(respond(self.shown)).raise_for_status()
        return self


class Site:
    """A study's routes in this process, without the background worker."""

    def __init__(self, folder):
        self.folder, self.stack = folder, ExitStack()
        self.ahead = 0  # seconds by which the clock runs ahead, so that people take their time

    def start(self, **changes):
        self.stack.close()
        self.real, self.rehearsal = self.stack.enter_context(opened(edit(self.folder, **changes)))
        app = application(self.real, self.rehearsal, "the-secret")
        self.client = self.stack.enter_context(TestClient(app))
        return self

    def person(self, prefix="", **link):
        return Person(self, prefix, **link)

    def table(self):
        with reading(self.real.folder) as sql:
            return trial_table(sql)

    def sql(self, query, *parameters):
        with self.real.database.transaction() as sql:
            return [tuple(row) for row in sql.execute(query, parameters)]

    def let_minutes_pass(self, minutes):
        self.ahead += 60 * minutes

    def page(self):
        return self.client.get("/researcher?secret=the-secret").text

    def act(self, headers=None, **form):
        return self.client.post("/researcher?secret=the-secret", data=form, headers=headers)


@pytest.fixture
def site(tmp_path, monkeypatch):
    site, now = Site(tmp_path / "study"), time.time
    monkeypatch.setattr(time, "time", lambda: now() + site.ahead)
    with site.stack:
        yield site


@pytest.fixture
def serve(site):
    def start(stimuli=WORDS, **settings):
        new_study(site.folder, stimuli)
        return site.start(**{"trials": 4, "practice": 0, "catch": 0} | settings)

    return start


@pytest.fixture
def study(tmp_path, monkeypatch, capsys):
    """Runs `bayessim study …` in the test's folder."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        code = main(["study", *shlex.split(line)])
        return SimpleNamespace(code=code, **capsys.readouterr()._asdict())

    return run

"""Pausing, excluding, paying, and what the page and `status` say."""

import random
import re
from pathlib import Path

import pandas as pd
import pytest

import bayessim as bs
from analyses.benchmarks.served_study import edit
from bayessim.server.overview import overview


@pytest.fixture(params=["page", "command"])
def act(request, site, study):
    def on_the_page(action, participant="", why=""):
        return site.act(action=action, participant=participant, why=why).is_success

    def by_command(action, participant="", why=""):
        rest = {"exclude": f"{participant} --why '{why}'", "undo": f"{participant} --undo"}
        step = "exclude" if action == "undo" else action
        return study(f"{step} study {rest.get(action, '')}").code == 0

    return on_the_page if request.param == "page" else by_command


def test_a_pause_turns_only_new_people_away_and_outlasts_a_restart(serve, act):
    site = serve()
    busy = site.person().begin()
    assert act("pause")
    assert site.start().person().arrive().json()["text"] == site.real.study.texts.paused
    assert busy.finish().state["code"] and overview(site.real.folder).facts["State"] == "Paused"
    assert act("resume") and site.person().begin()


@pytest.mark.filterwarnings("ignore::bayessim.BayessimWarning")
def test_an_exclusion_frees_the_place_keeps_the_answers_and_is_marked(serve, study, act):
    site = serve(participants=1)
    site.person(id="anna").begin().finish()
    [pseudonym] = set(site.table()["participant"])
    assert not act("exclude", "nobody", "x") and not act("exclude", pseudonym, " ")
    assert site.person().arrive().json()["stage"] == "closed"
    assert act("exclude", pseudonym, "=<b>asleep")
    site.person(id="ben").begin().finish()
    study("export study --payments pay.csv")
    trials, paid = pd.read_csv("trials.csv"), pd.read_csv("pay.csv")
    assert trials["excluded"].tolist() == [True] * 4 + [False] * 4
    assert trials["why_excluded"][0] == paid["why_excluded"][0] == "'=<b>asleep"
    assert pseudonym not in bs.read_trials("trials.csv").participants
    assert paid["pay"].all() and "and whom you excluded" in site.page() and "<b>" not in site.page()
    for name, file in (("trials", "trials.csv"), ("payments", "pay.csv")):
        reply = site.client.get(f"/researcher?secret=the-secret&download={name}")
        assert reply.text == Path(file).read_text()
    assert act("undo", "anna") and not site.table()["excluded"].any()


def test_actions_need_the_secret_and_the_pages_own_site(serve):
    site = serve()
    for query in ("", "?secret=wrong", "?download=payments"):
        for reply in (
            site.client.get(f"/researcher{query}"),
            site.client.post(f"/researcher{query}", data={"action": "pause"}),
        ):
            assert reply.status_code == 403 and "<p>This page needs its secret" in reply.text
    for headers in (
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Origin": "http://other.example"},
        {"Origin": "null"},
    ):
        assert site.act(headers, action="pause").status_code == 403
    site.client.get("/researcher?secret=the-secret&action=pause")
    assert not overview(site.real.folder).paused
    assert site.act({"Origin": "http://testserver"}, action="pause").is_success


def test_status_gives_the_state_of_the_server_and_not_of_the_file(serve, study):
    site = serve()
    edit(site.folder, participants=0)
    assert re.search(r"has been edited.*State: +Open", study("status study").out, re.S)
    edit(site.folder, participants="many")
    assert re.search(r"could not start.*State: +Open", study("status study").out, re.S)
    site.start(participants=0)
    assert re.search(r"raise\s+stop.participants.*State: +Closed", study("status study").out, re.S)
    site.stack.close()
    assert re.search(r"State: +The server is not running", study("status study").out)


def test_answers_are_counted_in_one_way(serve, study):
    site = serve(trials=5, practice=2, catch=2)
    for id in ("anna", "ben"):
        site.person(id=id).begin().finish()
    site.person().begin().answer()
    study("exclude study ben --why asleep")
    found = overview(site.real.folder)
    assert found.facts["Answers"] == "14 (0 designed, 5 random, 2 catch, 7 of excluded people)"
    assert found.people["Answers"].tolist() == ["7 of 7", "7 of 7", "0 of 7"]
    assert "14 answers" in study("export study --payments pay.csv").err
    assert pd.read_csv("pay.csv")["answers"].sum() == len(pd.read_csv("trials.csv")) == 14


def test_files_with_ids_or_the_code_are_private(serve, study):
    site = serve()
    Path("words.txt").write_text("ant\nbee\ncat")
    study("init other --stimuli words.txt")
    for file in (site.folder / "study.toml", Path("old.csv")):
        file.touch()
        file.chmod(0o644)
    site.start()
    for name in ("old.csv", "new.csv"):
        study(f"export study --payments {name}")
    for file in ("other/study.toml", "study/study.toml", "old.csv", "new.csv"):
        assert Path(file).stat().st_mode & 0o077 == 0, file


@pytest.mark.parametrize("task", [{"type": "rating"}, {"references": 2, "select": 1}], ids=str)
def test_who_seems_to_guess_stands_first(serve, task):
    site, rng = serve(trials=30, catch=3, **task), random.Random(0)
    options = range(site.real.study.trial.n_options)

    def attentive(shown):
        if len(set(shown)) == len(shown):
            return [rng.choice(options)]
        return [6 if len(shown) == 2 else shown.index(shown[0], 1) - 1]

    def blind(shown):
        return attentive(shown) if len(set(shown)) == len(shown) else [int(not attentive(shown)[0])]

    site.person().begin().finish(attentive)
    site.person().begin().finish(blind)
    site.person().begin().finish(lambda s: [0] if len(set(s)) == len(s) else attentive(s))
    first, second = overview(site.real.folder).alerts
    assert "-002 seems to guess: failed 3 of 3 catch" in first
    assert re.search("-003 seems to guess: .* the same .* in 30 of 30", second)
    assert site.page().index("seems to guess") < site.page().index("State")


def test_texts_keep_their_shape_and_stay_text(serve):
    site = serve()
    path = site.folder / "study.toml"
    consent = "Dr A\nRoom 2\n\n- one\n- two\n\n[Form](https://a.org/f), https://b.org. <script>x"
    consent += " [y](javascript:x) ![z](https://c.org/z.png)"
    path.write_text(path.read_text().replace('consent = """', f'consent = """{consent}\n\n'))
    html = site.start().person().arrive(consent=False).json()["html"]
    for part in ("A<br>", "<li>two</li>", 'href="https://a.org/f"', 'href="https://b.org"'):
        assert part in html
    assert not re.search('<script|<img|href="javascript', html)

"""The links and redirects of Prolific and SONA, invented IDs, and scripts."""

import pandas as pd
import pytest

from bayessim.server.overview import overview

PROLIFIC = {"id": "5a9d64f5f6dfdd0001eaa73d", "study": "a" * 24, "session": "0" + "b" * 23}
SONA = "https://school.example/webstudy_credit.aspx?experiment_id=1&credit_token=4e&survey_code="


@pytest.mark.parametrize(
    "id", ["{{%PROLIFIC_PID%}}", "%SURVEY_CODE%", "${e://Field/id}", "[ID]", "x" * 201, "a\0"]
)
def test_an_unfilled_or_unusable_id_enrols_nobody(serve, id):
    site = serve()
    assert site.person(id=id).arrive().status_code == 400
    assert site.sql("SELECT * FROM people") == []


@pytest.mark.parametrize(
    "need", [{"require_id": True}, {"redirect": SONA}, {"admitted_ids": ["a"]}]
)
def test_a_link_without_the_id_that_the_study_needs(serve, need):
    site = serve(**need)
    assert site.person().arrive().json()["text"] == site.real.study.texts.bad_link


def test_prolifics_preview_is_sent_to_the_rehearsal(serve):
    site = serve()
    assert (
        site.person(**PROLIFIC | {"session": "035orbpf1pk3"}).arrive().json()["stage"] == "preview"
    )
    assert site.sql("SELECT * FROM people") == [] and site.person(**PROLIFIC).begin()


@pytest.mark.parametrize("place", ["XXXX", "XXX", "", "{id}", "%SURVEY_CODE%"])
def test_the_redirect_carries_each_persons_own_id(serve, place):
    site = serve(redirect=SONA + place, completion_code="")
    for id, sent in (("30412", "30412"), ("a&b=1 #\\1", "a%26b%3D1%20%23%5C1")):
        end = site.person(id=id).begin().finish().state
        assert (end["redirect"], end["text"]) == (SONA + sent, site.real.study.texts.finished)


def test_each_posting_pays_by_its_own_code(serve):
    site = serve(completion_code="MISTYPED")
    done, slow, moved = (site.person(id=id, study="1", session=id).begin() for id in "abc")
    site.start(completion_code="FIRST")
    assert done.finish().state["code"] == "FIRST" and slow.answer() and moved.answer()
    site.start(completion_code="SECOND")
    assert done.arrive().json()["code"] == "FIRST"
    done.link |= {"study": "2"}
    for again in (done, site.person(id="a", study="2", session="z"), site.person(**done.link)):
        reply = again.arrive()
        assert reply.status_code == 403 and "SECOND" not in reply.text
    assert site.person(id="d", study="2").begin().finish().state["code"] == "SECOND"
    assert slow.finish().state["code"] != "SECOND"
    moved.link |= {"study": "2", "session": "y"}
    assert moved.begin().finish().state["code"] == "SECOND"
    assert site.sql("SELECT platform_study FROM people") == [("1",), ("1",), ("2",), ("2",)]


def test_an_id_tells_nothing_before_the_consent_or_once_the_study_is_closed(serve):
    site = serve(admitted_ids=["done", "Busy", "new"])
    site.person(id="done", session="s").begin().finish()
    site.person(id="busy", session="t").begin().answer()

    def replies(consent, ids=("done", "busy", "new", "stranger")):
        found = [site.person(id=id).arrive(consent) for id in ids]
        return {(reply.status_code, reply.text) for reply in found}

    assert len(replies(consent=False)) == 1
    [(status, _)] = replies(True, ["done", "busy", "stranger"])
    assert status == 403
    site.start(participants=2)
    assert len(replies(consent=True)) == 1


def test_invented_ids_hold_no_place_and_lock_nobody_out(serve):
    site = serve(participants=2)
    idle = [site.person(id=f"id-{number}").begin() for number in range(5)]
    for id in ("id-0", "anna"):
        assert site.person(id=id).begin().finish().state["stage"] == "finished"
    assert idle[1].answer().json()["text"] == site.real.study.texts.closed
    assert site.table()["participant"].nunique() == 2


def test_the_group_is_that_of_the_link_with_which_a_person_answers(serve):
    site = serve(names=["novice", "expert"], assigned_by="link")
    site.person(id="anna", group="novice").begin()
    site.person(id="anna", group="expert").begin().finish()
    assert set(site.table()["group"]) == {"expert"}


def test_a_script_that_stops_early_holds_no_place(serve):
    site = serve(trials=30, participants=1)
    site.person(id="script").begin().answer(rt_ms=100, seconds=0.1)
    assert site.table()["excluded"].all()
    assert site.person(id="anna").begin().finish().state["code"]


def test_the_researcher_is_told_of_places_that_are_held_idly(serve):
    site = serve(trials=30, participants=6)
    anna, *_ = everybody = [site.person(id=f"id-{number}").begin() for number in range(6)]
    for person in everybody:
        person.answer()
    assert "places are held" not in site.page()
    site.let_minutes_pass(3)
    anna.answer()
    assert overview(site.real.folder).alerts[0].startswith("5 places are held")
    site.let_minutes_pass(13)
    assert overview(site.real.folder).alerts == [] and site.person(id="ben").begin()


@pytest.mark.parametrize("rt_ms", [0, 99, 60_000])
def test_an_impossible_response_time_is_refused(serve, rt_ms):
    site = serve()
    person = site.person().begin()
    assert person.answer(rt_ms=rt_ms).status_code == 400 and site.table().empty
    assert person.answer(rt_ms=rt_ms or 1, seconds=0).status_code == 400
    assert person.answer(rt_ms=60_000, seconds=60).is_success


@pytest.mark.parametrize(("trials", "unhurried"), [(3, 0), (30, 0), (30, 12)])
def test_a_script_gets_no_code_no_place_and_no_pay(serve, study, trials, unhurried):
    site = serve(trials=trials, participants=1)
    script = site.person(id="script").begin()
    for _ in range(unhurried):
        script.answer()
    while script.state["stage"] == "trials":
        script.answer(rt_ms=100, seconds=0.1).raise_for_status()
    assert "code" not in script.state and "code" not in script.arrive().json()
    quick = site.person(id="quick").begin()
    while quick.state["stage"] == "trials":
        quick.answer(rt_ms=300, seconds=0.7)
    assert quick.state["code"] and "faster than a person can" in site.page()
    study("export study --payments pay.csv")
    paid, answers = pd.read_csv("pay.csv"), pd.read_csv("trials.csv")
    assert paid["pay"].tolist() == [False, True] and "too fast" in paid["why_excluded"][0]
    assert answers.groupby("participant")["excluded"].mean().tolist() == [1, 0]

    study("exclude study script --undo")
    script.arrive()
    site.let_minutes_pass(1)
    assert script.finish().state["code"]

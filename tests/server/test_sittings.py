"""What a participant's browser can and cannot do."""

import os
import random
import shutil
import sqlite3
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import pytest

from analyses.benchmarks.served_study import noise_images
from bayessim import InputError
from bayessim.server import admission, trial_pool
from bayessim.server.routes import READ_AT_ONCE
from bayessim.server.serving import opened


def test_from_consent_to_the_code(serve):
    site = serve(trials=6, practice=2, catch=2, completion_code="SESAME")
    person = site.person(id="anna")
    assert person.arrive(consent=False).json()["stage"] == "consent"
    assert site.sql("SELECT * FROM people") == []
    seen = [site.client.get(path).text for path in ("/", "/api/study")] + [person.arrive().text]
    for done in range(10):
        assert (person.state["done"], person.state["total"]) == (done, 10)
        assert len(person.state["trials"]) == min(2, 10 - done)
        seen.append(person.answer().text)
    assert person.state["code"] == "SESAME" and "SESAME" not in "".join(seen[:-1])
    assert site.table()["trial"].tolist() == list(range(3, 11))
    assert site.table()["catch"].sum() == 2


def test_a_reload_and_a_restart_resume(serve):
    site = serve()
    person = site.person().begin()
    before = person.answer().json()
    assert person.arrive(consent=False).json() == before
    site.start(trials=9, participants=0)
    assert person.arrive(consent=False).json() == before
    assert person.finish().arrive().json()["stage"] == "finished" and len(site.table()) == 4


def test_nobody_takes_part_twice_or_under_the_id_of_another(serve):
    site = serve()
    first = site.person(id="anna", session="s1").begin()
    first.answer()
    for link in ({"id": "anna"}, {"id": " ANNA ", "session": "s2"}):
        assert site.person(**link).arrive().json()["text"] == site.real.study.texts.refused
    phone = site.person(id="anna", session="s1")
    assert phone.arrive(consent=False).json() == first.state
    phone.finish()
    again = site.person(id="anna", session="s2").arrive()
    assert again.status_code == 403 and "code" not in again.json()
    assert site.table()["participant"].nunique() == 1


def test_an_answer_sent_many_times_at_once_counts_once(serve):
    site = serve()
    person = site.person().begin()
    trial, shown = person.state["trials"][0]["id"], person.shown
    with ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda _: person.answer([4, 1], trial).json(), range(8)))
    assert replies == [replies[0]] * 8 and replies[0]["done"] == 1
    assert person.answer([1, 4], trial).status_code == 409
    assert site.table()[["choice1", "choice2"]].to_numpy().tolist() == [[shown[5], shown[2]]]


def test_answers_that_are_not_ones_own_or_make_no_sense_are_refused(serve):
    site = serve()
    anna, ben, stranger = site.person().begin(), site.person().begin(), site.person()
    own = anna.state["trials"][0]["id"]
    refused = [ben.answer(trial=own), stranger.answer(trial=own), anna.answer(trial=999)]
    assert [reply.status_code for reply in refused] == [403] * 3
    for response in ([], [0], [0, 0], [0, 8], [-1, 0], [0, 1, 2], ["0", "1"], [True, 0], 1):
        assert anna.answer(response).status_code == 400, response
    for changes in ({"rt_ms": -1}, {"rt_ms": "1"}, {"trial": 2**70}):
        assert anna.answer(**changes).status_code == 400
    for body in (b"", b"[]", b"\xff", b"[" * 4000, b'{"id": "\\ud800"}'):
        reply = site.client.post("/api/arrive", content=body, headers={"X-Participant": ben.token})
        assert reply.status_code == 400
    assert site.client.post("/api/arrive", json={"consent": True}).status_code == 403
    assert site.table().empty


def test_an_answer_that_cannot_be_saved_is_not_acknowledged(serve):
    site = serve()
    person = site.person().begin()
    site.sql("PRAGMA query_only = ON")
    assert person.answer().status_code == 503


def test_an_answer_is_acknowledged_only_once_the_disk_has_it(serve, monkeypatch):
    site, flushed = serve(), []
    person = site.person().begin()

    def fsync(descriptor):
        log = site.real.folder / "answers.sqlite-wal"
        flushed.append((os.path.samestat(os.fstat(descriptor), log.stat()), len(site.table())))
        if len(flushed) == 1:
            raise OSError("The disk is failing")

    monkeypatch.setattr(os, "fsync", fsync)
    assert [person.answer().status_code for _ in range(2)] == [503, 200]
    assert flushed == [(True, 1), (True, 1)]


def test_small_and_large_stimuli_arrive_whole(serve, tmp_path):
    images = noise_images(tmp_path / "images", 9, 16)
    shutil.copy(noise_images(tmp_path / "large", 1, 1200) / "image-000.jpg", images)
    site = serve(images)
    person, stimuli = site.person().begin(), site.real.stimuli
    replies = [person.get(stimuli.on_page(label)["url"]) for label in stimuli.labels]
    assert [one.content for one in replies] == [f.read_bytes() for f in sorted(images.iterdir())]
    assert len(replies[0].content) > READ_AT_ONCE > len(replies[1].content)
    assert {one.headers["content-type"] for one in replies} == {"image/jpeg"}


def test_limits(serve, monkeypatch):
    monkeypatch.setattr(admission, "SIGN_UPS_A_MINUTE", 3)
    site = serve()
    for body in (b" " * 8193, iter([b" " * 5000] * 2)):
        assert site.client.post("/api/answer", content=body).status_code == 413
    people = [site.person().begin() for _ in range(3)]
    assert site.person().arrive().status_code == 429
    assert people[0].arrive().is_success and people[0].answer().is_success


def test_only_the_stimuli_can_be_reached(serve, tmp_path):
    site = serve(noise_images(tmp_path / "study" / "images", 9, 8))
    (site.folder / "images" / "private.txt").write_text("private")
    person = site.person().begin()
    assert "image-0" not in str(person.state)
    for stimulus, label in zip(person.state["trials"][0]["shown"], person.shown, strict=True):
        file = site.folder / "images" / f"{label}.jpg"
        assert person.get(stimulus["url"]).content == file.read_bytes()
        assert site.person().get(stimulus["url"]).status_code == 403  # before the consent
        assert site.client.get(stimulus["url"]).status_code == 403
    for name in ("private.txt", "..%2Fstudy.toml", "..%2Fdata%2Fanswers.sqlite", "researcher.html"):
        for folder in ("", "/stimuli", "/pages", "/shown"):
            assert person.get(f"{folder}/{name}").status_code == 404
    for path in ("/researcher", "/rehearsal/researcher"):
        codes = [
            site.client.get(path + q).status_code for q in ("", "?secret=é", "?secret=the-secret")
        ]
        assert codes == [403, 403, 200]


def test_a_dropouts_trials_and_place_go_to_the_next_person(serve):
    site = serve(participants=1, random_share=1)
    dropout = site.person().begin()
    dropout.answer()
    unanswered = [sorted(map(str, trial["shown"])) for trial in dropout.state["trials"]]
    site.let_minutes_pass(14)
    assert site.person().arrive().json()["stage"] == "closed"
    site.let_minutes_pass(2)
    heir = site.person().begin()
    assert [sorted(map(str, trial["shown"])) for trial in heir.state["trials"]] == unanswered
    assert heir.finish().state["stage"] == dropout.finish().state["stage"] == "finished"
    assert len(site.table()) == 8


def test_random_trials_are_balanced_and_designed_ones_are_shuffled(serve):
    site = serve(trials=108, references=3, random_share=0.25)
    site.person().begin().finish()
    table = site.table()
    assert set(table["source"]) == {"random"}  # since none were designed
    assert set(Counter(table[["query", "ref1", "ref2", "ref3"]].to_numpy().flat).values()) == {36}

    labels = list(site.real.stimuli.labels[:4])
    with site.real.database.transaction() as sql:
        trial_pool.replace_designed(sql, {"": [labels] * 200})
    site.person().begin().finish()
    designed = site.table().query("source == 'designed'")
    assert len(designed) == 81 and set(designed["query"]) == {labels[0]}
    assert set(designed["ref1"]) == set(designed["ref3"]) == set(labels[1:])


@pytest.mark.parametrize("count", [3, 4, 9, 12])
def test_every_pair_comes_once_before_any_comes_twice(count):
    labels = [f"s{i:02}" for i in range(count)]
    pairs = trial_pool.balanced_pairs(labels)
    assert sorted(tuple(sorted(pair)) for pair in pairs) == list(combinations(labels, 2))
    assert len({label for pair in pairs[: count // 2] for label in pair}) == count // 2 * 2


def test_groups_by_chance_stay_even_and_ignore_the_link(serve):
    site = serve(names=["a", "b", "c"])
    for _ in range(9):
        site.person(group="a").begin()
    assert site.sql("SELECT count(*) FROM people GROUP BY group_name") == [(3,)] * 3


def test_groups_by_link_get_their_own_instructions(serve):
    site = serve(names=["novice", "expert"], assigned_by="link")
    path = site.folder / "study.toml"
    path.write_text(path.read_text().replace("= {}", '= { expert = "Go by species." }'))
    site.start()
    assert site.person(group="Expert?").arrive().status_code == 400
    assert "species" not in site.person(group="novice").begin().state["text"]
    expert = site.person(group="expert").begin()
    assert expert.state["text"].endswith("\n\nGo by species.")
    expert.finish()
    assert set(site.table()["group"]) == {"expert"}


def test_a_rehearsal_shares_nothing_with_the_study(serve):
    site = serve(participants=1, redirect="https://example.org/done")
    simulated = site.person("/rehearsal", id="anna").begin()
    simulated.prefix = ""
    assert simulated.answer().status_code == 403
    simulated.prefix = "/rehearsal"
    assert (simulated.finish().state["code"], simulated.state["redirect"]) == ("REHEARSAL", "")
    assert site.table().empty
    assert site.person(id="anna").begin().finish().state["redirect"] == "https://example.org/done"
    stages = [site.person(at, preview=True).arrive().json()["stage"] for at in ("", "/rehearsal")]
    assert stages == ["closed", "trials"]


def test_the_task_may_change_after_a_rehearsal_but_not_after_a_real_start(serve):
    site = serve()
    site.person("/rehearsal").begin().finish()
    site.start(type="odd-one-out")
    assert len(site.person("/rehearsal").begin().shown) == len(site.person().begin().shown) == 3
    with pytest.raises(InputError, match=r'trial\.type has changed.*back to "odd-one-out"'):
        site.start(type="rating")


def test_a_second_server_a_later_format_and_a_damaged_file_are_refused(serve):
    site = serve()
    with pytest.raises(InputError, match="being served already"), opened(site.folder):
        pass
    assert site.sql("PRAGMA user_version") == [(2,)]
    site.stack.close()
    path = site.real.folder / "answers.sqlite"
    connection = sqlite3.connect(path)
    connection.execute("PRAGMA user_version = 3")
    connection.close()
    with pytest.raises(InputError, match="format version 3"):
        site.start()
    path.write_bytes(random.Random(0).randbytes(5000))
    with pytest.raises(InputError, match="restore it from a copy"):
        site.start()

"""The pages and the jsPsych plugin in a real Chromium.

Screenshots stay in each test's folder. BAYESSIM_TEST_IMAGES may name real pictures to show in them.
"""

import functools
import http.server
import json
import os
import shutil
import subprocess
import threading
import wave
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayessim as bs
from analyses.benchmarks.served_study import Server, new_study, noise_images
from bayessim.server.rehearsal import Rehearsal
from bayessim.trials import read_table

sync_api = pytest.importorskip("playwright.sync_api")
expect = sync_api.expect
pytestmark = pytest.mark.slow

WORDS = ["<b>bold</b>", "hippopotamus", "sea lion", "=1+1", "émeu", "cat", "dog", "fox", "owl"]
DEVICES = {
    "desktop": {"viewport": {"width": 1280, "height": 720}},
    "phone": {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True},
}
# A clip of a changing colour, recorded by the browser itself.
RECORD = """async (hue) => {
  const canvas = Object.assign(document.createElement("canvas"), {width: 64, height: 48});
  const pen = canvas.getContext("2d"), recorder = new MediaRecorder(canvas.captureStream());
  const recorded = new Promise((resolve) => recorder.ondataavailable = (e) => resolve(e.data));
  recorder.start();
  for (let frame = 0; frame < 15; frame++) {
    pen.fillStyle = `hsl(${hue + frame} 70% 50%)`;
    pen.fillRect(0, 0, 64, 48);
    await new Promise((resolve) => setTimeout(resolve, 40));
  }
  recorder.stop();
  return [...new Uint8Array(await (await recorded).arrayBuffer())];
}"""


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip(f"none of {names} is on the PATH")
    expect.set_options(timeout=30_000)
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--no-proxy-server"])


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a link in a new browser, which may have no script error and contact no other host."""
    pages, errors, requests = [], [], []

    def open_(url, device="desktop"):
        page = browser.new_context(**DEVICES[device]).new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(url)
        page.look = functools.partial(look, page, tmp_path / device)
        page.requests = requests
        pages.append(page)
        return page

    yield open_
    for page in pages:
        page.context.close()
    assert errors == []
    assert all(url.removeprefix("blob:").startswith("http://127.0.0.1:") for url in requests)


def look(page, prefix, name):
    """Nothing runs off the side, and a trial's buttons need no scrolling."""
    page.screenshot(path=f"{prefix}-{name}.png", full_page=True)
    size = page.viewport_size
    assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]
    for box in (one.bounding_box() for one in page.locator(".bs-screen button").all()):
        assert box["y"] + box["height"] <= size["height"] and box["height"] >= 44


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def begin(page):
    press(page, "I agree to take part")
    press(page, "Start")


def trial(page):
    """The words on the screen, once there is a trial to answer."""
    expect(page.locator(".bs-screen:not(.bs-answered)")).to_be_visible()
    return page.locator(".bs-word").all_inner_texts()


def exported(study):
    study("export s -o trials.csv")
    return read_table("trials.csv")


@pytest.mark.parametrize("device", DEVICES)
def test_every_screen_of_a_study_of_images(visit, study, device):
    images = Path(os.environ.get("BAYESSIM_TEST_IMAGES") or noise_images(Path("images"), 20))
    settings = {"trials": 2, "practice": 1, "catch": 0, "participants": 1}
    with Server(new_study(Path("s"), images, completion_code="SESAME", **settings)) as server:
        page = visit(server.url, device)
        press(page, "I do not agree")
        expect(page.get_by_text("Nothing has been recorded")).to_be_visible()
        page.look("declined")

        page = visit(f"{server.url}?PROLIFIC_PID=anna&STUDY_ID=s1&SESSION_ID=x1", device)
        expect(page.get_by_text("voluntary")).to_be_visible()
        page.look("consent")
        press(page, "I agree to take part")
        expect(page.get_by_text("Go by your own impression")).to_be_visible()
        page.look("instructions")
        press(page, "Start the practice")
        trial(page)
        page.look("practice")
        options, ranks = page.locator(".bs-option"), page.locator(".bs-rank")
        touch = options.nth(0).tap if device == "phone" else options.nth(0).click
        touch()
        expect(page.get_by_role("button", name="Next")).to_be_disabled()
        options.nth(1).click()
        press(page, "Next")
        expect(page.get_by_text("The practice is over")).to_be_visible()
        page.look("practice-over")
        press(page, "Start")

        for position in (6, 3, 0):  # the third is one too many
            options.nth(position).click()
        expect(ranks).to_have_text(["", "", "", "2nd", "", "", "1st", ""])
        options.nth(6).click()
        options.nth(7).click()
        press(page, "Undo")
        options.nth(5).click()
        expect(ranks).to_have_text(["", "", "", "1st", "", "2nd", "", ""])
        page.look("ranks")
        page.wait_for_load_state("networkidle")
        loaded = sum("/stimuli/" in url for url in page.requests)
        press(page, "Next")
        expect(page.locator("#progress")).to_have_text("2 of 2")
        trial(page)
        assert sum("/stimuli/" in url for url in page.requests) == loaded  # it was preloaded

        page.reload()
        expect(page.locator("#progress")).to_have_text("2 of 2")
        options.nth(2).click()
        options.nth(1).click()
        server.kill()
        press(page, "Next")
        expect(page.get_by_text("trying again")).to_be_visible()
        page.look("connection-lost")
        server.start()
        expect(page.get_by_text("SESAME")).to_be_visible()
        page.look("finished")

        for id, text in (("anna", "already"), ("ben", "all the participants that it needs")):
            page = visit(f"{server.url}?PROLIFIC_PID={id}", device)
            expect(page.get_by_text(text)).to_be_visible()
            page.look(f"turned-away-{id}")
        page = visit(f"{server.url}rehearsal", device)
        press(page, "I agree to take part")
        press(page, "Start the practice")
        trial(page)
        page.look("rehearsal")
    first, second = exported(study).itertuples()
    assert (first.choice1, first.choice2) == (first.ref4, first.ref6)
    assert (second.choice1, second.choice2) == (second.ref3, second.ref2)
    assert float(first.rt_ms) > 0


@pytest.mark.parametrize(
    ("task", "keys", "answer"),
    [
        ({"references": 2, "select": 1}, "1 2", {"choice1": 2}),
        ({"references": 8, "select": 2}, "8 3 Backspace 5", {"choice1": 8, "choice2": 5}),
        ({"references": 7, "ranked": False}, "Tab Space Tab Enter", {"choice1": 1, "choice2": 2}),
        ({"references": 3, "select": 3}, "3 1 2", {"choice1": 3, "choice2": 1, "choice3": 2}),
        ({"type": "odd-one-out"}, "Enter 4 3", {"odd": 2}),
        ({"type": "rating", "points": 9}, "2 9", {}),
    ],
    ids=["triplet", "ranked", "unranked", "ranking", "odd", "rating"],
)
def test_each_task_by_keyboard_alone(visit, study, task, keys, answer):
    with Server(new_study(Path("s"), WORDS, trials=1, practice=0, catch=0, **task)) as server:
        phone = visit(server.url, "phone")
        begin(phone)
        trial(phone)
        phone.locator(".bs-option").first.tap()
        phone.look("task")

        page = visit(server.url)
        for heading in ("Which are most alike?", "Instructions"):
            expect(page.get_by_role("heading", name=heading)).to_be_visible()
            page.keyboard.press("Tab")
            page.keyboard.press("Enter")
        shown = trial(page)
        for key in keys.split():
            page.keyboard.press(key)
        page.look("task")
        page.keyboard.press("Enter")
        expect(page.get_by_text("Your completion code")).to_be_visible()
    [row] = exported(study).to_dict("records")
    assert list(row.values())[: len(shown)] == shown and set(shown) <= set(WORDS)
    expected = {column: shown[place] for column, place in answer.items()} or {"similarity": "9"}
    assert {column: row[column] for column in expected} == expected


@pytest.mark.parametrize("kind", ["audio", "video"])
def test_clips_must_be_played_before_the_answer(browser, visit, study, kind):
    Path("clips").mkdir()
    recorder = browser.new_page()
    for number in range(3):
        if kind == "video":
            Path(f"clips/{number}.webm").write_bytes(bytes(recorder.evaluate(RECORD, 100 * number)))
            continue
        with wave.open(f"clips/{number}.wav", "wb") as file:
            file.setparams((1, 2, 8000, 0, "NONE", ""))
            file.writeframes(
                (3000 * np.sin(np.arange(2000) / (2 + number))).astype("<i2").tobytes()
            )
    recorder.close()
    with Server(new_study(Path("s"), Path("clips"), trials=1, practice=0, catch=0)) as server:
        for device in DEVICES:
            page = visit(server.url, device)
            begin(page)
            page.locator(".bs-option").nth(1).click()
            for played in range(3):
                expect(page.get_by_role("button", name="Next")).to_be_disabled()
                page.keyboard.press("p") if device == "desktop" else page.locator(".bs-play").nth(
                    played
                ).tap()
                expect(page.get_by_text("Play again")).to_have_count(played + 1)
            page.look(kind)
            press(page, "Next")
            expect(page.get_by_text("Your completion code")).to_be_visible()
    table = exported(study)
    assert len(table) == 2 and table["choice1"].equals(table["ref2"])


def test_two_tabs_and_the_redirect(visit, study, tmp_path):
    settings = {"trials": 2, "practice": 0, "catch": 0, "references": 2, "select": 1}
    with static_site(tmp_path) as platform:
        folder = new_study(Path("s"), WORDS, redirect=f"{platform}?cc=SESAME", **settings)
        with Server(folder) as server:
            first = visit(server.url)
            begin(first)
            second = first.context.new_page()
            second.goto(server.url)
            press(second, "Start")
            assert trial(first) == trial(second)
            for page, key in ((first, "1"), (second, "2"), (second, "2")):
                trial(page)
                page.keyboard.press(key)
                page.keyboard.press("Enter")
            second.wait_for_url(f"{platform}?cc=SESAME")
    one, two = exported(study).itertuples()
    assert (one.choice1, two.choice1) == (one.ref1, two.ref2)


def test_the_researchers_page(visit, study):
    images = Path(os.environ.get("BAYESSIM_TEST_IMAGES") or noise_images(Path("images"), 20))
    with Server(new_study(Path("s"), images, trials=40, correlation=0.99)) as server:
        Rehearsal(server.url, seconds=0, seed=1).run(10)
        for device in DEVICES:
            page = visit(server.researcher_url, device)
            expect(page.get_by_text("Nobody has begun")).to_be_visible()
            page.look("researcher-empty")
            page.get_by_text("See the rehearsal").click()
            expect(page.get_by_role("img")).to_be_visible(timeout=300_000)
            expect(page.locator("tbody tr")).to_have_count(10)
            page.look("researcher")
            lapse = page.locator("tbody td").last.bounding_box()
            assert lapse["x"] + lapse["width"] <= page.viewport_size["width"]


@contextmanager
def static_site(folder):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.mark.filterwarnings("ignore:The stimuli fall into")
@pytest.mark.parametrize("task", [{}, {"odd_one_out": True}], ids=["choice", "odd"])
def test_a_designed_batch_runs_in_real_jspsych_and_reads_back(visit, study, task):
    if not shutil.which("npm"):
        pytest.skip("no npm")
    labels = [file.stem for file in noise_images(Path("images"), 12).iterdir()]
    displays = bs.design_trials(labels, {"a": 3, "b": 3}, seed=1, **task)
    batch = bs.assign_trials(displays, {"a": ["ann"], "b": ["bo"]}, catch=1, seed=1)
    bs.write_batch(batch, "batch.json")
    assert "?slot=2" in study("jspsych site --batch batch.json --stimuli images").out
    subprocess.run(["npm", "install", "--no-audit", "--prefix", "site", "jspsych@8"], check=True)

    keys = ["3"] if task else ["7", "2"]
    with static_site("site") as url:
        for slot, device in enumerate(DEVICES, 1):
            page = visit(f"{url}?slot={slot}", device)
            with page.expect_download() as download:
                for _ in range(4):
                    trial(page)
                    for key in keys:
                        page.keyboard.press(key)
                    page.look("jspsych")
                    page.keyboard.press("Enter")
            download.value.save_as(f"{slot}.json")
        assert page.evaluate("initJsPsych().version()").startswith("8.")

    answers = (
        {"odd": batch.get("item3")}
        if task
        else {"choice1": batch["ref7"], "choice2": batch["ref2"]}
    )
    expected, read = bs.read_trials(batch.assign(**answers)), bs.read_trials(["1.json", "2.json"])
    assert read.fingerprint == expected.fingerprint and len(read) == 6
    assert read.catch["passed"].equals(expected.catch["passed"]) and (read.rt_ms >= 0).all()
    pd.DataFrame(json.loads(Path("1.json").read_text())).to_csv("1.csv", index=False)
    assert bs.read_trials("1.csv").fingerprint == bs.read_trials("1.json").fingerprint

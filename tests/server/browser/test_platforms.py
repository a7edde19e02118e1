"""From a stand-in for Prolific or SONA and back, by the links that they document, and jsPsych."""

import functools
import http.server
import json
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

import bayessim as bs
from analyses.benchmarks.served_study import Server, new_study, noise_images
from tests.server.stand_ins import eventually, hosted, recruiting_site

pytestmark = pytest.mark.slow

WORDS = ["ant", "bee", "cat"]
ONE = {"trials": 1, "practice": 0, "catch": 0}


def payments(study):
    study("export s --payments payments.csv")
    return pd.read_csv("payments.csv", dtype=str)


def test_prolific(visit, study):
    def start(posting, session):
        page = visit(f"{site.url}start?PROLIFIC_PID={who}&STUDY_ID={posting}&SESSION_ID={session}")
        page.press("Open the study")
        return page

    who = "5a9d64f5f6dfdd0001eaa73d"
    with recruiting_site() as site:
        back = f"{site.url}submissions/complete?cc=SESAME"
        with Server(new_study(Path("s"), WORDS, redirect=back, require_id=True, **ONE)) as server:
            names = ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")
            site.link = server.url + "?" + "&".join(f"{name}={{{{%{name}%}}}}" for name in names)
            visit(site.link).says("Your link is incomplete")
            preview = start("a" * 24, "035orbpf1pk3")
            preview.says("This is a rehearsal")
            preview.begin().trial()
            preview.resize("sideways")
            preview.look("rehearsal")
            preview.answer(0)
            preview.says("REHEARSAL")

            page = start("a" * 24, "b" * 24).begin()
            page.answer(0)
            page.says("Credit granted")
            start("c" * 24, "d" * 24).says("You cannot take part")
    assert site.credited == [{"cc": "SESAME"}]
    assert payments(study).iloc[:, :3].to_numpy().tolist() == [[who, "a" * 24, "b" * 24]]


def test_sona(visit, study):
    with recruiting_site() as site:
        back = (
            f"{site.url}webstudy_credit.aspx?experiment_id=123&credit_token=4e48&survey_code=XXXX"
        )
        settings = {"redirect": back, "id_parameter": "id", "completion_code": ""}
        with Server(new_study(Path("s"), WORDS, **settings, **ONE)) as server:
            site.link = f"{server.url}?id=%SURVEY_CODE%"
            for link in (site.link, f"{server.url}?sona_id=%SURVEY_CODE%", server.url):
                visit(link).says("Your link is incomplete")
            for code in ("30412", "77"):
                page = visit(f"{site.url}start?SURVEY_CODE={code}")
                page.press("Open the study")
                page.begin().answer(0)
                page.says("Credit granted")
    common = {"experiment_id": "123", "credit_token": "4e48"}
    assert site.credited == [common | {"survey_code": code} for code in ("30412", "77")]
    assert payments(study)["platform_id"].tolist() == ["30412", "77"]


@pytest.mark.filterwarnings("ignore:The stimuli fall into")
@pytest.mark.parametrize("task", [{}, {"odd_one_out": True}], ids=["choice", "odd"])
def test_a_designed_batch_runs_in_real_jspsych_and_reads_back(visit, study, downloads, task):
    if not shutil.which("npm"):
        pytest.skip("no npm")
    labels = [file.stem for file in noise_images(Path("images"), 12).iterdir()]
    displays = bs.design_trials(labels, {"a": 3, "b": 3}, seed=1, **task)
    batch = bs.assign_trials(displays, {"a": ["ann"], "b": ["bo"]}, catch=1, seed=1)
    bs.write_batch(batch, "batch.json")
    assert "?slot=2" in study("jspsych site --batch batch.json --stimuli images").out
    subprocess.run(["npm", "install", "--no-audit", "--prefix", "site", "jspsych@8"], check=True)

    with hosted(functools.partial(http.server.SimpleHTTPRequestHandler, directory="site")) as url:
        for slot, device in enumerate(("desktop", "phone"), 1):
            page = visit(f"{url}?slot={slot}", device)
            for _ in range(4):
                page.trial()
                page.keys("3" if task else "7 2")
                page.look("jspsych")
                page.keys("Enter")
            file = downloads / f"slot-{slot}.json"
            eventually(lambda file=file: file.exists() and file.stat().st_size, 60)
            file.rename(f"{slot}.json")
        assert page.run("return initJsPsych().version()").startswith("8.")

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

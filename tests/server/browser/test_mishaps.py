"""Downloads that stall or fail, and an outage behind the HTTPS proxy."""

from pathlib import Path

import pytest

from analyses.benchmarks.served_study import Server, new_study, noise_images
from tests.server.stand_ins import bad_connection, caddy

pytestmark = pytest.mark.slow

SHORT = {"references": 2, "select": 1, "practice": 0, "catch": 0}


def test_a_stalled_download_is_explained_and_tried_again(visit, study, images):
    with (
        Server(new_study(Path("s"), images, trials=1, **SHORT)) as server,
        bad_connection(server.url) as line,
    ):
        line.fault = lambda path: "stall"
        page = visit(line.url, "phone").begin()
        page.says("Loading")
        page.look("loading")
        line.fault = lambda path: None
        page.says("slow to load")
        page.look("stalled")
        page.answer(0)
        page.says("completion code")
    assert "Alert" not in study("status s").out


def test_a_stimulus_that_fails_or_is_deleted_gives_way_to_another(visit, study, exported):
    images = noise_images(Path("images"), 6)
    with (
        Server(new_study(Path("s"), images, trials=3, **SHORT)) as server,
        bad_connection(server.url) as line,
    ):
        first = []
        line.fault = lambda path: (first.append(path), path == first[0] and "garble")[1]
        page = visit(line.url).begin()
        for _ in range(3):
            page.answer(0)
        page.says("completion code")
        assert "Browsers could not show 'image-" in study("status s").out

        for file in sorted(images.iterdir())[:3]:
            file.unlink()
        page = visit(f"{server.url}?PROLIFIC_PID=later").begin()
        for _ in range(3):
            page.answer(0)
        page.says("completion code")
    later = exported()[3:][["query", "ref1", "ref2"]]
    assert len(later) == 3 and set(later.to_numpy().flat) == {f"image-00{i}" for i in (3, 4, 5)}
    assert "'image-000', 'image-001', 'image-002'" in study("status s").out


def test_an_outage_behind_the_https_proxy(visit, study, images, exported, tmp_path):
    with (
        Server(new_study(Path("s"), images, trials=3, **SHORT)) as server,
        caddy(tmp_path, server.port) as url,
    ):
        page = visit(url, "phone").begin()
        page.answer(0)
        page.select(1)
        server.kill()
        page.press("Next")
        page.says("cannot be reached")
        page.look("outage")
        server.start()
        page.answer(0)
        page.says("completion code")

        page = visit(f"{url}/researcher?{server.researcher_url.partition('?')[2]}")
        page.press("Pause")
        page.control("Resume")
    table = exported()
    assert table["choice1"].tolist() == [
        table["ref1"].iat[0],
        table["ref2"].iat[1],
        table["ref1"].iat[2],
    ]
    assert "could not show" not in study("status s").out

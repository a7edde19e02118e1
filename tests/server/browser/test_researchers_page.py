from pathlib import Path

import pandas as pd
import pytest

from analyses.benchmarks.served_study import Server, new_study
from bayessim.server.rehearsal import Rehearsal
from tests.server.stand_ins import eventually, recruiting_site

pytestmark = pytest.mark.slow


def test_a_day_on_the_researchers_page(visit, study, images, downloads):
    with Server(new_study(Path("s"), images, trials=30, correlation=0.99)) as server:
        Rehearsal(server.url, seconds=0, seed=1).run(10)
        page = visit(f"{server.url}researcher", "phone")
        page.says("This page needs its secret")
        page.look("no-secret")
        with recruiting_site() as other:
            other.html = f"<form method=post action='{server.researcher_url}'>"
            other.html += "<button name=action value=pause>Win a prize</button></form>"
            page = visit(other.url)
            page.press("Win a prize")
            page.says("Only the researcher's page can ask")

        page = visit(server.researcher_url)
        page.says("Nobody has begun")
        page.look("empty")
        page.press("Pause")
        page.says("The study is paused")
        visit(server.url).says("not taking new participants")
        page.front().press("Resume")
        page.control("Pause")

        eventually(lambda: "embedding.png" in study("status s --rehearsal").out, 600)
        page.press("See the rehearsal")
        page.says("seems to guess")
        page.press("10 who finished")
        assert len(page.texts("textarea")[0].split()) == 10
        page.press("Exclude …")
        page.all("input[name=why]")[0].send_keys("fell asleep")
        for device in ("phone", "desktop"):
            page.resize(device)
            for place, part in enumerate(("h1", "h2", "tbody", "img")):
                page.run("document.querySelector(arguments[0]).scrollIntoView()", part)
                page.look(f"researcher-{place}")
        page.press("Exclude")
        page.says("excluded: fell asleep")
        page.press("Download the trials")
        file = downloads / "rehearsal-trials.csv"
        eventually(lambda: file.exists() and file.stat().st_size, 60)
        table = pd.read_csv(file.rename("downloaded.csv"))
        assert len(table) == 330 and table["excluded"].sum() == 33

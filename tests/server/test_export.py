"""`export`, `status` and the researcher's page."""

import random
from pathlib import Path

import pandas as pd
import pytest

import bayessim as bs
from bayessim.trials import read_table

ODD_WORDS = ["=1+1", "<b>bold</b>", "007", "NA", "a,b", 'say "hi"', "émeu", "'; DROP --", "left"]
TASKS = [
    {"references": 2, "select": 1},
    {"references": 8, "select": 2},
    {"references": 4, "select": 4},
    {"references": 5, "select": 3, "ranked": False},
    {"type": "odd-one-out"},
]


@pytest.mark.parametrize("task", TASKS, ids=str)
def test_the_export_reads_back_as_what_was_chosen(serve, study, task):
    site = serve(ODD_WORDS, trials=10, practice=1, catch=12, **task)
    trial, rng, given = site.real.study.trial, random.Random(1), []

    def respond(shown):
        response = rng.sample(range(trial.n_options), trial.n_select)
        given.append((shown, [shown[(trial.type == "choice") + i] for i in response]))
        return response

    site.person().begin().finish(respond)
    assert study("export study").code == 0
    columns = r"^(query|ref\d|item\d)$"
    on_screen = read_table("trials.csv").filter(regex=columns).to_numpy().tolist()
    assert on_screen == [shown for shown, _ in given[1:]]

    trials, first = bs.read_trials("trials.csv"), int(trial.type == "choice")
    read = trials.to_frame().filter(regex=columns).to_numpy()[:, first : first + trial.n_select]
    judged = [chosen for shown, chosen in given[1:] if len(set(shown)) == len(shown)]
    assert read.tolist() == judged and len(judged) == 10 and set(trials.rt_ms) == {1000}
    passed = site.sql("SELECT passed FROM answers WHERE passed IS NOT NULL ORDER BY id")
    assert trials.catch["passed"].tolist() == [bool(one) for (one,) in passed]


def test_quadruples(serve, study):
    site, given = serve(ODD_WORDS, type="quadruple", trials=10, practice=0, catch=12), []

    def respond(shown):
        pair = len(given) % 2
        given.append(shown[2 * pair : 2 * pair + 2])
        return [pair]

    site.person().begin().finish(respond)
    assert study("export study").code == 0
    trials, is_catch = bs.read_trials("trials.csv"), pd.read_csv("trials.csv")["catch"]
    chosen = pd.DataFrame(given)
    assert trials.to_frame().iloc[:, :2].to_numpy().tolist() == chosen[~is_catch].values.tolist()
    passed = site.sql("SELECT passed FROM answers WHERE passed IS NOT NULL ORDER BY id")
    twins = (chosen[0] == chosen[1])[is_catch].tolist()
    assert trials.catch["passed"].tolist() == [bool(one) for (one,) in passed] == twins


def test_ratings(serve, study):
    site = serve(type="rating", points=5, trials=6, catch=1, names=["a", "b"])
    given = []

    def respond(shown):
        given.append([*shown, 5 if shown[0] == shown[1] else 1 + len(given) % 5])
        return [given[-1][2] - 1]

    person = site.person().begin()
    assert person.answer([5]).status_code == 400
    person.finish(respond)
    study("export study -o ratings.csv")
    table = pd.read_csv("ratings.csv")
    assert list(table)[:6] == ["item1", "item2", "similarity", "participant", "group", "rt_ms"]
    assert table.iloc[:, :3].to_numpy().tolist() == given
    with pytest.warns(bs.BayessimWarning, match="never share a rating"):
        assert bs.read_ratings("ratings.csv").to_frame()["similarity"].tolist() == [
            row[2] for row in given
        ]
    assert "1 of 1 passed" in study("status study").out


def test_ids_stay_text_and_stand_only_where_they_serve_to_pay(serve, study):
    site = serve(trials=2, title="<script>x</script>", names=["<i>"])
    ids = ["=HYPERLINK(1)", "'); DROP TABLE people; --", "<img src=x>", "007"]
    for id in ids:
        site.person(id=id, session="+1").begin().finish()
    site.person(id="slow").begin().answer()
    assert "--payments" in study("export study").err
    study("export study --payments pay.csv")
    assert "'=HYPERLINK" in Path("pay.csv").read_text()
    paid = read_table("pay.csv")
    assert paid["platform_id"].tolist() == [*ids, "slow"]
    assert paid["finished"].tolist() == ["True"] * 4 + ["False"]
    assert paid["answers"].tolist() == ["2"] * 4 + ["1"]
    assert set(paid["participant"]) == set(bs.read_trials("trials-2.csv").participants)

    page = site.client.get("/researcher?secret=the-secret").text
    assert "<script>" not in page and "<i>" not in page and "&lt;i&gt;" in page
    status = study("status study").out
    assert "&lt;img src=x&gt;" in page and "<img" not in page and "slow" not in page  # whom to pay
    for text in (status, Path("trials.csv").read_text()):
        assert "slow" not in text and "HYPERLINK" not in text and paid["participant"].iat[0] in text
    assert "4 finished, 1 under way, 0 dropped out" in page
    site.let_minutes_pass(20)
    assert "4 finished, 0 under way, 1 dropped out" in study("status study").out


def test_simulated_people_are_exported_only_on_request_and_alone(serve, study):
    site = serve()
    site.person("/rehearsal").begin().finish()
    assert "add --rehearsal" in study("export study -o none.csv").err
    assert pd.read_csv("none.csv").empty
    site.person().begin().answer()
    study("export study --rehearsal")
    study("export study")
    simulated, real = (pd.read_csv(f"{name}trials.csv") for name in ("rehearsal-", ""))
    assert simulated["participant"].str.startswith("simulated").tolist() == [True] * 4
    assert real["participant"].str.startswith("simulated").tolist() == [False]


def test_an_export_needs_only_the_database_and_never_replaces_it(serve, study):
    site = serve()
    site.person().begin().finish()
    for options in (
        "-o study/data/answers.sqlite",
        "--payments study/study.toml",
        "-o a --payments a",
    ):
        assert study(f"export study {options}").code == 1
    (site.folder / "study.toml").unlink()
    assert "4 answers of 1 person" in study("export study").err
    assert "bayessim study serve" in study("export nowhere").err

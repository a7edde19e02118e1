"""The participants' pages."""

import re
from pathlib import Path

import pytest
from selenium.webdriver import ActionChains

from analyses.benchmarks.served_study import Server, edit, new_study
from bayessim.server.clip_files import WAV_CODECS
from bayessim.server.study_texts import Labels, Texts
from tests.server.clips import write_clip

pytestmark = pytest.mark.slow

WORDS = ["<b>bold</b>", "hippopotamus", "sea lion", "=1+1", "émeu", "cat", "dog", "fox", "owl"]
BARE = {"practice": 0, "catch": 0}


def test_every_screen_of_a_study_of_images(visit, images, exported):
    settings = {"trials": 2, "practice": 1, "catch": 0, "participants": 2}
    with Server(new_study(Path("s"), images, completion_code="SESAME", **settings)) as server:
        for device in ("desktop", "phone"):
            page = visit(f"{server.url}?PROLIFIC_PID={device}", device)
            page.says("voluntary")
            page.look("consent")
            page.press("I do not agree")
            page.says("return the study")
            page.look("declined")
            assert not re.search(
                "/stimuli/", str(page.run("return performance.getEntries().map(e => e.name)"))
            )

            page.driver.refresh()
            page.press("I agree to take part")
            page.says("Go by your own impression")
            page.look("instructions")
            page.press("Start the practice")
            page.select(0)
            page.look("practice")
            assert not page.control("Next").is_enabled()
            page.answer(1)
            page.says("The practice is over")
            page.look("practice-over")
            page.press("Start")

            page.select(6, 3, 0)  # the third is one too many
            assert page.texts(".bs-rank") == ["", "", "", "2nd", "", "", "1st", ""]
            page.select(6, 7)
            page.press("Undo")
            page.select(5)
            assert page.texts(".bs-rank") == ["", "", "", "1st", "", "2nd", "", ""]
            page.look("ranks")
            if device == "phone":
                upright = page.all(".bs-tile")[0].rect["width"]
                page.resize("sideways")
                page.look("ranks")
                assert page.all(".bs-tile")[0].rect["width"] > 0.85 * upright
                page.resize("phone")
            page.press("Instructions")
            page.says("Go by your own impression")
            page.keys("1")
            page.look("instructions-again")
            page.press("Back to the trial")
            page.answer()

            page.says("2 of 2")
            page.driver.refresh()
            page.answer(2, 1)
            page.says("SESAME")
            page.says("enter it on the site that sent you")
            page.look("finished")
            names = page.run("return performance.getEntriesByType('resource').map(e => e.name)")
            assert all(name.removeprefix("blob:").startswith(server.url) for name in names)

        page = visit(f"{server.url}?PROLIFIC_PID=late", "phone")
        page.says("all the participants that it needs")
        page.look("turned-away")
    rows = list(exported().itertuples())
    for first, second in (rows[:2], rows[2:]):
        assert (first.choice1, first.choice2) == (first.ref4, first.ref6)
        assert (second.choice1, second.choice2) == (second.ref3, second.ref2)


@pytest.mark.parametrize(
    ("task", "keys", "answer"),
    [
        ({"references": 8, "select": 2}, "8 3 Backspace 5", {"choice1": 8, "choice2": 5}),
        ({"references": 7, "ranked": False}, "Tab Space Tab Enter", {"choice1": 1, "choice2": 2}),
        ({"references": 3, "select": 3}, "3 1 2", {"choice1": 3, "choice2": 1, "choice3": 2}),
        ({"type": "odd-one-out"}, "Enter 4 Tab Enter Tab Enter", {"odd": 1}),
        ({"type": "rating", "points": 9}, "9 Tab Enter Tab Tab Enter", {"similarity": "3"}),
        ({"type": "quadruple"}, "1 3 2", {"more_similar_pair": "2"}),
    ],
    ids=["ranked", "unranked", "ranking", "odd", "rating", "quadruple"],
)
def test_each_task_by_keyboard_alone(visit, exported, task, keys, answer):
    with Server(new_study(Path("s"), WORDS, trials=1, **BARE, **task)) as server:
        page = visit(server.url)
        page.control("I agree to take part")
        page.keys("Enter Tab Enter")  # Enter alone gives no consent
        page.control("Start")
        page.keys("Enter")
        shown = page.trial()
        page.keys(keys)
        for device in ("phone", "sideways", "desktop"):
            page.resize(device)
            page.look("task")
        page.keys("Enter")
        page.says("completion code")
    [row] = exported().to_dict("records")
    assert list(row.values())[: len(shown)] == shown and set(shown) <= set(WORDS)
    expected = {column: x if type(x) is str else shown[x] for column, x in answer.items()}
    assert {column: row[column] for column in expected} == expected


def test_a_double_click_two_tabs_and_an_edit_leave_the_answers_right(visit, exported):
    folder = new_study(Path("s"), WORDS, trials=4, references=2, select=1, **BARE)
    with Server(folder) as server:
        first = visit(server.url)
        # However the texts are laid out, the second click lands on the next page's button.
        first.run("""new MutationObserver(() => document.querySelector("main button")?.click())
            .observe(document.querySelector("main"), {childList: true})""")
        ActionChains(first.driver).double_click(first.control("I agree to take part")).perform()
        first.control("Start")
        first.says("Go by your own impression")
        first.driver.refresh()
        first.press("Start")
        seen = [first.trial()]
        second = visit(server.url)
        second.press("Start")
        assert second.trial() == seen[0]
        first.front().answer(0)
        second.front().answer(1)  # too late, so it gets the next trial

        server.kill()
        path = folder / "study.toml"
        path.write_text(path.read_text().replace('  "owl",\n', "").replace("= [\n", '= [\n"owl",'))
        server.start()
        for _ in range(3):
            seen.append(second.trial())
            second.answer(0)
        second.says("completion code")
    table = exported()
    assert table[["query", "ref1", "ref2"]].to_numpy().tolist() == seen
    assert table["choice1"].equals(table["ref1"])


@pytest.mark.parametrize(
    "files",
    [
        [(f"{codec}.wav", codec) for codec in sorted(WAV_CODECS)],
        [(f"{suffix}.{suffix}", None) for suffix in ("mp3", "ogg", "flac", "m4a")],
        [("a.mp4", None), ("b.webm", None), ("c.webm", "libvpx-vp9")],
    ],
    ids=["wav", "sounds", "videos"],
)
def test_every_kind_of_clip_plays_at_a_tap_and_before_the_answer(visit, exported, files):
    Path("clips").mkdir()
    for name, codec in files:
        write_clip(Path("clips", name), codec, tags={"title": "Private"})
    folder = new_study(Path("s"), Path("clips"), trials=1, references=len(files) - 1, **BARE)
    with Server(folder) as server:
        page = visit(server.url, "phone" if len(files) < 5 else "desktop").begin()
        page.select(1)
        for played, tile in enumerate(page.all(".bs-tile"), 1):
            assert not page.control("Next").is_enabled()
            page.keys("p") if played == 1 else page.touch(tile)
            page.until(lambda n=played: page.texts(".bs-play-label").count("Play again") == n)
        for device in ("sideways", "desktop", "phone") if len(files) < 5 else ():
            page.resize(device)
            page.look("clips")
        page.answer()
        page.says("completion code")
    [row] = exported().itertuples()
    assert row.choice1 == row.ref2


def test_a_study_in_hebrew_shows_no_english(visit, exported):
    words = ["כלב!", "חתול?", "(סוס)", "דג.", "ציפור"]
    reworded = {
        key: "מילה {count}!" if "{count}" in str(field.default) else "מילה!"
        for key, field in (Labels.model_fields | Texts.model_fields).items()
        if not field.is_required()
    }
    reworded |= {"ranks": ["א", "ב"], "title": "מה דומה?", "question": "מה דומה?"}
    folder = new_study(Path("s"), words, trials=1, practice=1, catch=0, completion_code="123")
    path = edit(folder, language="he", finished="תודה.", **reworded) / "study.toml"
    text = '"""\nשורה.\nעוד שורה!\n\n- אחת\n- [שתיים](https://example.org)\n"""'
    path.write_text(re.sub(r'"""\n.*?"""', text, path.read_text(), flags=re.S))

    def look(name):
        page.look(name)
        assert not re.search("[A-Za-z]", page.run("return document.body.innerText"))

    with Server(folder) as server:
        page = visit(server.url, "phone")
        for step in ("consent", "instructions", "practice", "practice-over", "trial"):
            if step in ("practice", "trial"):
                shown = page.trial()
                page.select(0, 1)
                look(step)
                tiles = page.all(".bs-option .bs-word")
                assert tiles[0].value_of_css_property("direction") == "rtl"
                assert tiles[0].rect["x"] < tiles[1].rect["x"]  # as the data say
            button = page.until(lambda: page.all("main .bs-main:not([aria-disabled])"))[0]
            look(step)
            page.touch(button)
            page.until(lambda old=button: old not in page.all("main .bs-main"))
        page.says("123")
        look("finished")
    assert exported()["choice1"].tolist() == [shown[1]]

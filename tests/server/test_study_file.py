"""`init`, the stimuli, and mistakes in study.toml."""

import shutil
from pathlib import Path

import pytest

from analyses.benchmarks.served_study import new_study, noise_images
from bayessim import InputError
from bayessim.server import extra, media
from bayessim.server.study_file import read_study, stimuli_of
from bayessim.server.study_settings import StudySettings
from tests.server.clips import write_clip

WORDS = ["cat", "dog", 'say "hi"', "back\\slash", "émeu 🦤", "$code", "007", "NA", "=1+1"]


def test_a_folder_of_images_gives_a_study_that_can_be_moved_with_them(study):
    noise_images(Path("birds/images"), 12, 8)
    for name in ("notes.txt", ".DS_Store"):
        Path("birds/images", name).touch()
    result = study("init birds --stimuli birds/images")
    assert result.code == 0 and "12 images" in result.out
    assert "'notes.txt'" in result.err and "DS_Store" not in result.err
    moved = Path(shutil.move("birds", "elsewhere"))
    assert stimuli_of(read_study(moved), moved).labels[:2] == ("image-000", "image-001")
    assert "exists already" in study("init elsewhere --stimuli elsewhere/images").err


def test_a_key_that_is_left_out_has_the_value_that_init_writes(tmp_path):
    written = read_study(new_study(tmp_path, WORDS, completion_code=""))
    assert written == StudySettings(title=written.title, stimuli=WORDS, texts=written.texts)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("words.txt", "\ufeff" + "\r\n\r\n".join(f" {word} " for word in WORDS)),
        ("words.csv", "Stimulus;kind\n" + "".join(f"{word};x\n" for word in WORDS)),
    ],
)
def test_words_stay_as_they_are(study, name, content):
    Path(name).write_text(content, encoding="utf-8")
    assert study(f"init s --stimuli {name}").code == 0
    assert stimuli_of(read_study(Path("s")), Path("s")).labels == tuple(WORDS)


@pytest.mark.parametrize(
    ("names", "references", "select"),
    [
        ("a.wav b.MP3 c.ogg d.wav", 2, 1),
        ("a.mp4 b.webm c.mp4", 2, 1),
        ("a.svg b.svg c.svg d.svg", 3, 2),
    ],
)
def test_the_trial_suits_the_stimuli(tmp_path, names, references, select):
    for name in names.split():
        if name.endswith(".svg"):
            (tmp_path / name).write_text('<svg xmlns="http://www.w3.org/2000/svg"/>')
        else:
            write_clip(tmp_path / name)
    trial = read_study(new_study(tmp_path / "study", tmp_path)).trial
    assert (trial.references, trial.select) == (references, select)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("a.tif b.tif c.tif", "holds only 'a.tif'"),
        ("a.wav b.wav c.mp4", "mixes kinds"),
        ("a.wav a.mp3 b.wav", "'a' 2 times"),
        ("a.wav b.wav", "Give 3 or more"),
        ("a.png b.png c.png", "a.png: it is not an image"),
        ("3.wav 3.0.wav 4.wav", "two stimuli"),
    ],
)
def test_stimuli_that_would_fail_later_are_refused(study, names, message):
    Path("files").mkdir()
    for name in names.split():
        Path("files", name).write_text("content")
    result = study("init s --stimuli files")
    assert result.code == 1 and message in result.err and not Path("s").exists()


def test_too_many_stimuli_are_refused():
    with pytest.raises(InputError, match="the limit is 5,000"):
        media.read_stimuli([f"w{i}" for i in range(media.MOST_STIMULI + 1)])


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("trials = 60", "trails = 60", r"sitting.trails is not a setting. Did you mean trials"),
        ("trials = 60", "trials = 60\nrandom_share = 1", r"random_share, under \[design\]"),
        ("[stop]", "[Stop]", "Stop is not a setting. Did you mean stop"),
        ("trials = 60", 'trials = "60"', "sitting.trials is '60'. It should be a valid integer"),
        ("trials = 60", "trials = 0", "sitting.trials is 0"),
        ('type = "choice"', 'type = "triplet"', "trial.type is 'triplet'.*'odd-one-out'"),
        ('type = "choice"', "type = “choice”", "not valid TOML.*type = “choice”"),
        ("ranked = true", "ranked = True", "Check 'ranked = True'"),
        ("correlation = 0.95", "correlation = 0,95", "Check 'correlation = 0,95'"),
        ("correlation = 0.95", "correlation = 95", "stop.correlation is 95"),
        ("correlation = 0.95", "correlation = nan", "stop.correlation is nan"),
        ("select = 2", "select = 9", "trial.select is 9"),
        ("select = 2\nranked = true", "select = 8\nranked = false", "trial.select.*at most 7"),
        ('dimensions = "auto"', "dimensions = 0", 'design.dimensions is 0. Give "auto"'),
        ('redirect = ""', 'redirect = "javascript:x"', "recruitment.redirect"),
        ('redirect = ""', 'redirect = "https://a.org/{pid}"', "'{pid}', which nothing fills in"),
        ('language = "en"', 'language = "German"', "language is 'German'. Give the code"),
        ("admitted_ids = []", "admitted_ids = [1041]", "list of IDs in quotes"),
        ("names = []", 'names = ["a", "a"]', "groups.names lists a group twice"),
        ("names = []", 'names = ["#N/A"]', "groups.names"),
        ("instructions = {}", 'instructions = { b = "x" }', "groups.instructions names 'b'"),
        ("finished = ", "# ", "texts.finished is missing"),
        ('"cat",', "7,", "stimuli is"),
        ('"cat",', '"dog",', "key stimuli.*'dog' 2 times"),
        ('"cat",', "", "trial.references is 8, but there are only 8 stimuli"),
    ],
)
def test_a_mistake_is_named_by_its_key(tmp_path, right, wrong, message):
    path = new_study(tmp_path, WORDS) / "study.toml"
    text = path.read_text(encoding="utf-8")
    assert text.count(right) == 1
    path.write_text(text.replace(right, wrong), encoding="utf-8")
    with pytest.raises(InputError, match=message):
        stimuli_of(read_study(tmp_path), tmp_path)


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    path = new_study(tmp_path, WORDS) / "study.toml"
    clean = read_study(tmp_path)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert read_study(tmp_path) == clean


def test_without_the_extra_serve_names_the_remedy(study, monkeypatch):
    monkeypatch.setattr(extra, "find_spec", lambda name: None)
    for line in ("serve s", "rehearse http://127.0.0.1:8000"):
        result = study(line)
        assert result.code == 1 and "pip install '.[server]'" in result.err

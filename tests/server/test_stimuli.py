"""Files that browsers cannot show, what files give away, and files that change during a study."""

import io
import shutil
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps, ImageSequence, PngImagePlugin

from analyses.benchmarks.served_study import noise_images
from bayessim import InputError
from bayessim.server.media import cleaned
from bayessim.server.study_file import read_study
from tests.server.clips import USUAL, write_clip

PRIVATE = "Garden of the author"
PICTURE = Image.fromarray(np.random.default_rng(0).integers(256, size=(40, 60, 3), dtype=np.uint8))
SVG = '<svg xmlns="http://www.w3.org/2000/svg" {}</svg>'


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 3])


BROKEN = [
    ("x.wav", lambda path: write_clip(path, "pcm_f64le"), "pcm_f64le"),
    ("x.wav", lambda path: write_clip(path, "adpcm_ms"), "adpcm_ms"),
    ("x.m4a", lambda path: write_clip(path, "alac"), "alac"),
    ("x.mp3", lambda path: path.write_text("<html>Not found</html>"), "no audio"),
    ("x.flac", lambda path: cut(write_clip(path, seconds=3)), "damaged|cut off"),
    ("x.jpg", lambda path: (PICTURE.save(path), cut(path)), "cut off"),
    ("x.png", lambda path: (PICTURE.save(path), cut(path)), "cut off"),
    ("x.jpg", lambda path: PICTURE.save(path, "TIFF"), "TIFF"),
    ("x.svg", lambda path: path.write_text("<svg><circle r='4'/></svg>"), "lacks xmlns"),
    ("x.svg", lambda path: path.write_text(SVG.format("><g>")), "not well-formed"),
    ("x.svg", lambda path: path.write_text(SVG.format("><image href='a.png'/>")), "another file"),
    ("x.mp4", lambda path: path.write_text("version https://git-lfs.github.com/spec/v1"), "LFS"),
    ("x.mp4", lambda path: write_clip(path, "mpeg4"), "mpeg4"),
    ("x.mp4", lambda path: write_clip(path, pixels="yuv444p"), "yuv444p"),
    ("x.mp4", lambda path: write_clip(path.with_suffix(".m4a")).rename(path), "no video"),
    ("x.mp4", lambda path: cut(write_clip(path)), "damaged"),
    ("x.webm", lambda path: cut(write_clip(path, seconds=3)), "damaged|cut off"),
]


@pytest.mark.parametrize(("name", "write", "cause"), BROKEN, ids=[one[2] for one in BROKEN])
def test_a_file_that_browsers_cannot_show_is_refused_by_name(tmp_path, name, write, cause):
    write(tmp_path / name)
    with pytest.raises(InputError, match=f"{name}: .*({cause})"):
        list(cleaned([tmp_path / name]))


def test_init_and_serve_name_every_broken_file(study):
    images = noise_images(Path("images"), 9, 64)
    assert study("init s --stimuli images").code == 0
    for name in ("image-002.jpg", "image-007.jpg"):
        cut(images / name)
    for result in (study("init other --stimuli images"), study("serve s --port 0")):
        assert result.code == 1 and "image-002" in result.err and "image-007" in result.err


def as_seen(content):
    with Image.open(io.BytesIO(content)) as image:
        frames = [image] if image.format == "MPO" else ImageSequence.Iterator(image)
        seen = [
            (ImageOps.exif_transpose(one).convert("RGBA").tobytes(), one.info.get("duration") or 0)
            for one in frames
        ]
        return seen, image.info.get("icc_profile"), image.info.get("gamma")


@pytest.mark.parametrize(
    ("format", "options"),
    [
        ("JPEG", {}),
        ("JPEG", {"progressive": True}),
        ("MPO", {"save_all": True, "append_images": [PICTURE]}),
        ("PNG", {}),
        ("WEBP", {}),
        ("GIF", {"save_all": True, "append_images": [PICTURE.rotate(9)], "duration": [50, 90]}),
    ],
)
def test_an_image_loses_its_metadata_and_looks_the_same(tmp_path, format, options):
    exif, text = Image.Exif(), PngImagePlugin.PngInfo()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Artist] = 6, PRIVATE
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitude: (52.0, 31.0, 7.0)}
    text.add_text("Author", PRIVATE)
    text.add(b"gAMA", (100_000).to_bytes(4))
    file = tmp_path / "x.jpg"  # whatever it is called, it is served as what it is
    described = {"exif": exif, "xmp": PRIVATE.encode(), "comment": PRIVATE, "pnginfo": text}
    PICTURE.save(file, format, icc_profile=b"colours", **described, **options)
    [(_, content, suffix)] = cleaned([file])
    assert PRIVATE.encode() in file.read_bytes() and PRIVATE.encode() not in content
    with Image.open(io.BytesIO(content)) as image:
        assert set(image.getexif()) <= {ExifTags.Base.Orientation}
        assert Image.registered_extensions()[suffix] == image.format
    assert as_seen(content) == as_seen(file.read_bytes())


def test_a_drawing_loses_its_editors_notes(tmp_path):
    notes = f'xmlns:e="http://editor.example" e:docname="{PRIVATE}"><!--{PRIVATE}-->'
    notes += f"<title>{PRIVATE}</title><metadata>{PRIVATE}</metadata><text>kept</text>"
    (tmp_path / "x.svg").write_text(SVG.format(notes))
    [(_, content, _)] = cleaned([tmp_path / "x.svg"])
    assert PRIVATE.encode() not in content and b">kept<" in content


def as_played(content):
    with av.open(io.BytesIO(content)) as clip:
        frames = list(clip.decode())
        played = np.concatenate([frame.to_ndarray().ravel() for frame in frames])
        return played.tobytes(), getattr(frames[0], "rotation", 0)


@pytest.mark.parametrize("suffix", USUAL)
def test_a_clip_loses_its_tags_and_plays_the_same(tmp_path, suffix):
    tags = {"title": PRIVATE, "location": "+52.5186+013.3762/"}
    file = write_clip(tmp_path / f"x{suffix}", tags=tags, turn=90 * (suffix == ".mp4"))
    [(_, content, found)] = cleaned([file])
    assert PRIVATE.encode() in file.read_bytes() and PRIVATE.encode() not in content
    with av.open(io.BytesIO(content)) as clip:
        assert "location" not in map(str.lower, clip.metadata) and found == suffix
    assert as_played(content) == as_played(file.read_bytes())


def test_reordering_the_words_changes_no_answer(serve):
    site, seen = serve(trials=11), []
    person = site.person().begin()
    path = site.folder / "study.toml"
    while person.state["stage"] == "trials":
        seen.append([one["text"] for one in person.state["trials"][0]["shown"]])
        lines = path.read_text().splitlines()
        first = next(i for i, line in enumerate(lines) if line.startswith('  "word'))
        lines.insert(first + 11, lines.pop(first))
        path.write_text("\n".join(lines))
        site.start()
        person.answer()
    assert read_study(site.folder).stimuli[0] == "word 11"
    assert site.table().filter(regex="^(query|ref)").to_numpy().tolist() == seen


@pytest.mark.parametrize("mishap", ["deleted", "replaced"])
def test_a_file_that_goes_or_changes_midway(serve, study, tmp_path, mishap):
    images = noise_images(tmp_path / "images", 12, 8)
    site = serve(images, trials=12, catch=2)
    person = site.person().begin()
    label, trial = person.shown[3], person.state["trials"][0]
    file, kept = images / f"{label}.jpg", tmp_path / "kept.jpg"
    file.rename(kept)
    if mishap == "replaced":
        PICTURE.save(file)
    assert person.get(trial["shown"][3]["url"]).status_code == 404
    person.post("fail", {"trial": trial["id"], "position": 3})
    assert person.answer(trial=trial["id"]).status_code == 403  # it names no other trial
    person.finish()
    site.person().begin().finish()
    assert len(site.table()) == 28 and not (site.table() == label).any(axis=None)
    assert f"'{label}' has been deleted or changed" in study("status study").out

    if mishap == "replaced":
        with pytest.raises(InputError, match=f"'{label}' has been replaced"):
            site.start()
        file.unlink()
    site.start().person().begin().finish()
    assert "has been deleted" in site.page()
    shutil.copy(kept, file)
    assert "has been deleted" not in site.start().page()


def test_a_stimulus_that_fails_in_one_browser_is_kept_from_that_browser_alone(serve, tmp_path):
    site = serve(noise_images(tmp_path / "images", 10, 8))
    person = site.person().begin()
    label = person.shown[0]
    person.post("fail", {"trial": person.state["trials"][0]["id"], "position": 0})
    person.answer()
    assert not (site.table() == label).any(axis=None) and label not in person.shown
    site.person().begin().finish()
    assert (site.table() == label).any(axis=None)
    assert f"could not show &#39;{label}&#39; for 1 person" in site.page()

    person.post("fail", {"trial": person.state["trials"][0]["id"], "position": 0})
    assert person.state["text"] == site.real.study.texts.cannot_show  # 8 are too few
    assert person.begin().finish().state["stage"] == "finished"  # as after a reload


def test_stimuli_cannot_be_added_and_words_cannot_be_removed(serve):
    site = serve()
    site.person().begin()
    path = site.folder / "study.toml"
    text = path.read_text()
    for new, message in (('"word 3",', "gained 'word 3'"), ("", "lost 'word 03'")):
        path.write_text(text.replace('"word 03",', new))
        with pytest.raises(InputError, match=message):
            site.start()

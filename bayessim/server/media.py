"""The stimuli of a study: a folder of images, sounds or videos, or a list of words."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from unicodedata import category, normalize

import pandas as pd

from bayessim.backend.disk import write_whole
from bayessim.errors import InputError
from bayessim.server.extra import require_extra
from bayessim.server.image_files import cleaned_image
from bayessim.tables.limits import check_limit
from bayessim.trials import read_displays
from bayessim.wording import counted, quote, quote_some

MOST_STIMULI = 5000
MOST_BYTES = 50_000_000  # of one file, which a participant has to load between two trials
# What every current browser shows or plays.
MEDIA_TYPES = {
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".png": "image/png",
    ".gif": "image/gif",
    ".webp": "image/webp",
    ".bmp": "image/bmp",
    ".svg": "image/svg+xml",
    ".mp3": "audio/mpeg",
    ".wav": "audio/wav",
    ".ogg": "audio/ogg",
    ".m4a": "audio/mp4",
    ".flac": "audio/flac",
    ".mp4": "video/mp4",
    ".webm": "video/webm",
}
REMEDIES = {
    "image": "Save each as PNG or JPEG, or remove it.",
    "audio": "Save each as 16-bit WAV or as MP3, or remove it.",
    "video": "Remove each, or convert it with `ffmpeg -i OLD -pix_fmt yuv420p NEW.mp4`.",
}
LFS_POINTER = b"version https://git-lfs"
MOST_NAMED = 20


@dataclass(frozen=True)
class Copy:
    """What participants get of a stimulus's file. Its name tells them nothing."""

    original: Path
    digest: str  # of the original, when the copy was made
    path: Path

    def is_intact(self) -> bool:
        try:
            return self.path.is_file() and _digest(self.original) == self.digest
        except OSError:
            return False


@dataclass(frozen=True)
class Stimuli:
    kind: str  # "image", "audio", "video" or "word"
    labels: tuple[str, ...]
    files: tuple[Path, ...] = ()
    passed_over: tuple[str, ...] = ()  # what else the folder holds
    copies: dict[str, Copy] = field(default_factory=dict)  # by label, from `with_copies`

    def __str__(self) -> str:
        return counted(len(self.labels), "sound" if self.kind == "audio" else self.kind)

    def on_page(self, label: str) -> dict[str, str]:
        """It names the very content, so no edit can make a page show something else."""
        if self.kind == "word":
            return {"kind": "word", "text": label}
        return {"kind": self.kind, "url": f"stimuli/{self.copies[label].path.stem}"}

    def with_copies(self, folder: Path) -> "Stimuli":
        """A file whose copy is in the folder has been decoded before."""
        folder.mkdir(mode=0o700, exist_ok=True)
        digests = {file: _digest(file) for file in self.files}
        names = {
            file: hashlib.sha256(f"{label} {digests[file]}".encode()).hexdigest()[:24]
            for label, file in zip(self.labels, self.files, strict=False)
        }
        made = {path.stem: path for path in folder.iterdir()}
        for file, content, suffix in cleaned([f for f in self.files if names[f] not in made]):
            made[names[file]] = folder / f"{names[file]}{suffix}"
            write_whole(made[names[file]], content)
        for name in made.keys() - set(names.values()):
            made[name].unlink()
        copies = (Copy(file, digests[file], made[names[file]]) for file in self.files)
        return replace(self, copies=dict(zip(self.labels, copies, strict=False)))


def cleaned(files: Iterable[Path]) -> Iterator[tuple[Path, bytes, str]]:
    """Each file with its content for browsers and its true suffix. An error names all that fail."""
    problems, kind = [], ""
    for file in files:
        kind = media_type(file).partition("/")[0]
        try:
            yield file, *_cleaned(file, kind)
        except InputError:
            raise
        except ValueError as error:
            problems.append(f"{file}: {error}.")
    if problems:
        more = [f"And {len(problems) - MOST_NAMED:,} more."] * (len(problems) > MOST_NAMED)
        heading = f"Participants could not be shown {counted(len(problems), 'file')}."
        raise InputError("\n  ".join([heading, *problems[:MOST_NAMED], *more, REMEDIES[kind]]))


def _cleaned(file: Path, kind: str) -> tuple[bytes, str]:
    with file.open("rb") as opened:
        if opened.read(len(LFS_POINTER)) == LFS_POINTER:
            raise ValueError("it is only a Git LFS pointer; `git lfs pull` fetches the file")
    if kind == "image":
        return cleaned_image(file)
    require_extra("av")
    from bayessim.server.clip_files import cleaned_clip

    return cleaned_clip(file, kind)


def _digest(file: Path) -> str:
    found = file.stat()
    return _digest_of_version(file, found.st_size, found.st_mtime_ns, found.st_ctime_ns)


@lru_cache(2 * MOST_STIMULI)
def _digest_of_version(file: Path, *version: int) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def media_type(file: Path) -> str:
    return MEDIA_TYPES[file.suffix.lower()]


def read_stimuli(source: Path | Sequence[str]) -> Stimuli:
    if not isinstance(source, Path):
        return Stimuli("word", _labels(source, "The list"))
    if not source.is_dir():
        raise InputError(f"There is no folder {source}. Check its name.")
    entries = sorted(entry for entry in source.iterdir() if not entry.name.startswith("."))
    files = [entry for entry in entries if entry.suffix.lower() in MEDIA_TYPES]
    others = tuple(entry.name for entry in entries if entry.suffix.lower() not in MEDIA_TYPES)
    kinds = {media_type(file).partition("/")[0]: file.name for file in files}
    if not kinds:
        raise InputError(
            f"{source} holds {f'only {quote_some(others, 3)}' if others else 'nothing'}. Put the "
            f"stimuli directly into it, as {', '.join(MEDIA_TYPES)} files."
        )
    if len(kinds) > 1:
        raise InputError(
            f"{source} mixes kinds of stimuli: {quote_some(kinds.values())}. Keep only images, "
            "only sounds or only videos there."
        )
    labels = _labels([file.stem for file in files], str(source))
    for file in files:
        _check_file(file)
    return Stimuli(next(iter(kinds)), labels, tuple(files), others)


def read_words(file: Path) -> list[str]:
    """A text file with a word or phrase on each line."""
    try:
        lines = file.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(f"{file} is not UTF-8 text. Save it as UTF-8.") from None
    return [line for line in lines if line.strip()]


def _labels(names: Sequence[str], source: str) -> tuple[str, ...]:
    labels = tuple(normalize("NFC", name).strip() for name in names)
    check_limit(len(labels), MOST_STIMULI, "stimuli", source, "Use a part of them.")
    if len(labels) < 3:
        raise InputError(
            f"{source} has {counted(len(labels), 'stimulus', 'stimuli')}. Give 3 or more."
        )
    for label, count in Counter(labels).items():
        if count > 1:
            raise InputError(f"{source} has {quote(label)} {count} times. Keep one, or rename it.")
        if not label or any(category(letter) in ("Cc", "Cs") for letter in label):
            raise InputError(f"{source} has {quote(label)}, which is not plain text. Rename it.")
    _check_that_they_read_back(labels, source)
    return labels


def _check_that_they_read_back(labels: tuple[str, ...], source: str) -> None:
    """Labels that the trial reader refuses must come to light before anybody is paid."""
    columns = ("query", "ref1", "ref2")
    table = pd.DataFrame({name: labels[i:] + labels[:i] for i, name in enumerate(columns)})
    try:
        read_displays(table)
    except InputError as error:
        raise InputError(f"{source} has labels that a trial table cannot hold. {error}") from None


def _check_file(file: Path) -> None:
    if not (file.is_file() and os.access(file, os.R_OK) and file.stat().st_size):
        raise InputError(f"{file} is empty or cannot be read. Replace it, or remove it.")
    check_limit(file.stat().st_size, MOST_BYTES, "bytes", str(file), "Make it smaller.")

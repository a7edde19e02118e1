"""The stimuli of a study: a folder of images, sounds or videos, or a list of words."""

import hashlib
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from unicodedata import category, normalize

import pandas as pd
from PIL import Image

from bayessim.errors import InputError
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


@dataclass(frozen=True)
class Stimuli:
    kind: str  # "image", "audio", "video" or "word"
    labels: tuple[str, ...]
    files: tuple[Path, ...] = ()
    passed_over: tuple[str, ...] = ()  # what else the folder holds

    def __str__(self) -> str:
        return counted(len(self.labels), "sound" if self.kind == "audio" else self.kind)

    def by_public_name(self) -> dict[str, Path]:
        """Names that tell a participant nothing, and that change when a file is replaced."""
        stamps = (f"{file.stat().st_size} {file.stat().st_mtime_ns}" for file in self.files)
        return {
            f"{number}-{hashlib.sha256(stamp.encode()).hexdigest()[:8]}": file
            for number, (stamp, file) in enumerate(zip(stamps, self.files, strict=True))
        }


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
    if media_type(file).startswith("image") and file.suffix.lower() != ".svg":
        try:
            Image.open(file).close()
        except (OSError, Image.DecompressionBombError):
            raise InputError(f"{file} is not a usable image. Save it as PNG or JPEG.") from None

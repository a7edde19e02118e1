"""Where a command writes, settled before any work; and saved fits among its arguments."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, count
from pathlib import Path
from typing import Any

import h5py
from filelock import FileLock

from bayessim.backend.disk import is_stream
from bayessim.errors import InputError
from bayessim.fitting.fit import Fit
from bayessim.loading import load

type Inputs = Iterable[str | Path | None]


def output_file(given: str | Path | None, default: str, inputs: Inputs = ()) -> Path:
    """A path that can be written and is no input. Only a path that was given may exist already."""
    path = next(_free_names(default)) if given is None else Path(given).expanduser()
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file, such as {path / default}.")
    if path.exists():
        for source in (Path(one).expanduser() for one in inputs if one):
            if source.exists() and path.samefile(source):
                raise InputError(f"{path} is an input of this command. Write to another file.")
        if not os.access(path, os.W_OK):
            raise InputError(f"{path} is read-only. Write to another file.")
    if not is_stream(path):
        _check_folder(path.resolve().parent, path)
    return path


@contextmanager
def claimed(given: str | Path | None, default: str) -> Iterator[Path]:
    """The path to write in the block: the given one, or a free name that no other run can take.

    Another run may have taken the name that `output_file` found, so this comes after the work.
    """
    if given is not None:
        yield Path(given).expanduser()
        return
    for path in _free_names(default):
        with suppress(FileExistsError):
            path.touch(exist_ok=False)
            break
    try:
        yield path
    finally:
        if not path.stat().st_size:
            path.unlink()


def output_folder(path: str | Path) -> Path:
    """A folder that exists now and can be written."""
    path = Path(path).expanduser()
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"The folder {path} cannot be made: {error.strerror}. Choose another with --output."
        ) from None
    _check_folder(path, path)
    return path


def save_together(fits: Mapping[str, Fit], folder: Path, replace: bool) -> list[Path]:
    """Save each fit as NAME.nc. If the folder holds other fits, and they are not to be replaced,
    all go to the next one that does not: FOLDER-2, and so on."""
    with FileLock(folder / ".lock"):
        numbered = (folder.with_name(f"{folder.name}-{number}") for number in count(2))
        chosen = next(x for x in chain([folder], numbered) if replace or _holds_only(fits, x))
        paths = [output_folder(chosen) / f"{name}.nc" for name in fits]
        for path, fit in zip(paths, fits.values(), strict=True):
            fit.save(path)
    return paths


def study_name(files: Sequence[str | Path]) -> str:
    """What to name outputs after: the one input, or else the folder of the first."""
    first = Path(files[0]).expanduser()
    if not first.is_file():
        return "study"
    return first.stem if len(files) == 1 else first.resolve().parent.name or "study"


def is_saved_fit(file: str | Path) -> bool:
    """PsiZ's observations are HDF5 too. A damaged .nc counts, so that `load` explains it."""
    path = Path(file).expanduser()
    if path.suffix == ".nc" or not path.is_file():
        return path.suffix == ".nc"
    try:
        with h5py.File(path) as opened:
            return any(name.startswith("bayessim") for name in opened.attrs)
    except OSError:
        return False


def load_fits(files: Sequence[str | Path]) -> dict[str, Any]:
    """Saved fits, named after their files."""
    paths = [Path(file).expanduser() for file in files]
    for number, path in enumerate(paths):
        if path.is_file() and not is_saved_fit(path):
            raise InputError(f"{path} is not a saved fit. Make one with `bayessim fit` first.")
        if path.resolve() in (other.resolve() for other in paths[:number]):
            raise InputError(f"{path} is listed twice. Name each fit once.")
    stems_differ = len({path.stem for path in paths}) == len(paths)
    return {path.stem if stems_differ else str(path): load(path) for path in paths}


def _holds_only(fits: Mapping[str, Fit], folder: Path) -> bool:
    try:
        return not folder.is_file() and all(
            path.stem in fits and load(path).posterior.equals(fits[path.stem].posterior)
            for path in folder.glob("*.nc")
        )
    except InputError:  # a file that is no fit is not ours to replace either
        return False


def _free_names(default: str) -> Iterator[Path]:
    first = Path(default)
    for number in count(1):
        path = first.with_stem(f"{first.stem}-{number}") if number > 1 else first
        if not os.path.lexists(path):
            yield path


def _check_folder(folder: Path, path: Path) -> None:
    """By writing, since permissions say nothing of a full disk, a quota or a read-only mount."""
    if not folder.is_dir():
        raise InputError(f"{path} cannot be written: there is no folder {folder}. Make it first.")
    try:
        with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
            probe.write(bytes(4096))
    except OSError as error:
        raise InputError(
            f"{path} cannot be written: {error.strerror}. Choose another place with --output."
        ) from None

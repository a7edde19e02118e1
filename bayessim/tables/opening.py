"""Getting at a file's content: its kind, its compression, and the ways in which that fails."""

import bz2
import gzip
import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from charset_normalizer import from_bytes

from bayessim.errors import InputError
from bayessim.tables import limits
from bayessim.wording import quote_some

_SIGNATURES = {
    b"\x89HDF": "hdf5",
    b"MATLAB 5": "mat",
    b"MATLAB 7": "mat",
    b"PAR1": "parquet",
    b"PK\3\4": "zip",
    b"\xd0\xcf\x11\xe0": "xls",
    b"\x93NUMPY": "npy",
    b"RDX2\n": "r",
    b"RDX3\n": "r",
    b"X\n\0\0": "r",
    b"$FL2@": "spss",
    b"$FL3@": "spss",
    b"<stata_d": "stata",
    b"ARROW1": "feather",
    b"\x80\4\x95": "pickle",
    b"\x80\5\x95": "pickle",
    b"\x1f\x8b": "gz",
    b"BZh9": "bz2",
    b"\xfd7zXZ": "xz",
}
# What each other format is called, and how to get a table out of it.
_FOREIGN = {
    "r": ("an R file", 'In R, save its table with write.csv(table, "table.csv").'),
    "spss": ("an SPSS file", "In SPSS, save it as CSV."),
    "stata": ("a Stata file", "In Stata, save it with export delimited."),
    "feather": ("a Feather file", "Open it with pandas.read_feather, and give the DataFrame."),
    "pickle": ("a Python pickle", "Save its table with DataFrame.to_csv."),
    "xls": ("an old Excel workbook", "Save it as .xlsx or CSV."),
    "mat": ("a MATLAB file", "In MATLAB, save its table with writetable."),
    "npy": ("a NumPy array", "Save it as CSV with a header."),
    "hdf5": ("an HDF5 file", "Save its table or matrix as CSV."),
}
_PACKING_DAMAGE = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError)


def file_kind(source: Any) -> str:
    """What a file's first bytes say it is, once it is known to be readable and not too large."""
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"Expected a path or a DataFrame, not {type(source).__name__}.")
    path = Path(source).expanduser()
    with reading(path, "a file"):
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name the files in it, as in {path / '*.csv'}.")
        limits.check_file_size(path.stat().st_size, str(path))
        if not path.is_file():
            return "text"  # a pipe can be read only once
        with path.open("rb") as stream:
            kind = _kind_of(stream)
    if kind != "zip":
        return kind
    either = "an Excel workbook or a ZIP archive"
    with reading(path, either, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return "excel" if "[Content_Types].xml" in archive.namelist() else "zip"


def _kind_of(stream: IO[bytes]) -> str:
    start = stream.read(8)
    return next((kind for mark, kind in _SIGNATURES.items() if start.startswith(mark)), "text")


@contextmanager
def _only_member(path: Path) -> Iterator[IO[bytes]]:
    with zipfile.ZipFile(path) as archive:
        # macOS adds hidden files to the archives that it makes.
        names = [m.filename for m in archive.infolist() if not m.is_dir()]
        names = [name for name in names if not Path(name).name.startswith(".")]
        if len(names) != 1:
            raise InputError(
                f"{path} holds {quote_some(names, 4) or 'no file'}, not one table. Unpack it and "
                "name the files. Save a spreadsheet as .xlsx or CSV."
            )
        limits.check_file_size(archive.getinfo(names[0]).file_size, f"{path}, unpacked,")
        with archive.open(names[0]) as stream:
            yield stream


UNPACKERS: dict[str, Callable[[Path], Any]] = {
    "zip": _only_member,
    "gz": gzip.open,
    "bz2": bz2.open,
    "xz": lzma.open,
}


def not_a_table(source: str, kind: str) -> InputError:
    name, remedy = _FOREIGN[kind]
    return InputError(f"{source} is {name}, which cannot be read as a table. {remedy}")


def read_text(path: Path, kind: str) -> tuple[bytes, str]:
    """A file of the kind "text", or of one of the `UNPACKERS`, as UTF-8; and its own encoding."""
    data = _unpacked(path, kind)
    limits.check_line_count(data, str(path))
    # Labels are no prose, so the library is told not to judge how natural they look.
    found = from_bytes(
        data,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=100,
        preemptive_behaviour=False,
    ).best()
    if found is None or "\0" in (text := str(found))[:200]:
        raise InputError(f'Cannot read {path} as text. Save it as UTF-8 (in Excel, "CSV UTF-8").')
    return text.encode(), found.encoding


def _unpacked(path: Path, kind: str) -> bytes:
    if kind == "text":
        with reading(path, "text"):
            return path.read_bytes()
    with reading(path, f"a .{kind} file", *_PACKING_DAMAGE), UNPACKERS[kind](path) as stream:
        if (inner := _kind_of(stream)) in _FOREIGN:
            raise not_a_table(str(path), inner)
        if inner != "text":
            raise InputError(f"{path} does not hold text. Unpack it, and name the file inside.")
        # Seeking unpacks without keeping anything, so a huge file is refused at little cost.
        limits.check_file_size(stream.seek(limits.MAX_FILE_BYTES + 1), f"{path}, unpacked so far,")
        stream.seek(0)
        return stream.read()


def lines_of(text: bytes) -> IO[str]:
    return io.TextIOWrapper(io.BytesIO(text), encoding="utf-8", newline="")


def open_text(path: Path, kind: str) -> IO[str]:
    return lines_of(read_text(path, kind)[0])


def unpacked_name(path: Path) -> Path:
    """s01.csv for s01.csv.gz."""
    return path.with_suffix("") if path.suffix.lower()[1:] in UNPACKERS else path


@contextmanager
def reading(path: Path, kind: str, *damage: type[Exception]) -> Iterator[None]:
    """Turn the ways in which reading a file can fail into our own error."""
    expected: tuple[type[Exception], ...] = (OSError, *damage)
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"There is no file {path}. Check the name and the folder.") from None
    except PermissionError:
        raise InputError(f"You may not read {path}. Check its permissions.") from None
    except expected as error:
        raise InputError(f"Cannot read {path} as {kind}: {error}. Export it again.") from error

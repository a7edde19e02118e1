"""The user's cache, and writing files that other processes may be reading."""

import errno
import os
import secrets
import shutil
import sys
from collections.abc import Buffer, Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from bayessim.backend.stopping import stoppable
from bayessim.errors import InputError, ToolchainError

CACHE_REMEDY = (
    "Set XDG_CACHE_HOME to a folder that has room, and where you may write and run files."
)


def cache_directory() -> Path:
    """The user's cache, under `XDG_CACHE_HOME` where that is set."""
    base = os.environ.get("XDG_CACHE_HOME")
    folder = Path(base) / "bayessim" if base else platformdirs.user_cache_path("bayessim")
    return folder.expanduser().absolute()


@contextmanager
def cache_lock(entry: Path, activity: str) -> Iterator[None]:
    """The sole right to make one entry of the cache. It ends when its process dies."""
    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(entry.with_name(f"{entry.name}.lock"))
        try:
            lock.acquire(timeout=0)
        except Timeout:
            print(f"Waiting for another process, which is {activity}.", file=sys.stderr)
            lock.acquire()
        try:
            with stoppable():
                yield
        finally:
            lock.release()
    except OSError as error:
        raise ToolchainError(
            f"{error.filename or entry} could not be written: {reason(error)}. {CACHE_REMEDY}"
        ) from None


def write_whole(path: Path, content: Buffer) -> None:
    """Whatever happens, `path` holds its old content or all of the new.

    A link is followed. A pipe or a device holds nothing, and is simply written to.
    """
    if is_stream(path):
        with path.open("ab") as stream:
            stream.write(content)
        return
    path = path.resolve()
    if path.exists() and not os.access(path, os.W_OK):  # renaming would take no notice
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    partial = path.with_name(f".bayessim-{secrets.token_hex(4)}.partial")
    with stoppable():
        try:
            with partial.open("xb") as file:
                if path.exists():
                    shutil.copymode(path, partial)
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            if partial.exists():
                partial.unlink()


def write_output(path: str | os.PathLike[str], content: Buffer) -> None:
    """`write_whole` for a file that the user named."""
    try:
        write_whole(Path(path).expanduser(), content)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {reason(error)}. Choose another place.") from None


def is_stream(path: Path) -> bool:
    """/dev/stdout is one even where the shell has sent it to a file."""
    return path.exists() and (not path.is_file() or path.parent in (Path("/dev"), Path("/dev/fd")))


def reason(error: OSError) -> str:
    return os.strerror(error.errno) if error.errno else str(error)

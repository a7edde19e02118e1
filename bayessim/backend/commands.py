"""Running the tools that build and install, each in a scratch folder."""

import os
import re
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from bayessim.backend.disk import cache_directory
from bayessim.backend.stopping import kill_processes_in
from bayessim.errors import BayessimError, ToolchainError

SHOWN_CHARACTERS = 3000


def is_plain(path: str | Path) -> bool:
    """Whether make and the shell take this path as it stands."""
    return (
        re.fullmatch(r"[\w./+@-]+", Path(path).as_posix().removeprefix(Path(path).drive))
        is not None
    )


def plain_temporary_folder() -> str | Path:
    """Where make can work: a target's path cannot be quoted."""
    for parent in (tempfile.gettempdir(), cache_directory(), "/tmp"):
        if is_plain(parent) and os.access(parent, os.W_OK):
            return parent
    raise ToolchainError(
        f"make cannot build in {tempfile.gettempdir()}. Set TMPDIR to a folder whose path has "
        "only letters, digits and slashes."
    )


def failure_of(
    command: Sequence[str], scratch: Path, folder: Path, environment: Mapping[str, str]
) -> str | None:
    """Run a command in `folder`, and say what went wrong, if anything.

    The command names `scratch`, by which an interrupt finds and ends it.
    """
    try:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env={**environment, "TMPDIR": str(scratch)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        )
    except OSError as error:
        return f"{command[0]} did not start: {error.strerror}."
    with process:
        try:
            output = process.communicate()[0].strip()
        finally:
            kill_processes_in(scratch)
    if not scratch.exists():  # an interrupt in another thread; no fallback should start
        raise BayessimError("The build was stopped.")
    if not process.returncode:
        return None
    return output[-SHOWN_CHARACTERS:] or f"{command[0]} ended with code {process.returncode}."

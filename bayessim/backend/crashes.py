"""Saying why a run of Stan ended, from what it left in its folder."""

import errno
import re
import signal
import tempfile
from pathlib import Path

from bayessim.backend.machine import free_disk

SHOWN_LINES = 12
NEARLY_FULL = 1_000_000  # bytes
# What every run prints: its arguments, its progress and its timings.
_ROUTINE = re.compile(
    r"\s*([\w-]+( = .*)?|Iteration:.*|Gradient evaluation took.*|\d+ transitions using.*"
    r"|Adjust your expectations.*|.* seconds \(.*|WARNING: No variance.*"
    r"|performed for num_warmup.*)?\s*"
)


def crash_report(error: Exception, folder: Path, code: int = 0) -> str:
    """Stan's last words, which cmdstanpy passes on only if they start with "Er" or "Ex".

    `code` is the process's exit code, where the error does not hold it.
    """
    if not folder.exists():
        return "Stan was stopped: an interrupt, or another program, removed its temporary folder."
    console = "\n".join(file.read_text(errors="replace") for file in folder.glob("*stdout.txt"))
    said = [line for line in console.splitlines() if not _ROUTINE.fullmatch(line)][-SHOWN_LINES:]
    parts = ["Stan stopped with an error.", *said]
    killed = re.search(r"retcodes=\[(-\d+)\]", str(error))
    if (number := -int(killed[1] if killed else code)) > 0:
        parts.append(f"Its process was ended by signal {number} ({signal.strsignal(number)}).")
        if number == signal.SIGKILL:
            parts.append(
                "The usual cause is a lack of memory. Ask for more, or pass fewer `cores`."
            )
    elif not said or not isinstance(error, RuntimeError):
        parts.append(str(error))
    no_room = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
    if no_room or free_disk(folder) < NEARLY_FULL:
        parts.append(f"{tempfile.gettempdir()} is full. Set TMPDIR to a folder with more room.")
    return "\n".join(parts)

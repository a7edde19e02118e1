"""Ending work early without leaving processes or temporary files behind."""

import os
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

# A scheduler's time limit, and a closed terminal.
_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_IMPORTING_PROCESS = os.getpid()
_in_use: dict[Path, int] = {}  # the scratch folders of all threads, and the process of each


class _Terminated(BaseException):
    """Unwinds the stack as KeyboardInterrupt does."""


@contextmanager
def stoppable() -> Iterator[None]:
    """Lets the block clean up before SIGTERM ends the process. It nests, and it decorates.

    Signals reach the main thread only, so there an interrupt also ends the work of other threads.
    A signal that the caller handles or ignores is left alone.
    """
    in_main = threading.current_thread() is threading.main_thread()
    taken = [
        number for number in _SIGNALS if in_main and signal.getsignal(number) == signal.SIG_DFL
    ]
    received: list[int] = []

    def unwind(number: int, frame: object) -> None:
        received.append(number)
        if len(received) == 1:  # a repeated signal must not cut the cleaning short
            raise _Terminated

    try:
        for number in taken:
            signal.signal(number, unwind)
        yield
    except (KeyboardInterrupt, _Terminated):
        if in_main:
            _end_all_work()
        raise
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
        if received:
            # cmdstanpy clears its folder only at a normal exit. A forked worker merely shares it.
            folder = getattr(sys.modules.get("cmdstanpy"), "_TMPDIR", None)
            if folder and os.getpid() == _IMPORTING_PROCESS:
                shutil.rmtree(folder, ignore_errors=True)
            signal.raise_signal(received[0])


@contextmanager
def scratch_folder(parent: str | Path | None = None) -> Iterator[Path]:
    """A temporary folder. Neither it nor a process whose command names it outlives the block."""
    with stoppable(), tempfile.TemporaryDirectory(prefix="bayessim-", dir=parent) as name:
        folder = Path(name)
        _in_use[folder] = os.getpid()
        try:
            yield folder
        except BaseException:
            kill_processes_in(folder)
            raise
        finally:
            del _in_use[folder]


def _end_all_work() -> None:
    for folder, process in list(_in_use.items()):
        if process == os.getpid():
            # Without its folder, a thread can start nothing more.
            shutil.rmtree(folder, ignore_errors=True)
            kill_processes_in(folder)
            shutil.rmtree(folder, ignore_errors=True)


def kill_processes_in(folder: Path) -> None:
    """End this process's children whose command names `folder`, and all that they started."""
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if any(str(folder) in argument for argument in child.cmdline()):
                _kill_family(child)


def _kill_family(process: psutil.Process) -> None:
    with suppress(psutil.Error):
        process.suspend()  # or it could start another child, unseen
        for child in process.children():
            _kill_family(child)
        process.kill()

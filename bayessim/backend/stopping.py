"""Ending work early without leaving processes or temporary files behind."""

import os
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil

from bayessim.backend.sweeper import Sweeper, kill_those_naming

WATCH_SECONDS = 0.2
# A scheduler's time limit, and a closed terminal.
_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_IMPORTING_PROCESS = os.getpid()
_in_use: dict[Path, tuple[int, int]] = {}  # scratch folders, with the process and thread of each
_sweepers: dict[int, Sweeper] = {}  # by process, since a forked one inherits this


class Terminated(KeyboardInterrupt):
    """A request to end, by the signal `args[0]`. It gets all the cleaning up that Ctrl-C gets."""


@contextmanager
def signals_as_interrupts(received: list[int]) -> Iterator[None]:
    """Within the block, SIGTERM and SIGHUP raise `Terminated`, and are added to `received`.

    A signal that the caller handles, or ignores as nohup does, is left alone.
    """

    def interrupt(number: int, frame: object) -> None:
        received.append(number)
        if len(received) == 1:  # a repeated signal must not cut the cleaning short
            raise Terminated(number)

    taken = [n for n in _SIGNALS if _in_main_thread() and signal.getsignal(n) == signal.SIG_DFL]
    try:
        for number in taken:
            signal.signal(number, interrupt)
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def stoppable() -> Iterator[None]:
    """Lets the block clean up before SIGTERM ends the process. It nests, and it decorates.

    Signals reach the main thread only, so there an interrupt also ends the work of other threads.
    """
    received: list[int] = []
    try:
        with signals_as_interrupts(received):
            try:
                yield
            except KeyboardInterrupt:
                if _in_main_thread():
                    _end_all_work()
                raise
    finally:
        if received:
            if folder := _cmdstanpy_folder():
                shutil.rmtree(folder, ignore_errors=True)
            signal.raise_signal(received[0])


@contextmanager
def scratch_folder(parent: str | Path | None = None) -> Iterator[Path]:
    """A temporary folder. Neither it nor a process whose command names it outlives the block."""
    with (
        stoppable(),
        ExitStack() as last,
        tempfile.TemporaryDirectory(prefix="bayessim-", dir=parent) as name,
    ):
        folder = Path(name)
        _in_use[folder] = (os.getpid(), threading.get_ident())
        if sweeper := _sweepers.get(os.getpid()):
            sweeper.note(folder, in_use=True)
            last.callback(sweeper.note, folder, in_use=False)
        try:
            yield folder
        except BaseException:
            kill_processes_in(folder)
            raise
        finally:
            del _in_use[folder]


@contextmanager
def stopped_when(condition: Callable[[], bool]) -> Iterator[None]:
    """While the condition holds, this thread loses its scratch folders and their processes.

    That fails the work in the block. It is for threads that no signal reaches.
    """
    thread, finished = threading.get_ident(), threading.Event()

    def watch() -> None:
        while not finished.wait(WATCH_SECONDS):
            if condition():
                _end_all_work(thread)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()  # or it could end the thread's next job


def sweep_after_exit() -> None:
    """From here on, scratch folders and their processes go even if this process is killed."""
    if os.getpid() not in _sweepers and hasattr(os, "fork"):
        sweeper = _sweepers.setdefault(os.getpid(), Sweeper())
        if folder := _cmdstanpy_folder():
            sweeper.note(folder, in_use=True)


def kill_processes_in(folder: Path) -> None:
    """End this process's children whose command names `folder`, and all that they started."""
    kill_those_naming(folder, psutil.Process().children())


def _in_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def _end_all_work(of_thread: int | None = None) -> None:
    for folder, (process, thread) in list(_in_use.items()):
        if process == os.getpid() and of_thread in (None, thread):
            # Without its folder, a thread can start nothing more.
            shutil.rmtree(folder, ignore_errors=True)
            kill_processes_in(folder)
            shutil.rmtree(folder, ignore_errors=True)


def _cmdstanpy_folder() -> str | None:
    """cmdstanpy clears its folder only at a normal exit. A forked worker merely shares it."""
    folder = getattr(sys.modules.get("cmdstanpy"), "_TMPDIR", None)
    return folder if os.getpid() == _IMPORTING_PROCESS else None

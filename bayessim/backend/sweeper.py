"""A process that outlives a pool's worker, to remove the chains and folders that the worker left.

Pools end their workers without warning. The worker sends its scratch folders through a pipe, which
closes however it dies. This file runs as a script, so it imports nothing of bayessim.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import psutil


class Sweeper:
    """The worker's end of the pipe."""

    def __init__(self) -> None:
        reading, self._pipe = os.pipe()
        try:
            subprocess.run(
                [sys.executable, "-P", __file__],
                stdin=reading,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,  # out of reach of the terminal's Ctrl-C
            )
        finally:
            os.close(reading)

    def note(self, folder: str | Path, in_use: bool) -> None:
        with suppress(BrokenPipeError):  # a lost sweeper is no reason to lose a fit
            os.write(self._pipe, json.dumps([str(folder), in_use]).encode() + b"\n")


def kill_those_naming(folder: str | Path, processes: Iterable[psutil.Process]) -> None:
    """End those whose command names `folder`, and all that they started."""
    for process in processes:
        with suppress(psutil.Error):
            if any(str(folder) in argument for argument in process.cmdline()):
                _kill_family(process)


def _kill_family(process: psutil.Process) -> None:
    with suppress(psutil.Error):
        process.suspend()  # or it could start another child, unseen
        for child in process.children():
            _kill_family(child)
        process.kill()


def _sweep() -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):  # a scheduler signals every process of a job
        signal.signal(number, signal.SIG_IGN)
    if os.fork():  # as an orphan, it is spared when the worker's whole family is killed
        return
    in_use = dict(map(json.loads, sys.stdin))
    for folder in filter(in_use.get, in_use):
        kill_those_naming(folder, psutil.process_iter())
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _sweep()

"""A process of low priority that does one job at a time, and never outlives the server."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

from threadpoolctl import threadpool_limits

NICENESS = 10


class JobFailed(Exception):
    pass


class JobProcess:
    """It starts with the first job, and again with the next after it has died."""

    def __init__(self) -> None:
        self._process: BaseProcess | None = None
        self._lock, self._ended = threading.Lock(), False

    def run[T](self, job: Callable[..., T], *arguments: Any) -> T:
        process = self._running()
        try:
            self._pipe.send((job, arguments))
            result = self._pipe.recv()
        except (EOFError, OSError):
            process.join()
            raise JobFailed(f"The worker's process ended with code {process.exitcode}.") from None
        if isinstance(result, JobFailed):
            raise result
        return result

    def end(self) -> None:
        with self._lock:
            self._ended = True
            if self._process:
                self._process.terminate()
                self._process.join(5)
                self._process.kill()

    def _running(self) -> BaseProcess:
        with self._lock:
            if self._ended:
                raise JobFailed("The server is stopping.")
            if not (self._process and self._process.is_alive()):
                context = multiprocessing.get_context("spawn")
                self._pipe, far_end = context.Pipe()
                self._process = context.Process(target=_work, args=[far_end], daemon=True)
                with far_end:
                    self._process.start()
            return self._process


def _work(pipe: Connection) -> None:
    os.nice(NICENESS)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server, which ends this
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    while True:
        try:
            job, arguments = pipe.recv()
        except EOFError:
            return
        try:
            with threadpool_limits(1):  # the other cores are the participants'
                result = job(*arguments)
        except Exception as error:
            result = JobFailed(f"{type(error).__name__}: {error}")
        pipe.send(result)


def _end_with_the_server() -> None:
    if server := multiprocessing.parent_process():
        server.join()
        os.kill(os.getpid(), signal.SIGTERM)  # on which a fit ends its chains too

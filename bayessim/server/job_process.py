"""A process of low priority that does one job at a time, and never outlives the server."""

import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from typing import Any

import psutil
from joblib.externals.loky import ProcessPoolExecutor
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from bayessim.backend.stopping import sweep_after_exit

NICENESS = 10


class JobFailed(Exception):
    pass


class JobProcess:
    """It starts with the first job, and again with the next after it has died."""

    def __init__(self) -> None:
        self._pool, self._lock = _new_pool(), threading.Lock()
        self._ended = False

    def run[T](self, job: Callable[..., T], *arguments: Any) -> T:
        try:
            with self._lock:
                future = self._pool.submit(_on_one_core, job, *arguments)
            return future.result()
        except Exception as error:
            with self._lock:
                if isinstance(error, BrokenExecutor) and not self._ended:
                    self._pool = _new_pool()
                    raise JobFailed("The worker's process died. Is memory short?") from None
            raise JobFailed(f"{type(error).__name__}: {error}") from None

    def end(self) -> None:
        with self._lock:
            self._ended = True
            self._pool.shutdown(kill_workers=True)


def _new_pool() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, initializer=_prepare, initargs=[os.getpid()])


def _prepare(server: int) -> None:
    os.nice(NICENESS)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the server, which ends this
    sweep_after_exit()
    tqdm.set_lock(threading.RLock())  # its own is a semaphore, which a killed process leaks
    threading.Thread(target=_end_with, args=[server], daemon=True).start()


def _on_one_core[T](job: Callable[..., T], *arguments: Any) -> T:
    with threadpool_limits(1):  # the others are the participants'
        return job(*arguments)


def _end_with(server: int) -> None:
    with suppress(psutil.NoSuchProcess):
        psutil.Process(server).wait()
    os.kill(os.getpid(), signal.SIGTERM)  # on which a fit ends its chains too

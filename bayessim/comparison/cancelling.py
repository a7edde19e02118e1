"""Ending a fit that is running in an executor, since cancelling its future does not."""

import os
import sys
from collections.abc import Callable
from concurrent import futures
from dataclasses import dataclass, field
from pathlib import Path

from bayessim.backend.stopping import stopped_when, sweep_after_exit


@dataclass(frozen=True)
class Cancellable[T]:
    """A call whose chains and scratch folders end when it is given up, or when its worker dies.

    A Dask worker knows what is cancelled. A worker on the caller's machine watches `wanted`, a
    folder that the caller keeps for as long as it waits.
    """

    call: Callable[[], T]
    wanted: Path | None
    caller: int = field(default_factory=os.getpid)

    def __call__(self) -> T:
        if os.getpid() != self.caller:
            sweep_after_exit()
        with stopped_when(_cancelled_by_dask() or self._unwanted):
            return self.call()

    def _unwanted(self) -> bool:
        return self.wanted is not None and not self.wanted.exists()


def is_local(executor: futures.Executor) -> bool:
    """Whether its workers are sure to see this machine's temporary folder."""
    return isinstance(executor, futures.ThreadPoolExecutor | futures.ProcessPoolExecutor)


def _cancelled_by_dask() -> Callable[[], bool] | None:
    """A test of this thread's Dask task, if it has one. A client that dies cancels its tasks."""
    if not (distributed := sys.modules.get("distributed")):
        return None
    try:
        worker = distributed.get_worker()
    except ValueError:
        return None
    task = worker.state.tasks[worker.get_current_task()]
    return lambda: task.state == "cancelled" or worker.status.name in ("closing", "closed")

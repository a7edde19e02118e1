"""Living within the system's limit on open files, which counts every connection."""

import os
import resource
import socket
import time
from contextlib import suppress
from typing import Any

WANTED = 10_240  # the most that every Mac grants
AMPLE = 4096  # a browser keeps up to six connections
RESERVED = 16


def raise_the_limit() -> int:
    """As far as the system lets a process do so by itself. Give the limit."""
    limit, most = (n if n > 0 else WANTED for n in resource.getrlimit(resource.RLIMIT_NOFILE))
    if limit < min(most, WANTED):
        with suppress(ValueError, OSError):
            hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, WANTED), hard))
            return min(most, WANTED)
    return limit


class Listener(socket.socket):
    """It lets connections wait in the system's queue, so that each accepted one can open a file."""

    limit = WANTED

    def accept(self) -> tuple[socket.socket, Any]:
        os.close(lowest_free := os.dup(self.fileno()))
        if lowest_free >= self.limit // 2 - RESERVED:
            time.sleep(0.001)  # the loop will ask again at once
            raise BlockingIOError
        return super().accept()

"""A Stan program with its data in memory, in a process of its own.

A crash in its C++ ends only that process, and killing it stops any computation at once.
stan/worker/ holds the other end, and describes the messages.
"""

import math
import struct
import subprocess
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, cast

import numpy as np

from bayessim.backend.crashes import crash_report
from bayessim.errors import SamplingError

Values = Mapping[str, Any]


class _Rejection(SamplingError):
    """Stan could not answer one request, and is ready for the next."""


class Worker:
    """Serves one thread at a time. A *position* is a vector on Stan's unconstrained scale."""

    def __init__(self, executable: Path, data: Values, folder: Path) -> None:
        self._folder = folder
        try:
            with (folder / "stdout.txt").open("ab") as console:
                # The command names the folder, by which an interrupt finds and ends it.
                self._process = subprocess.Popen(
                    [executable, folder],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=console,
                )
        except OSError as error:
            raise SamplingError(crash_report(error, folder)) from None
        self._requests = cast(IO[bytes], self._process.stdin)
        self._replies = cast(IO[bytes], self._process.stdout)
        try:
            self._ask("data", **data)
        except BaseException:
            self.close()
            raise

    def position(self, parameters: Values) -> np.ndarray:
        return self._ask("unconstrain", **parameters)["position"]

    def variables(
        self, position: np.ndarray, derived: bool = True, without: Iterable[str] = ()
    ) -> dict[str, np.ndarray]:
        """The parameters and, with `derived`, the transformed parameters."""
        unwanted = dict.fromkeys(without, 0)
        return self._ask("constrain", position=position, derived=derived, **unwanted)

    def places(self, size: int) -> dict[str, np.ndarray]:
        """Where each parameter's values stand in a position of this size. It holds only for those
        without bounds, of which Stan hands back the numbers that it was given."""
        told = self.variables(np.arange(size) / size, derived=False)
        return {name: np.rint(size * x).astype(int) for name, x in told.items()}

    def log_density(self, position: np.ndarray, jacobian: bool = True) -> tuple[float, np.ndarray]:
        """With its gradient."""
        reply = self._ask("density", position=position, jacobian=jacobian)
        return float(reply["lp"]), reply["gradient"]

    def usable_density(self, position: np.ndarray) -> tuple[float, np.ndarray]:
        """NaN where Stan rejects the position, as in the steps of `leapfrog`."""
        try:
            return self.log_density(position)
        except _Rejection:
            return math.nan, np.full(len(position), math.nan)

    def checked_position(self, parameters: Values) -> np.ndarray:
        position = self.position(parameters)
        value, gradient = self.log_density(position)
        if not np.isfinite(value + gradient.sum()):
            raise SamplingError(f"Stan cannot start from a point whose log density is {value}.")
        return position

    def optimise(
        self, init: Values, iterations: int, jacobian: bool = False
    ) -> dict[str, np.ndarray]:
        """The variables after a climb by L-BFGS, and their log density as "lp"."""
        start = self.checked_position(init)
        top = self._ask("optimise", position=start, iterations=iterations, jacobian=jacobian)
        return self.variables(top["position"]) | {"lp": top["lp"]}

    def leapfrog(
        self,
        position: np.ndarray,
        momentum: np.ndarray,
        stride: np.ndarray,
        steps: int,
        tuning: bool = False,
    ) -> dict[str, np.ndarray]:
        """See `leapfrog` in worker.hpp."""
        return self._ask(
            "leapfrog",
            position=position,
            momentum=momentum,
            stride=stride,
            steps=steps,
            tuning=tuning,
        )

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._replies.close()
        with suppress(OSError):  # a request may be left half written
            self._requests.close()

    def _ask(self, word: str, /, **arrays: Any) -> dict[str, np.ndarray]:
        parts = [_text(word), _counts(len(arrays))]
        for name, value in arrays.items():
            array = np.asarray(value)
            whole = array.dtype.kind in "biu"
            parts += [_text(name), _counts(whole, array.ndim, *array.shape)]
            parts.append(array.astype(np.int32 if whole else float, copy=False).tobytes("F"))
        try:
            self._requests.write(b"".join(parts))
            self._requests.flush()
            error, (size, places) = self._read_text(), _layout(self._read_text())
            values = np.frombuffer(self._read(8 * size))
        except (OSError, EOFError) as ended:
            code = self._process.wait()
            raise SamplingError(crash_report(ended, self._folder, code)) from None
        if error:
            raise _Rejection(f"Stan stopped with an error.\n{error}")
        return {name: values[span].reshape(shape, order="F") for name, span, shape in places}

    def _read(self, size: int) -> bytes:
        content = self._replies.read(size)
        if len(content) < size:
            raise EOFError("Its process ended without an answer.")
        return content

    def _read_text(self) -> str:
        return self._read(*struct.unpack("i", self._read(4))).decode(errors="replace")


@lru_cache(64)
def _layout(text: str) -> tuple[int, list[tuple[str, slice, tuple[int, ...]]]]:
    """The number of values in a reply, and each array's name, place among them and shape."""
    size, places = 0, []
    for name, *lengths in map(str.split, text.splitlines()):
        shape = tuple(map(int, lengths))
        places.append((name, slice(size, size := size + math.prod(shape)), shape))
    return size, places


def _counts(*counts: int) -> bytes:
    return struct.pack(f"{len(counts)}i", *counts)


def _text(text: str) -> bytes:
    return _counts(len(text)) + text.encode()

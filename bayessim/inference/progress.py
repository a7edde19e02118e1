"""One progress bar for a whole fit, in terminals and notebooks."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from tqdm.auto import tqdm

_FORMAT = "{desc}: {percentage:3.0f}%|{bar}| {elapsed} so far, about {remaining} to go"


def is_shown(shown: bool | None) -> bool:
    return sys.stderr.isatty() or "ipykernel" in sys.modules if shown is None else shown


@dataclass(eq=False)
class _Rows:
    """A run of CmdStan, followed by counting the rows that it has written."""

    worth: float
    folder: Path | None = None
    offset: int = 0
    rows: int = -1  # the header is no iteration

    def done(self) -> float:
        with suppress(OSError, StopIteration):  # not begun yet, or already cleared away
            files = self.folder.glob("*.csv") if self.folder else iter(())
            with next(files).open("rb") as file:
                file.seek(self.offset)
                for line in file:
                    if line.endswith(b"\n"):
                        self.offset += len(line)
                        self.rows += not line.startswith(b"#")
        return max(0, self.rows) * self.worth


class Progress:
    """Counts work in gradients. Any thread may `advance` it; the one that made it does the rest.

    `shown=None` means in terminals and notebooks.
    """

    def __init__(self, shown: bool | None = False) -> None:
        self._bar = tqdm(
            total=1, desc="Preparing", disable=not is_shown(shown), smoothing=0, bar_format=_FORMAT
        )
        self._planned = self._done = 0.0
        self._runs: list[_Rows] = []
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if error is None:
            self._done = self._planned = max(1, self._planned)
            self.stage("Done")
        self._bar.close()

    def plan(self, gradients: float) -> None:
        """Adds to the work ahead; or takes from it what a checkpoint has spared."""
        with self._lock:
            self._planned += gradients

    def advance(self, gradients: float) -> None:
        with self._lock:
            self._done += gradients

    def stage(self, text: str) -> None:
        self._bar.set_description_str(text, refresh=False)
        self.tick()

    def note(self, text: str) -> None:
        if not self._bar.disable:
            self._bar.write(text, file=sys.stderr)

    @contextmanager
    def watching(self, row_worth: float, rows: int) -> Iterator[Callable[[Path], None]]:
        """For a run of CmdStan, which tells the function that it is given where it writes."""
        run = _Rows(row_worth)
        self._runs.append(run)
        yield lambda folder: setattr(run, "folder", folder)
        self._runs.remove(run)
        self.advance(row_worth * rows)

    def tick(self) -> None:
        if not self._bar.disable:
            self._bar.total = max(1, self._planned)
            done = self._done + sum(run.done() for run in list(self._runs))
            self._bar.n = min(done, self._bar.total)
            self._bar.refresh()

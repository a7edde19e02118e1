"""One progress bar for all chains, in terminals and notebooks."""

import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tqdm.auto import tqdm


def progress_note(text: str, shown: bool | None) -> None:
    if is_shown(shown):
        print(text, file=sys.stderr)


def is_shown(shown: bool | None) -> bool:
    return sys.stderr.isatty() or "ipykernel" in sys.modules if shown is None else shown


@dataclass
class _Run:
    """A run of CmdStan, followed by counting the rows that it has written."""

    folder: Path
    before: float
    row_worth: float
    offset: int = 0
    rows: int = -1  # the header is no iteration

    def done(self) -> float:
        with suppress(OSError, StopIteration):  # not begun yet, or already cleared away
            path = next(p for p in self.folder.glob("*.csv") if "diagnostic" not in p.name)
            with path.open("rb") as file:
                file.seek(self.offset)
                for line in file:
                    if line.endswith(b"\n"):
                        self.offset += len(line)
                        self.rows += not line.startswith(b"#")
        return self.before + max(0, self.rows) * self.row_worth


class Progress:
    """Counts warm-up iterations and kept draws. `shown=None` means in terminals and notebooks."""

    def __init__(self, total: int, shown: bool | None) -> None:
        self._bar = tqdm(
            total=total, desc="Sampling", unit=" draws", disable=not is_shown(shown), smoothing=0
        )
        self._runs: dict[int, _Run] = {}

    def watcher(self, chain: int, before: float, row_worth: float = 1) -> Callable[[Path], None]:
        return lambda folder: self._runs.update({chain: _Run(folder, before, row_worth)})

    def tick(self) -> None:
        if not self._bar.disable:
            done = int(sum(run.done() for run in list(self._runs.values())))
            self._bar.update(max(0, min(done, self._bar.total) - self._bar.n))

    def close(self, finished: bool) -> None:
        if finished:
            self._bar.update(self._bar.total - self._bar.n)
        self._bar.close()

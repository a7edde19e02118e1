"""How a command talks and ends: results on stdout, all else on stderr, and no tracebacks."""

import io
import os
import signal
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from textwrap import fill
from typing import TYPE_CHECKING, Any

from bayessim.backend.stopping import signals_as_interrupts
from bayessim.errors import BayessimError, BayessimWarning, ConvergenceWarning

if TYPE_CHECKING:
    import pandas as pd

FAILED = 1
NOT_CONVERGED = 3
BY_SIGNAL = 128  # plus the signal's number, as shells report it
BROKEN_PIPE = 141
WIDTH = 96


def tell(text: str) -> None:
    """Progress or a warning: anything that is not the result."""
    print(text, file=sys.stderr, flush=True)


def print_table(table: "pd.DataFrame", notes: Iterable[str] = (), digits: str = ".3g") -> None:
    print(table.to_string(float_format=lambda value: format(value, digits), index_names=False))
    for note in notes:
        print("\n" + fill(note, WIDTH, break_long_words=False, break_on_hyphens=False))


@contextmanager
def own_verdicts() -> Iterator[None]:
    """For a command that prints verdicts as its result, which a warning would only repeat."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        yield


def run_cleanly(command: Callable[[], int | None]) -> int:
    """The command's exit code. Only a fault in bayessim itself gets a traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # labels, in an ASCII locale
    received: list[int] = []
    try:
        with signals_as_interrupts(received), warnings.catch_warnings():
            warnings.simplefilter("default", BayessimWarning)
            warnings.showwarning = _show_warning
            code = command()
            sys.stdout.flush()
    except KeyboardInterrupt:
        tell("\nStopped.")
        return BY_SIGNAL + (received[0] if received else signal.SIGINT)
    except BrokenPipeError:  # `| head` has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE
    except (BayessimError, OSError) as error:
        tell(f"Error: {error}")
        return FAILED
    except MemoryError:
        tell("Error: memory ran out. Use fewer --draws or --dimensions, or a larger machine.")
        return FAILED
    return code or 0


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    tell(f"Warning: {message}")

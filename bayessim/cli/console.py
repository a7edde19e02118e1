"""How a command talks and ends: results on stdout, all else on stderr, and no tracebacks."""

import io
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from textwrap import fill
from typing import TYPE_CHECKING, Any

from bayessim.errors import BayessimError, BayessimWarning, ConvergenceWarning

if TYPE_CHECKING:
    import pandas as pd

FAILED = 1
NOT_CONVERGED = 3
BY_SIGNAL = 128  # plus the signal's number, as shells report it
BROKEN_PIPE = 141
WIDTH = 96


class Terminated(KeyboardInterrupt):
    """A request to end. As an interrupt, it gets all the cleaning up that Ctrl-C gets."""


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
    try:
        with _signals_as_interrupts(), warnings.catch_warnings():
            warnings.simplefilter("default", BayessimWarning)
            warnings.showwarning = _show_warning
            code = command()
            sys.stdout.flush()
    except KeyboardInterrupt as interrupt:
        tell("\nStopped.")
        return BY_SIGNAL + (
            interrupt.args[0] if isinstance(interrupt, Terminated) else signal.SIGINT
        )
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


@contextmanager
def _signals_as_interrupts() -> Iterator[None]:
    def interrupt(number: int, _: object) -> None:
        raise Terminated(number)

    with ExitStack() as restore:
        for name in ("SIGTERM", "SIGHUP"):
            number = getattr(signal, name, None)
            # A signal that is ignored, as under nohup, stays ignored.
            if (
                number
                and signal.getsignal(number) == signal.SIG_DFL
                and threading.current_thread() is threading.main_thread()
            ):
                restore.callback(signal.signal, number, signal.signal(number, interrupt))
        yield

"""The errors and warnings that bayessim raises on purpose."""

import contextlib
import warnings
from pathlib import Path


class BayessimError(Exception):
    """Base of every error that a user can mend; the command line prints it without a traceback."""


class InputError(BayessimError, ValueError):
    """A table, file or argument cannot be used."""


class ToolchainError(BayessimError, RuntimeError):
    """CmdStan or its compiler is missing, or a program did not build."""


class SamplingError(BayessimError, RuntimeError):
    """A chain or an optimisation crashed."""


class BayessimWarning(UserWarning):
    """Something that the user should know before trusting a result."""


class ConvergenceWarning(BayessimWarning):
    """A fit failed its diagnosis."""


def warn(message: str, category: type[BayessimWarning] = BayessimWarning) -> None:
    """Warn at the first line outside the package."""
    # contextlib wraps the decorated methods. Python 3.12 matches only a prefix short of the name.
    inside = (str(Path(__file__).parent), contextlib.__file__.removesuffix(".py"))
    warnings.warn(message, category, stacklevel=2, skip_file_prefixes=inside)

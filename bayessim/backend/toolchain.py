"""Finding CmdStan and the compiler that goes with it."""

import logging
import os
import sys
from pathlib import Path

import cmdstanpy
import platformdirs

from bayessim.errors import ToolchainError

# cmdstanpy narrates each call and gives advice of its own; the verdict does that here.
cmdstanpy.utils.get_logger().setLevel(logging.CRITICAL)


def cache_directory() -> Path:
    """The user's cache, under `XDG_CACHE_HOME` where that is set."""
    base = os.environ.get("XDG_CACHE_HOME")
    return Path(base) / "bayessim" if base else platformdirs.user_cache_path("bayessim")


def find_cmdstan() -> Path:
    """CmdStan's folder: where cmdstanpy looks, or else where conda puts it."""
    try:
        return Path(cmdstanpy.cmdstan_path())
    except ValueError as error:
        beside_python = Path(sys.prefix) / "bin" / "cmdstan"
        if not beside_python.is_dir():
            raise ToolchainError(
                f"CmdStan was not found ({error}). Install it with `conda install -c conda-forge "
                "cmdstan`, or set CMDSTAN to its folder."
            ) from None
        cmdstanpy.set_cmdstan_path(str(beside_python))
        return beside_python

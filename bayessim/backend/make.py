"""One call of CmdStan's make.

cmdstanpy's own call changes the working folder of the whole process, cannot be given another
environment, and leaves the compiler running after an interrupt.
"""

import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from cmdstanpy.utils import EXTENSION

from bayessim.backend.commands import failure_of, is_plain, plain_temporary_folder
from bayessim.backend.stopping import scratch_folder
from bayessim.backend.toolchain import FLAG_VARIABLES, Toolchain
from bayessim.errors import ToolchainError

PROGRAM, HEADER = "program.stan", "externals.hpp"
# None of these changes a result or an ABI. No -march: tuned/simd.hpp says why.
TUNED_FLAGS = "-fopenmp-simd -fno-math-errno -fno-trapping-math -ffp-contract=fast"


def compiled(toolchain: Toolchain, sources: Mapping[str, str]) -> bytes:
    """The executable that PROGRAM builds into. With a HEADER among the sources, it is tuned."""
    environment = toolchain.environment()
    with scratch_folder(plain_temporary_folder()) as folder:
        for file, text in sources.items():
            (folder / file).write_text(text, encoding="utf-8")
        executable = (folder / PROGRAM).with_suffix(EXTENSION)
        options = [
            f"STANCFLAGS+=--filename-in-msg={PROGRAM} --include-paths={folder.as_posix()}",
            # A precompiled header is written inside CmdStan, where builds would share it unlocked.
            "PRECOMPILED_HEADERS=false",
        ]
        if HEADER in sources:
            options += [
                "STANCFLAGS+=--allow-undefined",
                f"USER_HEADER={(folder / HEADER).as_posix()}",
                f"CPPFLAGS_OPTIM={TUNED_FLAGS}",
            ]
        if toolchain.prefix and not is_plain(toolchain.prefix):
            options += _quoting(toolchain.prefix, environment, folder)
        command = [environment.get("MAKE", "make"), "--silent", *options, executable.as_posix()]
        if failure := failure_of(command, folder, toolchain.cmdstan, environment):
            raise ToolchainError(
                f"The Stan program did not build:\n{failure}\n"
                "`bayessim doctor` checks CmdStan and the compiler."
            )
        return executable.read_bytes()


def _quoting(prefix: Path, environment: Mapping[str, str], folder: Path) -> list[str]:
    """conda's packages write their prefix unquoted: in the flags, make/local and gcc's specs."""
    quoted = shlex.quote(str(prefix))
    flags = {
        name: environment.get(name, "").replace(str(prefix), quoted) for name in FLAG_VARIABLES
    }
    flags["LDFLAGS"] += " -pthread"  # make/local's addition, which the command line overrides
    for specs in prefix.glob("lib/gcc/*/*/specs"):
        escaped = re.sub(r"([^\w./-])", r"\\\1", str(prefix))
        (folder / "specs").write_text(specs.read_text().replace(str(prefix), escaped))
        flags["LDFLAGS"] += f" -specs={folder / 'specs'}"
    return [f"TBB_INC={quoted}/include", *(f"{name}={value}" for name, value in flags.items())]

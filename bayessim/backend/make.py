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
WORKER_MAIN = "worker.cpp"
COMMON_HEADERS = "worker.hpp", "lean_model.hpp"
# These come last, to undo a user's -ffast-math, which breaks simd_exp and Stan's checks for NaN.
EXACT_FLAGS = "-fno-fast-math -fno-associative-math -fno-finite-math-only"
# None of these changes a result or an ABI. No -march: tuned/simd.hpp says why.
TUNED_FLAGS = "-fopenmp-simd -fno-math-errno -fno-trapping-math -ffp-contract=fast"


def compiled(toolchain: Toolchain, sources: Mapping[str, str]) -> list[bytes]:
    """CmdStan's executable of PROGRAM, its worker, and the object file that both are linked from.

    With a HEADER among the sources, they are tuned.
    """
    environment = toolchain.environment()
    with scratch_folder(plain_temporary_folder()) as folder:
        for file, text in sources.items():
            (folder / file).write_text(text, encoding="utf-8")
        executable = (folder / PROGRAM).with_suffix(EXTENSION)
        options = [
            f"STANCFLAGS+=--filename-in-msg={PROGRAM}",
            # A precompiled header is written inside CmdStan, where builds would share it unlocked.
            "PRECOMPILED_HEADERS=false",
            "KEEP_OBJECT=true",
            "STAN_TARGETS=",  # or make would read all of Stan's headers to list them, twice
        ]
        flags = EXACT_FLAGS + "".join(
            f" -include {(folder / x).as_posix()}" for x in COMMON_HEADERS
        )
        if HEADER in sources:
            header = (folder / HEADER).as_posix()
            options += ["STANCFLAGS+=--allow-undefined", f"USER_HEADER={header}"]
            flags += f" {TUNED_FLAGS} -include {header}"
        options.append(f"CXXFLAGS_PROGRAM={flags}")
        if toolchain.prefix and not is_plain(toolchain.prefix):
            options += _quoting(toolchain.prefix, environment, folder)
        command = [environment.get("MAKE", "make"), "--silent", *options, executable.as_posix()]
        built = []
        for main in ([], [f"CMDSTAN_MAIN={(folder / WORKER_MAIN).as_posix()}"]):
            if failure := failure_of(command + main, folder, toolchain.cmdstan, environment):
                raise ToolchainError(
                    f"The Stan program did not build:\n{failure}\n"
                    "`bayessim doctor` checks CmdStan and the compiler."
                )
            built.append(executable.read_bytes())
            executable.unlink()
        return [*built, executable.with_suffix(".o").read_bytes()]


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

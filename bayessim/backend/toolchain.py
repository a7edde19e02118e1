"""Finding CmdStan and the compiler that goes with it."""

import json
import logging
import os
import platform
import re
import shlex
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cmdstanpy

from bayessim.backend import install
from bayessim.errors import ToolchainError

OLDEST_CMDSTAN = (2, 37)  # cmdstanpy 2 runs no older one
FLAG_VARIABLES = ("CPPFLAGS", "CXXFLAGS", "LDFLAGS")
CPU_INFO = Path("/proc/cpuinfo")
_ACTIVATE = 'for f in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do . "$f"; done >&2'
_PRINT_VARIABLES = "import json, os; print(json.dumps(dict(os.environ)))"  # a Mac may lack env -0
_quiet_threads: list[int] = []  # one entry for each open `quiet_cmdstanpy`


@dataclass(frozen=True)
class Toolchain:
    """One installation of CmdStan."""

    cmdstan: Path

    @property
    def version(self) -> tuple[int, ...]:
        """Major and minor; empty if the folder is not CmdStan's."""
        found = re.search(r"CMDSTAN_VERSION := (\d+)\.(\d+)", _text(self.cmdstan / "makefile"))
        return tuple(map(int, found.groups())) if found else ()

    @property
    def prefix(self) -> Path | None:
        """The conda environment that holds this CmdStan and its compiler, if there is one."""
        prefix = self.cmdstan.resolve().parent.parent
        return prefix if any(prefix.glob("conda-meta/cmdstan-*.json")) else None

    @property
    def settings(self) -> str:
        return _text(self.cmdstan / "make" / "local")

    @property
    def target(self) -> str:
        """The same on two nodes only if each can run what the other builds."""
        parts = [platform.machine()]
        if self.prefix is None:  # conda's compiler links against libraries of its own
            parts += [*platform.libc_ver(), self.settings]
            parts += [os.environ.get(name, "") for name in ("CXX", *FLAG_VARIABLES)]
        if re.search("=native|-xHost", " ".join([self.settings, *parts])):
            features = re.search(r"^(flags|Features)\b.*", _text(CPU_INFO), re.MULTILINE)
            parts.append(features[0] if features else platform.node())
        return " ".join(parts)

    def environment(self) -> dict[str, str]:
        """The variables that make needs, whether or not a conda environment is activated."""
        given, prefix = dict(os.environ), self.prefix
        if prefix is None:
            return given
        # A cluster's -march would not match the prebuilt main.o, and would corrupt the heap.
        start = {name: value for name, value in given.items() if name not in FLAG_VARIABLES}
        start["PATH"] = os.pathsep.join([str(prefix / "bin"), given.get("PATH", os.defpath)])
        start["CONDA_PREFIX"] = str(prefix)
        printer = [sys.executable, "-ISc", _PRINT_VARIABLES]
        shell = subprocess.run(
            ["/usr/bin/env", "bash", "-c", f"{_ACTIVATE}; {shlex.join(printer)}"],
            env=start,
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        if shell.returncode:
            raise ToolchainError(f"{prefix} could not be activated: {os.fsdecode(shell.stderr)}")
        activated = json.loads(shell.stdout)
        if "CXX" in given and given.get("CONDA_PREFIX") == str(prefix):
            activated["CXX"] = given["CXX"]  # set after activation, so on purpose
        return activated


def find_toolchain() -> Toolchain | None:
    """The user's CmdStan, or else the one in the cache. This installs nothing."""
    if named := os.environ.get("CMDSTAN"):
        toolchain = Toolchain(Path(named).expanduser().absolute())
        if toolchain.version >= OLDEST_CMDSTAN:
            return toolchain
        held = f"CmdStan {version_text(toolchain.version)}" if toolchain.version else "no CmdStan"
        raise ToolchainError(
            f"CMDSTAN is {named}, which holds {held}. Set it to the folder of CmdStan "
            f"{version_text(OLDEST_CMDSTAN)} or later, or unset it to let bayessim find or "
            "install one."
        )
    return next((found for found in _candidates() if found.version >= OLDEST_CMDSTAN), None)


def ready_toolchain() -> Toolchain:
    """The toolchain, installed first if there is none."""
    toolchain = find_toolchain()
    if toolchain is None:
        install.install()
        toolchain = Toolchain(install.cached_prefix() / "bin" / "cmdstan")
    with quiet_cmdstanpy():
        cmdstanpy.set_cmdstan_path(str(toolchain.cmdstan))
    return toolchain


@contextmanager
def quiet_cmdstanpy() -> Iterator[None]:
    """Drops what cmdstanpy logs for this thread's calls: the verdict gives the advice here.

    It nests, and it decorates. Each thread that calls cmdstanpy enters it for itself.
    """
    logging.getLogger("cmdstanpy").addFilter(_is_for_the_user)
    thread = threading.get_ident()
    _quiet_threads.append(thread)
    try:
        yield
    finally:
        _quiet_threads.remove(thread)


def _is_for_the_user(record: logging.LogRecord) -> bool:
    # cmdstanpy starts and ends each chain in a thread of its own, whose caller is unknown.
    if record.funcName == "_run_cmdstan":
        return not _quiet_threads
    return threading.get_ident() not in _quiet_threads


def version_text(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))


def _candidates() -> Iterator[Toolchain]:
    yield Toolchain(Path(sys.prefix) / "bin" / "cmdstan")  # conda's, when it is not activated
    by_cmdstanpy = map(Toolchain, sorted(Path("~/.cmdstan").expanduser().glob("cmdstan-*")))
    yield from reversed(sorted(by_cmdstanpy, key=lambda found: found.version))
    if install.is_installed():
        yield Toolchain(install.cached_prefix() / "bin" / "cmdstan")


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""

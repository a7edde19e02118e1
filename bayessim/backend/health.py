"""What `bayessim doctor` prints: whether this machine can fit a model, and if not, the remedy."""

import os
import platform
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

from bayessim.backend import install, machine
from bayessim.backend.build import COMPILER_MEMORY, Program, fault_of, packaged_programs
from bayessim.backend.disk import CACHE_REMEDY, cache_directory
from bayessim.backend.run import available_cores
from bayessim.backend.toolchain import Toolchain, find_toolchain, version_text
from bayessim.errors import ToolchainError

LEAST_DISK = 100e6
_TOOLS_REMEDY = (
    "Install make and a C++17 compiler (`apt install build-essential`, `xcode-select --install`, "
    "or a cluster's `module load gcc`), or use conda-forge's cmdstan, which brings both."
)
_HEADERS_REMEDY = (
    "On a Mac they come with Apple's SDK: run `xcode-select --install`. Elsewhere, install the "
    "compiler again."
)


@dataclass(frozen=True)
class Finding:
    """One check. If it is not ok, `detail` includes the remedy."""

    name: str
    ok: bool
    detail: str
    needed: bool = True  # by the built-in models


def findings() -> list[Finding]:
    """Check this machine. Nothing is installed, compiled or downloaded."""
    packages = ", ".join(f"{name} {version(name)}" for name in ("bayessim", "cmdstanpy", "arviz"))
    packaged = _packaged()
    compiles = not (packaged and packaged[0].ok)
    first = "first fit" if compiles else "first fit of such a kernel"
    return [
        Finding("Python", True, f"{platform.python_version()} at {sys.executable}; {packages}"),
        *packaged,
        *(replace(x, needed=compiles) for x in (*_toolchain(first), _cache(), _hardware())),
        _folder("Temporary folder", Path(tempfile.gettempdir()), "Set TMPDIR to another folder."),
    ]


def _packaged() -> list[Finding]:
    """The programs that a wheel brought, if it did."""
    if not (programs := packaged_programs()):
        return []
    if fault := next(filter(None, map(fault_of, programs)), None):
        return [Finding("Programs", False, fault)]
    detail = (
        f"All {len(programs)} came compiled, by CmdStan {Program(programs[0], 'tuned').version}. "
        "Only a kernel of your own needs CmdStan, a compiler and the cache."
    )
    return [Finding("Programs", True, detail)]


def _toolchain(first: str) -> list[Finding]:
    try:
        toolchain = find_toolchain()
        if toolchain is None:
            why = install.obstacle()
            outlook = f", and {why}" if why else f". The {first} installs {install.description()}"
            return [Finding("CmdStan", False, f"Not found{outlook}. {install.OWN_INSTALL}")]
        environment = toolchain.environment()
    except ToolchainError as error:
        return [Finding("CmdStan", False, str(error))]
    return [
        Finding("CmdStan", True, f"{version_text(toolchain.version)} at {toolchain.cmdstan}"),
        _with_headers(_compiler(toolchain, environment), environment),
        _tool("make", environment.get("MAKE", "make"), environment),
    ]


def _compiler(toolchain: Toolchain, environment: dict[str, str]) -> str:
    """The one that CmdStan's makefile chooses."""
    named = re.findall(r"^CXX\s*:?=([^#\n]+)", toolchain.settings, re.MULTILINE)
    usual = "clang++" if sys.platform == "darwin" else "g++"
    return named[-1].strip() if named else environment.get("CXX") or usual


def _tool(name: str, command: str, environment: dict[str, str]) -> Finding:
    try:
        answer = subprocess.run(
            [*command.split(), "--version"],
            env=environment,
            capture_output=True,
            errors="replace",
            check=True,
        )
    except (OSError, subprocess.CalledProcessError):
        return Finding(name, False, f"`{command}` does not run. {_TOOLS_REMEDY}")
    return Finding(name, True, answer.stdout.partition("\n")[0])


def _with_headers(compiler: str, environment: dict[str, str]) -> Finding:
    """A compiler can run without the system's headers, as conda's does without Apple's SDK."""
    if not (found := _tool("Compiler", compiler, environment)).ok:
        return found
    reading = subprocess.run(
        [*compiler.split(), "-E", "-x", "c++", "-"],
        input=b"#include <cmath>\n#include <cstdio>\n",
        env=environment,
        capture_output=True,
    )
    lacking = f"`{compiler}` cannot find the system's C++ headers. {_HEADERS_REMEDY}"
    return Finding("Compiler", False, lacking) if reading.returncode else found


def _cache() -> Finding:
    folder = cache_directory()
    if not machine.allows_programs(folder):
        return Finding("Cache", False, f"The disk of {folder} runs no programs. {CACHE_REMEDY}")
    return _folder("Cache", folder, CACHE_REMEDY)


def _folder(name: str, folder: Path, remedy: str) -> Finding:
    existing = machine.nearest_existing(folder)
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        return Finding(name, False, f"{folder} cannot be written. {remedy}")
    free = machine.free_disk(folder)
    detail = f"{folder}, with {machine.size_text(free)} free"
    return Finding(
        name, free >= LEAST_DISK, detail if free >= LEAST_DISK else f"{detail}. {remedy}"
    )


def _hardware() -> Finding:
    cores, memory = available_cores(), machine.free_memory()
    detail = f"{cores} core{'s' * (cores > 1)} and {machine.size_text(memory)} of free memory"
    if memory < COMPILER_MEMORY:
        detail += (
            f". Compiling needs about {machine.size_text(COMPILER_MEMORY)}: close other programs, "
            "or ask the scheduler for more."
        )
    return Finding("Machine", memory >= COMPILER_MEMORY, detail)

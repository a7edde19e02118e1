"""Stan programs: those that came compiled in a wheel, and others compiled once into the cache."""

import hashlib
import os
import re
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from cmdstanpy.utils import EXTENSION

from bayessim.backend import make
from bayessim.backend.disk import CACHE_REMEDY, cache_directory, cache_lock, write_whole
from bayessim.backend.machine import allows_programs, size_text
from bayessim.backend.source import Engine, Source, engine_files
from bayessim.backend.toolchain import Toolchain, ready_toolchain
from bayessim.errors import ToolchainError, warn

PACKAGED = Path(__file__).parents[1] / "programs"  # only `./run wheel` fills it
# Of the largest built-in program; docs/install.md has the measurement.
COMPILER_TIME, COMPILER_MEMORY = "three minutes", 3.3e9
_INCLUDE = re.compile(r'#include "(\w+\.hpp)"')
_NEEDS = re.compile(r"\(needs (\w+\.hpp)\)")  # in a Stan comment: C++ that few programs use
# Why each tuned build failed, so that a grid of fits tries it once. The next process tries again.
_failures: dict[Path, str] = {}


@dataclass(frozen=True)
class Program:
    """A compiled Stan program."""

    executable: Path
    engine: Engine

    @property
    def worker(self) -> Path:
        """The same program, which keeps its data in memory and answers requests."""
        return _worker_of(self.executable)

    @property
    def version(self) -> str:
        """Of the CmdStan that compiled it, which need not be one on this machine."""
        said = subprocess.run([self.executable, "info"], capture_output=True, errors="replace")
        return ".".join(re.findall(r"stan_version_m\w+ = (\d+)", said.stdout)) or "?"


def build(source: Source, engine: Engine = "tuned") -> Program:
    """The program, compiled if neither the package nor the cache holds it.

    A tuned build that fails gives way, with a warning, to the Stan-language one.
    """
    packaged = PACKAGED / packaged_name(source, engine)
    if packaged.exists():
        if not (fault := fault_of(packaged)):
            return Program(packaged, engine)
        warn(f"bayessim compiles its program, as its own copy cannot be used. {fault}")
    sources, toolchain = _sources(source, engine), ready_toolchain()
    executable = _entry(toolchain, sources)
    failure = _failures.get(executable)
    if failure is None:
        try:
            _provide(executable, toolchain, sources, lambda: not fault_of(executable))
            return Program(executable, engine)
        except ToolchainError as error:
            if engine == "stan":
                raise
            failure = str(error)
    program = build(source, "stan")
    _failures[executable] = failure
    warn(
        "The tuned C++ did not build, so the Stan-language program runs instead. It is the "
        f"same model, several times slower. Pass engine='stan' to skip the attempt.\n{failure}"
    )
    return program


def packaged_name(source: Source, engine: Engine) -> str:
    """A wheel's program is found by its sources alone, and so can never be out of date."""
    return _key(sorted(_sources(source, engine).items()))


def packaged_programs() -> list[Path]:
    return sorted({PACKAGED / file.stem.removesuffix("-worker") for file in PACKAGED.glob("*")})


def object_file(source: Source, engine: Engine) -> Path:
    """The compiled program before linking, from which a wheel's executables are made."""
    sources, toolchain = _sources(source, engine), ready_toolchain()
    executable = _entry(toolchain, sources)
    _provide(executable, toolchain, sources, lambda: _is_whole(_object_of(executable)))
    return _object_of(executable)


def store(executable: Path, program: bytes, worker: bytes) -> None:
    for file, content in ((executable, program), (_worker_of(executable), worker)):
        _write_checked(file, content)
        file.chmod(file.stat().st_mode | 0o111)


def fault_of(executable: Path) -> str | None:
    """Why a program or its worker cannot be used, with the remedy for one that a wheel brought."""
    worker = _worker_of(executable)
    if not (_is_whole(executable) and _is_whole(worker)):
        return f"{executable} is damaged. Install bayessim again."
    if not os.access(worker, os.X_OK) or not os.access(executable, os.X_OK):
        return f"{executable} may not be run. Install bayessim on a disk that runs programs."
    failure = _failure_to_start(executable)
    return failure and f"{executable} does not start: {failure}"


def _key(identity: object) -> str:
    return hashlib.sha256(repr(identity).encode()).hexdigest()[:20]


def _sources(source: Source, engine: Engine) -> dict[str, str]:
    """Every file that one build reads, by its name in a flat folder."""
    paths, sources = engine_files(engine), {make.PROGRAM: source.text(engine)}
    wanted = [*make.COMMON_HEADERS, make.WORKER_MAIN] + [make.HEADER] * (engine == "tuned")
    for file in wanted:
        sources[file] = paths[file].read_text(encoding="utf-8")
        if file == make.HEADER:
            further = _NEEDS.findall(sources[make.PROGRAM])
            sources[file] += "".join(f'#include "{header}"\n' for header in further)
        wanted += [found for found in _INCLUDE.findall(sources[file]) if found not in wanted]
    return sources


def _entry(toolchain: Toolchain, sources: dict[str, str]) -> Path:
    flags = make.EXACT_FLAGS, make.TUNED_FLAGS
    identity = (sorted(sources.items()), flags, str(toolchain.cmdstan), toolchain.target)
    return cache_directory() / "programs" / (_key((identity, toolchain.version)) + EXTENSION)


def _provide(
    executable: Path, toolchain: Toolchain, sources: dict[str, str], is_there: Callable[[], bool]
) -> None:
    if is_there():
        return
    with cache_lock(executable, "compiling the same Stan program"):
        if is_there():
            return
        if not allows_programs(executable.parent):
            raise ToolchainError(
                f"The disk of {executable.parent} runs no programs. {CACHE_REMEDY}"
            )
        print(
            f"Compiling a Stan program. This happens once, and can take {COMPILER_TIME} and "
            f"{size_text(COMPILER_MEMORY)} of memory.",
            file=sys.stderr,
            flush=True,
        )
        program, worker, unlinked = make.compiled(toolchain, sources)
        _write_checked(_object_of(executable), unlinked)
        store(executable, program, worker)
        if failure := _failure_to_start(executable):
            raise ToolchainError(f"{executable} was built, but does not start: {failure}")


def _worker_of(executable: Path) -> Path:
    return executable.with_stem(f"{executable.stem}-worker")


def _object_of(executable: Path) -> Path:
    return executable.with_name(f"{executable.stem}-object.o")


def _write_checked(file: Path, content: bytes) -> None:
    write_whole(file, content)
    write_whole(_checksum_file(file), _checksum(content))


def _is_whole(executable: Path) -> bool:
    try:
        return _checksum_file(executable).read_bytes() == _checksum(executable.read_bytes())
    except OSError:
        return False


def _failure_to_start(executable: Path) -> str | None:
    """A whole program can still have lost a library, as when its conda environment is updated."""
    try:
        probe = subprocess.run([executable, "info"], capture_output=True, errors="replace")
    except OSError as error:
        return error.strerror
    return (probe.stderr.strip() or f"code {probe.returncode}") if probe.returncode else None


def _checksum_file(executable: Path) -> Path:
    return executable.with_suffix(".sha256")


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()

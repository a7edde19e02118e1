"""Compiling Stan programs, once, into the user's cache."""

import hashlib
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from cmdstanpy.utils import EXTENSION

from bayessim.backend import make
from bayessim.backend.disk import CACHE_REMEDY, cache_directory, cache_lock, write_whole
from bayessim.backend.machine import allows_programs
from bayessim.backend.source import Engine, Source, engine_files
from bayessim.backend.toolchain import Toolchain, ready_toolchain
from bayessim.errors import ToolchainError, warn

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


def build(source: Source, engine: Engine = "tuned") -> Program:
    """The program, compiled if the cache lacks it.

    A tuned build that fails gives way, with a warning, to the Stan-language one.
    """
    sources, toolchain = _sources(source, engine), ready_toolchain()
    executable = _entry(toolchain, sources)
    failure = _failures.get(executable)
    if failure is None:
        try:
            _provide(executable, toolchain, sources)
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
    key = hashlib.sha256(repr((identity, toolchain.version)).encode()).hexdigest()[:20]
    return cache_directory() / "programs" / (key + EXTENSION)


def _provide(executable: Path, toolchain: Toolchain, sources: dict[str, str]) -> None:
    if _is_sound(executable):
        return
    with cache_lock(executable, "compiling the same Stan program"):
        if _is_sound(executable):
            return
        if not allows_programs(executable.parent):
            raise ToolchainError(
                f"The disk of {executable.parent} runs no programs. {CACHE_REMEDY}"
            )
        print(
            "Compiling a Stan program. This happens once and takes a minute or two.",
            file=sys.stderr,
            flush=True,
        )
        files = executable, _worker_of(executable)
        for file, content in zip(files, make.compiled(toolchain, sources), strict=True):
            write_whole(file, content)
            file.chmod(file.stat().st_mode | 0o111)
            write_whole(_checksum_file(file), _checksum(content))
        if failure := _failure_to_start(executable):
            raise ToolchainError(f"{executable} was built, but does not start: {failure}")


def _worker_of(executable: Path) -> Path:
    return executable.with_stem(f"{executable.stem}-worker")


def _is_sound(executable: Path) -> bool:
    worker = _worker_of(executable)
    whole = _is_whole(executable) and _is_whole(worker) and os.access(worker, os.X_OK)
    return whole and _failure_to_start(executable) is None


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

"""Compiling Stan programs, once, into the user's cache."""

import hashlib
import platform
import re
import shutil
import sys
import tempfile
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import cmdstanpy
from filelock import FileLock

from bayessim.backend.toolchain import cache_directory, find_cmdstan
from bayessim.errors import BayessimWarning, InputError, ToolchainError

Engine = Literal["tuned", "stan"]

_PACKAGE = Path(__file__).parents[1]
# A wheel holds stan/ inside the package; a checkout holds it beside the package.
STAN_DIRECTORY = _PACKAGE / "stan" if (_PACKAGE / "stan").is_dir() else _PACKAGE.parent / "stan"

# None of these changes a result or an ABI. No -march: tuned/simd.hpp says why.
TUNED_FLAGS = "-fopenmp-simd -fno-math-errno -fno-trapping-math -ffp-contract=fast"
_INCLUDE = re.compile(r'#include\s+["<]?(\w+\.(?:stan|hpp))')


@dataclass(frozen=True)
class Program:
    """A compiled Stan program."""

    executable: Path
    engine: Engine


def build(name: str, engine: Engine = "tuned", custom_kernel: str | None = None) -> Program:
    """The program `stan/<name>.stan`, compiled if the cache lacks it.

    A tuned build that fails gives way, with a warning, to the Stan-language one.
    """
    if engine not in ("tuned", "stan"):
        raise InputError(f"engine={engine!r} is unknown. Use 'tuned' or 'stan'.")
    try:
        return Program(_cached_executable(_sources(name, engine, custom_kernel)), engine)
    except ToolchainError as error:
        if engine == "stan":
            raise
        program = build(name, "stan", custom_kernel)
        warnings.warn(
            "The tuned C++ did not build, so the Stan-language program runs instead. It is the "
            f"same model, several times slower. Pass engine='stan' to skip the attempt.\n{error}",
            BayessimWarning,
            stacklevel=2,
        )
        return program


def _sources(name: str, engine: Engine, custom_kernel: str | None) -> dict[str, str]:
    """Every file that one build includes, by its name in a flat folder."""
    folders = ["functions", "tuned" if engine == "tuned" else "reference"]
    paths = {path.name: path for folder in folders for path in (STAN_DIRECTORY / folder).iterdir()}
    paths["program.stan"] = STAN_DIRECTORY / f"{name}.stan"
    sources = {}
    wanted = ["program.stan", *(["externals.hpp"] if engine == "tuned" else [])]
    for file in wanted:
        sources[file] = paths[file].read_text(encoding="utf-8")
        wanted += [found for found in _INCLUDE.findall(sources[file]) if found not in wanted]
    if custom_kernel is not None:
        sources["custom_kernel.stan"] = custom_kernel
    return sources


def _cached_executable(sources: dict[str, str]) -> Path:
    identity = (sorted(sources.items()), TUNED_FLAGS, str(find_cmdstan()), platform.machine())
    key = hashlib.sha256(repr((identity, cmdstanpy.cmdstan_version())).encode()).hexdigest()[:20]
    folder = cache_directory() / "programs"
    executable = folder / (key + cmdstanpy.utils.EXTENSION)
    if not executable.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / f"{key}.lock"):
            if not executable.exists():
                _compile(sources, executable)
    return executable


def _compile(sources: dict[str, str], executable: Path) -> None:
    print("Compiling a Stan program. This happens once and takes a minute or two.", file=sys.stderr)
    with tempfile.TemporaryDirectory(prefix="bayessim-build-") as name:
        folder = Path(name)
        for file, text in sources.items():
            (folder / file).write_text(text, encoding="utf-8")
        tuned = "externals.hpp" in sources
        try:
            built = cmdstanpy.compile_stan_file(
                folder / "program.stan",
                cpp_options={"CPPFLAGS_OPTIM": TUNED_FLAGS} if tuned else None,
                user_header=folder / "externals.hpp" if tuned else None,
            )
        except (ValueError, RuntimeError) as error:
            raise ToolchainError(f"The Stan program did not build:\n{str(error)[-3000:]}") from None
        # Only a whole program ever has the final name.
        partial = executable.with_suffix(".partial")
        shutil.move(built, partial)
        partial.replace(executable)

"""Linking a compiled program so that it needs nothing of a machine but its C library."""

import re
import subprocess
from pathlib import Path

from bayessim.backend import make, source
from bayessim.backend.toolchain import Toolchain


class Linker:
    """Works in `folder`, with conda-forge's compiler, which links against an old glibc."""

    def __init__(self, toolchain: Toolchain, prefix: Path, folder: Path) -> None:
        self._environment, self._folder = toolchain.environment(), folder
        self._mains = (
            toolchain.cmdstan / "src" / "cmdstan" / "main.o",
            source.engine_files("stan")[make.WORKER_MAIN],
        )
        # conda's compiler would write the path of its own libraries into every executable.
        [specs] = prefix.glob("lib/gcc/*/*/specs")
        pathless = re.sub(r"%\{!static:-rpath .*?\}", "", specs.read_text())
        (folder / "pathless.specs").write_text(pathless)
        stand_in = Path(__file__).with_name("without_tbb.cpp")
        self._run("-std=c++17", "-O2", "-fPIC", "-isystem", prefix / "include", "-c", stand_in)

    def linked(self, object_file: Path) -> list[bytes]:
        """CmdStan's executable and the worker."""
        flags = "-specs=pathless.specs -static-libstdc++ -static-libgcc -pthread -s -o program"
        flags += " -Wl,--gc-sections,-z,relro,-z,now"
        found = []
        for main in self._mains:
            self._run(object_file, main, "without_tbb.o", *flags.split())
            found.append((self._folder / "program").read_bytes())
        return found

    def _run(self, *arguments: str | Path) -> None:
        command = [self._environment["CXX"], *arguments]
        subprocess.run(command, cwd=self._folder, env=self._environment, check=True)

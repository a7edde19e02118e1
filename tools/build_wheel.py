"""`./run wheel FOLDER`: build a wheel that holds every built-in program, compiled."""

import argparse
import json
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from bayessim.backend import build
from bayessim.backend.toolchain import Toolchain, ready_toolchain
from bayessim.errors import BayessimError, ToolchainError
from tools.built_in import ENGINES, programs
from tools.linking import Linker

CHECKOUT = Path(__file__).parents[1]
NEWEST_GLIBC = (2, 28)  # that of RHEL 8, and of NumPy's wheels
LICENCES = (
    "MIT AND BSD-3-Clause AND MPL-2.0 AND Apache-2.0 AND BSL-1.0 "
    "AND GPL-3.0-or-later WITH GCC-exception-3.1"
)
_MATH = "bin/cmdstan/stan/lib/stan_math"
LICENCE_FILES = {  # in the conda environment
    "CmdStan": "bin/cmdstan/LICENSE",
    "Stan": "bin/cmdstan/stan/LICENSE.md",
    "Stan-Math": f"{_MATH}/LICENSE.md",
    "Eigen-MPL": f"{_MATH}/lib/eigen_*/COPYING.MPL2",
    "Eigen-BSD": f"{_MATH}/lib/eigen_*/COPYING.BSD",
    "Boost": f"{_MATH}/lib/boost_*/LICENSE_1_0.txt",
    "Apache": f"{_MATH}/licenses/tbb-license.txt",
    "GCC-exception": "share/licenses/gcc/RUNTIME.LIBRARY.EXCEPTION",
}


def build_wheel(folder: Path) -> Path:
    toolchain = ready_toolchain()
    if (sys.platform, platform.machine()) != ("linux", "x86_64") or not toolchain.prefix:
        raise ToolchainError("A wheel is built on x86-64 Linux, with conda-forge's CmdStan.")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        _tool("hatchling", "build", "--target", "wheel", "--directory", scratch / "pure")
        _tool("wheel", "unpack", "--dest", scratch / "open", *scratch.glob("pure/*.whl"))
        [content] = scratch.glob("open/*")
        [info] = content.glob("*.dist-info")
        _add_programs(content / "bayessim" / build.PACKAGED.name, toolchain, scratch)
        _add_licences(info, toolchain.prefix)
        _replace(info / "WHEEL", "Root-Is-Purelib: true", "Root-Is-Purelib: false")
        _replace(info / "WHEEL", "py3-none-any", "py3-none-linux_x86_64")
        _tool("wheel", "pack", "--dest-dir", scratch, content)
        [untagged] = scratch.glob("*.whl")
        tagged = _tool("wheel", "tags", "--platform-tag", _audited_tag(untagged), untagged)
        return Path(shutil.copy(scratch / tagged, folder))


def _add_programs(folder: Path, toolchain: Toolchain, scratch: Path) -> None:
    assert toolchain.prefix
    linker = Linker(toolchain, toolchain.prefix, scratch)
    folder.mkdir()
    for name, source in programs().items():
        for engine in ENGINES:
            print(f"{name}, engine={engine!r}", file=sys.stderr, flush=True)
            executable = folder / build.packaged_name(source, engine)
            build.store(executable, *linker.linked(build.object_file(source, engine)))
            if fault := build.fault_of(executable):
                raise ToolchainError(fault)


def _add_licences(info: Path, prefix: Path) -> None:
    files = {"NOTICE": Path(__file__).with_name("NOTICE")}
    for name, pattern in LICENCE_FILES.items():
        [files[f"LICENSE-{name}"]] = prefix.glob(pattern)
    for name, file in files.items():
        shutil.copyfile(file, info / "licenses" / name)
    stated = "".join(f"\nLicense-File: {name}" for name in files)
    _replace(
        info / "METADATA", "License-Expression: MIT", f"License-Expression: {LICENCES}{stated}"
    )


def _audited_tag(wheel: Path) -> str:
    """The oldest Linux on which auditwheel finds that the executables run."""
    tag = json.loads(_tool("auditwheel", "show", "--json", wheel))["overall_tag"]
    family, *glibc = tag.removesuffix("_x86_64").split("_")
    if family != "manylinux" or tuple(map(int, glibc)) > NEWEST_GLIBC:
        raise ToolchainError(
            f"The programs would run only on {tag}. Build with conda-forge's sysroot_linux-64 of "
            f"version {'.'.join(map(str, NEWEST_GLIBC))} or older."
        )
    return tag


def _replace(file: Path, old: str, new: str) -> None:
    before, found, after = file.read_text(encoding="utf-8").partition(old)
    if not found:
        raise ToolchainError(f"The wheel's {file.name} lacks {old!r}.")
    file.write_text(before + new + after, encoding="utf-8")


def _tool(module: str, *arguments: str | Path) -> str:
    command = [sys.executable, "-m", module, *arguments]
    return subprocess.check_output(command, cwd=CHECKOUT, text=True).strip()


if __name__ == "__main__":
    parser = argparse.ArgumentParser("./run wheel", description=__doc__.partition(": ")[2])
    parser.add_argument("folder", metavar="FOLDER", type=Path, help="where to put it")
    try:
        print(build_wheel(parser.parse_args().folder))
    except (BayessimError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"Error: {error}")

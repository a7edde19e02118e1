"""Installing CmdStan and a compiler into the user's cache, for those who have neither."""

import os
import platform
import shutil
import sys
from pathlib import Path

from bayessim.backend.commands import failure_of
from bayessim.backend.disk import CACHE_REMEDY, cache_directory, cache_lock
from bayessim.backend.machine import free_disk, size_text
from bayessim.errors import ToolchainError

CMDSTAN_VERSION = "2.39"
DOWNLOAD_BYTES, DISK_BYTES = 210e6, 950e6
OWN_INSTALL = (
    "To install it yourself, run one of these where the network can be reached:\n"
    f"    conda install -c conda-forge cmdstan={CMDSTAN_VERSION}    (brings a compiler)\n"
    f"    install_cmdstan --version {CMDSTAN_VERSION}.0    (needs make and a C++17 compiler)\n"
    "If CmdStan is already somewhere, set CMDSTAN to its folder."
)
_SCRIPT = Path(__file__).with_name("conda_packages.py")
_COMPLETE = "bayessim-complete"  # written last: a prefix cannot be renamed into place


def cached_prefix() -> Path:
    return cache_directory() / f"cmdstan-{CMDSTAN_VERSION}-{sys.platform}-{platform.machine()}"


def is_installed() -> bool:
    return all((cached_prefix() / name).exists() for name in (_COMPLETE, "bin/cmdstan/makefile"))


def obstacle() -> str | None:
    """Why bayessim may not install CmdStan here, if it may not."""
    if os.environ.get("BAYESSIM_NO_INSTALL", "").lower() not in ("", "0", "false", "no"):
        return "BAYESSIM_NO_INSTALL forbids installing it"
    return "bayessim cannot install it on Windows, except in WSL" if os.name == "nt" else None


def description() -> str:
    return (
        f"CmdStan {CMDSTAN_VERSION} and a C++ compiler from conda-forge into {cached_prefix()} "
        f"(about {size_text(DOWNLOAD_BYTES)} to download, {size_text(DISK_BYTES)} on disk)"
    )


def install() -> None:
    if why := obstacle():
        raise ToolchainError(f"CmdStan was not found, and {why}. {OWN_INSTALL}")
    prefix = cached_prefix()
    with cache_lock(prefix, "installing CmdStan"):
        if is_installed():
            return
        # Beside the prefix, so that its files are links and take no more room.
        downloads = prefix.with_name(f"{prefix.name}.downloads")
        try:
            _remove(prefix, downloads)  # what a killed attempt left
            _fetch(prefix, downloads)
            (prefix / _COMPLETE).touch()
        finally:
            _remove(downloads, *([] if is_installed() else [prefix]))


def _fetch(prefix: Path, downloads: Path) -> None:
    if (free := free_disk(prefix)) < DISK_BYTES + DOWNLOAD_BYTES:
        raise ToolchainError(
            f"No room to install {description()}: {size_text(free)} is free. {CACHE_REMEDY}"
        )
    print(
        f"No CmdStan was found. Installing {description()}. This happens once; "
        "BAYESSIM_NO_INSTALL=1 forbids it.",
        file=sys.stderr,
        flush=True,
    )
    downloads.mkdir()
    channel = os.environ.get("BAYESSIM_CONDA_CHANNEL") or "conda-forge"
    arguments = [str(prefix), str(downloads), channel, f"cmdstan={CMDSTAN_VERSION}"]
    command = [sys.executable, "-P", str(_SCRIPT), *arguments]
    if failure := failure_of(command, downloads, downloads, os.environ):
        raise ToolchainError(
            f"CmdStan could not be installed; this machine may be offline.\n{failure}\n"
            "Run `bayessim demo` once where the network can be reached and this cache is shared, "
            "such as a cluster's login node, or set BAYESSIM_CONDA_CHANNEL to a mirror of "
            f"conda-forge. {OWN_INSTALL}"
        )


def _remove(*folders: Path) -> None:
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)

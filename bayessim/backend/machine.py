"""How much room this process has, which on a cluster is less than the node has."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

OWN_GROUPS, GROUP_ROOT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def free_memory() -> int:
    """Bytes that this process can still take, within its job's or container's limit."""
    held = psutil.Process().memory_info().rss
    # A group's own count of use includes cached files, which give way on demand.
    within_limits = [max(0, limit - held) for limit in _group_limits()]
    return min([psutil.virtual_memory().available, *within_limits])


def _group_limits() -> Iterator[int]:
    """The limits of this process's control group and of all above it: Slurm sets them midway."""
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else []:
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        file = "memory.limit_in_bytes" if controllers else "memory.max"  # version 1, or 2
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            with suppress(OSError, ValueError):  # not mounted here, or "max"
                yield int((GROUP_ROOT / controllers / folder / file).read_text())


def nearest_existing(path: Path) -> Path:
    return next(place for place in (path, *path.parents) if place.exists())


def free_disk(folder: Path) -> int:
    """Bytes free where `folder` is, or would be."""
    return shutil.disk_usage(nearest_existing(folder)).free


def allows_programs(folder: Path) -> bool:
    """False on a disk mounted with `noexec`, as some clusters' home folders are."""
    return sys.platform != "linux" or not os.statvfs(nearest_existing(folder)).f_flag & os.ST_NOEXEC


def size_text(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.0f} MB"

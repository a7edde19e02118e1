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
    """Bytes that this process can still take, within its own, job's or container's limit."""
    held = psutil.Process().memory_info()
    # A group's own count of use includes cached files, which give way on demand.
    room = [limit - held.rss for limit in _group_limits()]
    if sys.platform == "linux":  # macOS does not enforce these
        for kind, counted in ((psutil.RLIMIT_AS, "vms"), (psutil.RLIMIT_DATA, "data")):
            limit, _ = psutil.Process().rlimit(kind)  # `ulimit -v` and `ulimit -d`
            if limit != psutil.RLIM_INFINITY:
                room.append(limit - getattr(held, counted))
    return max(0, min([psutil.virtual_memory().available, *room]))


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

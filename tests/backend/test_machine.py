import subprocess
import sys
from types import SimpleNamespace

import pytest

from bayessim.backend import machine

NODE, HELD = 500 * 10**9, 10**9


@pytest.mark.parametrize(
    ("membership", "files", "free"),
    [
        (None, {}, NODE),
        ("0::/", {"memory.max": "max"}, NODE),
        ("0::/", {"memory.max": 4 * 10**9}, 3 * 10**9),
        ("0::/job/step", {"job/memory.max": 8 * 10**9, "job/step/memory.max": "max"}, 7 * 10**9),
        ("0::/job", {"other/memory.max": 8 * 10**9}, NODE),
        (
            "5:cpu:/other\n4:memory:/job\n0::/",
            {
                "memory/job/memory.limit_in_bytes": 2 * 10**9,
                "memory/other/memory.limit_in_bytes": 1,
                "memory/memory.limit_in_bytes": 2**63 - 4096,
            },
            10**9,
        ),
    ],
    ids=["not Linux", "no limit", "container", "Slurm", "another's limit", "version 1"],
)
def test_free_memory_heeds_the_jobs_limit(tmp_path, monkeypatch, membership, files, free):
    if membership:
        (tmp_path / "own").write_text(membership + "\n")
    for name, limit in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{limit}\n")
    monkeypatch.setattr(machine, "OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(machine, "GROUP_ROOT", tmp_path)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=NODE))
    monkeypatch.setattr("psutil.Process.memory_info", lambda self: SimpleNamespace(rss=HELD))
    assert machine.free_memory() == free


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these limits")
@pytest.mark.parametrize("flag", ["-v", "-d"])
def test_free_memory_is_what_ulimit_lets_a_process_take(flag):
    code = """
import mmap
from bayessim.backend.machine import free_memory
free = free_memory()
for size in (free - 10**7, free + 10**7):
    try:
        mmap.mmap(-1, size, mmap.MAP_PRIVATE).close()
        print("fits")
    except OSError:
        print("refused")
"""
    command = ["bash", "-c", f'ulimit {flag} 300000; exec "$@"', "-", sys.executable, "-c", code]
    assert subprocess.check_output(command, text=True).split() == ["fits", "refused"]

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

from bayessim.backend.stopping import scratch_folder, stopped_when
from tests.backend.stand_ins import commands_naming, wait_until

KILLED_WORKER = """
import os, subprocess
from bayessim.backend.stopping import scratch_folder, sweep_after_exit
sweep_after_exit()
with scratch_folder() as finished:
    pass
finished.mkdir()  # somebody else's by now
print(finished.name, flush=True)
with scratch_folder() as folder:
    subprocess.Popen(["sh", "-c", "sleep 600; :", folder], stdout=subprocess.DEVNULL)
    os.kill(os.getpid(), 9)
"""


def test_a_killed_worker_leaves_nothing_of_its_own(tmp_path):
    worker = subprocess.run(
        [sys.executable, "-c", KILLED_WORKER],
        env=os.environ | {"TMPDIR": str(tmp_path)},
        stdout=subprocess.PIPE,
        text=True,
    )
    assert worker.returncode == -9
    wait_until(lambda: os.listdir(tmp_path) == worker.stdout.split(), 30)  # noqa: PTH208
    assert not commands_naming(tmp_path)


def test_stopping_one_thread_spares_the_others(tmp_path):
    stop = threading.Event()

    def work():
        with stopped_when(stop.is_set), scratch_folder(tmp_path) as folder:
            with subprocess.Popen(["sh", "-c", "sleep 60; :", folder]) as chain:
                stop.set()
            return chain.returncode

    with scratch_folder(tmp_path) as other, ThreadPoolExecutor(1) as pool:
        assert pool.submit(work).result() == -9
        assert list(tmp_path.iterdir()) == [other]

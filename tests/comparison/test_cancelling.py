"""An interrupted grid leaves no chain and no folder, whatever executor runs it."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.backend.stand_ins import commands_naming, wait_until

# Its model's one chain never ends, and names its folder as real chains do.
ENDLESS_GRID = """
import subprocess, sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
import bayessim as bs
from bayessim.backend.stopping import scratch_folder

class Endless(bs.Model):
    def fit(self, trials, *, seed, cores, progress=None, chains=1):
        with scratch_folder() as folder:
            subprocess.run(["sh", "-c", "sleep 600; :", f"{folder}/chain"], check=True)

def dask():
    from distributed import Client
    return Client(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        local_directory=sys.argv[2],
    )

if __name__ == "__main__":
    pools = {"threads": ThreadPoolExecutor, "processes": ProcessPoolExecutor}
    name = sys.argv[1]
    executor = dask() if name == "dask" else pools[name](2) if name in pools else None
    models = {str(d): Endless(dimensions=d) for d in (1, 2)}
    try:
        bs.fit_models(models, bs.read_trials(sys.argv[3]), executor=executor, cores=2, chains=1)
    except KeyboardInterrupt:
        print("interrupted", flush=True)
        sys.stdin.read()
"""
ONLY_THE_CALLER, EVERY_PROCESS = os.kill, os.killpg


@pytest.mark.parametrize(
    ("executor", "send"),
    [
        ("dask", ONLY_THE_CALLER),
        ("threads", ONLY_THE_CALLER),
        pytest.param("dask", EVERY_PROCESS, marks=pytest.mark.slow),
        pytest.param("processes", ONLY_THE_CALLER, marks=pytest.mark.slow),
        pytest.param("own", ONLY_THE_CALLER, marks=pytest.mark.slow),
        pytest.param("own", EVERY_PROCESS, marks=pytest.mark.slow),
    ],
)
def test_an_interrupt_ends_the_workers_chains(tmp_path, executor, send):
    (scratch := tmp_path / "scratch").mkdir()
    (tmp_path / "grid.py").write_text(ENDLESS_GRID)
    (tmp_path / "trials.csv").write_text("query,ref1,ref2\na,b,c\nb,c,a\n")
    with subprocess.Popen(
        [sys.executable, tmp_path / "grid.py", executor, tmp_path / "d", tmp_path / "trials.csv"],
        env=os.environ | {"TMPDIR": str(scratch)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as caller:
        try:
            wait_until(lambda: caller.poll() is not None or len(commands_naming(scratch)) == 2)
            send(caller.pid, signal.SIGINT)
            assert caller.stdout.readline() == "interrupted\n"
            wait_until(lambda: not (commands_naming(scratch) or [*scratch.glob("bayessim*")]), 30)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(caller.pid, signal.SIGKILL)

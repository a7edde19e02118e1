"""Commands that really sample, and real processes."""

import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import bayessim as bs

SHORT = "--seed 1 --chains 1 --warmup 50 --draws 30 --thin 1 --max-tree-depth 5 --cores 1"


def start(line, **options):
    command = [sys.executable, "-m", "bayessim", *line.split()]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)


def test_fit_gives_the_draws_that_python_gives(bayessim):
    assert bayessim(f"fit judgments.csv --dimensions 2 {SHORT}").code == 0
    short = {"warmup": 50, "draws": 30, "thin": 1, "max_tree_depth": 5, "check": False}
    fit = bs.Model(dimensions=2).fit("judgments.csv", seed=1, chains=1, **short)
    assert bs.load("judgments-fit.nc").posterior.equals(fit.posterior)


def test_compare_fits_the_three_kernels_and_resumes(bayessim):
    first = bayessim(f"compare judgments.csv --dimensions 2 --parameter tau=1 {SHORT}")
    names = {line.split()[0] for line in first.out.splitlines()[1:4]}
    assert first.code == 0 and names == {"exponential", "student_t", "heavy_tailed"}
    assert bs.load("judgments-fits/heavy_tailed.nc").model.kernel == bs.HeavyTailed(tau=1)
    kept = {path: path.stat().st_mtime_ns for path in Path("judgments-fits/kept").iterdir()}
    again = bayessim(f"compare judgments.csv --dimensions 2 --parameter tau=1 {SHORT}")
    assert again.out == first.out
    assert {path: path.stat().st_mtime_ns for path in kept} == kept


def test_compare_by_folds(bayessim):
    result = bayessim(
        f"compare judgments.csv --kernel student_t --dimensions 1 2 --folds 2 {SHORT}"
    )
    assert result.out.splitlines()[1].startswith("student_t-2d")
    assert "2-fold cross-validation" in result.out


def test_a_short_demo_leaves_its_picture_and_files(bayessim):
    result = bayessim(f"demo {SHORT}")
    assert result.code == 0 and "Verdict" in result.out
    assert float(re.search(r"r = ([\d.]+)", result.out)[1]) > 0.9
    assert Path(re.search(r"\S+\.png", result.out)[0]).read_bytes().startswith(b"\x89PNG")
    saved = bs.load("bayessim-demo/demo-fit.nc")
    assert bs.read_trials("bayessim-demo/demo-judgments.csv") == saved.trials


@pytest.mark.slow
def test_the_demo_converges_and_recovers_the_truth(bayessim):
    out = bayessim("demo").out
    assert "Verdict: converged" in out and re.search(r"dimensions: +(at least )?2\b", out)
    assert float(re.search(r"r = ([\d.]+)", out)[1]) > 0.97


@pytest.mark.parametrize(
    "number", [signal.SIGTERM, pytest.param(signal.SIGINT, marks=pytest.mark.slow)]
)
def test_a_signal_leaves_no_chain_file_or_traceback(bayessim, tmp_path, number):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    with start(
        "fit judgments.csv --chains 1 --warmup 1000000",
        env=os.environ | {"TMPDIR": str(scratch)},
    ) as process:
        try:
            deadline = time.monotonic() + 900  # allows for a compile
            while not (chains := sampling_children(process)):
                assert time.monotonic() < deadline, "no chain began"
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.1)
        finally:
            process.send_signal(number)
        out, err = process.communicate(timeout=60)
    assert process.returncode in (-number, 128 + number)
    assert not out and err.endswith(b"Stopped.\n") and b"Traceback" not in err
    assert not psutil.wait_procs(chains, timeout=5)[1]
    assert not list(scratch.iterdir()) and not list(tmp_path.glob("*.nc"))


def sampling_children(process):
    """Workers that have lived longer than a search for a start takes."""
    try:
        children = psutil.Process(process.pid).children()
        return [c for c in children if "-worker" in c.exe() and time.time() - c.create_time() > 2]
    except psutil.Error:  # a short run ended just now
        return []


@pytest.mark.slow
def test_a_closed_pipe_and_an_ascii_locale(bayessim):
    Path("big.csv").write_text("query,ref1,ref2\n" + "é,b,猫\n" * 50_000, encoding="utf-8")
    with start("check big.csv --table", env=os.environ | {"PYTHONIOENCODING": "ascii"}) as process:
        assert process.stdout.read(200).splitlines()[1].decode().startswith("é,b,猫")
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)

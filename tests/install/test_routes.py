"""Real installs from PyPI and conda-forge. A compile is dear, so each test covers several cases."""

import os
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from bayessim.backend import conda_packages

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[2]
DEMO = ["demo", "--chains=2", "--warmup=100", "--draws=100", "--thin=1", "--cores=1"]
NETWORK_SETTINGS = ("SSL_", "HTTP_", "HTTPS_", "NO_PROXY", "BAYESSIM_CONDA_CHANNEL")
KERNEL = """
import asyncio, bayessim as bs, numpy as np, pandas as pd
async def cell():  # a notebook runs its cells inside an event loop
    truth = pd.DataFrame(np.random.default_rng(0).normal(0, 0.2, (12, 2)), list("abcdefghijkl"))
    subject = bs.VirtualSubject(truth, bs.Exponential(rho=2, tau=1, beta=10, gamma=0.001))
    trials = subject.respond(bs.random_displays(truth.index, 300, seed=0), seed=0)
    options = dict(chains=1, warmup=50, draws=50, thin=1, seed=0, cores=1, check=False)
    fit = bs.Model(dimensions=2).fit(trials, **options).extend(20, cores=1, check=False)
    print(fit.info["engine"], fit.info["versions"]["cmdstanpy"], fit.posterior.sizes["draw"])
asyncio.run(cell())
"""


class User:
    """Somebody with a home folder, and nothing of the environment that runs these tests."""

    def __init__(self, home):
        self.home = home
        for name in ("tmp", "work"):
            (home / name).mkdir(parents=True)
        self.variables = {
            name: value
            for name, value in os.environ.items()
            if name.upper().startswith(NETWORK_SETTINGS)
        }
        self.variables |= {
            "HOME": str(home),
            "TMPDIR": str(home / "tmp"),
            "PATH": os.defpath,
            "LANG": "C.UTF-8",
            "OMP_NUM_THREADS": "1",
            "PYTHONPYCACHEPREFIX": str(home / "bytecode"),
        }
        subprocess.run([sys.executable, "-m", "venv", home / "venv"], check=True)
        self.bayessim = home / "venv" / "bin" / "bayessim"

    def pip(self, *arguments):
        command = [self.home / "venv" / "bin" / "python", "-m", "pip", "--quiet", *arguments]
        subprocess.run(command, cwd=self.home, check=True)

    def start(self, *command, **variables):
        return subprocess.Popen(
            command,
            cwd=self.home / "work",
            env=self.variables | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )


def finished(process, succeeds=True):
    out, err = process.communicate()
    assert (process.returncode == 0) == succeeds and "Traceback" not in err, out + err
    return out, err


def clocks():
    return time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def snapshot(folder):
    return {path: path.lstat().st_mtime_ns for path in folder.rglob("*")}


@pytest.fixture
def home(tmp_path, request):
    failed = request.session.testsfailed
    yield tmp_path
    subprocess.run(["chmod", "-R", "u+w", tmp_path], check=True)
    if request.session.testsfailed == failed:
        shutil.rmtree(tmp_path)  # gigabytes


def test_the_compiled_wheel_needs_no_toolchain_and_runs_the_demo_in_20_seconds(home):
    user = User(home / "Jo Doe")
    build = [sys.executable, "-m", "tools.build_wheel", home / "dist"]
    subprocess.run(build, cwd=CHECKOUT, check=True)
    [wheel] = home.glob("dist/*-manylinux_*_x86_64.whl")
    user.pip("install", "--no-compile", wheel)
    user.variables |= {"PATH": str(home / "no tools"), "BAYESSIM_NO_INSTALL": "1"}
    for program in user.home.glob("venv/lib/*/site-packages/bayessim/programs/*"):
        assert os.fsencode(sys.prefix) not in program.read_bytes()
    assert "came compiled" in finished(user.start(user.bayessim, "doctor"))[0]

    every_option = user.bayessim.with_name("python"), Path(__file__).with_name("every_option.py")
    assert finished(user.start(*every_option))[0].startswith("2.39 ")
    finished(user.start(user.bayessim, *DEMO))  # writes the bytecode, as pip would have
    began = clocks()
    out, err = finished(user.start(user.bayessim, "demo"))
    # On a busy machine, the processor's seconds bound what a quiet one would take.
    assert min(now - then for now, then in zip(clocks(), began, strict=True)) < 20
    assert "Recovery of the truth" in out and "Compiling" not in err

    user.pip("install", "--no-compile", "cmdstanpy==1.3.*")
    assert finished(user.start(*every_option))[0].startswith("2.39 1.3.")
    assert not (user.home / ".cache" / "bayessim").exists()


def test_a_read_only_source_install_with_no_cmdstan_and_spaces_in_every_path(home):
    user = User(home / "Jo Doe")
    user.pip("wheel", "--no-deps", "--wheel-dir", "dist", CHECKOUT)
    user.pip("install", "--no-compile", *user.home.glob("dist/*.whl"))
    subprocess.run(["chmod", "-R", "a-w", user.home / "venv"], check=True)
    installed = snapshot(user.home / "venv")  # root could write all the same

    assert "first fit installs" in finished(user.start(user.bayessim, "doctor"), False)[0]
    _, refusal = finished(user.start(user.bayessim, *DEMO, BAYESSIM_NO_INSTALL="1"), False)
    assert "conda install -c conda-forge cmdstan" in refusal
    assert not (user.home / ".cache" / "bayessim").exists()

    _, err = finished(user.start(user.bayessim, *DEMO))
    assert list(user.home.glob("work/bayessim-demo/*.png"))
    assert list(user.home.glob("venv/lib/*/site-packages/bayessim/py.typed"))
    assert err.index("MB to download") < err.index("Compiling") and "did not build" not in err
    assert ".cache/bayessim/cmdstan" in finished(user.start(user.bayessim, "doctor"))[0]
    assert snapshot(user.home / "venv") == installed
    assert not list((user.home / "tmp").iterdir())


@pytest.mark.skipif(not (CHECKOUT / ".git").exists(), reason="this is not a git checkout")
def test_git_with_cmdstanpy_1_beside_an_unactivated_kernel_that_compiles_at_once(home):
    user, conda = User(home / "jo"), home / "conda"
    user.pip("install", "--no-compile", f"git+{CHECKOUT.as_uri()}", "cmdstanpy==1.3.*")
    python = f"python={sys.version_info.major}.{sys.version_info.minor}"
    channel = os.environ.get("BAYESSIM_CONDA_CHANNEL", "conda-forge")
    fetch = [sys.executable, "-P", conda_packages.__file__, conda, home / "downloads", channel]
    subprocess.run([*fetch, python, "cmdstan=2.39"], check=True)
    cmdstan = conda / "bin" / "cmdstan"
    installed = snapshot(cmdstan)
    user.variables |= {"BAYESSIM_NO_INSTALL": "1", "CXXFLAGS": "-march=native"}
    [packages] = user.home.glob("venv/lib/*/site-packages")

    with (
        user.start(user.bayessim, *DEMO, CMDSTAN=str(cmdstan)) as demo,
        user.start(conda / "bin" / "python", "-c", KERNEL, PYTHONPATH=str(packages)) as kernel,
    ):
        (printed, kernel_said), (_, demo_said) = finished(kernel), finished(demo)
    engine, cmdstanpy, draws = printed.split()
    assert (engine, cmdstanpy[:4], draws) == ("tuned", "1.3.", "70")
    said = kernel_said + demo_said
    assert (said.count("Compiling"), said.count("Waiting for another process")) == (1, 1)
    assert snapshot(cmdstan) == installed  # so CmdStan too may be read-only

"""Real chains of the real program, some of which crash or are stopped."""

import itertools
import os
import shlex
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import numpy as np
import pytest

import bayessim as bs
from bayessim.backend import crashes, make
from bayessim.backend.build import Program, build
from bayessim.backend.run import runner
from bayessim.backend.stopping import stoppable
from bayessim.backend.toolchain import Toolchain
from bayessim.backend.worker import Worker
from bayessim.errors import SamplingError
from bayessim.inference.chains import first_state
from tests.backend.stand_ins import commands_naming, wait_until
from tests.fits import KERNEL, SOURCE, coordinates, displays, first_values

MODEL = bs.Model(KERNEL, 2)
SHORT = {"draws": 10, "warmup": 50, "thin": 1, "check": False, "seed": 0, "cores": 2}
NUTS = {"warmup": 0, "draws": 20, "seed": 1, "target_accept": 0.8, "max_tree_depth": 5}
# Ctrl-C and schedulers signal the whole group; a stop button or `kill` may signal Python alone.
SIGNALLED = pytest.mark.parametrize(
    ("send", "thread", "sampler"),
    [
        (os.kill, "main", "nuts"),
        (os.kill, "main", "langevin"),
        *(
            pytest.param(send, thread, sampler, marks=pytest.mark.slow)
            for send, thread in ((os.killpg, "main"), (os.kill, "worker"))
            for sampler in ("nuts", "langevin")
        ),
    ],
)
# Like a notebook's kernel, it lives on after an interrupt.
ENDLESS = """
import sys, bayessim as bs
from concurrent.futures import ThreadPoolExecutor, wait
from bayessim.backend.stopping import stoppable
def fit():
    bs.Model(dimensions=2).fit(sys.argv[1], sampler=sys.argv[3], warmup=50, draws=2, thin=2_000_000,
        chains=4, cores=2, progress=True)
try:
    if sys.argv[2] == "main":
        fit()
    else:
        with ThreadPoolExecutor() as pool, stoppable():
            job = pool.submit(fit)
            while not wait([job], 0.2).done:  # a signal that another thread caught ends no wait
                pass
except KeyboardInterrupt:
    print("interrupted", flush=True)
    sys.stdin.read()
"""


def simulated(n_stimuli=9, n_trials=60):
    truth = coordinates(n_stimuli)
    return bs.VirtualSubject(truth, KERNEL).respond(displays(truth.index, n_trials), seed=0)


@pytest.fixture(scope="module")
def chain():
    """The program, its data and a state to go on from."""
    study, program = MODEL.specify(simulated()), build(SOURCE)
    [init] = first_values(study)
    return program, study.data, first_state(init, study.widths)


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    folder = tmp_path / "temporary files"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def wrapped(folder, commands):
    """The real program, but these shell commands run in place of its sampler. `real` calls it."""
    script = folder / "wrapped"
    script.write_text(
        f'#!/bin/bash\nall=("$@")\nreal() {{ {shlex.quote(str(build(SOURCE).executable))} '
        f'"${{all[@]}}"; }}\nif [[ "$*" == *method=sample* ]]; then\n{commands}\nelse real; fi\n'
    )
    script.chmod(0o755)
    program = Program(script, "tuned")
    program.worker.symlink_to(build(SOURCE).worker)
    return program


def test_other_data_and_other_models_need_no_compiler(chain, scratch, monkeypatch):
    monkeypatch.setattr(make, "compiled", lambda *_: pytest.fail("it compiled"))
    fit = bs.Model("student_t", 3).fit(simulated(11, 80), chains=1, **SHORT)
    assert fit.embedding().shape == (1, 10, 11, 3)
    assert not list(scratch.iterdir())


def test_the_worker_and_cmdstan_have_one_log_density(chain):
    program, data, state = chain
    with runner(program, data) as stan:
        run = stan.sample(state, **NUTS)
        density, _ = stan.log_density(run.state.position, jacobian=True)
    assert run.statistics["lp"][-1] == pytest.approx(density, rel=1e-6)


def test_the_workers_gradient_is_the_slope_of_its_density(chain):
    program, data, state = chain
    with runner(program, data) as stan, stan.worker() as worker:
        position = worker.position(state.position)
        slopes = [
            (worker.log_density(position + step)[0] - worker.log_density(position - step)[0]) / 2e-6
            for step in 1e-6 * np.eye(len(position))
        ]
        assert worker.log_density(position)[1] == pytest.approx(slopes, abs=1e-5)
        assert worker.variables(position)["z_unturned"] == pytest.approx(
            state.position["z_unturned"]
        )


def test_bad_data_is_reported_in_stans_words(chain):
    program, data, state = chain
    with (
        pytest.raises(SamplingError, match="variable name=z_unturned") as raised,
        runner(
            program, data | {"N": data["N"] + 1, "patterns": np.zeros((data["N"] + 1, 0))}
        ) as stan,
    ):
        stan.sample(state, **NUTS)
    assert "Default" not in str(raised.value)


def test_an_impossible_start_is_reported_in_stans_words(chain):
    program, data, state = chain
    start = {**state.position, "z_unturned": np.full_like(state.position["z_unturned"], 1e200)}
    with runner(program, data) as stan:
        with pytest.raises(SamplingError, match="Rejecting initial value"):
            stan.sample(type(state)(start, state.inv_metric, 0.1), **NUTS)
        with pytest.raises(SamplingError, match="cannot start from a point"):
            stan.optimise(start, 10)


@pytest.mark.parametrize(
    ("crash", "message"),
    [
        ("echo 'free(): invalid pointer'; kill -SEGV $$", r"(?s)invalid pointer.*Segmentation"),
        ("kill -KILL $$", r"(?s)signal 9.*lack of memory"),
    ],
)
def test_one_crashing_chain_fails_the_fit_and_ends_the_others(
    tmp_path, scratch, monkeypatch, crash, message
):
    first = f"mkdir {tmp_path}/first 2>/dev/null"
    program = wrapped(tmp_path, f"ulimit -c 0; if {first}; then sleep 600; else {crash}; fi")
    monkeypatch.setattr("bayessim.fitting.sampled.build", lambda *_: program)
    with pytest.raises(SamplingError, match=message):
        MODEL.fit(simulated(), chains=3, **SHORT)
    assert not commands_naming(scratch) and not list(scratch.iterdir())


def test_a_worker_that_crashes_fails_the_fit_and_spares_python(scratch, monkeypatch):
    leapfrog, calls = Worker.leapfrog, itertools.count()

    def crashing(worker, *arguments):
        if next(calls) == 30:
            worker._process.send_signal(signal.SIGSEGV)
        return leapfrog(worker, *arguments)

    monkeypatch.setattr(Worker, "leapfrog", crashing)
    with pytest.raises(SamplingError, match="Segmentation"):
        MODEL.fit(simulated(), sampler="langevin", **SHORT)
    assert not commands_naming(scratch) and not list(scratch.iterdir())


@pytest.mark.parametrize("sampler", ["nuts", "langevin"])
def test_a_comma_in_the_temporary_folder(tmp_path, monkeypatch, sampler):
    (tmp_path / "Doe, Jo").mkdir()
    expected = MODEL.fit(simulated(), sampler=sampler, chains=1, **SHORT)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "Doe, Jo"))
    monkeypatch.setattr("cmdstanpy.model._TMPDIR", str(tmp_path / "Doe, Jo"), raising=False)
    fit = MODEL.fit(simulated(), sampler=sampler, chains=1, **SHORT)
    assert fit.posterior.identical(expected.posterior)


@pytest.mark.slow
def test_a_users_fast_math_changes_no_number(chain, tmp_path, monkeypatch):
    program, data, state = chain
    environment = Toolchain.environment
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(
        Toolchain,
        "environment",
        lambda self: (
            (found := environment(self)) | {"CXXFLAGS": found["CXXFLAGS"] + " -ffast-math"}
        ),
    )
    results = []
    for each in (program, build(SOURCE)):
        with runner(each, data) as stan:
            results.append(np.hstack(stan.log_density(state.position)))
    assert each.engine == "tuned" and each != program
    np.testing.assert_allclose(*results, rtol=1e-10, atol=1e-10)


@pytest.mark.parametrize("kept", ["-c 0", "-c 2000", "-n -8", "-c -1500"])
def test_output_cut_short_by_a_full_disk_is_an_error(chain, tmp_path, monkeypatch, kept):
    """CmdStan does not notice that a write failed, and ends as if all were well."""
    cut = f"""real; for a in "$@"; do if [[ $a == file=*.csv ]]; then
        head {kept} "${{a#file=}}" >{tmp_path}/cut; cp {tmp_path}/cut "${{a#file=}}"; fi; done"""
    monkeypatch.setattr(crashes, "free_disk", lambda folder: 0)
    _, data, state = chain
    with (
        pytest.raises(SamplingError, match=r"is full\. Set TMPDIR"),
        runner(wrapped(tmp_path, cut), data) as stan,
    ):
        stan.sample(state, **NUTS)


@contextmanager
def endless_fit(tmp_path, scratch, thread, sampler):
    """Another process, with two chains running and two waiting."""
    simulated().to_frame().to_csv(tmp_path / "trials.csv", index=False)
    with (
        (tmp_path / "bar").open("w") as bar,
        subprocess.Popen(
            [sys.executable, "-c", ENDLESS, tmp_path / "trials.csv", thread, sampler],
            env=os.environ | {"TMPDIR": str(scratch)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=bar,
            text=True,
            start_new_session=True,
        ) as process,
    ):

        def sampling():
            assert process.poll() is None
            word = "method=sample" if sampler == "nuts" else "-worker"
            running = sum(word in command for command in commands_naming(scratch))
            return running == 2 and b"Sampling" in (tmp_path / "bar").read_bytes()

        try:
            wait_until(sampling)
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@SIGNALLED
def test_an_interrupt_ends_every_chain_and_leaves_no_files(
    chain, tmp_path, scratch, send, thread, sampler
):
    with endless_fit(tmp_path, scratch, thread, sampler) as process:
        send(process.pid, signal.SIGINT)
        assert process.stdout.readline() == "interrupted\n"
        assert not commands_naming(scratch)
        assert not list(scratch.glob("*/*"))  # cmdstanpy keeps an empty folder until the exit
        process.communicate()
        assert process.returncode == 0 and not list(scratch.iterdir())


@SIGNALLED
def test_sigterm_ends_every_chain_and_leaves_no_files(
    chain, tmp_path, scratch, send, thread, sampler
):
    with endless_fit(tmp_path, scratch, thread, sampler) as process:
        send(process.pid, signal.SIGTERM)
        assert process.wait(60) == -signal.SIGTERM
        assert not commands_naming(scratch) and not list(scratch.iterdir())


def test_signal_handlers_are_borrowed_only_if_unused_and_only_in_the_main_thread():
    @stoppable()
    def handler_within():
        return signal.getsignal(signal.SIGTERM)

    before = signal.signal(signal.SIGTERM, signal.SIG_DFL)
    try:
        assert callable(handler_within())
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(handler_within).result() == signal.SIG_DFL
        assert signal.signal(signal.SIGTERM, print) == signal.SIG_DFL
        assert handler_within() is print
    finally:
        signal.signal(signal.SIGTERM, before)

import os
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from bayessim.backend import build as building
from bayessim.backend import source, toolchain
from bayessim.backend.build import Program, build
from bayessim.errors import BayessimWarning, InputError, ToolchainError
from tests.backend.stand_ins import FakeCmdStan, commands_naming, wait_until
from tests.fits import SOURCE

HANG = 'sh -c "sleep 600; : $1"'


def test_a_program_is_built_once_into_the_users_cache(cmdstan, bare, capsys):
    program = build(SOURCE)
    assert program.executable.parent == bare / "cache" / "bayessim" / "programs"
    assert build(SOURCE) == program
    assert cmdstan.builds == ["tuned"]
    said = capsys.readouterr()
    assert (said.out, said.err.count("Compiling")) == ("", 1)
    assert not list((bare / "tmp").iterdir())


def test_each_engine_kernel_and_cmdstan_has_its_own_program(cmdstan, bare, monkeypatch):
    programs = [
        build(SOURCE),
        build(SOURCE, "stan"),
        build(replace(SOURCE, custom_kernel="// a"), "stan"),
    ]
    programs.append(build(replace(SOURCE, custom_kernel="// b"), "stan"))
    monkeypatch.setenv("CMDSTAN", str(FakeCmdStan(bare / "newer", "2.40").folder))
    programs.append(build(SOURCE))
    assert len({program.executable for program in programs}) == 5


@pytest.mark.parametrize("file", ["parts/space.stan", "functions/kernels.stan", "tuned/simd.hpp"])
def test_a_changed_source_is_rebuilt_however_deeply_included(cmdstan, bare, monkeypatch, file):
    first = build(SOURCE)
    copy = shutil.copytree(source.STAN_DIRECTORY, bare / "moved")
    monkeypatch.setattr(source, "STAN_DIRECTORY", copy)
    monkeypatch.setattr(source, "_part_text", source._part_text.__wrapped__)  # as in a new process
    assert build(SOURCE) == first
    (copy / file).write_text("// changed\n" + (copy / file).read_text())
    assert build(SOURCE) != first


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file.write_bytes(b""),
        lambda file: file.write_bytes(file.read_bytes()[:10]),  # which still starts
        lambda file: file.write_bytes(file.read_bytes().replace(b"tuned", b"tuneD")),
        lambda file: file.chmod(0o644),
        lambda file: file.unlink(),
        lambda file: file.with_suffix(".sha256").unlink(),
        lambda file: Program(file, "tuned").worker.write_bytes(b"work"),
    ],
    ids=["empty", "cut short", "altered", "not executable", "missing", "no checksum", "worker"],
)
def test_a_damaged_entry_is_rebuilt(cmdstan, damage):
    executable = build(SOURCE).executable
    whole = executable.read_bytes()
    damage(executable)
    assert build(SOURCE).executable.read_bytes() == whole
    build(SOURCE)
    assert cmdstan.builds == ["tuned", "tuned"]


def test_a_program_that_no_longer_starts_is_rebuilt_and_then_reported(cmdstan):
    build(SOURCE, "stan").executable.with_suffix(".unlinked").touch()
    with pytest.raises(ToolchainError, match="does not start"):
        build(SOURCE, "stan")
    assert cmdstan.builds == ["stan", "stan"]


def test_builds_at_once_compile_once(cmdstan, capsys):
    cmdstan.while_compiling("until test -e go; do sleep 0.05; done")
    said = []
    with ThreadPoolExecutor(3) as pool:
        futures = [pool.submit(build, SOURCE) for _ in range(3)]
        try:
            wait_until(lambda: said.append(capsys.readouterr().err) or "Waiting" in "".join(said))
        finally:
            (cmdstan.folder / "go").touch()
    assert len({future.result() for future in futures}) == 1
    assert cmdstan.builds == ["tuned"]


def test_a_killed_build_neither_blocks_nor_fools_the_next(cmdstan):
    cmdstan.while_compiling(f"echo half >$1; {HANG}")
    code = f"from bayessim.backend.build import Source, build; build({SOURCE!r})"
    with subprocess.Popen([sys.executable, "-c", code], start_new_session=True) as process:
        try:
            wait_until(lambda: cmdstan.builds)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
    cmdstan.while_compiling("")
    assert build(SOURCE).executable.read_text().startswith("#!/bin/sh")
    assert cmdstan.builds == ["tuned", "tuned"]


def test_an_interrupt_ends_the_compiler_and_does_not_start_the_fallback(cmdstan, bare):
    def compiling():
        return [command for command in commands_naming(bare / "tmp") if "sleep" in command]

    def interrupt():
        wait_until(compiling)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    cmdstan.while_compiling(HANG)
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        build(SOURCE)
    wait_until(lambda: not commands_naming(bare / "tmp"), 20)
    assert cmdstan.builds == ["tuned"]
    assert not list((bare / "tmp").iterdir())


def test_a_failed_tuned_build_falls_back_warns_each_time_and_is_tried_once(cmdstan):
    cmdstan.while_compiling("if test $2 = tuned; then echo no such intrinsic; exit 1; fi")
    for _ in range(2):
        with pytest.warns(BayessimWarning, match="(?s)Stan-language program.*no such intrinsic"):
            program = build(SOURCE)
        assert program == build(SOURCE, "stan")
    assert (program.engine, cmdstan.builds) == ("stan", ["tuned", "stan"])


def test_if_nothing_builds_the_compilers_message_is_shown_and_mending_helps(cmdstan):
    cmdstan.while_compiling("echo out of memory; exit 1")
    with pytest.raises(ToolchainError, match=r"(?s)out of memory.*bayessim doctor"):
        build(SOURCE)
    cmdstan.while_compiling("")
    assert build(SOURCE).engine == "tuned"


def test_missing_make_is_named(cmdstan, monkeypatch):
    monkeypatch.setenv("MAKE", "absent-make")
    with pytest.raises(ToolchainError, match="absent-make did not start"):
        build(SOURCE)


def test_an_unusable_cache_is_reported_before_compiling(cmdstan, bare, monkeypatch):
    (bare / "cache").write_text("a file in the way")
    with pytest.raises(ToolchainError, match=r"could not be written.*XDG_CACHE_HOME"):
        build(SOURCE)
    (bare / "cache").unlink()
    monkeypatch.setattr(building, "allows_programs", lambda folder: False)
    with pytest.raises(ToolchainError, match=r"runs no programs.*XDG_CACHE_HOME"):
        build(SOURCE)
    assert cmdstan.builds == []


def test_a_full_cache_is_only_read(cmdstan):
    folder = build(SOURCE).executable.parent
    for lock in folder.glob("*.lock"):
        lock.unlink()
    before = folder.stat().st_mtime_ns
    build(SOURCE)
    assert folder.stat().st_mtime_ns == before


def test_spaces_in_the_cache_and_the_temporary_folder(cmdstan, bare, monkeypatch):
    spaced = bare / "Jo's files (old)"
    spaced.mkdir()
    monkeypatch.setenv("XDG_CACHE_HOME", str(spaced))
    monkeypatch.setattr("tempfile.tempdir", str(spaced))
    program = build(SOURCE)
    assert (program.engine, program.executable.parents[2]) == ("tuned", spaced)


@pytest.mark.parametrize(
    ("settings", "flags", "shared"),
    [("", "", True), ("CXXFLAGS+=-march=native", "", False), ("", "-mcpu=native", False)],
)
def test_nodes_share_a_program_unless_it_is_built_for_one_cpu(
    cmdstan, bare, monkeypatch, settings, flags, shared
):
    (cmdstan.folder / "make" / "local").write_text(settings)
    monkeypatch.setenv("CXXFLAGS", flags)
    monkeypatch.setattr(toolchain, "CPU_INFO", bare / "cpuinfo")
    programs = []
    for features in ("sse2 avx2 avx512f", "sse2 avx2"):
        (bare / "cpuinfo").write_text(f"processor : 0\nflags : {features}\n")
        programs.append(build(SOURCE))
    assert (programs[0] == programs[1]) == shared


@pytest.mark.parametrize(("name", "other"), [("machine", "riscv64"), ("libc_ver", ("glibc", "1"))])
def test_nodes_of_another_architecture_or_system_share_nothing(cmdstan, monkeypatch, name, other):
    first = build(SOURCE)
    monkeypatch.setattr(f"platform.{name}", lambda: other)
    assert build(SOURCE) != first


def test_an_unknown_engine_is_refused(cmdstan):
    with pytest.raises(InputError, match="engine='fast'"):
        build(SOURCE, "fast")

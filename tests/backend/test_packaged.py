"""Programs that came compiled with the package, on a machine that has no CmdStan."""

from dataclasses import replace

import pytest

from bayessim import cli
from bayessim.backend import build as building
from bayessim.backend.build import build, object_file, packaged_name, store
from bayessim.backend.run import versions
from bayessim.errors import BayessimWarning, ToolchainError
from tests.backend.stand_ins import FakeCmdStan
from tests.fits import SOURCE

PROGRAM = b"#!/bin/sh\nprintf 'stan_version_major = 2\\nstan_version_minor = 38\\n'\n"


@pytest.fixture
def packaged(bare, monkeypatch):
    monkeypatch.setattr(building, "PACKAGED", bare / "programs")
    monkeypatch.setenv("BAYESSIM_NO_INSTALL", "1")
    (bare / "programs").mkdir()
    executable = bare / "programs" / packaged_name(SOURCE, "tuned")
    store(executable, PROGRAM, b"#!/bin/sh\n")
    return executable


def test_a_packaged_program_needs_no_cmdstan_and_no_cache(packaged, bare, capsys):
    assert build(SOURCE).executable == packaged
    assert not (bare / "cache").exists() and capsys.readouterr().err == ""


def test_a_fit_records_the_cmdstan_that_compiled_its_program(packaged, cmdstan):
    assert versions(build(SOURCE))["cmdstan"] == "2.38"  # the machine's is 2.39
    assert cmdstan.builds == []


def test_a_kernel_of_ones_own_needs_the_toolchain(packaged, bare, monkeypatch):
    own = replace(SOURCE, custom_kernel="// mine")
    with pytest.raises(ToolchainError, match="conda install"):
        build(own)
    monkeypatch.setenv("CMDSTAN", str(FakeCmdStan(bare / "cmdstan").folder))
    assert build(own).executable.is_relative_to(bare / "cache")


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda file: file.write_bytes(PROGRAM[:10]), "is damaged"),
        (lambda file: file.with_name(f"{file.name}-worker").unlink(), "is damaged"),
        (lambda file: file.chmod(0o644), "may not be run"),
        (lambda file: store(file, b"#!/bin/sh\necho old glibc >&2; exit 1", b""), "old glibc"),
    ],
)
def test_an_unusable_one_is_reported_and_compiled(packaged, cmdstan, capsys, damage, said):
    damage(packaged)
    with pytest.warns(BayessimWarning, match=said):
        assert build(SOURCE).executable != packaged
    assert cmdstan.builds == ["tuned"]
    assert cli.main(["doctor"]) != 0 and said in capsys.readouterr().out


def test_the_doctor_asks_for_no_toolchain(packaged, bare, monkeypatch, capsys):
    (bare / "cache").touch()
    monkeypatch.delenv("BAYESSIM_NO_INSTALL")
    assert cli.main(["doctor"]) == 0
    said = capsys.readouterr().out
    assert "All 1 came compiled, by CmdStan 2.38" in said and "FAULT" not in said
    assert "first fit of such a kernel installs" in said


def test_a_wheel_takes_its_object_files_from_the_cache(cmdstan):
    build(SOURCE)
    assert object_file(SOURCE, "tuned").read_text() == "tuned\n"
    assert cmdstan.builds == ["tuned"]
    object_file(SOURCE, "tuned").write_text("tun")
    assert object_file(SOURCE, "tuned").read_text() == "tuned\n"

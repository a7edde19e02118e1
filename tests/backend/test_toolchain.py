import socket
import sys

import pytest

from bayessim.backend import install
from bayessim.backend.build import build
from bayessim.backend.health import findings
from bayessim.backend.toolchain import find_toolchain
from bayessim.errors import ToolchainError
from tests.backend.stand_ins import FakeCmdStan, fake_conda
from tests.fits import SOURCE


@pytest.fixture
def fetched(bare, monkeypatch):
    """The commands that the installer ran. Each puts a stand-in where CmdStan would go."""
    commands = []

    def fetch(command, *_):
        commands.append(command)
        fake_conda(install.cached_prefix())

    monkeypatch.setattr(install, "failure_of", fetch)
    return commands


def report():
    return {finding.name: finding for finding in findings()}


def test_the_users_cmdstan_is_preferred_in_the_documented_order(bare, monkeypatch):
    assert find_toolchain() is None
    FakeCmdStan(bare / "home/.cmdstan/cmdstan-2.9.0", "2.9")
    assert find_toolchain() is None  # too old to be of use
    for folder, version in [
        ("home/.cmdstan/cmdstan-2.38.0", "2.38"),
        ("home/.cmdstan/cmdstan-2.100.0", "2.100"),
        ("python/bin/cmdstan", "2.37"),
    ]:
        assert FakeCmdStan(bare / folder, version).folder == find_toolchain().cmdstan
    monkeypatch.setenv("CMDSTAN", str(FakeCmdStan(bare / "named").folder))
    assert find_toolchain().cmdstan == bare / "named"


@pytest.mark.parametrize(("folder", "held"), [("old", "CmdStan 2.30"), ("absent", "no CmdStan")])
def test_a_wrong_cmdstan_variable_is_reported_not_replaced(bare, monkeypatch, folder, held):
    FakeCmdStan(bare / "old", "2.30")
    monkeypatch.setenv("CMDSTAN", str(bare / folder))
    with pytest.raises(ToolchainError, match=f"{folder}, which holds {held}"):
        build(SOURCE)
    assert not report()["CmdStan"].ok and held in report()["CmdStan"].detail


@pytest.mark.parametrize("name", ["env", "my env"])
def test_an_unactivated_environment_uses_its_own_compiler_and_flags(bare, monkeypatch, name):
    cmdstan = fake_conda(bare / name)
    monkeypatch.setattr(sys, "prefix", str(bare / name))
    monkeypatch.setenv("CXX", "the-clusters-g++")
    monkeypatch.setenv("CXXFLAGS", "-march=native")
    build(SOURCE)
    compiler, _, _, *flags = cmdstan.arguments
    assert (compiler, flags) == ("conda-c++", ["-isystem", f"{bare / name}/include"])


def test_a_compiler_chosen_after_activation_is_kept(bare, monkeypatch):
    cmdstan = fake_conda(bare / "python")
    monkeypatch.setenv("CONDA_PREFIX", str(bare / "python"))
    monkeypatch.setenv("CXX", "chosen-c++")
    build(SOURCE)
    assert cmdstan.arguments[0] == "chosen-c++"


def test_with_no_cmdstan_one_is_announced_and_installed_once(fetched, monkeypatch, capsys):
    program = build(SOURCE)
    first = capsys.readouterr().err.splitlines()[0]
    assert all(part in first for part in ("CmdStan 2.39", "MB", str(install.cached_prefix())))
    monkeypatch.setenv("CMDSTAN", "")  # as in a new process
    monkeypatch.setenv("BAYESSIM_NO_INSTALL", "1")
    assert build(SOURCE) == program
    assert len(fetched) == 1


def test_what_a_killed_install_left_is_replaced(fetched):
    half = fake_conda(install.cached_prefix())
    (half.folder / "makefile").write_text("CMDSTAN_VERSION := 2.39.0")
    assert find_toolchain() is None
    assert build(SOURCE).engine == "tuned"
    assert len(fetched) == 1


def test_a_setting_forbids_installing(fetched, bare, monkeypatch):
    monkeypatch.setenv("BAYESSIM_NO_INSTALL", "1")
    with pytest.raises(ToolchainError, match=r"(?s)BAYESSIM_NO_INSTALL.*conda install"):
        build(SOURCE)
    assert not fetched and not (bare / "cache").exists()


def test_installing_is_refused_on_a_disk_without_room(fetched, monkeypatch):
    monkeypatch.setattr(install, "free_disk", lambda folder: 300e6)
    with pytest.raises(ToolchainError, match="300 MB is free"):
        build(SOURCE)
    assert not fetched


def test_offline_the_error_gives_the_commands_and_nothing_stays(bare, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, and not listening
        monkeypatch.setenv(
            "BAYESSIM_CONDA_CHANNEL", f"http://127.0.0.1:{closed.getsockname()[1]}/c"
        )
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        with pytest.raises(ToolchainError, match=r"(?s)offline.*127\.0\.0\.1.*conda install -c"):
            build(SOURCE)
    assert {path.suffix for path in (bare / "cache/bayessim").iterdir()} <= {".lock"}


def test_the_doctor_installs_nothing_and_gives_remedies(fetched, bare, monkeypatch):
    found = report()["CmdStan"]
    assert not found.ok and "first fit installs" in found.detail and "conda install" in found.detail
    monkeypatch.setenv("BAYESSIM_NO_INSTALL", "1")
    assert "forbids" in report()["CmdStan"].detail
    assert report()["Cache"].ok
    assert not fetched and not (bare / "cache").exists()


def test_the_doctor_finds_a_missing_compiler_and_an_unusable_cache(cmdstan, bare):
    (cmdstan.folder / "make" / "local").write_text("CXX = absent-c++  # ours\n")
    (bare / "cache").touch()
    found = report()
    assert found["CmdStan"].ok and found["make"].ok
    assert not found["Compiler"].ok and "`absent-c++` does not run" in found["Compiler"].detail
    assert not found["Cache"].ok and "XDG_CACHE_HOME" in found["Cache"].detail
    assert cmdstan.builds == []


def test_the_doctor_passes_the_toolchain_that_runs_these_tests():
    assert all(report()[name].ok for name in ("CmdStan", "Compiler", "make", "Cache"))


def test_the_doctor_finds_a_compiler_without_the_systems_headers(cmdstan, bare, monkeypatch):
    compiler = bare / "compiler"
    compiler.write_text('#!/bin/sh\n[ "$1" = --version ] && echo "clang 19"\n')
    compiler.chmod(0o755)
    monkeypatch.setenv("CXX", str(compiler))
    found = {finding.name: finding for finding in findings()}["Compiler"]
    assert not found.ok and "headers" in found.detail and "xcode-select" in found.detail

import sys

import pytest

from bayessim.backend import build
from tests.backend.stand_ins import FakeCmdStan


@pytest.fixture
def bare(tmp_path, monkeypatch):
    """A machine with no CmdStan, an empty cache and a temporary folder of its own."""
    for name in ("home", "tmp", "python"):
        (tmp_path / name).mkdir()
    for name in ("BAYESSIM_NO_INSTALL", "CXX", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("CMDSTAN", "")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("BAYESSIM_CONDA_CHANNEL", (tmp_path / "no-channel").as_uri())
    monkeypatch.setattr("tempfile.tempdir", None)
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "python"))
    monkeypatch.setattr(build, "_failures", {})
    return tmp_path


@pytest.fixture
def cmdstan(bare, monkeypatch):
    fake = FakeCmdStan(bare / "cmdstan")
    monkeypatch.setenv("CMDSTAN", str(fake.folder))
    return fake

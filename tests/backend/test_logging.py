import logging
from concurrent.futures import ThreadPoolExecutor

import cmdstanpy
import pytest

from bayessim.backend.toolchain import quiet_cmdstanpy

LOGGER = logging.getLogger("cmdstanpy")


def test_only_our_own_calls_are_silenced(caplog):
    with ThreadPoolExecutor(1) as other_thread, quiet_cmdstanpy():
        with quiet_cmdstanpy():
            LOGGER.warning("ours")
        other_thread.submit(quiet_cmdstanpy()(LOGGER.warning), "ours too").result()
        other_thread.submit(LOGGER.warning, "the user's, meanwhile").result()
        LOGGER.warning("still ours")
    LOGGER.warning("the user's, after")
    assert caplog.messages == ["the user's, meanwhile", "the user's, after"]


def test_cmdstanpys_own_threads_are_silenced_too(tmp_path, caplog):
    program = tmp_path / "failing"
    version = "echo stan_version_major = 2; echo stan_version_minor = 39"
    program.write_text(f"#!/bin/sh\n{version}; test $1 = info\n")
    program.chmod(0o755)
    caplog.set_level(logging.DEBUG, "cmdstanpy")

    def sample():
        with pytest.raises(RuntimeError):
            cmdstanpy.CmdStanModel(exe_file=program).sample(chains=1, show_progress=False)

    quiet_cmdstanpy()(sample)()
    assert not caplog.records
    sample()
    assert any(record.threadName != "MainThread" for record in caplog.records)

import os
import resource
import subprocess
import sys

import pytest

import bayessim as bs
from bayessim.backend.disk import write_whole


@pytest.mark.parametrize("name", ["batch.csv", "batch.json"])
def test_a_batch_that_does_not_fit_leaves_the_old_one(tmp_path, name):
    """A limit on file size fails a write just as a full disk does."""
    path, large = tmp_path / name, bs.design_trials(range(20), 200, seed=0)
    bs.write_batch(large[:2], path)
    old, before = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, before[1]))
    try:
        with pytest.raises(bs.InputError, match=f"Cannot write .*{name}"):
            bs.write_batch(large, path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert path.read_bytes() == old and list(tmp_path.iterdir()) == [path]


def test_a_link_and_a_pipe_stay_what_they_are(tmp_path):
    link, pipe = tmp_path / "link", tmp_path / "pipe"
    link.symlink_to("target")
    write_whole(link, b"linked")
    assert link.is_symlink() and (tmp_path / "target").read_bytes() == b"linked"
    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_whole(pipe, b"piped")
        assert reader.read() == b"piped" and pipe.is_fifo()


def test_standard_output_that_goes_to_a_log_is_added_to(tmp_path):
    code = "from bayessim.backend.disk import write_output; write_output('/dev/stdout', b'new')"
    (tmp_path / "log").write_text("old ")
    with (tmp_path / "log").open("a") as log:
        subprocess.run([sys.executable, "-c", code], stdout=log, check=True)
    assert (tmp_path / "log").read_text() == "old new"


def test_a_read_only_file_is_not_replaced(tmp_path, monkeypatch):
    (tmp_path / "kept").write_text("old")
    monkeypatch.setattr(os, "access", lambda *_: False)  # root may write anything
    with pytest.raises(PermissionError):
        write_whole(tmp_path / "kept", b"new")
    assert (tmp_path / "kept").read_text() == "old"

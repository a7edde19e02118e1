import errno
import json
import os
import pickle
import resource
import signal
import subprocess
import sys
import tracemalloc

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bayessim as bs
from bayessim.posterior import storage
from tests.fits import coordinates, fake_fit, noisy_draws

# Signals itself when the new file is written but not yet in place.
KILLED_SAVE = """
import os, signal, sys, bayessim as bs
fit = bs.load(sys.argv[1])
fit.info["seed"] = 99
os.fsync = lambda file: signal.raise_signal(int(sys.argv[2]))
fit.save(sys.argv[1])
"""
BARE_LOAD = """
import sys, bayessim as bs
def watch(event, arguments):
    assert event not in ("pickle.find_class", "subprocess.Popen", "os.system"), (event, arguments)
import h5netcdf, h5py, numpy.testing, xarray  # NumPy 2.0 runs lscpu on importing its testing
xarray.backends.list_engines()
sys.addaudithook(watch)
print(float(bs.load(sys.argv[1]).similarity().sum()))
"""


@pytest.fixture(scope="module")
def fit():
    return fake_fit(noisy_draws(coordinates(), chains=2, draws=100))


@pytest.fixture(scope="module")
def whole(fit, tmp_path_factory):
    path = tmp_path_factory.mktemp("whole") / "fit.nc"
    fit.save(path)
    return path.read_bytes()


@pytest.fixture
def saved(whole, tmp_path):
    (tmp_path / "fit.nc").write_bytes(whole)
    return tmp_path / "fit.nc"


def test_everything_comes_back(fit, saved):
    loaded = bs.load(saved)
    xr.testing.assert_identical(loaded.idata, fit.idata)
    pd.testing.assert_frame_equal(loaded.trials.to_frame(), fit.trials.to_frame())
    assert (loaded.model, loaded.info) == (fit.model, fit.info)
    assert loaded.idata["sample_stats"]["diverging"].dtype == bool


def test_labels_survive_and_a_loaded_fit_saves_over_its_own_file(tmp_path):
    labels = ["007", "NA", "é", "鳥", "=1+1", "a/b", "nan", "3.0", "two words"]
    path = tmp_path / "résultats 1" / "fit one.nc"
    path.parent.mkdir()
    fake_fit(noisy_draws(coordinates(9), 1, 4), stimuli=labels).save(path)
    bs.load(path).save(path)
    assert list(bs.load(path).embedding()["stimulus"].values) == labels


def test_xarray_opens_the_file_by_itself(fit, saved):
    with xr.open_datatree(saved, engine="h5netcdf") as tree:
        np.testing.assert_array_equal(tree["posterior/z"], fit.posterior["z"])


def test_loading_needs_no_compiler_process_or_pickle(fit, saved, tmp_path):
    bare = {"PATH": "", "CMDSTAN": "/absent", "XDG_CACHE_HOME": str(tmp_path / "cache")}
    printed = subprocess.check_output(
        [sys.executable, "-c", BARE_LOAD, saved], env=os.environ | bare
    )
    assert float(printed) == pytest.approx(float(fit.similarity().sum()))
    assert not (tmp_path / "cache" / "bayessim").exists()


def test_a_write_that_fails_midway_leaves_the_old_file(fit, saved, whole):
    """A limit on file size fails a write just as a full disk does."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(whole) // 2, before[1]))
    try:
        with pytest.raises(bs.InputError, match=r"fit\.nc could not be written"):
            fit.save(saved)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert saved.read_bytes() == whole and list(saved.parent.iterdir()) == [saved]


def test_a_network_disk_that_reports_its_quota_late_leaves_the_old_file(
    fit, saved, whole, monkeypatch
):
    def full(file):
        raise OSError(errno.ENOSPC, "full")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(bs.InputError, match="No space left on device"):
        fit.save(saved)
    assert saved.read_bytes() == whole and list(saved.parent.iterdir()) == [saved]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_kill_during_save_leaves_the_old_file(saved, whole, number):
    command = [sys.executable, "-c", KILLED_SAVE, saved, str(int(number))]
    ended = subprocess.run(command, env=os.environ | {"TMPDIR": str(saved.parent)})
    assert ended.returncode == -number
    assert saved.read_bytes() == whole
    if number == signal.SIGTERM:
        assert list(saved.parent.iterdir()) == [saved]


def test_saving_keeps_a_files_permissions_and_follows_its_link(fit, tmp_path):
    target, link = tmp_path / "private.nc", tmp_path / "latest.nc"
    target.touch(0o600)
    link.symlink_to(target)
    fit.save(link)
    assert link.is_symlink() and target.stat().st_mode & 0o777 == 0o600
    assert bs.load(target).info == fit.info


def test_places_that_cannot_take_a_fit_are_named(fit, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for place in (tmp_path, tmp_path / "pipe", tmp_path / "absent" / "fit.nc"):
        with pytest.raises(bs.InputError, match=place.name):
            fit.save(place)
    with pytest.raises(bs.InputError, match="Give a file name"):
        fit.save(None)
    assert [path.name for path in tmp_path.iterdir()] == ["pipe"]


def test_notes_that_a_user_adds_are_saved_or_refused(saved, whole):
    fit = bs.load(saved)
    fit.info["note"] = {1, 2}
    with pytest.raises(bs.InputError, match="cannot be saved"):
        fit.save(saved)
    assert saved.read_bytes() == whole
    fit.info["note"] = np.int64(3)
    fit.save(saved)
    assert bs.load(saved).info["note"] == 3


def test_a_file_cut_anywhere_is_refused(saved, whole):
    for length in [*np.linspace(0, len(whole) - 1, 25).astype(int), 8, 100]:
        saved.write_bytes(whole[:length])
        with pytest.raises(bs.InputError, match="cut short or damaged"):
            bs.load(saved)


def test_no_zeroed_block_or_tail_loads(saved, whole):
    for start in range(0, len(whole), 4096):
        for stop in (min(start + 4096, len(whole)), len(whole)):
            if any(whole[start:stop]):
                saved.write_bytes(whole[:start] + bytes(stop - start) + whole[stop:])
                with pytest.raises(bs.InputError, match="damaged"):
                    bs.load(saved)


def test_a_file_that_xarray_wrote_again_opens(fit, saved, tmp_path):
    with xr.open_datatree(saved, engine="h5netcdf") as tree:
        tree.load().to_netcdf(tmp_path / "again.nc", engine="h5netcdf")
    xr.testing.assert_identical(bs.load(tmp_path / "again.nc").idata, fit.idata)


def test_saving_and_loading_need_one_further_copy_of_the_draws_at_most(fit, tmp_path):
    z = np.random.default_rng(0).normal(size=(4, 2500, 12, 40))
    large = fake_fit(z, fit.trials)
    for work, result in ((large.save, 0), (bs.load, z.nbytes)):
        tracemalloc.start()
        try:
            work(tmp_path / "large.nc")
            assert tracemalloc.get_traced_memory()[1] - result < 1.25 * z.nbytes
        finally:
            tracemalloc.stop()


def test_one_changed_bit_in_the_draws_is_noticed(fit, saved, whole):
    damaged = bytearray(whole)
    damaged[whole.index(fit.posterior["z"].values[1, 50, 3, 0].tobytes())] ^= 1
    saved.write_bytes(damaged)
    with pytest.raises(bs.InputError, match="damaged"):
        bs.load(saved)


@pytest.mark.parametrize(
    ("attribute", "value", "message"),
    [
        ("bayessim_format_version", storage.FORMAT_VERSION + 1, "Upgrade bayessim"),
        ("bayessim_format_version", "one", "damaged"),
        ("bayessim_model", "{", "damaged"),
        ("bayessim_model", json.dumps({"family": "future"}), "Upgrade bayessim"),
    ],
)
def test_newer_and_malformed_files_are_told_apart(saved, attribute, value, message):
    with h5py.File(saved, "r+") as file:
        file.attrs[attribute] = value
    with pytest.raises(bs.InputError, match=message):
        bs.load(saved)


def test_other_files_are_refused(fit, tmp_path):
    fit.idata.to_netcdf(tmp_path / "arviz.nc", engine="h5netcdf")
    (tmp_path / "fit.pickle").write_bytes(pickle.dumps({"z": 1}))
    for name, message in [
        ("arviz.nc", "not saved by bayessim"),
        ("fit.pickle", "not a saved fit"),
        ("absent.nc", "There is no file"),
        ("", "could not be read"),
    ]:
        with pytest.raises(bs.InputError, match=message):
            bs.load(tmp_path / name)

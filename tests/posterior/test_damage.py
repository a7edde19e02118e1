"""Files without a seal: zeros must be refused, unless they change nothing."""

import io
import re
from pathlib import Path

import h5py
import pytest

import bayessim as bs
from bayessim.posterior import storage

OLD = Path(__file__).with_name("saved") / "v1-embedding.nc"
WHOLE = OLD.read_bytes()


def refused(tmp_path, start, length):
    """Whether it is refused. If it is not, it must load as the whole file does."""
    stop = min(start + length, len(WHOLE))
    (tmp_path / "fit.nc").write_bytes(WHOLE[:start] + bytes(stop - start) + WHOLE[stop:])
    try:
        found = storage.read(tmp_path / "fit.nc")
    except bs.InputError:
        return True
    true = storage.read(OLD)
    assert found.idata.identical(true.idata) and found.trials == true.trials
    assert (found.model, found.info) == (true.model, true.info)
    return False


def test_a_zeroed_index_of_chunks_is_refused(tmp_path):
    for index in list(re.finditer(b"TREE\x01", WHOLE))[:3]:
        assert refused(tmp_path, index.start() + 6, 1000)
        assert refused(tmp_path, index.start() + 30, 1000)


def test_a_zeroed_heap_is_refused_and_does_not_hang(tmp_path):
    assert refused(tmp_path, WHOLE.index(b"GCOL") + 600, 2000)


@pytest.mark.parametrize(("name", "size"), [("stimulus", 16), ("draw", 8)])
def test_a_zeroed_last_label_is_refused(tmp_path, name, size):
    with h5py.File(io.BytesIO(WHOLE)) as file:
        labels = file["posterior"][name].id
        assert refused(tmp_path, labels.get_offset() + labels.get_storage_size() - size, size)


@pytest.mark.slow
def test_every_zeroed_block_is_refused_or_harmless(tmp_path):
    assert sum([refused(tmp_path, start, 4096) for start in range(0, len(WHOLE), 512)]) > 300

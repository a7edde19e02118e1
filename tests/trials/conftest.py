import warnings
from pathlib import Path

import pytest

from bayessim.errors import BayessimWarning
from bayessim.trials import read_trials

MIXED = """\
query,ref1,ref2,ref3,n_select,ranked,choice1,choice2,item1,item2,item3,odd,participant,group,rt_ms,block
cat,dog,emu,fox,2,true,fox,dog,,,,,007,novice,1234.5,1
dog,cat,NA,,1,,NA,,,,,,007,novice,812,1
cat,dog,cat,,1,,cat,,,,,,007,novice,300,1
NA,emu,dog,cat,2,false,cat,dog,,,,,p2,expert,,2
,,,,,,,,cat,dog,emu,emu,,expert,640,2
"""


@pytest.fixture(autouse=True)
def _no_unexpected_warnings():
    with warnings.catch_warnings():
        warnings.simplefilter("error", BayessimWarning)
        yield


@pytest.fixture
def write(tmp_path):
    def write(text, name="trials.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(text.encode(encoding))
        return path

    return write


@pytest.fixture
def mixed(write):
    """Four trials of four types, and a catch trial."""
    header, *rows = MIXED.splitlines()
    marked = [f"{row},{number == 2}" for number, row in enumerate(rows)]
    return read_trials(write("\n".join([f"{header},catch", *marked])))


@pytest.fixture
def shown():
    """Each row's stimuli as one string, in the order of `Trials.shown`."""
    return lambda t: [" ".join(t.stimuli[c] for c in row if c >= 0) for row in t.shown]


@pytest.fixture
def files():
    """Made-up files, most of which hold the trials of clean.csv in another form."""
    return Path(__file__).parent / "files"


@pytest.fixture
def truth(files):
    """The rows of clean.csv, in the form that `shown` gives."""
    return (files / "clean.csv").read_text().replace(",", " ").splitlines()[1:]

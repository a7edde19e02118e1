from types import SimpleNamespace

import pytest

from bayessim.cli import main
from bayessim.trials import write_table
from tests.plots.studies import plain_fit


@pytest.fixture(scope="session")
def fake():
    return plain_fit()


@pytest.fixture
def bayessim(fake, tmp_path, monkeypatch, capsys):
    """Runs a command line in a folder that holds judgments.csv."""
    monkeypatch.chdir(tmp_path)
    write_table(fake.trials.to_frame(), "judgments.csv")

    def run(line):
        try:
            code = main(line.split())
        except SystemExit as stop:
            code = stop.code
        out, err = capsys.readouterr()
        return SimpleNamespace(code=code, out=out, err=err)

    return run

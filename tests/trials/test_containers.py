"""Compressed files, and what Excel hides from a reader that goes cell by cell."""

import gzip
import zipfile

import openpyxl
import pandas as pd
import pytest

from bayessim.errors import InputError
from bayessim.tables import limits
from bayessim.trials import read_table, read_trials


@pytest.mark.parametrize("ending", ["gz", "zip", "bz2", "xz"])
def test_compressed_tables(files, tmp_path, monkeypatch, shown, truth, ending):
    path = tmp_path / f"ann.csv.{ending}"
    pd.concat([pd.read_csv(files / "clean.csv")] * 20).to_csv(path, index=False)
    assert shown(read_trials(path)) == truth * 20
    assert read_trials([path, files / "clean.csv"]).participants == ("ann", "clean")
    with (
        monkeypatch.context() as patch,
        pytest.raises(InputError, match=r"unpacked.*limit is 2,000"),
    ):
        patch.setattr(limits, "MAX_FILE_BYTES", 2000)
        read_trials(path)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match="Cannot read"):
        read_trials(path)


def test_archives_must_hold_one_text_file(files, tmp_path):
    path = tmp_path / "study.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.write(files / "clean.csv", "study/a.csv")
        archive.writestr("__MACOSX/study/._a.csv", "")
    assert len(read_table(path)) == 24
    (tmp_path / "twice.gz").write_bytes(gzip.compress(path.read_bytes()))
    with pytest.raises(InputError, match="does not hold text"):
        read_trials(tmp_path / "twice.gz")
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("b.csv", "")
    with pytest.raises(InputError, match=r"'study/a\.csv', 'b\.csv', not one table"):
        read_trials(path)


def test_merged_cells_hold_for_all_their_rows(files, tmp_path):
    table = pd.read_csv(files / "clean.csv").assign(
        group=["g"] * 16 + ["h"] * 8, participant=sorted("abc" * 8)
    )
    table.set_index(["group", "participant", "query"]).to_excel(tmp_path / "t.xlsx", startrow=1)
    book = openpyxl.load_workbook(tmp_path / "t.xlsx")
    assert book.active.merged_cells.ranges
    book.active["A1"] = "A title"
    book.active.merge_cells("A1:E1")
    book.save(tmp_path / "t.xlsx")
    assert read_trials(tmp_path / "t.xlsx") == read_trials(table)


@pytest.mark.parametrize(
    ("stored", "participant"),
    [
        ("><f>1+1</f><v/>", None),
        ("><f>1+1</f><v>0</v>", None),
        ("><f>1+1</f><v>2</v>", ("2",)),
        (' t="str"><f>""</f><v></v>', ()),
    ],
)
def test_formulas_need_their_values(tmp_path, stored, participant):
    book = openpyxl.Workbook()
    for row in (["query", "ref1", "ref2", "participant"], ["a", "b", "c", 7]):
        book.active.append(row)
    book.save(tmp_path / "plain.xlsx")
    path = tmp_path / "formula.xlsx"
    with zipfile.ZipFile(tmp_path / "plain.xlsx") as plain, zipfile.ZipFile(path, "w") as changed:
        for name in plain.namelist():
            changed.writestr(name, plain.read(name).replace(b' t="n"><v>7</v>', stored.encode()))
    if participant is None:
        with pytest.raises(InputError, match="cell D2: the formula has never been calculated"):
            read_trials(path)
    else:
        assert read_trials(path).participants == participant

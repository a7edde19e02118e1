import io
import random

import openpyxl
import pandas as pd
import pytest

from bayessim.errors import BayessimWarning, InputError
from bayessim.trials import read_table, read_trials, write_table

CLEAN = (
    "query,ref1,ref2,ref3,n_select,ranked,participant,rt_ms\n"
    "007,NA,émeu,dog,2,true,p1,1234.5\n"
    "dog,007,NA,,1,true,p2,812\n"
)
HEADER, FIRST, SECOND = CLEAN.splitlines()
MESSY = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "spaces": CLEAN.replace(",", " , "),
    "headers": CLEAN.replace(HEADER, "Query,REF 1,Ref_2,ref3,N select,Ranked,Participant,RT (ms)"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,,,\n"),
    "title": "Birds; wave 2, pilot\n\n" + CLEAN,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "index": f",{HEADER}\n0,{FIRST}\n5,{SECOND}",
    "index saved twice": f"Unnamed: 0,{HEADER}\n0,{FIRST}\n1,{SECOND}",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "repeated header": f"{HEADER}\n{FIRST}\n{HEADER}\n{SECOND}",
    "truth values": CLEAN.replace("true", "YES", 1).replace("true", "1"),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
}


@pytest.fixture
def clean(write):
    return read_trials(write(CLEAN, "clean.csv"))


@pytest.mark.parametrize("name", MESSY)
def test_messy_files_give_the_clean_trials(write, clean, name):
    assert read_trials(write(MESSY[name])) == clean


def test_excel_and_parquet(clean, tmp_path):
    clean.to_frame().to_parquet(tmp_path / "t.parquet")
    clean.to_frame().to_excel(tmp_path / "t.xlsx", startrow=2)
    assert read_trials(tmp_path / "t.parquet") == read_trials(tmp_path / "t.xlsx") == clean


def test_workbooks_with_several_sheets(tmp_path, shown):
    book, path = openpyxl.Workbook(), tmp_path / "t.xlsx"
    book.active.append(["Notes on the study"])
    first = book.create_sheet("one")
    for row in (["query", "ref1", "ref2"], [7, 2.0, "x"]):
        first.append(row)
    first["A2"].number_format = "000"
    book.save(path)
    assert shown(read_trials(path)) == ["007 2 x"]
    second = book.create_sheet("two")
    for row in (["Title"], [], ["query", "ref1", "ref2"], ["a", "b", "b"]):
        second.append(row)
    book.save(path)
    with pytest.raises(InputError, match="sheets 'one', 'two'"):
        read_trials(path)
    with pytest.raises(InputError, match="sheet 'two', row 4"):
        read_trials(path, sheet="two")


def test_one_file_for_each_participant(write, shown):
    paths = [write("query,ref1,ref2\na,b,c", "bo.csv"), write("query;ref1;ref2\nd;c;a", "al.csv")]
    trials = read_trials(paths)
    assert shown(trials) == ["a b c", "d c a"]
    assert trials.to_frame()["participant"].tolist() == ["bo", "al"]
    with pytest.raises(InputError, match="listed twice"):
        read_trials(paths * 2)


def test_own_column_names(write, shown):
    path = write("Title\nTarget,L,R,picked,query\na,b,c,c,why")
    mapping = {"target": "query", "L": "ref1", "R": "ref2", "picked": "choice1"}
    trials = read_trials(path, columns=mapping)
    assert shown(trials) == ["a c b"]
    assert trials.to_frame()["original query"].tolist() == ["why"]
    assert read_trials(path, columns={ours: own for own, ours in mapping.items()}) == trials
    with pytest.raises(InputError, match="no column 'who'"):
        read_trials(path, columns=mapping | {"who": "participant"})
    with pytest.raises(InputError, match="must map your names"):
        read_trials(path, columns={"Target": "probe"})


def test_ambiguous_numbers_are_reported(write):
    text = "query;ref1;ref2;rt_ms\na;b;c;950\na;b;c;1,200"
    with pytest.raises(InputError, match=r"line 3: rt_ms is '1,200'.*decimals or thousands"):
        read_trials(write(text))


@pytest.mark.parametrize("times", [("950", "1.200"), ("1.950", "12.200")])
def test_a_point_in_response_times_that_nobody_could_reach_marks_thousands(write, times):
    text = "query;ref1;ref2;rt_ms\na;b;c;{}\na;b;c;{}"
    with pytest.warns(BayessimWarning, match=r"was read as 1\d\d\d ms"):
        trials = read_trials(write(text.format(*times)))
    assert trials.to_frame()["rt_ms"].tolist() == [float(x.replace(".", "")) for x in times]
    fine = read_trials(write(text.format("950.125", "12.200")))
    assert fine.to_frame()["rt_ms"].tolist() == pytest.approx([950.125, 12.2])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_text_as_windows_saves_it(write, clean, encoding):
    assert read_trials(write(CLEAN, encoding=encoding)) == clean


def test_short_labels_do_not_mislead_the_choice_of_encoding(write):
    rng, western = random.Random(0), ["é", "ÉTÉ", "niño", "ß", "€", "–", "Ærø", "½", "a"]
    others = [*western, "猫", "кот", "ʃ", "▲", "😀"]
    for encoding, labels in [("utf-8", others), ("utf-16", others), ("cp1252", western)] * 20:
        header, *cells = (f"{label}x" for label in rng.choices(labels, k=4))
        table = read_table(write("\n".join([header, *cells]), encoding=encoding))
        assert table[header].tolist() == cells
    with pytest.raises(InputError, match="Save it as UTF-8"):
        read_trials(write(CLEAN, encoding="utf-16-le"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"PK\3\4cut short", "as an Excel workbook"),
        (b"PAR1cut short", "as Parquet"),
        (b"\x89HDF\r\n\x1a\ncut short", "as HDF5"),
        (b"\xd0\xcf\x11\xe0", "Save it as .xlsx"),
        (b'[{"a": 1},\n', "line 2: not valid JSON"),
        (b'query,ref1,ref2\na,b,"c\na,b,c\n', "line 2: a quoted cell"),
    ],
)
def test_damaged_files(tmp_path, content, message):
    (tmp_path / "f").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_trials(tmp_path / "f")


def test_things_that_are_not_files(tmp_path):
    for source, message in [(tmp_path / "x", "no file"), (tmp_path, "folder"), (3, "not int")]:
        with pytest.raises(InputError, match=message):
            read_trials(source)


def test_read_table_gives_text_by_line(write):
    table = read_table(write("Stimuli;;\n\n;label;size\n0;007;1,5\n\n1;NA;\n"))
    assert table.to_dict("index") == {
        4: {"label": "007", "size": "1,5"},
        6: {"label": "NA", "size": ""},
    }
    assert list(read_table(table)) == ["label", "size"]
    assert read_table(write("label\nsea lion\n007"))["label"].tolist() == ["sea lion", "007"]
    assert read_table(write(",x\ncat,1\ndog,2")).iloc[:, 0].tolist() == ["cat", "dog"]
    with pytest.raises(InputError, match="line 4: 'x' stands beyond"):
        read_table(write("a,b\n1,2\n3,4\n5,6,x"))


def test_exports_keep_formulas_as_text_and_read_back(write):
    labels = ["=1+1", "-3", "@a", "'=b", "'tis"]
    frame = pd.DataFrame({"+x": labels, "y": [-1.5, 2, 3, 4, 5]}, pd.Index(labels, name="-i"))
    stream = io.StringIO()
    write_table(frame, stream, index=True)
    assert stream.getvalue().splitlines()[:3] == ["'-i,'+x,y", "'=1+1,'=1+1,-1.5", "'-3,'-3,2.0"]
    table = read_table(write(stream.getvalue()))
    assert table["+x"].tolist() == table["-i"].tolist() == labels
    assert (frame["+x"].tolist(), frame.index.name) == (labels, "-i")


@pytest.mark.parametrize(
    "odd", ["", '"x",y,', '"x,1",y,z', '"x\ny",y,z', ' "x",y,z', "x,y", "NA,,"]
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_long_file_is_read_as_a_short_one_is(write, odd, ending):
    start = ["Title", "", '"a",b,c', "é, 2 ,007", odd, "1,2,3"]
    short, long = (read_table(write(ending.join(start + ["4,5,6"] * n))) for n in (0, 1200))
    pd.testing.assert_frame_equal(long[: len(short)], short)
    assert len(long) == len(short) + 1200 and long.index[-1] == short.index[-1] + 1200

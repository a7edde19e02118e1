"""Reading category answers and confusion matrices."""

import pickle

import numpy as np
import pandas as pd
import pytest

import bayessim as bs
from bayessim.cli import main
from bayessim.judgments import from_dataset, read_any

TAUGHT = {"a": "red", "b": "red", "c": "blue"}
COUNTS = "stimulus,response,count\nd,blue,1\nd,red,2\ne,blue,2\ne,red,0"


def read(source, exemplars=TAUGHT, **options):
    return bs.read_categorisations(source, exemplars=exemplars, **options)


@pytest.mark.parametrize(
    "text",
    [
        "Stimulus,Response\nd,blue\nd,red\nd,red\ne,blue\ne,blue",
        "stimulus,red,blue,note\nd,2,1,x\ne,,2,y",
        "rock;blue;red;Total\nd;1;2;3\ne;2;0;2\nTotal;3;2;5",
    ],
)
def test_every_layout_gives_the_same_answers(write, text):
    answers = read(write(text))
    assert answers.fingerprint == read(write(COUNTS)).fingerprint
    assert answers.to_frame()["response"].tolist() == ["blue", "red", "red", "blue", "blue"]
    assert dict(answers.exemplars.to_numpy()) == TAUGHT and answers.stimuli == tuple("abcde")


def test_a_column_for_each_stimulus(write):
    answers = read(write("participant,d,e\nann,red,blue\nbo,blue,"), layout="people_in_rows")
    rows = [["d", "red", "ann"], ["e", "blue", "ann"], ["d", "blue", "bo"]]
    assert answers.to_frame().to_numpy().tolist() == rows


def test_groups_may_learn_different_exemplars_and_all_of_it_is_kept(write):
    taught = write("group,stimulus,category,training\ng,a,x,1\ng,b,y,1\ng,c,y,0\nh,b,x,1\nh,c,z,1")
    taught = pd.read_csv(taught)
    answers = read(write("group,stimulus,response\ng,d,y\nh,d,z\nh,a,x"), taught)
    assert answers.lesson.tolist() == [0, 1, 1] and answers.n_categories.tolist() == [2, 2, 2]
    assert answers[1:].exemplars["stimulus"].tolist() == ["b", "c"]
    for copy in (
        read(answers.to_frame(), answers.exemplars),
        from_dataset(answers.to_dataset()),
        pickle.loads(pickle.dumps(answers)),
        answers[:1] + answers[1:],
    ):
        assert copy == answers and copy.fingerprint == answers.fingerprint
    with pytest.raises(bs.InputError, match="line 2: response is 'z', which is none of 'x', 'y'"):
        read(write("group,stimulus,response\ng,d,z"), taught)
    with pytest.raises(bs.InputError, match="line 2: group is 'k', but the exemplars are of"):
        read(write("group,stimulus,response\nk,d,x"), taught)


def test_without_exemplars_it_is_a_confusion_matrix(write):
    square = pd.DataFrame([[5, 1, 0], [2, 6, 0], [0, 1, 4]], list("ptk"), list("ptk"))
    answers = bs.read_categorisations(square)
    table = answers.to_frame()
    found = pd.crosstab(table["stimulus"], table["response"])
    assert np.array_equal(found.loc[square.index, square.columns], square)
    assert answers.has_lone_exemplars and read_any(table) == [answers]
    assert bs.read_categorisations(write(square.to_csv())) == answers


@pytest.mark.parametrize(
    ("text", "exemplars", "message"),
    [
        (COUNTS, None, "line 2: response is 'blue'.*give exemplars="),
        ("stimulus,red,blue\nd,2,1\ne,0,2", None, "give exemplars="),
        ("stimulus,red,bleu\nd,2,1", TAUGHT, "there is none for 'blue'"),
        ("stimulus,red,blue\nd,0.7,0.3", TAUGHT, "line 2.*not a share"),
        ("stimulus,response\nd,timeout\nd,red", TAUGHT, "line 2.*list it in missing="),
        (COUNTS.replace("count", "n") + "\nf,red,1\nf,blue,3", TAUGHT, "Name the counts"),
        (COUNTS, {"a": "red", "b": "red"}, "two or more categories"),
        (COUNTS, pd.DataFrame({"stimulus": list("aab"), "category": list("xyy")}), "'a' again"),
    ],
)
def test_what_is_refused(write, text, exemplars, message):
    with pytest.raises(bs.InputError, match=message):
        read(write(text), exemplars)


def test_missing_answers_and_percentages(write):
    answers = read(write("stimulus,response\nd,timeout\nd,red"), missing=["timeout"])
    assert len(answers) == 1 and "1 × answer given as missing" in str(answers)
    with pytest.warns(bs.BayessimWarning, match="If these are percentages"):
        read(write("stimulus,red,blue\nd,67,33\ne,50,51"))


def test_the_command_line_reads_them(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "answers.csv").write_text(COUNTS)
    (tmp_path / "taught.csv").write_text("stimulus,category\na,red\nc,blue")
    assert main(["check", "answers.csv", "--exemplars", "taught.csv"]) == 0
    assert capsys.readouterr().out.startswith("5 answers")

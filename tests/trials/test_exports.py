"""Experiment software's files as it really writes them, and as people join and copy them."""

import json

import pandas as pd
import pytest

from bayessim.errors import BayessimWarning, InputError
from bayessim.trials import read_trials


@pytest.fixture(params=["json", "csv"])
def saved(request, write):
    def saved(records, name="data"):
        if request.param == "json":
            return write(json.dumps(records), f"{name}.json")
        cells = [{k: v if type(v) is str else json.dumps(v) for k, v in r.items()} for r in records]
        return write(pd.DataFrame(cells).to_csv(index=False), f"{name}.csv")

    return saved


@pytest.fixture
def records(files):
    return lambda name: json.loads((files / f"jspsych_{name}.json").read_text())


@pytest.mark.parametrize(
    ("name", "label"), [("markup", "img/{}.png"), ("video", "{}.mp4"), ("timeline_variables", "{}")]
)
def test_jspsych_gives_the_clean_trials(saved, records, shown, truth, name, label):
    expected = [" ".join(map(label.format, row.split())) for row in truth]
    assert shown(read_trials(saved(records(name)))) == expected


def test_markup_that_tells_stimuli_apart_is_kept(saved, shown):
    def trial(query, *choices):
        return {"stimulus": query, "choices": choices, "response": 0}

    assert shown(read_trials(saved([trial("<p>a</p>", "b", "<b>c</b>")]))) == ["a b c"]
    red, blue = "<i class=red>x</i>", "<i class=blue>x</i>"
    with pytest.warns(BayessimWarning, match="differ only in markup"):
        trials = read_trials(saved([trial(red, "a", "b"), trial(blue, "a", "b")]))
    assert trials.stimuli == (blue, red, "a", "b")


def test_choices_that_never_change_may_be_buttons(saved):
    rows = [{"stimulus": query, "choices": ["Left", "Right"], "response": 0} for query in "abc"]
    with pytest.warns(BayessimWarning, match="If they are keys or buttons"):
        read_trials(saved(rows))


def test_keys_must_be_explained(saved, records, shown, truth):
    path = saved(records("keys"))
    with pytest.raises(InputError, match=r"which option the keys '0', '1' select.*keys="):
        read_trials(path, skip_bad_rows=True)
    assert shown(read_trials(path, keys={1: "ref1", "0": "ref2"})) == truth
    with pytest.raises(InputError, match="response is '0', which selects none"):
        read_trials(path, keys={1: "ref1", 2: "ref2"})


def test_positions_that_an_experiment_worked_out_from_keys(saved, write, records, shown, truth):
    rows = [row | {"response": 1 - int(row["response"])} for row in records("keys")]
    assert shown(read_trials(write(json.dumps(rows), "numbers.json"))) == truth
    catch = rows[0] | {"query": "dog", "ref1": "cat", "ref2": "dog"}
    assert shown(read_trials(saved(rows + [catch | {"response": "1"}] * 5))) == truth
    with pytest.raises(InputError, match="come from a keyboard"):
        read_trials(saved(rows + [catch | {"response": "0"}] * 5))


def test_workers_who_share_a_slot_are_told_apart(saved, records):
    rows = records("reissued_slot")
    trials = read_trials(saved([*rows, rows[0] | {"participant": "slot2"}]))
    assert trials.participants == ("slot1 (worker0)", "slot1 (worker1)", "slot2")
    assert read_trials(trials.to_frame()) == trials
    apart = [saved([r for r in rows if r["prolific_pid"] == w], w) for w in ("worker0", "worker1")]
    assert read_trials(apart) == trials[:24]


def test_each_run_in_a_file_is_a_participant(files, saved, shown, truth):
    trials = read_trials(files / "jatos_three_people.txt")
    assert shown(trials) == truth
    assert trials.participant.tolist() == [0] * 8 + [1] * 8 + [2] * 8
    people = list(map(json.loads, (files / "jatos_three_people.txt").read_text().splitlines()))
    joined = read_trials(saved([row for person in people for row in person]))
    assert joined.participants == ("data run 1", "data run 2", "data run 3")
    assert read_trials(saved([people[0][i] for i in (3, 1, 7, 0, 5, 2, 6, 4)])).participants == ()


def test_salmon_s_names_with_spaces(files, shown):
    table = pd.read_csv(files / "salmon_names_with_spaces.csv")
    trials = read_trials(table.assign(response_time=[-1.0] + [1.5] * 14))
    names = table["winner_object"].str.removeprefix("<img src='/static/targets/").str[:-4]
    assert (len(trials.stimuli), trials.to_frame()["ref1"].tolist()) == (5, names.tolist())
    assert pd.isna(trials.rt_ms[0]) and (trials.rt_ms[1:] == 1500).all()
    newer = table.rename(columns=lambda name: name.replace("_object", "_html"))
    assert shown(read_trials(newer.drop(columns="head_filename"))) == shown(trials)
    with pytest.warns(BayessimWarning, match="labelled by their indices"):
        assert read_trials(table.filter(regex="(?<!object)$")).stimuli == tuple("01234")


def test_next(write, shown):
    trials = read_trials(write("Participant ID,Center,Left,Right,Answer\n7,a,b,c,c"))
    assert (shown(trials), trials.participants) == (["a c b"], ("7",))


def test_real_next_archive(real_data):
    path = real_data / "exports/next_responses.csv.zip"
    assert read_trials(path).to_frame()["ref1"].tolist() == pd.read_csv(path)["Answer"].tolist()


@pytest.mark.parametrize("cell", ["#DIV/0!", "-3", "slow"])
def test_a_bad_response_time_costs_only_the_time(files, write, shown, truth, cell):
    path = write((files / "bad_response_time.csv").read_text().replace("#DIV/0!", cell))
    with pytest.warns(BayessimWarning, match=f"line 5: rt_ms is '{cell}'"):
        trials = read_trials(path)
    assert shown(trials) == truth
    assert pd.isna(trials.rt_ms).nonzero()[0].tolist() == [3]


def test_a_second_header_must_be_the_same(files, write, shown):
    with pytest.raises(InputError, match="line 14 is a second header"):
        read_trials(files / "joined_in_another_order.csv", skip_bad_rows=True)
    start = "query,ref1,ref2,note\na,b,c,\n"
    for header in ("query,ref1,ref2,note,rt", "query,ref1,ref2,ref3", "Ref 2,Query,Ref 1"):
        with pytest.raises(InputError, match="line 3 is a second header"):
            read_trials(write(f"{start}{header}\nc,b,a"), skip_bad_rows=True)
    assert shown(read_trials(write(f"{start}\ufeffQuery,Ref 1,REF2\nc,b,a"))) == ["a b c", "c b a"]
    assert len(read_trials(write("item1,item2,item3,odd\nitem2,item1,item3,item3"))) == 1


def test_copies_of_a_file_are_refused(files, write, tmp_path):
    original, table = files / "s01.csv", pd.read_csv(files / "s01.csv")
    table[5:20].to_excel(tmp_path / "earlier.xlsx", index=False)
    for copy in (write(original.read_text(), "s01 (1).csv"), tmp_path / "earlier.xlsx"):
        with pytest.raises(InputError, match="these are copies") as refusal:
            read_trials([original, copy])
        assert "s01.csv" in str(refusal.value) and copy.name in str(refusal.value)
    slower = write(table.assign(rt_ms=table["rt_ms"] + 1).to_csv(index=False), "s02.csv")
    assert read_trials([original, slower]).participants == ("s01", "s02")
    with pytest.warns(BayessimWarning, match=r"line 2 and from .*line 27, the same trials"):
        read_trials(write(original.read_text() * 2))


def test_equal_files_without_times_may_be_two_people(files, write):
    clean = files / "clean.csv"
    with pytest.raises(InputError, match="as copies of one file do"):
        read_trials([clean, write(clean.read_text(), "clean - Copy.csv")])
    with pytest.warns(BayessimWarning, match="hold the same rows"):
        assert len(read_trials([clean, write(clean.read_text(), "bo.csv")])) == 48


@pytest.mark.parametrize("row", ["a,b,c,#REF!,g", "a,b,c,p,#N/A", "a,#N/A,c,p,g", "a,b,#WERT!,p,g"])
def test_a_spreadsheet_s_error_is_no_label(write, row):
    with pytest.raises(InputError, match=r"line 3: .*spreadsheet's error"):
        read_trials(write("query,ref1,ref2,participant,group\na,b,c,p,g\n" + row))


def test_errors_use_the_user_s_own_headers(write):
    with pytest.raises(InputError, match="Its columns are 'target', 'Ref 1', 'ref2', 'choice'\\."):
        read_trials(write("target,Ref 1,ref2,choice\na,b,c,b"))

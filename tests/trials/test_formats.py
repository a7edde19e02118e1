import json

import h5py
import numpy as np
import pandas as pd
import pytest

from bayessim.errors import BayessimWarning, InputError
from bayessim.trials import Trials, read_trials


@pytest.fixture
def psiz(tmp_path):
    def psiz(**arrays):
        with h5py.File(tmp_path / "obs.hdf5", "w") as file:
            file.update({"n_select": [2, 1], "is_ranked": [False, True]} | arrays)
        return tmp_path / "obs.hdf5"

    return psiz


def test_old_psiz(psiz, shown):
    trials = read_trials(psiz(stimulus_set=[[0, 3, 1, 2], [2, 1, 0, -1]], group_id=[0, 0]))
    assert shown(trials) == ["0 3 1 2", "2 1 0"]
    assert [str(kind) for kind in trials.types] == ["2-choose-1", "3-choose-2 unranked"]
    assert trials.groups == trials.participants == ()


def test_later_psiz(psiz, shown):
    path = psiz(
        stimulus_set=[[1, 4, 2, 3], [3, 2, 1, 0]],
        mask_zero=True,
        groups=[[0, 1], [0, 2]],
        agent_id=[0, 5],
        rt_ms=[-1.0, 20.5],
        weight=[1, 0.5],
    )
    with pytest.warns(BayessimWarning, match="weights"):
        trials = read_trials(path)
    assert shown(trials) == ["1 4 2 3", "3 2 1"]
    assert (trials.groups, trials.participants) == (("1", "2"), ("0", "5"))
    np.testing.assert_array_equal(trials.rt_ms, [np.nan, 20.5])


def test_psiz_files_without_observations(psiz):
    rows = [[0, 1, 2, 3]] * 2
    for arrays, message in [
        ({}, "no 'stimulus_set'"),
        ({"stimulus_set": rows, "class_name": "RankDocket"}, "without answers"),
        ({"stimulus_set": rows, "rt_ms": [1]}, "rt_ms has shape"),
    ]:
        with pytest.raises(InputError, match=message):
            read_trials(psiz(**arrays))


def test_salmon(write, shown):
    names = "head_filename,left_filename,right_filename,winner_filename"
    header = f"head,left,right,winner,puid,response_time,{names}\n"
    trials = read_trials(write(header + "0,1,2,2,u,1.001,a,b,c,c"))
    assert (shown(trials), trials.participants, trials.rt_ms[0]) == (["a c b"], ("u",), 1001)
    assert shown(read_trials(write(header + "0,1,2,2,u,1,,,,"))) == ["0 2 1"]
    with pytest.raises(InputError, match="line 2: winner is 'd'"):
        read_trials(write(header + "0,1,2,3,u,1,a,b,c,d"))


@pytest.fixture(params=["json", "csv"])
def jspsych(request, write):
    def jspsych(*rows):
        common = {"trial_type": "html-button-response", "subject": "s", "rt": 500}
        records = [common | row for row in rows]
        if request.param == "json":
            return write(json.dumps(records), "data.json")
        cells = [{k: v if type(v) is str else json.dumps(v) for k, v in r.items()} for r in records]
        return write(pd.DataFrame(cells).to_csv(index=False))

    return jspsych


def test_jspsych_stimulus_and_choices(jspsych, shown):
    rows = [
        {"stimulus": "<p>Welcome</p>", "choices": ["Go"], "response": 0},
        {"stimulus": "+", "response": None},
        {"stimulus": "a", "choices": ["b", "c"], "response": 1},
        {"stimulus": "a", "choices": ["b", "a"], "response": 0},
    ]
    trials = read_trials(jspsych(*rows))
    assert (shown(trials), trials.participants, trials.rt_ms[0]) == (["a c b"], ("s",), 500)
    assert (trials.n_instruction_rows, trials.catch["passed"].tolist()) == (2, [False])
    assert read_trials(trials.to_frame()) == trials
    with pytest.raises(InputError, match="only catch trials and instruction rows"):
        read_trials(jspsych(*rows[:2]))


def test_jspsych_with_our_columns(jspsych, shown):
    query = {"query": "a", "ref1": "b", "ref2": "c", "ref3": "d", "choice1": None, "catch": False}
    trials = read_trials(
        jspsych(
            {"stimulus": "Consent?", "choices": ["Yes", "No"], "response": 0},
            query | {"n_select": 2, "ranked": True, "response": [2, 0]},
            query | {"ref3": None, "response": 1},
            query | {"ref3": "a", "catch": True, "response": 2},
            {"item1": "a", "item2": "b", "item3": "c", "response": 1},
        )
    )
    assert shown(trials) == ["a d b c", "a c b", "b a c"]
    assert (trials.n_instruction_rows, trials.catch["passed"].tolist()) == (1, [True])
    assert read_trials(trials.to_frame()) == trials


@pytest.mark.parametrize(
    ("response", "message"), [(None, "timed out"), (2, "from 0 to 1"), ("f", "response is 'f'")]
)
def test_jspsych_bad_responses(jspsych, response, message):
    trial = {"stimulus": "a", "choices": ["b", "c"]}
    with pytest.raises(InputError, match=f"(line 3|record 2): .*{message}"):
        read_trials(jspsych(trial | {"response": 0}, trial | {"response": response}))


def test_responses_that_count_from_one_cannot_be_skipped(jspsych):
    rows = [{"stimulus": "a", "choices": ["b", "c"], "response": r} for r in (1, 2, 2)]
    with pytest.raises(InputError, match="count from 0"):
        read_trials(jspsych(*rows), skip_bad_rows=True)


def test_cblearn_and_vice_orders(shown):
    rows = np.array([[0, 1, 2], [10, 2, 1]])
    assert Trials.from_cblearn(rows).to_triplets().astype(int).to_numpy().tolist() == rows.tolist()
    for responses in ([True, False], [1, -1]):
        assert shown(Trials.from_cblearn(rows, responses)) == ["0 1 2", "10 1 2"]
    odd = Trials.from_vice([[0.0, 1.0, 2.0]], labels=["x", "y", "z"], participant=[4])
    assert (odd.to_frame()["odd"].tolist(), odd.participants) == (["z"], ("4",))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"triplets": [[0, 1, 2, 3]]}, "shape"),
        ({"triplets": [[0, 1, -1]]}, "whole numbers from 0"),
        ({"triplets": [[0, 1, 1]]}, "row 0: '1' appears twice"),
        ({"responses": [0]}, "undecided"),
        ({"labels": ["a", "b"]}, "only 2 labels"),
        ({"labels": ["a", "b", "a"]}, "'a' twice"),
    ],
)
def test_bad_arrays(arguments, message):
    with pytest.raises(InputError, match=message):
        Trials.from_cblearn(**{"triplets": [[0, 1, 2]]} | arguments)


def test_real_psiz_file_matches_the_bird_table(real_data):
    table = read_trials(real_data / "birds16.csv")
    psiz = read_trials(real_data / "exports/psiz_obs.hdf5")
    assert (table.types, table.type_index.tolist()) == (psiz.types, psiz.type_index.tolist())
    assert len(set(zip(table.shown.flat, psiz.shown.flat, strict=True))) == 208 + 1


def test_real_salmon_and_jspsych_files(real_data):
    with pytest.raises(InputError, match=r"(?s)2 of 1,000 rows.*line 340.*line 715"):
        read_trials(real_data / "exports/salmon_responses.csv")
    trials = read_trials(real_data / "exports/jspsych.csv")
    assert (len(trials), trials.catch["passed"].sum(), trials.n_instruction_rows) == (220, 10, 239)

"""Screen order must never pass for the answer, whatever the answer's column is called."""

import numpy as np
import pandas as pd
import pytest

from bayessim.errors import BayessimWarning, InputError
from bayessim.trials import read_trials


@pytest.fixture
def screen(files):
    """The clean trials in screen order, and the position of each answer."""
    table = pd.read_csv(files / "answer_as_side.csv")
    return table, (table.pop("side") == "right").to_numpy(dtype=int)


@pytest.mark.parametrize(
    ("name", "column"),
    [("answer_under_another_name.csv", "most_similar"), ("answer_as_side.csv", "side")],
)
def test_the_refusal_s_remedy_gives_the_clean_trials(files, shown, truth, name, column):
    with pytest.raises(InputError, match=f"columns={{'{column}': 'choice1'}}"):
        read_trials(files / name, skip_bad_rows=True)
    assert shown(read_trials(files / name, columns={column: "choice1"})) == truth


@pytest.mark.parametrize("form", ["{}", "img/{}.png", '["{}"]', "{}; other"])
def test_labels_are_found_under_any_name(screen, form):
    table, position = screen
    answers = [form.format(a.title()) for a in np.where(position, table["ref2"], table["ref1"])]
    answers[3:6] = "timeout", "", "NA"
    with pytest.raises(InputError, match="'Q7' names one of each trial's references"):
        read_trials(table.assign(Q7=answers))


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("x", ["L", "R"]),
        ("x", ["ref1", "ref2"]),
        ("picked", [0, 1]),
        ("Button", [1, 2]),
        ("key_resp.keys", ["f", "j"]),
        ("keycode", [70, 74]),
        ("chose_left", [True, False]),
    ],
)
def test_positions_and_keys_are_read_once_explained(screen, shown, truth, column, values):
    table, position = screen
    table[column] = np.array(values)[position]
    with pytest.raises(InputError, match="unclear where the answer is"):
        read_trials(table)
    keys = dict(zip(values, ["ref1", "ref2"], strict=True))
    assert shown(read_trials(table, columns={column: "choice1"}, keys=keys)) == truth
    with pytest.raises(InputError, match="no column of answers"):
        read_trials(table, keys=keys)


def test_positions_under_a_name_that_says_nothing_draw_a_warning(screen):
    table, position = screen
    with pytest.warns(BayessimWarning, match="'y' varies as positions or keys would"):
        read_trials(table.assign(y=position))
    with pytest.raises(InputError, match="'0', '1' name no stimulus"):
        read_trials(table.assign(choice=position))


def test_other_columns_are_only_carried(files, screen, shown, truth):
    table, position = screen
    clean = pd.read_csv(files / "clean.csv")
    carried = clean.assign(
        participant=["a", "b"] * 12,
        hand=["left", "right"] * 12,
        key_mapping=[1, 2] * 12,
        block=np.repeat([1, 2], 12),
        response_time=np.arange(24) * 7.5,
        correct=position == 1,
        left=table["ref1"],
        right=table["ref2"],
        nearer=clean["ref1"],
        farther=clean["ref2"],
        previous=clean["query"].shift(),
    )
    trials = read_trials(carried)
    assert shown(trials) == truth
    assert "choice1" not in trials.to_frame()


def test_the_user_can_confirm_the_order_and_the_table_then_reads_back(files, screen, shown, truth):
    table = pd.read_csv(files / "clean.csv").assign(side=np.array(["left", "right"])[screen[1]])
    trials = read_trials(table, selected_first=True)
    assert shown(trials) == truth
    assert read_trials(trials.to_frame()) == trials


def test_sides_follow_the_user_s_own_column_names(write, shown):
    path = write("query,Right,Left,choice\na,r,l,LEFT\na,r,l,right")
    assert shown(read_trials(path, columns={"Right": "ref1", "Left": "ref2"})) == ["a l r", "a r l"]
    assert shown(read_trials(write("item1,item2,item3,odd\na,b,c,middle"))) == ["b a c"]
    assert shown(read_trials(write("query,ref1,ref2,choice\nup,right,left,left"))) == [
        "up left right"
    ]


def test_keys_are_not_mistaken_for_labels_that_are_numbers(write, shown):
    text, keys = "query,ref1,ref2,choice\n0,2,1,1\n0,2,1,2\n", {1: "ref1", 2: "ref2", 3: "ref3"}
    assert shown(read_trials(write(text), keys=keys)) == ["0 2 1", "0 1 2"]
    for row in ("0,4,1,4", "0,3,1,3"):
        with pytest.raises(InputError, match=r"line 4: choice is '\d', which selects none"):
            read_trials(write(text + row), keys=keys)
    for bad, message in [({"f": 0}, "ref1 to ref8"), ({"f": "ref1", "F": "ref2"}, "two meanings")]:
        with pytest.raises(InputError, match=message):
            read_trials(write(text), keys=bad)

import io
import json

import numpy as np
import pandas as pd
import pytest

import bayessim as bs

BOARDS = """\
participant,board,item,x,y
ann,1,cat,0,0
ann,1,dog,1,0.5
ann,1,emu,5,5
ann,1,fox,2,1
ann,2,fox,7,1
ann,2,cat,3,3
ann,2,dog,4,2
"""
PLACES = [board for _, board in pd.read_csv(io.StringIO(BOARDS)).groupby("board")]
SORTS = "participant,item,pile\nann,cat,a\nann,dog,a\nann,emu,b\nbo,cat,x\nbo,dog,y\nbo,emu,y\n"


def test_boards(write):
    header, *rows = BOARDS.splitlines()
    mingled = [header, *(rows[i] for i in (0, 4, 1, 5, 2, 3, 6))]
    boards = bs.read_arrangements(write("\n".join(mingled)))
    assert boards.shown.tolist() == [[0, 1, 2, 3], [3, 0, 1, -1]]
    np.testing.assert_array_equal(boards.y, [[0, 0.5, 5, 1], [1, 3, 2, np.nan]])
    assert boards.participant.tolist() == [0, 0] and boards.size.tolist() == [4, 3]
    assert boards[1].stimuli == ("cat", "dog", "fox") and boards[1].x.tolist() == [[7, 3, 4]]
    assert boards.summary()["items a board"] == "3 to 4 (median 3.5)"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("board,", "round,", r"(?s)'round' divides.*columns={'round': 'board'}"),
        ("dog,4,2", "dog,4,", "line 8: y is empty"),
        ("ann,2,dog", "ann,3,dog", "line 6: its board has 2 usable items"),
        ("ann,1,emu", ",1,emu", "line 4: participant is empty"),
        ("7,1\nann,2,cat,3,3", "4,2\nann,2,cat,4,2", "line 6: every item of its board lies"),
        (",y\n", ",top\n", "no column 'y'"),
    ],
)
def test_bad_boards(write, old, new, message):
    with pytest.raises(bs.InputError, match=message):
        bs.read_arrangements(write(BOARDS.replace(old, new)))


def test_a_point_that_may_mark_thousands(write):
    with pytest.warns(bs.BayessimWarning, match="line 3: x is '1.211', which was read as 1.211"):
        bs.read_arrangements(write("item;x;y\na;57;39\nb;1.211;36\nc;680;358"))


def test_a_skipped_item_leaves_its_board(write):
    with pytest.warns(bs.BayessimWarning, match="Skipped 1 of 7"):
        boards = bs.read_arrangements(write(BOARDS.replace("5,5", "5,?")), skip_bad_rows=True)
    assert boards.x.tolist() == [[0, 1, 2], [7, 3, 4]] and "emu" not in boards.stimuli


def test_jspsych_free_sort(write):
    records = [{"trial_type": "instructions", "subject": "ann"}]
    for board in PLACES:
        places = board.rename(columns={"item": "src"})[["src", "x", "y"]].to_dict("records")
        records.append({"trial_type": "free-sort", "subject": "ann", "moves": []})
        records[-1] |= {"final_locations": places, "init_locations": places[::-1], "rt": 5}
    table = pd.DataFrame(records).map(lambda x: json.dumps(x) if type(x) is list else x)
    truth = bs.read_arrangements(write(BOARDS))
    for text in (json.dumps(records), table.to_csv(index=False)):
        boards = bs.read_arrangements(write(text))
        assert boards.fingerprint == truth.fingerprint and boards.n_instruction_rows == 1
        with pytest.raises(bs.InputError, match="read_arrangements"):
            bs.read_sorts(write(text))


def test_meadows_boards(write):
    stimuli = [{"id": name.upper(), "name": name} for name in ("fox", "emu", "dog", "cat")]
    trials = [
        {
            "positions": board.assign(id=board["item"].str.upper())[["id", "x", "y"]].to_dict(
                "records"
            )
        }
        for board in PLACES
    ]
    task = {"task": {"name": "shape"}, "stimuli": stimuli, "trials": trials}
    truth = bs.read_arrangements(write(BOARDS.replace("ann", "shy-koi")))
    documents = {
        "Meadows_x_v_v1_shy-koi_3_tree.json": task,
        "Meadows_x_v_v1_shy-koi_tree.json": {"tasks": [{"task": {"name": "consent"}}, task]},
        "Meadows_x_v_v1_shape_tree.json": {"shy-koi": task},
    }
    for name, document in documents.items():
        path = write(json.dumps(document), name)
        assert bs.read_arrangements(path).fingerprint == truth.fingerprint


@pytest.mark.parametrize(
    "text",
    [
        SORTS,
        "item,ann,bo\ncat,a,x\ndog,a,y\nemu,b,y",
        "Sorting\n;Product;ann;bo\n1;cat;1;3\n2;dog;1;1\n3;emu;2;1",
        ",ann,bo\nemu,wild,big\ndog,pet,big\ncat,pet,small",
        "Subject,cat,dog,emu\nann,1,1,2\nbo,1,2,2",
    ],
)
def test_sorts_in_any_layout(write, text):
    sorts = bs.read_sorts(write(text))
    assert sorts.fingerprint == bs.read_sorts(write(SORTS)).fingerprint
    assert sorts.participants == ("ann", "bo") and sorts.n_piles.tolist() == [2, 2]
    assert sorts.fingerprint != bs.read_sorts(write(SORTS.replace("dog,y", "dog,x"))).fingerprint


def test_one_file_for_each_sorter(write):
    ann = write("item,category\ncat,a\ndog,a\nemu,b", "ann.csv")
    bo = write("stimulus,pile\ncat,x\ndog,y\nemu,y", "bo.csv")
    assert bs.read_sorts([ann, bo]) == bs.read_sorts(write(SORTS))


def test_numbered_items_and_gaps_in_a_wide_sort(write):
    path = write(",1,2,3,4\n10,1,1,2,1\n20,1,2,1,2\n30,2,2,1,1\n40,2,NA,2,3")
    with pytest.raises(bs.InputError, match="whether the sorters stand in its columns or rows"):
        bs.read_sorts(path)
    sorts = bs.read_sorts(path, layout="sorters_in_columns")
    assert sorts.stimuli == ("10", "20", "30", "40") and sorts.size.tolist() == [4, 3, 4, 4]


@pytest.mark.parametrize("sorters", ["sub-01,sub-02,sub-03,sub-04", "A_1,A_2,B_1,B_2"])
def test_sorters_are_not_taken_for_pairs(write, sorters):
    sorts = bs.read_sorts(write(f"item,{sorters}\ncat,1,1,1,1\ndog,1,2,1,2\nemu,2,2,2,1"))
    assert sorts.participants == tuple(sorters.split(","))


def test_doubtful_sorts(write):
    with pytest.warns(bs.BayessimWarning, match="piles of one sort differ only in case"):
        bs.read_sorts(write(SORTS.replace("dog,a", "dog,A")))
    bs.read_sorts(write(SORTS.replace("cat,x", "cat,A")))  # another person's name for a pile
    with pytest.raises(bs.InputError, match="unlike the others: 'Preis'"):
        bs.read_sorts(write("item,Preis,ann,bo\ncat,5,a,x\ndog,6,a,y\nemu,7,b,y"))
    with pytest.raises(bs.InputError, match="line 3: pile is 'NA'"):
        bs.read_sorts(write(SORTS.replace("dog,a", "dog,NA")))
    with pytest.raises(bs.InputError, match="no column 'pile'"):
        bs.read_sorts(write("item,group\ncat,1\ndog,1\nemu,2"))

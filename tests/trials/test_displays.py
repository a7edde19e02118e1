import numpy as np
import pandas as pd
import pytest

from bayessim.errors import InputError
from bayessim.trials import read_displays, read_trials, write_table


@pytest.fixture
def displays():
    rows = [
        {"query": "a", "ref1": "b", "ref2": "c", "ref3": "d", "n_select": 2, "ranked": True},
        {"item1": "a", "item2": "b", "item3": "c"},
        {"query": "a", "ref1": "b", "ref2": "a", "catch": True},
    ]
    return read_displays(pd.DataFrame(rows).assign(wave=[1, 2, 3], participant="p"))


def padded(*rows):
    return np.array([[*row, *[-1] * (8 - len(row))] for row in rows])


def test_option_pairs(displays):
    first, second = displays.option_pairs([0])
    assert (first.tolist(), second.tolist()) == ([[0, 0, 0]], [[1, 2, 3]])
    first, second = displays.option_pairs([1])
    assert (first.tolist(), second.tolist()) == ([[1, 0, 0]], [[2, 2, 1]])
    with pytest.raises(InputError, match="one trial type"):
        displays.option_pairs([0, 1])


def test_by_type(displays):
    found = {str(kind): rows.tolist() for kind, rows in displays.by_type()}
    assert found == {"3-choose-2 ranked": [0], "odd-one-out": [1], "2-choose-1": [2]}


def test_answering_reorders_options_and_scores_catch_trials(displays, shown):
    trials = displays.answer(padded([2, 0, 1], [1, 2, 0], [0, 1]))
    assert shown(trials) == ["a d b c", "b c a"]
    assert trials.to_frame()["wave"].tolist() == [1, 2]
    assert trials.catch[["participant", "passed", "wave"]].to_numpy().tolist() == [["p", False, 3]]


@pytest.mark.parametrize("row", [[0, 0, 1], [0, 1], [0, 1, 2, 3]])
def test_an_order_must_be_a_permutation(displays, row):
    with pytest.raises(InputError, match="Row 0 of order"):
        displays.answer(padded(row, [0, 1, 2], [0, 1]))


def test_a_batch_is_refused_until_it_is_answered(displays, shown, tmp_path):
    batch, path = displays.to_frame(), tmp_path / "batch.csv"
    write_table(batch, path)
    assert read_displays(path) == displays
    for unanswered in (path, batch, displays):
        with pytest.raises(InputError, match="no answers"):
            read_trials(unanswered)
    answers = {"choice1": ["c", None, "a"], "choice2": ["b", None, None], "odd": [None, "c", None]}
    write_table(batch.assign(**answers), path)
    trials = read_trials(path)
    assert shown(trials) == ["a c b d", "c a b"]
    assert trials.catch["passed"].tolist() == [True]
    assert read_displays(path) == displays

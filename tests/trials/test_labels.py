import numpy as np
import pandas as pd
import pytest

from bayessim.errors import BayessimWarning, InputError
from bayessim.trials import read_trials


def test_labels_survive(write):
    trials = read_trials(write("query,ref1,ref2,participant\n007,NA,émeu,01\n鳥,1e3,NA,null"))
    assert trials.stimuli == ("007", "1e3", "NA", "émeu", "鳥")
    assert trials.participants == ("01", "null")


def test_a_padded_number_column_gives_the_same_stimuli(write, shown):
    frame = pd.DataFrame({"query": [1, 3], "ref1": [2, 1], "ref2": [3, 2], "ref3": [np.nan, 4]})
    assert shown(read_trials(frame)) == ["1 2 3", "3 1 2 4"]
    with pytest.warns(BayessimWarning, match="ref3 held only labels like '4.0'"):
        assert read_trials(write(frame.to_csv())) == read_trials(frame)


def test_other_float_twins_are_refused(write):
    with pytest.raises(InputError, match=r"line 3: '3', '3\.0' would be two stimuli"):
        read_trials(write("query,ref1,ref2\n1,2,3\n1,2,3.0"))


def test_decimal_labels_are_left_alone(write, shown):
    assert shown(read_trials(write("query,ref1,ref2\n0.5,1.0,2.0"))) == ["0.5 1.0 2.0"]


@pytest.mark.parametrize("pair", [("Cat", "cat"), ("sea lion", "sealion"), ("007", "7")])
def test_near_twins_are_kept_apart_with_a_warning(write, pair):
    with pytest.warns(BayessimWarning, match=f"{pair[0]!r} / {pair[1]!r}"):
        trials = read_trials(write(f"query,ref1,ref2\n{pair[0]},x,y\n{pair[1]},x,y"))
    assert len(trials.stimuli) == 4


def test_invisible_differences_are_one_label(write):
    trials = read_trials(write("query,ref1,ref2\n\u00e9,x,y\ne\u0301, x ,y\xa0"))
    assert trials.stimuli == ("x", "y", "\u00e9")


def test_r_s_padding_is_not_a_stimulus(write, shown):
    text = "query,ref1,ref2,ref3,ref4,rt_ms\na,b,c,NA,NA,NA\na,b,c,d,NA,3"
    with pytest.warns(BayessimWarning, match="'NA' only fills unused cells"):
        assert shown(read_trials(write(text))) == ["a b c", "a b c d"]


@pytest.mark.parametrize("rows", ["a,b,c,d\na,b,c,NA", "1,2,3,4\n1,NA,3,4"])
def test_a_doubtful_na_is_reported(write, rows):
    path = write("query,ref1,ref2,ref3\n" + rows)
    with pytest.raises(InputError, match="line 3: 'NA' may mean no stimulus"):
        read_trials(path)
    assert "NA" not in read_trials(path, missing="NA").stimuli
    with pytest.warns(BayessimWarning, match="line 3: 'NA' was read as a stimulus"):
        assert "NA" in read_trials(path, missing=[]).stimuli

import re

import pandas as pd
import pytest

from bayessim.errors import BayessimWarning, InputError
from bayessim.tables import limits
from bayessim.trials import TrialType, read_trials

HEADER = "query,ref1,ref2,ref3,n_select,ranked,choice1,choice2,rt_ms,catch\n"
GOOD = "a,b,c,d,1,,b,,,\n"


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        (",b,c,d,1,,b", "query is empty"),
        ("a,b,,,1,,b", "ref2 is empty"),
        ("a,b,b,d,1,,b", "'b' appears twice in the trial. Correct the label."),
        ("a,b,a,d,1,,b", "'a' appears twice in the trial. Correct the label, or mark it"),
        ("a,b,b,d,1,,b,,,true", "'b' appears twice"),
        ("a,b,c,d,1,,b,,,true", "catch is true, but no stimulus is shown twice"),
        ("a,b,c,d,1,,z", "choice1 is 'z', which was not shown as an option. Write one of 'b', "),
        ("a,b,c,d,1,,a", "choice1 is 'a', which was not shown"),
        ("a,b,c,d,1,,", "choice1 is empty, so the trial is unanswered"),
        ("a,b,c,d,2,1,,b", "choice1 is empty, but a later choice is not"),
        ("a,b,c,d,2,1,b,b", "choice2 is 'b', which was already chosen"),
        ("a,b,c,d,2,1,b", "n_select is 2, but the number of choices is 1"),
        ("a,b,c,d,1,1,b,c", "n_select is 1, but the number of choices is 2"),
        ("a,b,c,d,4,1,b", "n_select is 4. With 3 references"),
        ("a,b,c,d,0,1,b", "n_select is 0"),
        ("a,b,c,d,1.5,1,b", "n_select is 1.5"),
        ("a,b,c,d,two,1,b", "n_select is 'two'"),
        ("a,b,c,d,2,,b,c", "2 references are selected, but `ranked` is missing"),
        ("a,b,c,d,2,maybe,b,c", "ranked is 'maybe'"),
        ("a,b,c,,2,false,b,c", "n_select is 2 and ranked is false"),
        ("a,b,c,#REF!,1,,b", "'#REF!' is a spreadsheet's error"),
        ("a,b,c,d,1,,b,,,,x", "'x' stands beyond the header"),
    ],
)
def test_a_bad_row_is_named_or_skipped(write, shown, row, reason):
    path = write(HEADER + GOOD + row)
    with pytest.raises(InputError, match=re.escape(f"trials.csv, line 3: {reason}")):
        read_trials(path)
    with pytest.warns(BayessimWarning, match="Skipped 1 of 2 rows"):
        trials = read_trials(path, skip_bad_rows=True)
    assert (shown(trials), trials.stimuli) == (["a b c d"], tuple("abcd"))
    assert trials.n_skipped_rows == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("query,ref1,ref2\n", "is empty"),
        ("query,ref1\na,b", "no column 'ref2'"),
        ("item1,item2,item3\na,b,c", "no column 'odd'"),
        ("query,ref1,ref2,choice2\na,b,c,b", "no column 'choice1'"),
        ("item1,item2,item3,odd\na,b,c,d", "odd is 'd', which was not shown"),
        ("item1,item2,item3,odd\na,,c,c", "item2 is empty"),
        ("query,ref1,ref2,item1,item2,item3,odd\na,b,c,a,b,c,a", "both a query"),
        ("query,ref1,ref2,ref3,ref4\na,b,c,,d", "ref3 is empty, but a later reference"),
        ("query,ref1,ref2,ref3,n_select\na,b,c,d,", "n_select is empty"),
        ("query,ref1,ref2,ref9\na,b,c,d", "'ref9'"),
        ("query,ref0,ref1,ref2\na,b,c,d", "'ref0'"),
        ("query,ref1,ref2,Ref 1\na,b,c,d", "both mean ref1"),
        ("query,ref1,ref2,x,x\na,b,c,d,e", "two columns named 'x'"),
        ("query,ref1,ref2,group\na,b,c,g\na,b,c,", "line 3: group is empty"),
        ("query,ref1,ref2,response\na,b,c,c", "unclear where the answer is"),
        ("query,ref1,ref2,trial_type,response\na,b,c,test,1", "unclear where the answer is"),
        ("query,ref1,ref2,catch\na,a,c,1", "only catch trials"),
    ],
)
def test_unusable_tables(write, text, message):
    with pytest.raises(InputError, match=message):
        read_trials(write(text))


def test_lines_count_titles_gaps_and_cells_that_span_lines(write):
    text = 'Study\n\nquery,ref1,ref2,note\na,b,c,"two\nlines"\n\n,,,\na,a,c,\n'
    with pytest.raises(InputError, match="line 8: 'a' appears twice"):
        read_trials(write(text))


def test_a_frame_s_rows_go_by_their_index():
    frame = pd.DataFrame({"query": ["a", "b"], "ref1": "b", "ref2": "c"}, index=[10, 20])
    with pytest.raises(InputError, match="DataFrame, row 20: 'b'"):
        read_trials(frame)


def test_a_long_list_of_problems_is_cut_and_nothing_usable_is_an_error(write):
    with pytest.raises(InputError, match=r"(?s)25 of 25 rows.*line 21.*and 5 more"):
        read_trials(write("query,ref1,ref2\n" + "a,b,b\n" * 25), skip_bad_rows=True)


def test_the_last_place_of_a_full_ranking_is_optional(write, shown):
    header = "query,ref1,ref2,ref3,n_select,ranked,choice1,choice2,choice3\n"
    rows = ["q,a,b,c,3,1,c,b,a", "q,a,b,c,3,1,c,b,", "q,a,b,c,2,1,c,b,a", "q,a,b,c,,1,c,b,"]
    trials = read_trials(write(header + "\n".join(rows)))
    assert (shown(trials), trials.types) == (["q c b a"] * 4, (TrialType(3, 2, True),))


def test_catch_trials_are_scored(write):
    header = "query,ref1,ref2,ref3,n_select,ranked,item1,item2,item3,odd,catch\n"
    rows = ["a,b,c,d,1,1,,,,,no", "a,a,c,d,2,1,,,,,yes", "a,c,a,d,2,1,,,,,yes"]
    rows += ["a,c,a,d,2,0,,,,,yes", "a,c,d,a,2,0,,,,,yes", ",,,,,,a,z,a,z,yes", ",,,,,,a,z,a,a,yes"]
    trials = read_trials(write(header + "\n".join(rows)))
    assert trials.catch["passed"].tolist() == [True, False, True, False, True, False]
    assert (len(trials), trials.stimuli) == (1, tuple("abcd"))


def test_a_carried_response_column_survives(write):
    trials = read_trials(write("query,ref1,ref2,choice,response\na,b,c,c,right"))
    assert read_trials(trials.to_frame()) == trials


@pytest.mark.parametrize(
    ("limit", "message"),
    [("MAX_STIMULI", "4 stimuli"), ("MAX_TRIALS", "4 rows"), ("MAX_FILE_BYTES", "40 bytes")],
)
def test_limits(write, monkeypatch, limit, message):
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(InputError, match=f"{message}; the limit is 3"):
        read_trials(write("query,ref1,ref2\n" + "a,b,c\nb,c,d\n" * 2))

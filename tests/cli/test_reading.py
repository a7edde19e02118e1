"""The command line can give each remedy that a refusal names."""

from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("text", "remedy", "first_row"),
    [
        ("0 1 2\n", "--format cblearn", "0,1,2,"),
        ("0 1 2\n", "--format vice", "2,0,1,2"),
        ("query,ref1,ref2,side\na,b,c,right\na,b,c,left", "--column side=choice1", "a,c,b,"),
        ("query,ref1,ref2,side\na,b,c,right\na,b,c,left", "--selected-first", "a,b,c,"),
        ("query,ref1,ref2,choice\na,b,c,j\na,b,c,f", "--key f=ref1 --key j=ref2", "a,c,b,"),
    ],
)
def test_a_refusal_and_its_remedy(bayessim, text, remedy, first_row):
    Path("data.txt").write_text(text)
    refused = bayessim("check data.txt")
    assert refused.code == 1 and remedy.split()[0] in refused.err
    assert bayessim(f"check data.txt --table {remedy}").out.splitlines()[1].startswith(first_row)


def test_a_batch_is_not_written_over_a_table_whose_answers_are_unclear(bayessim):
    text = "query,ref1,ref2,side\na,b,c,right\na,b,c,left\n"
    Path("paid.csv").write_text(text)
    Path("stimuli.csv").write_text("stimulus\n" + "\n".join("abcdefghijkl"))
    assert "unclear where the answer is" in bayessim("check paid.csv").err
    refused = bayessim("design --stimuli stimuli.csv --trials 3 -o paid.csv")
    assert refused.code == 1 and "holds answered trials" in refused.err
    assert Path("paid.csv").read_text() == text
    for _ in range(2):  # a batch that nobody has answered may be replaced
        assert bayessim("design --stimuli stimuli.csv --trials 3 -o batch.csv").code == 0

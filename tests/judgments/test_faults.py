"""Made-up files in the layouts of real labs, each of which a reader could get wrong in silence."""

import re
import shlex
import warnings
from itertools import combinations
from pathlib import Path

import pandas as pd
import pytest

import bayessim as bs
from bayessim.cli import main
from bayessim.judgments import read_study

TREES = ["oak", "elm", "ash", "fir", "yew"]
RATINGS = [6, 5, 2, 1, 7, 3, 2, 4, 1, 6]
MEANS = [1.2, 2.1, 5.3, 6.4, 0.9, 4.6, 5.5, 3.8, 6.1, 1.7]
ALIKE, UNLIKE = {"direction": "similarity"}, {"direction": "dissimilarity"}


@pytest.fixture(autouse=True)
def _among_the_files(monkeypatch):
    monkeypatch.chdir(Path(__file__).parent / "faults")


def values(found, who=0):
    """One person's values for oak-elm, oak-ash and so on."""
    own = found[found.participant == who] if found.participants else found
    pairs = [frozenset(own.stimuli[code] for code in row) for row in own.shown]
    assert len(set(pairs)) == len(pairs) and set(own.stimuli) == set(TREES)
    by_pair = dict(zip(pairs, own.value.tolist(), strict=True))
    return [by_pair.get(frozenset(pair)) for pair in combinations(TREES, 2)]


def piles(sorts):
    first = sorts[0].to_frame()
    return sorted(sorted(own) for _, own in first.groupby("pile")["item"])


@pytest.mark.parametrize(
    ("name", "options", "count"),
    [
        ("question_wording.csv", ALIKE, 20),
        ("pairs_with_times.csv", ALIKE, 20),
        ("both_orders.csv", {}, 10),
        ("qualtrics.csv", ALIKE, 20),
        ("participant_as_subj.csv", {}, 20),
        ("psychopy_rows.csv", {"columns": {"slider.response": "similarity"}}, 10),
        ("psychopy_rows.csv", ALIKE, 10),
        ("buttons_with_fixation.json", ALIKE | {"levels": range(1, 8)}, 10),
    ],
)
def test_ratings_that_read(name, options, count):
    ratings = bs.read_ratings(name, **options)
    assert len(ratings) == count and values(ratings) == RATINGS
    assert max(len(ratings.participants), 1) == count / 10


@pytest.mark.parametrize(
    "name",
    [
        "matrix_with_means.csv",
        "r_dist_wrapped.txt",
        "numbered_rows.txt",
        "spss_matrix.csv",
        "rsa_rdms.hdf5",
        "square.mat",
    ],
)
def test_matrices_that_read(name):
    assert values(bs.read_matrix(name, **UNLIKE)) == MEANS


def test_other_matrices():
    assert values(bs.read_matrix("names_on_diagonal.csv", **ALIKE))[:3] == [83, 71, 26]
    with pytest.warns(bs.BayessimWarning, match="upper triangle holds only -1"):
        assert values(bs.read_matrix("code_triangle.csv")) == MEANS


def test_sorts_that_read():
    frame = pd.read_csv("sorts_for_index.csv", index_col=0)
    for source, people in [("sorters_in_rows.csv", 4), ("card_sort_export.csv", 2), (frame, 2)]:
        sorts = bs.read_sorts(source)
        assert sorts.participants == ("p1", "p2", "p3", "p4")[:people]
        assert piles(sorts) == [["ash", "elm", "oak"], ["fir", "yew"]]


def test_what_was_set_aside_is_told_and_addresses_are_not_kept():
    ratings = bs.read_ratings("qualtrics.csv", **ALIKE, skip_bad_rows=True)
    assert ratings.participants == ("R_1", "R_2")
    assert ratings.further_columns == ("StartDate", "Status", "Finished", "DistributionChannel")
    facts = ratings.summary()
    assert facts["layout"] == "a column for each pair, from Qualtrics"
    assert facts["columns"].startswith("participant from 'ResponseId'")
    assert facts["dropped columns"].startswith("'IPAddress', 'RecipientEmail'")
    assert facts["set aside"] == (
        "2 × further header row (line 2, 3); 1 × preview, test or spam (line 4)"
    )
    assert bs.read_ratings("psychopy_rows.csv", **ALIKE).n_instruction_rows == 2


def test_text_from_windows():
    ratings = bs.read_ratings("windows_excel.csv")
    assert ratings.value.tolist() == RATINGS and {"épicéa", "Rüster"} < set(ratings.stimuli)


def without(place, given):
    return [*given[:place], None, *given[place + 1 :]]


# The file, its options, the cause, and a test of what the first advice reads.
QUESTIONS = [
    ("ratings", "word_properties.csv", ALIKE, "which of 'sim'", lambda x: values(x) == RATINGS),
    (
        "ratings",
        "confidence_slider.json",
        ALIKE,
        "two answers",
        lambda x: values(x) == [rating - 1 for rating in RATINGS],
    ),
    ("ratings", "code_99.csv", {}, "'99', which looks", lambda x: values(x) == without(3, RATINGS)),
    ("ratings", "code_minus_1.csv", {}, "'-1'", lambda x: (len(x), x.scale.low) == (28, 1)),
    ("matrix", "code_999_matrix.csv", {}, "'999'", lambda x: values(x) == without(5, MEANS)),
    ("arrangements", "code_board.csv", {}, "-999", lambda x: "yew" not in x.stimuli),
    ("sorts", "sorts_with_remarks.csv", {}, "'Remarks'", lambda x: x.participants == ("p1", "p2")),
    ("arrangements", "boards_by_trial.csv", {}, "'Trial'", lambda x: x.size.tolist() == [3, 3]),
    (
        "ratings",
        "stacked_people.csv",
        UNLIKE,
        "matrices are stacked",
        lambda x: len(x) == 20 and values(x) == [2, 3, 6, 7, 1, 5, 6, 4, 7, 2],
    ),
    (
        "arrangements",
        "napping.csv",
        {},
        "people_in_columns",
        lambda x: x.x[:, 0].tolist() == [5, 40] and x.y[:, 0].tolist() == [6, 8],
    ),
    ("sorts", "two_sheets.xlsx", {}, "sheet=", lambda x: x.participants == ("p1", "p2")),
    ("ratings", ["scale_5.csv", "scale_7.csv"], {}, "1 to 5.*1 to 7", lambda x: x.scale.stated),
    ("ratings", ["scale_7.csv", "scale_100.csv"], {}, "1 to 7.*0 to 100", lambda x: x.scale.stated),
]


@pytest.mark.parametrize(("kind", "source", "options", "cause", "is_right"), QUESTIONS)
def test_every_call_and_command_of_a_refusal_works(
    advice, capsys, kind, source, options, cause, is_right
):
    read = getattr(bs, f"read_{kind}")
    found = advice(read, source, cause, **options)
    assert is_right(found[0])
    with pytest.raises(bs.InputError) as refusal:
        read(source, **options)
    commands = re.findall(r"(?m)^    bayessim (.*)$", str(refusal.value))
    for command, judgments in zip(commands, found, strict=True):
        with warnings.catch_warnings(action="ignore"):
            assert main(shlex.split(command)) == 0
        assert capsys.readouterr().out == f"{judgments}\n"


@pytest.mark.parametrize(
    ("read", "name", "cause"),
    [
        (bs.read_ratings, "question_numbers.csv", "question numbers, and nothing names the pairs"),
        (bs.read_sorts, "sorts_without_header.csv", "header seems to be missing"),
        (bs.read_ratings, "ratings.rds", "an R file.*write.csv"),
    ],
)
def test_refusals_that_no_option_mends(advice, read, name, cause):
    assert advice(read, name, cause) == []


def test_a_study_keeps_each_scale_apart():
    study = read_study(["scale_5.csv", "scale_100.csv", "scale_7.csv"])
    assert sorted(part.scale.high for part in study.parts.values()) == [5, 7, 100]
    with pytest.raises(bs.InputError, match="different scales"):
        bs.read_ratings("scale_5.csv") + bs.read_ratings("scale_7.csv")

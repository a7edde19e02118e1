"""Made-up files in the layouts of real labs, each of which a reader could get wrong in silence."""

import re
import shlex
import warnings
from itertools import combinations, product
from pathlib import Path

import pandas as pd
import pytest

import bayessim as bs
from bayessim.cli import main
from bayessim.judgments import read_study
from bayessim.judgments.unanswered import unrated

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
    pairs = [(source, 2) for source in ("card_sort_export.csv", "sorts_with_remarks.csv", frame)]
    for source, people in [("sorters_in_rows.csv", 4), *pairs]:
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


PAIRS = pd.DataFrame(combinations(TREES, 2), columns=["item1", "item2"]).assign(participant="p1")
OTHERS = [3, 5, 5, 4, 7, 2, 6, 4, 3, 5]


def by_pair(*forms):
    named = zip(forms, (RATINGS, OTHERS), strict=False)
    pairs = list(combinations(TREES, 2))
    return pd.DataFrame(
        [{f.format(*p): x for f, own in named for p, x in zip(pairs, own, strict=True)}]
    )


@pytest.mark.parametrize(
    "forms",
    [
        ["{}-{}", "RT {}-{}"],
        ["Q1_{}_{}"],
        ["{} / {} (1-7)"],
        ["How similar is {} to {}?"],
        ["similarity of {} vs {}", "similarity of {} vs {}_time"],
    ],
)
def test_words_around_a_pair_are_no_part_of_its_labels(forms):
    assert values(bs.read_ratings(by_pair(*forms), **ALIKE)) == RATINGS


@pytest.mark.parametrize(
    "table",
    [
        by_pair("sim_{}_{}", "conf_{}_{}"),
        by_pair("{} vs {}", "How sure? {} vs {}"),
        PAIRS.assign(rating=OTHERS, response=RATINGS),
        pd.concat([PAIRS.assign(q="a", rating=RATINGS), PAIRS.assign(q="sure", rating=OTHERS)]),
        pd.concat([PAIRS.assign(k=1, value=RATINGS), PAIRS.assign(k=2, value=OTHERS)]).sort_index(),
        pd.concat([PAIRS.assign(value=RATINGS), PAIRS.assign(value=range(50, 100, 5))]),
    ],
)
def test_two_answers_to_a_pair_need_the_user_s_word(advice, table):
    found = advice(bs.read_ratings, table, "two answers|nothing says which", **ALIKE)
    assert RATINGS in [values(ratings) for ratings in found if len(ratings) == 10]


def test_pairs_that_were_really_rated_twice_count_twice():
    first, turned = PAIRS.assign(similarity=RATINGS), {"item1": "item2", "item2": "item1"}
    assert len(bs.read_ratings(pd.concat([first, first.rename(columns=turned)]))) == 10
    for again in (
        first.rename(columns=turned).assign(similarity=OTHERS),
        first.rename(columns=turned).assign(rt_ms=range(900, 910)),
        first.rename(columns=turned)[:2],
    ):
        assert len(bs.read_ratings(pd.concat([first, again]))) == 10 + len(again)
    slip = first.rename(columns=turned).assign(similarity=[2, *RATINGS[1:]])
    with pytest.warns(bs.BayessimWarning, match="symmetric but for 1 pair"):
        assert len(bs.read_ratings(pd.concat([first, slip]))) == 11


def test_a_column_that_looks_like_people_is_pointed_out():
    table = pd.concat(
        [PAIRS.assign(ID=1, similarity=RATINGS), PAIRS.assign(ID=2, similarity=OTHERS)]
    )
    table = table.drop(columns="participant")
    with pytest.warns(bs.BayessimWarning, match="'ID' looks like participants"):
        assert "'ID' looks like people" in bs.read_ratings(table).summary()["look at"]
    assert bs.read_ratings(table, columns={"ID": "participant"}).participants == ("1", "2")
    assert bs.read_ratings(table, columns={"ID": "ignore"}).further_columns == ("ID",)
    assert values(bs.read_ratings(table, where={"ID": 1})) == RATINGS
    with pytest.raises(bs.InputError, match="no column 'Id no', which where= names"):
        bs.read_ratings(table, columns={"ID": "ignore"}, where={"Id no": 1})


def test_a_label_made_for_a_participant_holds_no_folder(tmp_path):
    paths = [tmp_path / name / "data.csv" for name in ("anna-smith", "bo-jones")]
    for path, own in zip(paths, (RATINGS, OTHERS), strict=True):
        path.parent.mkdir()
        PAIRS.drop(columns="participant").assign(similarity=own).to_csv(path, index=False)
    one, other = (bs.read_ratings(order, levels=range(1, 8)) for order in (paths, paths[::-1]))
    assert len(one.participants) == 2 and one[:10] == other[10:]
    assert all(re.fullmatch(r"data-[0-9a-f]{6}", label) for label in one.participants)


def test_codes_and_people_in_choices(advice, write):
    path = write("query,ref1,ref2,ref3,choice1,worker_id\na,b,c,d,c,w1\nb,a,c,-99,a,w2\n")
    trials = advice(bs.read_trials, path, "'-99', which looks like a code")[0]
    assert trials.stimuli == tuple("abcd") and trials.participants == ("w1", "w2")
    assert trials.position.tolist() == [1, 0] and trials[1:].position.tolist() == [0]
    assert bs.Trials.from_dataset((trials + trials).to_dataset()).position.tolist() == [1, 0] * 2
    numbered = pd.DataFrame({"query": 97, "ref1": [98, 98], "ref2": [99, 96], "choice1": 99})
    assert bs.read_trials(numbered, missing=99).stimuli == ("97", "98", "99")


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (bs.read_sorts, "item,p1,p2\na,1,1\nb,1,99\nc,2,99\nd,2,2", "'99', which looks"),
        (bs.read_sorts, "item,p1,p2\na,1,1\nb,1,0\nc,2,0\nd,2,2", "'0', which looks"),
        (bs.read_sorts, "subject,Alter,a,b,c\nann,23,1,1,2\nbo,31,1,2,2", "others: 'Alter'"),
        (bs.read_sorts, "subject,pile1,pile2,pile3\nann,a b,c,d\nbo,a,b c,d", "nobody put two"),
        (
            bs.read_matrix,
            "similarity,a,b,c,N\na,9,1,2,30\nb,1,9,3,30\nc,2,3,9,30\nN,30,30,30,",
            "'N'",
        ),
    ],
)
def test_what_is_no_answer_is_not_fitted(write, read, text, cause):
    with pytest.raises(bs.InputError, match=cause):
        read(write(text))


def test_rows_past_the_limit_are_counted_without_parsing(write, monkeypatch):
    monkeypatch.setattr("bayessim.tables.limits.MAX_TRIALS", 10)
    assert len(bs.read_trials(write("query,ref1,ref2\n" + '"a\nb",c,d\n' * 10))) == 10
    monkeypatch.delattr("bayessim.tables.raw_rows.table_from_rows")
    with pytest.raises(bs.InputError, match="11 rows; the limit is 10"):
        bs.read_trials(write("query,ref1,ref2\n" + "a,b,c\n" * 11))


def test_pairs_to_predict_keep_all_their_rows():
    pairs = pd.DataFrame(product(TREES, TREES), columns=["item1", "item2"])
    assert unrated(pairs, "similarity").to_frame()[["item1", "item2"]].equals(pairs)

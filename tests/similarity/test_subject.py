import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayessim as bs
from tests.fits import KERNEL, coordinates, displays

LINE = pd.DataFrame({"x": [0.0, 1.0, 2.0, 4.0], "y": [0.0, 0.0, 0.0, 0.0]}, index=list("qabc"))
HALVING = bs.Exponential(tau=1, beta=np.log(2), gamma=0)  # similarity is 2 ** -distance


def test_the_papers_equations_by_hand():
    query = {"query": "q", "ref1": "b", "ref2": "a", "ref3": "c"}
    table = pd.DataFrame(
        [
            query | {"n_select": 1, "ranked": True},
            query | {"n_select": 2, "ranked": True},
            query | {"n_select": 2, "ranked": False},
            {"item1": "q", "item2": "c", "item3": "a", "odd": "c"},
        ]
    )
    expected = [4 / 13, 4 / 13 * 8 / 9, 4 / 13 * 8 / 9 + 8 / 13 * 4 / 5, 8 / 11]
    np.testing.assert_allclose(
        np.exp(bs.VirtualSubject(LINE, HALVING).log_likelihood(table)), expected
    )


def test_attention_and_lapses_are_joined_by_label():
    table = pd.DataFrame(
        {"query": "q", "ref1": "a", "ref2": "b", "group": ["y", "x"], "participant": ["2", "1"]}
    )
    subject = bs.VirtualSubject(LINE, HALVING, {"x": [4, 0], "y": [0, 2]}, lapse={1: 0.5, 2: 0})
    np.testing.assert_allclose(np.exp(subject.log_likelihood(table)), [0.5, 0.5 * 0.8 + 0.25])
    assert subject.similarity("x").sel(stimulus="q", other="a") == pytest.approx(0.25)


def test_the_odd_one_is_picked_as_often_as_its_probability():
    shown = pd.DataFrame({"item1": ["a"] * 5000, "item2": "c", "item3": "q"})
    odd = bs.VirtualSubject(LINE, HALVING).respond(shown, seed=1).to_frame()["odd"]
    counts = odd.value_counts()[["c", "q", "a"]]
    assert stats.chisquare(counts, 5000 * np.array([8, 2, 1]) / 11).pvalue > 0.01


def test_answers_repeat_with_the_seed_and_keep_every_trial_type():
    subject = bs.VirtualSubject(coordinates(), KERNEL)
    shown = displays(subject.stimuli, 120, participants=3, mixed=True)
    trials = subject.respond(shown, seed=1)
    assert trials == subject.respond(shown, seed=1) != subject.respond(shown, seed=2)
    assert len(trials.types) == 6
    assert (
        subject.log_likelihood(trials).mean() > -np.log(trials.per_row("n_outcomes")).mean() + 0.3
    )


def test_random_displays_are_uniform_without_repeats():
    table = bs.random_displays("abcd", 12_000, n_references=2, n_select=1, seed=0)
    counts = table.value_counts(["query", "ref1", "ref2"])
    assert len(counts) == 24
    assert stats.chisquare(counts).pvalue > 0.01


def test_correlation_joins_by_label_and_leaves_out_the_diagonal():
    a, b = (bs.VirtualSubject(coordinates(seed=seed), KERNEL).similarity() for seed in (0, 1))
    upper = np.triu_indices(12, 1)
    expected = np.corrcoef(a.values[upper], b.values[upper])[0, 1]
    assert bs.similarity_correlation(a, b[::-1, ::-1]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"ref2": "bb", "group": "x"}, "Row 1 .*stimulus 'bb'.*Did you mean 'b'"),
        ({"ref2": "b", "group": "w"}, "Row 1 .*group 'w'.*'x', 'y'"),
    ],
)
def test_unknown_labels_name_the_row(row, message):
    table = pd.DataFrame([{"ref2": "b", "group": "x"}, row]).assign(query="q", ref1="a")
    with pytest.raises(bs.InputError, match=message):
        bs.VirtualSubject(LINE, HALVING, {"x": [1, 1], "y": [1, 1]}).log_likelihood(table)


def test_a_subject_needs_numbers():
    with pytest.raises(bs.InputError, match="a number for tau, gamma"):
        bs.VirtualSubject(LINE, bs.Exponential())
    with pytest.raises(bs.InputError, match="Give 2 weights"):
        bs.VirtualSubject(LINE, HALVING, {"x": [1, 1, 1]})
    with pytest.raises(bs.InputError, match="coordinate of 'c' in column 'x'"):
        bs.VirtualSubject(LINE.replace(4.0, np.nan), HALVING)

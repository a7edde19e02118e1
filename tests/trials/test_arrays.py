"""Index arrays: what their columns mean, which label an index has, and the order of stimuli."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from bayessim.errors import BayessimWarning, InputError
from bayessim.trials import Trials, read_trials

CHAIN = np.arange(10)[:, None] + np.arange(3)
NAMES = ["owl", "cat", "emu"]


@pytest.mark.parametrize("make", [Trials.from_cblearn, Trials.from_vice])
@pytest.mark.parametrize(
    "labels",
    [
        np.array(NAMES),
        {2: "emu", 0: "owl", 1: "cat", 9: "unused"},
        {"1": "cat", "0": "owl", "2": "emu"},
        {"emu": 2, "owl": 0, "cat": 1},
        pd.Series(NAMES).sort_values(),
        pd.Series(NAMES, index=list("xyz")),
    ],
)
def test_labels_go_by_index(make, labels):
    trials = make([[2, 0, 1]], labels=labels)
    row = trials.to_frame().iloc[0]
    assert row["query"] == "emu" if make is Trials.from_cblearn else row["odd"] == "cat"
    assert trials.stimuli == tuple(NAMES)


@pytest.mark.parametrize(
    "labels", [set(NAMES), "abc", pd.Series(NAMES, [1, 2, 3]), {"a": "b"}, ["a", None, "c"]]
)
def test_labels_that_do_not_name_each_index_are_refused(labels):
    with pytest.raises(InputError, match="label"):
        Trials.from_vice([[0, 1, 2]], labels=labels)


def test_stimuli_line_up_with_the_user_s_matrix():
    for trials in (Trials.from_vice(CHAIN), Trials.from_cblearn(CHAIN)):
        assert (
            trials.stimuli == read_trials(trials.to_frame()).stimuli == tuple(map(str, range(12)))
        )
    names = tuple("qwertyuiopas")
    trials = Trials.from_cblearn(CHAIN, labels=names)
    assert np.array_equal(trials.shown[:, :3], CHAIN)
    assert trials[:2].stimuli == names[:4]
    assert (
        (trials + trials[:2]).stimuli == Trials.from_dataset(trials.to_dataset()).stimuli == names
    )
    table = read_trials(trials.to_frame())
    assert (table, table.fingerprint) == (trials, trials.fingerprint)


def test_saved_trials_keep_the_order_of_their_draws():
    trials = Trials.from_cblearn(CHAIN)
    as_text = sorted(trials.stimuli)
    saved = trials.to_dataset()
    saved["stimuli"] = saved["stimuli"].copy(data=np.array(as_text, dtype=object))
    codes = np.array([*map(as_text.index, trials.stimuli), -1])[trials.shown]
    loaded = Trials.from_dataset(saved.assign(shown=saved["shown"].copy(data=codes)))
    assert (list(loaded.stimuli), loaded.shown.tolist()) == (as_text, codes.tolist())
    assert (loaded, loaded.fingerprint) == (trials, trials.fingerprint)


def test_cblearn_s_counts_and_odd_one_out_sets(shown):
    rows = [[0, 1, 2], [3, 1, 0]]
    trials = Trials.from_cblearn(rows, [3, -2], participant=["a", "b"])
    assert shown(trials) == ["0 1 2"] * 3 + ["3 0 1"] * 2
    assert trials.participant.tolist() == [0, 0, 0, 1, 1]
    with pytest.warns(BayessimWarning, match="read as counts"):
        Trials.from_cblearn(rows, [1, 2])
    with pytest.raises(InputError, match="the limit is"):
        Trials.from_cblearn(rows, [1, 10**12])
    for responses, odd in [(None, ["0", "3"]), ([2, 1], ["2", "1"])]:
        trials = Trials.from_cblearn(rows, responses, odd_one_out=True)
        assert trials.to_frame()["odd"].tolist() == odd


def test_advice_fits_the_function():
    with pytest.raises(InputError, match="appears twice") as refusal:
        Trials.from_vice([[0, 1, 2], [0, 1, 1]])
    assert "skip_bad_rows" not in str(refusal.value)
    with pytest.raises(InputError, match="different orders"):
        Trials.from_vice(pd.DataFrame(CHAIN)[::-1], participant=pd.Series(range(10)))


def test_files_of_indices_need_a_format(files, tmp_path):
    rows = np.loadtxt(files / "triplets_as_indices.txt")
    np.save(tmp_path / "t.npy", rows)
    np.savetxt(tmp_path / "t.csv.gz", rows, delimiter=",", header="made by numpy")
    meant = {
        "cblearn": Trials.from_cblearn(rows),
        "vice": Trials.from_vice(rows),
        "cblearn-odd": Trials.from_cblearn(rows, odd_one_out=True),
    }
    for source in (files / "triplets_as_indices.txt", *tmp_path.iterdir(), rows):
        with pytest.raises(InputError, match=r"which column is which.*--format"):
            read_trials(source)
        for format, trials in meant.items():
            assert read_trials(source, format=format) == trials
    with pytest.raises(InputError, match=r"line 1: .* is not three whole numbers"):
        read_trials(files / "clean.csv", format="vice")


# What Rank.as_sparse_outcome(4, selection) of PsiZ 0.13.1 gives for these ordered selections.
PSIZ_OUTCOMES = {(0, 1): 0, (1, 0): 3, (2, 3): 8, (3, 1): 10}


def test_psiz_s_outcome_indices(shown):
    sets, index = np.tile([5, 1, 2, 3, 4], (4, 1)), np.array([*PSIZ_OUTCOMES.values()])
    expected = ["5 1 2 3 4", "5 2 1 3 4", "5 3 4 1 2", "5 4 2 1 3"]
    for outcome in (index, index[:, None], np.eye(12)[index]):
        assert shown(Trials.from_psiz(sets, outcome, n_select=2)) == expected
    assert shown(Trials.from_psiz(sets, 0, n_select=2)) == expected[:1] * 4


def test_psiz_s_objects_with_sequences(shown):
    sets = np.array([[[1, 2, 3], [3, 1, 2]], [[2, 1, 2], [0, 0, 0]]])
    outcome = SimpleNamespace(
        index=np.array([[1, 0], [1, 0]]), depth=2, sample_weight=sets[..., 0] > 0
    )
    trials = Trials.from_psiz(
        SimpleNamespace(stimulus_set=sets, n_select=1),
        outcome,
        labels=dict(enumerate(NAMES, start=1)),
        participant=["ann", "bo"],
        group=SimpleNamespace(value=np.full((2, 2, 1), 7)),
    )
    assert shown(trials) == ["owl emu cat", "emu owl cat"]
    assert (trials.participants, trials.groups) == (("ann",), ("7",))
    assert trials.catch[["participant", "passed"]].to_numpy().tolist() == [["bo", True]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n_select": None}, "Say with n_select"),
        ({"content": [[0, 1, 2]]}, "counts stimuli from 1"),
        ({"labels": NAMES}, "off by one"),
        ({"outcome": [2]}, "from 0 to 1"),
        ({"outcome": [[0.3, 0.7]]}, "not probabilities"),
        ({"outcome": [0, 1]}, "outcome has shape"),
        ({"outcome": SimpleNamespace(index=[[0]], depth=56)}, "depth of 56"),
    ],
)
def test_bad_psiz_arrays(arguments, message):
    with pytest.raises(InputError, match=message):
        Trials.from_psiz(**{"content": [[1, 2, 3]], "outcome": [0], "n_select": 1} | arguments)

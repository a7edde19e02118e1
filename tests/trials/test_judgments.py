import pickle

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from bayessim.errors import BayessimWarning, InputError
from bayessim.trials import Trials, read_trials


def test_fields(mixed, shown):
    assert mixed.stimuli == ("NA", "cat", "dog", "emu", "fox")
    assert shown(mixed) == ["cat fox dog emu", "dog NA cat", "NA cat dog emu", "emu cat dog"]
    assert (mixed.shown.dtype, mixed.shown.shape) == (np.int32, (4, 9))
    assert (mixed.participants, mixed.participant.tolist()) == (("007", "p2"), [0, 0, 1, -1])
    assert (mixed.groups, mixed.group.tolist()) == (("expert", "novice"), [1, 1, 0, 0])
    np.testing.assert_array_equal(mixed.rt_ms, [1234.5, 812, np.nan, 640])


def test_summary(mixed):
    assert str(mixed).splitlines() == [
        "4 trials",
        "  stimuli:          5 ('NA', 'cat', 'dog' and 2 more)",
        "  participants:     2 ('007', 'p2'); unnamed in 1 row",
        "  groups:           'expert' (2), 'novice' (2)",
        "  trial types:      2-choose-1 (1), odd-one-out (1), 3-choose-2 unranked (1), "
        "3-choose-2 ranked (1)",
        "  implied triplets: 8",
        "  catch trials:     1 (1 passed), set aside",
        "  layout:           a row for each trial",
        "  columns:          query, ref1, ref2, ref3, n_select, ranked, choice1, choice2, item1, "
        "item2, item3, odd, participant, group, rt_ms, catch",
        "  ignored columns:  'block'",
        "  look at:          'block' looks like sessions or conditions, which are pooled",
    ]


def test_trials_stay_immutable_through_a_pickle(mixed):
    copy = pickle.loads(pickle.dumps(mixed))
    assert copy == mixed
    assert len(copy.catch) == 1
    with pytest.raises(ValueError, match="read-only"):
        copy.shown[0, 0] = 1
    with pytest.raises(AttributeError):
        copy.stimuli = ()


def test_editing_the_frame_leaves_the_trials_alone(mixed):
    frame = mixed.to_frame()
    assert read_trials(frame) == mixed
    frame.loc[0, "block"] = 9
    assert mixed.to_frame()["block"].tolist() == [1, 1, 2, 2]
    assert read_trials(frame) != mixed


def test_subsets_keep_only_their_labels(mixed, shown):
    part = mixed[[3, 2]]
    assert shown(part) == ["emu cat dog", "NA cat dog emu"]
    assert (part.participants, part.groups, len(part.types)) == (("p2",), ("expert",), 2)
    assert mixed[mixed.to_frame()["group"] == "expert"] == mixed[2:]
    assert len(mixed[[]]) == 0
    with pytest.raises(InputError, match="1 values for 4 rows"):
        mixed[[True]]


@pytest.mark.parametrize("cut", range(5))
def test_parts_add_up_to_the_whole(mixed, cut):
    joined = mixed[:cut] + mixed[cut:]
    assert joined == mixed
    assert joined.catch.equals(mixed.catch)


def test_joining_goes_by_label(write, shown):
    first = read_trials(write("query,ref1,ref2,note\nx,y,z,slow"))
    second = read_trials(write("query,ref1,ref2,block\na,z,x,2"))
    joined = first + second
    assert shown(joined) == ["x y z", "a z x"]
    assert joined.to_frame()["note"].fillna("").tolist() == ["slow", ""]
    np.testing.assert_array_equal(joined.to_frame()["block"], [np.nan, 2])
    with pytest.raises(InputError, match="name a group"):
        first + read_trials(write("query,ref1,ref2,group\nx,y,z,g"))
    with pytest.warns(BayessimWarning, match="'X' / 'x'"):
        first + read_trials(write("query,ref1,ref2\nX,y,z"))


def test_the_fingerprint_sees_what_the_likelihood_sees(write):
    def fingerprint(row):
        header = "query,ref1,ref2,ref3,ref4,n_select,ranked,participant,rt_ms\n"
        return read_trials(write(header + row)).fingerprint

    assert fingerprint("q,a,b,c,d,2,yes,p,1") == fingerprint("q,a,b,d,c,2,yes,p,2")
    assert fingerprint("q,a,b,c,d,2,no,p,1") == fingerprint("q,b,a,c,d,2,no,p,1")
    rows = ["q,a,b,c,d,2,yes,p", "q,b,a,c,d,2,yes,p", "q,a,b,c,d,2,no,p", "q,a,b,c,d,2,yes,o"]
    assert len({fingerprint(row) for row in [*rows, "r,a,b,c,d,2,yes,p"]}) == 5


def test_triplets(mixed):
    triplets = mixed.to_triplets()
    assert triplets.index.tolist() == [0, 0, 0, 1, 2, 2, 3, 3]
    assert [" ".join(row) for row in triplets.to_numpy()] == [
        *("cat fox dog", "cat fox emu", "cat dog emu", "dog NA cat"),
        *("NA cat emu", "NA dog emu", "cat dog emu", "dog cat emu"),
    ]


def test_disconnected_sets_are_named(write):
    with pytest.warns(BayessimWarning, match="2 sets.*'x', 'y', 'z'") as caught:
        trials = read_trials(write("query,ref1,ref2\nx,y,z\na,b,c\nd,c,a"))
    assert trials.components() == [("a", "b", "c", "d"), ("x", "y", "z")]
    assert caught[0].filename == __file__


@pytest.mark.parametrize("rows", [slice(None), slice(3, None), slice(0)])
def test_netcdf_is_lossless(mixed, rows, tmp_path):
    frame = mixed.to_frame().assign(**{"né/e": ["é", "", "NA", "x"], "seen": True, "x": 0.1})
    trials = (mixed + read_trials(frame))[rows]
    trials.to_dataset().to_netcdf(tmp_path / "t.nc", engine="h5netcdf")
    loaded = Trials.from_dataset(xr.load_dataset(tmp_path / "t.nc", engine="h5netcdf"))
    assert (loaded, str(loaded)) == (trials, str(trials))
    pd.testing.assert_frame_equal(loaded.to_frame(), trials.to_frame())
    pd.testing.assert_frame_equal(loaded.catch, trials.catch)


def test_format_version_1_stays_readable(shown):
    variables = {
        "stimuli": ("s", ["a", "b", "c"]),
        "participants": ("p", ["ann"]),
        "groups": ("g", []),
        "shown": (("trial", "position"), [[2, 0, 1, *[-1] * 6]]),
        "trial_type": (("trial", "type_field"), [[2, 1, 1, 0]]),
        "participant": ("trial", [0]),
        "group": ("trial", [-1]),
        "rt_ms": ("trial", [5.0]),
        "catch_0": ("catch_trial", [0], {"column": "participant"}),
        "catch_0_text": ("c", ["ann"]),
        "catch_1": ("catch_trial", [True], {"column": "passed"}),
        "catch_2": ("catch_trial", [0], {"column": "near_trial"}),
    }
    attrs = {"trials_format": 1, "n_instruction_rows": 3, "n_skipped_rows": 2}
    dataset = xr.Dataset(variables, attrs=attrs)
    trials = Trials.from_dataset(dataset)
    assert (shown(trials), trials.n_skipped_rows) == (["c a b"], 2)
    assert trials.catch.to_numpy().tolist() == [["ann", True, 0]]
    with pytest.raises(InputError, match="Upgrade"):
        Trials.from_dataset(dataset.assign_attrs(trials_format=2))

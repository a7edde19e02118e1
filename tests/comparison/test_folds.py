import numpy as np
import pandas as pd
import pytest

import bayessim as bs
from bayessim.comparison.folds import assign_folds, holds_out_people, predictable
from tests.fits import KERNEL, coordinates, displays

SHOWN = displays(coordinates().index, 222, participants=14, groups=("a", "b"), mixed=True)
TRIALS = bs.VirtualSubject(coordinates(), KERNEL).respond(SHOWN, seed=0)


def spread(*labels):
    counts = pd.crosstab(*labels)
    return (counts.max(axis=1) - counts.min(axis=1)).max()


@pytest.mark.parametrize("count", [2, 5, 10])
def test_every_fold_has_the_same_share_of_each_trial_type(count):
    fold = assign_folds(TRIALS, count, by="trial", seed=count)
    assert set(fold) == set(range(1, count + 1))
    assert np.ptp(np.bincount(fold)[1:]) <= 1
    assert spread(TRIALS.type_index, fold) <= 1
    assert not holds_out_people(TRIALS, fold)


def test_whole_participants_are_held_out_evenly_from_each_group():
    fold = assign_folds(TRIALS, 3, by="participant", seed=0)
    people = pd.DataFrame({"p": TRIALS.participant, "g": TRIALS.group, "f": fold}).drop_duplicates()
    assert len(people) == 14
    assert spread(people["g"], people["f"]) <= 1


def test_the_seed_decides_the_folds():
    first, again, other = (assign_folds(TRIALS, 5, by="trial", seed=seed) for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


def test_folds_can_be_given_as_labels():
    fold = assign_folds(TRIALS, TRIALS.to_frame()["group"], by="trial", seed=0)
    np.testing.assert_array_equal(fold, TRIALS.group + 1)
    assert not predictable(TRIALS, fold == 1, fold != 1, True).any()  # the rest lack that group


@pytest.mark.parametrize(
    ("folds", "by", "message"),
    [
        (1, "trial", "folds is 1"),
        (223, "trial", "from 2 to 222"),
        (15, "participant", "folds=14"),
        (5, "person", "unknown"),
        ([1, 2], "trial", "2 labels for 222"),
        ([1] * 222, "trial", "one fold"),
        ([1, 2] * 110 + [None, 1], "trial", "Row 220"),
        (np.arange(222) % 3, "participant", "split a participant"),
    ],
)
def test_unusable_folds_are_refused(folds, by, message):
    with pytest.raises(bs.InputError, match=message):
        assign_folds(TRIALS, folds, by=by, seed=0)

import pytest

from bayessim.errors import InputError
from bayessim.trials import ODD_ONE_OUT, TrialType


@pytest.mark.parametrize(
    ("kind", "name", "outcomes", "triplets"),
    [
        (TrialType(2, 1, True), "2-choose-1", 2, 1),
        (TrialType(8, 2, True), "8-choose-2 ranked", 56, 13),
        (TrialType(8, 2, False), "8-choose-2 unranked", 28, 12),
        (TrialType(8, 8, True), "8-choose-7 ranked", 40320, 28),
        (ODD_ONE_OUT, "odd-one-out", 3, 2),
    ],
)
def test_names_and_counts(kind, name, outcomes, triplets):
    assert (str(kind), kind.n_outcomes, kind.n_triplets) == (name, outcomes, triplets)


def test_equivalent_tasks_are_equal():
    assert len({TrialType(2, 1, False), TrialType(2, 1, True), TrialType(2, 2, True)}) == 1
    assert TrialType(3, 1, True) < ODD_ONE_OUT


@pytest.mark.parametrize(
    "fields",
    [(1, 1, True), (9, 1, True), (3, 0, True), (3, 4, True), (3, 3, False), (3, 1.5, True)],
)
def test_impossible_types_are_refused(fields):
    with pytest.raises(InputError):
        TrialType(*fields)

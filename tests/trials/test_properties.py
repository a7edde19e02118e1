"""Any table either round-trips or raises our own error."""

import warnings

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bayessim.errors import BayessimWarning, InputError
from bayessim.trials import Trials, read_trials, write_table

quick = settings(
    max_examples=25,
    deadline=None,
    database=None,
    derandomize=True,
    suppress_health_check=list(HealthCheck),
)
AWKWARD = ["007", "NA", "=a", "'=a", "-1", "a,b", 'a"b', "a\nb", "a\rb", "a;b", "é", "#", "$x$"]
labels = st.sampled_from(AWKWARD) | st.text("abc'=, \t\"鳥", min_size=1).map(lambda s: f"x{s}x")
cells = st.sampled_from([*"abcd", "", None, 1, 2, 2.0, "2.0", "true", "NA", "1,5", "[0]", "-1"])
OPTIONAL = ["ref3", "n_select", "ranked", "choice1", "choice2", "item1", "odd", "participant"]
OPTIONAL += ["group", "rt_ms", "catch", "note", "response", "time_elapsed", ""]


@pytest.fixture(autouse=True)
def _no_unexpected_warnings():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", BayessimWarning)
        yield


@st.composite
def judged_row(draw):
    """A valid row, with the stimuli in the order that `shown` must have."""
    query, *references = draw(st.lists(labels, min_size=3, max_size=9, unique=True))
    chosen = draw(st.permutations(references))[: draw(st.integers(1, len(references) - 1))]
    row = {"query": query, "n_select": len(chosen), "ranked": draw(st.booleans())}
    row |= {f"ref{i}": label for i, label in enumerate(references, start=1)}
    row |= {f"choice{i}": label for i, label in enumerate(chosen, start=1)}
    row |= {"participant": draw(labels), "note": draw(labels), "rt_ms": draw(st.floats(0, 1e9))}
    return row, [query, *chosen, *(label for label in references if label not in chosen)]


def assert_round_trips(trials, path):
    assert read_trials(trials.to_frame(), missing=[]) == trials
    assert Trials.from_dataset(trials.to_dataset()) == trials
    write_table(trials.to_frame(), path)
    assert read_trials(path, missing=[]) == trials


@quick
@given(st.lists(judged_row(), min_size=1, max_size=4))
def test_valid_tables_are_read_exactly(tmp_path, rows):
    trials = read_trials(pd.DataFrame([row for row, _ in rows]), missing=[])
    found = [[trials.stimuli[code] for code in row if code >= 0] for row in trials.shown]
    assert found == [expected for _, expected in rows]
    assert_round_trips(trials, tmp_path / "t.csv")


@quick
@given(st.lists(st.sampled_from(OPTIONAL), max_size=3), st.data())
def test_any_table_round_trips_or_is_refused(tmp_path, optional, data):
    names = ["query", "ref1", "ref2", *optional]
    row = st.lists(cells, min_size=len(names), max_size=len(names))
    frame = pd.DataFrame(data.draw(st.lists(row, min_size=1, max_size=5)), columns=names)
    try:
        trials = read_trials(frame, skip_bad_rows=True)
    except InputError:
        return
    assert_round_trips(trials, tmp_path / "t.csv")


@quick
@given(
    st.sampled_from([b"", b"query,ref1,ref2\n", b"query,ref1,ref2\na,b,c\n", b'[{"response":']),
    st.binary(max_size=20) | st.text('ab,;\n\r"[]{}1\0 ', max_size=20).map(str.encode),
)
def test_any_bytes_round_trip_or_are_refused(tmp_path, start, rest):
    (tmp_path / "f").write_bytes(start + rest)
    try:
        trials = read_trials(tmp_path / "f")
    except InputError:
        return
    assert_round_trips(trials, tmp_path / "t.csv")

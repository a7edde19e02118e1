"""What all kinds of judgment have in common, trials included."""

import pickle

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bayessim as bs
from bayessim.cli import main
from bayessim.judgments import from_dataset, read_any
from bayessim.judgments.base.observations import Labels, shared_labels, warn_if_disconnected
from bayessim.trials import write_table

KINDS = ("trials", "ratings", "arrangements", "sorts", "matrix")


def table_of(kind, seed=0, stimuli="abcdef"):
    """Twelve observations by three people in two groups, with a carried column."""
    rng, rows = np.random.default_rng(seed), []
    for i in range(12):
        items = rng.permutation(list(stimuli))[: rng.integers(3, len(stimuli) + 1)]
        pair = {"item1": items[0], "item2": items[1]}
        answers = {
            "trials": [{"query": items[0], "ref1": items[1], "ref2": items[2]}],
            "ratings": [pair | {"similarity": 1 + i % 5, "rt_ms": 500 + i}],
            "matrix": [pair | {"mean_dissimilarity": rng.random()}],
            "arrangements": [{"board": i, "item": s, "x": rng.random(), "y": i} for s in items],
            "sorts": [{"sort": i, "item": s, "pile": rng.choice(["=p", "q"])} for s in items],
        }
        person = {"participant": f"p{i % 3}", "group": "gh"[i % 3 > 0]}
        rows += [
            person | row | {"note": f"n{len(rows) + k}"} for k, row in enumerate(answers[kind])
        ]
    return pd.DataFrame(rows)


def read(kind, source):
    return getattr(bs, f"read_{kind}")(source)


@pytest.mark.parametrize("kind", KINDS)
def test_round_trips(kind, tmp_path):
    data = read(kind, table_of(kind))
    assert len(data) == 12 and data.participant.tolist() == [0, 1, 2] * 4
    write_table(data.to_frame(), tmp_path / "table.csv")
    data.to_dataset().to_netcdf(tmp_path / "saved.nc", engine="h5netcdf")
    saved = from_dataset(xr.load_dataset(tmp_path / "saved.nc", engine="h5netcdf"))
    for copy in (*read_any(tmp_path / "table.csv"), saved, pickle.loads(pickle.dumps(data))):
        assert copy == data and copy.fingerprint == data.fingerprint
        assert list(copy.summary().items())[:5] == list(data.summary().items())[:5]
        with pytest.raises(ValueError, match="read-only"):
            copy.shown[0, 0] = 1
    assert from_dataset(data[:0].to_dataset()) == data[:0] and str(data[:0]).startswith("0 ")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(2))
def test_parts_add_up_to_the_whole(kind, seed):
    data = read(kind, table_of(kind, seed))
    order = np.random.default_rng(seed).permutation(12)
    shuffled = data[order[:2]] + data[:0] + data[order[2:]]
    assert shuffled[np.argsort(order)] == data and shuffled.fingerprint != data.fingerprint
    assert len(read(kind, (data + data).to_frame())) == 24


def test_kinds_share_one_set_of_labels():
    ratings = read("ratings", table_of("ratings", stimuli="abc"))
    sorts = read("sorts", table_of("sorts", stimuli="cde").replace({"p0": "zed"}))
    labels = shared_labels([ratings, sorts])
    assert labels == (tuple("abcde"), ("p0", "p1", "p2", "zed"), ("g", "h"))
    codes = sorts.codes_in(labels)
    np.testing.assert_array_equal(codes.shown, sorts.shown + 2)
    assert codes.participant.tolist() == [3, 1, 2] * 4
    strangers = sorts.codes_in(Labels(labels.stimuli, ("p1",), ()))
    assert strangers.participant.tolist() == [-1, 0, -1] * 4 and (strangers.group == -1).all()
    with pytest.raises(bs.InputError, match="unknown stimuli: 'd', 'e'"):
        sorts.codes_in(shared_labels([ratings]))
    warn_if_disconnected([ratings, sorts])
    with pytest.warns(bs.BayessimWarning, match="2 sets that never share a judgment"):
        warn_if_disconnected([ratings, read("sorts", table_of("sorts", stimuli="xyz"))])


@pytest.mark.parametrize("kind", KINDS[1:])
def test_a_disconnected_study(kind):
    other = table_of(kind, stimuli="xyz").assign(participant="another")
    with pytest.warns(bs.BayessimWarning, match="2 sets that never share"):
        read(kind, pd.concat([table_of(kind, stimuli="abc"), other]))


@pytest.mark.parametrize("kind", KINDS)
def test_each_reader_names_the_right_one(kind, tmp_path):
    table_of(kind).to_csv(path := tmp_path / "paid.csv")
    for reader in set(KINDS) - {kind} - ({"ratings"} if kind == "matrix" else set()):
        with pytest.raises(bs.InputError, match=rf"paid.csv holds .*bs.read_{kind}\(\)"):
            read(reader, path)


@pytest.mark.parametrize(
    "text",
    [
        "target,stim1,stim2,response\na,b,c,0\nb,c,a,1\nc,a,b,0",
        "stim1,stim2,stim3,picked\na,b,c,a\nb,c,a,a\nc,a,b,b",
        "stimulus,red-mean,red-sd,blue-mean,blue-sd\na,1,2,3,4\nb,1,2,3,4",
    ],
)
def test_a_table_with_other_names_is_not_taken_for_ratings(write, text):
    with pytest.raises(bs.InputError, match="has no column 'query'"):
        read_any(write(text))


def test_a_batch_is_not_written_over_ratings(tmp_path):
    table_of("ratings").to_csv(path := tmp_path / "paid.csv")
    with pytest.raises(bs.InputError, match="holds answered"):
        bs.write_batch(table_of("trials"), path)


def test_check_takes_every_kind(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for kind in KINDS:
        table_of(kind).to_csv(f"{kind}.csv", index=False)
    (tmp_path / "ann.csv").write_text(",a,b,c\na,,1,2\nb,,,3\nc,,,")
    (tmp_path / "wide.csv").write_text("scent,ann,bo\na,1,1\nb,1,2\nc,2,2")

    def check(line):
        return main(["check", *line.split()]), "".join(capsys.readouterr())

    code, out = check(" ".join(f"{kind}.csv" for kind in KINDS))
    titles = [line for line in out.splitlines() if line.startswith("12 ")]
    assert code == 0 and titles == [
        f"12 {u}s" for u in ("trial", "rating", "board", "sort", "cell")
    ]
    assert "--direction" in check("ann.csv")[1]
    assert check("ann.csv --direction similarity")[1].startswith("3 cells")
    assert (
        "7 levels from 1 to 7, as stated" in check("ann.csv --direction similarity --levels 1:7")[1]
    )
    assert check("wide.csv --layout sorters_in_columns --table")[1].startswith(
        "participant,item,pile\nann,a,1\n"
    )
    assert "slider does not apply" in check("sorts.csv --slider 0:9")[1]
    assert check("sorts.csv ratings.csv --table")[0] == 1


@pytest.mark.parametrize("kind", KINDS)
def test_further_columns_can_be_left_out(kind):
    data = read(kind, table_of(kind))
    bare = from_dataset(data.keeping().to_dataset())
    assert bare.fingerprint == data.fingerprint and bare.further_columns == ()
    assert not bare.to_frame().isin(["n0", "=p"]).any(axis=None)
    assert data.keeping(data.further_columns) == data


def test_catch_trials_of_people_without_trials_are_not_kept(write):
    trials = bs.read_trials(
        write("participant,query,ref1,ref2,catch\nann,a,b,c,0\nann,a,a,c,1\nbo,a,a,c,1")
    )
    assert len(trials.catch) == 2 and trials.keeping().catch["participant"].tolist() == ["ann"]

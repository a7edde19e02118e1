import io
import json

import numpy as np
import pandas as pd
import pytest

import bayessim as bs
from bayessim.cli import main
from bayessim.trials import read_displays, read_table, write_table

LABELS = ["007", "NA", "=1+1", "émeu", "</script>", 'a,"b"', *(f"s{i}" for i in range(10))]
KINDS = [{}, {"n_references": 2}, {"n_references": 5, "ranked": False}, {"odd_one_out": True}]


def options_of(row):
    return [row[name] for name in row if name.startswith(("ref", "item"))]


def positions_picked(row):
    """An attentive participant, who otherwise prefers labels early in the alphabet."""
    options = options_of(row)
    order = sorted(
        range(len(options)),
        key=lambda i: (options.count(options[i]), options[i] != row.get("query"), options[i]),
    )
    return order[: int(row.get("n_select", 1))]


def displays_of(table):
    rows = table.to_dict("records")
    return sorted((row.get("query", ""), *sorted(options_of(row))) for row in rows)


@pytest.mark.parametrize("kind", KINDS, ids=str)
@pytest.mark.parametrize("ending", ["csv", "json"])
def test_an_answered_batch_reads_straight_back(tmp_path, kind, ending):
    designed = bs.design_trials(LABELS, {"novice": 20, "expert": 10}, seed=0, **kind)
    batch = bs.assign_trials(designed, 3, shared=4, catch=2, seed=0)
    path = tmp_path / f"batch.{ending}"
    bs.write_batch(batch, path)
    with pytest.raises(bs.InputError, match="no answers"):
        bs.read_trials(path)
    assert np.array_equal(read_displays(path).shown, read_displays(batch).shown)

    if ending == "csv":
        rows = read_table(path).to_dict("records")
        for row in rows:
            names = ["odd"] if "odd" in row else ["choice1", "choice2"]
            row.update(
                zip(names, (options_of(row)[i] for i in positions_picked(row)), strict=False)
            )
        write_table(pd.DataFrame(rows), path)
    else:
        assert "<" not in path.read_text()
        rows = json.loads(path.read_text())
        saved = [{"trial_type": "instructions", "rt": 5, "response": None}]
        for row in rows:
            picked = positions_picked(row)
            saved.append(row | {"response": picked if picked[1:] else picked[0], "rt": 900})
        path.write_text(json.dumps(saved))

    trials = bs.read_trials(path)
    assert len(trials) == 26 + 3 * 4 and set(trials.stimuli) == set(LABELS)
    assert trials.catch["passed"].tolist() == [True] * 6
    real = batch[~batch["catch"]]
    table = trials.to_frame()
    first = [options_of(row)[positions_picked(row)[0]] for row in real.to_dict("records")]
    assert table["odd" if "odd" in table else "ref1"].tolist() == first
    for name in ("participant", "group", "trial", "shared"):
        assert table[name].tolist() == real[name].tolist()
    with pytest.raises(bs.InputError, match="holds answered trials"):
        bs.write_batch(batch, path)


def test_each_trial_is_dealt_once_and_shared_ones_to_everybody():
    designed = bs.design_trials(LABELS, 45, seed=0)
    batch = bs.assign_trials(designed, ["ann", "bo", "cy", "di"], shared=3, catch=2, seed=1)
    shared, own = batch[batch["shared"]], batch[~batch["shared"] & ~batch["catch"]]
    assert sorted(own["participant"].value_counts()) == [10, 10, 11, 11]
    for name, rows in batch.groupby("participant"):
        assert rows["trial"].tolist() == list(range(1, len(rows) + 1)) and rows["catch"].sum() == 2
        theirs = shared[shared["participant"] == name]
        assert displays_of(pd.concat([own, theirs])) == displays_of(designed)
    assert len(shared.filter(like="ref").drop_duplicates()) == 12
    assert batch.loc[batch["catch"], "trial"].nunique() > 3
    assert batch.equals(
        bs.assign_trials(designed, ["ann", "bo", "cy", "di"], shared=3, catch=2, seed=1)
    )


def test_people_answer_for_their_own_group_only():
    designed = bs.design_trials(LABELS, {"novice": 30, "expert": 10}, seed=0)
    batch = bs.assign_trials(designed, 8, seed=0)
    assert batch.groupby("group")["participant"].nunique().to_dict() == {"expert": 2, "novice": 6}
    batch = bs.assign_trials(designed, {"novice": 3, "expert": ["ann"]}, seed=0)
    expert = designed[designed["group"] == "expert"]
    assert displays_of(batch[batch["participant"] == "ann"]) == displays_of(expert)


def test_two_waves_do_not_share_made_up_participants():
    waves = [bs.assign_trials(bs.design_trials(LABELS, 8, seed=s), 2, seed=0) for s in (1, 2)]
    assert pd.concat(waves)["participant"].nunique() == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"participants": 0}, "is 0"),
        ({"participants": 11}, "is 11"),
        ({"participants": ["ann", "bo"]}, "who is in which"),
        ({"participants": {"x": 2}}, "No participant is in 'y'"),
        ({"participants": {"x": ["ann"], "y": ["ann"]}}, "'ann' 2 times"),
        ({"participants": {"x": 6, "y": 1}}, "No trial is left"),
        ({"shared": 11}, "shared is 11"),
        ({"catch": -1}, "catch is -1"),
        ({"catch": 10**7}, "the limit is"),
    ],
    ids=str,
)
def test_impossible_batches_are_refused(options, message):
    designed = bs.design_trials(LABELS, {"x": 5, "y": 5}, seed=0)
    with pytest.raises(bs.InputError, match=message):
        bs.assign_trials(designed, **{"participants": 2} | options)


def test_the_command_designs_the_first_wave_and_the_next(tmp_path, fit, capsys):
    stimuli, saved, batch = (str(tmp_path / name) for name in ("stimuli.csv", "fit.nc", "b.json"))
    pd.DataFrame({"Stimulus": [*fit.stimuli, "new"]}).to_csv(stimuli, index=False)
    assert main(["design", "--stimuli", stimuli, "-n", "7", "--references", "2"]) == 0
    table = pd.read_csv(io.StringIO(capsys.readouterr().out))
    assert table[["query", "ref1", "ref2"]].stack().nunique() == 21

    fit.save(saved)
    handing_out = ["--participants", "2", "--shared", "1", "--catch", "1", "--seed", "3"]
    assert main(["design", saved, "--stimuli", stimuli, "-n", "9", "-o", batch, *handing_out]) == 0
    said = capsys.readouterr()
    assert not said.out and "New to the study: 'new'" in said.err and "12 rows" in said.err
    designed = bs.design_trials(fit, 9, new_stimuli=["new"], seed=3)
    assert read_displays(batch) == read_displays(
        bs.assign_trials(designed, 2, shared=1, catch=1, seed=3)
    )

    for arguments, message in (
        ([], "--stimuli"),
        ([stimuli], "not a saved fit"),
        ([saved, "--catch", "2"], "--participants"),
        ([saved, "--participant", "p1", "--catch", "2"], "for one person"),
        (["--stimuli", stimuli, "--participant", "3"], "--participants N"),
        ([saved, "--max-appearances", "1"], "cannot be met"),
        ([saved, "--odd-one-out", "--select", "1"], "goes without"),
        ([saved, "-o", str(tmp_path / "batch.txt")], "neither"),
        (["--stimuli", batch], "no column 'stimulus'"),
    ):
        assert main(["design", "-n", "9", *arguments]) == 1
        assert message in capsys.readouterr().err

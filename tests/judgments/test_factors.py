"""group= crosses columns into groups, in every reader and on the command line."""

import numpy as np
import pandas as pd
import pytest

import bayessim as bs
from bayessim.cli import main
from bayessim.judgments import read_any
from tests.fits import KERNEL, coordinates
from tests.likelihoods import studies

FACTORS = ["training", "Session"]
CELLS = ("dense/after", "dense/before", "none/after", "none/before")
SUBJECT = bs.VirtualSubject(coordinates(10), KERNEL)
TAUGHT = pd.DataFrame({"stimulus": studies.STIMULI[:4], "category": list("aabb")})


def crossed(table):
    training = np.where(table["participant"].isin(["p0", "p1"]), "dense", "none")
    both = [table.assign(training=training, Session=x) for x in ("before", "after")]
    return pd.concat(both, ignore_index=True)


def table_of(kind):
    if kind == "categorisations":
        return studies.sets().rename(columns={"item": "stimulus"}).assign(response=["a", "b"] * 14)
    if kind == "matrix":
        cells = studies.matrix(people=("p0", "p2")).to_frame()
        return cells.assign(dissimilarity=np.random.default_rng(0).random(len(cells)))
    answered = {
        "trials": lambda: SUBJECT.respond(studies.choices(), seed=0),
        "ratings": lambda: SUBJECT.rate(studies.pairs(), seed=0),
        "sorts": lambda: SUBJECT.sort(studies.sets(), seed=0),
        "arrangements": lambda: SUBJECT.arrange(studies.sets(), seed=0),
    }
    return answered[kind]().to_frame()


@pytest.mark.filterwarnings("ignore::bayessim.BayessimWarning")
@pytest.mark.parametrize(
    "kind", ["trials", "ratings", "matrix", "sorts", "arrangements", "categorisations"]
)
def test_every_reader_crosses_factors(kind):
    table, read = crossed(table_of(kind)), getattr(bs, f"read_{kind}")
    options = {"exemplars": TAUGHT} if kind == "categorisations" else {}
    found = read(table, group=FACTORS, **options)
    by_hand = table.assign(group=table["training"] + "/" + table["Session"]).drop(columns=FACTORS)
    assert found.groups == CELLS
    assert found.fingerprint == read(by_hand, **options).fingerprint
    assert "group from 'training', 'Session'" in " ".join(str(found).split())


def test_one_factor_a_column_called_group_and_a_selection():
    table = crossed(table_of("trials")).rename(columns={"training": "group"})
    assert bs.read_trials(table, group=["group", "session"]).groups == CELLS
    assert bs.read_trials(table, group="Session").groups == ("after", "before")
    [found] = read_any(table, group=["group", "Session"], where={"Session": "after"})
    assert found.groups == CELLS[::2]


def test_bad_factors_are_refused():
    table = crossed(table_of("trials"))
    gap = table.assign(Session=table["Session"].mask(table.index == 7))
    for source, group, message in [
        (table, ["training", "sesion"], "no column 'sesion', which group= names"),
        (table, ["training", "training"], "twice"),
        (table, 3, "Give the name of a column"),
        (table.assign(Session="1/2"), FACTORS, "Write that level without it"),
        (gap, FACTORS, r"(?s)7.*group is empty"),
    ]:
        with pytest.raises(bs.InputError, match=message):
            bs.read_trials(source, group=group)


def test_the_command_line_crosses_factors(tmp_path, capsys):
    crossed(table_of("trials")).to_csv(path := tmp_path / "trials.csv", index=False)
    main(["check", str(path), "--group", "training", "--group", "Session"])
    assert "dense/after" in capsys.readouterr().out

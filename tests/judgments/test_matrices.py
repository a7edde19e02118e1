import io

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat
from scipy.spatial.distance import squareform

import bayessim as bs
from bayessim.tables import limits

VALUES = [0.3, 0.5, 0.9, 0.4, 0.7, 0.2]
NAMES = ["ant", "bee", "cat", "dog"]
SQUARE = pd.DataFrame(squareform(VALUES), NAMES, NAMES)


def read(source, **options):
    return bs.read_matrix(source, direction="dissimilarity", **options)


def condensed(matrix):
    assert len(matrix) == 6  # a mirrored cell would count twice
    return matrix.value[np.lexsort(np.sort(matrix.shown, axis=1).T[::-1])].tolist()


@pytest.mark.parametrize(
    "text",
    [
        SQUARE.to_csv(),
        SQUARE.to_csv(index=False),
        SQUARE.to_csv(header=False),
        SQUARE.to_csv(index_label=False),
        SQUARE.to_csv(index_label="animal", sep=";", decimal=","),
        SQUARE.iloc[::-1].to_csv(sep="\t"),
        SQUARE.to_string(),
        SQUARE.reset_index(names="").iloc[:, ::-1].to_csv(index=False),
        SQUARE.assign(Remarks="checked").to_csv(),
        SQUARE.set_axis(["V1", "V2", "V3", "V4"], axis=1).to_csv(),
        "Table 2\n\n,ant,bee,cat,dog\nant,-\nbee,.3,-\ncat,.5,.4,-\ndog,.9,.7,.2,-\nNote. N = 31",
        ",ant,bee,cat\nbee,.3\ncat,.5,.4\ndog,.9,.7,.2",
        ",ant,Bee,CAT\nbee,.3\ncat,.5,.4\ndog,.9,.7,.2",
        ",bee,cat,dog\nant,.3,.5,.9\nbee,,.4,.7\ncat,,,.2",
        ",,ant,bee,cat,dog\n,ant,,.3,.5,.9\n,bee,,,.4,.7\n,cat,,,,.2\n,dog,,,,",
        "Animal,1,2,3,4\n1. ant,—\n2. bee,.3,—\n3. cat,.5,.4,—\n4. dog,.9,.7,.2,—",
        "     ant  bee  cat\nbee  0.3\ncat  0.5  0.4\ndog  0.9  0.7  0.2",
        "     bee  cat  dog\nant  0.3  0.5  0.9\nbee       0.4  0.7\ncat            0.2",
        "Mean ratings of animals\nant\nbee .3\ncat .5 .4\ndog .9 .7 .2",
        "ant;0\nbee;0,3;0\ncat;0,5;0,4;0\ndog;0,9;0,7;0,2;0",
        "ant,,.3,.5,.9\nbee,,,.4,.7\ncat,,,,.2\ndog,,,,",
        "ant .3 .5 .9\nbee .4 .7\ncat .2\ndog",
    ],
)
def test_labelled_matrices(write, text):
    matrix = read(write(text))
    assert list(matrix.stimuli) == NAMES and condensed(matrix) == VALUES
    with pytest.raises(bs.InputError, match=r"read_matrix\(\)"):
        bs.read_trials(write(text))


@pytest.mark.parametrize(
    "text",
    [
        SQUARE.to_csv(header=False, index=False),
        SQUARE.mask(np.eye(4) > 0).to_csv(header=False, index=False, na_rep="nan", sep=" "),
        pd.DataFrame(SQUARE.values).to_csv(),
        pd.DataFrame(SQUARE.values).to_csv(index=False),
        "0\n.3 0\n.5 .4 0\n.9 .7 .2 0",
    ],
)
def test_indices_as_labels(write, text):
    matrix = read(write(text))
    assert matrix.stimuli == ("0", "1", "2", "3") and condensed(matrix) == VALUES


def test_other_containers(tmp_path):
    SQUARE.to_excel(tmp_path / "m.xlsx", startrow=2, startcol=1)
    SQUARE.to_parquet(tmp_path / "m.parquet")
    np.save(tmp_path / "m.npy", SQUARE.values)
    frames = [SQUARE, pd.read_csv(io.StringIO(SQUARE.to_csv())), SQUARE.values]
    for source in (*frames, *tmp_path.iterdir()):
        assert condensed(read(source)) == VALUES
    with pytest.raises(bs.InputError, match="squareform"):
        read(np.array(VALUES))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (".3\n.5,.4\n.9,.7,.2", "whether it includes the diagonal"),
        (",.3,.5,.9\n,,.4,.7\n,,,.2\n,,,", "whether it includes the diagonal"),
        (",5,3,9\n5,,4,7\n3,4,,2\n9,7,2,", "could be labels or values"),
        (SQUARE.rename(index={"cat": "cta"}).to_csv(), "'cat', 'cta' only as a row or"),
        (SQUARE.to_csv() + SQUARE.to_csv(header=False), "'ant' twice"),
        (SQUARE.to_csv().replace("cat,0.5", "cat,O.5"), "line 4: a cell is 'O.5'"),
        (SQUARE.to_csv().replace("0.2,0.0", "0.2,0.0,1"), "line 5 has 5 values for 4 columns"),
        ("a b c d\na 0 1 2 3\nb 1 0 2\nc 2 2 0 1\nd 3 1 1 0", "dash in each empty cell"),
        ("1 2 3 4\n5 6 7 8", "neither a square nor a triangle"),
    ],
)
def test_unclear_matrices(write, text, message):
    with pytest.raises(bs.InputError, match=message):
        read(write(text))


def test_the_direction_is_stated_and_checked(write):
    with pytest.raises(bs.InputError, match="direction='similarity'"):
        bs.read_matrix(SQUARE)
    assert bs.read_matrix(write(SQUARE.to_csv(index_label="Dissimilarity"))) == read(SQUARE)
    with pytest.warns(bs.BayessimWarning, match="least like themselves"):
        bs.read_matrix(SQUARE, direction="similarity")


def test_the_two_triangles():
    with pytest.warns(bs.BayessimWarning, match="upper triangle holds only zeros"):
        assert condensed(read(np.tril(SQUARE))) == VALUES
    assert len(read(SQUARE + np.triu(np.full((4, 4), 0.01), 1))) == 12
    slip = np.abs(np.subtract.outer(*[np.arange(6.0)] * 2))
    slip[4, 1] = 6
    with pytest.warns(bs.BayessimWarning, match="symmetric but for 1 pair, first '4' and '1'"):
        assert len(read(slip)) == 16


def test_a_matrix_past_the_limit(write, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TRIALS", 10)
    with pytest.raises(bs.InputError, match="cells; the limit is 10"):
        read(write(SQUARE.to_csv()))


def test_meadows_distances(tmp_path):
    path = tmp_path / "Meadows_x_v_v1_arrangement_1D.mat"
    turned = squareform(SQUARE.values[::-1, ::-1])
    first = {"stimuli_able_fly": NAMES, "rdmutv_able_fly": VALUES}
    savemat(path, first | {"stimuli_shy_koi": NAMES[::-1], "rdmutv_shy_koi": turned})
    matrix = bs.read_matrix(path)
    assert matrix.participants == ("able-fly", "shy-koi") and matrix.direction == "dissimilarity"
    assert condensed(matrix[:6]) == condensed(matrix[6:]) == VALUES
    with pytest.raises(bs.InputError, match="read_matrix"):
        bs.read_arrangements(path)

"""One reader for every table that has a row for each stimulus or participant."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from bayessim.attributes import keyed, read_attributes, read_square
from bayessim.errors import InputError

LABELS = ["007", "=1+1", "NA", "b", "é"]


def numbers(width):
    values = np.random.default_rng(0).normal(size=(5, width))
    index = pd.Index(LABELS, dtype=object, name="stimulus")
    return pd.DataFrame(values, index, [f"f{i}" for i in range(width)])


@pytest.mark.parametrize("width", [3, keyed.WIDE + 1])
def test_every_container_gives_the_same_table(tmp_path, width):
    table = numbers(width).assign(kind=list("xyxyz"), wet=[True, False, True, True, False])
    shuffled = table[::-1]
    shuffled.to_csv(tmp_path / "plain.csv")
    shuffled.to_csv(tmp_path / "packed.csv.gz")
    shuffled.to_csv(tmp_path / "tabs.tsv", sep="\t", encoding="utf-8-sig", lineterminator="\r\n")
    shuffled.to_csv(tmp_path / "german.csv", sep=";", decimal=",")
    shuffled.rename_axis(None).to_csv(tmp_path / "unnamed.csv")
    shuffled.reset_index().to_csv(tmp_path / "numbered.csv")
    shuffled.to_parquet(tmp_path / "index.parquet")
    shuffled.reset_index().to_parquet(tmp_path / "column.parquet")
    (tmp_path / "title.csv").write_text(f"My features\n\n{shuffled.to_csv()}\n\n")
    (tmp_path / "gap.csv").write_text(shuffled.to_csv() + "," * (width + 2) + "\n")
    (tmp_path / "joined.csv").write_text(shuffled[:2].to_csv() + shuffled[2:].to_csv())
    expected = table.astype({"wet": float, "kind": object})
    for source in [shuffled, shuffled.reset_index(), *tmp_path.iterdir()]:
        pd.testing.assert_frame_equal(read_attributes(source), expected, check_exact=True)


def test_a_wide_file_is_not_read_cell_by_cell(tmp_path, monkeypatch):
    monkeypatch.setattr(keyed, "read_table", None)
    numbers(10_000).to_csv(tmp_path / "wide.csv")
    np.testing.assert_array_equal(read_attributes(tmp_path / "wide.csv"), numbers(10_000))
    with pytest.raises(InputError, match="10,001 features; the limit is 10,000"):
        read_attributes(numbers(10_001))
    table = numbers(200).rename(index={"b": "NA"})
    table.to_csv(tmp_path / "twice.csv")
    with pytest.raises(InputError, match=r"twice\.csv, line 5 repeats the stimulus 'NA'"):
        read_attributes(tmp_path / "twice.csv")


def test_a_labelled_array_may_lie_either_way():
    table = numbers(3)
    array = xr.DataArray(table.to_numpy(), {"stimulus": LABELS}, ("stimulus", "unit"))
    for source in (array, array.T, array.rename(stimulus="image")):
        np.testing.assert_array_equal(read_attributes(source), table)
    np.testing.assert_array_equal(read_attributes(table["f0"]), table[["f0"]])
    with pytest.raises(InputError, match="needs the labels"):
        read_attributes(array.drop_vars("stimulus"))


def test_only_the_rows_asked_for_must_be_complete():
    people = pd.DataFrame({"Participant": [3, 1, 2, 2], "age": [30, 10, None, None]})
    table = read_attributes(people, "participant", "covariate", labels=["3", "1"])
    assert table["age"].to_dict() == {"3": 30, "1": 10}
    with pytest.raises(InputError, match="covariate table lacks 2 participants: '4', '5'"):
        read_attributes(people, "participant", "covariate", labels=["1", "4", "5"])
    with pytest.raises(InputError, match=r"missing value.*participant '2', covariate 'age'"):
        read_attributes(people[:3], "participant", "covariate")


def test_a_matrix_of_pairs_is_not_a_table_of_features():
    values = numbers(3).to_numpy()
    matrix = pd.DataFrame(values @ values.T, LABELS, LABELS)
    lower = matrix.where(np.tri(5, k=-1, dtype=bool))
    for source in (matrix, matrix[::-1], lower, matrix.set_axis(range(5), axis=1)):
        with pytest.raises(InputError, match="columns are the 5 stimuli again"):
            read_attributes(source)
    assert read_attributes(numbers(5)).shape == (5, 5)
    some = ["b", "007", "NA"]
    upper = np.triu_indices(3, 1)
    for source in (matrix[::-1], lower):
        found = read_square(source, some, "it")
        np.testing.assert_array_equal(found[upper], matrix.loc[some, some].to_numpy()[upper])
    with pytest.raises(InputError, match="Average the two halves"):
        read_square(lower.fillna(0), some, "it")

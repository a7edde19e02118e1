"""Reading features, and refusing what cannot be fitted before anything is compiled."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

import bayessim as bs
from bayessim.dual_process.model import FeatureModel, feature_weights
from bayessim.fitting import sampled
from tests.features.studies import DUAL, fake_feature_fit, feature_table, simulate

TABLE = feature_table(12)
TRIALS = simulate(TABLE, DUAL, 0.3, 60)


def changed(value, column="hue", table=TABLE):
    table = table.astype(object)
    table.loc["s03", column] = value
    return table


def test_every_way_to_name_the_stimuli_gives_one_model(tmp_path):
    shuffled = TABLE.sample(frac=1, random_state=0)
    with_column = shuffled.rename_axis("Stimulus").reset_index()
    shuffled.to_csv(tmp_path / "index.csv")
    with_column.iloc[:, [1, 2, 0, 3, 4]].to_csv(tmp_path / "column.csv", sep=";", decimal=",")
    sources = [with_column, with_column.rename(columns={"Stimulus": "image"}), shuffled]
    for source in [*sources, with_column.iloc[np.arange(12)[::-1]], *tmp_path.iterdir()]:
        assert FeatureModel(source) == FeatureModel(TABLE)
    assert FeatureModel(TABLE**2) != FeatureModel(TABLE) != FeatureModel(TABLE, beta=2)


def test_labels_stay_text_and_columns_get_their_kind(tmp_path):
    path = tmp_path / "features.csv"
    path.write_text("stimulus,size,pattern,wet,code\nNA,1e2,none,TRUE,1\n007,2,dots,FALSE,2\n")
    features = FeatureModel(path, categorical=["code"]).features
    assert features.to_dict("index") == {
        "007": {"size": 2.0, "pattern": "dots", "wet": 0.0, "code": "2"},
        "NA": {"size": 100.0, "pattern": "none", "wet": 1.0, "code": "1"},
    }
    coded = FeatureModel(TABLE.assign(code=pd.Categorical([1, 2, 3] * 4)))
    assert coded == FeatureModel(TABLE.assign(code=[1, 2, 3] * 4), categorical="code")
    assert coded.features["code"].tolist() == ["1", "2", "3"] * 4


@pytest.mark.parametrize(("level", "message"), [("Cat", "'Cat' / 'cat'"), ("#REF!", "'#REF!'")])
def test_doubtful_levels_are_named_and_a_saved_model_keeps_them(level, message):
    with pytest.warns(bs.BayessimWarning, match=message):
        model = FeatureModel(changed(level, "kind", TABLE.assign(kind="cat")), categorical="kind")
        assert FeatureModel.from_dict(model.to_dict()) == model
    assert set(model.features["kind"]) == {"cat", level}


def test_numbers_with_a_unit_are_not_categories_in_silence():
    with pytest.warns(bs.BayessimWarning, match="'0.5 cm', which were read as categories"):
        FeatureModel(TABLE.assign(length=[f"{i}.5 cm" for i in range(12)]))


def test_the_sheet_with_the_stimuli_is_found(tmp_path):
    with pd.ExcelWriter(tmp_path / "study.xlsx") as book:
        TRIALS.to_frame().to_excel(book, sheet_name="trials")
        TABLE.round(3).to_excel(book, sheet_name="features", index_label="Stimulus")
    assert FeatureModel(tmp_path / "study.xlsx") == FeatureModel(TABLE.round(3))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (changed(np.nan), "missing value.*'s03', feature 'hue'"),
        (changed("NA"), "missing value.*'s03', feature 'hue'"),
        (changed(None, "kind", TABLE.assign(kind="a")), "missing value.*'s03', feature 'kind'"),
        (changed(-np.inf), "infinite value.*'s03', feature 'hue'"),
        (changed(np.nan, slice(None)), "'s03' has no features"),
        (changed("0.3x"), "'hue' has numbers, but '0.3x' for the stimulus 's03'"),
        (changed("#DIV/0!"), "'hue' has the spreadsheet error '#DIV/0!' for the stimulus 's03'"),
        (changed("#REF!", "wet", TABLE.assign(wet=True)), "'wet' has the spreadsheet error"),
        (changed("#NAME?", "kind", TABLE.assign(kind="a")), "'kind' has the spreadsheet error"),
        (TABLE.rename(index={"s03": "s04"}), "repeats the stimulus 's04'"),
        (TABLE.rename(index={"s03": None}), "names no stimulus"),
        (TABLE.reset_index(drop=True), "Add a `stimulus` column"),
        (TABLE[[]], "no features"),
        (TABLE.iloc[:0], "no rows"),
        (TABLE.to_numpy(), "a path or a DataFrame"),
        (pd.DataFrame(np.ones((2, 1001)), ["a", "b"]), "the limit is 1,000"),
    ],
)
def test_bad_tables(table, message):
    with pytest.raises(bs.InputError, match=message):
        FeatureModel(table)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": "exponential"}, "'city_block'"),
        ({"kernel": "city_block", "alpha": 0.5}, "has no alpha"),
        ({"alpha": 1.5}, "from 0 to 1"),
        ({"alpha": bs.Normal(0.5, 1)}, "within 0 to 1"),
        ({"beta": 0}, "above 0"),
        ({"beta": bs.Uniform(-2, -1)}, "below 0"),
        ({"alpha": 1, "gamma": 0}, "gamma is 0"),
        ({"eps2": np.nan}, "eps2 is nan"),
        ({"lapse": "yes"}, "True or False"),
        ({"lapse": False, "sharpness": True}, "needs lapses"),
        ({"categorical": ["colour"]}, "no 'colour'"),
    ],
)
def test_bad_settings(options, message):
    with pytest.raises(bs.InputError, match=message):
        FeatureModel(TABLE, **options)


def test_studies_that_cannot_be_fitted(monkeypatch):
    monkeypatch.setattr(sampled, "build", None)
    with pytest.raises(bs.InputError, match="1 stimulus without features: 's03'"):
        FeatureModel(TABLE.drop("s03")).fit(TRIALS)
    with pytest.raises(bs.InputError, match="No feature tells"):
        FeatureModel(TABLE[[]].assign(size=1, kind="bird", file=TABLE.index)).fit(TRIALS)
    monkeypatch.setattr(feature_weights, "MAX_TERM_VALUES", 1000)
    with pytest.raises(bs.InputError, match="1,056 values"):
        FeatureModel(TABLE).fit(TRIALS)


def test_a_wide_table_gets_a_steeper_slope_and_a_stated_prior_stays():
    wide = pd.DataFrame(np.random.default_rng(0).random((12, 300)), TABLE.index)
    assert FeatureModel(TABLE).describe_priors(TRIALS)["beta"] == "LogNormal(1, 0.75)"
    scaled = (wide - wide.min()) / (wide.max() - wide.min())
    spread = pdist(scaled, "cityblock").std() / 300
    prior = FeatureModel(wide, "city_block").specify(TRIALS).shape.parameters["beta"]
    assert prior.mu == pytest.approx(1 + np.log(0.1 / spread), abs=0.02) and prior.mu > 2.5
    old = FeatureModel.from_dict(FeatureModel(wide, beta=bs.LogNormal(1, 0.75)).to_dict())
    assert old.describe_priors(TRIALS)["beta"] == "LogNormal(1, 0.75)"


def test_a_slope_far_out_in_its_prior_is_named():
    for prior, strained in ((bs.LogNormal(0, 0.5), True), (None, False)):
        notes = fake_feature_fit(FeatureModel(TABLE, beta=prior), TRIALS).notes()
        assert any("beta=bs.LogNormal(1.8, 1)" in note for note in notes) == strained

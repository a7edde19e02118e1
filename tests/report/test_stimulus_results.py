import numpy as np
import pandas as pd
import pytest

import bayessim as bs
from bayessim.plots.stimuli import StimulusTable
from bayessim.report.properties import Properties, examine
from bayessim.report.stimulus_results import StimulusResults
from tests.fits import fake_fit, noisy_draws
from tests.plots.studies import clustered_fit, plain_fit


@pytest.fixture(scope="module")
def study():
    return clustered_fit()


def results(fit, table, wanted=None):
    known = examine(fit, StimulusTable(table, fit.stimuli), wanted, None)
    return StimulusResults(fit, fit.stimuli, known)


def test_the_findings_give_the_true_clusters_ends_categories_and_properties(study):
    fit, table = study
    found = results(fit, table)
    (clusters, members), (_, ends), (families, _), (size, _) = found.findings()
    assert clusters.startswith("3 main clusters hold all 15 stimuli.")
    assert members[2].startswith("Cluster 3, of 4: s11, s12, s13, s14 (")
    order = table["size"].sort_values().index
    assert f"runs from {order[0]}, " in ends[0] and f" to {order[-1]}, " in ends[0]
    assert "3 categories of 'family', 3 clearly stand apart" in families
    assert "predicts 100%" in size and "0° from dimension 1" in size
    [colours] = found.cluster_colours()
    assert colours.tolist() == ["cluster 1"] * 6 + ["cluster 2"] * 5 + ["cluster 3"] * 4


def test_what_the_space_does_not_hold_is_not_claimed(study):
    fit, table = study
    noise = np.random.default_rng(0).normal(size=15)
    table = table.assign(family=list("ab") * 7 + ["a"], size=noise)
    *_, (families, _), (size, _) = results(fit, table).findings()
    assert "none clearly stands apart" in families and "still holds" not in families
    assert size == "No direction in the space clearly predicts 'size'."
    cloud = plain_fit(30, 3, draws=25)
    (clusters, members), _ = StimulusResults(cloud, cloud.stimuli, Properties()).findings()
    assert clusters.startswith("No main clusters") and not members


def test_a_factor_that_is_crossed_with_a_stronger_one_is_still_found():
    hue, shape = np.divmod(np.arange(16), 2)
    truth = np.column_stack([0.15 * hue, 0.06 * shape])
    fit = fake_fit(noisy_draws(truth, 4, 25, noise=0.002))
    text = [*results(fit, pd.DataFrame({"shape": shape}, fit.stimuli)).findings()][-1][0]
    assert "none clearly stands apart" in text and "still holds 2 categories" in text


def test_a_stray_is_named(study):
    fit, table = study
    table = table[["family"]].copy()
    table.loc["s00", "family"] = "family 2"
    found = results(fit, table)
    assert "1 stimulus sits with another category." in [*found.findings()][-1][0]
    assert [row[-1] for row in [*found.tables()][-1].rows] == ["", "", "s00"]


def test_only_a_column_that_was_asked_for_can_stop_the_report(study):
    fit, table = study
    table = table.assign(
        file=table.index + ".png", site="lab", gaps=table["size"].mask(lambda x: x > 0.3)
    )
    table = table.assign(broken=["#REF!"] + ["a", "b"] * 7)
    with pytest.warns(bs.BayessimWarning, match="spreadsheet error"):
        found = results(fit, table).properties
    assert [*found.categories, *found.numbers] == ["family", "broken", "size", "gaps"]
    assert [*results(fit, table, "size").properties.numbers] == ["size"]
    with pytest.raises(bs.InputError, match="only category"):
        results(fit, table, ["site"])


def test_columns_that_were_left_out_are_counted(study):
    fit, table = study
    many = pd.DataFrame({f"c{k}": table["family"] for k in range(11)})
    found = examine(fit, StimulusTable(many, fit.stimuli), None, many["c10"])
    assert [*found.categories] == ["c10", *many.columns[:7]]
    assert "3 further columns" in found.notes[0]


def test_a_probability_at_an_end_names_one_stimulus_where_names_are_shared(study):
    fit, table = study
    names = table["family"].where(table.index != table["size"].idxmin(), "the smallest")
    found = StimulusResults(fit, names[list(fit.stimuli)].tolist(), Properties())
    [ends] = (x for x in found.tables() if x.title == "The ends of each dimension")
    _, low, high = ends.rows[0]
    assert low.startswith("the smallest (") and high.startswith(f"{table['size'].idxmax()} (")

import io
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import LineCollection

import bayessim as bs
from bayessim import plots, style
from bayessim.answers import figure_values
from tests.fits import KERNEL, coordinates, displays, fake_fit, noisy_draws
from tests.plots.studies import AWKWARD, full_fit, people_fit, plain_fit, stuck_fit

OF_A_FIT = ["embedding", "kernel", "similarity", "attention", "dimensions", "participants"]


@pytest.fixture(scope="module")
def fit():
    return full_fit(names=AWKWARD, groups=("$\\frac$", "_b"))


def segments(ax):
    return np.array(next(c for c in ax.collections if isinstance(c, LineCollection)).get_segments())


def words(ax):
    return " ".join(text.get_text() for text in ax.texts)


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize("name", [*OF_A_FIT, "calibration"])
def test_each_draws_awkward_labels_on_the_axes_that_it_is_given(fit, name):
    figure, (other, ax) = plt.subplots(1, 2)
    draw = partial(getattr(plots, name), fit, *[fit.trials] * (name == "calibration"))
    assert draw(ax=ax) is ax
    figure.savefig(io.BytesIO(), format="png", dpi=40)
    assert ax.has_data() and not other.has_data()
    assert plt.get_fignums() == [figure.number]


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("count", [10, 200])
@pytest.mark.parametrize("dimensions", [1, 2, 8])
def test_row_labels_never_overlap_at_any_size(count, dimensions):
    fit = full_fit(count, dimensions, people=2 * count)
    for name in OF_A_FIT:
        ax = getattr(plots, name)(fit)
        ax.figure.draw_without_rendering()
        centres = sorted(t.get_window_extent().y0 for t in ax.get_yticklabels())
        assert (np.diff(centres) * 72 / ax.figure.dpi >= style.LABEL_POINTS).all()


def test_nearly_even_attention_still_has_a_scale():
    ax = plots.attention(full_fit(10, 2, people=10))
    lowest, highest = ax.get_ylim()
    assert [tick for tick in ax.get_yticks() if lowest <= tick <= highest] == [0.5, 1, 2]


def test_a_failed_verdict_is_written_on_the_figure():
    assert "NOT converge" in words(plots.kernel(stuck_fit()))
    assert "NOT converge" not in words(plots.kernel(plain_fit()))


def test_the_kernel_curve_is_the_smoothed_kernel_with_its_band(fit):
    ax = plots.kernel(fit, probability=0.8)
    distance, mean = ax.lines[0].get_data()
    tau = fit.posterior["tau"].values.reshape(-1, 1)
    length = 0.1 * (4 / (10 * tau)) ** (1 / tau)
    expected = np.exp(-10 * np.hypot(distance, length) ** tau) + 0.001
    np.testing.assert_allclose(mean, expected.mean(axis=0))
    band = ax.collections[1].get_paths()[0].vertices
    at = np.unique(band[band[:, 0] == distance[20], 1])
    np.testing.assert_allclose(at, np.quantile(expected[:, 20], [0.1, 0.9]))


def test_the_matrix_is_clustered_and_its_cells_match_their_labels():
    truth = coordinates(12, spread=0.02) + np.arange(12)[:, None] % 3 * 0.3
    fit = fake_fit(noisy_draws(truth, noise=0.001, draws=5))
    ax = plots.similarity(fit)
    names = [text.get_text() for text in ax.get_yticklabels()]
    assert np.count_nonzero(np.diff([int(name[1:]) % 3 for name in names])) == 2
    cells, expected = ax.images[0].get_array(), fit.similarity().loc[names, names].values
    np.testing.assert_allclose(cells.compressed(), expected[~np.eye(12, dtype=bool)])


def test_attention_shows_each_groups_interval_and_its_caveat(fit):
    ax = plots.attention(fit)
    weights = fit.posterior["attention"]
    ends = (weights / weights.prod("group") ** 0.5).quantile([0.05, 0.95], ("chain", "draw"))
    np.testing.assert_allclose(segments(ax)[..., 1], ends.values.reshape(2, -1).T)
    assert [t.get_text() for t in ax.get_legend().get_texts()] == ["\\$\\frac\\$", "_b"]
    assert "Only ratios" in words(ax)


def test_dimensions_marks_the_axes_that_matter():
    truth = coordinates(20, 4) * [1, 1, 0, 0]
    ax = plots.dimensions(fake_fit(noisy_draws(truth - truth.mean(), draws=20)))
    spreads = truth.std(ddof=0)
    np.testing.assert_allclose([bar.get_height() for bar in ax.patches], spreads, atol=0.015)
    colours = [bar.get_facecolor() for bar in ax.patches]
    assert colours[0] == colours[1] != colours[2] == colours[3]


def test_participants_lists_the_highest_lapse_rate_first(fit):
    rates = fit.posterior["lapse"].mean(("chain", "draw")).to_pandas()
    names = [text.get_text() for text in plots.participants(fit).get_yticklabels()]
    assert names == rates.sort_values(ascending=False).index.tolist()
    with pytest.raises(bs.InputError, match="no measure 'median_rt_ms'"):
        plots.participants(fit, measure="median_rt_ms")


def test_forecasts_sum_to_the_number_selected_and_equal_the_predictive():
    fit = plain_fit(draws=10)
    subject = bs.VirtualSubject(coordinates(10), KERNEL)
    trials = subject.respond(displays(fit.stimuli, 60, mixed=True), seed=0)
    for kind, rows in trials.by_type():
        forecasts = figure_values.option_forecasts(fit, trials[rows])
        predicted = forecasts["predicted"].to_numpy().reshape(len(rows), -1)
        np.testing.assert_allclose(predicted.sum(axis=1), 1 if kind.ranked else kind.n_select)
        if kind.n_select == 1:
            np.testing.assert_allclose(predicted[:, 0], np.exp(fit.log_predictive(trials[rows])))


@pytest.mark.parametrize(("stretch", "calibrated"), [(1, True), (2.5, False)])
def test_calibration_tells_the_true_model_from_an_overconfident_one(stretch, calibrated):
    truth = coordinates(12)
    trials = bs.VirtualSubject(truth, KERNEL).respond(displays(truth.index, 6000, mixed=True), 1)
    ax = plots.calibration(fake_fit(noisy_draws(truth * stretch, 1, 2, noise=0)), trials)
    predicted, selected = ax.lines[1].get_data()
    assert (np.abs(predicted - selected).max() < 0.05) == calibrated
    assert "FITTED" not in words(ax)


def test_calibration_says_when_the_trials_were_fitted(fit):
    assert "FITTED" in words(plots.calibration(fit, fit.trials))


def test_comparison_draws_differences_and_flags_a_failed_fit():
    table = pd.DataFrame(
        {"elpd": [-100, -130], "dse": [0, 4], "converged": [True, False]}, ["$a$", "b"]
    )
    ax = plots.comparison(table)
    np.testing.assert_allclose(segments(ax)[..., 0], [[0, 0], [-38, -22]])
    assert "NOT converge" in words(ax)
    noisy = plots.comparison(table.assign(mcse=[1.8, 2.4]))  # with dse, an error of 5
    np.testing.assert_allclose(segments(noisy)[..., 0], [[0, 0], [-40, -20]])
    with pytest.raises(bs.InputError, match=r"table of bs\.compare"):
        plots.comparison(table[["elpd"]])


@pytest.mark.parametrize("name", OF_A_FIT)
def test_anything_but_a_fit_is_refused(name):
    with pytest.raises(bs.InputError, match=f"{name} plot needs .* str"):
        getattr(plots, name)("fit.nc")


def test_long_labels_keep_both_ends():
    assert style.plain("Blue_Grosbeak_0002_36648_cropped.jpg") == "Blue_Grosbeak_0002…opped.jpg"


def test_attention_by_participant_agrees_with_its_table():
    fit = people_fit()
    (marks,) = plots.attention(fit, by="participant").collections
    expected = np.exp(fit.participant_attention()["mean"])
    np.testing.assert_allclose(marks.get_offsets()[:, 1], expected)


@pytest.mark.parametrize("direction", ["similarity", "dissimilarity"])
def test_the_shepard_plot_of_a_true_matrix_is_its_own_line(direction, monkeypatch):
    monkeypatch.setattr(style, "failures", lambda fit: [])  # a verdict would need the traits
    truth = coordinates(8)
    first, second = (truth.index[side] for side in np.triu_indices(8, 1))
    distance = np.linalg.norm(truth.loc[first].to_numpy() - truth.loc[second].to_numpy(), axis=1)
    observed = np.exp(-distance) if direction == "similarity" else distance**2
    matrix = bs.read_matrix(pd.DataFrame({"item1": first, "item2": second, direction: observed}))
    ax = plots.shepard(fake_fit(noisy_draws(truth, draws=5, noise=1e-6), matrix))
    expected = np.column_stack([observed, distance])
    np.testing.assert_allclose(ax.collections[0].get_offsets(), expected, atol=1e-5)
    np.testing.assert_allclose(
        ax.lines[0].get_xydata()[::2], expected[distance.argsort()], atol=1e-5
    )
    assert "stress-1: 0.000" in words(ax)

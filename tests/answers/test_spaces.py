"""Contrasts of whole spaces: closed forms on given draws, and a simulated truth."""

import arviz as az
import numpy as np
import pandas as pd
import pytest
from scipy.spatial import procrustes
from scipy.spatial.distance import pdist
from scipy.stats import ortho_group

import bayessim as bs
from analyses.benchmarks import groups
from tests.fits import KERNEL, coordinates, displays, fake_fit, noisy_draws

TRUTH = coordinates(12) * [1.5, 1]
TYPICAL = np.sqrt(np.mean(pdist(TRUTH) ** 2))
CELLS = ("dense/after", "dense/before", "even/after", "even/before")
INTERACTION = dict(zip(CELLS, (1, -1, -1, 1), strict=True))
PLAIN = {"ignore_individuals": True}


def given(names, shift=(), weights=None, sensitivity=None, noise=1e-9):
    """`shift` maps a stimulus's position and a group's to a shift."""
    trials = bs.VirtualSubject(TRUTH, KERNEL).respond(displays(TRUTH.index, 60, groups=names))
    offsets = np.zeros((12, len(names), 2))
    for place, vector in dict(shift).items():
        offsets[place] = vector
    offsets = np.random.default_rng(0).normal(offsets, noise, (1, 200, *offsets.shape))
    weights = np.broadcast_to(weights or 1.0, (1, 200, len(names), 2))
    return fake_fit(
        noisy_draws(TRUTH - TRUTH.mean(), 1, 200, noise),
        trials,
        shift=(("stimulus", "view", "dimension"), offsets),
        shift_scale=(("stimulus",), np.ones((1, 200, 12))),
        attention=(("group", "dimension"), weights),
        sensitivity=(("group",), np.broadcast_to(sensitivity or 1.0, (1, 200, len(names)))),
    )


@pytest.fixture(scope="module")
def one_moved():
    return given(("a", "b"), {(3, 0): [-0.09, -0.12], (3, 1): [0.09, 0.12]}, None, [2, 0.5])


def moved_by(sign):
    return TRUTH + sign * np.outer(TRUTH.index == "s03", [0.09, 0.12])


def test_the_parts_have_their_closed_forms(one_moved):
    found = bs.space_contrast(
        one_moved, "b", "a", along=TRUTH.set_axis(["x", "y"], axis=1), **PLAIN
    )
    assert found.p_differ == 1
    assert found.stimuli["p_moved"].to_dict() == {x: float(x == "s03") for x in TRUTH.index}
    assert found.stimuli["mean"].iloc[0] == pytest.approx(0.3 / TYPICAL)
    signed = found.along.xs("s03", level="stimulus")["mean"]
    np.testing.assert_allclose(signed, np.array([0.18, 0.24]) / TYPICAL)
    assert found.noise.at["sensitivity", "mean"] == pytest.approx(np.log(0.25))
    np.testing.assert_allclose(found.attention["mean"], 0, atol=1e-9)
    alike = np.corrcoef(pdist(moved_by(1)), pdist(moved_by(-1)))[0, 1]
    assert found.likeness["mean"].item() == pytest.approx(alike)
    assert "1 stimulus moved" in " ".join(repr(found).split())
    assert bs.space_contrast(one_moved, "b", "a", moved=1.5, **PLAIN).p_differ == 0


def test_every_view_of_a_group_has_its_places(one_moved):
    expected = 0.5 * pdist(moved_by(1))
    np.testing.assert_allclose(pdist(one_moved.embedding("b")[0, 0]), expected, atol=1e-6)
    upper = np.triu_indices(12, 1)
    np.testing.assert_allclose(one_moved.distance("b").values[upper], expected, atol=1e-6)
    np.testing.assert_allclose(bs.distance_table(one_moved, group="b")["mean"], expected, atol=1e-6)
    truth = bs.VirtualSubject(0.5 * moved_by(1), KERNEL).similarity()
    np.testing.assert_allclose(one_moved.similarity("b"), truth, atol=1e-6)
    np.testing.assert_allclose(one_moved.distance().values[upper], pdist(TRUTH), atol=1e-6)


def test_noise_is_no_difference_in_structure(one_moved):
    table = bs.similarity_contrast(one_moved, "b", "a", **PLAIN)
    own, rival = (bs.VirtualSubject(moved_by(x), KERNEL).similarity().values for x in (1, -1))
    ratio = np.log(own / rival)
    np.testing.assert_allclose(table["mean"], ratio[np.triu_indices(12, 1)], atol=1e-6)
    assert (bs.similarity_contrast(one_moved, "b", "a", with_noise=True, **PLAIN)["mean"] > 0).all()
    labels = pd.Series(np.arange(12) < 5, TRUTH.index)
    sets = bs.similarity_contrast(one_moved, "b", "a", categories=labels, **PLAIN)["mean"]
    same = labels[table["stimulus"]].to_numpy() == labels[table["other"]].to_numpy()
    gap = table["mean"][same].mean() - table["mean"][~same].mean()
    assert sets["within - between"] == pytest.approx(gap)
    named = {"near": [("s03", "s01"), ("s03", "s02")]}
    mean = bs.similarity_contrast(one_moved, "b", "a", named, **PLAIN).at["near", "mean"]
    assert mean == pytest.approx(ratio[3, 1:3].mean(), abs=1e-6)


def test_weights_give_interactions_and_levels_give_main_effects():
    weights = [[1.6, 0.4], [1, 1], [1, 1], [1, 1]]
    fit = given(CELLS, {(3, 0): [0.2, 0], (5, 0): [0, 0.2], (5, 2): [0, 0.2]}, weights)
    interaction = bs.space_contrast(fit, INTERACTION, **PLAIN)
    assert list(interaction.stimuli.query("p_moved > 0.9").index) == ["s03"]
    assert interaction.attention["mean"].item() == pytest.approx(np.log(4))
    main = bs.space_contrast(fit, "after", "before", **PLAIN)
    assert main.attention["mean"].item() == pytest.approx(np.log(4) / 2)
    np.testing.assert_allclose(fit.log_ratio_draws(INTERACTION).mean(), np.log([1.6, 0.4]))
    first = pd.DataFrame({"x": TRUTH[0]})
    along = bs.attention_contrast(fit, INTERACTION, along=first, **PLAIN)
    assert along.at["x", "mean"] == pytest.approx(np.log(1.6), abs=1e-6)


def test_bad_contrasts_are_refused(one_moved):
    for arguments, options, message in [
        (({"a": 1, "b": 1},), {}, "sum to 2"),
        (({"a": 0},), {}, "must differ"),
        (({"a": "1", "b": -1},), {}, "Give a number"),
        (({"a": 1, "b": -1}, "a"), {}, "Leave out the second"),
        (("a",), {}, "Name a group"),
        (("a", "b"), {"moved": 0}, "such as 0.2"),
        (("a", "b"), {"along": pd.DataFrame({"c": 1.0}, TRUTH.index)}, "same for all"),
    ]:
        with pytest.raises(bs.InputError, match=message):
            bs.space_contrast(one_moved, *arguments, **options, **PLAIN)
    weights = ("group", "dimension"), np.ones((1, 30, 2, 2))
    shared = fake_fit(noisy_draws(TRUTH, 1, 30), one_moved.trials, attention=weights)
    with pytest.raises(bs.InputError, match="places='group'"):
        bs.space_contrast(shared, "a", "b", **PLAIN)


def test_draws_go_into_the_frame_of_other_coordinates():
    fit = fake_fit(noisy_draws(TRUTH, 2, 20, 1e-9))
    published = 7 * TRUTH @ ortho_group.rvs(2, random_state=0) + [3, -1]
    table = published.iloc[:8].set_axis(["x", "y"], axis=1)
    aligned = fit.aligned_to(pd.concat([table, pd.DataFrame({"x": [9], "y": [9]}, ["other"])]))
    np.testing.assert_allclose(aligned[1, 3], published, atol=1e-6)
    assert list(aligned["dimension"]) == ["x", "y"]
    assert (aligned.agreement, aligned.shared) == (pytest.approx(1), 8)
    assert aligned.shuffled < 0.7
    rough = published + np.random.default_rng(0).normal(size=(12, 2))
    disparity = procrustes(rough, TRUTH)[2]
    assert fit.aligned_to(rough).agreement == pytest.approx(np.sqrt(1 - disparity))
    line = fit.aligned_to(fake_fit(noisy_draws(TRUTH[[0]], 1, 5, 1e-9)))
    assert list(line["dimension"].values) == [1, "further 1"]
    assert np.corrcoef(pdist(line[0, 0]), pdist(TRUTH))[0, 1] == pytest.approx(1)
    with pytest.raises(bs.InputError, match="share 3 stimuli"):
        fit.aligned_to(table[:3])


@pytest.fixture(scope="module")
def fit():
    trials, _ = groups.three_moved(np.random.default_rng([22, 0, 1]))
    # The third mover's probability is about 0.93, which few draws cannot tell from 0.9.
    return bs.Model().fit(trials, seed=1, **groups.SHORT | {"draws": 1500})


def test_moved_stimuli_are_found_and_no_dimension_is_invented(fit):
    found = bs.space_contrast(fit, "B", "A")
    assert sorted(found.stimuli.query("p_moved > 0.9").index) == groups.MOVERS
    assert fit.dimensions().count == 2
    assert found.attention["low"].item() < 0 < found.attention["high"].item()
    between, halves = found.likeness["mean"]
    assert between < halves < 1
    ax = bs.plots.shifts(found)
    tips = sorted(x.xy for x in ax.texts if getattr(x, "arrow_patch", None) and not x.get_text())
    ends = found.places.sel(side="to", stimulus=groups.MOVERS, dimension=[1, 2]).values
    np.testing.assert_allclose(tips, sorted(map(tuple, ends)))


@pytest.mark.filterwarnings("ignore::bayessim.BayessimWarning")
def test_the_shifts_are_saved_labelled_and_reported(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    loaded = bs.load(tmp_path / "fit.nc")
    assert repr(bs.space_contrast(loaded, "B", "A")) == repr(bs.space_contrast(fit, "B", "A"))
    summary = az.summary(fit.idata, kind="stats", round_to="none")
    own = fit.posterior["shift"].sel(stimulus="s01", view="B", dimension=2).mean()
    assert summary.at["shift[s01, B, 2]", "mean"] == pytest.approx(own.item())
    page = bs.write_report(fit, tmp_path / "report.html").read_text(encoding="utf-8")
    for text in ("<h2>Groups</h2>", "3 stimuli moved", "could lie elsewhere for each group"):
        assert text in page


def test_trials_that_aim_at_a_contrast_show_the_stimuli_whose_shifts_are_in_doubt():
    fit = given(("a", "b"), noise=0.004)
    rng, posterior = np.random.default_rng(1), fit.posterior
    posterior["z"].values[:, :, :3] += rng.normal(0, 0.06, (1, 200, 3, 2))
    posterior["shift"].values[:, :, 9:] += rng.normal(0, 0.02, (1, 200, 3, 1, 2)) * [[1], [-1]]
    fit = type(fit)(fit.model, fit.trials, fit.idata, fit.info)
    shares = []
    for aim in ("similarity", ("a", "b")):
        table = bs.design_trials(fit, 40, n_references=2, n_select=1, aim=aim, seed=0)
        shares.append(table["query"].isin(TRUTH.index[9:]).mean())
    assert shares[1] > 2 * max(shares[0], 3 / 12)
    with pytest.raises(bs.InputError, match="The contrast needs 'b'"):
        bs.design_trials(fit, 5, aim=("a", "b"), group="a")
    with pytest.raises(bs.InputError, match="give a fit in which groups can differ"):
        bs.design_trials(TRUTH.index, 5, aim=("a", "b"))


@pytest.mark.filterwarnings("ignore::bayessim.BayessimWarning")
def test_the_power_for_a_shift_grows_with_its_size_and_falls_with_quirks():
    subject = bs.VirtualSubject(coordinates(24), KERNEL, lapse=0.03)
    options = {"n_references": 2, "n_select": 1, "seconds": 3, "minutes": 6, "strategy": "random"}
    plan = bs.plan_study(subject, **options, seed=0)
    small, large = (plan.shift_power(size, [5, 15, 300])["power"] for size in (0.4, 0.75))
    assert (small[:2] < large[:2]).all()
    assert small.is_monotonic_increasing
    assert small[300] > 0.95
    assert plan.shift_power(0.75, 15, quirks=1.5)["power"].item() < large[15] - 0.3
    assert (plan.shift_power(0.75)["power"] >= [0.8, 0.9, 0.95]).all()
    with pytest.raises(bs.InputError, match="is no move"):
        plan.shift_power(0.1)


@pytest.mark.slow
def test_quirky_people_are_no_difference_between_groups():
    assert sum(groups.alike(seed)["p_differ over 0.9"] for seed in range(20)) <= 1


@pytest.mark.slow
def test_pairing_finds_a_shift_in_people_who_differ_widely():
    assert sum(groups.paired(seed)["found"] for seed in range(10)) >= 8

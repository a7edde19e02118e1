"""Individual attention and covariates: the default, the tables, and what they identify."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.text import Text
from scipy.spatial.distance import pdist
from scipy.stats import special_ortho_group

import bayessim as bs
from bayessim.cli import main
from bayessim.trials import read_displays
from tests.fits import KERNEL, QUICK, coordinates, displays, fake_fit, noisy_draws

TRUTH = coordinates(12)
NAMES = [f"p{i:02}" for i in range(10)]
YEARS = np.arange(10.0)
LOGS = np.outer(YEARS - YEARS.mean(), [0.25, -0.15])
KNOWN = pd.DataFrame({"participant": NAMES, "years": YEARS, "hand": list("lrrlrllrrl")})


@pytest.fixture(scope="module")
def trials():
    subject = bs.VirtualSubject(TRUTH, KERNEL, dict(zip(NAMES, np.exp(LOGS), strict=True)))
    return subject.respond(displays(TRUTH.index, 1000, participants=10), seed=1)


def with_weights(z, logs, trials, model=None, jitter=0.01):
    """A made-up fit in which the people have these log full weights."""
    weights = np.exp(np.random.default_rng(1).normal(logs, jitter, (*z.shape[:2], *logs.shape)))
    level = weights.mean(axis=-1)
    spread = (), np.full(z.shape[:2], 0.4)
    return fake_fit(
        z - z.mean(axis=2, keepdims=True),
        trials,
        model=model,
        individual_attention=(("individual", "dimension"), weights / level[..., None]),
        individual_sensitivity=(("individual",), np.sqrt(level)),
        individual_attention_spread=spread,
        individual_sensitivity_spread=spread,
    )


def test_auto_gives_individuals_just_where_several_people_are_named(trials):
    table = trials.to_frame()
    some = table.assign(participant=table["participant"].where(table.index > 0))

    def has(model, source):
        return "individual attention" in model.describe_priors(source)

    assert has(bs.Model(), table) and has(bs.Model(), some)
    for source in (table.drop(columns="participant"), table.assign(participant="p")):
        assert not has(bs.Model(), source)
    assert not has(bs.Model.paper(dimensions=2), table)


def test_the_tables_give_the_truth_whatever_the_length_of_the_axes(trials):
    z = noisy_draws(TRUTH.values * [1.5, 1], 2, 50, 0.001)
    stretch = np.array([0.2, 3.0])
    one, other = (with_weights(z * s, LOGS - 2 * np.log(s), trials) for s in (1, stretch))
    table = one.participant_attention()
    assert table.index.names == ["participant", "dimension"]
    np.testing.assert_allclose(table["mean"].unstack(), LOGS, atol=0.01)
    pd.testing.assert_frame_equal(table, other.participant_attention())
    pd.testing.assert_frame_equal(one.participant_correlation(), other.participant_correlation())
    seen = (fit.embedding(participant="p03") for fit in (one, other))
    np.testing.assert_allclose(*seen, atol=1e-9)
    gaps = one.participant_attention(between_dimensions=True)["mean"]
    np.testing.assert_allclose(gaps, LOGS[:, 0] - LOGS[:, 1], atol=0.01)


def test_a_persons_similarities_and_correlations_are_the_closed_form(trials):
    fit = with_weights(noisy_draws(TRUTH.values, 2, 20, 0), LOGS, trials, jitter=0)
    log_s = np.log([np.exp(-10 * pdist(TRUTH * np.exp(logs / 2))) + 0.001 for logs in LOGS])
    found = fit.similarity(participant="p02").values[np.triu_indices(12, 1)]
    np.testing.assert_allclose(np.log(found), log_s[2])
    [r] = fit.participant_correlation("p00", "p09")["mean"]
    assert r == pytest.approx(np.corrcoef(log_s[[0, 9]])[0, 1], abs=1e-4)
    assert len(fit.participant_correlation("p00")) == 9
    with pytest.raises(bs.InputError, match="nobody"):
        fit.similarity(participant="nobody")


def test_each_simulated_newcomer_is_a_person_of_their_own(trials):
    # The query is equally far from both references, one along each axis, so by Luce's rule the
    # log odds of a person's answers follow from their two weights.
    z = TRUTH.values.copy()
    z[:3] = [0, 0], [0.3, 0], [0, 0.3]
    fit = with_weights(noisy_draws(z, 2, 10, 0), LOGS, trials)
    shown = pd.DataFrame({"query": "s00", "ref1": "s01", "ref2": "s02", "n_select": [1] * 20_000})
    people = shown.index % 200

    def first(table, seed):
        answers = fit.simulate(table, seed=seed)
        return pd.Series(answers.shown[:, 1] == answers.stimuli.index("s01"))

    one, other = (first(shown.assign(participant=people), s).groupby(people).mean() for s in (1, 2))
    rng = np.random.default_rng(0)
    stretch = np.exp(rng.normal(0, 0.2, (2, 50_000)) + rng.normal(0, 0.2, 50_000))
    s = np.exp(-3 * stretch) + 0.001
    expected = rng.binomial(100, s[0] / s.sum(axis=0)).std() / 100
    assert one.std() == pytest.approx(expected, rel=0.15)  # clones would give 0.05
    assert one.mean() == pytest.approx(0.5, abs=0.04) and abs(one.corr(other)) < 0.25
    assert first(shown, 1).mean() == pytest.approx(0.5, abs=0.015)


def test_a_strangers_own_weights_are_no_gain_about_the_fit(trials):
    certain = with_weights(noisy_draws(TRUTH.values, 2, 50, 0), LOGS, trials, jitter=0)
    assert bs.information_gain(certain, displays(TRUTH.index, 10)).max() < 1e-9


def test_axes_that_can_rotate_are_named_and_not_smeared(trials):
    z = noisy_draws(coordinates(12, 3).values * [3, 1.4, 0.8], 2, 100, 0.002)
    z[..., 1:] = z[..., 1:] @ special_ortho_group.rvs(2, 200, 0).reshape(2, 100, 2, 2)
    fit = with_weights(z, LOGS[:, [0, 1, 1]], trials)
    assert fit.free_axes == [[2, 3]]
    assert "fix the direction of dimension 1" in str(fit.dimensions())
    assert fit.embedding().std(("chain", "draw")).max() < 0.01
    texts = bs.plots.embedding(fit, dimensions=(2, 3)).figure.findobj(Text)
    assert "can rotate" in "".join(text.get_text() for text in texts)


@pytest.mark.parametrize(("noise", "free"), [(0.04, []), (0.3, [[1, 2]])])
def test_a_small_but_clear_group_difference_keeps_its_axes(trials, noise, free):
    table = trials.to_frame()
    table["group"] = np.where(table["participant"] < "p05", "a", "b")
    # The principal axes are the diagonals, on which the groups do not differ.
    z = np.linalg.qr(TRUTH - TRUTH.mean())[0] * [1, 0.6] @ [[1, 1], [-1, 1]]
    logs = np.random.default_rng(0).normal(0.15, noise / 2, (2, 100, 1, 1)) * [[1, -1], [0, 0]]
    weights = np.exp(logs) / np.exp(logs).mean(axis=-1, keepdims=True)
    fit = fake_fit(
        noisy_draws(z, 2, 100, 0.001),
        bs.read_trials(table),
        attention=(("group", "dimension"), weights),
        individual_attention=(("individual", "dimension"), weights.repeat(5, axis=2)),
        individual_attention_spread=((), np.full((2, 100), 0.05)),
    )
    assert fit.free_axes == free
    found = bs.attention_contrast(fit, "a", "b", between_dimensions=True)
    assert ("can rotate" in " ".join(found.attrs["notes"])) == bool(free)
    if not free:
        assert abs(found["mean"].item()) == pytest.approx(0.3, abs=0.02)


def test_an_axis_that_one_person_relies_on_matters(trials):
    z = noisy_draws(coordinates(12, 3).values * [2, 1, 0.03], 2, 50, 0.0005)
    logs, model = np.column_stack([LOGS, np.zeros(10)]), bs.Model(KERNEL, max_dimensions=3)
    assert with_weights(z, logs, trials, model).dimensions_that_matter == [1, 2]
    logs[4] = -1.5, -1.5, 4.5
    fit = with_weights(z, logs, trials, model)
    assert fit.variance_shares[3] < 0.01 and fit.dimensions_that_matter == [1, 2, 3]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (KNOWN[1:], "p00"),
        (KNOWN.assign(years=KNOWN["years"].where(YEARS != 3)), "years"),
        (KNOWN.assign(years=1), "same for all"),
        (KNOWN.assign(months=12 * YEARS), "'months' follows from"),
        (KNOWN.assign(name=list("abcdefghij")), "'name' holds text that differs for every"),
    ],
)
def test_bad_covariates_are_refused(trials, table, message):
    with pytest.raises(bs.InputError, match=message):
        bs.Model(covariates=table).describe_priors(trials)


@pytest.fixture(scope="module")
def explained(trials):
    return bs.Model(dimensions=2, covariates=KNOWN).fit(trials, seed=1, sampler="langevin", **QUICK)


def test_stan_and_numpy_agree_with_covariates(explained):
    ours = explained.add_log_likelihood()["log_likelihood/answer"].sum("trial")
    np.testing.assert_allclose(ours, explained.idata["sample_stats/total_log_likelihood"], 1e-6)


def test_effects_are_recovered_for_one_unit(explained):
    mean = explained.embedding().mean(("chain", "draw"))
    order = np.abs(np.corrcoef(mean.T, TRUTH.T)[:2, 2:]).argmax(axis=1)
    table = explained.covariate_effects()
    assert table.index.names == ["covariate", "dimension"]
    for name, true in {"years": np.array([0.25, -0.15])[order], "hand[r - l]": 0}.items():
        assert (abs(table.loc[name, "mean"] - true) < 3.5 * table.loc[name, "sd"]).all()
    assert table.loc["years", "sd"].max() < 0.1  # the prior's is 0.2
    scaled = explained.covariate_effects(standardised=True)
    np.testing.assert_allclose(scaled.loc["years"], table.loc["years"] * YEARS.std())
    np.testing.assert_allclose(scaled.loc["hand[r - l]"], table.loc["hand[r - l]"])


def test_the_first_level_is_alphabetical_whatever_its_case(trials):
    model = bs.Model(covariates=KNOWN.replace({"r": "Right", "l": "left"}))
    assert list(model.specify(trials).covariates.coding.values) == ["years", "hand[Right - left]"]


def test_group_contrasts_say_that_they_are_adjusted_for_covariates(trials):
    table = trials.to_frame()
    table["group"] = np.where(table["participant"] < "p05", "a", "b")
    with pytest.raises(bs.InputError, match="'level' follows from their groups, so"):
        bs.Model(covariates=KNOWN.assign(level=list("aaaaabbbbb"))).describe_priors(table)
    fit = bs.Model(dimensions=2, covariates=KNOWN).fit(table, seed=1, sampler="langevin", **QUICK)
    for contrast in (bs.attention_contrast, bs.similarity_contrast):
        assert "equal values of the covariates" in " ".join(contrast(fit, "a", "b").attrs["notes"])
    legend = bs.plots.participant_space(fit, color="group").get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["a", "b"]


def test_people_in_two_groups_count_once_for_an_effect(trials):
    table = trials.to_frame().assign(group=np.arange(len(trials)) // 10 % 2)
    fit = bs.Model(dimensions=2, covariates=KNOWN).fit(table, seed=1, sampler="langevin", **QUICK)
    once = bs.Model(dimensions=2, covariates=KNOWN).fit(trials, seed=1, sampler="langevin", **QUICK)
    widths = [x.covariate_effects()["sd"].mean() for x in (fit, once)]
    assert widths[0] == pytest.approx(widths[1], rel=0.25)


def test_somebody_listed_but_not_fitted_is_predicted_from_their_covariates(explained):
    late = pd.DataFrame({"participant": ["few", "many"], "years": [0.0, 9.0], "hand": "l"})
    model = bs.Model(dimensions=2, covariates=pd.concat([KNOWN, late]))
    fit = bs.EmbeddingFit(model, explained.trials, explained.idata, explained.info)
    seen = {p: np.log(fit.similarity(participant=p)) for p in ("few", "many", "p00", "p09")}
    assert xr.corr(seen["many"] - seen["few"], seen["p09"] - seen["p00"]) > 0.9
    assert set(bs.design_trials(fit, 2, participant="many", seed=1)["participant"]) == {"many"}


def test_people_reach_the_file_the_exports_the_report_and_the_designer(explained, tmp_path):
    explained.save(tmp_path / "fit.nc")
    again = bs.load(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(again.covariate_effects(), explained.covariate_effects())
    with pytest.warns(bs.BayessimWarning):  # the fit is too short to converge
        written = {path.stem for path in bs.export_tables(again, tmp_path / "tables")}
    assert {"participant_attention", "participant_correlation", "covariate_effects"} <= written
    bs.write_report(again, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Covariate effects" in page and "How alike participants are" in page
    first, last = (bs.design_trials(again, 10, participant=p, seed=1) for p in ("p00", "p09"))
    assert set(first["participant"]) == {"p00"}
    assert not first.drop(columns="participant").equals(last.drop(columns="participant"))
    saved, batch = tmp_path / "fit.nc", tmp_path / "p00.csv"
    assert main(["design", str(saved), "-n10", "--participant=p00", "--seed=1", f"-o{batch}"]) == 0
    assert read_displays(batch) == read_displays(first)


def test_the_command_prints_the_effects_and_spares_their_table(trials, tmp_path, capsys):
    table, known = tmp_path / "trials.csv", tmp_path / "people.csv"
    trials.to_frame().to_csv(table, index=False)
    KNOWN.to_csv(known, index=False)
    command = ["fit", str(table), f"--covariates={known}", "--dimensions=2", "--seed=1"]
    command += ["--sampler=langevin", "--chains=1", "--warmup=50", "--draws=20"]
    assert main([*command, f"-o{known}"]) == 1
    pd.testing.assert_frame_equal(pd.read_csv(known), KNOWN, check_dtype=False)
    assert main([*command, f"-o{tmp_path / 'fit.nc'}"]) == 0
    assert "hand[r - l]" in capsys.readouterr().out


@pytest.mark.parametrize("seed", range(4))
def test_a_point_estimate_does_not_overfit_people_with_few_trials(seed):
    subject = bs.VirtualSubject(TRUTH, KERNEL, lapse=0.05)
    train, test = (
        subject.respond(displays(TRUTH.index, n, participants=80, seed=n), seed=1)
        for n in (400, 2000)
    )
    own, pooled = (
        -bs.Model(attention=who).point_estimate(train, seed=seed).log_predictive(test).mean()
        for who in ("auto", "group")
    )
    assert own < 1.02 * pooled  # although they do not differ, and have five trials each

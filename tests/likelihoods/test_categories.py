"""The exemplar and prototype models: over a given space, jointly, alone, and before any data."""

from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist, pdist
from scipy.special import softmax

import bayessim as bs
from bayessim.backend.build import build
from bayessim.backend.run import runner
from bayessim.cli import main
from bayessim.embedding.categorising.given_space import CategoryPredictor
from bayessim.fitting.part import Start
from bayessim.likelihoods.category_options import CategoryOptions
from bayessim.likelihoods.matrix_task import asymmetry_p_value
from tests.fits import KERNEL, coordinates, displays, fake_fit, noisy_draws
from tests.likelihoods import studies

SHORT = {"chains": 2, "draws": 40, "warmup": 60, "check": False, "cores": 1, "seed": 0}
FEW = {"draws": 24, "seed": 0, "cores": 1, "check": False}
Z = coordinates(16, seed=2)
LABELS = pd.Series(np.where(Z[0] * Z[1] > 0, "even", "odd"), Z.index)  # no line divides them
TAUGHT = LABELS[:10]
SUBJECT = bs.VirtualSubject(Z, KERNEL)

pytestmark = pytest.mark.filterwarnings("ignore:Pareto k is above")


def by_hand(z, taught, sensitivity, scaling=1.0, lapse=0.0, prototypes=False):
    """The textbook's formula. Sensitivity is for the root mean square distance."""
    c, stored = sensitivity / np.sqrt(np.mean(pdist(z) ** 2)), z.loc[taught.index]
    stored = stored.groupby(taught).mean() if prototypes else stored.set_axis(taught.to_numpy())
    similarity = pd.DataFrame(np.exp(-c * cdist(stored, z)), stored.index, z.index)
    pull = similarity.groupby(level=0).sum().T ** scaling
    return (1 - lapse) * pull.div(pull.sum(axis=1), axis=0) + lapse / pull.shape[1]


def answers_from(p, taught, each=150, seed=0):
    counts = np.random.default_rng(seed).multinomial(each, p)
    return bs.read_categorisations(pd.DataFrame(counts, p.index, p.columns), exemplars=taught)


TRUTH = by_hand(Z, TAUGHT, 4, 2, 0.05)
# The expected counts, so that no luck of the draw stands between a fit and the truth.
ANSWERS = bs.read_categorisations((150 * TRUTH).round(), exemplars=TAUGHT)


@pytest.fixture(scope="module")
def space():
    return fake_fit(noisy_draws(Z, noise=0.002))


@pytest.fixture(scope="module")
def learned(space):
    return space.categorise(ANSWERS, **FEW)


def in_stan_and_numpy(space, answers, options, position=None):
    model = space._category_model(options, None).specify(answers)
    one = space._spaces(1, None)
    data = model.data_for(space.stimuli) | {"z_raw": one["z"].values[0], "rho": 2.0}
    with runner(build(model.source, "stan"), data) as stan, stan.worker() as worker:
        if position is None:
            size = sum(len(x) for x in model.init(Start()).values())
            position = np.random.default_rng(0).normal(0, 0.5, size)
        variables = {name: x[None, None] for name, x in worker.variables(position).items()}
    predictor = CategoryPredictor(model.placed(variables, one), model)
    return variables["log_likelihood"].item(), predictor.log_predictive(answers).sum()


@pytest.mark.parametrize("model", ["exemplar", "prototype"])
def test_stan_and_numpy_equal_the_textbook_and_each_other(model):
    exact = fake_fit(Z.to_numpy()[None, None])
    values = [4, 2, 0.05 / 0.95] if model == "exemplar" else [4, 0.05 / 0.95]
    found = in_stan_and_numpy(exact, ANSWERS, CategoryOptions(model, False, False), np.log(values))
    p = TRUTH if model == "exemplar" else by_hand(Z, TAUGHT, 4, 1, 0.05, prototypes=True)
    rows = ANSWERS.to_frame()
    expected = np.log(p.stack()[zip(rows["stimulus"], rows["response"], strict=True)]).sum()
    assert found == pytest.approx([expected] * 2, abs=0.01)

    people = studies.categorisations(4, studies.grouped)
    stan, numpy = in_stan_and_numpy(exact, people, CategoryOptions(model, attention=True))
    assert stan == pytest.approx(numpy, rel=1e-8)


def test_the_published_likelihood_of_the_rocks(real_data):
    file = real_data / "rocks" / "categorisation.csv"
    z = pd.read_csv(file.with_name("published_mds.csv"), index_col=0).sort_index()
    space = fake_fit(z.to_numpy()[None, None] / 20, stimuli=list(z.index))
    position = np.log([0.41747 * np.sqrt(2 * z.var().sum()), 2.14173, 0.03434 / 0.96566])
    answers, options = bs.read_categorisations(file, exemplars=file), CategoryOptions(bias=False)
    found = in_stan_and_numpy(space, answers, options, position)
    assert found == pytest.approx([-14_559.2] * 2, abs=0.05)


def test_categorise_recovers_the_truth_and_leaves_the_space(space, learned):
    found = learned.parameters().rename(index=lambda name: name.split("_", 1)[1])
    for name, truth in {"sensitivity": 4, "scaling": 2, "bias[odd]": 1}.items():
        assert found.at[name, "low"] < truth < found.at[name, "high"]
    predicted = learned.predict(ANSWERS)
    assert predicted.index.name == "stimulus" and (predicted - TRUTH).abs().max(axis=None) < 0.04
    drawn = space.embedding().values.reshape(-1, 16, 2)
    assert all((drawn == z).all(axis=(1, 2)).any() for z in learned.posterior["z"].values[0])
    assert learned.score()["variance_explained"].item() > 0.97 and learned.finds_structure
    assert learned.predictive_check()["p_value"].between(0.01, 0.99).all()


def test_the_draws_under_each_space_follow_its_exact_posterior():
    """So many answers make a narrow ridge, which each space moves by many times its width."""
    answers = answers_from(by_hand(Z, TAUGHT, 4, 2), TAUGHT, 1000)
    options = FEW | {"draws": 48, "bias": False, "lapse": False}
    learned = fake_fit(noisy_draws(Z, noise=0.015)).categorise(answers, **options)
    names = [f"categorisations_{name}" for name in ("sensitivity", "scaling")]
    logs = np.log(learned.posterior[names].to_dataarray().values).reshape(2, 4, 12, 4)
    counts = pd.crosstab(*answers.to_frame().to_numpy().T).to_numpy()
    c, gamma = np.meshgrid(np.linspace(0.3, 2.8, 500), np.linspace(-0.8, 1.8, 500), indexing="ij")
    prior = -(((c - np.log(5)) / 0.7) ** 2 + ((gamma - np.log(1.5)) / 0.6) ** 2) / 2
    grid, standardised = np.array([c.ravel(), gamma.ravel()]), []
    for i, z in enumerate(learned.spaces()["z"].values):
        d = cdist(z, z[:10]) / np.sqrt(np.mean(pdist(z) ** 2))
        support = np.exp(-np.exp(c[:, :1, None]) * d) @ pd.get_dummies(TAUGHT).to_numpy(float)
        odds = np.exp(gamma)[..., None] * np.log(support[..., 0] / support[..., 1])[:, None]
        log_p = odds @ counts[:, 0] - np.logaddexp(0, odds) @ counts.sum(axis=1)
        weights = softmax(prior + log_p).ravel()
        gaps = logs[:, :, i].reshape(2, -1) - (grid @ weights)[:, None]
        standardised += [np.linalg.solve(np.linalg.cholesky(np.cov(grid, aweights=weights)), gaps)]
    found = np.hstack(standardised)
    assert found.mean(axis=1) == pytest.approx([0, 0], abs=0.25)
    assert found.std(axis=1) == pytest.approx([1, 1], abs=0.2)


def test_spare_dimensions_are_left_out():
    noise = np.random.default_rng(0).normal(0, 0.01, (4, 250, 16, 2))
    z = np.concatenate([noisy_draws(Z, noise=0.002), noise], axis=3)
    space = fake_fit(z, model=bs.Model(KERNEL, smoothing=0, max_dimensions=4))
    learned = space.categorise(ANSWERS, **FEW)
    assert learned.posterior.sizes["dimension"] == 2 and "2 established dimensions" in str(learned)


def test_stimuli_that_nobody_answered_are_predicted(space):
    learned = space.categorise(ANSWERS[ANSWERS.shown[:, 0] < 13], **FEW)
    predicted = learned.predict(pd.DataFrame({"stimulus": Z.index[13:]}))
    assert len(predicted) == 3 and (predicted - TRUTH[13:]).abs().max(axis=None) < 0.06
    assert len(learned.simulate(pd.DataFrame({"stimulus": ["s15"], "count": 7}), seed=0)) == 7


@pytest.fixture(scope="module")
def people():
    """p0 answers at random, and p1 nearly always presses one key."""
    rng = np.random.default_rng(0)
    chances = [TRUTH * 0 + 0.5, TRUTH * 0 + [0.96, 0.04]]
    chances += [by_hand(Z, TAUGHT, rng.lognormal(np.log(5), 0.25), 2, 0.04) for _ in range(6)]
    tables = {
        f"p{i}": pd.DataFrame(rng.multinomial(6, p), p.index, p.columns)
        for i, p in enumerate(chances)
    }
    table = pd.concat(tables, names=["participant", "stimulus"]).reset_index()
    return bs.read_categorisations(table, exemplars=TAUGHT)


def test_guessers_are_found_and_robustness_leaves_them_out(space, people):
    learned = space.categorise(people, **FEW)
    assert learned.participants()["p_guessing"].round().tolist() == [1, 1] + [0] * 6
    assert any("'p0', 'p1'" in note for note in learned.notes())
    prior = {"categorisations_sensitivity": bs.LogNormal(0.5, 0.05)}
    table = bs.robustness(learned, priors=prior, cores=1).loc["categorisations_sensitivity_centre"]
    assert table["how"].tolist() == ["", "refitted", "refitted"]
    assert table.index[1] == "without 2 participants" and table.at["other priors", "mean"] < 2.2
    assert "p_guessing" not in space.categorise(people, guessing=False, **FEW).participants()


@pytest.mark.parametrize("alone", [False, True])
def test_guessers_are_found_when_the_answers_shape_the_space(people, alone):
    study = people if alone else [SUBJECT.respond(displays(Z.index, 250), seed=0), people]
    model = bs.Model(dimensions=2, priors={"categorisations_scaling": bs.LogNormal(0.7, 0.3)})
    fit = model.fit(study, without="p1", sampler="langevin", **SHORT)
    assert fit.participants()["p_guessing"].round().tolist() == [1] + [0] * 6


def test_priors_and_people_left_out_from_the_command_line(space, people, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    space.save("space.nc")
    people.to_frame().to_csv("answers.csv", index=False)
    people.exemplars.to_csv("taught.csv", index=False)
    command = "fit answers.csv --exemplars taught.csv --space space.nc --seed 0 --draws 24"
    command += " -o out.nc --cores 1 --without p7 --why ill --without-if p_guessing>0.5 --prior"
    assert main([*command.split(), "tau=LogNormal(0,1)"]) == 1
    assert main([*command.split(), "categorisations_scaling=LogNormal(1.5,0.01)"]) == 0
    loaded = bs.load("out.nc")
    assert loaded.trials.participants == ("p2", "p3", "p4", "p5", "p6")
    assert loaded.list_priors().at["categorisations_scaling", "prior"] == bs.LogNormal(1.5, 0.01)
    found = loaded.parameters().at["categorisations_scaling_centre", "mean"]
    assert found == pytest.approx(np.exp(1.5), rel=0.03)
    assert "We left out 1 participant (ill)" in bs.write_report(loaded, "page.html").read_text()


def test_each_groups_values_are_listed(space):
    tables = {
        group: answers_from(by_hand(Z, TAUGHT, c, 2), TAUGHT).to_frame().assign(group=group)
        for group, c in {"dull": 2.5, "keen": 6}.items()
    }
    answers = bs.read_categorisations(pd.concat(tables.values()), exemplars=TAUGHT)
    found = space.categorise(answers, scaling=False, **FEW).parameters()["mean"]
    assert (
        found["categorisations_sensitivity[keen]"]
        > 1.5 * found["categorisations_sensitivity[dull]"]
    )


def test_loo_tells_exemplars_from_prototypes(space, learned):
    rivals = {"exemplar": learned, "prototype": space.categorise(ANSWERS, "prototype", **FEW)}
    with pytest.warns(bs.ConvergenceWarning):
        table = bs.compare(rivals)
    assert table.index[0] == "exemplar" and table.at["prototype", "clearly_worse"]


def test_loo_does_not_hold_the_spaces_uncertainty_against_the_answers():
    learned = fake_fit(noisy_draws(Z, noise=0.04)).categorise(ANSWERS, **FEW)
    assert 1 < learned.loo().p < 6  # four parameters; importance weights over all would give 100s


def test_a_failed_space_fails_the_verdict():
    apart = noisy_draws(Z, noise=0.002) * np.array([1, 1, 1, 2])[:, None, None, None]
    problems = fake_fit(apart).categorise(ANSWERS, **FEW).diagnose().problems
    assert "space" in [problem.kind for problem in problems]


def test_saving_extending_the_report_and_the_command_line(space, learned, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    space.save("space.nc")
    ANSWERS.to_frame().to_csv("answers.csv", index=False)
    ANSWERS.exemplars.to_csv("taught.csv", index=False)
    command = (
        "fit answers.csv --exemplars taught.csv --space space.nc --seed 0 --draws 24 -o out.nc"
    )
    assert main(command.split()) == 0 and main([*command.split(), "--chains", "2"]) == 1
    loaded = bs.load("out.nc")
    pd.testing.assert_frame_equal(loaded.predict(), learned.predict())
    assert loaded.extend(24, check=False).posterior.sizes["draw"] == 48
    page = bs.write_report(loaded, "report.html", held_out=loaded.simulate(seed=0)).read_text()
    assert "Nosofsky, R. M. (1986)" in page and "categorisations_bias[odd]" in page


def test_a_joint_fit_and_whether_its_kinds_agree(tmp_path):
    trials = SUBJECT.respond(displays(Z.index, 250), seed=0)
    fit = bs.Model(dimensions=2).fit([trials, ANSWERS], **SHORT)
    assert (fit.predict(ANSWERS) - TRUTH).abs().max(axis=None) < 0.08
    assert not fit.kind_agreement()["disagree"].item()
    with pytest.raises(bs.InputError, match="count twice"):
        fit.categorise(ANSWERS)
    fit.save(tmp_path / "fit.nc")
    assert bs.load(tmp_path / "fit.nc").parameters().equals(fit.parameters())


def test_answers_from_another_space_are_not_passed_as_agreeing():
    z, other = coordinates(30, seed=1), coordinates(30, seed=5)
    trials = bs.VirtualSubject(z, KERNEL).respond(displays(z.index, 900), seed=0)
    taught = pd.qcut(np.arctan2(other[0], other[1]), 3, labels=list("abc")).astype(str)[:12]
    answers = answers_from(by_hand(other, taught, 4, 2, 0.03), taught, 40)
    fit = bs.Model(dimensions=2).fit([trials, answers], **SHORT)
    table = fit.kind_agreement()
    assert not table["related"].item() and table["pairs"].item() == 30 * 3 - 12
    assert "Fit each kind alone" in " ".join(fit.diagnose().notes)


def test_confusions_alone_give_the_space_and_the_biases():
    z, bias = Z[:8], np.exp(np.linspace(-0.6, 0.6, 8))
    pull = by_hand(z, z.index.to_series(), 2.5) * bias
    answers = answers_from(pull.div(pull.sum(axis=1), axis=0), None, 1000)
    fit = bs.Model(dimensions=2).fit(answers, **SHORT)
    assert np.corrcoef(fit.distance().values[np.triu_indices(8, 1)], pdist(z))[0, 1] > 0.97
    found = fit.parameters().filter(like="bias", axis=0)["mean"]
    assert found.to_numpy() == pytest.approx(bias, rel=0.2)


def test_a_forecast_and_the_best_exemplars(space):
    known = {"sensitivity": 4, "scaling": 2}
    forecast = space.forecast_categories(TAUGHT, LABELS, **known)
    errors = 1 - TRUTH.stack()[zip(LABELS.index, LABELS, strict=True)].droplevel(1)
    assert (forecast["mean"] - errors).abs().max() < 0.03
    assert (forecast["confused_with"] != LABELS[forecast.index]).all()

    def accuracy(chosen):
        p = by_hand(Z, LABELS[list(chosen)], 4, 2)
        return np.where(LABELS == "even", p["even"], p["odd"]).mean()

    members = (combinations(own.index, 2) for _, own in LABELS.groupby(LABELS))
    best = max(accuracy(a + b) for a, b in product(*members))
    chosen = space.choose_exemplars(LABELS, 2, **known)
    assert accuracy(chosen["stimulus"]) == pytest.approx(best, abs=0.002)
    assert chosen.attrs["accuracy"] > chosen.attrs["random_accuracy"] + 0.05


def directed_matrix(log_bias, seed):
    cells = studies.both_triangles(list(Z.index[:10]))
    first, second = cells.shown.T
    s = np.exp(-3 * cdist(Z, Z)[first, second] + log_bias[second] - log_bias[first])
    return replace(cells, direction="similarity", value=np.random.default_rng(seed).normal(s, 0.02))


def test_an_asymmetric_matrix():
    log_bias = np.linspace(-0.2, 0.2, 10)
    fit = bs.Model(dimensions=2, bias=True).fit(directed_matrix(log_bias, 0), **SHORT)
    found = np.log(fit.parameters().filter(like="asymmetry", axis=0)["mean"])
    assert np.corrcoef(found, log_bias)[0, 1] > 0.95
    assert any("asymmetry is real" in note for note in fit.notes())
    by_chance = [asymmetry_p_value(directed_matrix(0 * log_bias, seed)) for seed in range(60)]
    assert 0.05 < np.mean(np.array(by_chance) < 0.2) < 0.35

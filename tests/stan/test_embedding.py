"""The embedding's program: the Stan language, the C++ and NumPy all compute one likelihood."""

import shutil
import subprocess
from dataclasses import replace

import cmdstanpy
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayessim as bs
from bayessim.backend.build import build
from bayessim.backend.run import runner
from bayessim.embedding.parts.point import Point
from bayessim.embedding.results.predictor import EmbeddingPredictor
from bayessim.embedding.search import starts
from bayessim.fitting import pair_table
from bayessim.fitting.rounds import to_idata
from tests.fits import KERNEL, coordinates, displays

FREE_RHO = bs.LogNormal(0.5, 0.3)
MODELS = {
    "default": bs.Model(),
    "paper": bs.Model.paper(),
    "student_t": bs.Model("student_t", 1, attention=None, sharpness=False),
    "heavy_tailed": bs.Model("heavy_tailed", 5, attention=None, sensitivity=True),
    "free rho": bs.Model(bs.Exponential(rho=FREE_RHO, beta=7), 6, smoothing=0),
    "city block": bs.Model(bs.HeavyTailed(rho=1, kappa=bs.Gamma(2, 2)), 2),
    "free beta": bs.Model(bs.Exponential(beta=bs.Normal(5, 2), gamma=bs.Beta(1, 9))),
    "groups": bs.Model(attention="group"),
    "individuals": bs.Model(bs.Exponential(rho=FREE_RHO), 3, attention="participant"),
    "individuals, no sensitivity": bs.Model(attention="participant", sensitivity=False),
    "many dimensions": bs.Model(dimensions=19),
    "bias": bs.Model("heavy_tailed", bias=True),
    "wider than a panel": bs.Model(dimensions=40),
    "sixteen dimensions": bs.Model("student_t", 16),
}


@pytest.fixture(scope="module")
def trials():
    subject = bs.VirtualSubject(coordinates(), KERNEL)
    shown = displays(subject.stimuli, 900, participants=6, groups=("a", "b", "c"), mixed=True)
    return subject.respond(shown, seed=1)


def random_point(study, seed=0):
    rng = np.random.default_rng(seed)
    z = rng.normal(0, 0.3, (len(study.trials.stimuli), study.space.dimensions))
    init = starts.sampling_init(
        study, Point(z, np.zeros((study.groups.n_groups, study.space.dimensions)))
    )
    positive = ("theta_learned", "individual_spread_learned")
    return {
        name: x * rng.uniform(0.9, 1.1, np.shape(x))
        if name in positive
        else x + rng.normal(0, 0.2, np.shape(x))
        for name, x in init.items()
    }


def evaluate(study, point, engine, **data):
    with runner(build(study.source, engine), study.data | data) as stan:
        return stan.log_density(point)


def assert_engines_agree(study, point, **data):
    value, gradient = evaluate(study, point, "stan", **data)
    tuned_value, tuned_gradient = evaluate(study, point, "tuned", **data)
    assert build(study.source).engine == "tuned"
    assert np.isfinite([value, *gradient]).all()
    assert tuned_value == pytest.approx(value, rel=1e-11)
    np.testing.assert_allclose(tuned_gradient, gradient, rtol=1e-8, atol=1e-8)
    single_value, single_gradient = evaluate(study, point, "tuned", **data, single_precision=1)
    assert single_value == pytest.approx(value, rel=1e-6)
    np.testing.assert_allclose(single_gradient, gradient, atol=1e-5 * np.abs(gradient).max())
    return value


@pytest.mark.parametrize("name", MODELS)
def test_cpp_equals_the_stan_language_in_value_and_gradient(name, trials):
    study = MODELS[name].specify(trials)
    assert_engines_agree(study, random_point(study))


@pytest.mark.parametrize("name", MODELS)
def test_numpy_equals_stan_after_alignment(name, trials):
    # Stan sums out who guesses, and NumPy draws them. test_guessing.py compares the two.
    study = replace(MODELS[name], guessing=False).specify(trials)
    with runner(build(study.source), study.data) as stan:
        found = [stan.optimise(random_point(study, seed), 1) for seed in (0, 1)]
    variables = {key: np.stack([each[key] for each in found])[None] for key in found[0]}
    posterior = to_idata(posterior=study.aligned(study.labelled(variables)))["posterior"]
    chunks = EmbeddingPredictor(posterior.to_dataset(), study).log_likelihood_chunks(trials)
    total = sum(part.sum(axis=0) for _, part in chunks)
    np.testing.assert_allclose(total, variables["log_likelihood"][0], rtol=1e-9)
    if "attention" in posterior:
        np.testing.assert_allclose(posterior["attention"].sum("dimension"), study.space.dimensions)
    if "sensitivity" in posterior:
        np.testing.assert_allclose(posterior["sensitivity"].prod("group"), 1)


@pytest.mark.parametrize(
    "kernel",
    [KERNEL, bs.StudentT(alpha=2), bs.HeavyTailed(rho=1.3, tau=2, kappa=0.1, alpha=3)],
    ids=repr,
)
def test_with_the_departures_off_it_is_the_papers_likelihood(kernel, trials):
    model = bs.Model.paper(kernel, 2)
    estimate = model.point_estimate(trials, priors=False, starts=1, seed=1)
    weights = estimate.attention().squeeze(("chain", "draw")).to_pandas()
    z = pd.DataFrame(estimate.posterior["z"].values[0, 0], index=estimate.stimuli)
    subject = bs.VirtualSubject(z, kernel, dict(weights.iterrows()))
    np.testing.assert_allclose(estimate.log_predictive(trials), subject.log_likelihood(trials))


@pytest.mark.parametrize("spread", [0, 1e-9, 30, 1e4])
@pytest.mark.parametrize(
    "model",
    [
        bs.Model(bs.Exponential(tau=2, gamma=0), 2, lapse=False, smoothing=0),
        bs.Model(bs.Exponential(rho=FREE_RHO, tau=bs.Uniform(0.2, 1), gamma=0), 2, smoothing=0),
        bs.Model("heavy_tailed", 2, smoothing=0),
    ],
    ids=["gaussian", "cusp", "heavy_tailed"],
)
def test_coincident_and_far_apart_points_are_finite(model, spread, trials):
    study = model.specify(trials)
    point = random_point(study)
    assert_engines_agree(study, point | {"z_unturned": spread * point["z_unturned"]})


@pytest.mark.filterwarnings("ignore::bayessim.BayessimWarning")
def test_turning_the_axes_by_angles_of_their_own_leaves_the_posterior_as_it_is():
    subject = bs.VirtualSubject(coordinates(30), KERNEL)
    shown = displays(subject.stimuli, 100, participants=4)
    study = bs.Model().specify(subject.respond(shown, seed=1))
    point = random_point(study)
    with runner(build(study.source), study.data) as stan, stan.worker() as worker:
        z = worker.variables(worker.checked_position(point))["z_raw"]
    assert not np.allclose(z, point["z_unturned"])
    np.testing.assert_allclose(z @ z.T, point["z_unturned"] @ point["z_unturned"].T, atol=1e-10)
    plain = evaluate(study, point | {"z_unturned": z, "turn": []}, "tuned", n_turned=0)[0]
    of_angles = stats.norm(0, study.data["turn_spread"]).logpdf([point["turn"], 0 * point["turn"]])
    expected = plain + (of_angles[0] - of_angles[1]).sum()
    assert assert_engines_agree(study, point) == pytest.approx(expected, rel=1e-11)


def test_shards_and_threads_change_nothing(trials):
    study = bs.Model().specify(trials)
    point, pairs = random_point(study), study.data["choice_pairs"]
    expected = np.hstack(evaluate(study, point, "tuned"))
    copies = 800_000 // pairs.shape[1]  # enough for three shards
    option = study.data["option"]
    spread = {
        "choice_pairs": pairs.repeat(copies, axis=1),
        "n_choice_pairs": copies * pairs.shape[1],
        "option": copies * option,
    }
    one, three = (np.hstack(evaluate(study, point, "tuned", n_threads=n, **spread)) for n in (1, 3))
    np.testing.assert_array_equal(one, three)
    np.testing.assert_allclose(one, expected, atol=1e-9)


def test_the_order_that_large_studies_get_changes_nothing(trials, monkeypatch):
    plain = bs.Model().specify(trials)
    point = random_point(plain)
    expected = np.hstack(evaluate(plain, point, "tuned"))
    for name, value in {"TILE": 2, "CACHED_PAIRS": 0, "NEARBY_PAIRS": 16}.items():
        monkeypatch.setattr(pair_table, name, value)
    tiled = bs.Model().specify(trials)
    assert not np.array_equal(tiled.data["choice_pairs"], plain.data["choice_pairs"])
    np.testing.assert_allclose(np.hstack(evaluate(tiled, point, "tuned")), expected, atol=1e-9)


@pytest.mark.parametrize("spread", [1, 300])
@pytest.mark.parametrize(
    "name",
    ["default", "individuals", "many dimensions", "wider than a panel", "sixteen dimensions"],
)
def test_options_with_pairs_of_their_own_give_what_a_table_does(name, spread, monkeypatch):
    subject = bs.VirtualSubject(coordinates(200), KERNEL)
    shown = displays(subject.stimuli, 1100, participants=30, groups=("a", "b"), mixed=True)
    trials = subject.respond(shown, seed=1)
    study = MODELS[name].specify(trials)
    assert (study.data["option"] == 1 + np.arange(study.data["n_options"])).all()
    point = random_point(study)
    point["z_unturned"] *= spread
    value = assert_engines_agree(study, point)
    monkeypatch.setattr(pair_table, "SELDOM_SHARED", 2)
    tabled = MODELS[name].specify(trials)
    assert tabled.data["n_choice_pairs"] < study.data["n_choice_pairs"]
    assert assert_engines_agree(tabled, point) == pytest.approx(value, rel=1e-11)


@pytest.mark.parametrize("dimensions", [2, 19])
def test_few_pairs_among_many_stimuli(dimensions):
    """These take the weights pair by pair, where the other studies take them by stimulus."""
    subject = bs.VirtualSubject(coordinates(30), KERNEL)
    trials = subject.respond(displays(subject.stimuli, 24, groups=("a", "b")), seed=1)
    study = bs.Model(dimensions=dimensions).specify(trials)
    assert study.data["n_choice_pairs"] < 4 * 2 * len(study.trials.stimuli)
    assert_engines_agree(study, random_point(study))


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("valgrind"), reason="needs valgrind")
@pytest.mark.parametrize(
    ("name", "spread"), [("default", 1), ("individuals", 1), ("paper", 1e4), ("many dimensions", 1)]
)
def test_the_cpp_is_clean_under_valgrind(name, spread, trials, tmp_path):
    study = MODELS[name].specify(trials)
    point = random_point(study)
    point["z_unturned"] *= spread
    fixed = {"theta_fixed": [2, 1, 4, 0], "n_learned": 0, "relative_floor": 0} if spread > 1 else {}
    if fixed:  # without a floor the similarities underflow, which takes the step-by-step C++
        fixed |= dict.fromkeys(
            ["learned", "prior_family", "prior_a", "prior_b", "lowest", "highest"], np.zeros(0)
        )
        del point["theta_learned"]
    cmdstanpy.write_stan_json(
        str(tmp_path / "data.json"), study.data | fixed | {"single_precision": 1}
    )
    cmdstanpy.write_stan_json(
        str(tmp_path / "start.json"), {k: x for k, x in point.items() if np.size(x)}
    )
    options = "sample num_warmup=3 num_samples=3 algorithm=hmc engine=nuts max_depth=2"
    files = "data file=data.json init=start.json"
    command = ["valgrind", "--error-exitcode=9", build(study.source).executable]
    done = subprocess.run(
        [*command, *options.split(), *files.split()], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "ERROR SUMMARY: 0 errors" in done.stderr

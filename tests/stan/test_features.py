"""The feature model's program against NumPy, closed forms and SciPy's densities."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

import bayessim as bs
from bayessim.backend.build import build
from bayessim.backend.run import runner
from bayessim.dual_process.model import FeatureModel
from bayessim.dual_process.model.feature_predictor import FeaturePredictor
from bayessim.fitting.part import Start
from bayessim.fitting.rounds import to_idata
from tests.features.studies import DUAL, THRESHOLDS, feature_table, simulate

NUMBERS = feature_table(12)
TABLE = NUMBERS.assign(kind=list("abc") * 4, striped=[0, 1] * 6, constant=3.0)
MODELS = {
    "default": FeatureModel(TABLE),
    "city block": FeatureModel(TABLE, "city_block", sharpness=False),
    "one alpha": FeatureModel(TABLE, alpha=bs.Uniform(0.2, 0.9), alpha_by_group=False, beta=4),
    "fixed alpha": FeatureModel(TABLE, alpha=0.4, gamma=0, lapse=False, **THRESHOLDS),
    "common alone": FeatureModel(TABLE, alpha=1),
    "one category": FeatureModel(TABLE[["kind"]]),
}


@pytest.fixture(scope="module")
def trials():
    return simulate(NUMBERS, DUAL, {"a": 0.2, "b": 0.6}, 300, participants=6, mixed=True)


def random_point(study, seed=0):
    rng = np.random.default_rng(seed)
    return {
        name: x if name == "theta_learned" else x + rng.normal(0, 0.5, np.shape(x))
        for name, x in study.init(Start(rng=rng)).items()
    }


@pytest.mark.parametrize("name", MODELS)
def test_numpy_equals_stan(name, trials):
    model = MODELS[name]
    study = model.specify(trials)
    with runner(build(study.source), study.data) as stan:
        found = stan.optimise(random_point(study), 1)
    variables = {key: np.asarray(x)[None, None] for key, x in found.items()}
    posterior = to_idata(posterior=study.labelled(variables))["posterior"].to_dataset()
    chunks = FeaturePredictor(posterior, study).log_likelihood_chunks(trials)
    total = sum(part.sum() for _, part in chunks)
    assert total == pytest.approx(float(found["log_likelihood"]), rel=1e-9)


def test_the_prior_is_the_stated_one(trials):
    """Stan's density of the raw weights is Dirichlet, times lognormal, times a Jacobian."""
    study = FeatureModel(NUMBERS, alpha=bs.Beta(2, 5), lapse=False).specify(trials)
    data = study.data | {
        "terms": 0 * study.data["terms"],
        "pair_group": [1] * study.data["n_pairs"],
    }

    def expected(point):
        *alphas, beta, gamma = point["theta_learned"]
        total = stats.beta(2, 5).logpdf(alphas).sum() + stats.expon(scale=1 / 50).logpdf(gamma)
        total += stats.lognorm(0.75, scale=np.e).logpdf(beta)
        for raw in (point["common_raw"], point["distinctive_raw"]):
            parts = np.logaddexp(0, raw)
            total += stats.dirichlet(np.ones(8)).logpdf(parts / parts.sum())
            total += stats.lognorm(0.1, scale=32).logpdf(parts.sum()) - 7 * np.log(parts.sum())
            total += np.log(expit(raw)).sum()
        return total

    points = [random_point(study, seed) for seed in range(3)]
    with runner(build(study.source), data) as stan:  # all pairs alike: a constant likelihood
        gaps = [stan.log_density(point)[0] - expected(point) for point in points]
    assert np.ptp(gaps) < 1e-8


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_cpp_equals_the_stan_language_in_value_and_gradient(name, trials):
    study = MODELS[name].specify(trials)
    results = []
    for engine in ("stan", "tuned"):
        assert build(study.source, engine).engine == engine
        with runner(build(study.source, engine), study.data) as stan:
            results.append(np.hstack(stan.log_density(random_point(study))))
    assert np.isfinite(results).all()
    np.testing.assert_allclose(*results, rtol=1e-8, atol=1e-8)

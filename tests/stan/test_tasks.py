"""The program for other judgments: the Stan language, the C++ and NumPy agree."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy import stats

import bayessim as bs
from bayessim.backend.build import build
from bayessim.backend.run import runner
from bayessim.embedding.results.predictor import EmbeddingPredictor
from bayessim.judgments.kinds import KINDS
from bayessim.judgments.pairs.rating_scale import likert
from bayessim.judgments.unanswered import unplaced, unrated, unsorted
from tests.likelihoods import studies
from tests.likelihoods.studies import LIKERT, answered, every_kind, pairs, sets
from tests.stan.test_embedding import assert_engines_agree, random_point

CASES = {
    "every kind": (bs.Model(), every_kind),
    "groups": (bs.Model("student_t", 5, attention="group"), lambda: every_kind(studies.grouped)),
    "individuals in groups": (bs.Model("heavy_tailed", 3), lambda: every_kind(studies.grouped)),
    "matrices": (
        bs.Model(dimensions=2),
        lambda: [studies.matrix(), studies.matrix(people=("a", "b")), unsorted(sets())],
    ),
    "unnamed raters, free rho": (
        bs.Model(bs.Exponential(rho=bs.LogNormal(0.5, 0.3), beta=7), 3, lapse=False, smoothing=0),
        lambda: unrated(pairs().drop(columns="participant"), "similarity", likert(range(21))),
    ),
    "three levels": (bs.Model(), lambda: unrated(pairs(6, 3), "similarity", likert([1, 2, 3]))),
    "boards": (bs.Model(), lambda: unplaced(sets(size=3)) + unplaced(sets(size=10))),
    "exemplars beside choices": (
        bs.Model(dimensions=3),
        lambda: [
            studies.choices(change=studies.grouped),
            studies.categorisations(4, studies.grouped),
        ],
    ),
    "prototypes, city block": (
        bs.Model(bs.Exponential(rho=1), 2, lapse=False, categories="prototype"),
        lambda: [studies.categorisations(0), studies.choices()],
    ),
    "confusions": (bs.Model("heavy_tailed"), studies.confusions),
    "asymmetric matrix": (bs.Model(bias=True), studies.both_triangles),
}


@cache
def study_of(name, **options):
    model, design = CASES[name]
    return replace(model, **options).specify(answered(design()))


@pytest.mark.parametrize("name", CASES)
def test_the_gradient_is_the_slope(name):
    study = study_of(name)
    with runner(build(study.source), study.data) as stan, stan.worker() as worker:
        position = worker.position(random_point(study))
        gradient = worker.log_density(position)[1]
        for step in 1e-6 * np.random.default_rng(0).normal(size=(3, len(position))):
            ahead, behind = (worker.log_density(position + k * step)[0] for k in (1, -1))
            assert (ahead - behind) / 2 == pytest.approx(gradient @ step, rel=1e-4)
    assert build(study.source).engine == "tuned"


@pytest.mark.parametrize("name", CASES)
def test_numpy_equals_the_program(name):
    study = study_of(name, guessing=False)  # test_guessing.py compares the two with guessers
    with runner(build(study.source), study.data) as stan, stan.worker() as worker:
        position = worker.position(random_point(study))
        variables = {key: x[None, None] for key, x in worker.variables(position).items()}
    predictor = EmbeddingPredictor(study.aligned(study.labelled(variables)), study)
    total = sum(x.sum() for _, x in predictor.log_likelihood_chunks(study.trials))
    for task in study.tasks.each:  # NumPy is given who swapped the ends, which Stan sums out
        if getattr(task, "reversible", False):
            share, swapped = (
                predictor.flat(f"{task.name}_{x}")[0] for x in ("reversal", "reversed")
            )
            chance = variables["rating_reversed"][0, 0, : len(swapped)]
            total += np.log(np.where(swapped, share / chance, (1 - share) / (1 - chance))).sum()
    assert total == pytest.approx(variables["log_likelihood"].item(), rel=1e-9)


@pytest.mark.parametrize("name", CASES)
def test_cpp_equals_the_stan_language_in_value_and_gradient(name):
    study = study_of(name)
    assert_engines_agree(study, random_point(study))


def test_the_cases_hold_every_kind():
    found = {x.kind.name for name in CASES for x in study_of(name).trials.parts.values()}
    assert found == set(KINDS)


def test_every_mix_and_option_runs_one_program():
    plain = bs.Model.paper().specify(study_of("every kind").trials.parts["trials"])
    assert {study_of(name).source for name in CASES} == {plain.source}


def test_the_traits_prior_is_the_stated_one_whatever_its_parameters():
    study = bs.Model(dimensions=2).specify(answered(unrated(pairs(), "similarity", LIKERT)))
    prior, sizes = study.data["trait_prior"], study.data["trait_size"]
    free, varied, gaps = prior[:, 1] > 0, sizes > 1, []
    with runner(build(study.source), study.data) as stan, stan.worker() as worker:

        def natural(position):
            found = worker.variables(position)
            own = found["trait"][varied.repeat(sizes)]
            return np.r_[found["trait_centre"][free], np.log(found["trait_spread"][varied]), own]

        for seed in range(3):
            position = worker.position(random_point(study, seed))
            centre, log_spread, own = np.split(natural(position), [free.sum(), 2 * free.sum()])
            stated = (
                stats.norm.logpdf(centre, *prior[free, :2].T).sum()
                + stats.norm.logpdf(log_spread, *prior[varied, 2:].T).sum()
                + stats.norm.logpdf(own.reshape(-1, 4).T, centre, np.exp(log_spread)).sum()
            )
            steps = 1e-6 * np.eye(len(position))[-len(natural(position)) :]
            slopes = [(natural(position + x) - natural(position - x)) / 2e-6 for x in steps]
            ours = worker.variables(position)["trait_log_prior"]
            gaps.append(ours - stated - np.linalg.slogdet(slopes)[1])
    assert np.ptp(gaps) < 1e-5

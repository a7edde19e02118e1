"""Mistakes get an error that names the value, before anything is compiled."""

import pandas as pd
import pytest

import bayessim as bs
from bayessim.fitting import sampled
from bayessim.inference import capacity
from tests.fits import KERNEL, coordinates, displays, fake_fit, noisy_draws


@pytest.fixture(autouse=True)
def no_compiling(monkeypatch):
    monkeypatch.setattr(sampled, "build", lambda *arguments: pytest.fail("compiled first"))


@pytest.fixture(scope="module")
def trials():
    subject = bs.VirtualSubject(coordinates(), KERNEL)
    return subject.respond(displays(subject.stimuli, 60, groups=("a", "b")), seed=1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": "gauss"}, "'gauss' is unknown.*'student_t'"),
        ({"dimensions": 0}, "is 0.*from 1"),
        ({"dimensions": 2.5}, "is 2.5"),
        ({"dimensions": 10_000}, "is 10000"),
        ({"dimensions": 2, "max_dimensions": 4}, "one or the other"),
        ({"attention": "people"}, "'people' is unknown"),
        ({"lapse": 0.1}, "lapse is 0.1.*True or False"),
        ({"lapse": False, "sharpness": True}, "needs lapses"),
        ({"smoothing": -1}, "smoothing is -1"),
        ({"smoothing": float("nan")}, "smoothing is nan"),
    ],
)
def test_model_options(options, message):
    with pytest.raises(bs.InputError, match=message):
        bs.Model(**options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"chains": 0}, "chains is 0"),
        ({"draws": 1.5}, "draws is 1.5"),
        ({"warmup": 3}, "warmup is 3.*at least 50"),
        ({"seed": -1}, "seed is -1"),
        ({"cores": 0}, "cores is 0"),
        ({"target_accept": 95}, "target_accept is 95"),
        ({"start": "fit.nc"}, "start is a str"),
    ],
)
def test_sampler_options(options, message, trials):
    with pytest.raises(bs.InputError, match=message):
        bs.Model().fit(trials, **options)


def test_draws_that_would_not_fit_in_memory(trials):
    with pytest.raises(bs.InputError, match=r"4 × 2,000,000,000 draws .* need about .* of memory"):
        bs.Model().fit(trials, draws=2_000_000_000)


def test_draws_that_would_not_fit_on_disk(trials, monkeypatch):
    monkeypatch.setattr(capacity, "free_disk", lambda folder: 1000)
    with pytest.raises(bs.InputError, match=r"needs about .* Set TMPDIR"):
        bs.Model().fit(trials, sampler="nuts")


def test_a_bad_table():
    table = pd.DataFrame({"query": ["a", "a"], "ref1": ["b", "a"], "ref2": ["c", "b"]})
    with pytest.raises(bs.InputError, match="'a'"):
        bs.Model().fit(table)


def test_an_empty_subset(trials):
    with pytest.raises(bs.InputError, match="no trials"):
        bs.Model().fit(trials[:0])


def test_individual_attention_without_participants(trials):
    with pytest.raises(bs.InputError, match="needs participants"):
        bs.Model(attention="participant").fit(trials)


def test_maximum_likelihood_needs_a_number_of_dimensions(trials):
    with pytest.raises(bs.InputError, match="number of dimensions"):
        bs.Model().point_estimate(trials, priors=False)


def test_unknown_labels_in_questions_to_a_fit(trials):
    fit = fake_fit(noisy_draws(coordinates(), draws=5), trials)
    with pytest.raises(bs.InputError, match=r"'s1' is unknown\. Did you mean"):
        fit.similarity_draws([("s00", "s1")])
    with pytest.raises(bs.InputError, match="group 'c' is unknown"):
        fit.similarity("c")
    table = trials.to_frame()
    table.loc[3, "query"] = "owl"
    with pytest.raises(bs.InputError, match=r"Row 3 .* unknown stimulus 'owl'"):
        fit.log_predictive(table)

import json

import numpy as np
import pytest
from scipy.spatial import distance

import bayessim as bs
from bayessim.similarity.distance import minkowski
from bayessim.similarity.kernel_storage import kernel_from_dict, kernel_to_dict
from bayessim.similarity.kernels import SLOPE


@pytest.mark.parametrize(
    ("kernel", "expected"),
    [
        (bs.Exponential(tau=2, beta=0.5, gamma=0.01), np.exp(-2) + 0.01),
        (bs.Exponential(tau=1, beta=3, gamma=0), np.exp(-6)),
        (bs.Exponential(tau=2, gamma=0), np.exp(-8)),
        (bs.StudentT(alpha=1), 1 / 5),
        (bs.HeavyTailed(tau=3, kappa=2, alpha=2), 1 / 100),
    ],
    ids=repr,
)
def test_closed_forms_at_distance_two(kernel, expected):
    assert np.exp(kernel.at(np.array(2.0), kernel.quantiles())) == pytest.approx(expected)


def test_the_unit_is_where_the_kernel_has_its_stated_slope():
    kernel = bs.Exponential(tau=0.7, beta=9, gamma=0)
    values = kernel.quantiles()
    near = kernel.unit(values) * np.exp([-1e-5, 1e-5])
    assert np.diff(kernel.at(near, values))[0] / 2e-5 == pytest.approx(-SLOPE)


@pytest.mark.parametrize("rho", [1, 1.5, 2, 4])
def test_distance_equals_scipy(rho):
    x, y, weight = np.random.default_rng(0).random((3, 5))
    expected = distance.minkowski(x, y, rho, weight)
    assert minkowski(x - y, weight, rho) == pytest.approx(expected)
    assert minkowski(x - y, weight, rho, 0.3) == pytest.approx(np.hypot(expected, 0.3))


def test_priors_are_cut_at_the_bound():
    assert bs.Exponential(rho=bs.Uniform(0, 3)).quantiles()["rho"] == pytest.approx(2)
    assert bs.StudentT(alpha=bs.Normal(0, 1)).quantiles()["alpha"] == pytest.approx(
        0.67449, abs=1e-5
    )


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: bs.Exponential(rho=0.5), "rho is 0.5.*at least 1"),
        (lambda: bs.Exponential(tau=0), "tau is 0.*above 0"),
        (lambda: bs.Exponential(gamma=-1), "gamma is -1"),
        (lambda: bs.StudentT(alpha="big"), "alpha is 'big'"),
        (lambda: bs.HeavyTailed(kappa=float("nan")), "kappa is nan"),
        (lambda: bs.Exponential(rho=bs.Beta(2, 2)), "below 1"),
        (lambda: bs.LogNormal(0, -1), "sigma is -1"),
        (lambda: bs.Uniform(2, 1), "empty"),
        (lambda: bs.Model("gauss"), "'gauss' is unknown.*'student_t'"),
    ],
)
def test_bad_values_are_named(make, message):
    with pytest.raises(bs.InputError, match=message):
        make()


@pytest.mark.parametrize(
    "kernel",
    [
        bs.Exponential(),
        bs.Exponential(rho=bs.Uniform(1, 3), beta=10, gamma=bs.Beta(1, 20)),
        bs.StudentT(alpha=bs.Gamma(2, 1)),
        bs.HeavyTailed(tau=bs.Normal(2, 1)),
    ],
)
def test_kernels_survive_json(kernel):
    assert kernel_from_dict(json.loads(json.dumps(kernel_to_dict(kernel)))) == kernel

"""A user's kernel, as docs/model.md shows it. The same Stan text shares that page's build."""

from dataclasses import dataclass

import numpy as np
import pytest

import bayessim as bs
from bayessim.similarity.kernel_storage import kernel_from_dict, kernel_to_dict
from tests.fits import QUICK, coordinates, displays


@dataclass(frozen=True, kw_only=True)
class Logistic(bs.Kernel):
    midpoint: float | bs.Prior = bs.LogNormal(0, 0.5)  # noqa: RUF009

    stan_code = """
    real log_similarity(real distance, vector theta) {
      return -log1p_exp(distance - theta[1]);
    }
    """

    def log_similarity(self, distance, midpoint):
        return -np.logaddexp(0, distance - midpoint)


SUBJECT = bs.VirtualSubject(coordinates(spread=2), Logistic(midpoint=2))
TRIALS = SUBJECT.respond(displays(SUBJECT.stimuli, 600), seed=1)


def test_it_is_fitted_saved_and_loaded(tmp_path):
    fit = bs.Model(Logistic(), 2).fit(TRIALS, seed=1, **QUICK | {"chains": 1})
    assert fit.info["engine"] == "tuned"
    assert bs.similarity_correlation(fit.similarity(), SUBJECT.similarity()) > 0.97
    fit.save(tmp_path / "fit.nc")
    np.testing.assert_array_equal(bs.load(tmp_path / "fit.nc").similarity(), fit.similarity())


@pytest.mark.parametrize("method", ["fit", "point_estimate"])
def test_twins_that_differ_are_refused(method):
    class Mistaken(Logistic):
        def log_similarity(self, distance, midpoint):
            return -np.logaddexp(0, distance + midpoint)

    with pytest.raises(bs.InputError, match=r"Mistaken's .* differ"):
        getattr(bs.Model(Mistaken(), 2), method)(TRIALS, seed=1)


def test_without_its_class_a_saved_kernel_says_what_is_missing():
    kernel = kernel_from_dict(kernel_to_dict(Logistic()) | {"name": "Forgotten"})
    with pytest.raises(bs.InputError, match="need your kernel Forgotten"):
        kernel.log_similarity(np.ones(1), midpoint=1)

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
TRIALS = SUBJECT.respond(displays(SUBJECT.stimuli, 1200), seed=1)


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


@pytest.mark.parametrize("parent", [bs.Exponential, bs.StudentT, bs.HeavyTailed])
def test_a_subclass_of_a_built_in_kernel_is_fitted_as_itself(parent, tmp_path):
    class Own(parent):
        stan_code = Logistic.stan_code

        def log_similarity(self, distance, **parameters):
            return -np.logaddexp(0, distance - next(iter(parameters.values())))

    options = QUICK | {"chains": 1, "draws": 10, "warmup": 50, "max_tree_depth": 4}
    bs.Model(Own(), 2).fit(TRIALS[:100], seed=1, **options).save(tmp_path / "fit.nc")
    fit = bs.load(tmp_path / "fit.nc")
    assert type(fit.model.kernel) is Own
    total = fit.add_log_likelihood()["log_likelihood"]["answer"].sum("trial")
    np.testing.assert_allclose(total, fit.idata["sample_stats"]["total_log_likelihood"], rtol=1e-6)


def test_a_subclass_that_replaces_one_twin_is_refused():
    class OnlyPython(bs.StudentT):
        def log_similarity(self, distance, alpha):
            return -alpha * distance

    class OnlyStan(bs.StudentT):
        stan_code = Logistic.stan_code

    for kind, message in ((OnlyPython, "needs `stan_code`"), (OnlyStan, "differ")):
        with pytest.raises(bs.InputError, match=message):
            bs.Model(kind(), 2).fit(TRIALS, seed=1)


def test_a_subclass_with_further_parameters_keeps_its_floor_as_it_is():
    @dataclass(frozen=True, kw_only=True)
    class Shifted(bs.Exponential):
        shift: float = 1.0
        stan_code = Logistic.stan_code

    # The program would take the last parameter for the floor.
    assert bs.Model(Shifted(), 2).specify(TRIALS).data["relative_floor"] == 0
    absent = kernel_from_dict(kernel_to_dict(Shifted(gamma=0)) | {"name": "Forgotten"})
    assert absent.parameters == Shifted(gamma=0).parameters


def test_a_subclass_that_keeps_the_function_stays_built_in_with_its_bounds():
    class Bounded(bs.StudentT):
        lowest = {"alpha": 2.0}  # noqa: RUF012

    loaded = kernel_from_dict(kernel_to_dict(Bounded()))
    assert (loaded.stan_number, loaded.lower_bound("alpha")) == (bs.StudentT.stan_number, 2)

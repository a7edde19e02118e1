"""Attention and axes: the tables give the truth's values, and only what a likelihood fixes."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.spatial.distance import pdist
from scipy.stats import special_ortho_group

import bayessim as bs
from bayessim.embedding.embedding_model import EmbeddingFit
from bayessim.report import page_tables
from tests.fits import KERNEL, coordinates, displays, fake_fit, noisy_draws

pytestmark = pytest.mark.filterwarnings("ignore:These intervals take all people")

GROUPS = ("expert", "novice")
TRUTH = coordinates(14, 3) * [1.6, 1, 0.35]
TRUTH -= TRUTH.mean()
WEIGHTS = np.array([[1.0, 1, 4], [1, 1, 1]])
TRIALS = bs.VirtualSubject(TRUTH, KERNEL, dict(zip(GROUPS, WEIGHTS, strict=True))).respond(
    displays(TRUTH.index, 120, participants=4, groups=GROUPS), seed=0
)
Z = noisy_draws(TRUTH, 2, 100, 0.003)


def split(weights, rho, dimension, prefix=""):
    """Full weights as the paper's attention, which sums to D, and a sensitivity."""
    weights = np.broadcast_to(weights, (*Z.shape[:2], *weights.shape[-2:]))
    level = weights.mean(axis=-1)
    return {
        f"{prefix}attention": ((dimension, "dimension"), weights / level[..., None]),
        f"{prefix}sensitivity": ((dimension,), level ** (1 / rho)),
    }


def fit_of(stretch=1.0, rho=2, people=None, dimensions=3, z=Z, weights=WEIGHTS):
    """Every `stretch` of the axes has the same likelihood, since the weights undo it."""
    found = split(weights / stretch**rho, rho, "group")
    if people is not None:
        found |= split(people / stretch**rho, rho, "individual", "individual_")
        for kind in ("attention", "sensitivity"):
            found[f"individual_{kind}_spread"] = ((), np.zeros(Z.shape[:2]))
    model = bs.Model(bs.Exponential(rho=rho, tau=1, beta=10, gamma=0.001), dimensions, smoothing=0)
    return fake_fit(z * stretch, TRIALS, model=model, **found)


def people(seed=0):
    own = np.tile(WEIGHTS, (2, 1)) * np.random.default_rng(seed).lognormal(0, 0.4, (4, 3))
    return own * np.random.default_rng(1).lognormal(0, 0.03, (*Z.shape[:2], 4, 3))


@pytest.mark.parametrize("rho", [1, 2])
def test_one_higher_weight_shows_on_that_dimension_alone(rho):
    fit, four = fit_of(rho=rho), np.log(4)
    found = fit.attention_ratios(*GROUPS)["mean"].to_dict()
    assert found == pytest.approx({1: 0, 2: 0, 3: four})
    gaps = fit.attention_ratios(*GROUPS, between_dimensions=True)["mean"].to_dict()
    assert gaps == pytest.approx({"1 - 2": 0, "1 - 3": -four, "2 - 3": -four})
    table = bs.attention_contrast(fit, *GROUPS, ignore_individuals=True)
    np.testing.assert_allclose(table["mean"], [0, 0, four, four / 3 / rho], atol=1e-12)
    table = bs.attention_contrast(fit, *GROUPS, ignore_individuals=True, between_dimensions=True)
    assert table["mean"].to_dict() == pytest.approx({f"dimensions {k}": x for k, x in gaps.items()})


def test_noise_moves_every_ratio_and_no_difference():
    fit = fit_of(weights=np.array([[4.0] * 3, [1] * 3]))
    np.testing.assert_allclose(fit.attention_ratios(*GROUPS)["mean"], np.log(4))
    gaps = fit.attention_ratios(*GROUPS, between_dimensions=True)
    np.testing.assert_allclose(gaps["mean"], 0, atol=1e-12)
    np.testing.assert_allclose(fit.sensitivity()[0, 0], [2**0.5, 2**-0.5])


@pytest.mark.parametrize(("rho", "dimensions"), [(2, 3), (2, "auto"), (1.3, 3)])
def test_two_truths_with_one_likelihood_give_the_same_tables(rho, dimensions):
    one, two = (
        fit_of(stretch, rho, people(), dimensions) for stretch in (1.0, np.array([0.3, 1, 5]))
    )
    np.testing.assert_allclose(one.log_predictive(TRIALS), two.log_predictive(TRIALS))
    assert not np.allclose(one.attention(), two.attention(), atol=0.1)
    for table in (
        lambda fit: fit.attention_ratios(*GROUPS),
        lambda fit: fit.attention_ratios(*GROUPS, between_dimensions=True),
        lambda fit: bs.attention_contrast(fit, *GROUPS).drop(columns="p_positive"),
        lambda fit: bs.coordinate_table(fit, group="expert"),
        lambda fit: fit.dimensions().scales,
    ):
        pd.testing.assert_frame_equal(table(one), table(two), atol=1e-9)
    xr.testing.assert_allclose(one.identified(), two.identified())
    for by in ("group", "participant"):
        xr.testing.assert_allclose(
            one.attention(by, relative=True), two.attention(by, relative=True)
        )
        xr.testing.assert_allclose(one.sensitivity(by), two.sensitivity(by))


@pytest.mark.parametrize(
    ("shift", "quantity"),
    [([2, 1, 0.5], "relative_individual_attention"), ([2] * 3, "individual_sensitivity")],
)
def test_chains_that_disagree_about_one_person_fail_the_verdict(shift, quantity):
    weights = people()
    assert fit_of(people=weights).diagnose().table["r_hat"].max() < 1.1
    weights[0, :, 2] *= shift
    verdict = fit_of(people=weights).diagnose()
    assert not verdict.converged
    assert verdict.table["r_hat"].filter(like=f"{quantity}[p02").max() > 1.5


def test_every_group_is_shown_on_the_shared_axes():
    weights = np.array([[0.05, 1, 40], [1, 1, 1]])  # the experts' widest axis is the third
    fit = fit_of(weights=weights)
    for group, own in zip(GROUPS, weights, strict=True):
        mean = fit.embedding(group).mean(("chain", "draw"))
        np.testing.assert_allclose(mean, TRUTH * np.sqrt(own), atol=0.01)


def test_a_groups_view_is_steady_where_the_shared_axes_rotate():
    turns = special_ortho_group.rvs(3, 200, 0).reshape(2, 100, 3, 3)
    fit = fit_of(z=Z @ turns, weights=np.array([[4.0] * 3, [1] * 3]))
    seen = fit.embedding("expert")
    assert seen.std(("chain", "draw")).max() < 0.01
    np.testing.assert_allclose(pdist(seen[1, 7]), 2 * pdist(Z[1, 7]))


def test_figures_and_tables_give_one_share_of_variance():
    fit = fit_of()
    variance = (TRUTH * np.sqrt([1, 1, 2])).var(ddof=0).to_numpy()
    scales = fit.dimensions().scales
    np.testing.assert_allclose(scales["mean"], np.sqrt(variance), atol=0.001)
    np.testing.assert_allclose(scales["share"], variance / variance.sum(), atol=0.001)
    for group in (None, *GROUPS):
        ax = bs.plots.embedding(fit, group=group, dimensions=(1, 3))
        titles = [f"Dimension {d} ({scales['share'][d]:.0%} of variance)" for d in (1, 3)]
        assert [ax.get_xlabel(), ax.get_ylabel()] == titles


def test_axes_are_numbered_by_their_width_for_the_average_group():
    fit = fit_of(np.array([0.1, 1, 10]))
    posterior = fit.specification.aligned(fit.posterior)
    fit.idata["posterior"] = posterior
    fit = EmbeddingFit(fit.model, TRIALS, fit.idata, fit.info)
    assert fit.variance_shares.is_monotonic_decreasing
    np.testing.assert_allclose(fit.attention_ratios(*GROUPS)["mean"], np.log([1, 1, 4]), atol=1e-9)


def test_the_report_gives_the_ratios_and_their_differences():
    found = {table.title: table for table in page_tables.of_fit(fit_of(), None)}
    assert found["Log attention ratios"].rows[2][:3] == ["expert / novice", "3", "1.386"]
    assert found["Differences between dimensions"].rows[2][1:3] == ["2 - 3", "-1.386"]


def test_one_dimension_has_no_differences():
    fit = fit_of(z=Z * [1, 0, 0], dimensions="auto")
    with pytest.raises(bs.InputError, match="Only one dimension"):
        fit.attention_ratios(*GROUPS, between_dimensions=True)

import numpy as np
import pytest

import bayessim as bs
from tests.fits import KERNEL, QUICK, coordinates, displays, fake_fit, noisy_draws

TRUTH = coordinates(12)
GROUPS = ("expert", "novice")


def study(seed, effect=0.0, people=16, trials_each=40):
    """People vary in attention and sensitivity. Experts' log weights are shifted by ±effect."""
    rng = np.random.default_rng(seed)
    shown = displays(
        TRUTH.index, people * trials_each, participants=people, groups=GROUPS, seed=seed
    )
    log_weights = rng.normal(0, 0.6, (people, 2))
    log_weights[::2] += [effect, -effect]
    attention = {f"p{i:02}": np.exp(row) for i, row in enumerate(log_weights)}
    truth = coordinates(12, seed=seed) * [1.3, 0.9]
    return bs.VirtualSubject(truth, KERNEL, attention).respond(shown, seed=seed)


@pytest.fixture(scope="module")
def pooled():
    weights = np.broadcast_to([[1.6, 0.4], [1, 1]], (1, 50, 2, 2))
    z = noisy_draws(TRUTH, 1, 50, 1e-9)
    return fake_fit(z, study(0, trials_each=3), attention=(("group", "dimension"), weights))


@pytest.mark.parametrize("contrast", [bs.attention_contrast, bs.similarity_contrast])
def test_a_fit_without_individuals_is_refused_unless_asked_for(pooled, contrast):
    with pytest.raises(bs.InputError, match=r"too narrow.*attention='participant'"):
        contrast(pooled, *GROUPS)
    assert (
        "these people only" in contrast(pooled, *GROUPS, ignore_individuals=True).attrs["notes"][1]
    )


def test_contrasts_have_their_closed_forms(pooled):
    table = bs.attention_contrast(pooled, *GROUPS, ignore_individuals=True)
    np.testing.assert_allclose(table["mean"], np.log([1.6, 0.4]))
    assert table["p_positive"].to_dict() == {"dimension 1": 1, "dimension 2": 0}
    subject = bs.VirtualSubject(TRUTH, KERNEL, {"expert": [1.6, 0.4], "novice": [1, 1]})
    ratio = np.log(subject.similarity("novice") / subject.similarity("expert"))
    whole = {"with_noise": True, "ignore_individuals": True}
    table = bs.similarity_contrast(pooled, "novice", "expert", **whole)
    np.testing.assert_allclose(table["mean"], ratio.values[np.triu_indices(12, 1)], atol=1e-6)
    one = bs.similarity_contrast(pooled, "novice", "expert", [("s03", "s01")], **whole)
    assert one["mean"].item() == pytest.approx(ratio.loc["s01", "s03"].item(), abs=1e-6)


def test_contrasts_need_two_groups_that_can_differ(pooled):
    z = noisy_draws(TRUTH, 1, 30)
    cases = [
        (fake_fit(z), GROUPS, "`group` column"),
        (fake_fit(z, pooled.trials), GROUPS, "same similarities"),
        (pooled, ("expert", "expert"), "different"),
        (pooled, ("expert", "novise"), "Did you mean 'novice'"),
    ]
    for fit, groups, message in cases:
        with pytest.raises(bs.InputError, match=message):
            bs.similarity_contrast(fit, *groups, ignore_individuals=True)


def test_a_real_difference_is_found():
    model = bs.Model(KERNEL, 2, attention="participant", lapse=False)
    fit = model.fit(study(1, effect=1.0, trials_each=25), seed=1, **QUICK | {"chains": 1})
    table = bs.attention_contrast(fit, *GROUPS)
    assert list(table.index) == ["dimension 1", "dimension 2", "sensitivity"]
    gap = bs.attention_contrast(fit, *GROUPS, between_dimensions=True).loc["dimensions 1 - 2"]
    assert gap["low"] * gap["high"] > 0
    assert "between people (8 and 8)" in table.attrs["notes"][1]

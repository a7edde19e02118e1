"""The meaning of axes, in spaces whose properties are known."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.spatial.distance import pdist

import bayessim as bs
from bayessim import style
from bayessim.answers.rotation import rotation_towards
from tests.fits import coordinates, fake_fit, noisy_draws

TRUTH = coordinates(40, 3)
Z = noisy_draws(TRUTH, 1, 100, 0.01)
SIZE, HUE = np.array([0.6, 0.8, 0]), np.array([-0.48, 0.36, 0.8])
NOISE = np.random.default_rng(1).normal(size=(40, 200))
MORE_NOISE = np.random.default_rng(2).normal(size=(40, 1000))
RATED = pd.DataFrame(
    {
        "size": TRUTH @ SIZE + 0.03 * NOISE[:, 0],
        "hue": 50 + 9 * TRUTH @ HUE,
        "noise": NOISE[:, 1],
        "side": np.where(TRUTH[0] > 0, "right", "left"),
    }
)


@pytest.fixture(scope="module")
def fit():
    return fake_fit(Z)


def test_extremes_match_a_count_over_draws(fit):
    table = bs.interpret_axes(fit).extremes(3).query("dimension == 2 and end == 'high'")
    top = np.argsort(-Z[0, :, :, 1].mean(axis=0))[:3]
    assert table["stimulus"].tolist() == TRUTH.index[top].tolist()
    ranks = np.argsort(np.argsort(-Z[0, :, :, 1], axis=1), axis=1)
    np.testing.assert_allclose(table["p_top_k"], (ranks[:, top] < 3).mean(axis=0))
    np.testing.assert_allclose(table["mean"], Z[0, :, top, 1].mean(axis=1))
    assert "convention" in repr(bs.interpret_axes(fit))


def test_properties_point_where_they_grow(fit):
    axes = bs.interpret_axes(fit, RATED[::-1])
    np.testing.assert_allclose(axes.directions().loc["hue", "mean"], HUE, atol=0.01)
    table = axes.properties()
    assert table.loc["size", "low"] > 0.9 and table.loc["size", "cone"] < 6
    assert table.loc["noise", "low"] < 0 and table.loc["noise", "cone"] > 45
    assert table.loc["side: right", "dimension"] == 1
    assert table.loc["hue", "degrees"] == pytest.approx(np.degrees(np.arccos(0.8)), abs=1)


def test_intervals_of_directions_cover_and_noise_explains_nothing(fit):
    rated = pd.DataFrame((TRUTH @ SIZE).to_numpy()[:, None] + 0.15 * MORE_NOISE, TRUTH.index)
    table = bs.interpret_axes(fit, rated).directions().xs(1, level="dimension")
    assert ((table["low"] < 0.6) & (table["high"] > 0.6)).mean() == pytest.approx(0.9, abs=0.03)
    table = bs.interpret_axes(fit, pd.DataFrame(NOISE, TRUTH.index)).properties()
    assert table["mean"].mean() < 0 and (table["low"] > 0).mean() <= 0.05


def test_a_rotation_keeps_distances_and_is_the_same_from_any_orientation(fit):
    axes = bs.interpret_axes(fit, RATED, rotate=["hue", "size"])
    assert axes.names == {1: "hue", 2: "size"}
    z = axes.coordinates.values
    np.testing.assert_allclose(pdist(z[0, 7]), pdist(Z[0, 7]))
    assert np.corrcoef(z[0].mean(axis=0)[:, 0], RATED["hue"])[0, 1] > 0.995
    assert axes.properties().loc[["hue", "size"], "degrees"].max() < 3
    turned = fake_fit(Z @ np.linalg.qr(NOISE[:3, :3])[0])
    other = bs.interpret_axes(turned, RATED, rotate=["hue", "size"])
    np.testing.assert_allclose(other.coordinates, z, atol=0.005)


def test_fixed_axes_stay_where_they_are():
    points = TRUTH.to_numpy()
    rotation, columns = rotation_towards(points, {"hue": HUE}, [[1, 2]])
    assert columns == {"hue": 1}
    np.testing.assert_allclose(rotation[0], [1, 0, 0])
    np.testing.assert_allclose(HUE @ rotation, [-0.48, np.hypot(0.36, 0.8), 0], atol=1e-12)
    for free, message in (([], "free to rotate"), ([[0, 2]], "the fit fixes")):
        with pytest.raises(bs.InputError, match=message):
            rotation_towards(points, {"size": SIZE}, free)
    with pytest.raises(bs.InputError, match="Name fewer"):
        rotation_towards(points, {"size": SIZE, "area": 2 * SIZE}, [[0, 1, 2]])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rotate": "size"}, "Give that table"),
        ({"properties": RATED, "rotate": "sise"}, "Did you mean 'size'"),
        ({"properties": RATED.assign(one=1)}, "'one' is the same"),
        ({"properties": RATED.assign(file=RATED.index + ".png")}, "'file' is text that differs"),
        ({"properties": RATED[["size"]], "stimuli": TRUTH.index[:6]}, "7 stimuli or more"),
    ],
)
def test_unusable_requests(fit, options, message):
    with pytest.raises(bs.InputError, match=message):
        bs.interpret_axes(fit, **options)


def test_arrows_and_thumbnails_are_drawn_in_their_places(fit, tmp_path):
    ax = style.detached_axes()
    bs.plots.embedding(fit, ax, stimuli=RATED, arrows=["size", "side: left"], labels=False)
    tips = [np.array(text.xy) for text in ax.texts if hasattr(text, "xy") and not text.get_text()]
    assert len(tips) == 2 and tips[1][0] < 0
    np.testing.assert_allclose(tips[0] / np.linalg.norm(tips[0]), SIZE[:2], atol=0.05)
    ax.figure.savefig(tmp_path / "arrows.png", dpi=40)

    for label in TRUTH.index:
        Image.new("RGB", (8, 8)).save(tmp_path / f"{label}.png")
    ax = style.detached_axes()
    bs.plots.extremes(fit, ax, k=2, stimuli=RATED, rotate="hue", images=tmp_path)
    assert len(ax.artists) == 12 and "towards hue" in ax.get_yticklabels()[0].get_text()
    last = max((t for t in ax.texts if t.xy[1] == 0), key=lambda text: text.xy[0])
    assert last.get_text().startswith(RATED["hue"].idxmax())

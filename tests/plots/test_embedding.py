import itertools

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.collections import PatchCollection, PathCollection
from matplotlib.colors import to_hex
from matplotlib.offsetbox import AnnotationBbox
from matplotlib.text import Annotation, Text
from PIL import Image

import bayessim as bs
from bayessim import plots, style
from bayessim.plots.coordinates import at_one_size
from tests.features.studies import fake_feature_fit
from tests.fits import coordinates, fake_fit, noisy_draws
from tests.plots.studies import families, full_fit, plain_fit


@pytest.fixture(scope="module")
def fit():
    return plain_fit()


def means(fit, **options):
    return fit.embedding(**options).mean(("chain", "draw")).to_pandas()


def marks(ax):
    """(position, colour) of each point."""
    return [
        (place, to_hex(colour))
        for c in ax.collections
        if isinstance(c, PathCollection)
        for place, colour in zip(c.get_offsets().data, c.get_facecolors(), strict=True)
    ]


def point_labels(ax):
    ax.figure.draw_without_rendering()
    return [t for t in ax.texts if isinstance(t, Annotation) and t.arrowprops and t.get_visible()]


@pytest.mark.parametrize("probability", [0.5, 0.9])
def test_ellipses_hold_their_share_of_new_draws(probability):
    rng, truth = np.random.default_rng(0), coordinates(80).to_numpy()
    shear = rng.normal(0, 0.02, (80, 2, 2))
    old, new = truth + np.einsum("kdns,nst->kdnt", rng.normal(size=(2, 4000, 80, 2)), shear)
    ax = plots.embedding(fake_fit(old.reshape(4, -1, 80, 2)), labels=False, probability=probability)
    (ellipses,) = (c for c in ax.collections if isinstance(c, PatchCollection))
    for row, path in enumerate(ellipses.get_paths()[:10]):
        large = path.transformed(plt.matplotlib.transforms.Affine2D().scale(1e4))  # smooth curves
        inside = large.contains_points(new[:, row] * 1e4).mean()
        assert inside == pytest.approx(probability, abs=0.04)


def test_ellipses_leave_out_the_doubt_about_the_overall_size():
    truth = coordinates(30)
    z = noisy_draws(truth - truth.mean(), noise=0.01)
    sized = fake_fit(z * np.random.default_rng(1).lognormal(0, 0.2, (4, 250, 1, 2)))
    ax = plots.embedding(sized)
    (ellipses,) = (c for c in ax.collections if isinstance(c, PatchCollection))
    across = [path.get_extents().size for path in ellipses.get_paths()]
    np.testing.assert_allclose(across, 2 * 0.01 * np.sqrt(-2 * np.log(0.1)), rtol=0.25)
    np.testing.assert_allclose([place for place, _ in marks(ax)], means(sized))


def test_a_stray_keeps_its_own_doubt():
    z = noisy_draws(coordinates(50), noise=0.01)
    z[:, :, 0, 0] = np.random.default_rng(1).normal(2, 0.5, (4, 250))
    spreads = at_one_size(xr.DataArray(z)).values.std(axis=(0, 1))[:, 0]
    np.testing.assert_allclose(spreads, [0.5] + [0.01] * 49, rtol=0.2)


@pytest.mark.parametrize("source", ["frame", "indexed", "file", "dict"])
def test_colours_are_joined_by_label(fit, source, tmp_path):
    table = families(fit)
    table.to_csv(tmp_path / "stimuli.csv", sep=";")
    options = {
        "frame": {"stimuli": table, "color": "family"},
        "indexed": {"stimuli": table.set_index("stimulus"), "color": "family"},
        "file": {"stimuli": tmp_path / "stimuli.csv", "color": "Family"},
        "dict": {"color": dict(table.to_numpy())},
    }
    drawn = marks(plots.embedding(fit, **options[source]))
    assert len(drawn) == 10
    for row, place in enumerate(means(fit).to_numpy()):
        (colour,) = (colour for at, colour in drawn if np.allclose(at, place))
        assert colour == style.COLOURS[row % 3].lower()


def test_numbers_get_a_colour_map_and_gaps_are_named(fit):
    sizes = pd.Series(np.arange(10.0), fit.stimuli, name="size").replace(4, np.nan)
    ax = plots.embedding(fit, color=sizes)
    assert len({colour for _, colour in marks(ax)}) == 10
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["(none)"]
    assert ax.figure.axes[1].get_xlim() == (0, 9)


@pytest.mark.parametrize(("count", "labels", "least"), [(10, None, 10), (200, True, 60)])
def test_labels_belong_to_their_points_and_never_overlap(count, labels, least):
    fit = plain_fit(count, draws=5)
    ax = plots.embedding(fit, labels=labels)
    shown, places = point_labels(ax), means(fit)
    assert len(shown) >= least
    for label in shown:
        np.testing.assert_allclose(label.xy, places.loc[label.get_text()])
    boxes = [Text.get_window_extent(label) for label in shown]
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    tally = f"{len(shown)} of {count} labels"
    assert (tally in [text.get_text() for text in ax.texts]) == (len(shown) < count)


def test_a_shared_name_is_written_once(fit):
    ax = plots.embedding(fit, stimuli=families(fit), labels="family")
    assert sorted(t.get_text() for t in point_labels(ax)) == ["family 0", "family 1", "family 2"]


def test_shows_the_dimensions_and_the_group_asked_for():
    fit = full_fit(dimensions=8)
    ax = plots.embedding(fit, dimensions=(5, 3), group="novice")
    expected = means(fit, group="novice")[[5, 3]]
    np.testing.assert_allclose([place for place, _ in marks(ax)], expected)
    assert ax.get_xlabel().startswith("Dimension 5") and ax.get_aspect() == 1


def test_one_dimension_is_a_sorted_list_of_intervals():
    fit = plain_fit(dimensions=1)
    ax = plots.embedding(fit)
    order = means(fit)[1].sort_values().index.tolist()
    assert [text.get_text() for text in ax.get_yticklabels()] == order
    z = at_one_size(fit.embedding())
    ends = z.quantile([0.05, 0.95], ("chain", "draw")).squeeze().to_pandas()
    for (low, row), (high, _) in ax.collections[0].get_segments():
        np.testing.assert_allclose([low, high], ends[order[int(row)]])


@pytest.mark.parametrize("source", ["folder", "column"])
def test_thumbnails_stand_at_their_stimuli(fit, source, tmp_path):
    for row, label in enumerate(fit.stimuli):
        Image.new("L", (300, 200), row).save(tmp_path / f"{label}.png")
    table = families(fit).assign(file=lambda t: t["stimulus"] + ".png")
    table.to_csv(tmp_path / "stimuli.csv", index=False)
    images = {"folder": str(tmp_path), "column": "file"}[source]
    ax = plots.embedding(fit, stimuli=tmp_path / "stimuli.csv", images=images)
    boxes = [artist for artist in ax.artists if isinstance(artist, AnnotationBbox)]
    assert len(boxes) == 10
    for box in boxes:
        np.testing.assert_allclose(box.xy, means(fit).iloc[box.offsetbox.get_data()[0, 0, 0]])


@pytest.mark.parametrize(("count", "dimensions"), [(10, 1), (10, 2), (80, 2)])
def test_thumbnails_and_labels_hide_no_stimulus(count, dimensions, tmp_path):
    fit = plain_fit(count, dimensions, draws=5)
    Image.new("L", (30, 20)).save(tmp_path / "a.png")
    ax = plots.embedding(fit, images=dict.fromkeys(fit.stimuli, tmp_path / "a.png"), labels=True)
    boxes = [Text.get_window_extent(label) for label in point_labels(ax)]
    shown = [a for a in ax.artists if isinstance(a, AnnotationBbox) and a.get_visible()]
    boxes += [thumbnail.patch.get_window_extent() for thumbnail in shown]
    places = ax.transData.transform([place for place, _ in marks(ax)])
    assert len(shown) >= 0.9 * count
    assert not any(box.padded(2).count_contains(places) for box in boxes)
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


def test_alphas_legend_stands_clear_of_its_curves():
    ax = fake_feature_fit().plot_alpha()
    ax.figure.draw_without_rendering()
    assert not ax.get_legend().get_window_extent().overlaps(ax.bbox)


def test_mistakes_are_named_and_leave_no_figure(fit):
    table = families(fit)
    for options, message in [
        ({"color": "family"}, "no table"),
        ({"color": "famly", "stimuli": table}, "Did you mean 'family'"),
        ({"color": "family", "stimuli": table.iloc[1:]}, "lacks 1 stimulus: 's09'"),
        (
            {"color": "family", "stimuli": pd.concat([table, table[:1]])},
            "repeats the stimulus 's09'",
        ),
        ({"stimuli": table[["family"]].reset_index(drop=True)}, "no `stimulus` column"),
        ({"color": list(table["family"])}, "dict by label"),
        ({"images": "family", "stimuli": table}, "family 0 cannot be read"),
        ({"images": "nowhere"}, "no folder"),
        ({"dimensions": (1, 3)}, "from 1 to 2"),
        ({"dimensions": (1, 1)}, "two different"),
        ({"group": "expert"}, "'expert' is unknown"),
        ({"probability": 90}, "probability is 90"),
        ({"ax": "left"}, "one matplotlib Axes"),
    ]:
        with pytest.raises(bs.InputError, match=message):
            plots.embedding(fit, **options)
        assert not plt.get_fignums()

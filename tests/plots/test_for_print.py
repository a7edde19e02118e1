"""What a journal asks of a figure: its width, its fonts, and images that are sharp and true."""

import io
import pickle
import re

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.offsetbox import AnnotationBbox
from PIL import Image

import bayessim as bs
from bayessim import plots
from tests.fits import fake_fit, noisy_draws
from tests.plots.studies import full_fit

RED = (200, 30, 40)


@pytest.fixture(scope="module")
def fit():
    """So uncertain that ellipses lie across every thumbnail."""
    grid = np.array([[x, y] for x in (-0.2, 0, 0.2) for y in (-0.1, 0.1)])
    return fake_fit(noisy_draws(grid, draws=20, noise=0.12))


@pytest.fixture
def images(fit, tmp_path):
    Image.new("RGB", (600, 600), RED).save(tmp_path / "red.png")
    return dict.fromkeys(fit.stimuli, tmp_path / "red.png")


@pytest.mark.parametrize("as_points", [False, True])
def test_thumbnails_keep_their_colours(fit, images, as_points):
    ax = plots.embedding(fit, images=images, images_as_points=as_points)
    ax.figure.canvas.draw()
    pixels = np.asarray(ax.figure.canvas.buffer_rgba())[::-1]
    boxes = [box for box in ax.artists if isinstance(box, AnnotationBbox)]
    assert len(boxes) == 6
    for box in boxes:
        centre = box.patch.get_window_extent().get_points().mean(axis=0)
        np.testing.assert_allclose(pixels[int(centre[1]), int(centre[0]), :3], RED, atol=1)
        assert np.allclose(centre, ax.transData.transform(box.xy), atol=1) == as_points


@pytest.mark.parametrize("own_axes", [False, True])
def test_a_pdf_has_truetype_fonts_and_sharp_images(fit, images, own_axes, tmp_path):
    settings = dict(plt.rcParams)
    plots.embedding(fit, plt.subplots()[1] if own_axes else None, images=images)
    plt.savefig(tmp_path / "a.pdf")
    pdf = (tmp_path / "a.pdf").read_bytes()
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf
    assert min(map(int, re.findall(rb"/Width (\d+)", pdf))) >= 36 / 72 * 300
    assert dict(plt.rcParams) == settings


def test_a_figure_still_pickles_and_joins_a_pdf_of_many_pages(fit):
    figure, file = pickle.loads(pickle.dumps(plots.dimensions(fit).figure)), io.BytesIO()
    with PdfPages(file) as pages:
        pages.savefig(figure)
    assert b"/Type3" in file.getvalue() and b"/FontFile2" not in file.getvalue()


@pytest.mark.parametrize(
    ("name", "width"),
    [
        ("embedding", "column"),
        ("similarity", "85mm"),
        ("attention", "8.5 cm"),
        ("participants", 85 / 25.4),
    ],
)
def test_all_of_a_figure_fits_a_column(name, width):
    figure = getattr(plots, name)(full_fit(draws=10), width=width).figure
    figure.draw_without_rendering()
    assert figure.get_figwidth() == pytest.approx(85 / 25.4)
    drawn = figure.get_tightbbox()
    assert drawn.x0 > -0.02 and drawn.y0 > -0.02 and drawn.x1 < figure.get_figwidth() + 0.02


def test_wrong_widths_are_named(fit):
    for width in ("wide", 85, -3, True):
        with pytest.raises(bs.InputError, match="'85 mm'"):
            plots.kernel(fit, width=width)
    assert not plt.get_fignums()
    with pytest.raises(bs.InputError, match="only one"):
        plots.kernel(fit, plt.subplots()[1], width="column")

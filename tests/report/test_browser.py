"""The report and the notebook's map in a real Chromium, on a desktop and at a phone's size."""

import re
import shutil

import numpy as np
import pytest
from PIL import Image

import bayessim as bs
from tests.fits import coordinates, fake_fit
from tests.plots.studies import AWKWARD, families, full_fit, plain_fit

sync_api = pytest.importorskip("playwright.sync_api")
expect = sync_api.expect
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::bayessim.BayessimWarning")]

MARKUP = "<a href='x'>a</a>&lt;"
DEVICES = {
    "desktop": {"viewport": {"width": 1280, "height": 900}},
    "phone": {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True},
}
TRACE = "(k) => [plot.data[k].x, plot.data[k].y]"


@pytest.fixture(scope="module")
def browser():
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip(f"none of {names} is on the PATH")
    expect.set_options(timeout=60_000)
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser):
    """Opens a file offline. It may have no error, and ask for no other file."""
    contexts, faults = [], []

    def open_(path, device="desktop", **options):
        contexts.append(browser.new_context(offline=True, **DEVICES[device], **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(90_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: said.type == "error" and faults.append(said.text))
        page.on("request", lambda asked: asked.url != path.as_uri() and faults.append(asked.url))
        page.goto(path.as_uri())
        return page

    yield open_
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture(scope="module")
def fit():
    fit = full_fit(dimensions=3, names=[MARKUP, *AWKWARD], groups=("<b>x", "novice"), draws=50)
    fit.finds_structure = True
    return fit


@pytest.fixture(scope="module")
def report(fit, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    images = {label: folder / f"{row}.png" for row, label in enumerate(fit.stimuli)}
    for row, path in enumerate(images.values()):
        Image.new("RGB", (50 + row, 40), (25 * row, 90, 0)).save(path)
    options = {"stimuli": families(fit), "color": "family", "images": images}
    return bs.write_report(fit, folder / "report.html", **options)


def explorable(page):
    expect(page.locator("body.explorable")).to_be_visible()
    return page


def shown_neighbours(page):
    rows = page.locator("#card tbody tr").all()
    return [row.locator("th, td").all_text_contents() for row in rows]


def neighbours(fit, label, **options):
    def percent(p):
        return {0: "<1%", 100: ">99%"}.get(round(100 * p), f"{round(100 * p)}%")

    table = bs.nearest_neighbours(fit, label, **options)
    return [[x.neighbour, percent(x.p_nearest), percent(x.p_top_k)] for x in table.itertuples()]


@pytest.mark.parametrize("device", DEVICES)
def test_a_reader_points_at_or_taps_a_stimulus_and_searches_for_one(fit, report, visit, device):
    page = explorable(visit(report, device))
    page.locator("#plot").scroll_into_view_if_needed()
    box = page.locator("#plot .point").nth(4).bounding_box()
    act = page.touchscreen.tap if device == "phone" else page.mouse.move
    act(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    expect(page.locator("#card h3")).to_have_text(fit.stimuli[4])
    assert shown_neighbours(page) == neighbours(fit, fit.stimuli[4])
    expect(page.locator("#card > img")).to_have_js_property("naturalWidth", 54)

    page.fill("#search", "S09")
    expect(page.locator("#card h3")).to_have_text("s09")
    page.locator("#card tbody button").first.click()
    expect(page.locator("#card h3")).to_have_text(neighbours(fit, "s09")[0][0])
    page.fill("#search", "zebra")
    expect(page.locator("#matches")).to_have_text("No stimulus has that name.")


def test_a_reader_chooses_dimensions_and_a_group(fit, report, visit):
    page = explorable(visit(report))
    page.fill("#search", "007")
    expect(page.locator("#card h3")).to_have_text("007")
    page.select_option("#across", label="Dimension 3")
    page.select_option("#group", label="<b>x")
    expect(page.locator("#plot .xtitle")).to_contain_text("Dimension 3")
    expected = fit.embedding("<b>x").mean(("chain", "draw")).sel(dimension=[3, 2])
    np.testing.assert_allclose(page.evaluate(TRACE, 0), expected.T, atol=1e-3)
    assert shown_neighbours(page) == neighbours(fit, "007", group="<b>x")


def test_labels_stay_text(report, visit):
    page = explorable(visit(report))
    for label in (MARKUP, "$5 $\\frac$", '"&amp;'):
        page.fill("#search", label)
        expect(page.locator("#card h3")).to_have_text(label)
        expect(page.locator("#plot .annotation-text", has_text=label)).to_have_text(label)
        assert not page.locator("#plot .annotation a, #card a").count()


@pytest.mark.parametrize("device", DEVICES)
def test_only_tables_scroll_sideways_and_they_say_so(fit, report, visit, device):
    page = explorable(visit(report, device))
    page.fill("#person", "p03")
    lapse = fit.participants().loc["p03", "lapse"]
    expect(page.locator("#person-card")).to_contain_text(f"lapse{lapse:.2f}")
    page.evaluate("document.querySelectorAll('details').forEach((each) => each.open = true)")
    width = DEVICES[device]["viewport"]["width"]
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    wide = "[...document.querySelectorAll('.scroll')].filter(x => x.scrollWidth > x.clientWidth+1)"
    count = page.evaluate(f"{wide}.length")
    assert count or device == "desktop"
    expect(page.locator(".scrolls:visible")).to_have_count(count)
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")


def test_paper_and_a_browser_without_scripts_get_a_still_map_and_whole_tables(report, visit):
    expect(visit(report, java_script_enabled=False).locator(".still img").first).to_be_visible()
    page = explorable(visit(report))
    expect(page.locator(".still")).to_be_hidden()
    page.set_viewport_size({"width": 680, "height": 960})  # A4 within its margins
    page.emulate_media(media="print")
    expect(page.locator(".still img").first).to_be_visible()
    expect(page.locator("#explorer")).to_be_hidden()
    boxes = page.evaluate("[...document.querySelectorAll('.scroll table')].map(x => x.offsetWidth)")
    assert min(boxes) > 0 and max(boxes) <= 680
    assert len(re.findall(rb"/Type /Page\b", page.pdf())) > 3


def test_a_notebook_shows_the_map_with_ellipses_that_hold_their_share(visit, tmp_path):
    from matplotlib.path import Path

    rng, truth = np.random.default_rng(0), coordinates(40, 3).to_numpy()
    shear = rng.normal(0, 0.01, (40, 3, 3))
    fit = fake_fit(truth + np.einsum("cdns,nst->cdnt", rng.normal(size=(4, 500, 40, 3)), shear))
    (tmp_path / "cell.html").write_text(bs.plots.explore(fit)._repr_html_(), encoding="utf-8")
    frame = explorable(visit(tmp_path / "cell.html").frames[1])
    frame.select_option("#across", label="Dimension 3")
    frame.fill("#search", "s07")
    expect(frame.locator("#card h3")).to_have_text("s07")
    ellipse = Path(np.transpose(frame.evaluate(TRACE, 2))[:-1].astype(float))
    draws = fit.embedding().sel(stimulus="s07", dimension=[3, 2]).values.reshape(-1, 2)
    assert ellipse.contains_points(draws).mean() == pytest.approx(0.9, abs=0.04)


def test_one_dimension_is_a_sorted_list(visit, tmp_path):
    fit = plain_fit(dimensions=1, draws=20)
    page = explorable(visit(bs.write_report(fit, tmp_path / "line.html"), "phone"))
    across, up = np.array(page.evaluate(TRACE, 0))
    assert across.argsort().tolist() == (-up).argsort().tolist()
    expect(page.locator("#up")).to_be_hidden()
    expect(page.locator("#pictures")).to_be_hidden()
    expect(page.locator("#plot .annotation-text")).to_have_count(10)

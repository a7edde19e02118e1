"""Real Chromium and Firefox, each with its driver on the PATH. .ci/install-browsers installs them.

Screenshots stay in each test's folder. BAYESSIM_TEST_IMAGES may name real pictures to show in them.
"""

import os
import shutil
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.common.exceptions import StaleElementReferenceException
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput
from selenium.webdriver.support.wait import WebDriverWait

from analyses.benchmarks.served_study import noise_images
from bayessim.trials import read_table

SIZES = {"desktop": (1280, 720), "phone": (360, 640), "sideways": (640, 320)}
QUIET = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
QUIET += " --disable-component-update --disable-sync --no-proxy-server --disable-dev-shm-usage"


def program(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"no {names[0]}")


@pytest.fixture(scope="session")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, downloads):
    if request.param == "chromium":
        options, start = webdriver.ChromeOptions(), webdriver.Chrome
        options.binary_location = program("chromium", "chromium-browser", "google-chrome")
        service = webdriver.ChromeService(program("chromedriver"))
        for flag in QUIET.split() + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        options.add_experimental_option("prefs", {"download.default_directory": str(downloads)})
    else:
        options, start = webdriver.FirefoxOptions(), webdriver.Firefox
        options.binary_location = program("firefox-esr", "firefox")
        # Firefox plays no sound without a device for it.
        (silence := downloads / "asound.conf").write_text("pcm.default { type null }")
        environment = os.environ | {"ALSA_CONFIG_PATH": str(silence)}
        service = webdriver.FirefoxService(program("geckodriver"), env=environment)
        options.add_argument("-headless")
        options.set_preference("browser.download.folderList", 2)
        options.set_preference("browser.download.dir", str(downloads))
    options.enable_bidi = options.accept_insecure_certs = True
    with start(options=options, service=service) as driver:
        driver.errors = []
        driver.script.add_javascript_error_handler(driver.errors.append)
        yield driver


class Page:
    """One tab. Its methods wait for what they need, as a person does."""

    def __init__(self, driver, device, folder):
        self.driver, self.device, self.folder = driver, device, folder
        driver.switch_to.new_window("tab")
        self.tab = driver.current_window_handle
        self.resize(device)

    def resize(self, device):
        self.device, size = device, dict(zip(("width", "height"), SIZES[device], strict=True))
        self.driver.browsing_context.set_viewport(context=self.tab, viewport=size)

    def front(self):
        self.driver.switch_to.window(self.tab)
        return self

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def until(self, condition, seconds=60):
        wait = WebDriverWait(self.driver, seconds, 0.05, [StaleElementReferenceException])
        try:
            return wait.until(lambda _: condition())
        except Exception:
            self.driver.save_screenshot(self.folder / "stuck.png")
            raise

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def texts(self, selector):
        return self.run(
            "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector
        )

    def says(self, text, seconds=60):
        self.until(lambda: text in self.run("return document.body?.innerText ?? ''"), seconds)

    def control(self, name):
        path = f"(//button|//a|//summary)[normalize-space()='{name}'][not(@aria-disabled)]"
        found = lambda: self.driver.find_elements("xpath", path)  # noqa: E731
        return self.until(lambda: next((one for one in found() if one.is_displayed()), None))

    def touch(self, element):
        """With a finger on a phone."""
        if self.device == "desktop":
            return element.click()
        self.run("arguments[0].scrollIntoView({block: 'nearest'})", element)
        actions = ActionBuilder(self.driver, mouse=PointerInput("touch", "finger"), duration=0)
        actions.pointer_action.move_to(element).pointer_down().pointer_up()
        return actions.perform()

    def press(self, name):
        self.touch(self.control(name))

    def keys(self, names):
        for name in names.split():
            key = name if len(name) == 1 else getattr(webdriver.Keys, name.upper())
            webdriver.ActionChains(self.driver).send_keys(key).perform()

    def begin(self):
        self.press("I agree to take part")
        self.press("Start")
        return self

    def trial(self):
        """The words on the screen, once there is a trial to answer."""
        self.until(lambda: self.all(".bs-screen:not(.bs-answered) .bs-option:not([aria-disabled])"))
        return self.texts(".bs-word")

    def select(self, *positions):
        self.trial()
        for position in positions:
            self.touch(self.all(".bs-option")[position])

    def answer(self, *positions):
        self.select(*positions)
        screen = self.all(".bs-screen")
        self.press("Next")
        self.until(lambda: self.all(".bs-screen") != screen)

    def look(self, name):
        """Nothing runs off the side, and a trial's buttons need no scrolling."""
        self.driver.save_screenshot(self.folder / f"{self.device}-{name}.png")
        width, height = SIZES[self.device]
        assert self.run("return document.documentElement.scrollWidth") <= width
        for box in (one.rect for one in self.all(".bs-screen button")):
            assert box["y"] + box["height"] <= height + 1 and box["height"] >= 43.5


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a link in a new tab, which may have no script error."""
    home = browser.current_window_handle

    def open_(url, device="desktop"):
        page = Page(browser, device, tmp_path)
        browser.get(url)
        return page

    yield open_
    for tab in set(browser.window_handles) - {home}:
        browser.switch_to.window(tab)
        browser.close()
    browser.switch_to.window(home)
    errors, browser.errors[:] = [error.text for error in browser.errors], []
    assert errors == []


@pytest.fixture
def images(tmp_path):
    return Path(os.environ.get("BAYESSIM_TEST_IMAGES") or noise_images(tmp_path / "images", 20))


@pytest.fixture
def exported(study):
    def table():
        study("export s -o trials.csv")
        return read_table("trials.csv")

    return table

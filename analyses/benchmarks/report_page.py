"""How long the report of a saved fit takes to write, how large it is, and how fast it answers.

python -m analyses.benchmarks.report_page DATA FIT.nc --stimuli FILE --color COLUMN
"""

import argparse
import json
import shutil
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

import bayessim as bs
from analyses.benchmarks.real_data import timed
from analyses.folders import OUTPUT

# Milliseconds from an event until the next frame is on the screen.
RESPONSE = """async ([id, event]) => {
  const began = performance.now(), element = document.getElementById(id);
  if (event === "change") element.selectedIndex = element.length - 1;
  (event === "click" ? element.querySelector("button") : element).dispatchEvent(new Event(event));
  await new Promise((shown) => requestAnimationFrame(() => setTimeout(shown)));
  return Math.round(performance.now() - began);
}"""


def in_browser(path: Path, label: str) -> dict:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(300_000)
        began = time.perf_counter()
        page.goto(path.resolve().as_uri())
        page.wait_for_selector("body.explorable")
        opened = round(1000 * (time.perf_counter() - began))
        page.fill("#search", label)
        page.wait_for_selector("#card h3")
        return {
            "open_ms": opened,
            "choose_stimulus_ms": page.evaluate(RESPONSE, ["card", "click"]),
            "choose_dimension_ms": page.evaluate(RESPONSE, ["across", "change"]),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of real data sets, for the baseline")
    parser.add_argument("fit", type=Path)
    for name in ("stimuli", "color", "labels"):
        parser.add_argument(f"--{name}")
    options = parser.parse_args()
    OUTPUT.mkdir(parents=True, exist_ok=True)
    fit, path = bs.load(options.fit), OUTPUT / f"{options.fit.stem}.html"
    given = {"stimuli": options.stimuli, "color": options.color, "labels": options.labels}
    _, times = timed(options, lambda: bs.write_report(fit, path, **given))
    size = {"megabytes": round(path.stat().st_size / 1e6, 2)}
    print(json.dumps(times | size | in_browser(path, fit.stimuli[0]), indent=1))


if __name__ == "__main__":
    main()

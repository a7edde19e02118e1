"""Every `python` block of the manual runs, in the order of its page. `py` blocks are not run."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayessim as bs
from bayessim.fitting.sampled import SampledModel
from tests.fits import KERNEL, coordinates, displays

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SHORT = {"chains": 2, "draws": 40, "warmup": 50, "thin": 1, "max_tree_depth": 5, "cores": 1}
TRUTH = coordinates(16)


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


@pytest.fixture(scope="module")
def trials():
    attention = {"expert": [1.5, 0.5], "novice": [0.6, 1.4]}
    shown = displays(TRUTH.index, 320, participants=8, groups=list(attention))
    return bs.VirtualSubject(TRUTH, KERNEL, attention).respond(shown, seed=1)


@pytest.fixture(scope="module")
def fit(trials):
    return bs.Model().fit(trials, seed=1, check=False, **SHORT)


@pytest.mark.filterwarnings("ignore::bayessim.BayessimWarning")
@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
def test_the_examples_run(page, trials, fit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trials.to_frame().to_csv("judgments.csv", index=False)
    features = TRUTH.set_axis(["size", "hue"], axis=1).rename_axis("stimulus")
    features.to_csv("features.csv")
    (features["size"] > 0).map({True: "large", False: "small"}).rename("family").to_csv(
        "stimuli.csv"
    )
    defaults = SampledModel.fit.__wrapped__.__kwdefaults__
    for name, value in SHORT.items():
        monkeypatch.setitem(defaults, name, value)
    names = {"__name__": __name__, "bs": bs, "np": np, "pd": pd, "trials": trials, "fit": fit}
    for number, example in enumerate(examples(page), 1):
        exec(compile(example, f"{page.name}, example {number}", "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text(encoding="utf-8")):
        path, _, anchor = target.partition("#")
        file = page.parent / path if path else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(encoding="utf-8"), re.M)
            anchors = [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
            assert anchor in anchors, target


def test_the_reference_lists_every_public_name():
    reference = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert [name for name in bs.__all__ if not re.search(rf"`(bs\.)?{name}\b", reference)] == []

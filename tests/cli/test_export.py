"""`bayessim export`, and the manual's R code on what it writes."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from bayessim.backend import conda_packages
from tests.fits import coordinates, fake_fit, noisy_draws

PAGE = Path(__file__).parents[2] / "docs" / "answers.md"
LABELS = sorted(["007", "1e3", "NA", "T", "stimulus", "größe", 'a "b", c', "#1", "it's"])
CHECK = """
stopifnot(is.numeric(draws$similarity), length(unique(draws$.draw)) == 5)
writeLines(labels(distances), "labels.txt", useBytes = TRUE)
writeLines(unique(c(draws$stimulus, draws$other)), "named.txt", useBytes = TRUE)
writeLines(format(tree$height, digits = 15), "heights.txt")
"""


def test_the_tables_come_with_their_caveats(bayessim, fake):
    fake.save("study.nc")
    result = bayessim("export study.nc --draws 3")
    assert result.code == 0 and "study-tables" in result.out
    matrix = pd.read_csv("study-tables/distance_mean.csv", index_col=0)
    np.testing.assert_allclose(matrix, fake.distance())
    assert pd.read_csv("study-tables/similarity_draws.csv")[".draw"].nunique() == 3
    table = pd.read_csv("study-tables/reliability.csv", index_col=["kind", "measure"])
    np.testing.assert_allclose(table, fake.reliability())
    notes = Path("study-tables/notes.txt").read_text(encoding="utf-8")
    assert "typical person" in notes and "distance_draws.csv" in notes


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("export judgments.csv -o out", "not a saved fit"),
        ("export study.nc -o out --stimuli nothing s01", "nothing"),
        ("export study.nc -o out --draws 0", "draws is 0"),
        ("export study.nc -o judgments.csv", "Cannot make the folder"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(bayessim, fake, line, message):
    fake.save("study.nc")
    result = bayessim(line)
    assert result.code and message in result.err and not Path("out").exists()


@pytest.fixture
def rscript(tmp_path_factory):
    if found := shutil.which("Rscript"):
        return found
    folder = tmp_path_factory.mktemp("r")
    channel = os.environ.get("BAYESSIM_CONDA_CHANNEL", "conda-forge")
    fetch = [sys.executable, "-P", conda_packages.__file__, folder / "r", folder / "downloads"]
    subprocess.run([*fetch, channel, "r-base"], check=True)
    return folder / "r" / "bin" / "Rscript"


@pytest.mark.slow
def test_the_manuals_r_code_reads_the_tables(bayessim, rscript):
    fit = fake_fit(noisy_draws(coordinates(9), 2, 20), stimuli=LABELS)
    fit.save("fit.nc")
    assert bayessim("export fit.nc -o tables --draws 5").code == 0
    [code] = re.findall(r"^```r\n(.*?)^```", PAGE.read_text(encoding="utf-8"), re.S | re.M)
    Path("manual.R").write_text(f"options(warn = 2)\n{code}{CHECK}", encoding="utf-8")
    subprocess.run([rscript, "manual.R"], check=True, env=os.environ | {"LC_ALL": "C.UTF-8"})
    for name in ("labels.txt", "named.txt"):
        assert Path(name).read_text(encoding="utf-8").splitlines() == list(fit.stimuli)
    expected = linkage(squareform(fit.distance()), "average")[:, 2]
    np.testing.assert_allclose(np.loadtxt("heights.txt"), expected)

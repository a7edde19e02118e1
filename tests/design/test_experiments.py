"""The experiments run in their quick mode, resume, and find where a run crosses the criterion."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from analyses.experiments.experiment_runs import hours_to_criterion, summarise

ROOT = Path(__file__).parents[2]


def run(name, folder):
    package = "experiments" if name.startswith("experiment") else "benchmarks"
    command = [sys.executable, "-m", f"analyses.{package}.{name}", "--quick", "--output", folder]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stderr


@pytest.mark.parametrize(
    ("name", "conditions"), [("experiment_2", 4), ("experiment_3", 5), ("design_mismatch", 2)]
)
def test_the_quick_mode(name, conditions, tmp_path):
    assert "run 1: 60 trials" in run(name, tmp_path)
    waves = pd.read_csv(tmp_path / f"{name}_waves.csv")
    assert waves["condition"].nunique() == conditions
    by_size = waves.groupby("size")["r"].mean()
    assert 0.3 < by_size[60] < by_size[160] < 1
    assert list(tmp_path.glob("*.png"))
    if name == "design_mismatch":
        assert "run 1" not in run(name, tmp_path)
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / f"{name}_waves.csv"), waves)


def test_a_run_crosses_with_its_worst_group_and_one_that_never_does_has_no_mean():
    rows = [
        (name, 1, hours, group, hours, 1 - error / hours)
        for name, sizes in (("long", (2, 4, 16)), ("short", (2, 4)))
        for hours in sizes
        for group, error in (("a", 0.1), ("b", 0.4))
    ]
    waves = pd.DataFrame(rows, columns=["condition", "run", "size", "group", "hours", "r"])
    table = summarise(hours_to_criterion(waves))
    assert table.loc["long", ["mean", "a", "b"]].tolist() == pytest.approx([16, 8, 8])
    assert np.isnan(table.loc["short", "mean"])

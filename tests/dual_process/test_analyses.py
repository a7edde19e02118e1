import pandas as pd
import pytest

from analyses.benchmarks import dual_process_benchmark
from analyses.experiments import dual_process_experiment


def test_experiment(tmp_path):
    dual_process_experiment.main(["--quick", "--output", str(tmp_path)])
    summary = pd.read_csv(tmp_path / "dual_process_summary.csv", index_col="method")
    assert len(summary) == 12
    gaps = summary["f1_mean"] - summary.loc["linear, tuned", "f1_mean"]
    assert summary["f1_gap_mean"].tolist() == pytest.approx(gaps.tolist(), abs=2e-4)
    # One of the four classes has a single member, so it is never tested.
    assert (summary["f1_mean"] / summary["f1_tested_mean"]).round(3).eq(0.75).all()
    assert (tmp_path / "dual-process-simulated.png").exists()


def test_benchmark(tmp_path):
    dual_process_benchmark.main(["--quick", "--repeats", "1", "--output", str(tmp_path)])
    assert len(pd.read_csv(tmp_path / "dual_process_speed.csv")) == 3
    assert len(pd.read_csv(tmp_path / "dual_process_memory.csv")) == 2

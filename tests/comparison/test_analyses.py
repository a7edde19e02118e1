"""The notebooks and the analysis scripts run, on small simulated studies."""

from pathlib import Path

import nbclient
import nbformat
import pandas as pd
import pytest

import bayessim as bs
from analyses.benchmarks import comparison_kfold
from analyses.experiments import experiment_1
from tests.fits import KERNEL, QUICK, coordinates, displays

ANALYSES = Path(__file__).parents[2] / "analyses"
# What must hold at the end of each notebook, and how many figures it draws.
NOTEBOOKS = {
    "posterior_analysis": ("recovery > 0.9 and fit.participants()['lapse'].idxmax() == 'p00'", 6),
    "comparing_models": ("search.dimensions > 1 and result.table.index[0] == 'by group'", 4),
    "study_in_waves": ("estimate['mean'] >= GOAL and true_r > 0.94 and len(fit.stimuli) == 26", 1),
    "shape_or_colour": ("people.index[people['goes by'] == 'colour'].tolist() == ['p013']", 3),
    "four_tasks": ("between.min(axis=None) > 0.6 and len(joint.kind_agreement()) == 3", 1),
    "rock_categories": ("ranking.index[0] == 'exemplar' and chosen.attrs['accuracy'] > used", 2),
    "colour_vision": ("found.p_differ > 0.9", 1),
}
SLOW = ("four_tasks", "rock_categories", "colour_vision")


@pytest.mark.parametrize(
    "name", [pytest.param(x, marks=[pytest.mark.slow] * (x in SLOW)) for x in NOTEBOOKS]
)
def test_a_notebook_runs(name, tmp_path, monkeypatch, request):
    notebook = nbformat.read(ANALYSES / "notebooks" / f"{name}.ipynb", as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells), "store it without outputs"
    for cell in notebook.cells:
        if "parameters" in cell.metadata.get("tags", []):
            cell.source = f"SAMPLER = {QUICK | {'chains': 1, 'warmup': 50, 'draws': 50}}"
        if cell.source.startswith("FILE = "):
            file = request.getfixturevalue("real_data") / cell.source.split('"')[1]
            cell.source = f"FILE = {str(file)!r}"
    claim, figures = NOTEBOOKS[name]
    notebook.cells.append(nbformat.v4.new_code_cell(f"assert {claim}"))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == figures


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::bayessim.BayessimWarning")
def test_experiment_1_and_the_check_of_loo_run(tmp_path):
    truth = coordinates()
    trials = bs.VirtualSubject(truth, KERNEL).respond(displays(truth.index, 200), seed=0)
    trials.to_frame().to_csv(tmp_path / "birds16.csv", index=False)
    options = "--folds 2 --cores 1 --chains 1 --warmup 50 --draws 100 --thin 1"
    argv = [str(tmp_path), f"--results={tmp_path}", f"--output={tmp_path}", *options.split()]
    experiment_1.main(argv)
    comparison_kfold.main(argv)
    folds = pd.read_csv(tmp_path / "experiment_1_folds.csv")
    assert len(folds) == 3 * 2
    assert (folds["loss"] < 4.02).all()  # chance
    assert (pd.read_csv(tmp_path / "comparison_kfold.csv")["r_with_loo"].dropna() > 0.8).all()

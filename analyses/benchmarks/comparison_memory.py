"""The peak memory of `fit.loo()` at the size of the bird data, and at ten times that.

    ./run python -m analyses.benchmarks.comparison_memory

Memory depends on sizes alone, so the fit is made of prior draws and simulated trials. Ten times
means the stimuli, the participants and the trials. Each size runs in a process of its own, which
loads a saved fit; the peak includes Python and that fit.
"""

import argparse
import multiprocessing
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

import bayessim as bs
from analyses.folders import RESULTS

STIMULI, PARTICIPANTS, TRIALS = 208, 406, {(8, 2): 8772, (2, 1): 7520}
CHAINS, DIMENSIONS = 4, 8


def save_fit(path: Path, factor: int, draws: int) -> None:
    stimuli = [f"s{i}" for i in range(STIMULI * factor)]
    displays = pd.concat(
        bs.random_displays(stimuli, count * factor, n_references=shown, n_select=chosen, seed=1)
        for (shown, chosen), count in TRIALS.items()
    )
    displays["participant"] = np.arange(len(displays)) % (PARTICIPANTS * factor)
    model = bs.Model(max_dimensions=DIMENSIONS, attention="group")
    prior = model.prior(displays, draws=CHAINS * draws, seed=1)
    stacked = prior.posterior.squeeze("chain", drop=True).drop_vars("draw")
    posterior = stacked.coarsen(draw=draws).construct(draw=("chain", "step")).rename(step="draw")
    posterior = posterior.assign_coords(chain=np.arange(CHAINS), draw=np.arange(draws))
    idata = xr.DataTree.from_dict({"posterior": posterior})
    bs.Fit(model, prior.simulate(seed=1), idata, {}).save(path)


def measure(path: Path) -> dict[str, float]:
    warnings.simplefilter("ignore", bs.BayessimWarning)  # prior draws have high Pareto k
    fit = bs.load(path)
    loaded, began = peak_gigabytes(), time.process_time()
    result = fit.loo()
    return {
        "trials": result.n_data_points,
        "draws": result.n_samples,
        "loaded_gb": loaded,
        "peak_gb": peak_gigabytes(),
        "full_matrix_gb": 8e-9 * result.n_data_points * result.n_samples,
        "cpu_seconds": time.process_time() - began,
    }


def peak_gigabytes() -> float:
    """Linux's high-water mark, which unlike getrusage's does not include the parent's."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) * 1024e-9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--factors", type=int, nargs="+", default=[1, 10])
    parser.add_argument("--draws", type=int, default=800, help="for each of four chains")
    arguments, rows = parser.parse_args(), {}
    context = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, context, max_tasks_per_child=1) as fresh,
    ):
        for factor in arguments.factors:
            path = Path(folder) / "fit.nc"
            fresh.submit(save_fit, path, factor, arguments.draws).result()
            rows[factor] = fresh.submit(measure, path).result()
            print(factor, rows[factor], flush=True)
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("times_the_birds").round(2)
    table.to_csv(RESULTS / "comparison_memory.csv")


if __name__ == "__main__":
    main()

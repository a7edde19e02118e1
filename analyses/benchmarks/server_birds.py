"""Experiment 2's birds through the study server, with 20 simulated people at a time.

    python -m analyses.benchmarks.server_birds DATA_FOLDER [--runs 1 2 3]

The study has the default settings, but runs to a fixed budget. Its export is then fitted at several
sizes with Experiment 2's model and sampler, and hours are counted as they are there. The worker's
own fits are scored too. Finished runs are kept. A designed run takes 50 minutes.
"""

import argparse
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pandas as pd

import bayessim as bs
from analyses.benchmarks.served_study import Server, new_study
from analyses.experiments.experiment_2 import KERNEL, MODEL
from analyses.experiments.experiment_runs import (
    CRITERION,
    EVERYONE,
    SAMPLER,
    SECONDS,
    hours_to_criterion,
    summarise,
)
from analyses.folders import OUTPUT, RESULTS
from bayessim.server.answer_tables import trial_table
from bayessim.server.database import FIT, data_folder, reading
from bayessim.server.rehearsal import Rehearsal

AT_ONCE, TRIALS_EACH = 20, 60
SIZES = {"designed": (2400, *range(3400, 5401, 400)), "random": (4500, 7500, 9000, 10_800)}


def scored(name: str, fit: bs.Fit, subject: bs.VirtualSubject) -> dict:
    row = {
        "condition": name,
        "size": len(fit.trials),
        "group": EVERYONE,
        "hours": len(fit.trials) * SECONDS[8] / 3600,
        "r": bs.similarity_correlation(fit.similarity(), subject.similarity()),
        "estimated_r": bs.expected_correlation(fit)["mean"].iloc[0],
        "random_share": (fit.trials.to_frame()["source"] == "random").mean(),
    }
    print(row, file=sys.stderr, flush=True)
    return row


def run_once(name: str, subject: bs.VirtualSubject, run: int, speed: float) -> pd.DataFrame:
    designed, rows, seen = name == "designed", [], 0.0
    people = SIZES[name][-1] // TRIALS_EACH
    with tempfile.TemporaryDirectory() as scratch:
        settings = {"correlation": 1} | ({} if designed else {"random_share": 1})
        study = new_study(Path(scratch), list(subject.stimuli), trials=TRIALS_EACH, **settings)
        data = data_folder(study, rehearsal=True)
        with Server(study) as server, ThreadPoolExecutor(1) as pool:
            # Random trials do not depend on how far the worker has got, so they need no pauses.
            rehearsal = Rehearsal(server.url, designed * SECONDS[8] / speed, subject, seed=run)
            running = pool.submit(rehearsal.run, people, AT_ONCE)
            while not wait([running], timeout=1).done:
                if designed and (data / FIT).exists() and (data / FIT).stat().st_mtime > seen:
                    seen = (data / FIT).stat().st_mtime
                    rows.append(
                        scored("designed, by the worker's fits", bs.load(data / FIT), subject)
                    )
            running.result()
        with reading(data) as sql:
            table = trial_table(sql).query("not catch")
    fit = None
    for size in SIZES[name]:
        trials, warmup = bs.read_trials(table[:size]), 50 if fit else 100
        fit = MODEL.fit(trials, seed=run, start=fit, draws=200, warmup=warmup, **SAMPLER)
        rows.append(scored(name, fit, subject))
        if rows[-1]["r"] >= CRITERION:
            break
    return pd.DataFrame(rows).assign(run=run, speed=speed if designed else None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of birds16_truth.csv")
    parser.add_argument("--runs", type=int, nargs="*", default=[1, 2, 3], help="their seeds")
    parser.add_argument("--only", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument(
        "--speed", type=float, default=1, help="answer this much faster, so that refits lag more"
    )
    options = parser.parse_args()
    truth = pd.read_csv(options.data / "birds16_truth.csv", index_col="stimulus")
    subject, folder = bs.VirtualSubject(truth, KERNEL), OUTPUT / "server_birds"
    folder.mkdir(parents=True, exist_ok=True)
    for run in options.runs:
        for name in options.only:
            if not (path := folder / f"{name}-{run}.csv").exists():
                run_once(name, subject, run, options.speed).to_csv(path, index=False)
    waves = pd.concat(map(pd.read_csv, sorted(folder.glob("*.csv"))), ignore_index=True)
    summary = summarise(hours_to_criterion(waves)).round(3)
    waves.round(4).to_csv(RESULTS / "server_birds_waves.csv", index=False)
    summary.to_csv(RESULTS / "server_birds.csv")
    print(summary.to_string())


if __name__ == "__main__":
    main()

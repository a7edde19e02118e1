"""What Experiments 2 and 3 share: simulated studies in waves, stored run by run, and their summary.

The designer and the fit get the answers only. The truth answers trials and scores each fit.
"""

import argparse
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import bayessim as bs
from analyses.folders import IMAGES, OUTPUT, RESULTS

CRITERION = 0.95
SECONDS = {2: 3.06, 8: 8.98}  # the paper's median times, by the number of references
SAMPLER = {"chains": 1, "thin": 1, "target_accept": 0.8, "check": False, "cores": 1}
EVERYONE = "all"


@dataclass(frozen=True)
class Condition:
    """A way to collect trials. A run is fitted at each of `sizes`, until it meets the criterion.

    `strategy` is one of `design_trials`, or "uniform" for the paper's random trials.
    """

    subject: Callable[[int], bs.VirtualSubject]  # the truth of each run
    model: bs.Model
    strategy: str
    sizes: Sequence[int]
    n_references: int = 8
    groups: Sequence[str] = ()
    participants: Sequence[str] = ()
    criterion: float = CRITERION
    design_options: Mapping[str, Any] = field(default_factory=dict)


def next_displays(
    condition: Condition, stimuli: Sequence[str], fit: bs.Fit | None, count: int, seed: int
) -> pd.DataFrame:
    kind = {"n_references": condition.n_references, "n_select": min(2, condition.n_references - 1)}
    if fit is None or condition.strategy == "uniform":
        choose = bs.random_displays if condition.strategy == "uniform" else bs.design_trials
        displays = choose(stimuli, count, seed=seed, **kind)
        if condition.groups:
            displays["group"] = np.resize(condition.groups, count)
    else:
        displays = bs.design_trials(
            fit,
            count,
            strategy=condition.strategy,
            seed=seed,
            **kind,
            **condition.design_options,
        )
    if condition.participants:
        displays["participant"] = np.resize(condition.participants, count)
    return displays


def run_once(name: str, condition: Condition, run: int, draws: int, folder: Path) -> pd.DataFrame:
    """A row for each wave and group."""
    subject = condition.subject(run)
    rng = np.random.default_rng([run, *name.encode()])
    fit, trials, rows, began = None, None, [], sum(os.times()[:4])
    for size, count in zip(condition.sizes, np.diff([0, *condition.sizes]), strict=True):
        design_seed, answer_seed, fit_seed = rng.integers(2**31, size=3).tolist()
        displays = next_displays(condition, subject.stimuli, fit, count, design_seed)
        answers = subject.respond(displays, seed=answer_seed)
        trials = answers if trials is None else trials + answers
        fit = condition.model.fit(
            trials, seed=fit_seed, start=fit, draws=draws, warmup=50 if fit else 100, **SAMPLER
        )
        fit.save(folder / f"{name}-{run}-{size}.nc")  # the pilots of design_planner.py
        wave, estimate = [], bs.expected_correlation(fit)["mean"]
        for code, group in enumerate(trials.groups or [None]):
            own = size if group is None else (trials.group == code).sum()
            wave.append(
                {
                    "condition": name,
                    "run": run,
                    "size": size,
                    "group": group or EVERYONE,
                    "hours": own * SECONDS[condition.n_references] / 3600,
                    "r": bs.similarity_correlation(
                        fit.similarity(group), subject.similarity(group)
                    ),
                    "estimated_r": estimate[group or EVERYONE],
                    "divergences": int(fit.idata["sample_stats"]["diverging"].sum()),
                    "cpu_seconds": sum(os.times()[:4]) - began,
                }
            )
        rows += wave
        shown = ", ".join(f"{row['r']:.4f}" for row in wave)
        print(f"{name}, run {run}: {size:,} trials, r = {shown}", file=sys.stderr, flush=True)
        if min(row["r"] for row in wave) >= condition.criterion:
            break
    return pd.DataFrame(rows)


def parser(description: str | None, name: str) -> argparse.ArgumentParser:
    found = argparse.ArgumentParser(description=description)
    found.add_argument("--quick", action="store_true", help="one tiny run of each condition")
    found.add_argument("--runs", type=int, default=5)
    found.add_argument("--only", nargs="*", help="run just these; with none, only summarise")
    found.add_argument("--output", type=Path, default=OUTPUT / name)
    found.add_argument(
        "--publish", action="store_true", help="put the tables in results/, the figure in the docs"
    )
    return found


def collect(conditions: Mapping[str, Condition], options: argparse.Namespace) -> pd.DataFrame:
    """Do the runs that are not stored yet, and return all that are."""
    if unknown := set(options.only or ()) - conditions.keys():
        sys.exit(f"Unknown conditions {sorted(unknown)}. Choose among {list(conditions)}.")
    folder = options.output / ("quick" if options.quick else "runs")
    folder.mkdir(parents=True, exist_ok=True)
    stored = []
    for run in range(1, 2 if options.quick else options.runs + 1):
        for name, condition in conditions.items():
            path = folder / f"{name}-{run}.csv"
            if not path.exists() and (options.only is None or name in options.only):
                rows = run_once(name, condition, run, 40 if options.quick else 200, folder)
                rows.to_csv(path.with_suffix(".part"), index=False)
                path.with_suffix(".part").replace(path)
            if path.exists():
                stored.append(pd.read_csv(path))
    if not stored:
        sys.exit(f"{folder} holds no runs yet.")
    return pd.concat(stored, ignore_index=True)


def hours_to_criterion(waves: pd.DataFrame) -> pd.DataFrame:
    """Each group's hours in each run when its worst group reaches the criterion; NaN if never.

    Between the two fits on either side, log(1 - r) is taken to be linear in log hours.
    """
    rows = []
    for (name, run), own in waves.groupby(["condition", "run"], sort=False):
        hours = own.pivot(index="size", columns="group", values="hours")
        error = np.log(1 - own.groupby("size")["r"].min().to_numpy())
        after = int(np.argmax(error <= np.log(1 - CRITERION)))
        for group in hours:
            crossing = np.nan
            if after:
                pair = [after, after - 1]
                logs = np.log(hours[group].to_numpy()[pair])
                crossing = np.exp(np.interp(np.log(1 - CRITERION), error[pair], logs))
            rows.append({"condition": name, "run": run, "group": group, "hours": crossing})
    return pd.DataFrame(rows)


def summarise(crossings: pd.DataFrame) -> pd.DataFrame:
    """Total hours over the runs. A run that never crossed leaves its condition without a mean."""
    by_run = crossings.groupby(["condition", "run"], sort=False)["hours"]
    totals = by_run.agg(lambda hours: hours.sum(skipna=False)).groupby("condition", sort=False)
    table = totals.agg(runs="size", mean=lambda x: x.mean(skipna=False), least="min", most="max")
    named = crossings[crossings["group"] != EVERYONE]
    return table.join(named.groupby(["condition", "group"])["hours"].mean().unstack())


def plot_curves(waves: pd.DataFrame, label: str) -> plt.Figure:
    """The mean of the runs with their envelope, as far as all got; and each run's end, dotted."""
    figure, axes = plt.subplots(figsize=(7, 4.2), layout="constrained")
    for name, own in waves.groupby("condition", sort=False):
        r, hours = (own.pivot(index="size", columns="run", values=x) for x in ("r", "hours"))
        shared, mean_hours = r.dropna(), hours.dropna().mean(axis=1)
        (line,) = axes.plot(mean_hours, shared.mean(axis=1), marker=".", label=name)
        colour = line.get_color()
        axes.fill_between(
            mean_hours, shared.min(axis=1), shared.max(axis=1), color=colour, alpha=0.2, lw=0
        )
        axes.plot(hours.iloc[len(shared) - 1 :], r.iloc[len(shared) - 1 :], ":", c=colour, lw=0.8)
    axes.axhline(CRITERION, color="grey", linestyle="--", linewidth=0.8)
    axes.set(xlabel=label, ylabel="Correlation with the true similarities", xlim=(0, None))
    axes.set_ylim(0.6 if waves["r"].max() > 0.8 else 0, 1)
    axes.legend(loc="lower right", frameon=False)
    return figure


def report(
    name: str,
    waves: pd.DataFrame,
    summary: pd.DataFrame,
    figure: plt.Figure,
    options: argparse.Namespace,
) -> None:
    publish = options.publish and not options.quick
    tables = RESULTS if publish else options.output
    images = IMAGES if publish else options.output
    waves.round(4).to_csv(tables / f"{name}_waves.csv", index=False)
    summary.round(3).to_csv(tables / f"{name}.csv")
    figure.savefig(images / f"{name.replace('_', '-')}.png", dpi=120)
    print(summary.round(3).to_string())
    late = waves[waves["r"] > 0.9]
    if len(late):
        error = late["estimated_r"] - late["r"]
        print(
            f"expected_correlation less the true r, in {len(late)} scores above 0.9: "
            f"mean {error.mean():+.4f}, largest {error.abs().max():.4f}"
        )

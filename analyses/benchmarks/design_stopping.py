"""Whether a study that stops has truly reached its goal, and what was forecast on the way.

    python -m analyses.benchmarks.design_stopping [--birds DATA_FOLDER]

Each study runs as the server runs it: the default model, designed trials with a share of random
ones, short warm refits, and a confirming fit from fresh starts. While the stop is far off, it skips
refits. Finished studies and all their fits are kept. `--birds` runs Experiment 2's 208 birds in
place of the small studies.
"""

import argparse
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

import bayessim as bs
from analyses.experiments.experiment_2 import KERNEL as BIRDS_KERNEL
from analyses.folders import OUTPUT, RESULTS
from bayessim.design.stopping import trials_to_stop
from bayessim.server.adapting import GROWTH
from bayessim.server.refit import COLD_WARMUP, CONFIRMING, QUICK, WARM_WARMUP

GOAL, TRIALS_EACH, RANDOM_SHARE = 0.95, 60, 0.1
MOST_PEOPLE = 200
FIRST_SEED = 101  # the rule was chosen on seeds below 100
EXPONENTIAL = bs.Exponential(tau=1, beta=2, gamma=0.001)


@dataclass(frozen=True)
class Setting:
    n_stimuli: int
    scales: tuple[float, ...]  # of the true dimensions
    kernel: bs.Kernel = EXPONENTIAL
    references: int = 8
    clusters: int = 0
    spread: float = 0.4  # of people's log weights
    careless: float = 0  # the share of people who only guess
    places: np.ndarray | None = None  # in place of random ones


SETTINGS = {
    "alike": Setting(16, (1, 1), spread=0),
    "triplets": Setting(14, (1.2, 0.8), references=2),
    "clusters": Setting(40, (1, 0.8, 0.6), clusters=5),
    "other kernel": Setting(
        30, (1, 0.8, 0.6, 0.45, 0.3), bs.HeavyTailed(tau=2, kappa=1, alpha=3), careless=0.2
    ),
}


def population(setting: Setting, rng: np.random.Generator) -> bs.VirtualSubject:
    z = rng.normal(size=(setting.n_stimuli, len(setting.scales)))
    if setting.places is not None:
        z = setting.places
    if setting.clusters:
        z = 0.3 * z + np.resize(rng.normal(size=(setting.clusters, z.shape[1])), z.shape)
    people = [f"p{i}" for i in range(MOST_PEOPLE)]
    weights = rng.lognormal(0, setting.spread, (MOST_PEOPLE, z.shape[1]))
    weights *= rng.lognormal(0, setting.spread, (MOST_PEOPLE, 1))
    lapses = expit(rng.normal(-3, 2 * setting.spread, MOST_PEOPLE))
    lapses[rng.random(MOST_PEOPLE) < setting.careless] = 1
    return bs.VirtualSubject(
        pd.DataFrame(z * setting.scales),
        setting.kernel,
        dict(zip(people, weights, strict=True)),
        lapse=dict(zip(people, lapses, strict=True)),
    )


def refitted(trials: bs.Trials, start: bs.Fit | None, length: dict, seed: int) -> bs.Fit:
    warmup = WARM_WARMUP if start else COLD_WARMUP
    options = {"thin": 1, "check": False, "cores": 1, "progress": False}
    return bs.Model().fit(trials, start=start, warmup=warmup, seed=seed, **length, **options)


def one_study(name: str, setting: Setting, seed: int, folder: Path) -> pd.DataFrame:
    """A row for each fit. The last is the one that stops the study."""
    rng = np.random.default_rng([seed, *name.encode()])
    people, rows = population(setting, rng), []
    truth = bs.VirtualSubject(people.coordinates, people.kernel).similarity()
    kind = {"n_references": setting.references, "n_select": min(2, setting.references - 1)}

    def reached(fit: bs.Fit, confirming: bool) -> bool:
        fit.save(folder / f"{name}-{seed}-{len(rows)}.nc")
        found = bs.expected_correlation(fit).iloc[0].to_dict()
        r = bs.similarity_correlation(fit.similarity(), truth)
        rows.append({"trials": len(fit.trials), "confirming": confirming, "r": r, **found})
        return found["low"] >= GOAL

    fit, trials, done = None, None, 0
    count = setting.n_stimuli * (20 if setting.references == 2 else 6)
    while count := min(count, MOST_PEOPLE * TRIALS_EACH - done):
        design_seed, fit_seed = rng.integers(2**31, size=2).tolist()
        at_random = max(1, round(RANDOM_SHARE * count)) if fit else count
        shown = bs.design_trials(people.stimuli, at_random, seed=design_seed, **kind)
        if fit:
            designed = bs.design_trials(fit, count - at_random, seed=design_seed, **kind)
            shown = pd.concat([designed[shown.columns], shown]).sample(frac=1, random_state=rng)
        shown["participant"] = [f"p{i // TRIALS_EACH}" for i in range(done, done + count)]
        answers = people.respond(shown.reset_index(drop=True), seed=rng)
        trials, done = answers if trials is None else trials + answers, done + count
        fit = refitted(trials, fit, QUICK, fit_seed)
        if reached(fit, confirming=False):
            fit = refitted(trials, None, CONFIRMING, fit_seed)
            if reached(fit, confirming=True):
                break
        further = trials_to_stop(rows[-1]["low"], done, GOAL)
        count = int(np.clip(further.about / 2 if further else done, max(20, GROWTH * done), done))
    return pd.DataFrame(rows)


def outcome(fits: pd.DataFrame) -> dict:
    """The stop; where a rule on the mean would have stopped; and the forecasts until then."""
    stop, by_mean = fits.iloc[-1], fits[fits["mean"] >= GOAL].iloc[0]
    early = fits[fits["trials"] < 0.8 * stop["trials"]]
    forecasts = [(n, trials_to_stop(low, n, GOAL)) for n, low in early[["trials", "low"]].values]
    totals = np.array([np.add(n, further) for n, further in forecasts if further]) / stop["trials"]
    return {
        "trials": stop["trials"],
        "r": stop["r"],
        "reached": stop["r"] >= GOAL,
        "trials_by_mean": by_mean["trials"],
        "reached_by_mean": by_mean["r"] >= GOAL,
        "forecasts": len(totals),
        "forecast_over_taken": totals[:, 0].mean(),
        "in_range": ((totals[:, 1] <= 1) & (totals[:, 2] >= 1)).sum(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=5, help="of each setting")
    parser.add_argument("--birds", type=Path, help="the folder of birds16_truth.csv")
    parser.add_argument("--output", type=Path, default=OUTPUT / "design_stopping")
    parser.add_argument("--publish", action="store_true", help="put the table in results/")
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore", bs.BayessimWarning)  # the fits are short
    rows, settings = {}, SETTINGS
    if options.birds:
        z = pd.read_csv(options.birds / "birds16_truth.csv", index_col="stimulus").to_numpy()
        settings = {"birds": Setting(len(z), (1, 1, 1), BIRDS_KERNEL, spread=0, places=z)}
    for seed in range(FIRST_SEED, FIRST_SEED + options.studies):
        for name, setting in settings.items():
            if not (path := options.output / f"{name}-{seed}.csv").exists():
                one_study(name, setting, seed, options.output).to_csv(path, index=False)
            rows[name, seed] = outcome(pd.read_csv(path))
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis(["setting", "seed"])
    table = table.sort_index().round(3)
    print(table.to_string(), table.mean().round(3).to_string(), sep="\n\nMeans:\n")
    if options.publish:
        table.to_csv(RESULTS / f"design_stopping{'_birds' if options.birds else ''}.csv")


if __name__ == "__main__":
    main()

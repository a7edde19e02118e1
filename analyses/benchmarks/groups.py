"""Whether a fit tells noise, attention and places apart, in simulated and in real groups."""

import os
from argparse import Namespace
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import bayessim as bs
from analyses.experiments import experiment_3, experiment_runs

SHORT = {"chains": 1, "draws": 300, "warmup": 150, "thin": 1, "check": False, "cores": 1}
# For the 89,000 ratings of colours. So short a fit fails the verdict, but settles a mean error.
COLOURS = {"chains": 2, "draws": 200, "check": False}
KERNEL = bs.Exponential(tau=1, beta=10, gamma=0.001)
SPREAD = 0.2  # of the stimuli on each axis
SEEDS, NULL_STUDIES = 20, 100
MOVERS = ["s00", "s01", "s02"]
LINE = np.linspace(-1, 1, 12)
TRAINED = np.sign(LINE) * (0.4 + 0.6 * np.abs(LINE))  # a wider middle and narrower ends


@dataclass(frozen=True)
class People:
    """The sds of their log weights, of their log sensitivity, and of their own places, which is a
    share of the stimuli's spread. `change` is the sd of their log weights between groups."""

    count: int
    trials: int
    weights: float = 0.3
    sensitivity: float = 0.15
    quirks: float = 0.0
    paired: bool = False
    change: float = 0.0


def study(
    places: dict[str, np.ndarray], people: People, rng: np.random.Generator, **log_weights: Any
) -> bs.Trials:
    """Triplets. `places` and `log_weights` are by group."""
    count, axes = next(iter(places.values())).shape
    labels, tables, traits = [f"s{i:02}" for i in range(count)], [], {}
    for group, z in places.items():
        for i in range(people.count):
            name = f"p{i:02}" if people.paired else f"{group}{i:02}"
            if name not in traits:
                logs = rng.normal(0, people.weights, axes) + rng.normal(0, 2 * people.sensitivity)
                traits[name] = logs, rng.normal(0, people.quirks * z.std(), z.shape)
            logs, quirks = traits[name]
            logs = logs + log_weights.get(group, 0) + rng.normal(0, people.change, axes)
            own = pd.DataFrame((z + quirks) * np.exp(logs / 2), labels)
            shown = bs.random_displays(labels, people.trials, n_references=2, n_select=1, seed=rng)
            answers = bs.VirtualSubject(own, KERNEL, lapse=0.03).respond(shown, seed=rng)
            tables.append(answers.to_frame().assign(participant=name, group=group))
    return bs.read_trials(pd.concat(tables, ignore_index=True))


def plane(rng: np.random.Generator, count: int = 24) -> np.ndarray:
    return rng.normal(0, SPREAD, (count, 2))


def three_moved(rng: np.random.Generator, size: float = 0.75) -> tuple[bs.Trials, np.ndarray]:
    """With the true lengths of the shifts, as shares of the typical distance."""
    z, angle, shift = plane(rng), rng.uniform(0, 2 * np.pi, 3), np.zeros((24, 2))
    shift[:3] = size * 2 * SPREAD * np.column_stack([np.cos(angle), np.sin(angle)])
    typical = np.sqrt(2 * z.var(axis=0, ddof=1).sum())
    trials = study({"A": z - shift / 2, "B": z + shift / 2}, People(15, 120), rng)
    return trials, np.linalg.norm(shift, axis=1) / typical


def _excludes_zero(table: pd.DataFrame) -> pd.Series:
    return (table["low"] > 0) | (table["high"] < 0)


def _common(fit: Any, dimensions: int) -> tuple[Any, dict[str, float]]:
    found = bs.space_contrast(fit, "B", "A")
    return found, {
        "true number of dimensions": fit.dimensions().count == dimensions,
        "false attention": _excludes_zero(found.attention).any(),
        "p_differ over 0.9": found.p_differ > 0.9,
        "p_differ": found.p_differ,
    }


def moved(seed: int) -> dict[str, float]:
    trials, truth = three_moved(np.random.default_rng([22, 0, seed]))
    found, row = _common(bs.Model().fit(trials, seed=seed, **SHORT), 2)
    movers, rest = found.stimuli.loc[MOVERS], found.stimuli.drop(MOVERS)
    return row | {
        "moved stimuli found": (movers["p_moved"] > 0.9).mean(),
        "others flagged": (rest["p_moved"] > 0.9).mean(),
        "shifts covered": ((movers["low"] < truth[:3]) & (truth[:3] < movers["high"])).mean(),
    }


def categorical(seed: int) -> dict[str, float]:
    rng, size = np.random.default_rng([22, 1, seed]), 0.35
    before, after = (size * x[:, None] / x.std() * LINE.std() for x in (LINE, TRAINED))
    trials = study({"A": before, "B": after}, People(20, 80, paired=True), rng)
    fit = bs.Model().fit(trials, seed=seed, **SHORT)
    sides = dict(zip(fit.stimuli, np.where(LINE > 0, "right", "left"), strict=True))
    sets = bs.similarity_contrast(fit, "B", "A", categories=sides)
    pairs = bs.similarity_contrast(fit, "B", "A")
    within = pairs[pairs["stimulus"].map(sides) == pairs["other"].map(sides)]
    found, row = _common(fit, 1)
    middle = found.stimuli.loc[["s05", "s06"], "p_moved"]
    return row | {
        "within - between above 0": sets.loc["within - between", "low"] > 0,
        "pairs within a category with the right sign": (within["mean"] > 0).mean(),
        "pairs within a category clearly wrong": (within["high"] < 0).mean(),
        "the middle two found": (middle > 0.9).mean(),
    }


def noisier(seed: int) -> dict[str, float]:
    rng = np.random.default_rng([22, 2, seed])
    trials = study(dict.fromkeys("AB", plane(rng)), People(15, 120), rng, B=2 * np.log(0.5))
    fit = bs.Model().fit(trials, seed=seed, **SHORT)
    found, row = _common(fit, 2)
    noise = found.noise.loc["sensitivity"]
    return row | {
        "pairs flagged": _excludes_zero(bs.similarity_contrast(fit, "B", "A")).mean(),
        "noise found": noise["high"] < 0,
        "noise covered": noise["low"] < np.log(0.5) < noise["high"],
    }


def paired(seed: int) -> dict[str, float]:
    """In odd seeds, people also differ in how they change."""
    rng = np.random.default_rng([22, 3, seed])
    z, people = plane(rng, 16), People(20, 80, weights=0.8, paired=True, change=0.25 * (seed % 2))
    trials = study({"A": z, "B": z}, people, rng, B=np.array([0.35, -0.35]))
    fit = bs.Model().fit(trials, seed=seed, **SHORT)
    first = pd.DataFrame({"x": z[:, 0]}, list(fit.stimuli))
    gap = bs.attention_contrast(fit, "B", "A", along=first, between_dimensions=True).iloc[0]
    _, row = _common(fit, 2)
    del row["false attention"]
    return row | {
        "shift of 0.70": gap["mean"],
        "width": gap["high"] - gap["low"],
        "found": gap["low"] > 0,
        "covered": gap["low"] < 0.7 < gap["high"],
    }


def alike(seed: int) -> dict[str, float]:
    """Quirks of 0.3, and in odd seeds of 0.6."""
    rng = np.random.default_rng([22, 4, seed])
    people = People(12, 100, weights=0.5, sensitivity=0.25, quirks=0.3 * (1 + seed % 2))
    trials = study(dict.fromkeys("AB", plane(rng, 16)), people, rng)
    found, row = _common(bs.Model().fit(trials, seed=seed, **SHORT), 2)
    return row | {"any stimulus flagged": (found.stimuli["p_moved"] > 0.9).any()}


CASES: dict[str, Callable[[int], dict[str, float]]] = {
    case.__name__: case for case in (moved, categorical, noisier, paired, alike)
}


def simulated(options: Namespace) -> dict:
    found = {}
    for name, case in CASES.items():
        count = NULL_STUDIES if case is alike else SEEDS
        means = pd.DataFrame(map(case, range(count))).astype(float).mean().round(3)
        found[name] = {"studies": count, **means}
    return found


def attention_only(options: Namespace, runs: int = 5, name: str = "shared-random") -> dict:
    """Experiment 3, where shifts can only do harm. The loss is that of 20,000 new trials, after
    the last wave that both models needed."""
    condition, rows = experiment_3.conditions(quick=False)[name], []
    for run in range(1, runs + 1):
        waves, subject = {}, condition.subject(run)
        for places in ("group", "shared"):
            (folder := options.fits / places).mkdir(exist_ok=True)
            own = replace(condition, model=replace(condition.model, places=places))
            waves[places] = experiment_runs.run_once(name, own, run, 200, folder)
        shown = bs.random_displays(subject.stimuli, 20_000, seed=run)
        new = subject.respond(shown.assign(group=np.resize(condition.groups, 20_000)), seed=run)
        size = min(x["size"].max() for x in waves.values())
        for places, table in waves.items():
            fit = bs.load(options.fits / places / f"{name}-{run}-{size}.nc")
            hours = experiment_runs.hours_to_criterion(table)["hours"].sum()
            rows.append({"places": places, "hours": hours, "loss": -fit.log_predictive(new).mean()})
    return {"runs": runs} | pd.DataFrame(rows).groupby("places").mean().to_dict()


def colour_table(folder: Path) -> pd.DataFrame:
    """Both files call their first person p001, so the labels get the group's name."""
    tables = []
    for group in ("typical", "atypical"):
        table = pd.read_csv(folder / "groups" / f"colours_{group}.csv.gz")
        tables.append(table.assign(group=group, participant=f"{group} " + table["participant"]))
    return pd.concat(tables, ignore_index=True)


def _timed(model: bs.Model, data: Any, **options: Any) -> tuple[Any, float]:
    """With the seconds of CPU, which include those of the workers."""
    began = sum(os.times()[:4])
    fit = model.fit(data, seed=1, **options)
    return fit, sum(os.times()[:4]) - began


def _ratings(table: pd.DataFrame) -> Any:
    return bs.read_ratings(table, slider=(0, 7))


def _summary(found: Any) -> dict[str, Any]:
    return {
        "p_differ": found.p_differ,
        "moved": int((found.stimuli["p_moved"] > 0.9).sum()),
        "paragraph": " ".join(found.sentences()),
    }


def colours(options: Namespace) -> dict:
    table = colour_table(options.data)
    out = table.groupby("group").cumcount() % 10 == 9
    train, test, found = table[~out], table[out], {}
    for places in ("group", "shared"):
        fit, seconds = _timed(bs.Model(places=places), _ratings(train), **COLOURS)
        score = fit.score(_ratings(test)).iloc[0]
        found[places] = {**score[["rmse", "loss"]], "seconds": seconds}
        found[places] |= {"converged": fit.diagnose().converged, "axes": fit.dimensions().count}
        if places == "group":
            found["contrast"] = _summary(bs.space_contrast(fit, "atypical", "typical"))
    scores, sizes = [], test.groupby("group").size()
    for group in sizes.index:
        fit, _ = _timed(bs.Model(), _ratings(train[train["group"] == group]), **COLOURS)
        scores.append(fit.score(_ratings(test[test["group"] == group])).iloc[0])
    found["separate"] = {
        "rmse": np.sqrt(np.average([x["rmse"] ** 2 for x in scores], weights=sizes)),
        "loss": np.average([x["loss"] for x in scores], weights=sizes),
    }
    return found


def colour_halves(options: Namespace) -> dict:
    table = colour_table(options.data).query("group == 'typical'")
    people = np.random.default_rng(22).permutation(table["participant"].unique())
    table = table.assign(group=np.where(table["participant"].isin(people[::2]), "one", "other"))
    fit, _ = _timed(bs.Model(), _ratings(table), **COLOURS)
    return _summary(bs.space_contrast(fit, "one", "other"))


def helm(options: Namespace) -> dict:
    table = pd.read_csv(options.data / "groups" / "helm.csv").query("session == 1")
    ratings = bs.read_ratings(table, slider=(0, table["dissimilarity"].max()))
    fit, _ = _timed(bs.Model(), ratings)
    redness = {"RPur": 1, "Red": 1, "Yel": 0, "Gy1": -0.5, "Gy2": -1, "Green": -1}
    redness |= {"Blue": -0.5, "BlP": 0, "Pur1": 0.5, "Pur2": 0.5}
    along = pd.DataFrame({"red-green": redness})
    found = bs.space_contrast(fit, "deficient", "normal", along=along)
    return _summary(found) | {"converged": fit.diagnose().converged}


def shapes(options: Namespace) -> dict:
    """The interaction is stated for the pairs in the left half of the range against those in the
    right half: above 0, a half that was seen often became more alike."""
    trials = bs.read_trials(
        options.data / "groups" / "shapes_before_after.csv.gz",
        columns={"left": "ref1", "right": "ref2", "chosen": "choice1"},
        where={"excluded": 0},
        group=["condition", "session"],
    )
    fit, seconds = _timed(bs.Model(), trials)
    weights = {"dense_left/after": 1, "dense_left/before": -1}
    weights |= {"dense_right/after": -1, "dense_right/before": 1}
    labels = sorted(fit.stimuli)
    halves = {"left": labels[:5], "right": labels[6:]}
    sets = {name: [(a, b) for a in x for b in x if a < b] for name, x in halves.items()}
    gap = bs.similarity_contrast(fit, weights, pairs=sets).loc["left - right"]
    return _summary(bs.space_contrast(fit, weights)) | {
        "left - right": gap.round(3).to_dict(),
        "converged": fit.diagnose().converged,
        "seconds": seconds,
    }


def time_taken(options: Namespace) -> dict:
    """Both fits have the length of a default fit's first round."""
    trials, _ = three_moved(np.random.default_rng([22, 0, 0]))
    fits = {x: _timed(bs.Model(places=x), trials, cores=1, draws=400) for x in ("group", "shared")}
    return {
        places: {"seconds": seconds, "converged": fit.diagnose().converged}
        for places, (fit, seconds) in fits.items()
    }

"""Individual attention: what it gains on real people, and how honest it is on simulated ones."""

import warnings
from argparse import Namespace
from multiprocessing import get_context
from statistics import median

import numpy as np
import pandas as pd
from tqdm.auto import trange

import bayessim as bs
from analyses.benchmarks.real_data import SHORT, loss
from analyses.benchmarks.things import peak_memory

KERNEL = bs.Exponential(tau=1, beta=10, gamma=0.001)
EFFECTS = pd.DataFrame({"training": [0.5, -0.3], "null": [0.0, 0.0]}).T
OWN_SPREAD = 0.4
STUDIES = ("birds16", "faces", "animal_words", "shape_color_odd_one_out", "shape_color_triplets")


def new_people(options: Namespace) -> dict:
    """Every fifth participant is held out whole; of the words' three, each in turn."""
    results = {}
    for name in STUDIES:
        trials = bs.read_trials(options.data / f"{name}.csv")
        count = len(trials.participants)
        folds = [trials.participant % 5 == k for k in (range(count) if count < 5 else [4])]
        results[name] = {}
        for attention in ("group", "auto"):
            model = bs.Model(attention=attention)
            fits = (model.fit(trials[~new], seed=1, check=False, **SHORT) for new in folds)
            losses = [loss(fit, trials[new]) for fit, new in zip(fits, folds, strict=True)]
            results[name][attention] = round(np.mean(losses), 4)
    return results


def shown_to(people: int, each: int, stimuli: object, rng: np.random.Generator) -> pd.DataFrame:
    shown = bs.random_displays(stimuli, people * each, seed=rng)
    return shown.assign(participant=[f"p{i % people:02}" for i in range(len(shown))])


def ellipse_width(fit: bs.Fit) -> float:
    """The geometric mean half-width in the two widest dimensions, as a share of the size."""
    z = fit.embedding().sel(dimension=[1, 2]).stack(sample=("chain", "draw"))
    widths = [np.linalg.det(np.cov(point)) ** 0.25 for point in z.values]
    return float(np.median(widths) / z.mean("sample").std())


def alike(options: Namespace) -> dict:
    """Twenty people who do not differ, with 50 trials each of 20 stimuli."""
    rows = []
    for seed in range(6):
        rng = np.random.default_rng([2, seed])
        truth = pd.DataFrame(rng.normal(0, 0.2, (20, 2 + seed % 2)))
        subject = bs.VirtualSubject(truth, KERNEL, lapse=0.03)
        train, test = (
            subject.respond(shown_to(20, each, subject.stimuli, rng), seed=rng)
            for each in (50, 200)
        )
        shared, default = (
            bs.Model(attention=attention).fit(train, seed=seed, check=False)
            for attention in ("group", "auto")
        )
        rows.append(
            {
                "extra_loss": round(loss(default, test) - loss(shared, test), 4),
                "ellipse_ratio": round(ellipse_width(default) / ellipse_width(shared), 3),
                "free_axes": default.free_axes,
            }
        )
    return {"studies": rows, "mean": pd.DataFrame(rows).mean(numeric_only=True).round(4).to_dict()}


def covered(seed: int) -> dict[str, float]:
    """For one study of 16 people, the shares of 90% intervals that hold the truth."""
    rng = np.random.default_rng([3, seed])
    truth = pd.DataFrame(rng.normal(0, 0.2, (12, 2)), index=list("abcdefghijkl"))
    shown = shown_to(16, 40, truth.index, rng)
    names = pd.Index(sorted(set(shown["participant"])), name="participant")
    people = pd.DataFrame(rng.normal(size=(16, 2)), names, EFFECTS.index)
    logs = people @ EFFECTS + rng.normal(0, OWN_SPREAD, (16, 2))
    subject = bs.VirtualSubject(truth, KERNEL, dict(np.exp(logs).iterrows()), lapse=0.03)
    fit = bs.Model(covariates=people).fit(
        subject.respond(shown, seed=rng), seed=seed, chains=1, draws=400, check=False
    )
    mean = fit.embedding().mean(("chain", "draw")).sel(dimension=fit.dimensions_that_matter)
    match = np.abs(np.corrcoef(truth.T, mean.T)[:2, 2:]).argmax(axis=1)

    def holds(table: pd.DataFrame, true: pd.DataFrame) -> pd.Series:
        low, high = (table[end].unstack().loc[true.index].iloc[:, match] for end in ("low", "high"))
        return pd.Series(((low <= true.values) & (true.values <= high)).mean(axis=1))

    effects = holds(fit.covariate_effects(), EFFECTS)
    return {"weights": holds(fit.participant_attention(), logs - logs.mean()).mean(), **effects}


def coverage(options: Namespace | None = None, studies: int = 200) -> dict:
    found = pd.DataFrame([covered(seed) for seed in trange(studies, disable=None)]).mean()
    allowed = 3 * np.sqrt(0.9 * 0.1 / studies)
    return {
        "studies": studies,
        "covers": bool((found - 0.9).abs().max() <= allowed),
        "coverage_90": found.round(3).to_dict(),
    }


def _short_fit(people: int, axes: int | None, seed: int) -> tuple[float, int]:
    rng = np.random.default_rng(0)
    truth = pd.DataFrame(rng.normal(0, 0.2, (100, 3)))
    subject = bs.VirtualSubject(truth, KERNEL, lapse=0.03)
    trials = subject.respond(shown_to(people, 50, subject.stimuli, rng), seed=rng)
    warnings.simplefilter("ignore", bs.ConvergenceWarning)
    fit = bs.Model(max_dimensions=axes).fit(trials, seed=seed, **SHORT)
    return fit.info["seconds"], fit.posterior.sizes["dimension"]


def many_people(options: Namespace) -> dict:
    """Short fits of 50 triplets a person, with their verdicts, each in a new process.
    A larger study gets more axes, so it is also fitted with those of the smaller.
    The figures are medians of three seeds."""

    def once(people: int, axes: int | None, seed: int) -> dict:
        with peak_memory(itself=False) as samples, get_context("spawn").Pool(1) as pool:
            seconds, axes = pool.apply(_short_fit, [people, axes, seed])
        return {"seconds": round(seconds, 1), "peak_gb": round(max(samples) / 1e9, 2), "axes": axes}

    def measured(people: int, axes: int | None = None) -> dict:
        runs = [once(people, axes, seed) for seed in (1, 2, 3)]
        return {name: median(run[name] for run in runs) for name in runs[0]}

    few = measured(300)
    return {"300": few, "3000": measured(3000), "3000, same axes": measured(3000, few["axes"])}

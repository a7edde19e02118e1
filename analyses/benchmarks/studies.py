"""The real studies on which default fits are measured. Run as a script, it fits one of them and
prints the result, with whichever bayessim is on the path."""

import json
import sys
import time
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import bayessim as bs

CHOICES = {
    "birds": "birds16.csv",
    "faces": "faces.csv",
    "words": "animal_words.csv",
    "odd-one-out": "shape_color_odd_one_out.csv",
    "shape-triplets": "shape_color_triplets.csv",
    "videos": "social_videos.csv.gz",
}
RATINGS = {"colours": "colour_ratings.csv", "shape-ratings": "shape_color_ratings.csv"}


class Study(NamedTuple):
    model: bs.Model
    train: Any
    test: Any = None


def fixed_split(data: Any) -> tuple[Any, Any]:
    held_out = np.arange(len(data)) % 10 == 9
    return data[~held_out], data[held_out]


def study(name: str, folder: Path) -> Study:
    """Also "rocks", "things", "things+features", and such as "birds-500" or "birds-all+species"."""
    name, _, known = name.partition("+")
    if name in CHOICES:
        return Study(bs.Model(), *fixed_split(bs.read_trials(folder / CHOICES[name])))
    if name in RATINGS:
        return Study(bs.Model(), *fixed_split(bs.read_ratings(folder / RATINGS[name])))
    if name == "rocks":
        return Study(bs.Model(), bs.read_ratings(folder / "rocks" / "ratings.csv.gz"))
    if name == "things":
        tables = {x: folder / "things" / f"{x}.csv.gz" for x in ("clip", "word2vec")}
        halves = (bs.read_trials(folder / "things" / f"{x}.csv.gz") for x in ("train", "test"))
        return Study(bs.Model(features=tables if known else None), *halves)
    train, test = (x[x.per_row("n_references") == 8] for x in study("birds", folder)[1:])
    count = None if name == "birds-all" else int(name.removeprefix("birds-"))
    kept = np.sort(np.random.default_rng(1).permutation(len(train))[:count])
    species = pd.read_csv(folder / "birds16_stimuli.csv", index_col="stimulus")
    return Study(bs.Model(features=species if known else None), train[kept], test)


def scores(fit: bs.Fit, test: Any) -> dict[str, float]:
    if test is None:
        return {}
    shown = test.to_frame().astype(str)
    unseen = set(test.stimuli) - set(fit.stimuli)  # a thin slice may lack some
    test = test[~shown.isin(unseen).any(axis=1).to_numpy()] if unseen else test
    found = {"loss": -fit.log_predictive(test).mean()}
    if not isinstance(test, bs.Trials):
        found["rmse"] = np.sqrt(np.mean(np.square(fit.predict(test) - test.value)))
    return {name: round(float(x), 4) for name, x in found.items()}


def measured(name: str, folder: Path, seed: int, keep: Path | None = None) -> dict[str, Any]:
    """The time is that of `fit`, with its search for starts and its verdict."""
    model, train, test = study(name, folder)
    bs.Model().point_estimate(train[:200], starts=1)  # the build is not timed
    began = time.perf_counter()
    fit = model.fit(train, seed=seed, progress=False)
    seconds = round(time.perf_counter() - began, 1)
    if keep:
        fit.save(keep)
    return {
        "seconds": seconds,
        "converged": fit.diagnose().converged,
        **scores(fit, test),
        "iterations": fit.posterior.sizes["draw"] * fit.info["thin"],
        "axes": fit.posterior.sizes["dimension"],
        "dimensions": fit.dimensions().count,
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # the verdict goes into the result
    name, folder, seed, *keep = sys.argv[1:]
    print(json.dumps(measured(name, Path(folder), int(seed), *map(Path, keep))))

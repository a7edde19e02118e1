"""Prediction of real ratings, arrangements and sorts, beside SMACOF and the mean matrix."""

from argparse import Namespace

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform
from sklearn.isotonic import IsotonicRegression

import bayessim as bs
from analyses.benchmarks.real_data import SHORT, timed
from analyses.benchmarks.studies import fixed_split
from bayessim.judgments import Ratings

SMACOF_DIMENSIONS = range(1, 11)
SMACOF_STARTS, SMACOF_STEPS = 2, 150
SEED = {"seed": 1, "progress": False}


def rmse(expected, answers) -> float:
    return round(float(np.sqrt(np.mean(np.square(expected - answers)))), 4)


def described(fit: bs.EmbeddingFit) -> dict:
    verdict = fit.diagnose()
    return {
        "converged": verdict.converged,
        "verdict": " ".join(str(verdict).split()),
        "axes": fit.posterior.sizes["dimension"],
        "dimensions": fit.dimensions().count,
    }


def smacof(means: np.ndarray, weight: np.ndarray, dimensions: int) -> np.ndarray:
    """The distances of the best of a few starts. scikit-learn's takes no weights, and so cannot
    leave out the pairs that nobody rated."""
    inverse, found = np.linalg.pinv(np.diag(weight.sum(axis=1)) - weight), []
    for place in np.random.default_rng(0).normal(size=(SMACOF_STARTS, len(means), dimensions)):
        for _ in range(SMACOF_STEPS):
            ratio = weight * means / squareform(pdist(place)).clip(min=1e-12)
            place = inverse @ (ratio.sum(axis=1, keepdims=True) * place - ratio @ place)
        found.append(squareform(pdist(place)))
    return min(found, key=lambda distance: (weight * (distance - means) ** 2).sum())


def baselines(train: Ratings, test: Ratings) -> dict:
    """The pairs' means; and SMACOF on those, with a monotone link, an offset for each person, and
    the number of dimensions that is best on the held-out ratings."""
    size, (shown, person, _) = len(train.stimuli), test.codes_in(train)
    total, count = np.zeros((2, size, size))
    for ends in (train.shown.T, train.shown.T[::-1]):
        np.add.at(total, tuple(ends), train.value)
        np.add.at(count, tuple(ends), 1)
    means = np.where(count, total / count.clip(min=1), train.value.mean())
    scores = {}
    for dimensions in SMACOF_DIMENSIONS:
        distance = smacof(means - train.scale.low, count * (1 - np.eye(size)), dimensions)
        link = IsotonicRegression(out_of_bounds="clip").fit(distance[*train.shown.T], train.value)
        misses = train.value - link.predict(distance[*train.shown.T])
        offset = np.bincount(train.participant, misses) / (np.bincount(train.participant) + 3)
        expected = link.predict(distance[*shown.T]) + np.r_[offset, 0][person]
        scores[dimensions] = rmse(expected, test.value)
    best = min(scores, key=scores.get)
    pair_means = rmse(means[*shown.T], test.value)
    return {"pair_means": pair_means, "smacof": scores[best], "smacof_dimensions": best}


def rated(name: str, options: Namespace, share: float = 1) -> dict:
    train, test = fixed_split(bs.read_ratings(options.data / f"{name}.csv"))
    train = train[: int(share * len(train))]
    bs.Model().point_estimate(train[:500], starts=1)  # the build is not timed
    fit, times = timed(options, lambda: bs.Model().fit(train, **SEED))
    fit.save(options.fits / f"{name}_{len(train)}.nc")
    return {
        "rmse": rmse(fit.predict(test), test.value),
        **baselines(train, test),
        "loss": round(-fit.log_predictive(test).mean(), 4),
        **described(fit),
        **times,
    }


def colours(options: Namespace) -> dict:
    return rated("colour_ratings", options)


def colours_tenth(options: Namespace) -> dict:
    return rated("colour_ratings", options, 0.1)


def shapes(options: Namespace) -> dict:
    return rated("shape_color_ratings", options)


def shapes_joint(options: Namespace) -> dict:
    """Do other people's ratings and arrangements help 100 triplets to predict further ones?"""
    train, test = fixed_split(bs.read_trials(options.data / "shape_color_triplets.csv"))
    ratings = bs.read_ratings(options.data / "shape_color_ratings.csv")
    boards = bs.read_arrangements(options.data / "shape_color_arrangements.csv")
    alone = bs.Model().fit(train[:100], **SEED)
    joint = bs.Model().fit([train[:100], ratings, boards], **SEED)
    gains = pd.Series(joint.log_predictive(test) - alone.log_predictive(test))
    by_person = (gains - gains.mean()).groupby(test.participant).sum()
    return {
        name: fit.score(test).loc["all", ["loss", "accuracy"]].astype(float).round(4).to_dict()
        | described(fit)
        for name, fit in (("alone", alone), ("joint", joint))
    } | {
        "gain": round(gains.mean(), 4),
        "gain_se": round(by_person.std() * len(by_person) ** 0.5 / len(gains), 4),
    }


def beside_the_mean_matrix(fit: bs.EmbeddingFit, test) -> pd.DataFrame:
    """For each held-out pair, the squared error of the fit and of the fitted people's mean."""
    [task], table = fit.tasks, fit.predict(test)
    known = pd.DataFrame(task.pairs(fit.trials)._asdict())
    ends = np.sort(np.array(fit.trials.stimuli)[known[["first", "second"]]], axis=1)
    means = known["value"].groupby(list(ends.T)).mean()
    asked = pd.MultiIndex.from_arrays(np.sort(table[["item1", "item2"]].to_numpy(str), axis=1).T)
    guesses = {
        "fit": table["expected"].to_numpy(),
        "mean_matrix": means.reindex(asked, fill_value=means.mean()).to_numpy(),
        "constant": known["value"].mean(),
    }
    errors = {name: (table[task.ANSWER] - x) ** 2 for name, x in guesses.items()}
    return pd.DataFrame(errors).set_axis(table["participant"])


def held_out_people(data, folds: int) -> dict:
    """With the verdict of the default fit of everybody."""
    fold, errors = bs.assign_folds(data, folds, by="participant", seed=1), []
    for k in range(1, folds + 1):
        fit = bs.Model().fit(data[fold != k], **SEED, **SHORT, check=False)
        errors.append(beside_the_mean_matrix(fit, data[fold == k]))
    people = pd.concat(errors).groupby("participant").mean()
    gap = (people["fit"] - people["mean_matrix"]) / (2 * people["fit"].mean() ** 0.5)
    return described(bs.Model().fit(data, **SEED)) | {
        "held_out_people": len(people),
        "rmse": (people.mean() ** 0.5).round(4).to_dict(),
        "se_of_difference": round(gap.sem(), 4),
    }


def motion(options: Namespace) -> dict:
    return held_out_people(bs.read_arrangements(options.data / "motion_arrangements.csv"), 5)


def perfumes(options: Namespace) -> dict:
    return held_out_people(bs.read_sorts(options.data / "perfume_sorts.csv"), 5)

"""Category answers, confusions, quadruples and asymmetry: real data, and simulated truths."""

import os
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.spatial.distance import cdist, pdist
from scipy.special import expit, log_softmax

import bayessim as bs
from analyses.benchmarks.kind_calibration import summary
from analyses.benchmarks.studies import fixed_split
from bayessim.likelihoods import category_task
from bayessim.likelihoods.matrix_task import asymmetry_p_value

THREE_PARAMETERS = {"attention": False, "bias": False}
# For fits of all the ratings that start from the default one. They are too short to converge.
SHORT = {"chains": 2, "warmup": 60, "draws": 50, "check": False, "seed": 1}
FEW_SPACES = {"draws": 100, "check": False, "seed": 1}  # where only a mean prediction is scored
STUDIES = 21


def _ratings(options: Namespace):
    return bs.read_ratings(options.data / "rocks" / "ratings.csv.gz")


def _answers(options: Namespace):
    file = options.data / "rocks" / "categorisation.csv"
    return bs.read_categorisations(file, exemplars=file)


def _space(options: Namespace, name: str = "rocks", part: Any = lambda x: x) -> bs.EmbeddingFit:
    if not (kept := options.fits / f"{name}.nc").exists():
        bs.Model().fit(part(_ratings(options)), draws=300, seed=1).save(kept)
    return bs.load(kept)


def _converged(fit: bs.Fit) -> bool:
    """Whatever the verdict of a space that it rests on."""
    return all(problem.kind == "space" for problem in fit.diagnose().problems)


def _score(fit: bs.Fit) -> dict:
    score = fit.score().iloc[0]
    return {
        "variance_explained": round(score["variance_explained"], 4),
        "minus_log_likelihood": round(score["loss"] * score["trials"], 1),
    }


def _timed(fit_it: Callable[[], bs.Fit]) -> tuple[Any, dict]:
    """The seconds are of CPU, with those of the workers."""
    before = sum(os.times()[:4])
    fit = fit_it()
    seconds = round(sum(os.times()[:4]) - before, 1)
    return fit, {"converged": _converged(fit), "cpu_seconds": seconds}


def _loss(fit: bs.Fit, held_out) -> float:
    return round(-fit.log_predictive(held_out).mean(), 4)


def rocks(options: Namespace) -> dict:
    space, answers = _space(options), _answers(options)
    rivals = {"three parameters": THREE_PARAMETERS, "default": {}}
    rivals["prototype"] = {"model": "prototype"}
    found, fits = {"space_converged": space.diagnose().converged}, {}
    for name, own in rivals.items():
        fits[name], run = _timed(partial(space.categorise, answers, seed=1, **own))
        found[name] = _score(fits[name]) | run
    labels = pd.read_csv(options.data / "rocks" / "categorisation.csv", index_col=0)["category"]
    frame = answers.to_frame()
    errors = (frame["response"] != frame["stimulus"].map(labels)).groupby(frame["stimulus"]).mean()
    forecast = space.forecast_categories(answers.exemplars, labels)
    return found | {
        "loo": bs.compare(fits)[["elpd_diff", "dse"]].round(1).to_dict(),
        "forecast_r": round(forecast["mean"].corr(errors), 3),
    }


def rocks_tenth(options: Namespace) -> dict:
    space = _space(options, "rocks_tenth", lambda ratings: fixed_split(ratings)[1])
    learned = space.categorise(_answers(options), **FEW_SPACES, **THREE_PARAMETERS)
    return {"space_converged": space.diagnose().converged, **_score(learned)}


def rocks_features(options: Namespace) -> dict:
    model = bs.Model(features=options.data / "rocks" / "attributes.csv")
    space = model.fit(_ratings(options), start=_space(options), **SHORT)
    return _score(space.categorise(_answers(options), attention=True, **FEW_SPACES))


def rocks_joint(options: Namespace) -> dict:
    """Every fifth rock that was no exemplar is held out, and every tenth answer to the others."""
    space, answers = _space(options), _answers(options)
    unseen = sorted(set(answers.stimuli) - set(answers.exemplars["stimulus"]))[4::5]
    is_unseen = answers.to_frame()["stimulus"].isin(unseen).to_numpy()
    train, test = fixed_split(answers[~is_unseen])
    joint = bs.Model().fit([_ratings(options), train], start=space, **SHORT)
    fits = {"categorise": space.categorise(train, **FEW_SPACES), "joint": joint}
    return {
        name: {"answers": _loss(fit, test), "stimuli": _loss(fit, answers[is_unseen])}
        for name, fit in fits.items()
    } | {"agreement": joint.kind_agreement().iloc[0].to_dict()}


def _luce_log_p(counts: np.ndarray) -> np.ndarray:
    """The full similarity choice model, by maximum likelihood on counts that are raised by 0.1."""
    size, upper = len(counts), np.triu_indices(len(counts), 1)

    def log_p(x: np.ndarray) -> np.ndarray:
        log_s = np.zeros((size, size))
        log_s[upper] = x[size:]
        return log_softmax(log_s + log_s.T + x[:size], axis=1)

    def loss(x: np.ndarray) -> tuple[float, np.ndarray]:
        own, raised = log_p(x), counts + 0.1
        miss = raised.sum(axis=1, keepdims=True) * np.exp(own) - raised
        return -(raised * own).sum(), np.r_[miss.sum(axis=0), (miss + miss.T)[upper]]

    return log_p(minimize(loss, np.zeros(size + len(upper[0])), jac=True, method="L-BFGS-B").x)


def _luce_loss(train, test) -> float:
    """With a model of its own for each group."""
    total, size = 0.0, len(train.stimuli)
    for group in np.unique(train.group):
        counts = np.zeros((2, size, size))
        for table, part in zip(counts, (train, test), strict=True):
            own = part.group == group
            np.add.at(table, (part.shown[own, 0], part.category[own, 0]), 1)
        total -= (counts[1] * _luce_log_p(counts[0])).sum()
    return round(total / len(test), 4)


def consonants(options: Namespace) -> dict:
    file, results = options.data / "classics" / "consonants.csv", {}
    for name, role in {"pooled": "ignore", "by level of noise": "group"}.items():
        train, test = fixed_split(bs.read_categorisations(file, columns={"snr_db": role}))
        fit, run = _timed(partial(bs.Model().fit, train, seed=1))
        clusters = fit.tree().clusters
        results[name] = {
            "loss": _loss(fit, test),
            "luce": _luce_loss(train, test),
            **run,
            "clusters": {
                " ".join(sorted(x.members)): round(x.support, 2) for x in clusters.itertuples()
            },
        }
    return results


def quadruples(options: Namespace) -> dict:
    folder = options.data / "classics"
    fit = bs.Model(dimensions=1).fit(folder / "mlds_quadruples.csv", seed=1)
    published = pd.read_csv(folder / "mlds_scale.csv", index_col=0)
    scale = fit.difference_scale(published, column="correlation")
    r = scale["mean"].corr(published["published_scale"])
    return {"r": round(r, 4), "converged": _converged(fit)}


def morse(options: Namespace) -> dict:
    file = options.data / "classics" / "morse.csv"
    cells = bs.read_matrix(file, columns={"percent_same": "similarity"})
    fit = bs.Model(bias=True).fit(cells, draws=200, seed=1)
    asymmetry = np.log(fit.parameters().filter(like="asymmetry", axis=0)["mean"])
    beeps = pd.read_csv(file.with_name("morse_stimuli.csv"), dtype={"stimulus": str}, index_col=0)
    r = np.corrcoef(asymmetry, beeps.loc[list(cells.stimuli), "beeps"])[0, 1]
    return {
        "p": asymmetry_p_value(cells),
        "r_with_beeps": round(r, 2),
        "converged": _converged(fit),
    }


def _study(rng: np.random.Generator, prototypes: bool):
    """18 stimuli in a plane: 1,530 ratings, and 40 answers to each after 9 were learned. The
    answers follow the textbook's formula, with parameters from the priors."""
    z = pd.DataFrame(rng.normal(0, 0.3, (18, 2)), [f"s{i:02}" for i in range(18)])
    pairs = pd.DataFrame([*combinations(z.index, 2)] * 10, columns=["item1", "item2"])
    ratings = bs.VirtualSubject(z, bs.Exponential(tau=1, beta=3, gamma=0)).rate(pairs, seed=rng)
    taught = pd.Series(list("abc") * 3, z.index[:9])
    truth = {
        "sensitivity": rng.lognormal(*category_task.SENSITIVITY.centre),
        "scaling": rng.lognormal(*category_task.SCALING.centre),
        "lapse": expit(rng.normal(*category_task.LAPSE.centre)),
    }
    stored = z[:9].set_axis(taught.to_numpy())
    stored = stored.groupby(level=0).mean() if prototypes else stored
    decay = truth["sensitivity"] * cdist(stored, z) / np.sqrt(np.mean(pdist(z) ** 2))
    support = pd.DataFrame(np.exp(-decay), stored.index).groupby(level=0).sum().to_numpy().T
    p = np.exp(log_softmax(truth["scaling"] * np.log(support), axis=1))
    p = (1 - truth["lapse"]) * p + truth["lapse"] / 3
    counts = pd.DataFrame(rng.multinomial(40, p), z.index, list("abc"))
    return ratings, bs.read_categorisations(counts, exemplars=taught), truth


def calibration(options: Namespace) -> dict:
    """Each study's space is fitted, and both models are compared in every third."""
    covered, picked = [], {"exemplar": [], "prototype": []}
    for seed in range(STUDIES + STUDIES // 3):
        true_model = "exemplar" if seed < STUDIES else "prototype"
        ratings, answers, truth = _study(np.random.default_rng([26, seed]), seed >= STUDIES)
        quick = {"seed": seed, "check": False}
        space = bs.Model(dimensions=2).fit(ratings, chains=1, draws=100, **quick)
        rivals = picked if seed % 3 == 0 or seed >= STUDIES else ["exemplar"]
        fits = {x: space.categorise(answers, x, bias=False, draws=60, **quick) for x in rivals}
        if len(fits) > 1:
            picked[true_model].append(bs.compare(fits).index[0] == true_model)
        if true_model == "exemplar":
            found = fits["exemplar"].parameters().rename(index=lambda x: x.split("_")[1])
            covered.append(
                {k: found.at[k, "low"] < x < found.at[k, "high"] for k, x in truth.items()}
            )
    table = pd.DataFrame(covered)
    return summary(table.mean(axis=1).tolist()) | {
        "by_parameter": table.mean().round(2).to_dict(),
        "loo_picks_the_truth": {name: f"{sum(x)} of {len(x)}" for name, x in picked.items()},
    }

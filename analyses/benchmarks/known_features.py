"""What a prior from known features gains, on the birds, on THINGS and in simulation."""

import argparse
import json
import os
import warnings
from argparse import Namespace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.special import expit

import bayessim as bs
from analyses.benchmarks.real_data import loss
from analyses.benchmarks.studies import fixed_split
from analyses.folders import OUTPUT, RESULTS
from bayessim.backend.build import build

KERNEL = bs.Exponential(tau=1, beta=10, gamma=0.001)


def fitted(model: bs.Model, trials: bs.Trials, options: Namespace) -> tuple[bs.Fit, dict]:
    """The fit, and its size, verdict and CPU time. Lengths that are not given are the defaults."""
    names = ("chains", "warmup", "draws", "thin", "sampler")
    lengths = {name: getattr(options, name) for name in names if getattr(options, name)}
    build(model.specify(trials).source)  # the build is not timed
    began = sum(os.times()[:4])
    fit = model.fit(trials, seed=1, cores=options.cores, **lengths)
    return fit, lengths | {
        "cpu_seconds": round(sum(os.times()[:4]) - began, 1),
        "gradients": int(fit.idata["sample_stats"]["n_steps"].sum()),
        "axes": fit.posterior.sizes["dimension"],
        "converged": fit.diagnose().converged,
    }


def shares(fit: bs.Fit) -> dict:
    table = fit.feature_shares().xs("all", level="dimension")
    return table[["mean", "low", "high"]].round(3).T.to_dict("list")


def birds(options: Namespace) -> dict:
    """Nested random subsets of the fixed split's 8-choose-2 trials, scored on its held-out ones."""
    trials = bs.read_trials(options.data / "birds16.csv")
    train, test = (part[part.per_row("n_references") == 8] for part in fixed_split(trials))
    table = pd.read_csv(options.data / "birds16_stimuli.csv", index_col="stimulus")
    rng = np.random.default_rng(1)
    order, shuffled = rng.permutation(len(train)), table.set_axis(rng.permutation(table.index))
    tables = {"none": None, "species": table, "shuffled": shuffled}
    results: dict = {name: {} for name in tables}
    for count, name in product(options.counts, tables):
        fit, record = fitted(
            bs.Model(features=tables[name]), train[np.sort(order[:count])], options
        )
        record["loss"] = loss(fit, test)
        if tables[name] is not None:
            record |= shares(fit) | {"called_idle": "explains nothing" in " ".join(fit.notes())}
        results[name][count] = record
        print(count, name, record, flush=True)
    return results


def things(options: Namespace, withhold: bool = False) -> dict:
    folder = options.data / "things"
    tables = {name: folder / f"{name}.csv.gz" for name in ("clip", "word2vec")}
    model = bs.Model(features=tables, max_dimensions=options.max_dimensions)
    train = bs.read_trials(folder / "train.csv.gz")
    with warnings.catch_warnings(action="ignore"):  # the test triplets are not connected
        test = bs.read_trials(folder / "test.csv.gz")
    if withhold:
        labels = pd.read_csv(tables["clip"], usecols=["stimulus"], keep_default_na=False)
        withheld = labels["stimulus"][9::10].tolist()
        train, test = train[~showing(train, withheld)], test[showing(test, withheld)]
    fit, record = fitted(model, train, options)
    fit.save(options.fits / f"things-features{'-withheld' * withhold}.nc")
    return record | {
        "verdict": " ".join(str(fit.diagnose()).split()),
        "trials": len(train),
        "test_trials": len(test),
        "loss": loss(fit, test),
        "accuracy": round(fit.score(test).loc["all", "accuracy"], 4),
        "dimensions": fit.dimensions().count,
        "shares": shares(fit),
    }


def things_withheld(options: Namespace) -> dict:
    """Without every tenth object, and scored on the test trials that show one."""
    return things(options, withhold=True)


def showing(trials: bs.Trials, labels: list[str]) -> np.ndarray:
    return np.isin(trials.shown, np.flatnonzero(np.isin(trials.stimuli, labels))).any(axis=1)


def linear_stimuli(count: int, rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Features, and a space that follows them in part. This is not the model's own prior: two axes
    are linear in six of twelve columns and depend on a category, and the third ignores both."""
    x, kind = rng.normal(size=(count, 12)), rng.integers(5, size=count)
    known = x[:, :6] @ rng.normal(size=(6, 2)) / np.sqrt(6) + rng.normal(0, 0.5, (5, 2))[kind]
    z = np.c_[known + rng.normal(0, 0.35, (count, 2)), rng.normal(0, 0.5, count)]
    labels = [f"s{i:03}" for i in range(count)]
    features = pd.DataFrame(x, labels).assign(kind=[f"k{k}" for k in kind])
    return features, pd.DataFrame(0.12 * z, labels)


def process_stimuli(count: int, rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Three axes from the Gaussian process that the manual states, with shares from their prior."""
    x, centring = rng.normal(size=(count, 12)), np.eye(count) - 1 / count
    squares = cdist(x, x, "sqeuclidean") / 12
    kernel = centring @ (np.exp(-squares / 2) - squares / 8) @ centring
    kernel *= count / np.trace(kernel)
    shares = expit(rng.normal(rng.normal(-1, 3), 1.5, 3))
    covariances = [share * kernel + (1 - share) * np.eye(count) for share in shares]
    z = np.transpose([rng.multivariate_normal(np.zeros(count), each) for each in covariances])
    labels = [f"s{i:03}" for i in range(count)]
    return pd.DataFrame(x, labels), pd.DataFrame(z * [0.14, 0.12, 0.06], labels)


def wide_stimuli(count: int, rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """300 rectified, noisy mixtures of 30 causes, like activations. The space follows eight."""
    causes = rng.normal(size=(count, 30)) / np.sqrt(np.arange(1, 31))
    x = np.maximum(causes @ rng.normal(size=(30, 300)) + rng.normal(size=(count, 300)), 0)
    z = causes[:, :8] @ rng.normal(size=(8, 3)) / 1.6 + rng.normal(0, 0.35, (count, 3))
    labels = [f"s{i:03}" for i in range(count)]
    return pd.DataFrame(x, labels), pd.DataFrame(z * [0.13, 0.11, 0.06], labels)


TRUTHS = {"process": process_stimuli, "linear": linear_stimuli, "wide": wide_stimuli}


def coverage(options: Namespace) -> dict:
    return {"studies": options.studies} | {truth: covered(truth, options) for truth in TRUTHS}


def covered(truth_name: str, options: Namespace) -> dict:
    """90% intervals of log similarities, less their mean over the judged pairs, which no choice
    depends on. The Monte Carlo error is that of the mean over the studies."""
    rows = []
    for seed in range(options.studies):
        rng = np.random.default_rng(seed)
        features, truth = TRUTHS[truth_name](50, rng)
        subject = bs.VirtualSubject(truth, KERNEL)
        trials = subject.respond(bs.random_displays(truth.index[:40], 600, seed=rng), seed=rng)
        fit, _ = fitted(bs.Model(features=features), trials, options)
        first, second = np.triu_indices(50, 1)
        unjudged = (first >= 40).astype(int) + (second >= 40)
        true = np.log(subject.similarity().values[first, second])
        draws = np.log(fit.similarity_matrices(truth.index).values[:, first, second])
        true, draws = (x - x[..., unjudged == 0].mean(-1, keepdims=True) for x in (true, draws))
        low, high = np.quantile(draws, [0.05, 0.95], axis=0)
        each = pd.DataFrame({"covered": (low < true) & (true < high), "width": high - low})
        rows.append(each.groupby(unjudged).mean())
    by_kind = pd.concat(rows).groupby(level=0)
    table = by_kind.mean().assign(monte_carlo_error=by_kind.sem()["covered"]).round(3)
    names = ["both judged", "one unjudged", "both unjudged"]
    return table.set_axis(names).to_dict("index")


PARTS = {
    "birds": birds,
    "things": things,
    "things-withheld": things_withheld,
    "coverage": coverage,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("data", type=Path, help="the folder of real data sets")
    add("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    for name in ("chains", "warmup", "draws", "thin", "cores", "max-dimensions"):
        add(f"--{name}", type=int, help="as for bayessim fit")
    add("--sampler", help="as for bayessim fit")
    add("--counts", type=int, nargs="+", default=[250, 500, 1000, 1500, 3000, 7895])
    add("--studies", type=int, default=30, help="how many to simulate")
    add("--results", type=Path, default=RESULTS)
    add("--fits", type=Path, default=OUTPUT, help="where to keep the fits")
    options = parser.parse_args()
    warnings.simplefilter("ignore", bs.ConvergenceWarning)  # verdicts go into the results
    for folder in (options.results, options.fits):
        folder.mkdir(parents=True, exist_ok=True)
    for part in options.parts:
        text = json.dumps(PARTS[part](options), indent=1, default=float)
        (options.results / f"features_{part.replace('-', '_')}.json").write_text(text + "\n")
        print(f"{part}: {text}", flush=True)


if __name__ == "__main__":
    main()

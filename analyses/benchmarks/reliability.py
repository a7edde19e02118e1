"""Whether `agreement` finds careless people, and `reliability` foretells new answers."""

from argparse import Namespace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu

import bayessim as bs
from bayessim.embedding.results.consensus import participant_columns
from bayessim.embedding.results.raw_answers import raw_answers

SHORT = {"chains": 1, "draws": 200, "warmup": 150, "thin": 1, "check": False, "cores": 1}
STUDIES = 20


def rocks_auc(data: Path) -> float:
    """How often somebody whom the authors kept agrees better than somebody whom they excluded."""
    ratings = bs.read_ratings(data / "rocks" / "ratings.csv.gz")
    unfitted = bs.Model(dimensions=1).prior(ratings, draws=1, seed=0)  # agreement needs no fit
    [(_, raw)] = raw_answers(unfitted)
    agreement = participant_columns(raw)["agreement"]
    excluded = ratings.to_frame().groupby("participant")["excluded"].first().astype(int) == 1
    kept, dropped = agreement[~excluded], agreement[excluded]
    return mannwhitneyu(kept, dropped)[0] / (len(kept) * len(dropped))


def small_study(seed: int) -> dict[str, float]:
    """Ten people give 300 triplets of 20 stimuli, which is little enough to overfit."""
    rng = np.random.default_rng([5, seed])
    truth = pd.DataFrame(rng.normal(0, 0.3, (20, 3)))
    subject = bs.VirtualSubject(truth, bs.Exponential(tau=1, beta=5, gamma=0.001))
    shown = bs.random_displays(subject.stimuli, 5300, n_references=2, n_select=1, seed=rng)
    trials = subject.respond(shown.assign(participant=shown.index % 10), seed=rng)
    fit = bs.Model().fit(trials[:300], seed=seed, **SHORT)
    found = fit.reliability()["value"]
    hits = fit.distance().values[trials.option_pairs(np.arange(len(trials)))].argmin(axis=1) == 0
    return {
        "reported accuracy": found["trials", "accuracy"],
        "on new trials": hits[300:].mean(),
        "on the fitted trials": hits[:300].mean(),
        "reported correlation": found["all", "correlation with the truth"],
        "true correlation": bs.similarity_correlation(fit.similarity(), subject.similarity()),
    }


def run(options: Namespace) -> dict:
    means = pd.DataFrame(map(small_study, range(STUDIES))).mean()
    return {"rocks AUC": round(rocks_auc(options.data), 3), **means.round(3)}

"""Simulation-based calibration: truths from the prior should rank uniformly among the draws."""

from argparse import Namespace

import numpy as np
import pandas as pd
from scipy import stats
from tqdm.auto import trange

import bayessim as bs

STIMULI = list("abcdefgh")
RANKED_DRAWS = 99
BINS = 10
FALSE_ALARM = 0.01


def displays(rng: np.random.Generator) -> pd.DataFrame:
    """150 trials of four types, from six people in two groups."""
    kinds = [
        (60, {"n_references": 5, "n_select": 2}),
        (30, {"n_references": 4, "n_select": 2, "ranked": False}),
        (30, {"n_references": 2, "n_select": 1}),
        (30, {"odd_one_out": True}),
    ]
    table = pd.concat([bs.random_displays(STIMULI, n, seed=rng, **kind) for n, kind in kinds])
    person = np.arange(len(table)) % 6
    return table.assign(
        participant=[f"p{i}" for i in person], group=np.array(["x", "y"])[person % 2]
    )


def quantities(estimate, trials: bs.Trials) -> pd.DataFrame:
    """A row for each draw. No column depends on the order or the signs of the axes."""
    draws = estimate.predictor
    log_s = draws.log_similarity(np.array([0, 2, 0]), np.array([1, 3, 1]), np.array([0, 0, 1]))
    log_ratio = np.log(draws.flat("attention")[:, 0] / draws.flat("attention")[:, 1])
    found = {
        "similarity a~b": log_s[0],
        "similarity c~d": log_s[1],
        "a~b over c~d": log_s[0] - log_s[1],
        "a~b, group over group": log_s[0] - log_s[2],
        "largest attention ratio": log_ratio.max(axis=1),
        "smallest attention ratio": log_ratio.min(axis=1),
        "log-likelihood": sum(part.sum(axis=0) for _, part in draws.log_likelihood_chunks(trials)),
    }
    for name, variable in estimate.posterior.items():
        if variable.ndim <= 3 and name not in ("beta", "guessing"):  # 4 / tau, and all ties
            found[name] = draws.flat(name).reshape(draws.n_draws, -1)[:, 0]
    return pd.DataFrame(found)


def ranks(model: bs.Model, studies: int, sampler: str) -> tuple[pd.DataFrame, int]:
    """Each study's ranks, from 0 to RANKED_DRAWS; and how many studies had a divergence."""
    rows, divergent = [], 0
    for seed in trange(studies, disable=None):
        truth = model.prior(displays(np.random.default_rng([1, seed])), draws=1, seed=seed)
        trials = truth.simulate(seed=10_000 + seed)
        fit = model.fit(
            trials,
            seed=20_000 + seed,
            sampler=sampler,
            chains=1,
            warmup=150,
            draws=RANKED_DRAWS,
            thin=5,
            check=False,
        )
        true = quantities(truth, trials).iloc[0]
        rows.append((quantities(fit, trials)[true.index] < true).sum())
        divergent += bool(fit.idata["sample_stats"]["diverging"].any())
    return pd.DataFrame(rows), divergent


def judge(model: bs.Model, studies: int, sampler: str = "nuts") -> dict:
    found, divergent = ranks(model, studies, sampler)
    bins = found * BINS // (RANKED_DRAWS + 1)
    p_values = bins.apply(lambda x: stats.chisquare(np.bincount(x, minlength=BINS)).pvalue)
    coverage = found.apply(lambda x: x.between(5, 94).mean())
    allowed = 3 * np.sqrt(0.9 * 0.1 / studies)
    return {
        "studies": studies,
        "with_a_divergence": divergent,
        "uniform": bool(p_values.min() > FALSE_ALARM / len(p_values)),
        "covers": bool((coverage - 0.9).abs().max() <= allowed),
        "p_values": p_values.round(3).to_dict(),
        "coverage_90": coverage.round(3).to_dict(),
    }


def run(options: Namespace) -> dict:
    return judge(bs.Model(attention="group"), 200, "nuts")


def run_individuals(options: Namespace) -> dict:
    return judge(bs.Model(), 200, "langevin")

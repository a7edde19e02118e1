"""Simulated studies, and fits made from given arrays, for tests that need no sampling."""

from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

import bayessim as bs
from bayessim.backend.build import build
from bayessim.embedding.embedding_model import EmbeddingFit
from bayessim.fitting.rounds import Search, to_idata
from bayessim.trials import read_displays

KERNEL = bs.Exponential(tau=1, beta=10, gamma=0.001)
QUICK = {"chains": 2, "draws": 100, "warmup": 100, "thin": 1, "check": False, "cores": 1}
TRIAL_TYPES = [
    {"n_references": 2, "n_select": 1},
    {"n_references": 8, "n_select": 2},
    {"n_references": 8, "n_select": 7},
    {"n_references": 5, "n_select": 2, "ranked": False},
    {"n_references": 8, "n_select": 5, "ranked": False},
    {"odd_one_out": True},
]


def coordinates(n_stimuli=12, dimensions=2, seed=0, spread=0.2):
    values = np.random.default_rng(seed).normal(0, spread, (n_stimuli, dimensions))
    return pd.DataFrame(values, index=[f"s{i:02}" for i in range(n_stimuli)])


def displays(stimuli, n_trials, *, participants=0, groups=(), mixed=False, seed=0):
    """8-choose-2 displays, or all of TRIAL_TYPES shuffled. Participants are nested in groups."""
    rng = np.random.default_rng(seed)
    kinds = TRIAL_TYPES if mixed else [{}]
    parts = [bs.random_displays(stimuli, n_trials // len(kinds), seed=rng, **k) for k in kinds]
    table = pd.concat(parts).sample(frac=1, random_state=rng).reset_index(drop=True)
    person = np.arange(len(table)) % (participants or len(table))
    if participants:
        table["participant"] = [f"p{i:02}" for i in person]
    if groups:
        table["group"] = np.array(groups)[person % len(groups)]
    return table


SOURCE = bs.Model().specify(read_displays(displays(coordinates().index, 20))).source


def first_values(specification, chains=1, start=None):
    search = Search(build(specification.source), np.random.default_rng(0), 1)
    return specification.options._inits(specification, chains, start, search)


def fake_fit(z, trials=None, *, model=None, stimuli=None, **variables):
    """A fit whose coordinates are `z`, (chain, draw, stimulus, dimension), taken as aligned.

    By default the model is KERNEL with no smoothing, and the trials are answers of the first draw.
    `variables` are further draws as (dimensions after chain and draw, values), such as
    `attention=(("group", "dimension"), array)`. The model gets just the parts that they need.
    """
    chains, draws, count, dimensions = z.shape
    stimuli = stimuli or (trials.stimuli if trials else [f"s{i:02}" for i in range(count)])
    model = model or bs.Model(KERNEL, dimensions, smoothing=0)
    if trials is None:
        subject = bs.VirtualSubject(pd.DataFrame(z[0, 0], index=list(stimuli)), KERNEL)
        shown = bs.random_displays(stimuli, 20 * count, n_references=min(8, count - 1), seed=0)
        trials = subject.respond(shown, seed=0)
    attention = "participant" if "individual_attention" in variables else "group"
    model = replace(
        model,
        attention=attention if {"attention", "individual_attention"} & set(variables) else None,
        places="group" if "shift" in variables else "shared",
        sensitivity=bool({"sensitivity", "individual_sensitivity"} & set(variables)),
        lapse="lapse" in variables,
        sharpness="sharpness" in variables,
        guessing="guessing" in variables,
    )
    coords = {"stimulus": list(stimuli), "dimension": np.arange(1, dimensions + 1)}
    coords |= {"group": list(trials.groups)} if trials.groups else {}
    coords |= {"participant": list(trials.participants)} if "lapse" in variables else {}
    if roster := model.specify(trials).individuals.roster:
        coords |= {
            "individual": roster.labels,
            "individual_participant": ("individual", roster.participants),
            "individual_group": ("individual", roster.groups),
        }
    if shifts := model.specify(trials).shifts:
        coords["view"] = shifts.labels
    variables["z"] = (("stimulus", "dimension"), z)
    posterior = xr.Dataset(
        {name: (("chain", "draw", *dims), x) for name, (dims, x) in variables.items()}, coords
    )
    noise = np.random.default_rng(0).normal(size=(3, chains, draws))
    statistics = dict(zip(("lp", "energy", "total_log_likelihood"), noise, strict=True))
    statistics["energy_jump"] = (statistics["energy"] - np.roll(statistics["energy"], 1, 1)) ** 2
    for name, value in {"diverging": False, "tree_depth": 5, "n_steps": 31}.items():
        statistics[name] = np.full((chains, draws), value)
    sample_stats = xr.Dataset({name: (("chain", "draw"), x) for name, x in statistics.items()})
    info = {
        "seed": 0,
        "sampler": "nuts",
        "engine": "tuned",
        "remedies": [],
        "warmup": 0,
        "thin": 1,
        "target_accept": 0.9,
        "max_tree_depth": 10,
        "independent_starts": chains,
        "warm_start": False,
        "versions": {"bayessim": bs.__version__},
        "seconds": 0.0,
        "prior_texts": model.describe_priors(trials),
        "program": "",
    }
    return EmbeddingFit(
        model, trials, to_idata(posterior=posterior, sample_stats=sample_stats), info
    )


def noisy_draws(truth, chains=4, draws=250, noise=0.02, seed=0):
    """Independent draws about a table of coordinates, for `fake_fit`."""
    return np.random.default_rng(seed).normal(truth, noise, (chains, draws, *truth.shape))

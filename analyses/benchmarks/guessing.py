"""Whether `p_guessing` finds the people who guess, and only those."""

import os
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import bayessim as bs
from analyses.benchmarks import studies as real

SHORT = {"chains": 1, "draws": 200, "warmup": 150, "thin": 1, "check": False, "cores": 1}
STUDIES, PEOPLE, GUESSERS, STIMULI = 50, 20, 4, 20
EACH = {"triplets": 60, "ratings": 40}
REAL = ("shape-ratings", "shape-triplets", "odd-one-out")
KERNEL = bs.Exponential(tau=1, beta=5, gamma=0.001)
NAMES = [f"p{i:02}" for i in range(PEOPLE)]


def study(kind: str, guessers: int, wide: bool, seed: int) -> Any:
    """The first people guess. People who differ widely have log weights with an sd of 1 on each
    dimension and a further 0.5 on all, and lapse rates of up to 0.2."""
    rng = np.random.default_rng([23, guessers, seed])
    truth = pd.DataFrame(rng.normal(0, 0.3, (STIMULI, 3)))
    weights = rng.lognormal(0, 1.0 if wide else 0.4, (PEOPLE, 3))
    weights *= rng.lognormal(0, 0.5 if wide else 0.2, (PEOPLE, 1)) / weights.mean(1, keepdims=True)
    lapse = rng.uniform(0, 0.2 if wide else 0.06, PEOPLE)
    lapse[:guessers] = 1
    by_name = (dict(zip(NAMES, x, strict=True)) for x in (weights, lapse))
    subject = bs.VirtualSubject(truth, KERNEL, next(by_name), lapse=next(by_name))
    who = np.repeat(NAMES, EACH[kind])
    shown = bs.random_displays(subject.stimuli, len(who), n_references=2, n_select=1, seed=rng)
    if kind == "triplets":
        return subject.respond(shown.assign(participant=who), seed=rng)
    pairs = shown.iloc[:, :2].set_axis(["item1", "item2"], axis=1).assign(participant=who)
    ratings = subject.rate(pairs, seed=rng)
    value = ratings.value.copy()
    for name in NAMES[: guessers // 2]:  # these have favourite ratings, and the rest have none
        value[who == name] = 1 + rng.choice(7, EACH[kind], p=rng.dirichlet(np.full(7, 2)))
    return replace(ratings, value=value)


def case(kind: str, guessers: int, wide: bool, studies: int = STUDIES) -> dict[str, float]:
    fits = (
        bs.Model().fit(study(kind, guessers, wide, seed), seed=seed, **SHORT)
        for seed in range(studies)
    )
    people = pd.concat(fit.participants() for fit in fits)
    guessed, flagged = people.index.isin(NAMES[:guessers]), people["p_guessing"] > 0.5
    found = {"others flagged": flagged[~guessed].mean()}
    if guessers:
        found["guessers flagged"] = flagged[guessed].mean()
        found["guessers' median lapse rate"] = people["lapse"][guessed].median()
    return {name: round(x, 3) for name, x in found.items()}


def on_and_off(name: str, folder: Path) -> dict[str, dict[str, float]]:
    """The held-out loss of a real study, and the processor's time for fits of one length."""
    _, train, test = real.study(name, folder)
    found = {}
    for guessing in (True, False):
        began = sum(os.times()[:4])
        fit = bs.Model(guessing=guessing).fit(train, seed=1, **SHORT | {"chains": 2})
        own = {"CPU seconds": round(sum(os.times()[:4]) - began, 1), **real.scores(fit, test)}
        if guessing:
            own["flagged"] = int((fit.participants()["p_guessing"] > 0.5).sum())
        found["on" if guessing else "off"] = own
    return found


def run_real(options: Namespace) -> dict:
    return {name: on_and_off(name, options.data) for name in REAL}


def run(options: Namespace) -> dict:
    return {
        f"{kind}, {name}": case(kind, guessers, wide)
        for kind in EACH
        for name, guessers, wide in (("4 guess", GUESSERS, False), ("none guesses", 0, True))
    }

"""How often the default model finds the true number of dimensions."""

from argparse import Namespace

import numpy as np
import pandas as pd

import bayessim as bs

N_STIMULI, N_TRIALS = 30, 1500


def found_dimensions(true: int, seed: int) -> int:
    rng = np.random.default_rng([true, seed])
    coordinates = pd.DataFrame(rng.normal(0, 0.2, (N_STIMULI, true)))
    subject = bs.VirtualSubject(coordinates, bs.Exponential(tau=1, beta=10, gamma=0.001))
    trials = subject.respond(bs.random_displays(subject.stimuli, N_TRIALS, seed=rng), seed=rng)
    fit = bs.Model().fit(trials, seed=seed, chains=1, warmup=150, draws=150, thin=1, check=False)
    return fit.dimensions().count


def run(options: Namespace) -> dict:
    return {
        f"true {true}": " ".join(str(found_dimensions(true, seed)) for seed in range(10))
        for true in (2, 3, 5)
    }

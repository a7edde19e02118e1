"""Tiny studies for the built-in options. As a script it fits them, with any installed bayessim."""

from functools import cache
from itertools import combinations, product

import numpy as np
import pandas as pd

import bayessim as bs

TINY = {"chains": 1, "warmup": 50, "draws": 10, "thin": 1, "max_tree_depth": 4, "check": False}


@cache
def cases():
    rng, names, people = np.random.default_rng(0), list("abcdefghij"), list("pqrstuvw")
    truth = pd.DataFrame(rng.normal(0, 0.2, (10, 2)), names, ["size", "speed"])
    subject = bs.VirtualSubject(truth, bs.Exponential(tau=1, beta=10, gamma=0.001))
    shown = bs.random_displays(names, 80, n_references=3, n_select=1, seed=0)
    trials = subject.respond(shown.assign(participant=people * 10), seed=0)
    pairs = pd.DataFrame(combinations(names, 2), columns=["item1", "item2"])
    sets = pd.DataFrame(product(people[:2], names), columns=["participant", "item"])
    others = {
        "ratings": subject.rate(pairs.assign(participant="p"), seed=0),
        "boards": subject.arrange(sets, seed=0),
        "sorts": subject.sort(sets, seed=0),
        "confusions": bs.read_categorisations(pd.DataFrame(1 + 5 * np.eye(10), names, names)),
    }
    ages = pd.DataFrame({"participant": people, "age": rng.normal(40, 9, len(people))})
    options = {"covariates": ages, "bias": True, "features": truth}
    return {
        "default": (bs.Model(), trials),
        "paper": (bs.Model.paper("student_t", 2), trials),
        **{name: (bs.Model(**{name: x}), trials) for name, x in options.items()},
        **{name: (bs.Model("heavy_tailed"), x) for name, x in others.items()},
        "all at once": (bs.Model(dimensions=2, **options), [trials, *others.values()]),
        "FeatureModel": (bs.FeatureModel(truth), trials),
    }


if __name__ == "__main__":
    for name in ("all at once", "FeatureModel"):
        model, study = cases()[name]
        for engine, sampler in product(("tuned", "stan"), ("nuts", "langevin")):
            fit = model.fit(study, engine=engine, sampler=sampler, seed=0, cores=1, **TINY)
            assert (fit.info["engine"], fit.info["sampler"]) == (engine, sampler)
            assert np.isfinite(fit.similarity()).all()
    print(fit.info["versions"]["cmdstan"], fit.info["versions"]["cmdstanpy"])

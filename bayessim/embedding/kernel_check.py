"""A user's kernel is written twice, in Stan and in NumPy. A fit is right only if they agree."""

import numpy as np

from bayessim.backend.build import Program
from bayessim.backend.run import runner
from bayessim.embedding.assembly import EmbeddingSpecification
from bayessim.embedding.parts.point import Point
from bayessim.embedding.results.predictor import EmbeddingPredictor
from bayessim.errors import InputError
from bayessim.judgments import read_study

# (spread of the coordinates, quantile of each prior): near and far pairs, under varied shapes.
PROBES = ((0.1, 0.3), (0.5, 0.8), (1.5, 0.55))


def check_kernel(model: EmbeddingSpecification, program: Program) -> None:
    """Compare the likelihood of the study's own trials at a few random points."""
    plain = model.varied(held=True, lapse=False, sharpness=False)
    rng, kernel, axes = np.random.default_rng(0), plain.kernel.kernel, plain.space.dimensions
    flat = np.zeros((plain.groups.n_groups, axes))
    with runner(program, plain.data) as stan:
        found = []
        for spread, quantile in PROBES:
            z = rng.normal(0, spread, (len(plain.trials.stimuli), axes))
            theta = kernel.quantiles(dict.fromkeys(kernel.priors, quantile))
            found.append(stan.optimise(plain.init(Point(z, flat, theta)), 1))
    variables = {name: np.stack([each[name] for each in found])[None] for name in found[0]}
    predictor = EmbeddingPredictor(plain.labelled(variables), plain)
    chunks = predictor.log_likelihood_chunks(read_study(plain.trials))
    ours = np.sum([part.sum(axis=0) for _, part in chunks], axis=0)
    stans = variables["log_likelihood"][0]
    if not np.allclose(ours, stans, rtol=1e-6):
        raise InputError(
            f"{type(kernel).__name__}'s `stan_code` and `log_similarity` differ: at three test "
            f"points they give log-likelihoods of {stans.round(2)} and {np.round(ours, 2)}. Make "
            "them one function; theta holds the fields after rho, in order."
        )

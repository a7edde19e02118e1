"""The point estimate: the paper's eq. 9, with or without priors."""

from dataclasses import replace

import numpy as np

from bayessim.backend.run import runner
from bayessim.embedding.assembly import EmbeddingSpecification
from bayessim.embedding.search import starts
from bayessim.errors import SamplingError
from bayessim.fitting.rounds import Search

ITERATIONS = 400
PLAUSIBLE = (0.001, 0.999)
FINITE_TAU = (0.1, 20.0)
FARTHEST = 1e60


def optimum(
    held: EmbeddingSpecification, priors: bool, count: int, search: Search
) -> dict[str, np.ndarray]:
    """Stan's variables, as one chain of one draw: the best of `count` searches, then polished."""
    [best] = starts.searched_points(held, 1, count, search)
    # From a sharp kernel, the climb can stall at the kernel's bound.
    usual = starts.kernel_shape(held.kernel.kernel, 0.5)
    points = [best] if best.theta == usual else [best, replace(best, theta=usual)]
    data = held.data | (_plausible_bounds if priors else _finite_bounds)(held)
    data |= {"use_priors": int(priors), "n_threads": max(1, search.cores // len(points))}
    with runner(search.program, data) as stan:
        inits = [held.init(starts.as_sampled(held, point)) for point in points]
        tops = stan.each(
            lambda x: stan.optimise(x, ITERATIONS, jacobian=priors), inits, search.cores
        )
    found = max(tops, key=lambda top: float(top["lp"]))
    if not np.abs(found["z_raw"]).max() < FARTHEST:
        raise SamplingError(
            "The likelihood of these trials has no maximum: it rises for ever as the points move "
            "apart. Use priors=True, or more trials."
        )
    return {name: values[None, None] for name, values in found.items()}


def _plausible_bounds(held: EmbeddingSpecification) -> dict[str, np.ndarray]:
    """A joint mode shrinks the embedding to please its prior, and bends the kernel without limit
    to make up for it. So the kernel is kept within the bulk of its own priors."""
    kernel = held.kernel.kernel
    lowest, highest = held.kernel.lowest.copy(), held.kernel.highest.copy()
    for i, (name, prior) in enumerate(kernel.priors.items()):
        if not (name == "gamma" and held.space.relative_floor):
            lowest[i], highest[i] = prior.quantile(PLAUSIBLE, kernel.lower_bound(name))
    return {"lowest": lowest, "highest": highest}


def _finite_bounds(held: EmbeddingSpecification) -> dict[str, np.ndarray]:
    """The likelihood of few trials can rise for ever as tau goes to 0 or to infinity, and powers
    of the distances then overflow."""
    kernel = held.kernel.kernel
    lowest, highest = held.kernel.lowest.copy(), held.kernel.highest.copy()
    if prior := kernel.priors.get("tau"):
        i = list(kernel.priors).index("tau")
        low, high = prior.quantile(PLAUSIBLE, kernel.lower_bound("tau"))  # holds the start
        lowest[i] = max(lowest[i], min(low, FINITE_TAU[0]))
        highest[i] = min(highest[i], max(high, FINITE_TAU[1]))
    return {"lowest": lowest, "highest": highest}

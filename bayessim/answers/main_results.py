"""The draws of a fit's main results, under names that hold across fits of one study."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from bayessim.embedding.embedding_model import EmbeddingFit
from bayessim.fitting.fit import Fit
from bayessim.fitting.lapses import GUESSING_SHARE
from bayessim.fitting.true_correlation import MOST_DRAWS, scored_pairs
from bayessim.similarity.lookup import positions

SAME_AXIS = 0.8  # the least correlation of two fits' mean coordinates on what counts as one axis
MOST_PAIRS = 20_000


def parameter_draws(fit: Fit) -> pd.DataFrame:
    """Without the share who guess, which must fall when they are left out."""
    posterior = fit.posterior.drop_vars(GUESSING_SHARE, errors="ignore")
    return pd.DataFrame({name: x.values.ravel() for name, x in posterior.items() if x.ndim == 2})


def effect_draws(fit: Fit, like: Fit) -> pd.DataFrame:
    """The results whose sign is a conclusion. Dimensions have their numbers in `like`, and those
    that `fit` lacks are left out."""
    if not (isinstance(fit, EmbeddingFit) and isinstance(like, EmbeddingFit)):
        return pd.DataFrame()
    axes, found = _same_axes(fit, like), {}
    for group, other in combinations(fit.groups, 2):
        if fit.weighting("group").attention:
            ratios = fit.log_ratio_draws(group, other)
            for (a, first), (b, second) in combinations(axes.items(), 2):
                name = f"attention, {group} - {other}, dimensions {a} - {b}"
                found[name] = (ratios[first] - ratios[second]).to_numpy()
        if fit.weighting("group").sensitivity:
            own, rival = fit.sensitivity().sel(group=[group, other]).transpose("group", ...).values
            found[f"sensitivity, {group} - {other}"] = np.log(own / rival).ravel()
    effects = fit.identified().get("covariate_effect")
    for covariate in [] if effects is None else effects["covariate"].values:
        for a, axis in axes.items():
            draws = effects.sel(covariate=covariate, dimension=axis)  # type: ignore[union-attr]
            found[f"effect of {covariate}, dimension {a}"] = draws.values.ravel()
    return pd.DataFrame(found)


def map_correlation(fit: Fit, other: Fit) -> float:
    """Of the mean log similarities of the pairs that both have. On the plain scale, a few near
    pairs would decide it."""
    shared = sorted(set(fit.trials.stimuli) & set(other.trials.stimuli))
    pairs = np.array(scored_pairs(len(shared)))
    pairs = pairs[:, np.random.default_rng(0).permutation(pairs.shape[1])[:MOST_PAIRS]]
    means = []
    for each in (fit, other):
        first, second = positions(shared, each.stimuli, "stimulus")[pairs]
        few = each.predictor.thinned(MOST_DRAWS)
        means.append(few.group_log_similarity(first, second, None).mean(axis=1))
    return float(np.corrcoef(means)[0, 1])


def _same_axes(fit: EmbeddingFit, like: EmbeddingFit) -> dict[int, int]:
    """For the dimensions that matter in `like`, their numbers in `fit`."""
    theirs, own = (
        x.embedding().mean(("chain", "draw")).to_pandas()[x.dimensions_that_matter]
        for x in (like, fit)
    )
    match = np.abs([own.corrwith(theirs[axis]) for axis in theirs])
    best = zip(*linear_sum_assignment(match, maximize=True), strict=True)
    return {theirs.columns[i]: own.columns[j] for i, j in best if match[i, j] >= SAME_AXIS}

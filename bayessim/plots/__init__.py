"""Figures of a fit. Each but `explore` takes an `ax` and returns it."""

from bayessim.plots.coordinates import embedding
from bayessim.plots.evaluation import calibration, comparison, shepard
from bayessim.plots.explorer.widget import explore
from bayessim.plots.individual_differences import covariate_effects, participant_space
from bayessim.plots.matrix import similarity
from bayessim.plots.meanings import difference_scale, extremes
from bayessim.plots.moves import shifts
from bayessim.plots.parameters import attention, dimensions, kernel, participants
from bayessim.plots.tree import tree

__all__ = [
    "attention",
    "calibration",
    "comparison",
    "covariate_effects",
    "difference_scale",
    "dimensions",
    "embedding",
    "explore",
    "extremes",
    "kernel",
    "participant_space",
    "participants",
    "shepard",
    "shifts",
    "similarity",
    "tree",
]

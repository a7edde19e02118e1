"""Figures of a fit. Each takes an `ax` and returns it."""

from bayessim.plots.coordinates import embedding
from bayessim.plots.evaluation import calibration, comparison
from bayessim.plots.matrix import similarity
from bayessim.plots.meanings import extremes
from bayessim.plots.parameters import attention, dimensions, kernel, participants

__all__ = [
    "attention",
    "calibration",
    "comparison",
    "dimensions",
    "embedding",
    "extremes",
    "kernel",
    "participants",
    "similarity",
]

"""Bayesian psychological embeddings from similarity judgments."""

from importlib.metadata import version

from bayessim.errors import BayessimError, BayessimWarning, ConvergenceWarning, InputError
from bayessim.model.loading import load
from bayessim.model.model import Model
from bayessim.posterior.fit import Fit
from bayessim.similarity.kernels import Exponential, HeavyTailed, Kernel, StudentT
from bayessim.similarity.priors import Beta, Gamma, LogNormal, Normal, Uniform
from bayessim.similarity.simulate import random_displays, similarity_correlation
from bayessim.similarity.subject import VirtualSubject
from bayessim.trials import Trials, read_trials

__version__ = version("bayessim")

__all__ = [
    "BayessimError",
    "BayessimWarning",
    "Beta",
    "ConvergenceWarning",
    "Exponential",
    "Fit",
    "Gamma",
    "HeavyTailed",
    "InputError",
    "Kernel",
    "LogNormal",
    "Model",
    "Normal",
    "StudentT",
    "Trials",
    "Uniform",
    "VirtualSubject",
    "load",
    "random_displays",
    "read_trials",
    "similarity_correlation",
]

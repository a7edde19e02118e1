"""Virtual subjects that stand for a study of which only a few things are known."""

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit

from bayessim.arguments import is_number, whole_number
from bayessim.errors import InputError
from bayessim.similarity.kernels import Exponential
from bayessim.similarity.subject import VirtualSubject
from bayessim.trials import MAX_DIMENSIONS

ACCURACY, LAPSE = 0.75, 0.05
BEST_ATTENTIVE = 0.95  # beyond it, hardly any pair has a similarity that can be told from 0
STIMULI_IN_ALL, MOST_SUBJECTS = 240, 12  # few stimuli can lie in very different ways
TRIPLETS = 50_000


def assumed_subjects(
    n_stimuli: int,
    dimensions: int | None,
    accuracy: float | None,
    lapse: float | None,
    rng: np.random.Generator,
) -> tuple[list[VirtualSubject], str]:
    """Subjects whose stimuli are scattered at random, and the assumptions in words."""
    if dimensions is None:
        raise InputError(
            "Without data, say along how many dimensions you expect the stimuli to differ, as in "
            "dimensions=4. If in doubt, plan for the larger number."
        )
    dimensions = whole_number("dimensions", dimensions, 1, min(MAX_DIMENSIONS, n_stimuli - 1))
    accuracy, lapse = ACCURACY if accuracy is None else accuracy, LAPSE if lapse is None else lapse
    if not is_number(lapse) or not 0 <= lapse <= 0.5:
        raise InputError(f"lapse is {lapse!r}. Give a share of random answers from 0 to 0.5.")
    best = round((1 - lapse) * BEST_ATTENTIVE + lapse / 2, 2)
    if not is_number(accuracy) or not 0.55 <= accuracy <= best:
        raise InputError(
            f"accuracy is {accuracy!r}. Give the share of random triplets in which people choose "
            f"the nearer reference: from 0.55 to {best}, at a lapse rate of {lapse:g}."
        )
    beta = _steepness(dimensions, (accuracy - lapse / 2) / (1 - lapse))
    kernel = Exponential(tau=1, beta=beta, gamma=0)
    shape = (min(-(-STIMULI_IN_ALL // n_stimuli), MOST_SUBJECTS), n_stimuli, dimensions)
    subjects = [
        VirtualSubject(pd.DataFrame(z), kernel, lapse=lapse) for z in rng.normal(size=shape)
    ]
    return subjects, (
        f"It assumes {n_stimuli:,} stimuli, scattered normally with dimensions={dimensions}; that "
        f"people choose the nearer reference in {accuracy:.0%} of random triplets; and that "
        f"{lapse:.0%} of their answers are random."
    )


def _steepness(dimensions: int, attentive_accuracy: float) -> float:
    """The exponential kernel's beta, for standard normal coordinates."""
    query, first, second = np.random.default_rng(0).normal(size=(3, TRIPLETS, dimensions))
    margin = np.abs(np.linalg.norm(query - first, axis=1) - np.linalg.norm(query - second, axis=1))
    return brentq(lambda beta: expit(beta * margin).mean() - attentive_accuracy, 0, 1000)

"""The Fisher information of displays where the truth is known, as a virtual subject's is."""

import numpy as np

from bayessim.chunks import slices
from bayessim.design.pairs import option_pairs
from bayessim.similarity.distance import minkowski
from bayessim.similarity.kernels import Kernel
from bayessim.similarity.selection import log_probability, sample_orders, with_lapse
from bayessim.trials import TrialType

SIMULATED_ANSWERS = 16_000  # over all the displays
CHUNK_ANSWERS = 2000
NUDGE = 1e-5  # of a finite difference


def information_about_embedding(
    z: np.ndarray,
    weight: np.ndarray,
    kernel: Kernel,
    lapse: float,
    shown: np.ndarray,
    kind: TrialType,
    rng: np.random.Generator,
    joint: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """What the displays (display, place) together tell, if all else is known.

    If `joint`, all stimuli form one block, and otherwise each is a block of its own.

    Returns:
        The information about the stimuli, (block, coordinate, coordinate), and that about whoever
        answers: their log weights, log sharpness and log odds of a lapse.
    """
    dimensions, answers = z.shape[1], max(2, SIMULATED_ANSWERS // len(shown))
    blocks, size = (1, z.size) if joint else z.shape
    of_stimuli = np.zeros((blocks, size, size))
    of_person = np.zeros((dimensions + 2, dimensions + 2))
    for part in slices(len(shown), CHUNK_ANSWERS // answers):
        first, second = option_pairs(shown[part], kind)
        gap = z[first] - z[second]
        log_s, slope = _log_similarity_and_slope(gap, weight, kernel)
        fisher = _information_of_displays(log_s, kind, lapse, answers, rng)
        place = shown[part, :, None]
        sign = (first[:, None] == place).astype(float) - (second[:, None] == place)
        by_stimulus = sign[..., None] * slope[:, None]
        of_options = fisher[:, :-1, :-1]
        if not joint:
            np.add.at(of_stimuli, shown[part], by_stimulus.mT @ of_options[:, None] @ by_stimulus)
        else:
            by_all = np.zeros((*log_s.shape, *z.shape))
            by_all[np.arange(len(log_s))[:, None], :, shown[part]] = by_stimulus
            by_all = by_all.reshape(*log_s.shape, size)
            of_stimuli += by_all.reshape(-1, size).T @ (of_options @ by_all).reshape(-1, size)
        by_person = np.zeros((*fisher.shape[:2], dimensions + 2))
        by_person[:, :-1, :-2] = gap * slope / kernel.quantiles()["rho"]
        by_person[:, :-1, -2] = log_s - log_s.max(axis=1, keepdims=True)
        by_person[:, -1, -1] = 1
        of_person += (by_person.mT @ fisher @ by_person).sum(axis=0)
    return of_stimuli, of_person


def _information_of_displays(
    log_s: np.ndarray, kind: TrialType, lapse: float, answers: int, rng: np.random.Generator
) -> np.ndarray:
    """For each display, about its options' log similarities and, last, the log odds of a lapse.

    It is the covariance of the score over simulated answers. Unlike the designer's quick formula,
    that is unbiased for every trial type, and with lapses.
    """
    options = kind.n_references
    repeated = np.repeat(log_s, answers, axis=0)
    order = sample_orders(repeated, lapse, rng)[:, :options]
    nudges = NUDGE * np.eye(options + 1, options, -1)[:, None]
    ordered = np.take_along_axis(repeated, order, axis=1) + nudges
    log_p = with_lapse(log_probability(ordered, kind), lapse, kind)
    score = np.empty((len(repeated), options + 1))
    score[:, -1] = lapse / kind.n_outcomes * np.exp(-log_p[0]) - lapse
    np.put_along_axis(score, order, (log_p[1:] - log_p[0]).T / NUDGE, axis=1)
    by_display = score.reshape(len(log_s), answers, -1)
    return by_display.mT @ by_display / answers


def _log_similarity_and_slope(
    gap: np.ndarray, weight: np.ndarray, kernel: Kernel
) -> tuple[np.ndarray, np.ndarray]:
    """The slope is the gradient in the differences of coordinates."""
    values = kernel.quantiles()
    power = values["rho"] - 1
    distance = minkowski(gap, weight, values["rho"]).clip(min=1e-12)
    log_s = kernel.at(distance, values)
    fall = (kernel.at(distance * (1 + NUDGE), values) - log_s) / (NUDGE * distance)
    direction = weight * np.sign(gap) * np.abs(gap / distance[..., None]) ** power
    return log_s, fall[..., None] * direction

"""Priors for a rater's traits while a chain takes them for a guesser by the blind route.

There they affect only efficiency. Each lies where the traits would if the person had attended, so
that a chain can pass back (Carlin and Chib, 1995).
"""

from typing import Any

import numpy as np
from scipy.special import logit

type Priors = dict[str, tuple[Any, Any]]

ALWAYS = 0.95  # of a person's ratings
USUAL_GAIN = (0.6, 0.4)
GAIN_ERROR = 8.0  # how far from 0 one rating leaves the gain, for each unit of their noise
HIGH_LAPSE, LAPSE_SPREAD = -1.5, 2.5
WIDENING = 1.6  # of the posterior of their use of the scale as a guesser
WIDEST_STEPS = 0.4  # beyond this, the population's prior of the steps' widths is nearer


def one_level(counts: np.ndarray, step_share: np.ndarray) -> Priors | None:
    """For somebody who nearly always gives the same rating."""
    level, top = counts.argmax(), len(counts) - 1
    if counts[level] < ALWAYS * counts.sum():
        return None
    if level in (0, top):
        return {"offset": (1.5 if level else -1.5, 0.5)}
    own = np.diff(step_share)[:, level - 1] > 0
    return {"offset": (-0.4, 0.4), "width": (3.5 * own, 0.8)}


def near_use(
    counts: np.ndarray, use: dict[str, np.ndarray], weights: np.ndarray, usual_offset: float
) -> Priors:
    """From weighted points of their use of the scale. Somebody on the other side of the middle than
    `usual_offset` may have swapped the ends, which negates the offset."""
    logs = np.log(use["width"])
    level = logs.mean(axis=1, keepdims=True)  # which changes no threshold
    own = {"offset": use["offset"], "noise": np.log(use["noise"]), "width": logs - level}
    found: Priors = {}
    for name, x in own.items():
        mean = weights @ x
        found[name] = mean, WIDENING * np.sqrt(weights @ (x - mean) ** 2)
    if found["offset"][0] * usual_offset < 0:
        found["offset"] = 0, np.hypot(*found["offset"])
    if np.median(found["width"][1]) > WIDEST_STEPS:
        del found["width"]
    return _hardly_any_skill(counts, float(weights @ use["noise"])) | found


def _hardly_any_skill(counts: np.ndarray, noise: float) -> Priors:
    """Many ratings that pass for a guesser's leave little gain. Lapses would fill every level."""
    (gain, spread), error = USUAL_GAIN, GAIN_ERROR * noise / np.sqrt(counts.sum())
    doubt = error**2 / (error**2 + spread**2)
    most_lapses = len(counts) * (counts.min() + 1) / counts.sum()
    lapse = min(HIGH_LAPSE, logit(min(1, 2 * most_lapses)) - LAPSE_SPREAD)
    return {"gain": (doubt * gain, np.sqrt(doubt) * spread), "lapse": (lapse, LAPSE_SPREAD)}

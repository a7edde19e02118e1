"""Signs that high values mean the opposite of what the user said."""

import numpy as np
import pandas as pd

from bayessim.errors import warn

_MOST_STIMULI = 400  # the work grows with the cube
_CLEAR = 4.0  # standard errors


def _advice(direction: str) -> str:
    other = "similarity" if direction == "dissimilarity" else "dissimilarity"
    return (
        f"The values were read as {direction}. If they are {other}, the fit would be wrong "
        f"throughout: name the column {other}, or give direction={other!r} (--direction)."
    )


def check_self_pairs(same: np.ndarray, others: np.ndarray, direction: str, source: str) -> bool:
    """Nothing is more like a stimulus than itself. Returns whether these values contradict that."""
    if not len(same) or not len(others):
        return False
    sign = 1 if direction == "similarity" else -1
    contradicts = bool(sign * (same.mean() - others.mean()) < 0)
    if contradicts:
        warn(
            f"{source}: pairs of a stimulus with itself have a mean {direction} of "
            f"{same.mean():.3g}, and other pairs {others.mean():.3g}, so stimuli seem least like "
            f"themselves. {_advice(direction)}"
        )
    return contradicts


def check_triangles(shown: np.ndarray, likeness: np.ndarray, direction: str, source: str) -> None:
    if transitivity(shown, likeness) < -_CLEAR:
        warn(
            f"{source}: two stimuli that are both like a third tend to be unlike each other, as "
            f"happens when a scale is read the wrong way round. {_advice(direction)}"
        )


def transitivity(shown: np.ndarray, likeness: np.ndarray) -> float:
    """A z score of how far two stimuli that are both like a third are like each other.

    It sums the product of the three centred similarities over all triangles. Reversing the scale
    changes its sign, and in a space of few dimensions it is positive.
    """
    counts = np.bincount(shown.ravel())
    place = np.argsort(np.argsort(-counts, kind="stable"))[shown]
    size = min(len(counts), _MOST_STIMULI)
    kept = (place < size).all(axis=1) & (place[:, 0] != place[:, 1])
    if not kept.any():
        return 0.0
    total, count = np.zeros((2, size, size))
    for first, second in (place[kept].T, place[kept].T[::-1]):
        np.add.at(total, (first, second), likeness[kept])
        np.add.at(count, (first, second), 1)
    rated = count > 0
    centred = total / count.clip(min=1)
    for _ in range(10):  # a stimulus that is unlike all others says nothing of the direction
        own = centred.sum(axis=1) / rated.sum(axis=1).clip(min=1) / 2
        centred -= rated * (own[:, None] + own)
    squares = centred**2
    variance = (squares @ squares * squares).sum() / 6
    return float((centred @ centred * centred).sum() / 6 / np.sqrt(variance)) if variance else 0.0


def against_the_rest(shown: np.ndarray, values: np.ndarray, participant: np.ndarray) -> np.ndarray:
    """The participants whose values clearly fall where the others' mean for the same pair rises."""
    ordered = np.sort(shown, axis=1).astype(np.int64)
    table = pd.DataFrame({"pair": ordered @ [1 << 32, 1], "who": participant, "own": values})
    table["own"] -= table.groupby("who")["own"].transform("mean")
    everyone, alone = table.groupby("pair")["own"], table.groupby(["pair", "who"])["own"]
    others = everyone.transform("size") - alone.transform("size")
    table["rest"] = (everyone.transform("sum") - alone.transform("sum")) / others.where(others > 0)
    table = table[table["who"] >= 0].dropna()
    columns = table[["own", "rest"]]
    own, rest = (columns - columns.groupby(table["who"]).transform("mean")).to_numpy().T
    who = table["who"].to_numpy()
    spread = np.sqrt(np.bincount(who, own**2) * np.bincount(who, rest**2))
    correlation = np.bincount(who, own * rest) / np.where(spread > 0, spread, np.inf)
    return np.flatnonzero(correlation * np.sqrt(np.bincount(who)) < -_CLEAR)

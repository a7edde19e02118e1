"""How many sparse dimensions predict pairs that they were not fitted to."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial.distance import squareform

from bayessim.structure.factorisation import Factorisation

FOLDS = 10
HELD_OUT_PAIRS = 400  # further folds are left out once this many pairs have been scored
# The shares of variance that must be gained: by a dimension, over the number of stimuli; and by
# the baselines, beyond that. Distances are smooth, so even a false dimension gains a little.
DIMENSION_COST, BASELINE_COST = 0.7, 0.01
CLEARLY_WORSE = 0.015
COMPARISONS = 50_000


@dataclass(frozen=True)
class Choice:
    count: int
    baselines: bool
    search: pd.DataFrame


def falling(most: int, least: int) -> list[int]:
    """Every number up to 16, and steps of an eighth above."""
    counts = [most]
    while counts[-1] > least:
        counts.append(max(least, counts[-1] - max(1, counts[-1] // 8)))
    return counts


def choose(
    distances: np.ndarray,
    most: int,
    count: int | None,
    log_similarity: Callable[[np.ndarray], np.ndarray],
    rng: np.random.Generator,
) -> Choice:
    """The best number up to `most`, unless a `count` is given; and whether baselines are needed."""
    size, rows = len(distances), defaultdict(list)
    fold = squareform((rng.permutation(size * (size - 1) // 2) % FOLDS + 1).astype(np.int8))
    folds = min(FOLDS, -(-HELD_OUT_PAIRS * FOLDS * 2 // size**2))
    for number in range(1, folds + 1):
        held_out = fold == number
        one, other = _comparisons(held_out, rng)
        gap = log_similarity(distances.flat[one]) - log_similarity(distances.flat[other])
        preference = np.tanh(gap / 2)  # how much more often people choose the one than the other
        for baselines in (False, True):
            model = Factorisation(distances, (fold > 0) & ~held_out, most, baselines, rng)
            best = np.inf
            for k in model.pruned(falling(most, count or 1)):
                if count and k > count:
                    continue
                error, predicted = model.error(held_out), model.predicted()
                cost = error + model.penalty + (k + baselines) * DIMENSION_COST / size
                kept = np.sign(predicted.flat[one] - predicted.flat[other]) @ preference
                scores = 1 - error, cost + baselines * BASELINE_COST, kept, abs(preference).sum()
                rows[baselines, k].append(scores)
                best = min(best, cost)
                if folds == 1 and cost > best + CLEARLY_WORSE:
                    break
    table = pd.DataFrame(
        [(*key, *np.mean(scores, axis=0)) for key, scores in sorted(rows.items())],
        columns=["baselines", "dimensions", "explained", "cost", "accuracy_kept", "possible"],
    ).set_index(["baselines", "dimensions"])
    table["accuracy_kept"] /= table.pop("possible")
    baselines, count = table["cost"].idxmin()
    return Choice(int(count), bool(baselines), table)


def _comparisons(pairs: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Random pairs of these pairs that share a stimulus, as flat positions in the square."""
    flat, counts = np.flatnonzero(pairs), pairs.sum(axis=1)
    one = rng.choice(flat, COMPARISONS)
    row = one // len(pairs)
    return one, flat[counts.cumsum()[row] - 1 - rng.integers(counts[row])]

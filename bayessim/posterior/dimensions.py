"""How many dimensions matter."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayessim.posterior.checks import interval_ends
from bayessim.posterior.fit import summarise

LEAST_SHARE = 0.01  # of the embedding's variance, for a principal axis to count


@dataclass(frozen=True, eq=False)
class Dimensions:
    """The number of principal axes that hold at least 1% of the embedding's variance.

    Attributes:
        count: The most probable number.
        interval: The ends of its central interval.
        probabilities: The posterior probability of each number.
        scales: For each principal axis, the standard deviation of the stimuli along it (mean, sd,
            low, high), its mean `share` of the variance, and the probability that it `matters`.
    """

    count: int
    interval: tuple[int, int]
    probabilities: pd.Series
    scales: pd.DataFrame

    def __repr__(self) -> str:
        likely = self.probabilities[self.probabilities >= 0.01]
        return (
            f"Dimensions that matter: {self.count} of {len(self.scales)} (probability of "
            f"{', '.join(f'{count}: {p:.2f}' for count, p in likely.items())})"
        )


def count_dimensions(spreads: np.ndarray, probability: float) -> Dimensions:
    """`spreads` is (draw, principal axis)."""
    share = spreads**2 / (spreads**2).sum(axis=1, keepdims=True)
    counts = pd.Series((share >= LEAST_SHARE).sum(axis=1), name="dimensions")
    axes = pd.RangeIndex(1, spreads.shape[1] + 1, name="dimension")
    scales = summarise(pd.DataFrame(spreads, columns=axes), probability)
    scales = scales.assign(share=share.mean(axis=0), matters=(share >= LEAST_SHARE).mean(axis=0))
    low, high = np.quantile(counts, interval_ends(probability), method="inverted_cdf")
    probabilities = counts.value_counts(normalize=True).sort_index().rename("probability")
    return Dimensions(int(probabilities.idxmax()), (int(low), int(high)), probabilities, scales)

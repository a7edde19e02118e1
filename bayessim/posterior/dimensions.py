"""How many dimensions matter.

In any one draw, spare dimensions hold noise that is new in the next. So the count rests on the
principal axes of the draws' mean Gram matrix, in which that noise is spread thinly and evenly.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import eigh

from bayessim.posterior.checks import interval_ends
from bayessim.posterior.fit import summarise

LEAST_SHARE = 0.01  # of the embedding's variance, for an axis to count
ESTABLISHED = 0.9
GRAM_DRAWS = 500


@dataclass(frozen=True, eq=False)
class Dimensions:
    """How many leading principal axes each hold 1% of the variance, beyond mere uncertainty.

    Attributes:
        count: The number that the data establish: so many or more have a probability of 90%. The
            most probable number would count what a small study merely cannot rule out.
        interval: The ends of the number's central interval.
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
        count = f"{self.count} of {len(self.scales)}"
        if self.interval[1] > self.count:
            count = f"at least {count}, and possibly up to {self.interval[1]}"
        return (
            f"Dimensions that matter: {count} (probability of "
            f"{', '.join(f'{n}: {p:.2f}' for n, p in likely.items())})"
        )


def axis_variances(z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(draw, axis) twice: the stimuli's variance along each principal axis, and its share of the
    total once the uncertainty that every direction has is taken off. `z` is centred."""
    _, count, dimensions = z.shape
    axes = min(dimensions, count - 1)
    some = z[:: -(-len(z) // GRAM_DRAWS)]
    stacked = some.swapaxes(0, 1).reshape(count, -1)
    gram = stacked @ stacked.T / (len(some) * count)
    values, patterns = eigh(gram, subset_by_index=(count - axes, count - 1))
    variance = np.square(patterns[:, ::-1].T @ z).sum(axis=2) / count
    if beyond := count - 1 - axes:
        floor = (np.trace(gram) - values.sum()) / beyond
    else:  # no direction is left over, so take the narrowest, as far as it is uncertain
        floor = min(values[0], 2 * variance[:, -1].std())
    total = np.einsum("snd,snd->s", z, z)[:, None] / count
    return variance, (variance - floor).clip(min=0) / total


def count_dimensions(variance: np.ndarray, share: np.ndarray, probability: float) -> Dimensions:
    # Noise lifts a late axis over the limit now and then, so the count stops at the first miss.
    matters = np.logical_and.accumulate(share >= LEAST_SHARE, axis=1)
    counts = pd.Series(matters.sum(axis=1), name="dimensions")
    axes = pd.RangeIndex(1, share.shape[1] + 1, name="dimension")
    scales = summarise(pd.DataFrame(np.sqrt(variance), columns=axes), probability)
    scales = scales.assign(share=share.mean(axis=0), matters=matters.mean(axis=0))
    low, high = np.quantile(counts, interval_ends(probability), method="inverted_cdf")
    probabilities = counts.value_counts(normalize=True).sort_index().rename("probability")
    count = int((matters.mean(axis=0) >= ESTABLISHED).sum())
    return Dimensions(count, (int(low), int(high)), probabilities, scales)

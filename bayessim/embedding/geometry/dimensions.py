"""How many dimensions matter.

In any one draw, spare dimensions hold noise that is new in the next. So the count rests on the
principal axes of the draws' mean Gram matrix, in which that noise is spread thinly and evenly.
Those axes only give the count. Whatever is said of "dimension 1" is of the embedding's own axis.

Here `z` is centred, (draw, stimulus, dimension), and `stretch` holds factors on it, (draw,
dimension). They are kept apart because their product would be as large as `z`.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import eigh

from bayessim.posterior.intervals import interval_ends, summarise

LEAST_SHARE = 0.01  # of the embedding's variance, for an axis to count
RELIED_ON = 0.05  # of one person's variance, for an axis to count although it is narrow for most
ESTABLISHED = 0.9
GRAM_DRAWS = 500


@dataclass(frozen=True, eq=False)
class Dimensions:
    """How many leading principal axes each hold 1% of the variance, beyond mere uncertainty.

    A narrower axis counts too, if it holds 5% of the variance as some participant sees it.

    Attributes:
        count: The number that the data establish: so many or more have a probability of 90%. The
            most probable number would count what a small study merely cannot rule out.
        interval: The ends of the number's central interval.
        probabilities: The posterior probability of each number.
        scales: For each dimension of `embedding()`, the standard deviation of the stimuli along it
            (mean, sd, low, high), its `share` of the variance of their mean positions, and the
            probability that it `matters`: for the nth widest, that there are at least n. That rank
            and the count are under the participants' mean weights.
        orientation: Which dimensions the data fix and which can rotate, in words.
    """

    count: int
    interval: tuple[int, int]
    probabilities: pd.Series
    scales: pd.DataFrame
    orientation: str = ""

    @property
    def in_words(self) -> str:
        """The count, and how many more the data leave open."""
        if self.interval[1] > self.count:
            return f"at least {self.count}, and possibly up to {self.interval[1]}"
        return str(self.count)

    def __repr__(self) -> str:
        likely = self.probabilities[self.probabilities >= 0.01]
        chances = [
            f"{'over 99%' if p > 0.99 else format(p, '.0%')} for exactly {n}"
            for n, p in likely.items()
        ]
        return (
            f"Dimensions that matter: {self.in_words} (the model allowed {len(self.scales)}).\n"
            f"Posterior probability: {', '.join(chances)}\n{self.orientation}"
        ).rstrip()


def axis_spreads(z: np.ndarray) -> np.ndarray:
    """(draw, dimension): the stimuli's standard deviation along each axis, as far as it follows
    their mean positions. Its mean is the standard deviation of those positions."""
    mean = z.mean(axis=0)
    mean -= mean.mean(axis=0)
    pattern = mean / np.linalg.norm(mean, axis=0).clip(min=np.finfo(float).tiny)
    return np.einsum("snd,nd->sd", z, pattern) / np.sqrt(z.shape[1])


def variance_shares(spreads: np.ndarray) -> pd.Series:
    variance = np.square(spreads.mean(axis=0))
    axes = pd.RangeIndex(1, len(variance) + 1, name="dimension")
    return pd.Series(variance / (variance.sum() or 1), axes, name="share")


def dimension_counts(z: np.ndarray, stretch: np.ndarray) -> np.ndarray:
    """For each draw, how many principal axes hold their share of the variance, once the
    uncertainty that every direction has is taken off."""
    _, count, dimensions = z.shape
    axes = min(dimensions, count - 1)
    some = slice(None, None, -(-len(z) // GRAM_DRAWS))
    stacked = np.multiply(z[some].swapaxes(0, 1), stretch[some], order="C").reshape(count, -1)
    gram = stacked @ stacked.T / (len(z[some]) * count)
    values, patterns = eigh(gram, subset_by_index=(count - axes, count - 1))
    variance = np.square(patterns[:, ::-1].T @ z * stretch[:, None]).sum(axis=2) / count
    if beyond := count - 1 - axes:
        floor = (np.trace(gram) - values.sum()) / beyond
    else:  # no direction is left over, so take the narrowest, as far as it is uncertain
        floor = min(values[0], 2 * variance[:, -1].std())
    total = (np.einsum("snd,snd->sd", z, z) * stretch**2).sum(axis=1, keepdims=True) / count
    # Noise lifts a late axis over the limit now and then, so the count stops at the first miss.
    return np.logical_and.accumulate((variance - floor) / total >= LEAST_SHARE, axis=1).sum(axis=1)


def reliance(spreads: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """For each axis, the highest probability that any one person relies on it.

    `factors` are on the axes' variances, as (draw, person, dimension).
    """
    variance = spreads.clip(min=0)[:, None] ** 2 * factors
    return (variance > RELIED_ON * variance.sum(axis=2, keepdims=True)).mean(axis=0).max(axis=0)


def mattering(
    counts: np.ndarray, spreads: np.ndarray, relied_on: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each draw's count with the axes that somebody relies on, and each axis's probability."""
    place = variance_shares(spreads).rank(method="first", ascending=False).to_numpy()
    counted = counts[:, None] >= place
    added = (relied_on >= ESTABLISHED) & (counted.mean(axis=0) < ESTABLISHED)
    return (counted | added).sum(axis=1), np.where(added, relied_on, counted.mean(axis=0))


def describe_dimensions(
    counts: np.ndarray, matters: np.ndarray, spreads: np.ndarray, probability: float
) -> Dimensions:
    shares = variance_shares(spreads)
    scales = summarise(pd.DataFrame(spreads, columns=shares.index), probability).clip(lower=0)
    low, high = np.quantile(counts, interval_ends(probability), method="inverted_cdf")
    probabilities = pd.Series(counts, name="dimensions").value_counts(normalize=True).sort_index()
    return Dimensions(
        int((matters >= ESTABLISHED).sum()),
        (int(low), int(high)),
        probabilities.rename("probability"),
        scales.assign(share=shares, matters=matters),
    )

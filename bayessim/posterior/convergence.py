"""R-hat and effective sample sizes (Vehtari et al., 2021) for arrays of (chain, draw, quantity).

They equal ArviZ's. That takes one quantity at a time, which for the thousands that a verdict
tests would cost a quarter of a fit's time.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy import fft
from scipy.special import ndtri

from bayessim.chunks import slices
from bayessim.threads import in_threads

CACHED_VALUES = 100_000


def r_hat_and_ess(draws: np.ndarray) -> np.ndarray:
    """Rank-normalised split R-hat, bulk ESS and tail ESS, on the first axis. They share one sort.

    For R-hat, a single chain is compared with itself, in quarters.
    """
    found = _in_chunks(_all_three, draws, 3)
    if len(draws) == 1:
        half = draws.shape[1] // 2
        found[0] = r_hat_and_ess(np.stack([draws[0, :half], draws[0, half : 2 * half]]))[0]
    return found


def bulk_ess(draws: np.ndarray) -> np.ndarray:
    return _in_chunks(lambda x: _ess(_normal_scores(_halves(x))[0]), draws, 1)[0]


def energy_fraction(energy: np.ndarray, jumps: np.ndarray) -> np.ndarray:
    """Each chain's E-BFMI. `jumps` are squared changes of energy from an iteration to the next."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return jumps.mean(axis=1) / energy.var(axis=1, ddof=1)


def _in_chunks(
    statistics: Callable[[np.ndarray], np.ndarray], draws: np.ndarray, count: int
) -> np.ndarray:
    """`statistics` takes (quantity, chain, draw). Too few draws, or a NaN among them, give NaN."""
    flat = draws.reshape(*draws.shape[:2], -1)
    found = np.full((count, flat.shape[2]), np.nan)

    def fill(part: slice) -> None:
        x = np.ascontiguousarray(flat[..., part].transpose(2, 0, 1))
        with np.errstate(divide="ignore", invalid="ignore"):
            found[:, part] = np.where(np.isnan(x).any(axis=(1, 2)), np.nan, statistics(x))

    if flat.shape[1] >= 4:
        in_threads(fill, slices(flat.shape[2], CACHED_VALUES // flat[..., :1].size))
    return found.reshape(count, *draws.shape[2:])


def _all_three(x: np.ndarray) -> np.ndarray:
    halves = _halves(x)
    scores, order, rising = _normal_scores(halves)
    middle = rising.shape[1] // 2
    folded = np.abs(rising - rising[:, middle - 1 : middle + 1].mean(axis=1, keepdims=True))
    outwards = _flat_places(folded.argsort(axis=1, kind="stable"))  # which merges its two runs
    tails = _scattered(folded.take(outwards), order.take(outwards)).reshape(halves.shape)
    ends = np.quantile(np.sort(x.reshape(len(x), -1)), (0.05, 0.95), axis=1)[..., None, None]
    tail_ess = np.minimum(*(_ess((halves <= end).astype(float)) for end in ends))
    return np.array([np.fmax(_r_hat(scores), _r_hat(tails)), _ess(scores), tail_ess])


def _halves(x: np.ndarray) -> np.ndarray:
    half = x.shape[2] // 2
    return np.concatenate([x[..., :half], x[..., -half:]], axis=1)


def _normal_scores(x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Also each quantity's places in the flattened `x` by rising value, and those values."""
    order = _flat_places(x.reshape(len(x), -1).argsort(axis=1))
    rising = x.take(order)
    return _scattered(rising, order).reshape(x.shape), order, rising


def _flat_places(order: np.ndarray) -> np.ndarray:
    return order + order.shape[1] * np.arange(len(order))[:, None]


def _scattered(rising: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The scores of sorted rows, each put in its place. Ties get the score of their mean rank."""
    size, found = rising.shape[1], np.empty(rising.size)
    by_half_rank = _scores_by_half_rank(size)
    found[places] = by_half_rank[::2]
    row, column = np.nonzero(rising[:, 1:] == rising[:, :-1])
    opens = np.diff(row * size + column, prepend=-2) > 1
    run = opens.cumsum() - 1
    tied = by_half_rank[2 * column[opens] + np.bincount(run)][run]
    found[places[row, column]] = found[places[row, column + 1]] = tied
    return found


@lru_cache(4)
def _scores_by_half_rank(size: int) -> np.ndarray:
    return ndtri((np.arange(2 * size) / 2 + 5 / 8) / (size + 1 / 4))


def _r_hat(x: np.ndarray) -> np.ndarray:
    between, within = x.mean(axis=2).var(axis=1, ddof=1), x.var(axis=2, ddof=1).mean(axis=1)
    return np.sqrt(between / within + 1 - 1 / x.shape[2])


def _ess(x: np.ndarray) -> np.ndarray:
    """By Geyer's initial monotone sequence of the sums of two autocorrelations."""
    n, means = x.shape[2], x.mean(axis=2, keepdims=True)
    padded = fft.next_fast_len(2 * n, real=True)
    parts = fft.rfft(x - means, padded).view(float)  # real and imaginary in turn
    squares = np.einsum("qcf,qcf->qf", parts, parts)
    power = (squares[:, ::2] + squares[:, 1::2]) / x.shape[1]
    covariance = fft.irfft(power, padded)[:, :n] / n
    variance = covariance[:, :1] + means.var(axis=1, ddof=1)
    correlation = 1 - (covariance[:, :1] * n / (n - 1) - covariance) / variance
    correlation[:, 0] = 1
    sums = correlation[:, : 2 * max(1, (n - 1) // 2)].reshape(len(x), -1, 2).sum(axis=2)
    kept = np.logical_and.accumulate(sums[:, :-1] > 0, axis=1)
    total = np.minimum.accumulate(sums[:, :-1], axis=1).sum(axis=1, where=kept)
    each, end = np.arange(len(x)), kept.sum(axis=1)
    last = correlation[each, 2 * end]
    time = 2 * total - 1 + np.where(sums[each, end] >= 0, last, last.clip(min=0))
    size = x[0].size
    return np.where(np.ptp(x, axis=(1, 2)) > 0, size / np.maximum(time, 1 / np.log10(size)), size)

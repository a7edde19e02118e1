"""R-hat and effective sample sizes (Vehtari et al., 2021) for arrays of (chain, draw, quantity).

They equal ArviZ's. That takes one quantity at a time, which for the thousands that a verdict
tests would cost a quarter of a fit's time.
"""

from collections.abc import Callable

import numpy as np
from scipy import fft
from scipy.special import ndtri

from bayessim.chunks import slices

CACHED_VALUES = 50_000


def r_hat(draws: np.ndarray) -> np.ndarray:
    """Rank-normalised split R-hat. A single chain is compared with itself, in quarters."""

    def of_bulk_and_tails(x: np.ndarray) -> np.ndarray:
        x = _halves(x)
        folded = np.abs(x - np.median(x, axis=(1, 2), keepdims=True))
        return np.fmax(_r_hat(_normal_scores(x)), _r_hat(_normal_scores(folded)))

    if len(draws) == 1:
        half = draws.shape[1] // 2
        draws = np.stack([draws[0, :half], draws[0, half : 2 * half]])
    return _in_chunks(of_bulk_and_tails, draws)


def bulk_ess(draws: np.ndarray) -> np.ndarray:
    return _in_chunks(lambda x: _ess(_normal_scores(_halves(x))), draws)


def tail_ess(draws: np.ndarray) -> np.ndarray:
    def of_both_tails(x: np.ndarray) -> np.ndarray:
        ends = np.quantile(x, (0.05, 0.95), axis=(1, 2), keepdims=True)
        return np.minimum(*(_ess(_halves(1.0 * (x <= end))) for end in ends))

    return _in_chunks(of_both_tails, draws)


def energy_fraction(energy: np.ndarray, jumps: np.ndarray) -> np.ndarray:
    """Each chain's E-BFMI. `jumps` are squared changes of energy from an iteration to the next."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return jumps.mean(axis=1) / energy.var(axis=1, ddof=1)


def _in_chunks(statistic: Callable[[np.ndarray], np.ndarray], draws: np.ndarray) -> np.ndarray:
    """`statistic` takes (quantity, chain, draw). Too few draws, or a NaN among them, give NaN."""
    flat = draws.reshape(*draws.shape[:2], -1)
    found = np.full(flat.shape[2], np.nan)
    if flat.shape[1] >= 4:
        for part in slices(len(found), CACHED_VALUES // flat[..., :1].size):
            x = np.ascontiguousarray(flat[..., part].transpose(2, 0, 1))
            with np.errstate(divide="ignore", invalid="ignore"):
                found[part] = np.where(np.isnan(x).any(axis=(1, 2)), np.nan, statistic(x))
    return found.reshape(draws.shape[2:])


def _halves(x: np.ndarray) -> np.ndarray:
    half = x.shape[2] // 2
    return np.concatenate([x[..., :half], x[..., -half:]], axis=1)


def _normal_scores(x: np.ndarray) -> np.ndarray:
    """Ties get the score of their mean rank."""
    flat, size = x.reshape(len(x), -1), x[0].size
    order = flat.argsort(axis=1)
    rising = np.take_along_axis(flat, order, axis=1)
    starts = np.flatnonzero(np.c_[np.ones(len(x), bool), rising[:, 1:] != rising[:, :-1]])
    lengths = np.diff(starts, append=flat.size)
    by_half_rank = ndtri((np.arange(2 * size) / 2 + 5 / 8) / (size + 1 / 4))
    scores = by_half_rank[2 * (starts % size) + lengths - 1].repeat(lengths)
    found = np.empty(flat.shape)
    np.put_along_axis(found, order, scores.reshape(flat.shape), axis=1)
    return found.reshape(x.shape)


def _r_hat(x: np.ndarray) -> np.ndarray:
    between, within = x.mean(axis=2).var(axis=1, ddof=1), x.var(axis=2, ddof=1).mean(axis=1)
    return np.sqrt(between / within + 1 - 1 / x.shape[2])


def _ess(x: np.ndarray) -> np.ndarray:
    """By Geyer's initial monotone sequence of the sums of two autocorrelations."""
    n, means = x.shape[2], x.mean(axis=2, keepdims=True)
    padded = fft.next_fast_len(2 * n, real=True)
    power = np.square(np.abs(fft.rfft(x - means, padded))).mean(axis=1)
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

"""A trial's Fisher information about the log similarities of its options.

It is exact for one selection and for two ranked ones. Other trial types take that of their first
selections, scaled to be right where the options are equally similar, as designed ones nearly are.
"""

from functools import cache

import numpy as np

from bayessim.trials import TrialType

LEAST_LOG_RATIO = -15.0  # an option this far behind is never chosen; keeps single precision safe


def weights_of(log_s: np.ndarray, axis: int) -> np.ndarray:
    """Similarities relative to the largest along `axis`."""
    relative = log_s - log_s.max(axis=axis, keepdims=True)
    return np.exp(relative.clip(min=LEAST_LOG_RATIO), dtype=np.float32)


def fisher_information(s: np.ndarray, kind: TrialType) -> np.ndarray:
    """(display, option, option), the mean over the draws of similarities (display, option, draw).

    Each selection adds diag(p) - p p', with p the shares of the options still on offer. Rows sum
    to 0, so only the terms off the diagonal are needed.
    """
    options = s.shape[1]
    others = 1 - np.eye(options, dtype=s.dtype)
    p = s / s.sum(axis=1, keepdims=True)
    if kind.ranked and kind.n_select > 1:
        # After option a, the product p[b] p[c] grows by 1 / rest[a]**2, unless a is b or c.
        growth = p / np.square(others @ p)
        third = _third_options(options) @ growth
        first, second = np.triu_indices(options, 1)
        products = np.zeros((len(s), options, options), dtype=s.dtype)
        third += 1
        third *= p[:, first]
        products[:, first, second] = np.einsum("nod,nod->no", third, p[:, second])
        products += products.swapaxes(1, 2)
    else:
        products = p @ p.swapaxes(1, 2) * others
    products *= -_scale(kind) / s.shape[2]
    return products - products.sum(axis=2)[..., None] * (1 - others)


def gains_with_each(
    kept: np.ndarray, added: np.ndarray, among: np.ndarray, towards: np.ndarray, kind: TrialType
) -> np.ndarray:
    """(display, candidate): the gain of a display whose last option is each candidate in turn.

    The gain is the product of `fisher_information` with the criterion's gradient W. It is a sum
    over pairs of options of their *contrast*, W[b, b] + W[c, c] - 2 W[b, c], times p[b] p[c].
    So the pairs of the kept options are summed once for all candidates.

    Args:
        kept, added: Similarities, as (display, draw, option) and (display, draw, candidate).
        among, towards: Contrasts, as (display, option, option) and (display, option, candidate).
    """
    count, draws, options = kept.shape
    total = kept.sum(axis=2, keepdims=True) + added
    own = np.vecdot(kept @ among, kept)[..., None] / 2
    gain = own + added * (kept @ towards)
    if kind.ranked and kind.n_select > 1:
        # The options left after each kept one is taken. Subtracting from a total would cancel.
        left = (kept[:, :, None] * (1 - np.eye(options, dtype=kept.dtype))).reshape(
            count, -1, options
        )
        by_first = (count, draws, options, -1)
        rest = (left @ np.ones(options, kept.dtype)).reshape(by_first) + added[:, :, None]
        growth = np.reciprocal(np.square(rest, out=rest), out=rest)
        pairs_left = np.vecdot(left @ among, left).reshape(kept.shape) / 2
        second = ((kept * pairs_left)[:, :, None] @ growth)[:, :, 0]
        growth *= (left @ towards).reshape(by_first)
        second += added * (kept[:, :, None] @ growth)[:, :, 0]
        second += added * (own / np.square(kept.sum(axis=2, keepdims=True)))
        gain += total * second
    return (gain / np.square(total)).sum(axis=1) * (_scale(kind) / draws)


@cache
def _third_options(options: int) -> np.ndarray:
    """For each pair of options, which options are neither of them."""
    first, second = np.triu_indices(options, 1)
    every = np.arange(options)
    return ((every != first[:, None]) & (every != second[:, None])).astype(np.float32)


@cache
def _scale(kind: TrialType) -> float:
    """The ratio of the type's trace to that of the selections worked out, at equal similarities."""
    shown, selected = kind.n_references, kind.n_select
    shares = 1 / (shown - np.arange(selected))
    if kind.ranked:
        return float((1 - shares).sum() / (1 - shares)[:2].sum())
    return float(shares.sum() ** 2 * (shown - selected) * shown / selected / (1 - shares[0]))

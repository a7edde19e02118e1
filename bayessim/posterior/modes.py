"""When chains disagree: a slow start, separate modes or slow mixing."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from scipy import stats

from bayessim.posterior import convergence
from bayessim.posterior.verdict import Advice, Problem
from bayessim.wording import quote_some

WORST_QUANTITIES = 20
# Between-chain variance over what each chain's own autocorrelation explains. Chains that are only
# slow stay near 1, however slow they are.
MODE_RATIO = 15
STRETCHES, LAST_STRETCHES = 16, 3  # of each chain; the last ones show where it has settled
FAR = 1.0  # the distance of a stretch's mean from there, in standard deviations
VERY_FAR, BRIEF_VISIT = 4.0, 4  # so many draws in a row at this distance are no chance

type Dispute = Callable[[], tuple[tuple[str, ...], str]]  # the labels in dispute, and a remark


def describe_disagreement(
    values: np.ndarray,
    r_hat: np.ndarray,
    slowest: np.ndarray,
    finding: str,
    advice: Advice,
    dispute: Dispute,
) -> tuple[Problem, tuple[str, ...]]:
    """The problem, and the stimuli involved. `values` and `slowest` are (chain, draw, quantity)."""
    stimuli: tuple[str, ...] = ()
    detail = ""
    longer = f"fit = fit.extend({3 * values.shape[1]}), which needs no new warm-up."
    if len(values) > 1:
        stimuli, detail = dispute()
    worst = _worst(values, r_hat)
    if problem := settling(worst, finding + detail):
        return problem, stimuli
    if len(values) > 1 and in_separate_modes(worst):
        problem = Problem(
            "modes",
            "The chains sit in separate modes: each is steady, but they settled on different "
            f"arrangements. {finding}{detail} The chains do not weigh the modes, so intervals "
            "that involve a disputed quantity are not calibrated.",
            f"{longer} Chains can cross between modes, though rarely. If they stay apart: "
            f"{advice.modes}"
            if advice.can_cross
            else f"{advice.modes} More draws are unlikely to help.",
        )
    else:
        problem = settling(slowest, finding + detail) or Problem(
            "slow_mixing",
            f"The chains mix slowly: each is still wandering. {finding}{detail} Take posterior "
            "means as rough, and do not report intervals yet.",
            longer,
        )
    return problem, stimuli


def disputed_results(disputed: pd.Series) -> str:
    """Which kinds of result the chains differ on, from a flag for each tested quantity."""
    if not disputed.any():
        return ""
    parts = disputed.index.to_series().str.extract(r"(?s)^([\w-]+)(?:\[(.*)\])?$")
    differing, agreed = [], []
    for kind, flags in disputed.groupby(parts[0].fillna("similarities").to_numpy(), sort=False):
        if not flags.any():
            agreed.append(kind)
        elif len(flags) == 1:
            differing.append(kind)
        else:
            whose = parts[1][flags.index[flags]].dropna()
            named = f": {quote_some(whose)}" if len(whose) else ""
            differing.append(f"{kind} ({flags.sum():,} of {len(flags):,}{named})")
    return f" In dispute: {'; '.join(differing)}." + (
        f" Not in dispute: {', '.join(agreed)}." if agreed else ""
    )


def _worst(values: np.ndarray, r_hat: np.ndarray) -> np.ndarray:
    worst = np.argsort(-r_hat)[:WORST_QUANTITIES]
    return values[..., worst[r_hat[worst] - 1 >= (r_hat.max() - 1) / 2]]


def settling(values: np.ndarray, finding: str) -> Problem | None:
    """If the trouble with these quantities lies in the first draws alone."""
    if len(values) < 2 or not values.size or not (early := _unsettled_draws(values)):
        return None
    finding = (
        f"The chains took up to {early:,} draws to come to one place, and none went back. {finding}"
    )
    advice = "fit again with start=fit, which goes on from where the chains are now."
    return Problem("settling", finding, advice, early)


def _unsettled_draws(values: np.ndarray) -> int:
    """After how many draws all chains had come to one place, to stay. It is 0 if they never did,
    or if any was away only later: then that other place is a part of the posterior."""
    # By ranks, or the long tail of a small rate would pass for excursions.
    ranks = stats.rankdata(values.reshape(-1, values.shape[2]), axis=0)
    scores = stats.norm.ppf((ranks - 0.5) / len(ranks)).reshape(values.shape)
    stretches = np.array_split(scores, STRETCHES, axis=1)
    last = np.concatenate(stretches[-LAST_STRETCHES:], axis=1)
    usual = last.mean(axis=(0, 1))
    with np.errstate(divide="ignore", invalid="ignore"):
        gaps = [(x.mean(axis=1) - usual) ** 2 / np.median(last.var(axis=1), 0) for x in stretches]
    away = ~(np.mean(gaps, axis=2) < FAR**2)  # (stretch, chain)
    if not away.any() or away[-LAST_STRETCHES:].any() or (away[1:] > away[:-1]).any():
        return 0
    # Each chain's draws away, with the stretch after, in which the move may have ended.
    ends = np.cumsum([x.shape[1] for x in stretches])[away.sum(axis=0)] * away[0]
    return 0 if _went_back(values, ends, stretches[0].shape[1]) else int(ends.max())


def _went_back(values: np.ndarray, ends: np.ndarray, first: int) -> bool:
    """Whether any chain returned briefly, which ranks would hide. Each arrived by its draw in
    `ends`, and those that began elsewhere were there for the `first` draws."""
    last = values[:, -LAST_STRETCHES * first :]
    with np.errstate(divide="ignore", invalid="ignore"):
        gaps = (values - np.median(last, axis=(0, 1))) ** 2 / np.median(last.var(axis=1), axis=0)
    distance = np.sqrt(gaps.mean(axis=2))
    far = distance > max(VERY_FAR, np.median(distance[ends > 0, :first], axis=1).min() / 2)
    far &= np.arange(far.shape[1]) >= ends[:, None]
    return bool(sliding_window_view(far, BRIEF_VISIT, axis=1).all(axis=2).any())


def in_separate_modes(values: np.ndarray) -> bool:
    """Whether chains differ by far more than their own noise."""
    own_ess = np.array([convergence.bulk_ess(chain[None]) for chain in values])
    # The median chain, since one that hops between modes would hide that the others never do.
    noise = np.median(values.var(axis=1) / own_ess, axis=0)
    between = values.mean(axis=1).var(axis=0, ddof=1)
    return bool(np.mean(between > MODE_RATIO * noise) >= 0.5)

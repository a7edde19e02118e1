"""When chains disagree: separate modes or slow mixing, about which stimuli, and what is safe."""

import numpy as np

from bayessim.model.predictor import Predictor
from bayessim.posterior import convergence
from bayessim.posterior.verdict import Problem
from bayessim.wording import counted, quote_some

WORST_QUANTITIES = 20
# Between-chain variance over what each chain's own autocorrelation explains. Chains that are only
# slow stay near 1, however slow they are.
MODE_RATIO = 15
PARTNERS = 40
DRAWS_A_CHAIN = 200
DISPUTED_R_HAT = 1.1
DISPUTED_SHARE = 0.2


def describe_disagreement(
    predictor: Predictor, values: np.ndarray, r_hat: np.ndarray, finding: str
) -> tuple[Problem, tuple[str, ...]]:
    """The problem, and the stimuli involved. `values` is (chain, draw, quantity)."""
    stimuli: tuple[str, ...] = ()
    detail = ""
    longer = f"fit = fit.extend({3 * values.shape[1]}), which needs no new warm-up."
    if len(values) > 1:
        stimuli, detail = _involved_stimuli(predictor, *values.shape[:2])
    if len(values) > 1 and in_separate_modes(values, r_hat):
        problem = Problem(
            "modes",
            "The chains sit in separate modes: each is steady, but they settled on different "
            f"arrangements. {finding}{detail} The chains do not weigh the modes, so intervals "
            "that involve a disputed quantity are not calibrated.",
            f"{longer} With spare dimensions chains can cross between modes, though rarely. If "
            "they stay apart: more trials on these stimuli, or attention='participant' where "
            "people go by different features."
            if can_cross(predictor.model)
            else "dimensions='auto', which lets arrangements pass into one another; or more trials "
            "on these stimuli. More draws are unlikely to help.",
        )
    else:
        problem = Problem(
            "slow_mixing",
            f"The chains mix slowly: each is still wandering. {finding}{detail} Take posterior "
            "means as rough, and do not report intervals yet.",
            longer,
        )
    return problem, stimuli


def can_cross(model: object) -> bool:
    """Whether spare dimensions give the chains a way from one arrangement to another."""
    return getattr(model, "dimensions", None) == "auto"


def in_separate_modes(values: np.ndarray, r_hat: np.ndarray) -> bool:
    """Whether, on the worst quantities, chains differ by far more than their own noise."""
    worst = np.argsort(-r_hat)[:WORST_QUANTITIES]
    worst = worst[r_hat[worst] - 1 >= (r_hat.max() - 1) / 2]
    values = values[..., worst]
    own_ess = np.array([convergence.bulk_ess(chain[None]) for chain in values])
    # The median chain, since one that hops between modes would hide that the others never do.
    noise = np.median(values.var(axis=1) / own_ess, axis=0)
    between = values.mean(axis=1).var(axis=0, ddof=1)
    return bool(np.mean(between > MODE_RATIO * noise) >= 0.5)


def _level(predictor: Predictor, row: int) -> np.ndarray:
    """Each draw's typical log similarity, which no choice can tell. A median, so that one disputed
    stimulus does not shift it for the others."""
    first, second = convergence.tested_pairs(len(predictor.stimuli))
    log_s = predictor.log_similarity(first, second, np.full(len(first), row))
    return np.median(log_s - log_s.mean(axis=1, keepdims=True), axis=0) + log_s.mean()


def _involved_stimuli(predictor: Predictor, chains: int, draws: int) -> tuple[tuple[str, ...], str]:
    kept = np.unique(np.linspace(0, draws - 1, DRAWS_A_CHAIN).astype(int))
    thinned = predictor.take((draws * np.arange(chains)[:, None] + kept).ravel())
    count = len(predictor.stimuli)
    offsets = np.random.default_rng(0).permutation(np.arange(1, count))[:PARTNERS]
    rows = np.resize(predictor.group_rows(None), len(offsets))
    disputed = np.empty((count, len(offsets)), dtype=bool)
    means = np.empty((count, len(offsets), chains))
    levels = {row: _level(thinned, row) for row in set(rows)}
    level = np.array([levels[row] for row in rows])
    for stimulus in range(count):
        log_s = thinned.log_similarity(
            np.full(len(rows), stimulus), (stimulus + offsets) % count, rows
        )
        log_s = (log_s - level).reshape(len(rows), chains, -1)
        between, within = log_s.mean(axis=2).var(axis=1, ddof=1), log_s.var(axis=2).mean(axis=1)
        disputed[stimulus] = between > (DISPUTED_R_HAT**2 - 1) * within
        means[stimulus] = np.exp(log_s).mean(axis=2)

    # Take out the worst stimulus in turn, so that its partners are not blamed for it.
    partner = (np.arange(count)[:, None] + offsets) % count
    involved: list[str] = []
    while disputed.mean(axis=1).max() >= DISPUTED_SHARE:
        worst = int(disputed.mean(axis=1).argmax())
        involved.append(predictor.stimuli[worst])
        disputed[worst] = disputed[partner == worst] = False

    agreement = np.corrcoef(means.reshape(-1, chains).T).min()
    detail = f" Any two chains' mean similarities correlate at {agreement:.3f} or more."
    if involved:
        some = counted(len(involved), "stimulus", "stimuli")
        detail += f" They dispute {some}: {quote_some(involved)}."
        if len(involved) < count / 2:
            others = count - len(involved)
            agreed = 1 - disputed.sum() / others / len(offsets)
            detail += f" Among the other {others:,}, they agree on {agreed:.0%} of similarities."
    return tuple(involved), detail

"""The similarities that the verdict tests, and the stimuli on which chains disagree."""

import numpy as np

from bayessim.fitting.predictor import Predictor
from bayessim.posterior.diagnosis import Quantities
from bayessim.wording import counted, quote_some

TESTED_PAIRS = 500
PARTNERS = 40
DRAWS_A_CHAIN = 200
DISPUTED_R_HAT = 1.1
DISPUTED_SHARE = 0.2


def tested_pairs(n_stimuli: int) -> tuple[np.ndarray, np.ndarray]:
    """All pairs if they are few; else random ones, in which every stimulus takes part."""
    if n_stimuli * (n_stimuli - 1) // 2 <= TESTED_PAIRS:
        return np.triu_indices(n_stimuli, 1)
    rng = np.random.default_rng(0)
    pairs: dict[tuple[int, ...], None] = {}
    while len(pairs) < TESTED_PAIRS:
        order = rng.permutation(n_stimuli)
        matched = np.resize(order, (-(-n_stimuli // 2), 2))
        pairs |= dict.fromkeys(map(tuple, np.sort(matched, axis=1).tolist()))
    first, second = np.array(list(pairs)[: max(TESTED_PAIRS, -(-n_stimuli // 2))]).T
    return first, second


def similarity_ratios(predictor: Predictor) -> Quantities:
    """Log similarities less their mean, since a factor that all share cancels in every choice."""
    sizes, labels = predictor.posterior.sizes, predictor.stimuli
    first, second = tested_pairs(len(labels))
    names, columns = [], []
    for row in predictor.group_rows(None):
        group = f" for {predictor.groups[row]}" if predictor.groups_differ else ""
        names += [f"{labels[i]} ~ {labels[j]}{group}" for i, j in zip(first, second, strict=True)]
        log_s = predictor.log_similarity(first, second, np.full(len(first), row))
        columns.append((log_s - log_s.mean(axis=0)).T.reshape(sizes["chain"], sizes["draw"], -1))
    return Quantities(names, np.concatenate(columns, axis=2))


def _level(predictor: Predictor, row: int) -> np.ndarray:
    """Each draw's typical log similarity, which no choice can tell. A median, so that one disputed
    stimulus does not shift it for the others."""
    first, second = tested_pairs(len(predictor.stimuli))
    log_s = predictor.log_similarity(first, second, np.full(len(first), row))
    return np.median(log_s - log_s.mean(axis=1, keepdims=True), axis=0) + log_s.mean()


def disputed_stimuli(predictor: Predictor) -> tuple[tuple[str, ...], str]:
    """The stimuli, worst first; and how far the chains agree, in words."""
    chains, draws = predictor.posterior.sizes["chain"], predictor.posterior.sizes["draw"]
    kept = np.unique(np.linspace(0, draws - 1, DRAWS_A_CHAIN).astype(int))
    thinned = predictor.take((draws * np.arange(chains)[:, None] + kept).ravel())
    count = len(predictor.stimuli)
    offsets = np.random.default_rng(0).permutation(np.arange(1, count))[:PARTNERS]
    rows = np.resize(predictor.group_rows(None), len(offsets))
    disputed = np.empty((count, len(offsets)), dtype=bool)
    mean_logs = np.empty((count, len(offsets), chains))
    levels = {row: _level(thinned, row) for row in set(rows)}
    level = np.array([levels[row] for row in rows])
    for stimulus in range(count):
        log_s = thinned.log_similarity(
            np.full(len(rows), stimulus), (stimulus + offsets) % count, rows
        )
        log_s = (log_s - level).reshape(len(rows), chains, -1)
        between, within = log_s.mean(axis=2).var(axis=1, ddof=1), log_s.var(axis=2).mean(axis=1)
        disputed[stimulus] = between > (DISPUTED_R_HAT**2 - 1) * within
        mean_logs[stimulus] = log_s.mean(axis=2)

    # Take out the worst stimulus in turn, so that its partners are not blamed for it.
    partner = (np.arange(count)[:, None] + offsets) % count
    involved: list[str] = []
    while disputed.mean(axis=1).max() >= DISPUTED_SHARE:
        worst = int(disputed.mean(axis=1).argmax())
        involved.append(predictor.stimuli[worst])
        disputed[worst] = disputed[partner == worst] = False

    # Not the ratios' own means: under a steep kernel, one draw of one close pair decides those.
    agreement = np.corrcoef(mean_logs.reshape(-1, chains).T).min()
    floor = np.floor(1000 * agreement) / 1000
    detail = f" Any two chains' mean log similarities correlate at {floor:.3f} or more."
    if involved:
        some = counted(len(involved), "stimulus", "stimuli")
        detail += f" They dispute {some}: {quote_some(involved)}."
        if len(involved) < count / 2:
            others = count - len(involved)
            agreed = 1 - disputed.sum() / others / len(offsets)
            detail += f" Among the other {others:,}, they agree on {agreed:.0%} of similarities."
    return tuple(involved), detail

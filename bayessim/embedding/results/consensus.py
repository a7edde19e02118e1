"""What the other people's raw answers say of each person's. No fit enters, since it has seen the
person's own answers and would flatter them."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import eigsh

from bayessim.embedding.results.raw_answers import RawAnswers, correlations, means

FOLDS = 10  # of people
MOST_PATTERNS = 10
PATTERN_ANSWERS = 6  # how many answers to a pair count as much as the patterns do
LEAST_ANSWERS = 3


def expected_from_others(raw: RawAnswers) -> np.ndarray:
    """For each row, the others' mean for its pair. As few may have judged that very pair, it is
    drawn towards what the main patterns in their answers to all pairs imply."""
    total, count = raw.of_others(raw.standardised)
    for fold in np.unique(raw.person % FOLDS):
        held = raw.person % FOLDS == fold
        total[held] += PATTERN_ANSWERS * _from_patterns(raw, held)
    return total / (count + PATTERN_ANSWERS)


def participant_columns(raw: RawAnswers) -> pd.DataFrame:
    """`agreement`, and where they apply `same_response` and `same_position`."""
    part, expected = raw.part, expected_from_others(raw)
    if raw.of_choices:
        expected -= means(expected, raw.observation)
    known = pd.Series(np.abs(expected) > 1e-10).groupby(raw.person).sum() >= LEAST_ANSWERS
    columns = {"agreement": correlations(raw.standardised, expected, raw.person).where(known)}
    if part.kind.row == "pair":
        columns["same_response"] = _commonest_share(raw.value, raw.person)
    # If the first place was chosen throughout, the file lists the choice first.
    if raw.of_choices and (part.position > 0).any():
        columns["same_position"] = _commonest_share(part.position, part.participant)
    table = pd.DataFrame(columns).reindex(range(len(part.participants)))
    return table.set_axis(list(part.participants))


def _commonest_share(values: np.ndarray, person: np.ndarray) -> pd.Series:
    return pd.Series(values).groupby(person).value_counts(normalize=True).groupby(level=0).max()


def _from_patterns(raw: RawAnswers, held: np.ndarray) -> np.ndarray:
    """For the `held` rows: a matrix of low rank, from the leading eigenvectors of the rest's."""
    size, kept = int(raw.second.max()) + 1, ~held
    count = min(MOST_PATTERNS, len(raw.part.stimuli) // 4)
    answers = np.bincount(raw.pair[kept], minlength=len(raw))[raw.pair[kept]]
    weighted = raw.standardised[kept] / (answers + 1)
    upper = sparse.csr_array((weighted, (raw.first[kept], raw.second[kept])), (size, size))
    if not count or not upper.count_nonzero():
        return np.zeros(held.sum())
    start = np.random.default_rng(0).normal(size=size)
    values, vectors = eigsh(upper + upper.T, count + 1, which="LA", v0=start)
    values = values - values.min()  # the next pattern shows how much of each is noise
    filled = (1 / (answers + 1)).sum() / (len(raw.part.stimuli) * (len(raw.part.stimuli) - 1) / 2)
    return (vectors[raw.first[held]] * vectors[raw.second[held]]) @ values / filled

"""Whose answers share a map of the stimuli, and how the maps' offsets vary together.

Places of each person's own would take people × stimuli × dimensions parameters. A claim about
populations needs only to know how far the *mean* of so many people strays from their population.
So each group's people are split at random into halves, each with a map, and the difference between
the halves measures that.
"""

import numpy as np

from bayessim.embedding.parts.individuals import Roster


class Maps:
    """`row` is each observation's row of weights. Without `halved`, each group has one map.

    Attributes:
        group: Each map's group.
        halves: The maps that are a half's. Any other is that of a group's population.
        of_row: The map of each row of weights.
        design: (map, field). The maps' offsets are sums of independent fields.
        variance: (field, source), for the populations' shifts, people's quirks, and how those
            change between a person's groups, as far as the study has them.
        share: Each map's share of the observations.
    """

    def __init__(self, n_groups: int, roster: Roster, row: np.ndarray, halved: bool) -> None:
        row_group = np.r_[np.arange(n_groups), roster.group]
        count = np.bincount(row, minlength=len(row_group))
        side = np.zeros_like(row_group)
        if halved and roster:
            side[n_groups:] = 1 + _halves(roster)[roster.person]
        key = 3 * row_group + side
        keys = np.unique(key[count > 0])
        self.of_row = np.searchsorted(keys, key).clip(max=len(keys) - 1)
        self.group, self.side = np.divmod(keys, 3)
        self.halves = np.flatnonzero(self.side)
        totals = np.bincount(self.of_row, count, len(keys))
        self.share = totals / totals.sum()

        sources = [1.0 * (self.group[:, None] == self.group)]
        if len(self.halves):
            own = self.of_row[n_groups:]
            voice = np.zeros((len(keys), len(roster.people)))
            voice[own, roster.person] = count[n_groups:] / totals[own]
            sources.append(voice @ voice.T)
            if roster.paired:
                sources.append(np.diag(np.square(voice).sum(axis=1)))
        # The common places are the mean over the groups, so the offsets have a mean of 0.
        centring = np.eye(len(keys)) - 1 / (n_groups * np.bincount(self.group)[self.group])
        self.design, self.variance = _fields([centring @ x @ centring.T for x in sources])

    def __len__(self) -> int:
        return len(self.group)


def _halves(roster: Roster) -> np.ndarray:
    """0 or 1 for each person: in turn among those of the same groups, in a fixed random order."""
    member = np.zeros((len(roster.people), roster.group.max() + 1), dtype=bool)
    member[roster.person, roster.group] = True
    order = np.lexsort([np.random.default_rng(0).random(len(member)), *member.T])
    return np.argsort(order) % 2


def _fields(covariances: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """A basis in which the covariances are diagonal, and their diagonals. That is exact for two,
    and for three in a balanced study. Otherwise it leaves out small correlations between fields."""
    values, vectors = np.linalg.eigh(sum(covariances))
    values, vectors = values[1:], vectors[:, 1:]  # without the mean
    whitening = vectors / np.sqrt(values)
    white = [whitening.T @ x @ whitening for x in covariances]
    # The quirks only choose among the fields in which the populations do not differ.
    turn = np.linalg.eigh(white[0])[1][:, ::-1]
    within = np.diag(turn.T @ white[0] @ turn) < 1e-9
    if within.any():
        turn[:, within] @= np.linalg.eigh(turn[:, within].T @ white[1] @ turn[:, within])[1]
    variance = np.column_stack([np.diag(turn.T @ x @ turn) for x in white])
    return vectors * np.sqrt(values) @ turn, np.where(variance < 1e-9, 0, variance)

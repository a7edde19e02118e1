"""Keeping a batch within its cap on appearances and its quotas for groups."""

import numpy as np

from bayessim.errors import InputError


class PartialBatch:
    """The displays chosen so far, and what the rest may still use.

    A display is an array of stimulus positions. `quotas` has the most trials of each group.
    """

    def __init__(
        self, n_stimuli: int, width: int, n_trials: int, cap: int | None, quotas: np.ndarray
    ) -> None:
        if cap is not None and cap * n_stimuli < n_trials * width:
            raise InputError(
                f"max_appearances={cap} cannot be met: {n_trials:,} trials of {width} stimuli "
                f"have {n_trials * width:,} places for {n_stimuli:,} stimuli. Raise it to "
                f"{-(-n_trials * width // n_stimuli):,}, or ask for at most "
                f"{cap * n_stimuli // width:,} trials."
            )
        self.width, self.trials_left, self.capped = width, n_trials, cap is not None
        self.appearances_left = np.full(n_stimuli, min(n_trials, cap or n_trials))
        self.quotas = np.array(quotas)
        self.entries: list[tuple[int, np.ndarray]] = []

    def next_group(self) -> int:
        """The group with the most trials still to come."""
        return int(self.quotas.argmax())

    def within_cap(self, display: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The display, with as few stimuli replaced as lets the rest of the batch meet the cap.

        A stimulus that may appear in every remaining trial loses a place whenever it is left out,
        and the batch can afford only so many lost places.
        """
        if not self.capped:
            return display
        left = self.appearances_left
        spare = np.minimum(left, self.trials_left).sum() - self.trials_left * self.width
        always_free = left >= self.trials_left
        missing = always_free.sum() - always_free[display].sum() - spare
        count = max(missing, (left[display] == 0).sum())
        if not count:
            return display
        outside = np.setdiff1d(rng.permutation(len(left)), display, assume_unique=True)
        changed = display.copy()
        leaving = np.argsort(left[display], kind="stable")[:count]
        changed[leaving] = outside[np.argsort(-left[outside], kind="stable")[:count]]
        return changed

    def add(self, group: int, display: np.ndarray) -> None:
        self.appearances_left[display] -= 1
        self.quotas[group] -= 1
        self.trials_left -= 1
        self.entries.append((group, display))

"""A jump between two accounts of one rater.

Somebody who swapped the scale's ends, and has a negative gain, rates exactly as somebody who did
neither. Only the priors tell the two apart, and no small step leads from one to the other.
"""

import numpy as np

from bayessim.backend.worker import Worker
from bayessim.inference.dynamics import UNUSED, Proposal
from bayessim.likelihoods.traits import Traits

MIRRORED = ("offset", "gain")
CHANCE_TO_TRY = 0.25
# Of each person. The proposal knows nothing of guessers, and one of them could block all others.
CHANCE_TO_TAKE_PART = 0.5


class RaterFlips:
    """Negates the offsets and gains of some raters, who are chosen by the priors alone.
    The raters of this `task` begin at `first` among Stan's."""

    def __init__(self, traits: Traits, task: str, first: int, worker: Worker, size: int) -> None:
        self._traits, self._worker, self._places = traits, worker, worker.places(size)
        [people] = (len(x.people) for x in traits.populations if x.task == task)
        self._raters = first + np.arange(people)
        self._trait = {x: at[:, 0] - 1 for x, at in traits.places(task, np.arange(people)).items()}

    def __call__(
        self, position: np.ndarray, momentum: np.ndarray, rng: np.random.Generator
    ) -> Proposal | None:
        if rng.random() > CHANCE_TO_TRY:
            return None
        now = self._worker.variables(position, without=(*UNUSED, "shift_field"))
        log_odds = self._log_odds(now)
        taking_part = rng.random(len(log_odds)) < CHANCE_TO_TAKE_PART
        flipped = taking_part & (log_odds > rng.logistic(size=len(log_odds)))
        if not flipped.any():
            return None
        there = position.copy()
        for name in MIRRORED:
            row = self._traits.row_of(self._trait[name][0])
            values = now["trait"][self._trait[name]] * (1 - 2 * flipped)
            population = now["trait_centre"][row], now["trait_spread"][row]
            for parameter, (at, x) in self._traits.sampled_as(row, values, *population).items():
                there[self._places[parameter][at]] = x
        return Proposal(there, momentum, -float(log_odds[flipped].sum()))

    def _log_odds(self, now: dict[str, np.ndarray]) -> np.ndarray:
        """Of each rater's other account, if they attended."""
        odds, swapped = np.exp(now["trait"][self._trait["reversal"]]), now["rating_reversed"]
        found = np.log((1 - swapped[self._raters]) * odds + swapped[self._raters] / odds)
        for name in MIRRORED:
            row = self._traits.row_of(self._trait[name][0])
            pull = 2 * now["trait_centre"][row] / now["trait_spread"][row] ** 2
            found -= pull * now["trait"][self._trait[name]]
        return found

"""How a fit's error would shrink with further trials, by a normal approximation of it."""

from dataclasses import dataclass

import numpy as np

from bayessim.chunks import slices
from bayessim.design.fisher import fisher_information, weights_of
from bayessim.design.normal_approximation import NormalApproximation
from bayessim.design.pairs import option_pairs
from bayessim.design.partial_batch import PartialBatch
from bayessim.design.request import width_of
from bayessim.design.search import GreedySearch
from bayessim.similarity.lookup import table_positions
from bayessim.trials import Trials, TrialType

PILOT_SAMPLE = 1500
RANDOM_SAMPLE = 12  # displays for each stimulus
SEARCHED_GROWTH = 6  # past this multiple of the pilot, the mix of designed trials stays as it is
HORIZON = 1000  # the forecast ends at this multiple
STEP = 0.03  # the study grows by this share from one point of the curve to the next
CHUNK = 50


@dataclass(frozen=True)
class LearningCurve:
    """(step, group): further trials, and the share of the squared error that is left after them."""

    trials: np.ndarray
    error: np.ndarray


class Forecaster:
    """Lets trials narrow the approximation, at the rate that the pilot's own trials did.

    Fisher information overstates what trials teach: people lapse, and stimuli are uncertain
    together. So it is scaled until the pilot's trials account for `learned`, the share of the
    present precision that did not come from the prior.
    """

    def __init__(
        self,
        normal: NormalApproximation,
        pilot: Trials,
        learned: float,
        kind: TrialType,
        rng: np.random.Generator,
    ) -> None:
        self.normal, self.kind, self.rng = normal, kind, rng
        self.start = normal.error()
        self.rate = (
            learned * self.start.sum() / np.vdot(self._pilot_precision(pilot), normal.gain_gradient)
        )
        # The pilot's size, counted in trials of the planned type.
        self.size = np.log(pilot.per_row("n_outcomes")).sum() / np.log(kind.n_outcomes)
        self.trials, self.error = [np.zeros(len(self.start))], [self.start]

    def searched(self, prices: np.ndarray, even: bool) -> LearningCurve:
        """Each designed trial stands for several, so that the work does not grow with the study."""
        count = self.normal.pairs.n_stimuli
        steps = int(np.clip(2 * count, 200, 4000) * np.log(SEARCHED_GROWTH))
        batch = PartialBatch(count, width_of(self.kind), steps, None, np.full(len(prices), steps))
        search = GreedySearch(self.normal, self.kind, batch, prices, self.rng)
        before, trials = np.linalg.inv(self.normal.covariance), np.zeros(len(prices))
        for repeats in np.diff(np.geomspace(self.size, SEARCHED_GROWTH * self.size, steps + 1)):
            group = search.take(repeats * self.rate)
            trials += repeats / len(trials) if even else repeats * (np.arange(len(trials)) == group)
            if trials.sum() >= self._next_point():
                self._note(trials)
        self._note(trials)
        mean = (np.linalg.inv(self.normal.covariance) - before) / trials.sum()
        return self._continued(mean[None], trials[None] / trials.sum(), np.ones(1))

    def random(self, prices: np.ndarray | None) -> LearningCurve:
        """The groups share the trials evenly or, given prices, by gain for the money."""
        count, groups = self.normal.pairs.n_stimuli, len(self.start)
        size = max(PILOT_SAMPLE, RANDOM_SAMPLE * count)
        shown = np.array(
            [self.rng.choice(count, width_of(self.kind), replace=False) for _ in range(size)]
        )
        mean = np.array([self._precision(group, shown, self.kind) for group in range(groups)])
        mean *= self.rate / size
        if prices is None:
            return self._continued(
                mean.mean(axis=0)[None], np.full((1, groups), 1 / groups), np.ones(1)
            )
        return self._continued(mean, np.eye(groups), prices)

    def _continued(
        self, precision: np.ndarray, shares: np.ndarray, prices: np.ndarray
    ) -> LearningCurve:
        """On to the horizon, each step with the best of some mixes of trials. A mix has a trial's
        mean precision, the groups' shares of the trials, and a price."""
        blocks = np.arange(len(self.normal.gain_gradient))
        while (done := self.trials[-1].sum()) < HORIZON * self.size:
            count = self._next_point() - done
            best = np.argmax(np.tensordot(precision, self.normal.gain_gradient, 3) / prices)
            self.normal.add_precision(blocks, count * precision[best])
            self._note(self.trials[-1] + count * shares[best])
        return LearningCurve(np.array(self.trials), np.array(self.error) / self.start)

    def _next_point(self) -> float:
        return (self.size + self.trials[-1].sum()) * (1 + STEP) - self.size

    def _note(self, trials: np.ndarray) -> None:
        if trials.sum() > self.trials[-1].sum():
            self.trials.append(trials.copy())
            self.error.append(self.normal.error())

    def _pilot_precision(self, pilot: Trials) -> np.ndarray:
        some = pilot[self.rng.permutation(len(pilot))[:PILOT_SAMPLE]]
        predictor = self.normal.pairs.predictor
        stimulus = table_positions(some, predictor.stimuli, "stimulus")
        group = np.append(table_positions(some, predictor.groups, "group"), 0)[some.group]
        total = np.zeros_like(self.normal.gain_gradient)
        for kind, rows in some.by_type():
            for code in np.unique(group[rows]):
                shown = some.shown[rows[group[rows] == code], : width_of(kind)]
                total += self._precision(code, stimulus[shown], kind)
        return total * len(pilot) / len(some)

    def _precision(self, group: int, shown: np.ndarray, kind: TrialType) -> np.ndarray:
        """What these displays together would add to each block."""
        total = np.zeros_like(self.normal.gain_gradient)
        for part in slices(len(shown), CHUNK):
            first, second = option_pairs(shown[part], kind)
            log_s, loadings = self.normal.loadings(group, first.ravel(), second.ravel())
            options = np.arange(first.size).reshape(first.shape)
            fisher = fisher_information(weights_of(log_s[options], axis=1), kind)
            np.add.at(total, *self.normal.precision_of(shown[part], loadings[options], fisher))
        return total

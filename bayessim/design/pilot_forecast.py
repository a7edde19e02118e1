"""How a fit's error would shrink with further trials, by a normal approximation of it."""

import numpy as np

from bayessim.chunks import slices
from bayessim.design.draws import predictor_of
from bayessim.design.fisher import fisher_information, weights_of
from bayessim.design.learning_curve import HORIZON, STEP, LearningCurve, log_error_of
from bayessim.design.normal_approximation import APPROXIMATION_DRAWS, NormalApproximation
from bayessim.design.pairs import Float32Similarities, option_pairs
from bayessim.design.partial_batch import PartialBatch
from bayessim.design.search import GreedySearch
from bayessim.errors import warn
from bayessim.fitting.fit import Fit
from bayessim.fitting.predictor import Predictor
from bayessim.fitting.true_correlation import draw_correlations
from bayessim.judgments.mixed import choices_in
from bayessim.similarity.lookup import table_positions
from bayessim.trials import Trials, TrialType

PILOT_SAMPLE = 1500
RANDOM_SAMPLE = 12  # displays for each stimulus
SEARCHED_GROWTH = 6  # past this multiple of the pilot, the mix of designed trials stays as it is
CHUNK = 50
WEAK_PILOT = 0.6
# The forecast's own error in log(1 - r**2), as a share of the fall that it forecasts.
FORECAST_ERROR = 0.15


def forecast_from_pilot(
    fit: Fit,
    kind: TrialType,
    strategy: str,
    prices: np.ndarray,
    by_price: bool,
    rng: np.random.Generator,
) -> LearningCurve:
    """`prices` are each group's for a trial. Random trials heed them only if `by_price`."""
    predictor = predictor_of(fit, APPROXIMATION_DRAWS)
    now = draw_correlations(predictor).to_numpy()
    if (worst := now.mean(axis=0).min()) < WEAK_PILOT:
        warn(
            f"The pilot's correlation with the truth is only about {worst:.2f}. Below {WEAK_PILOT} "
            "it shows too little of the structure for a sound forecast: plan again after a wave."
        )

    def approximation(draws: Predictor) -> NormalApproximation:
        return NormalApproximation(Float32Similarities(draws, fit.groups), "similarity", rng)

    # Displays chosen on some draws suit the noise of those draws: the winner's curse. So one half
    # of the draws chooses them, and the other half says what they are worth.
    more = predictor_of(fit, 2 * APPROXIMATION_DRAWS)
    choosing, judging = (more.take(half) for half in np.array_split(np.arange(more.n_draws), 2))
    normal = approximation(judging if strategy == "search" else predictor)
    forecaster = Forecaster(normal, choices_in(fit.trials), float(np.square(now).mean()), kind, rng)
    even = not predictor.groups_differ and not np.ptp(prices)
    if strategy == "search":
        forecaster.searched(approximation(choosing), prices, even)
    else:
        forecaster.random(prices if by_price and not even else None)
    fall = np.log(np.array(forecaster.error) / forecaster.start)
    spread = np.hypot(log_error_of(now).std(axis=0, ddof=1), FORECAST_ERROR * fall)
    return LearningCurve(np.array(forecaster.trials), log_error_of(now.mean(axis=0)) + fall, spread)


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

    def searched(self, chooser: NormalApproximation, prices: np.ndarray, even: bool) -> None:
        """Each designed trial stands for several, so that the work does not grow with the study."""
        count = self.normal.pairs.n_stimuli
        steps = int(np.clip(2 * count, 200, 4000) * np.log(SEARCHED_GROWTH))
        batch = PartialBatch(count, self.kind.width, steps, None, np.full(len(prices), steps))
        search = GreedySearch(chooser, self.kind, batch, prices, self.rng)
        before, trials = np.linalg.inv(self.normal.covariance), np.zeros(len(prices))
        for repeats in np.diff(np.geomspace(self.size, SEARCHED_GROWTH * self.size, steps + 1)):
            group = search.take(repeats * self.rate)
            shown = batch.entries[-1][1][None]
            [blocks], [precision] = self._added(group, shown, self.kind)
            self.normal.add_precision(blocks, repeats * self.rate * precision)
            trials += repeats / len(trials) if even else repeats * (np.arange(len(trials)) == group)
            if trials.sum() >= self._next_point():
                self._note(trials)
        self._note(trials)
        mean = (np.linalg.inv(self.normal.covariance) - before) / trials.sum()
        self._continued(mean[None], trials[None] / trials.sum(), np.ones(1))

    def random(self, prices: np.ndarray | None) -> None:
        """The groups share the trials evenly or, given prices, by gain for the money."""
        count, groups = self.normal.pairs.n_stimuli, len(self.start)
        size = max(PILOT_SAMPLE, RANDOM_SAMPLE * count)
        shown = np.array(
            [self.rng.choice(count, self.kind.width, replace=False) for _ in range(size)]
        )
        mean = np.array([self._precision(group, shown, self.kind) for group in range(groups)])
        mean *= self.rate / size
        if prices is None:
            self._continued(mean.mean(axis=0)[None], np.full((1, groups), 1 / groups), np.ones(1))
        else:
            self._continued(mean, np.eye(groups), prices)

    def _continued(self, precision: np.ndarray, shares: np.ndarray, prices: np.ndarray) -> None:
        """On to the horizon, each step with the best of some mixes of trials. A mix has a trial's
        mean precision, the groups' shares of the trials, and a price."""
        blocks = np.arange(len(self.normal.gain_gradient))
        while (done := self.trials[-1].sum()) < HORIZON * self.size:
            count = self._next_point() - done
            best = np.argmax(np.tensordot(precision, self.normal.gain_gradient, 3) / prices)
            self.normal.add_precision(blocks, count * precision[best])
            self._note(self.trials[-1] + count * shares[best])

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
                shown = some.shown[rows[group[rows] == code], : kind.width]
                total += self._precision(code, stimulus[shown], kind)
        return total * len(pilot) / len(some)

    def _precision(self, group: int, shown: np.ndarray, kind: TrialType) -> np.ndarray:
        """What these displays together would add to each block."""
        total = np.zeros_like(self.normal.gain_gradient)
        for part in slices(len(shown), CHUNK):
            np.add.at(total, *self._added(group, shown[part], kind))
        return total

    def _added(
        self, group: int, shown: np.ndarray, kind: TrialType
    ) -> tuple[np.ndarray, np.ndarray]:
        """The blocks that each display touches, and the precision that it adds to them."""
        log_s, loadings = self.normal.loadings(group, *option_pairs(shown, kind))
        fisher = fisher_information(weights_of(log_s, axis=1), kind)
        return self.normal.precision_of(shown, loadings, fisher)

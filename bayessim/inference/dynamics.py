"""Underdamped Langevin dynamics by the BAOAB splitting, with no Metropolis test.

BAOAB samples a Gaussian's positions exactly at any stable step, so its bias comes only from the
rest of the posterior. The step is tuned by the energy error, which the fit keeps as its evidence
(Robnik, Cohn-Gordon and Seljak, "Practical and scalable Hamiltonian Monte Carlo without the
Metropolis test").
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayessim.backend.run import ChainDraws, ChainState
from bayessim.backend.worker import Worker

# A leg refreshes a part of the momentum, and takes about this many steps. Their number varies, so
# that no direction is always refreshed at the same point of its orbit.
STEPS_A_LEG = 8
LEGS = 2  # in an iteration, after which most similarities are about drawn anew
STEPS = LEGS * STEPS_A_LEG
# The mean square of a step's error in energy, for each parameter. It grows as the step's 6th power.
ENERGY_ERROR = 5e-4
USUAL_ACCEPTANCE = 0.9  # the `target_accept` that stands for that error
HALVINGS = 5  # of the step, before a blow-up counts as a divergence
BLOW_UP_WEIGHT = 100  # in tuning, one blow-up counts as this many times the error aimed at
# The warm-up is too short to see rare blow-ups. While they pass this share of the later
# iterations, each one shortens the step for good.
USUAL_BLOW_UPS, SHORTENING = 0.005, 0.95
# Where a few parameters blow up alone, as when one person turns from guessing to attending, only
# their steps are shortened. They are known by a momentum that no sound step gives.
MOST_CULPRITS, WILD_MOMENTUM, NARROWING = 12, 6.0, 0.7

# Each stage's share of the warm-up. Metric and friction are set anew after all but the last.
STAGES = (0.08, 0.12, 0.2, 0.35, 0.25)
HIGHEST_FREQUENCY = 1.6
FRICTION_RANGE = (0.03, 1.0)
FIRST_FRICTION = 0.5
STRONGEST_PULL = 10.0  # of the gradient on a parameter in the first stage, for each of its widths
# Large variables that no fit keeps, and that the worker therefore need not send.
UNUSED = (
    *("z_unturned", "individual_raw", "person_raw", "loading_raw", "shift_raw"),
    *("trait_raw", "lapse_raw", "lapse_logit", "sharpness_raw"),
)
LEGS_A_JUMP = 4  # a jump costs two gradients


class Proposal(NamedTuple):
    position: np.ndarray
    momentum: np.ndarray  # of the same length as before
    log_odds_back: float  # of proposing the way back, against this way


# A model's own Metropolis move between its modes, from a position and a momentum.
type Jump = Callable[[np.ndarray, np.ndarray, np.random.Generator], Proposal | None]
type MakeJump = Callable[[Worker, int], Jump]  # from the number of parameters


@dataclass(frozen=True)
class _Leg:
    draw: np.ndarray
    lp: float
    squares: np.ndarray  # the gradient's mean powers
    fourths: np.ndarray
    energy_error: float
    n_steps: int
    blown_up: bool
    culprits: np.ndarray
    diverging: bool = False


class Dynamics:
    """One chain in motion. `advance` is told the usual number of gradients at each leg."""

    def __init__(
        self,
        worker: Worker,
        state: ChainState,
        rng: np.random.Generator,
        advance: Callable[[float], None] = lambda gradients: None,
        jumps: Sequence[MakeJump] = (),
    ) -> None:
        self._worker, self._rng, self._advance = worker, rng, advance
        self._position = worker.checked_position(state.position)
        self._momentum = rng.normal(size=len(self._position))
        self.jumps = [make(worker, len(self._position)) for make in jumps]
        self._legs = 0
        self._width, self._step = np.sqrt(state.inv_metric), state.step_size
        first = np.full(len(self._width), FIRST_FRICTION)
        self._friction = first if state.friction is None else state.friction
        self._refreshing = 0.0, first, first  # the step for which the other two hold
        # Far beyond the scatter of a sound step's error, which grows with the parameters' number.
        self._blow_up = 6 + 7 * np.sqrt(ENERGY_ERROR * len(self._width))

    def state(self) -> ChainState:
        parameters = self._worker.variables(self._position, derived=False)
        present = {name: x for name, x in parameters.items() if x.size}
        return ChainState(present, self._width**2, self._step, self._friction)

    def warm_up(self, iterations: int, target_accept: float = USUAL_ACCEPTANCE) -> None:
        # As with NUTS, a quarter of the rejections means about half the step.
        aim = ENERGY_ERROR * min(1, (1 - target_accept) / (1 - USUAL_ACCEPTANCE)) ** 3
        ends = np.round(np.cumsum(STAGES) * iterations * LEGS).astype(int)
        for stage, length in enumerate(np.diff(ends, prepend=0), 1):
            errors, settled = [], _Moments()
            for count in range(length):
                leg = self._tamed_leg() if stage == 1 else self._leg(tuning=True)
                if stage == len(STAGES) and self._narrowed(leg):
                    continue
                error = np.inf if leg.blown_up else leg.energy_error
                errors.append(min(error, BLOW_UP_WEIGHT * aim) / self._step**6)
                # The first stages forget fast, since the chain is still settling.
                recent = errors[(len(errors) - 1) // (2 if stage < len(STAGES) else 8) :]
                self._step = min(1.5 * self._step, (aim / (np.mean(recent) + 1e-300)) ** (1 / 6))
                if count >= length // 4 and not leg.diverging:
                    settled.add(leg)
            if stage < len(STAGES) and settled.count > 2:
                self._width, self._friction = settled.width_and_friction(self._width)

    def sample(self, draws: int, thin: int) -> ChainDraws:
        """Keeps the last of every `thin` iterations. The statistics are of every leg."""
        variables: dict[str, np.ndarray] = {}
        names = ("lp", "energy_error", "n_steps", "blown_up", "diverging")
        rows, blow_ups = [], 0
        for draw in range(draws):
            for _ in range(thin * LEGS):
                leg = self._leg()
                rows.append([*(getattr(leg, name) for name in names), self._step])
                blow_ups += leg.blown_up
                often = blow_ups > 1 + USUAL_BLOW_UPS * len(rows) / LEGS
                if leg.blown_up and often and not self._narrowed(leg):
                    self._step *= SHORTENING
            for name, x in self._worker.variables(leg.draw, without=UNUSED).items():
                if not draw:
                    variables[name] = np.empty((draws, *x.shape))
                variables[name][draw] = x
        statistics = dict(zip((*names, "step_size"), np.array(rows, dtype=float).T, strict=True))
        statistics["blow_ups"] = statistics.pop("blown_up")
        return ChainDraws(self.state(), variables, statistics)

    def jump(self, propose: Jump) -> bool | None:
        """Whether it was accepted, if there was any to try."""
        proposal = propose(self._position, self._momentum, self._rng)
        if not proposal:
            return None
        density = self._worker.usable_density
        here, there = density(self._position)[0], density(proposal.position)[0]
        accepted = there - here + proposal.log_odds_back > -self._rng.exponential()
        if accepted:
            self._position, self._momentum = proposal.position, proposal.momentum
        return accepted

    def _narrowed(self, leg: _Leg) -> bool:
        if few := 0 < len(leg.culprits) <= MOST_CULPRITS:
            self._width[leg.culprits] *= NARROWING
        return few

    def _tamed_leg(self) -> _Leg:
        """At a start, people are more alike than in any draw. The pull of thousands of them would
        fling their spread to 0 before they had scattered. So in the first stage, any parameter
        under a strong pull takes short steps."""
        usual = self._width
        pull = np.abs(self._worker.usable_density(self._position)[1]) * usual
        self._width = usual / np.fmax(1, pull / STRONGEST_PULL)
        leg = self._leg(tuning=True)
        self._width = usual
        return leg

    def _leg(self, tuning: bool = False) -> _Leg:
        """A leg that blows up is run again with shorter steps. To reject it instead would
        keep the chain out of the stiff region that it met."""
        self._legs += 1
        if self._legs % LEGS_A_JUMP == 0:
            for propose in self.jumps:
                self.jump(propose)
        steps = int(self._rng.integers(STEPS_A_LEG // 2, 3 * STEPS_A_LEG // 2 + 1))
        if tuning or self._refreshing[0] != self._step:
            kept = np.exp(-self._friction * self._step * STEPS_A_LEG)
            self._refreshing = self._step, kept, np.sqrt(1 - kept**2)
        _, kept, fresh = self._refreshing
        momentum = kept * self._momentum + fresh * self._rng.standard_normal(len(kept))
        momentum = with_new_length(momentum, self._rng)
        self._advance(STEPS_A_LEG)
        spent, culprits = 0, np.zeros(0, dtype=int)
        for halvings in range(HALVINGS + 1):
            stride = self._width * self._step / 2**halvings
            run = self._worker.leapfrog(self._position, momentum, stride, steps << halvings, tuning)
            spent += steps << halvings
            errors = np.abs(np.diff(run["energy"]))
            if errors.max() < self._blow_up:  # false for NaN
                self._position, self._momentum = run["position"], run["momentum"]
                error = float(np.mean(errors**2)) / len(kept)
                drawn = run["draw"], float(run["lp"]), run["squares"], run["fourths"]
                return _Leg(*drawn, error, spent, halvings > 0, culprits)
            if not halvings:
                speed = np.abs(run["momentum"])
                culprits = np.flatnonzero(speed > max(WILD_MOMENTUM, speed.max() / 3))
        self._momentum = -momentum
        lp, gradient = self._worker.usable_density(self._position)
        return _Leg(self._position, lp, gradient**2, gradient**4, 0.0, spent, True, culprits, True)


def with_new_length(momentum: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The same direction at a length that is drawn anew, which leaves a standard normal momentum
    as it is (Bussi, Donadio and Parrinello, 2007). Energy then comes and goes as fast as under high
    friction, which the log-likelihood needs, while slow motions coast on."""
    return momentum * np.sqrt(rng.chisquare(len(momentum)) / np.square(momentum).sum())


class _Moments:
    """Running means over one stage of the warm-up."""

    def __init__(self) -> None:
        self.count = 0

    def add(self, leg: _Leg) -> None:
        if not self.count:
            self._origin, self._sums = leg.draw, np.zeros((4, len(leg.draw)))
        offset = leg.draw - self._origin
        self._sums += (offset, offset**2, leg.squares, leg.fourths)
        self.count += 1

    def width_and_friction(self, earlier: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The draws' spread is inflated by all that the likelihood ignores, rotations above all,
        while the gradient shows the room that a parameter has with the others held. The width is
        their geometric mean, but never far above the room: the gradient's fourth power keeps it
        low for a parameter that now and then meets a wall, as the kernel's floor does.

        A parameter with far more spread than room has a long way to go, and gets little friction.
        The others get much, so that they soon settle wherever it has moved.
        """
        mean, square, squares, fourths = self._sums / self.count
        with np.errstate(divide="ignore", invalid="ignore"):
            room = squares**-0.5
            spread = np.fmax(np.sqrt(square - mean**2), room)
            width = np.minimum(np.sqrt(spread * room), HIGHEST_FREQUENCY * (fourths / 3) ** -0.25)
            # A short stage can miss a flat parameter's walls altogether.
            width = np.where(width > 0, np.minimum(width, 4 * earlier), earlier)
        return width, np.clip((width / spread) ** 2, *FRICTION_RANGE)

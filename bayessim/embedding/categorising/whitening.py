"""The Langevin sampler, in coordinates that follow the posterior from one space to the next.

Many answers fix the product of sensitivity and scaling far better than either, and each draw of the
space moves that ridge by many times its width. So the chains hold the traits' means as standardised
offsets from their most probable values. The map is linear, and affects only efficiency.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from bayessim.backend.run import ChainDraws, ChainState, Runner
from bayessim.backend.worker import Values, Worker
from bayessim.inference.langevin import Langevin
from bayessim.inference.sampler import Stretch

MEANS = "trait_mean"  # the program's first parameters
CLIMB, NUDGE = 200, 1e-5  # iterations towards the mode, and the step for the curvature there
WIDEST = 1.5  # of any direction, on the scale of the priors


class Frame(NamedTuple):
    """The means are `mode + root @ offsets`."""

    mode: np.ndarray
    root: np.ndarray

    @classmethod
    def found(cls, worker: Worker, init: Values) -> tuple[Self, Values]:
        """With the parameters at the mode, from which to climb in the next space."""
        top = worker.optimise(init, CLIMB, jacobian=True)
        top = {name: top[name] for name in init}
        position, count = worker.position(top), len(top[MEANS])
        nudged = position + NUDGE * np.eye(count + 1, len(position), -1)
        slopes = np.array([worker.log_density(x)[1][:count] for x in nudged])
        curvature = np.nan_to_num(slopes[0] - slopes[1:]) / NUDGE
        values, vectors = np.linalg.eigh((curvature + curvature.T) / 2)
        root = vectors / np.sqrt(values.clip(min=WIDEST**-2)) @ vectors.T
        return cls(top[MEANS], root), top

    def offsets(self, parameters: Values) -> dict[str, Any]:
        return {**parameters, MEANS: np.linalg.solve(self.root, parameters[MEANS] - self.mode)}


@dataclass(frozen=True)
class _FramedWorker:
    """What `Dynamics` asks of a worker. Positions and states hold offsets; draws hold the means."""

    worker: Worker
    frame: Frame

    def checked_position(self, parameters: Values) -> np.ndarray:
        return self.worker.position(parameters)

    def variables(
        self, position: np.ndarray, derived: bool = True, **options: Any
    ) -> dict[str, np.ndarray]:
        own = self._placed(position) if derived else position
        return self.worker.variables(own, derived, **options)

    def usable_density(self, position: np.ndarray) -> tuple[float, np.ndarray]:
        value, slope = self.worker.usable_density(self._placed(position))
        count = len(self.frame.mode)
        return value, np.concatenate([slope[:count] @ self.frame.root, slope[count:]])

    def leapfrog(
        self, position: np.ndarray, momentum: np.ndarray, stride: np.ndarray, steps: int, _: bool
    ) -> dict[str, Any]:
        """As `leapfrog` in worker.hpp."""
        half, energy, slopes = stride / 2, np.full(steps, np.nan), np.zeros((steps, len(stride)))
        for step in range(steps):
            draw = position + half * momentum
            value, slope = self.usable_density(draw)
            if not abs(value) < 1e50:  # also NaN
                break
            middle = momentum + half * slope
            energy[step], slopes[step] = middle @ middle / 2 - value, slope
            momentum = middle + half * slope
            position = draw + half * momentum
        powers = {"squares": (slopes**2).mean(axis=0), "fourths": (slopes**4).mean(axis=0)}
        ends = {"position": position, "momentum": momentum, "draw": draw, "lp": value}
        return ends | powers | {"energy": energy}

    def _placed(self, position: np.ndarray) -> np.ndarray:
        mode, root = self.frame
        return np.concatenate([mode + root @ position[: len(mode)], position[len(mode) :]])


@dataclass(frozen=True)
class _FramedRunner:
    stan: Runner
    frame: Frame

    @contextmanager
    def worker(self) -> Iterator[_FramedWorker]:
        with self.stan.worker() as worker, np.errstate(over="ignore", invalid="ignore"):
            yield _FramedWorker(worker, self.frame)


@dataclass(frozen=True)
class FramedLangevin(Langevin):
    frame: Frame

    def warm_up(self, state: ChainState, stretch: Stretch) -> ChainDraws:
        return super().warm_up(state, self._framed(stretch))

    def sample(self, state: ChainState, draws: int, thin: int, stretch: Stretch) -> ChainDraws:
        return super().sample(state, draws, thin, self._framed(stretch))

    def _framed(self, stretch: Stretch) -> Stretch:
        stan: Any = _FramedRunner(stretch.stan, self.frame)
        return stretch._replace(stan=stan)

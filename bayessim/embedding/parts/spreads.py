"""How widely people's log weights scatter: on each axis, and on all axes together."""

from collections.abc import Sequence

import numpy as np

from bayessim.embedding.parts.point import Point
from bayessim.fitting.labelled import DRAWS, Draws
from bayessim.fitting.learned import log_normal_text
from bayessim.fitting.named_priors import NamedPrior
from bayessim.fitting.part import Shape
from bayessim.fitting.settings import Settings


class Spreads:
    """A model uses the first `count` of the two `priors`. Stan is given the `table` of both."""

    def __init__(self, priors: Sequence[NamedPrior], count: int, settings: Settings) -> None:
        both = [x.under(settings) for x in priors]
        self.priors, self.table = both[:count], np.array([x.numbers for x in both])

    def first_values(self, start: Point) -> np.ndarray:
        return np.array(
            [float(start.draw.get(x.variable, np.exp(x.numbers[0]))) for x in self.priors]
        )

    def prior_draws(self, shape: Shape, rng: np.random.Generator) -> np.ndarray:
        log_median, width = self.table[: len(self.priors)].T
        return rng.lognormal(log_median, width, (*shape, len(self.priors)))

    def labelled(self, values: np.ndarray) -> dict[str, tuple[tuple[str, ...], np.ndarray]]:
        return {x.variable: (DRAWS, values[..., k]) for k, x in enumerate(self.priors)}

    def of(self, draws: Draws) -> np.ndarray:
        """(draw, spread)"""
        return np.stack([draws.flat(x.variable) for x in self.priors], axis=-1)

    def in_words(self) -> str:
        return " and ".join(dict.fromkeys(log_normal_text(*x.numbers) for x in self.priors))

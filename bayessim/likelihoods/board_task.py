"""The twin of stan/parts/arrangements.stan: a board is a random flat view of the space."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bayessim.errors import InputError
from bayessim.judgments import Arrangements
from bayessim.likelihoods.set_task import SetTask
from bayessim.likelihoods.stan_tables import Layout, none, stacked
from bayessim.likelihoods.task import Judge, SpaceDraws
from bayessim.likelihoods.traits import Trait

NOISE = Trait("noise", "log", (np.log(0.25), 0.8), 0.4, precision=3)  # over the space's size
# Or the coordinates could bend to fit one neat board exactly, which makes a mode for each board.
LEAST_NOISE = 0.05
ALONE_NOTE = (
    "Arrangements alone fix the ratios of distances, but not how fast similarity falls with "
    "distance. The kernel and the size of the space are therefore conventions: interpret the "
    "order of similarities and the coordinates, and not the similarities' values."
)


class BoardTask(SetTask[Arrangements]):
    """An answer is (side, item). A pair's value is its distance over their root mean square."""

    STAN_FILE, RANK = "arrangements", 4
    ANSWER = "distance"
    TELLS_GUESSING = True
    NANOSECONDS = 15
    TELLS_KERNEL = TELLS_SIZE = False
    NEEDS_EUCLIDEAN = EXTREME_WEIGHTS = True

    @classmethod
    def stan_data(cls, tasks: Sequence[Any], layout: Layout) -> dict[str, Any]:
        return _board_data(tasks, layout)

    @classmethod
    def why_pooled(cls, data: Arrangements, alone: bool) -> str:
        if not alone:
            return "people weigh dimensions far more unevenly on a board than in other tasks"
        counts = np.unique(data.participant[data.participant >= 0], return_counts=True)[1]
        if np.median(counts) <= 1:
            return "it takes several boards to show a person's weights, and most people made one"
        return ""

    def notes(self, space: SpaceDraws) -> list[str]:
        return [ALONE_NOTE] * self.leads

    @property
    def sign(self) -> int:
        return -1

    def traits(self) -> Sequence[Trait]:
        return [NOISE]

    def guesser(self, observations: np.ndarray) -> dict[str, tuple[float, float]]:
        """So much noise that these boards could not be told from random placing."""
        sizes = self.fitted.size[observations].astype(float)
        return {"noise": (np.log(0.7 * (sizes @ sizes) ** 0.25), 0.5)}

    def answer(self, data: Arrangements, i: int) -> np.ndarray:
        """Centred, with squares that sum to 1."""
        place = np.stack([data.x[i], data.y[i]])[:, data.shown[i] >= 0]
        if not np.ptp(place, axis=1).any():
            raise InputError(f"Board {i} (counting from 0) has all items in one place. Drop it.")
        place = place - place.mean(axis=1, keepdims=True)
        place /= np.abs(place).max()
        return place / np.linalg.norm(place)

    def pair_values(self, answers: np.ndarray) -> np.ndarray:
        first, second = np.triu_indices(answers.shape[-1], 1)
        squares = np.square(answers[..., first] - answers[..., second]).sum(axis=-2)
        return np.sqrt(squares / squares.mean(axis=-1, keepdims=True))

    def log_likelihood_chunks(
        self, space: SpaceDraws, data: Arrangements
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Densities are over that of placing the items at random."""
        for i, items, judge in self.sets(space, data):
            seen = _seen(space, items, judge)
            inner, overlap = (
                seen.mT @ seen + np.eye(seen.shape[2]),
                (self.answer(data, i) @ seen).mT,
            )
            explained = (overlap * np.linalg.solve(inner, overlap)).sum(axis=(1, 2))
            log_p = -np.linalg.slogdet(inner)[1] - (len(items) - 1) * np.log1p(-explained)
            yield np.array([i]), log_p[None]

    def answers(
        self,
        space: SpaceDraws,
        data: Arrangements,
        i: int,
        items: np.ndarray,
        judge: Judge,
        rng: np.random.Generator,
    ) -> Iterator[np.ndarray]:
        seen = _seen(space, items, judge)
        while True:
            view = rng.normal(size=(len(seen), 2, seen.shape[2])) @ seen.mT
            yield view + rng.normal(size=view.shape)

    def simulated(
        self, space: SpaceDraws, data: Arrangements, rng: np.random.Generator
    ) -> Arrangements:
        empty = np.full((len(data), 2, data.shown.shape[1]), np.nan)
        places = self.first_answers(space, data, rng, empty)
        return replace(data, x=places[:, 0], y=places[:, 1])

    def statistics(self, data: Arrangements) -> dict[str, float]:
        distance = self.pairs(data).value
        return {
            "standard deviation of distances": distance.std(),
            "share of pairs nearly touching": np.mean(distance < 0.15),
        }

    def sentence(self) -> str:
        return (
            "Each board was modelled as a random linear view of the space in two dimensions, plus "
            "normal noise on each item's place, whose size was each participant's own. The view "
            "and the board's origin, orientation and scale were integrated out."
        )


def _seen(space: SpaceDraws, items: np.ndarray, judge: Judge) -> np.ndarray:
    """Centred, and in units of the judge's noise."""
    seen = space.seen(items, judge.row) / (LEAST_NOISE + judge.traits["noise"])[:, None, None]
    return seen - seen.mean(axis=1, keepdims=True)


def _board_data(tasks: Sequence[BoardTask], layout: Layout) -> dict[str, Any]:
    tables = []
    for task in tasks:
        boards, every = task.fitted, np.arange(len(task.fitted))
        tables.append(
            {
                "board_row": layout.rows[task.name] + 1,
                "board_trait": layout.places(task, every, ["noise"])[:, 0],
                "board_size": boards.size,
                "placed_item": layout.shown(task)[boards.shown >= 0] + 1,
                "place": np.hstack([task.answer(boards, i) for i in range(len(boards))]).T,
            }
        )
    whole = dict.fromkeys(("board_row", "board_trait", "board_size", "placed_item"), none())
    data = stacked(tables, place=np.zeros((0, 2)), **whole)
    sizes = {"n_boards": len(data["board_row"]), "n_placed": len(data["place"])}
    return data | sizes | {"least_board_noise": LEAST_NOISE}

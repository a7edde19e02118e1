"""What the axes of an embedding mean: their extreme stimuli, and the properties along them."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import pandas as pd
import xarray as xr

from bayessim.answers import pair_draws
from bayessim.answers.rotation import rotation_towards
from bayessim.arguments import usable_seed, whole_number
from bayessim.attributes import TableOfAttributes, categorical_columns, read_attributes
from bayessim.embedding.results.caveats import circularity_notes, verdict_notes
from bayessim.embedding.results.estimates import EmbeddingEstimate
from bayessim.errors import InputError
from bayessim.fitting.fit import Fit, chosen_stimuli
from bayessim.noted import listed, noted
from bayessim.posterior.intervals import interval_ends
from bayessim.similarity.lookup import positions
from bayessim.wording import counted, quote

DRAWS = 1000
MOST_PROPERTIES = 1000


def interpret_axes(
    fit: EmbeddingEstimate,
    properties: TableOfAttributes | None = None,
    stimuli: Iterable[object] | None = None,
    *,
    rotate: str | Sequence[str] = (),
    group: str | None = None,
    probability: float = 0.9,
    seed: int | None = 0,
) -> "AxisMeanings":
    """The extreme stimuli of each dimension that matters, and where rated properties point.

    Args:
        properties: A table with a row for each stimulus. A column of categories counts as one
            property for each level, named like "family: finch".
        stimuli: Use only these, such as those that were rated. By default all that were judged.
        rotate: Properties to turn the axes towards, where the model leaves rotation free.
        group: Take the space as this group sees it.
    """
    if not isinstance(fit, EmbeddingEstimate):
        raise InputError(f"A {type(fit).__name__} has no axes. Give the result of bs.Model().fit.")
    interval_ends(probability)
    chosen = chosen_stimuli(fit, fit.trials.stimuli if stimuli is None else stimuli)  # type: ignore[arg-type]
    labels = [fit.stimuli[i] for i in chosen]
    table = pd.DataFrame(index=labels) if properties is None else _read(properties, labels)
    names = list(dict.fromkeys([rotate] if isinstance(rotate, str) else rotate))
    if names and properties is None:
        raise InputError("rotate= names columns of a table of properties. Give that table too.")
    return AxisMeanings(fit, table, names, group, probability, usable_seed(seed))


class AxisMeanings:
    """What `interpret_axes` returns.

    Attributes:
        coordinates: Those of `fit.embedding(group)`, after any rotation.
        names: For each dimension that was turned towards a property, that property.
    """

    def __init__(
        self,
        fit: EmbeddingEstimate,
        properties: pd.DataFrame,
        rotate: list[str],
        group: str | None,
        probability: float,
        seed: int,
    ) -> None:
        self._fit, self._table, self._probability, self._seed = fit, properties, probability, seed
        self.dimensions = fit.dimensions_that_matter
        self.coordinates: xr.DataArray = fit.embedding(group)
        self.names: dict[int, str] = {}
        if properties.shape[1] and len(properties) < len(self.dimensions) + 4:
            raise InputError(
                f"A direction in {counted(len(self.dimensions), 'dimension')} needs the properties "
                f"of {len(self.dimensions) + 4} stimuli or more, and there are {len(properties)}."
            )
        if rotate:
            self._rotate(rotate)

    def __repr__(self) -> str:
        lines, ends = [], self.extremes(3)
        for dimension, rows in ends.groupby("dimension"):
            low, high = (", ".join(rows.loc[rows["end"] == e, "stimulus"]) for e in ("low", "high"))
            lines.append(f"{self.title(dimension)}\n  low:  {low}\n  high: {high}")
        rest = repr(self.properties()) if self._table.shape[1] else "\n".join(ends.attrs["notes"])
        return "\n".join([*lines, "", rest]).rstrip()

    def title(self, dimension: int) -> str:
        name = self.names.get(dimension)
        return f"Dimension {dimension}" + ("" if name is None else f", towards {name}")

    def extremes(self, k: int = 5) -> pd.DataFrame:
        """The `k` stimuli at each end of each dimension, with their coordinates' intervals.

        `p_top_k` is the probability that a stimulus is among the `k` at that end.
        """
        k = min(whole_number("k", k, 1), max(1, len(self._table) // 2))
        parts = []
        for column, dimension in enumerate(self.dimensions):
            for end, sign in (("low", 1), ("high", -1)):
                along = sign * self._draws[:, :, column]
                first = np.argsort(along.mean(axis=0), kind="stable")[:k]
                among = along[:, first] <= np.partition(along, k - 1, axis=1)[:, [k - 1]]
                rows = pd.DataFrame({"dimension": dimension, "end": end, "rank": range(1, k + 1)})
                rows["stimulus"] = self._table.index[first]
                summary = pair_draws.summary(sign * along[:, first].T, self._probability)
                parts.append(rows.join(summary).assign(p_top_k=among.mean(axis=0)))
        return noted(pd.concat(parts, ignore_index=True), self._notes())

    def properties(self) -> pd.DataFrame:
        """How much of each property's variance a straight line through the space predicts.

        `mean`, `sd`, `low` and `high` are R² for left-out stimuli. `dimension` is the axis nearest
        to the property's direction, `degrees` the angle between them, and `cone` the angle about
        the direction that holds it with the chosen probability.
        """
        directions, r_squared = self.regression
        table = pair_draws.summary(r_squared.T, self._probability)
        centre = _unit(directions.mean(axis=0))
        table["dimension"] = np.array(self.dimensions)[np.abs(centre).argmax(axis=1)]
        table["degrees"] = _degrees(np.abs(centre).max(axis=1))
        apart = _degrees((directions * centre).sum(axis=-1))
        table["cone"] = np.quantile(apart, self._probability, axis=0)
        table.index = pd.Index(self._table.columns, name="property")
        note = (
            "R² for left-out stimuli, which is about 0 or below for a property that the space does "
            f"not hold. Intervals allow for the choice of these {len(self._table):,} stimuli too."
        )
        return noted(table, [note, *circularity_notes(self._fit), *self._notes()])

    def directions(self) -> pd.DataFrame:
        """The direction in which each property grows, as its cosine with each dimension."""
        directions = self.regression[0]
        table = pair_draws.summary(directions.reshape(len(directions), -1).T, self._probability)
        table.index = pd.MultiIndex.from_product(
            [self._table.columns, self.dimensions], names=["property", "dimension"]
        )
        return noted(table, self._notes())

    @cached_property
    def regression(self) -> tuple[np.ndarray, np.ndarray]:
        """Draws of unit directions, (draw, property, dimension), and of R², (draw, property).

        Each draw of the coordinates gives one draw of a linear regression under a flat prior, and
        one of its leave-one-out R² under a Bayesian bootstrap of the stimuli.
        """
        if not self._table.shape[1]:
            raise InputError("There are no properties. Give interpret_axes a table of them.")
        rng = np.random.default_rng(self._seed)
        y = (self._table - self._table.mean()).to_numpy()
        count, directions, r_squared = len(y), [], []
        for z in self._draws:
            q, r = np.linalg.qr(z - z.mean(axis=0))
            along = q.T @ y
            residual = y - q @ along
            variance = (residual**2).sum(axis=0) / rng.chisquare(count - len(r) - 1, y.shape[1])
            slopes = np.linalg.solve(r, along + np.sqrt(variance) * rng.normal(size=along.shape))
            directions.append(_unit(slopes.T))
            left_out = residual / (1 - 1 / count - (q**2).sum(axis=1, keepdims=True))
            weight = rng.exponential(size=count)
            r_squared.append(1 - weight @ left_out**2 / (weight @ (y * count / (count - 1)) ** 2))
        return np.array(directions), np.array(r_squared)

    @cached_property
    def _draws(self) -> np.ndarray:
        """(draw, stimulus, dimension that matters). A point estimate is repeated."""
        z = self.coordinates.sel(stimulus=self._table.index.tolist(), dimension=self.dimensions)
        flat = z.values.reshape(-1, *z.shape[2:])
        return flat[np.linspace(0, len(flat), DRAWS, endpoint=False).astype(int)]

    def _rotate(self, names: list[str]) -> None:
        wanted = positions(names, self._table.columns, "property")
        points = self._draws.mean(axis=0)
        centres = self.regression[0].mean(axis=0)[wanted]
        free = [[self.dimensions.index(d) for d in axes] for axes in self._free_axes()]
        rotation, columns = rotation_towards(
            points - points.mean(axis=0), dict(zip(names, centres, strict=True)), free
        )
        z, used = self.coordinates.values.copy(), np.array(self.dimensions) - 1
        z[..., used] = z[..., used] @ rotation
        self.coordinates = self.coordinates.copy(data=z)
        self._draws = self._draws @ rotation
        self.regression = self.regression[0] @ rotation, self.regression[1]
        self.names = {self.dimensions[column]: name for name, column in columns.items()}

    def _free_axes(self) -> list[list[int]]:
        used = ([d for d in axes if d in self.dimensions] for axes in self._fit.free_axes)
        return [axes for axes in used if len(axes) > 1]

    def _notes(self) -> list[str]:
        notes = []
        for axes in self._free_axes():
            if len(loose := [d for d in axes if d not in self.names]) > 1:
                notes.append(
                    f"Dimensions {listed(loose)} can rotate among themselves without changing any "
                    "similarity, so their orientation is a convention: the widest comes first."
                )
        if not isinstance(self._fit, Fit):
            return [*notes, "These coordinates are not a posterior, so intervals are too narrow."]
        return [*notes, *verdict_notes(self._fit)]


def _read(source: TableOfAttributes, labels: list[str]) -> pd.DataFrame:
    table = read_attributes(source, labels=labels, name="the properties", most=MOST_PROPERTIES)
    for name, count in table.nunique().items():
        if count == 1 or (count == len(table) and name in categorical_columns(table)):
            fault = "is the same" if count == 1 else "is text that differs"
            raise InputError(
                f"The property {quote(name)} {fault} for every stimulus, so it has no direction. "
                "Leave that column out."
            )
    return pd.get_dummies(table, prefix_sep=": ", dtype=float)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _degrees(cosines: np.ndarray) -> np.ndarray:
    return np.degrees(np.arccos(cosines.clip(-1, 1)))

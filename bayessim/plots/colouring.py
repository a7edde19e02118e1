"""Marks coloured by a category or a number, with their key."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba, to_rgba_array
from matplotlib.lines import Line2D

from bayessim import style
from bayessim.errors import InputError, warn
from bayessim.tables.cells import as_text, decimal_mark, number
from bayessim.tables.labels import check_spelling
from bayessim.wording import quote_some

MOST_CATEGORIES = len(style.COLOURS) * len(style.MARKERS)


class Colouring:
    """Categories differ in marker as well as in colour. Many different numbers get a colour map."""

    def __init__(self, values: pd.Series | None, count: int) -> None:
        self.title = None if values is None or values.name is None else str(values.name)
        self.colours: Any = to_rgba_array([style.BLUE] * count)
        self.markers = np.full(count, "o")
        self.scale: ScalarMappable | None = None
        self.key: dict[str, dict[str, Any]] = {}
        if values is None:
            return
        text = _tidied(values)
        numbers = _numbers(text)
        finite = numbers[np.isfinite(numbers)]
        if self.scaled(values) is not None:
            self.scale = ScalarMappable(Normalize(finite.min(), finite.max()), style.COLOUR_MAP)
            self.colours = self.scale.to_rgba(numbers)
            self._mark(np.isnan(numbers), "(none)", {"color": style.GREY, "marker": "*"})
            return
        names = sorted(set(text) - {""})
        if isinstance(values.dtype, pd.CategoricalDtype):
            declared = _tidied(values.cat.categories).unique()
            names = [name for name in declared if name in names]
        elif len(set(finite)) > max(len(style.COLOURS), len(names) / 2):
            warn(
                f"{self.title or 'color'} holds numbers, but also "
                f"{quote_some(dict.fromkeys(text[np.isinf(numbers)]), 3)}, so every value counts "
                "as a category. For a colour scale, correct or empty those cells."
            )
        check_spelling(names, f"values of {self.title or 'color'}")
        if len(names) > MOST_CATEGORIES:
            raise InputError(
                f"{self.title or 'color'} has {len(names):,} different values, and no more than "
                f"{MOST_CATEGORIES} can be told apart. Colour by something coarser."
            )
        cells = text.to_numpy(dtype=object)
        for place, name in enumerate(names):
            self._mark(cells == name, name, style.colour_and_marker(place))
        self._mark(cells == "", "(none)", {"color": style.GREY, "marker": "*"})

    @staticmethod
    def scaled(values: pd.Series) -> np.ndarray | None:
        """The values as numbers, with NaN for none; or None if they count as categories."""
        numbers = _numbers(_tidied(values))
        many = len(set(numbers[np.isfinite(numbers)])) > len(style.COLOURS)
        return numbers if many and not np.isinf(numbers).any() else None

    def scatter(self, ax: Axes, x: np.ndarray, y: np.ndarray, **options: Any) -> None:
        for marker in dict.fromkeys(self.markers.tolist()):
            some = self.markers == marker
            ax.scatter(x[some], y[some], color=self.colours[some], marker=marker, **options)

    def add_key(self, ax: Axes) -> None:
        if self.scale is not None:
            bar = ax.figure.colorbar(self.scale, ax=ax, location="top", shrink=0.5, aspect=25)
            bar.set_label(style.plain(self.title or ""), fontsize="small")
        if self.key:
            handles = [Line2D([], [], linestyle="", **look) for look in self.key.values()]
            style.legend_above(ax, handles, list(self.key), None if self.scale else self.title)

    def _mark(self, members: np.ndarray, name: str, look: dict[str, Any]) -> None:
        if members.any():
            self.colours[members], self.markers[members] = to_rgba(look["color"]), look["marker"]
            self.key[name] = look


def _numbers(text: pd.Series) -> np.ndarray:
    mark = decimal_mark(text) or "."
    return np.array([number(cell, mark) for cell in text])


def _tidied(values: Any) -> pd.Series:
    """Without the differences that nobody can see."""
    return as_text(values).str.strip().str.normalize("NFC")


def interval_rows(
    ax: Axes, table: pd.DataFrame, colouring: Colouring, descending: bool = False
) -> None:
    """A labelled row for each `mean`, sorted from the top, with a line from `low` to `high`."""
    count = len(table)
    order = np.argsort(table["mean"].to_numpy() * (-1 if descending else 1), kind="stable")
    rows, crowded = np.argsort(order), count > 60
    if "low" in table:
        width = 0.7 if crowded else 1.5
        ax.hlines(rows, table["low"], table["high"], colouring.colours, lw=width, alpha=0.55)
    size = 9 if crowded else 30
    colouring.scatter(ax, table["mean"].to_numpy(), rows, s=size, linewidths=0, zorder=3)
    margin = max(0.6, count / 60)
    ax.set_ylim(count - 1 + margin, -margin)
    style.label_rows(ax.yaxis, table.index[order].tolist())
    colouring.add_key(ax)

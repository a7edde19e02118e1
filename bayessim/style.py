"""What all figures share: colours that colour-blind readers can tell apart, and plain labels."""

import math
from collections.abc import Sequence
from typing import Any
from unicodedata import category

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import Formatter, Locator

from bayessim.errors import InputError
from bayessim.fitting.fit import Fit

# Okabe and Ito's palette without its yellow, which is faint on white.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#D55E00", "#56B4E9", "#000000")
BLUE, ORANGE, GREEN, PINK, RED, SKY, BLACK = COLOURS
GREY = "#777777"
MARKERS = "os^DvPX<"
COLOUR_MAP = "viridis"
LONGEST_LABEL = 28
LABEL_POINTS = 8


def colour_and_marker(number: int) -> dict[str, Any]:
    """Keywords for the nth category. Seven colours and eight markers give 56 different pairs."""
    return {"color": COLOURS[number % len(COLOURS)], "marker": MARKERS[number % len(MARKERS)]}


def plain(label: object, longest: int = LONGEST_LABEL) -> str:
    """A user's label on one line, with `$` kept from starting mathematics.

    A long one loses its middle, since file names tend to differ at either end.
    """
    text = "".join(" " if category(c) in ("Cc", "Cs", "Cn") else c for c in str(label))
    if len(text) > longest:
        tail = longest // 3
        text = f"{text[: longest - tail - 1]}…{text[-tail:]}"
    return text.replace("$", r"\$")


def axes(ax: Axes | None, width: float = 6.0, height: float = 4.0) -> Axes:
    """The user's axes, untouched; or new ones of pyplot's, in a figure of this size in inches."""
    if ax is None:
        import matplotlib.pyplot as plt

        return _tidied(plt.figure(figsize=(width, height), layout="constrained").add_subplot())
    if not isinstance(ax, Axes):
        raise InputError(f"ax is a {type(ax).__name__}. Give one matplotlib Axes, or leave it out.")
    return ax


def detached_axes(width: float = 6.0, height: float = 4.0) -> Axes:
    """Axes for a file. Pyplot does not know them, so no window opens and no notebook shows them."""
    return _tidied(Figure((width, height), layout="constrained").add_subplot())


def figure_of(ax: Axes) -> Figure:
    figure = ax.figure.figure  # the root, also from within a subfigure
    assert isinstance(figure, Figure)
    return figure


def size_in_points(ax: Axes) -> tuple[float, float]:
    """The room that the axes have, before any fixed aspect shrinks them."""
    box = ax.get_position(original=True).transformed(ax.figure.transSubfigure)
    return box.width * 72 / ax.figure.dpi, box.height * 72 / ax.figure.dpi


def legend(ax: Axes, handles: Sequence[Artist], labels: Sequence[object], **options: Any) -> None:
    """A legend of users' labels. They are set afterwards, as matplotlib may skip any like `_a`."""
    defaults: dict[str, Any] = {"frameon": False, "fontsize": "small", "title_fontsize": "small"}
    made = ax.legend(handles, ["."] * len(handles), **defaults | options)
    for text, label in zip(made.get_texts(), labels, strict=True):
        text.set_text(plain(label))


def legend_above(
    ax: Axes, handles: Sequence[Artist], labels: Sequence[object], title: str | None = None
) -> None:
    """Clear of the data, in as many columns as fit."""
    column = 30 + 5 * max(len(plain(label)) for label in labels)
    legend(
        ax,
        handles,
        labels,
        title=title and plain(title),
        loc="lower left",
        bbox_to_anchor=(0, 1.02),
        ncols=max(1, int(size_in_points(ax)[0] // column)),
        alignment="left",
        borderaxespad=0,
        borderpad=0,
        columnspacing=1,
        handlelength=1.4,
        handletextpad=0.4,
    )


def caption(ax: Axes, text: str, fit: object = None) -> None:
    """Small print under the axes. It names a fit's failure, since figures travel alone."""
    above: Artist = ax.xaxis.label
    lines = [(text, "#555555")]
    if isinstance(fit, Fit):
        lines.append(("The fit did NOT converge." * (not fit.diagnose().converged), RED))
        lines.append(("The fit found NO structure in the data." * (not fit.finds_structure), RED))
    for line, colour in lines:
        if line:
            above = ax.annotate(
                line,
                (0.5, 0),
                (0, -4),
                xycoords=above,
                textcoords="offset points",
                ha="center",
                va="top",
                fontsize=LABEL_POINTS,
                color=colour,
            )


def percent(probability: float) -> str:
    return f"{100 * probability:g}%"


def label_rows(axis: Axis, labels: Sequence[object], longest: int = LONGEST_LABEL) -> None:
    """Name the places 0, 1, … of an axis: all, or every nth where the figure has no room."""
    axis.set_major_locator(_Roomy(len(labels)))
    axis.set_major_formatter(_Names([plain(label, longest) for label in labels]))
    axis.set_tick_params(labelsize=LABEL_POINTS, length=2)


def height_for_rows(count: int) -> float:
    return min(7.0, 1.8 + 0.17 * count)


class _Roomy(Locator):
    def __init__(self, count: int) -> None:
        self.count = count

    def __call__(self) -> Sequence[float]:
        axis: Any = self.axis
        pixels = axis.axes.bbox.height if axis.axis_name == "y" else axis.axes.bbox.width
        low, high = sorted(axis.get_view_interval())
        points_a_row = max(pixels, 1) * 72 / axis.axes.figure.dpi / (high - low)
        return list(range(0, self.count, math.ceil(1.1 * LABEL_POINTS / points_a_row)))


class _Names(Formatter):
    def __init__(self, names: list[str]) -> None:
        self.names = names

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.names[round(x)] if 0 <= round(x) < len(self.names) else ""


def _tidied(ax: Axes) -> Axes:
    ax.spines[["top", "right"]].set_visible(False)
    return ax

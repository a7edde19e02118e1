"""What all figures share: colours that colour-blind readers can tell apart, and plain labels."""

import math
import os
import re
import textwrap
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any
from unicodedata import category

import matplotlib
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
WIDTHS = {"column": "85 mm", "page": "175 mm"}
FURNITURE = 1.3  # inches of a figure's height that its key, axis title and caption take
PRINT_DPI = 400

type Width = float | str | None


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


def axes(
    ax: Axes | None,
    width: float = 6.0,
    height: float = 4.0,
    wanted: Width = None,
    rows: bool = False,
) -> Axes:
    """The user's axes; or new ones of pyplot's, in a figure of this size in inches.

    At a `wanted` width the height follows, unless it is that of a list of `rows`.
    """
    if ax is None:
        import matplotlib.pyplot as plt

        if wanted is not None:
            scale, width = inches(wanted) / width, inches(wanted)
            height = height if rows else FURNITURE + (height - FURNITURE) * scale
        ax = _tidied(plt.figure(figsize=(width, height), layout="constrained").add_subplot())
        if wanted is not None:
            ax.tick_params(labelsize=LABEL_POINTS)
            for axis in (ax.xaxis, ax.yaxis):
                axis.label.set_fontsize(LABEL_POINTS)
    elif not isinstance(ax, Axes):
        raise InputError(f"ax is a {type(ax).__name__}. Give one matplotlib Axes, or leave it out.")
    elif wanted is not None:
        raise InputError(
            "width= sizes a new figure, and ax has one already. Give only one of them."
        )
    figure = figure_of(ax)
    # Matplotlib reads the type of font only on saving, and its global settings are not ours.
    vars(figure).setdefault("savefig", partial(_save_for_print, figure))
    return ax


def inches(width: float | str) -> float:
    """From inches, a length such as "85 mm", or the name of a journal's usual width."""
    text = str(width).strip().lower()
    found = re.fullmatch(r"(\d+\.?\d*) *(mm|cm|in|)", WIDTHS.get(text, text))
    length = float(found[1]) / {"mm": 25.4, "cm": 2.54}.get(found[2], 1) if found else 0
    if not 2 <= length <= 40:
        raise InputError(
            f"width is {width!r}. Give 'column', 'page', a length such as '85 mm', or a number of "
            "inches from 2 to 40."
        )
    return length


def _save_for_print(figure: Figure, fname: Any, **options: Any) -> None:
    """Journals refuse Matplotlib's Type 3 fonts, and it blurs images in a PDF to 100 dpi."""
    suffix = Path(fname).suffix[1:] if isinstance(fname, str | os.PathLike) else None
    kind = options.get("format") or suffix or matplotlib.rcParams["savefig.format"]
    settings: Any = {}
    if (
        kind.lower() in ("pdf", "svg", "eps", "ps")
        and matplotlib.rcParams["savefig.dpi"] == "figure"
    ):
        settings["savefig.dpi"] = PRINT_DPI
    # PdfPages writes its fonts when it closes, and they must be of the type that the text had.
    if not hasattr(fname, "get_pagecount"):
        settings |= {"pdf.fonttype": 42, "ps.fonttype": 42}
    with matplotlib.rc_context(settings):
        type(figure).savefig(figure, fname, **options)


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
    lines = [(text, "#555555"), *((failure, RED) for failure in failures(fit))]
    letters = max(30, int(size_in_points(ax)[0] / (0.52 * LABEL_POINTS)))
    for line, colour in lines:
        if line:
            above = ax.annotate(
                "\n".join(textwrap.fill(part, letters) for part in line.split("\n")),
                (0.5, 0),
                (0, -4),
                xycoords=above,
                textcoords="offset points",
                ha="center",
                va="top",
                fontsize=LABEL_POINTS,
                color=colour,
            )


def failures(fit: object) -> list[str]:
    if not isinstance(fit, Fit):
        return []
    failed = ["The fit did NOT converge."] * (not fit.diagnose().converged)
    return failed + ["The fit found NO structure in the data."] * (not fit.finds_structure)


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

"""The paper's Figure 6: precision against recall for each class."""

from collections.abc import Iterable
from itertools import cycle

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.axes import Axes

from bayessim.errors import InputError

# Okabe and Ito's palette. Seven colours and eight markers give 56 different pairs.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000")
MARKERS = "os^Dv<>P"


def plot_class_scores(
    scores: pd.DataFrame | Iterable[pd.DataFrame], ax: Axes | None = None, *, legend: bool = True
) -> Axes:
    """Plot one or more tables from `class_scores`: a faint mark a run, and a solid class mean."""
    runs = [scores] if isinstance(scores, pd.DataFrame) else list(scores)
    if not runs or not all({"precision", "recall"} <= set(run) for run in runs):
        raise InputError("scores must be one or more tables from class_scores.")
    if ax is None:
        _, ax = plt.subplots(layout="constrained")
    means, labels = [], []
    by_class = pd.concat(runs).groupby(level=0, sort=False)
    for (label, rows), colour, marker in zip(by_class, cycle(COLOURS), cycle(MARKERS)):
        x, y = rows["recall"], rows["precision"]
        ax.scatter(x, y, s=18, color=colour, marker=marker, alpha=0.4, linewidths=0)
        means.append(
            ax.scatter(
                x.mean(), y.mean(), s=70, color=colour, marker=marker, edgecolors="white", zorder=3
            )
        )
        untested = "support" in rows and not rows["support"].any()
        labels.append(str(label).replace("$", r"\$") + (" (no test cases)" if untested else ""))
    ax.set(xlabel="Recall", ylabel="Precision", xlim=(-0.04, 1.04), ylim=(-0.04, 1.04))
    ax.set_aspect("equal")
    if legend:
        ax.legend(
            means, labels, title="Class", fontsize="small", loc="upper left", bbox_to_anchor=(1, 1)
        )
    return ax

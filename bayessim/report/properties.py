"""How well the space holds what the user knows about the stimuli."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from bayessim.answers import interpret_axes
from bayessim.embedding.embedding_model import EmbeddingFit
from bayessim.errors import InputError
from bayessim.plots.colouring import Colouring
from bayessim.plots.stimuli import StimulusTable
from bayessim.tables.cells import as_text, cell_text
from bayessim.wording import counted, quote

MOST_UNASKED, MOST_OF_MANY, MANY = 8, 2, 500  # columns, and fewer past so many stimuli
RARELY = 0.05
HELD = 0.5  # the R² of a category's membership, above which a direction holds it


@dataclass
class Properties:
    """By column: the tables of `category_structure`, and rows of `AxisMeanings.properties`."""

    categories: dict[str, pd.DataFrame] = field(default_factory=dict)
    numbers: dict[str, pd.Series] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def add(self, fit: EmbeddingFit, name: str, values: pd.Series) -> None:
        """A column is a number where the figures would give it a colour scale."""
        numbers = Colouring.scaled(values)
        if numbers is None:
            self.categories[name] = _categories(fit, values.rename(name))
            return
        known = pd.Series(numbers, fit.stimuli, name=name)[np.isfinite(numbers)]
        self.numbers[name] = interpret_axes(fit, known, known.index).properties().iloc[0]


def _categories(fit: EmbeddingFit, values: pd.Series) -> pd.DataFrame:
    """With the columns `apart` and `along`. A factor that is crossed with a stronger one forms no
    clusters, although a direction in the space may hold it perfectly."""
    found = fit.category_structure(values)
    found["apart"], found["along"] = (found["low"] > 0) & (found["p_value"] < RARELY), False
    levels = {str(k): as_text(values).str.strip() == cell_text(k) for k in found.index}
    members = pd.DataFrame(levels, dtype=float).set_axis(fit.stimuli)
    members = members[members.any(axis=1)]
    if found["apart"].mean() < 0.5 and len(members) >= len(fit.dimensions_that_matter) + 4:
        r_squared = interpret_axes(fit, members, members.index).properties()
        found["along"] = (r_squared["low"] > HELD).to_numpy() & ~found["apart"]
    return found


def examine(
    fit: EmbeddingFit,
    table: StimulusTable,
    wanted: str | Sequence[str] | None,
    colour: pd.Series | None,
) -> Properties:
    """The `wanted` columns. By default the colour, and any that hold categories or numbers."""
    found = Properties()
    if wanted is not None:
        for name in [wanted] if isinstance(wanted, str) else wanted:
            found.add(fit, name, table.values(name, "properties"))
        return found
    columns = {} if colour is None else {str(colour.name or "colour"): colour}
    others = [name for name in _telling_columns(table) if name not in columns]
    room = (MOST_UNASKED if len(fit.stimuli) <= MANY else MOST_OF_MANY) - len(columns)
    for name in [*columns, *others[:room]]:
        try:
            found.add(fit, name, columns[name] if name in columns else table.values(name, "color"))
        except InputError as error:  # nobody asked for this column, so it must not stop the report
            found.notes.append(f"The column {quote(name)} was not examined. {error}")
    if rest := others[room:]:
        found.notes.append(
            f"The table of stimuli has {counted(len(rest), 'further column')}. To have any "
            "examined, name them with properties= (--properties)."
        )
    return found


def _telling_columns(table: StimulusTable) -> list[str]:
    """Without constants, and without text such as file names, in which most stimuli are alone."""
    names = []
    for name, column in table.attributes.items():
        text = as_text(column)
        sizes = text[text != ""].value_counts()
        if len(sizes) > 1 and (sizes.mean() >= 2 or Colouring.scaled(column) is not None):
            names.append(str(name))
    return names

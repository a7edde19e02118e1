"""Finding the boards or sorts in a long table with a row for each item."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayessim.judgments.base import mending
from bayessim.judgments.columns import names_occasions, names_people
from bayessim.judgments.reading import codes
from bayessim.judgments.reading.common_columns import check_groups, counts_of, people_in
from bayessim.judgments.reading.layouts import Options
from bayessim.tables import labels, limits
from bayessim.tables.cells import header_words, holds_numbers
from bayessim.tables.table import Table
from bayessim.tables.unclear import Reading, Unclear
from bayessim.wording import counted, quote

ITEM_NAMES = ("stimulus", "card_label", "card_name", "card", "item_label", "item_name", "product")
_MOST_PLACES = 5 * limits.MAX_TRIALS  # of the padded arrays
_SET_WORDS = {"trial", "screen", "page", "set", "subset", "task", "arrangement", "sort", "display"}


def prepare_items(tables: Sequence[Table], options: Options) -> None:
    for table in tables:
        codes.set_margins_aside(table, "item", options)
        table.set_aside(codes.clear_missing_labels(table, ["item"], options), codes.MISSING_ANSWER)
    codes.check_labels(tables, ["item"], options)


def item_offers(table: Table) -> Iterator[Reading]:
    """The columns of text with the most labels."""
    ours = ("participant", "group", "pile", "board", "sort", "x", "y")
    found = [name for name in table.columns if name not in ours and "item" not in table.columns]
    found = [name for name in found if not holds_numbers(table[name])] or found
    for name in sorted(found, key=lambda name: -table[name].nunique())[:2]:
        yield Reading(f"{name!r} is the item", {"columns": {name: "item"}})


class SetRows:
    """Which board or sort each row of a long table belongs to."""

    def __init__(self, table: Table, unit: str, fewest: int) -> None:
        self.table = table
        self.stimuli = mending.mend_items(table, ["item"])
        check_groups(table)
        for name in ("participant", unit):
            named = table.filled(name)
            table.reject(
                ~named & named.any(),
                f"{name} is empty, so nothing says which {unit} the item belongs to. Fill it in.",
            )
        keys = pd.DataFrame({name: table[name] for name in ("participant", "group", unit)})
        self.owner = keys.groupby(list(keys), sort=False).ngroup().to_numpy()
        self.item = labels.encode(table, ["item"], self.stimuli)[:, 0]
        self._refuse_hidden_sets(unit, fewest)
        lacking = " or ".join(n for n in ("participant", unit) if not table.filled(n).any())
        remedy = f"If these are several {unit}s, name each in a column {lacking}."
        table.reject(
            pd.DataFrame({"owner": self.owner, "item": self.item})
            .duplicated(keep=False)
            .to_numpy(),
            lambda row: (
                f"{quote(table['item'].iat[row])} appears more than once in one {unit}. "
                + (remedy if lacking else "Keep one of its rows.")
            ),
        )
        size = np.bincount(self.owner, ~table.bad).astype(int)[self.owner]
        table.reject(
            size < fewest,
            lambda row: (
                f"its {unit} has {counted(size[row], 'usable item')}, and needs {fewest} to say "
                f"anything. Check its participant, group and {unit}, or remove it."
            ),
        )

    def _refuse_hidden_sets(self, unit: str, fewest: int) -> None:
        """Items that were never on one screen must not seem to have been judged together."""
        table, good = self.table, ~self.table.bad
        rows = pd.DataFrame({"owner": self.owner, "item": self.item})[good]
        repeats = rows.duplicated().any()
        for name, cells in table.columns.items():
            if name in ("item", "x", "y", "pile", "participant", "group", unit) or not good.any():
                continue
            part = rows.assign(level=pd.factorize(cells)[0][good])
            sizes = part.groupby(["owner", "level"]).size()
            if len(sizes) == rows["owner"].nunique() or sizes.median() < fewest:
                continue
            if name in table.confirmed or (repeats and part.duplicated().any()):
                continue
            own = table.own_name(name)
            is_person = names_people(own, cells) and "participant" not in table.own_names
            is_named = is_person or names_occasions(own) or header_words(own) & _SET_WORDS
            # A number or letter that changes now and then, whatever it is called.
            runs = (part[["owner", "level"]].diff() != 0).any(axis=1).sum()
            counts = runs == len(sizes) and cells.str.fullmatch(r".|.*\d").all() and unit == "board"
            if repeats or is_named or counts:
                roles = ["participant"] * ("participant" not in table.own_names)
                roles = [*roles, unit] if is_person else [unit, *roles]
                levels = cells.unique().tolist() if repeats and cells.nunique() < 4 else []
                raise Unclear(
                    f"{table.source}: {quote(own)} divides what would be read as one {unit}"
                    + (", in which an item appears more than once." if repeats else "."),
                    [
                        *(Reading(f"it names the {x}", {"columns": {own: x}}) for x in roles),
                        Reading("it is something else", {"columns": {own: "ignore"}}),
                        *(Reading(f"only {x!r} counts", {"where": {own: x}}) for x in levels),
                    ],
                )

    def padded(self, values: np.ndarray, pad: float) -> np.ndarray:
        """The usable rows' values, with a row for each set."""
        good = ~self.table.bad
        row = np.unique(self.owner[good], return_inverse=True)[1]
        column = pd.Series(row).groupby(row).cumcount().to_numpy()
        shape = (row.max(initial=-1) + 1, column.max(initial=0) + 1)
        source = f"{self.table.source}, with every set as large as its largest,"
        limits.check_limit(shape[0] * shape[1], _MOST_PLACES, "items", source, "Use a part of it.")
        array = np.full(shape, pad, dtype=values.dtype)
        array[row, column] = values[good]
        return array

    def fields(self, answers: tuple[str, ...]) -> dict[str, Any]:
        """The arguments of `ItemSets`."""
        table = self.table
        rows = self.padded(np.arange(len(table)), -1)
        carried = table.carried(rows[rows >= 0], ("participant", "group", "item", *answers))
        return (
            people_in(table, rows[:, 0])
            | counts_of(table)
            | {"stimuli": self.stimuli, "shown": self.padded(self.item, -1), "_carried": carried}
        )

"""Reading arrangements and sorts."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayessim.judgments.pairs import plugins
from bayessim.judgments.reading import intake, wide_tables
from bayessim.judgments.reading.common_columns import check_groups, people_in
from bayessim.judgments.reading.intake import Sources
from bayessim.judgments.reading.sources import assemble
from bayessim.judgments.sets.item_sets import Arrangements, Sorts
from bayessim.tables import labels, limits
from bayessim.tables.cells import is_missing, map_distinct
from bayessim.tables.table import Table
from bayessim.wording import counted, quote

_MOST_PLACES = 5 * limits.MAX_TRIALS  # of the padded arrays


def read_arrangements(
    source: Sources | Arrangements,
    *,
    columns: Mapping[str, str] | None = None,
    skip_bad_rows: bool = False,
    sheet: str | None = None,
) -> Arrangements:
    """Read and check spatial arrangements, in which people put similar stimuli close together.

    Args:
        source: A path, a DataFrame, or a list of them: a table with `participant`, `item`, `x`
            and `y`, and `board` if a person made several; Meadows' JSON; or the data of jsPsych's
            free-sort plugin. Of several files, one that names no participant is taken as one
            participant, named after the file.
        columns: Your column names mapped to ours, such as `{"trial": "board"}`.
        skip_bad_rows: Leave out unusable rows with a warning, instead of stopping.
        sheet: The sheet to read, where a workbook holds several tables.
    """
    if isinstance(source, Arrangements):
        return source
    tables = intake.long_tables(source, columns, sheet, ["arrangements"], _lengthen_arrangements)
    return assemble(tables, [_arrangements_in(table) for table in tables], skip_bad_rows)


def read_sorts(
    source: Sources | Sorts,
    *,
    columns: Mapping[str, str] | None = None,
    skip_bad_rows: bool = False,
    sheet: str | None = None,
) -> Sorts:
    """Read and check free sorts, in which people put similar stimuli into one pile.

    Args:
        source: A path, a DataFrame, or a list of them: a table with `participant`, `item` and
            `pile`, and `sort` if a person made several; or one with a column for each sorter or
            each item. Of several files, one that names no participant is taken as one
            participant, named after the file.
        columns: Your column names mapped to ours, such as `{"category": "pile"}`.
        skip_bad_rows: Leave out unusable rows with a warning, instead of stopping.
        sheet: The sheet to read, where a workbook holds several tables.
    """
    if isinstance(source, Sorts):
        return source
    tables = intake.long_tables(source, columns, sheet, ["sorts"], _lengthen_sorts)
    return assemble(tables, [_sorts_in(table) for table in tables], skip_bad_rows)


def _name_items(table: Table) -> None:
    if "item" not in table.columns and (header := table.find("stimulus")):
        table.columns["item"], table.own_names["item"] = table.pop(header), header


def _lengthen_arrangements(table: Table) -> None:
    if table.find("final_locations"):
        plugins.convert_free_sort(table)
    _name_items(table)
    intake.require(table, ("item", "x", "y"), "arrangements", "Arrangements need item, x and y.")


def _lengthen_sorts(table: Table) -> None:
    _name_items(table)
    if "pile" not in table.columns and not table.columns.keys() >= {"participant", "item"}:
        wide_tables.melt_sorts(table)
    layouts = "Sorts need participant, item and pile; or item and a column for each sorter."
    intake.require(table, ("item", "pile"), "sorts", layouts)


def _arrangements_in(table: Table) -> Arrangements:
    x, y = (intake.required_numbers(table, name) for name in "xy")
    boards = _Sets(table, "board", fewest=3)
    places = pd.DataFrame({"x": x, "y": y})[~table.bad].groupby(boards.owner[~table.bad])
    heaped = (places.nunique() == 1).all(axis=1)
    table.reject(
        np.isin(boards.owner, heaped.index[heaped]),
        "every item of its board lies at one point, so the board says nothing. Remove it.",
    )
    fields = boards.fields(("x", "y"))
    return Arrangements(**fields, x=boards.padded(x, np.nan), y=boards.padded(y, np.nan))


def _sorts_in(table: Table) -> Sorts:
    table.reject(
        map_distinct(table["pile"], is_missing, bool),
        lambda row: f"{table.cell('pile', row)}. Name the item's pile, or remove the row.",
    )
    sorts = _Sets(table, "sort", fewest=2)
    piles = labels.distinct_labels([table["pile"]])
    pile = labels.encode(table, ["pile"], piles)[:, 0]
    _check_pile_names(table, sorts.owner, piles, pile)
    return Sorts(**sorts.fields(("pile",)), piles=piles, pile=sorts.padded(pile, -1))


def _check_pile_names(
    table: Table, owner: np.ndarray, piles: tuple[str, ...], pile: np.ndarray
) -> None:
    """Only within one sort would "Sweet" beside "sweet" split a pile."""
    plain = map_distinct(table["pile"], labels.plain_spelling, object)
    used = pd.DataFrame({"owner": owner, "pile": pile, "plain": plain})[
        ~table.bad
    ].drop_duplicates()
    alike = used.loc[used.duplicated(["owner", "plain"], keep=False), "pile"].unique()
    labels.check_spelling([piles[code] for code in alike], "piles of one sort")


class _Sets:
    """Which board or sort each row of a long table belongs to."""

    def __init__(self, table: Table, unit: str, fewest: int) -> None:
        self.table = table
        self.stimuli = labels.mend_items(table, ["item"])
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
            | intake.counts_of(table)
            | {"stimuli": self.stimuli, "shown": self.padded(self.item, -1), "_carried": carried}
        )

"""Tables with a column for each pair, rater, sorter or item, rewritten with one answer a row."""

import re
from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import pandas as pd

from bayessim.errors import InputError, warn
from bayessim.judgments.reading.pair_headers import pair_headers, unsplit_headers
from bayessim.tables import limits
from bayessim.tables.cells import decode, is_missing, map_distinct
from bayessim.tables.columns import header_key
from bayessim.tables.headers import drop_row_numbers
from bayessim.tables.raw_rows import UNNAMED_FIRST
from bayessim.tables.table import Table
from bayessim.wording import quote_some

_SUMMARIES = frozenset({"total", "sum", "mean", "average", "median", "sd"})


def melt(table: Table, value: str, headers: list[str], new: Mapping[str, list[str]]) -> None:
    """One row for each filled cell. `new` gives further columns a label for each header."""
    limits.check_cell_count(len(table) * len(headers), table.source)
    cells = pd.concat([table.columns.pop(header) for header in headers], ignore_index=True)
    filled = ~map_distinct(cells, is_missing, bool).reshape(len(headers), len(table))
    if not filled.any():
        raise InputError(f"{table.source} has no answers: its cells are all empty.")
    row, column = np.nonzero(filled.T)
    columns = {name: decode(column, labels) for name, labels in new.items()}
    table.spread(
        row, columns | {value: cells.take(column * len(table) + row).reset_index(drop=True)}
    )
    table.own_names[value] = "a cell"


def melt_pair_columns(table: Table) -> None:
    """From a row for each person and a column for each pair, if that is what the table has."""
    pairs = pair_headers(table.columns)
    if not pairs:
        return
    if unclear := unsplit_headers(table.columns, pairs):
        raise InputError(
            f"{table.source}: the columns {quote_some(unclear)} seem to be pairs, but do not "
            "show where one label ends. Name every pair as in 'sea lion vs cat'."
        )
    drop_row_numbers(table)
    if not table.filled("participant").any():
        table.pop("participant")
        if named := table.find("id", "response_id", UNNAMED_FIRST):
            table.columns["participant"] = table.columns.pop(named)
        elif len(table) > 1:
            table.run = np.arange(len(table))
    table.reject(
        map_distinct(table["participant"], lambda name: header_key(name) in _SUMMARIES, bool),
        lambda row: f"{table.cell('participant', row)}, which sums up the others. Remove the row.",
    )
    first, second = map(list, zip(*pairs.values(), strict=True))
    melt(table, "rating", list(pairs), {"item1": first, "item2": second})


def melt_rater_columns(table: Table) -> None:
    """From a row for each pair and numbered columns such as r1, r2 …, if the table has those."""
    series = defaultdict(list)
    for header in table.columns:
        if numbered := re.fullmatch(r"(\D*)\d+", header_key(header)):
            series[numbered[1]].append(header)
    found = [headers for stem, headers in series.items() if stem != "item" and len(headers) > 1]
    if len(found) == 1 and "participant" not in table.columns:
        melt(table, "rating", found[0], {"participant": found[0]})


def melt_sorts(table: Table) -> None:
    """From a column for each sorter, or from a row for each sorter and a column for each item."""
    if "participant" in table.columns:
        drop_row_numbers(table)
        items = [name for name in table.columns if name not in ("participant", "group", "sort")]
        if len(items) > 2:
            melt(table, "pile", items, {"item": [table.own_names.get(n, n) for n in items]})
        return
    if "item" not in table.columns:
        first, *rest = table.columns
        # Row numbers stand before the labels. Where no labels follow, they are the labels.
        if first == UNNAMED_FIRST and rest and table[rest[0]].is_unique:
            drop_row_numbers(table)
        table.columns["item"] = table.columns.pop(next(iter(table.columns)))
    drop_row_numbers(table)
    sorters = [name for name in table.columns if name != "item"]
    if "group" in sorters or not sorters:
        return  # a group could be a pile, a group of people or a class of stimuli
    if len(sorters) == 1:
        table.columns["pile"] = table.columns.pop(sorters[0])
        return
    sparse = [name for name in sorters if table.filled(name).mean() < 0.5]
    doubts = {"put no two items together": [name for name in sorters if table[name].is_unique]}
    if len(sparse) < len(sorters) / 2:  # otherwise people sorted subsets
        doubts["left most items out"] = sparse
    for doubt, names in doubts.items():
        if names:
            warn(
                f"{table.source}: every column was read as one person's sort, but "
                f"{quote_some(names)} {doubt}. Remove any that is not a sort."
            )
    melt(table, "pile", sorters, {"participant": [table.own_names.get(n, n) for n in sorters]})

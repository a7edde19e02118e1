"""Reading the table that says which category each stimulus belongs to."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayessim.errors import InputError
from bayessim.judgments.base import mending
from bayessim.judgments.columns import vocabulary
from bayessim.judgments.reading import headers, wide
from bayessim.judgments.reading.assembly import report_bad_rows
from bayessim.judgments.reading.common_columns import check_groups
from bayessim.judgments.reading.layouts import Opened
from bayessim.tables.cells import map_distinct, truth_value
from bayessim.tables.files import TableSource, open_sheet
from bayessim.tables.labels import check_spelling
from bayessim.tables.raw_rows import UNNAMED_FIRST
from bayessim.wording import quote_some

type Exemplars = TableSource | pd.Series | Mapping[Any, Any]

_COLUMNS = ("stimulus", "category", "group")
_VOCABULARY = vocabulary(("stimulus", "category", "training"), {"stimulus": ("item", "exemplar")})


def read_exemplars(source: Exemplars, only_training: bool = True) -> pd.DataFrame:
    """`stimulus`, `category` and `group`, which may be "", sorted by group and category."""
    if isinstance(source, Mapping | pd.Series):
        source = pd.DataFrame(list(source.items()), columns=_COLUMNS[:2])
    table = wide.with_index(Opened(open_sheet(source), _VOCABULARY, {}).table)
    headers.drop_row_numbers(table)
    table.rename("stimulus", UNNAMED_FIRST)
    if not table.columns.keys() >= set(_COLUMNS[:2]) or "participant" in table.columns:
        raise InputError(
            f"{table.source} has the columns {quote_some(table.headers, 30)}. A table of "
            "categories needs stimulus and category. If people learned different ones, add group, "
            "and no participant."
        )
    if only_training and "training" in table.columns:
        marks = map_distinct(table["training"], truth_value, float)
        table.reject(np.isinf(marks), lambda row: f"{table.cell('training', row)}. Write 1 or 0.")
        table.keep(marks == 1)
    mending.mend_items(table, ["stimulus"])
    check_groups(table)
    table.reject(~table.filled("category"), "category is empty. Name it, or remove the row.")
    found = pd.DataFrame({name: table[name].to_numpy(dtype=object) for name in _COLUMNS})
    table.reject(
        found.duplicated(["stimulus", "group"]).to_numpy(),
        lambda row: f"{table.cell('stimulus', row)} again. Give each stimulus one row in a group.",
    )
    report_bad_rows([table])
    if not len(found) or found.groupby("group")["category"].nunique().min() < 2:
        raise InputError(f"{table.source} needs stimuli of two or more categories, in every group.")
    check_spelling(sorted(set(found["category"])), "categories")
    return found.sort_values(["group", "category", "stimulus"], ignore_index=True)

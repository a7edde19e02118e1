"""The first steps of every reader in this package, which are those of `read_trials`."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

import numpy as np

from bayessim.errors import InputError, warn
from bayessim.judgments.reading.participants import check_copies, name_participants
from bayessim.judgments.reading.signs import refuse_other_kinds
from bayessim.judgments.reading.sources import files_among, listed, open_source
from bayessim.tables.columns import JUDGMENTS
from bayessim.tables.files import TableSource
from bayessim.tables.headers import drop_row_numbers
from bayessim.tables.table import Table
from bayessim.wording import quote_some

type Sources = TableSource | Iterable[TableSource]


def long_tables(
    source: Sources | np.ndarray,
    columns: Mapping[str, str] | None,
    sheet: str | None,
    kinds: Collection[str],
    lengthen: Callable[[Table], None],
) -> list[Table]:
    """`lengthen` rewrites a wide table or an export in place, and checks its columns."""
    sources = listed(source)
    files = files_among(sources)
    tables = [open_source(one, JUDGMENTS, columns, sheet) for one in sources]
    for i, table in enumerate(tables):
        if len(tables) > 1 and i not in files:
            table.source += f" {i + 1}"
        refuse_other_kinds(table, kinds)
        lengthen(table)
        drop_row_numbers(table)
    check_copies(tables, files)
    name_participants(tables, files)
    return tables


def require(table: Table, names: Iterable[str], kind: str, layouts: str) -> None:
    if missing := [name for name in names if name not in table.columns]:
        own = [table.own_names.get(name, name) for name in table.columns]
        raise InputError(
            f"{table.source} has no column {quote_some(missing)}. Its columns are "
            f"{quote_some(own, 30)}. {layouts} Rename your columns, or map them with "
            f"read_{kind}(…, columns={{'your name': {missing[0]!r}}}) (--column)."
        )


def required_numbers(table: Table, name: str) -> np.ndarray:
    values = table.numbers(name)
    if (row := table.thousands_point(name, values)) is not None:
        warn(
            f"{table.where(row)}: {table.cell(name, row)}, which was read as {values[row]:g}. "
            "If the points mark thousands, remove them."
        )
    table.reject(
        np.isnan(values), lambda row: f"{table.cell(name, row)}. Fill it in, or remove the row."
    )
    return values


def counts_of(table: Table) -> dict[str, Any]:
    return {"n_instruction_rows": table.n_instruction_rows, "n_skipped_rows": int(table.bad.sum())}

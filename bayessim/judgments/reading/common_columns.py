"""The columns that a table of any kind of judgment may have: participant, group and rt_ms."""

from typing import Any

import numpy as np

from bayessim.errors import warn
from bayessim.tables import labels
from bayessim.tables.table import Table


def check_groups(table: Table) -> None:
    grouped = table.filled("group")
    table.reject(
        ~grouped & grouped.any(),
        "group is empty, but other rows name one. Give every row a group, or none.",
    )


def people_in(table: Table, rows: np.ndarray) -> dict[str, Any]:
    """The labels of participants and groups, and their codes in these rows."""
    fields: dict[str, Any] = {}
    for name in ("participant", "group"):
        found = fields[f"{name}s"] = labels.distinct_labels([table[name]])
        fields[name] = labels.encode(table, [name], found)[rows, 0]
    return fields


def read_times(table: Table) -> np.ndarray:
    """Nobody answers in 1.322 ms. Whether its point marks thousands or seconds, it is 1322."""
    times, pointed = table.times("rt_ms"), table.in_thousands("rt_ms")
    if not pointed.any():
        return times
    times = np.where(pointed, np.round(1000 * times), times)
    row = int(pointed.argmax())
    warn(f"{table.where(row)}: {table.cell('rt_ms', row)}, which was read as {times[row]:g} ms.")
    return times


def required_numbers(table: Table, name: str) -> np.ndarray:
    values, pointed = table.numbers(name), table.in_thousands(name)
    # 1.200 beside 950 is more likely 1200.
    if pointed.any() and (values[~pointed] > np.fmax.reduce(values[pointed])).any():
        row = int(pointed.argmax())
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

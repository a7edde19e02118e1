"""The tables that `bayessim study export` writes, which keep the rows of excluded people."""

from bayessim.judgments.formats.export import Export
from bayessim.tables.cells import map_distinct, truth_value
from bayessim.tables.table import Table


def _recognise(table: Table) -> bool:
    return table.columns.keys() >= {"excluded", "why_excluded"}


def _tidy(table: Table) -> None:
    excluded = map_distinct(table["excluded"], truth_value, float) == 1
    table.set_aside(excluded, "row of an excluded participant")


EXPORT = Export("from a bayessim study", _recognise, _tidy)

"""lab.js's data: a row for each screen, and for each sequence and loop around the screens."""

from bayessim.judgments.formats.export import Export
from bayessim.tables.table import Table


def _recognise(table: Table) -> bool:
    return bool(table.find("sender") and table.find("sender_type", "sender_id", "ended_on"))


def _tidy(table: Table) -> None:
    table.screens = ("sender",)
    kinds = table[table.find("sender_type") or ""]
    table.set_screens_aside(kinds.str.contains(r"^flow\.|\.Frame$").to_numpy(dtype=bool))


def _name_columns(table: Table) -> None:
    table.rename("participant", "openLabId", "observation")
    table.rename("rt_ms", "duration")


EXPORT = Export("from lab.js", _recognise, _tidy, _name_columns)

"""Gorilla's task data, from either task builder: a row for each event on each screen."""

from bayessim.judgments.formats.export import Export
from bayessim.tables.cells import map_distinct
from bayessim.tables.table import Table

_SPREADSHEET = "Spreadsheet: "
_SCREENS = ("display", "Screen Name", "Screen", "Screen Number", "Zone Type", "Zone Name")
_PRIVATE = ("Participant Public ID", "Participant External Session ID")


def _recognise(table: Table) -> bool:
    marks = ("Event Index", "Zone Type", "Response Type", "Tree Node Key", "Screen Name")
    return bool(table.find("Participant Private ID") and table.find(*marks))


def _tidy(table: Table) -> None:
    for header in [name for name in table.columns if name.startswith(_SPREADSHEET)]:
        table.rename(header.removeprefix(_SPREADSHEET), header)
    table.screens = (*_SCREENS, "Object Name")
    table.set_screens_aside(~table.filled(table.find("Participant Private ID") or ""))
    for name in ("Response Type", "Zone Type"):
        cells = table[table.find(name) or ""]
        if (answers := map_distinct(cells, lambda x: x.startswith("response"), bool)).any():
            table.set_screens_aside(~answers)
    # Each move of a slider can be logged before the place where it was left.
    zones = table[table.find("Zone Type") or ""]
    if (zones == "response_slider_endValue").any():
        moved = map_distinct(zones, lambda x: "slider" in x and "endValue" not in x, bool)
        table.set_aside(moved, "slider on its way")


def _name_columns(table: Table) -> None:
    table.rename("rt_ms", "Reaction Time")
    for name in _PRIVATE:
        table.pop(name)


EXPORT = Export("from Gorilla", _recognise, _tidy, _name_columns)

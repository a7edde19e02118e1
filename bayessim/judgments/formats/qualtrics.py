"""Qualtrics' CSV, TSV and Excel files: two or three header rows, and a row for each response."""

import numpy as np

from bayessim.judgments.formats.export import Export
from bayessim.tables.cells import header_key, map_distinct
from bayessim.tables.table import Table

_ABOUT = (
    *("StartDate", "EndDate", "RecordedDate", "Status", "Progress", "Finished", "ResponseId"),
    *("Duration (in seconds)", "DistributionChannel", "UserLanguage", "Q_RecaptchaScore"),
)
_PRIVATE = (
    *("IPAddress", "RecipientLastName", "RecipientFirstName", "RecipientEmail"),
    *("ExternalReference", "ExternalDataReference", "LocationLatitude", "LocationLongitude"),
)
# As words, and as the numbers of an export with numeric values.
_NOT_ANSWERS = {
    "survey preview",
    "survey test",
    "spam",
    "preview",
    "test",
    "1",
    "2",
    "8",
    "9",
    "17",
}


def _recognise(table: Table) -> bool:
    if len(table) and any('"ImportId"' in x for c in table.columns.values() for x in c.iloc[:2]):
        return True
    return bool(table.find("ResponseId") and table.find("StartDate", "DistributionChannel"))


def _tidy(table: Table) -> None:
    first = next(iter(table.columns))
    is_header = table[first].str.contains('"ImportId"', regex=False).to_numpy(dtype=bool)
    if identity := table.find("ResponseId"):
        worded = map_distinct(table[identity], lambda x: header_key(x) == "responseid", bool)
    else:
        worded = np.roll(is_header, -1) & (not table.subheader)
    if worded.any():
        row = int(worded.argmax())
        table.subheader = {name: cells.iat[row] for name, cells in table.columns.items()}
    table.set_aside(is_header | worded, "further header row")
    for name in filter(None, (table.find("Status"), table.find("DistributionChannel"))):
        unreal = map_distinct(table[name], lambda x: x.casefold() in _NOT_ANSWERS, bool)
        table.set_aside(unreal, "preview, test or spam")


def _name_columns(table: Table) -> None:
    if identity := table.find("ResponseId"):
        table.rename("participant", identity)
        if identity in table.columns:  # somebody may have come without their code
            named = table.filled("participant")
            table.columns["participant"] = table["participant"].where(named, table[identity])
    for name in _PRIVATE:
        table.pop(name)
    table.ignore(filter(None, map(table.find, _ABOUT)))


EXPORT = Export("from Qualtrics", _recognise, _tidy, _name_columns)

"""Excel workbooks, read as a person sees them."""

import copy
import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import iterparse

import openpyxl
from openpyxl.utils.cell import range_boundaries
from openpyxl.xml.constants import ARC_WORKBOOK, SHEET_MAIN_NS

from bayessim.errors import InputError
from bayessim.tables import limits, raw_rows
from bayessim.tables.cells import cell_text, header_key
from bayessim.tables.grid import Grid, rows_if_square
from bayessim.tables.opening import reading
from bayessim.tables.sheet import RowSheet, Sheet
from bayessim.tables.table import Table
from bayessim.tables.unclear import Reading, Unclear
from bayessim.wording import quote_some

_ROW, _FORMULA, _VALUE, _MERGED = (
    f"{{{SHEET_MAIN_NS}}}{t}" for t in ("row", "f", "v", "mergeCell")
)


class Workbook(RowSheet):
    def __init__(self, path: Path, sheet: str | None) -> None:
        super().__init__(str(path), "excel", path)
        self._stated = sheet
        self._rows: dict[str, list[raw_rows.Row]] = {}
        self._uncalculated: dict[str, list[tuple[int, str]]] = {}
        with self._opened() as (sheets, _):
            self._previews = {n: raw_rows.preview_of(_sheet_rows(p)) for n, p in sheets.items()}
        if sheet not in (None, *sheets):
            raise InputError(f"{path} has no sheet {sheet!r}, only {quote_some(sheets)}.")

    @contextmanager
    def _opened(self) -> Iterator[tuple[dict[str, Any], zipfile.ZipFile]]:
        path, damage = Path(self.source), (zipfile.BadZipFile, KeyError, ValueError, SyntaxError)
        with (
            reading(path, "an Excel workbook", *damage),
            path.open("rb") as stream,
            zipfile.ZipFile(path) as archive,
        ):
            unpacked = sum(member.file_size for member in archive.infolist())
            limits.check_file_size(unpacked, f"{path}, unpacked,")
            with closing(openpyxl.load_workbook(stream, read_only=True, data_only=True)) as book:
                yield {page.title: page for page in book.worksheets}, archive

    def table(self, known: Collection[str]) -> Table:
        name, source = self._chosen(known)
        return self._table(name, lambda: self._copy_of(name), source, "row", known)

    def grid(self, known: Collection[str]) -> Grid:
        name, source = self._chosen(known)
        return Grid(rows_if_square(self._rows[name], source), source, "row")

    def _copy_of(self, name: str) -> Iterator[raw_rows.Row]:
        return ((line, list(cells)) for line, cells in self._rows[name])

    def _chosen(self, known: Collection[str]) -> tuple[str, str]:
        """The sheet to read, which is then loaded, and words for it."""
        name = self._stated or _only_table(self._previews, known, self.source)
        source = f"{self.source}, sheet {name!r}" if len(self._previews) > 1 else self.source
        if name not in self._rows:
            with self._opened() as (sheets, archive):
                stale = b'fullCalcOnLoad="1"' in archive.read(ARC_WORKBOOK)
                # Streaming, openpyxl tells neither of merged cells nor of formulas without a value.
                xml = archive.read(sheets[name]._worksheet_path)
                merged, self._uncalculated[name] = _scan(xml, stale)
                self._rows[name] = list(_fill_merged(_sheet_rows(sheets[name]), merged))
        preview = self._previews[name]
        header = preview[raw_rows.find_header(preview, known)[0]][0] if preview else 0
        if below := next((cell for row, cell in self._uncalculated[name] if row >= header), None):
            raise Unclear(
                f"{source}, cell {below}: the formula has never been calculated, so the file "
                "holds no value for it. Open the workbook in a spreadsheet program, "
                "recalculate it and save it."
            )
        return name, source

    def with_sheet(self, name: str | None) -> Sheet:
        other = copy.copy(self)
        other._stated = name
        return other


def _scan(xml: bytes, stale: bool) -> tuple[list[str], list[tuple[int, str]]]:
    """A sheet's merged ranges, and the row and name of each cell with an uncalculated formula."""
    if not re.search(rb"[<:](f[ >/]|mergeCell )", xml):
        return [], []  # parsing would double the time of reading
    merged, empty, zero = [], [], []
    row, only_zeros = 0, True
    for _, element in iterparse(io.BytesIO(xml)):
        if element.tag == _MERGED:
            merged.append(element.attrib["ref"])
        elif element.tag == _ROW:
            row = int(element.get("r", row + 1))
            for cell in (cell for cell in element if cell.find(_FORMULA) is not None):
                value, place = cell.findtext(_VALUE), (row, cell.get("r", f"in row {row}"))
                if value == "0":
                    zero.append(place)
                elif value or cell.get("t") in ("str", "inlineStr"):  # a formula may give ""
                    only_zeros = False
                else:
                    empty.append(place)
            element.clear()
    # XlsxWriter stores 0 for every formula, and marks the workbook for recalculation.
    return merged, empty + zero if stale and only_zeros else empty


def _fill_merged(rows: Iterator[raw_rows.Row], merged: list[str]) -> Iterator[raw_rows.Row]:
    """A cell that spans several rows holds for each of them that is not otherwise empty."""
    starts = defaultdict(list)
    for left, top, _, bottom in map(range_boundaries, merged):
        starts[top].append((left - 1, bottom))
    spanning: dict[int, tuple[int, str]] = {}
    for line, cells in rows:
        for column, (bottom, text) in spanning.items():
            if line <= bottom and any(cells):
                cells += [""] * (column + 1 - len(cells))
                cells[column] = text
        for column, bottom in starts.get(line, ()):
            spanning[column] = bottom, cells[column] if column < len(cells) else ""
        yield line, cells


def _only_table(previews: dict[str, list[raw_rows.Row]], known: Collection[str], path: str) -> str:
    used, recognised = [], []
    for name, preview in previews.items():
        if preview:
            used.append(name)
        position, (matches, *_) = raw_rows.find_header(preview, known)
        header = map(header_key, preview[position][1] if preview else ())
        if matches or (not known and "stimulus" in header):
            recognised.append(name)
    candidates = recognised or used or list(previews)[:1]
    if len(candidates) != 1:
        raise Unclear(
            f"{path} has tables on the sheets {quote_some(candidates)}. Pick one with sheet= "
            "(--sheet), or save it as a file of its own.",
            [Reading(f"{name!r} is the one to read", {"sheet": name}) for name in candidates],
        )
    return candidates[0]


def _sheet_rows(page: Any) -> Iterator[raw_rows.Row]:
    page.reset_dimensions()  # some programs record a size that leaves rows out
    for line, cells in enumerate(page.iter_rows(), start=1):
        yield line, [_displayed(cell) for cell in cells]


def _displayed(cell: Any) -> str:
    """A cell's text, with the leading zeros that a format such as 000 gives it."""
    if type(cell.value) is int and set(cell.number_format) == {"0"}:
        return str(cell.value).zfill(len(cell.number_format))
    return cell_text(cell.value)

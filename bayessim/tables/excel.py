"""Excel workbooks, read as a person sees them."""

import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import closing
from itertools import islice, tee
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import iterparse

import openpyxl
from openpyxl.utils.cell import range_boundaries
from openpyxl.xml.constants import ARC_WORKBOOK, SHEET_MAIN_NS

from bayessim.errors import InputError
from bayessim.tables import limits, raw_rows
from bayessim.tables.cells import cell_text
from bayessim.tables.columns import header_key
from bayessim.tables.matrix_labels import matrix_table
from bayessim.tables.opening import reading
from bayessim.tables.table import Table, UnclearTrials
from bayessim.wording import quote_some

_ROW, _FORMULA, _VALUE, _MERGED = (
    f"{{{SHEET_MAIN_NS}}}{t}" for t in ("row", "f", "v", "mergeCell")
)


def read_excel(path: Path, known: Collection[str], sheet: str | None, matrices: bool) -> Table:
    damage = (zipfile.BadZipFile, KeyError, ValueError, SyntaxError)
    with (
        reading(path, "an Excel workbook", *damage),
        path.open("rb") as stream,
        zipfile.ZipFile(path) as archive,
    ):
        unpacked = sum(member.file_size for member in archive.infolist())
        limits.check_file_size(unpacked, f"{path}, unpacked,")
        with closing(openpyxl.load_workbook(stream, read_only=True, data_only=True)) as book:
            sheets = {page.title: page for page in book.worksheets}
            if sheet is None:
                sheet = _only_table(sheets, known, path)
            elif sheet not in sheets:
                raise InputError(f"{path} has no sheet {sheet!r}, only {quote_some(sheets)}.")
            source = f"{path}, sheet {sheet!r}" if len(sheets) > 1 else str(path)
            stale = b'fullCalcOnLoad="1"' in archive.read(ARC_WORKBOOK)
            # Streaming, openpyxl tells neither of merged cells nor of formulas without a value.
            merged, uncalculated = _scan(archive.read(sheets[sheet]._worksheet_path), stale)
            preview = _preview(sheets[sheet])
            header = preview[raw_rows.find_header(preview, known)[0]][0] if preview else 0
            if below := next((cell for row, cell in uncalculated if row >= header), None):
                raise UnclearTrials(
                    f"{source}, cell {below}: the formula has never been calculated, so the file "
                    "holds no value for it. Open the workbook in a spreadsheet program, "
                    "recalculate it and save it."
                )
            rows = _fill_merged(_sheet_rows(sheets[sheet]), merged)
            if matrices:
                rows, ahead = tee(rows)
                if (matrix := matrix_table(ahead, source, "row")) is not None:
                    return matrix
                del ahead
            return raw_rows.table_from_rows(rows, source, "row", known)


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


def _preview(page: Any) -> list[raw_rows.Row]:
    return list(islice((row for row in _sheet_rows(page) if any(row[1])), raw_rows.PREVIEW_ROWS))


def _only_table(sheets: dict[str, Any], known: Collection[str], path: Path) -> str:
    used, recognised = [], []
    for name, page in sheets.items():
        preview = _preview(page)
        if preview:
            used.append(name)
        position, (matches, *_) = raw_rows.find_header(preview, known)
        header = map(header_key, preview[position][1] if preview else ())
        if matches or (not known and "stimulus" in header):
            recognised.append(name)
    candidates = recognised or used or list(sheets)[:1]
    if len(candidates) != 1:
        raise InputError(
            f"{path} has tables on the sheets {quote_some(candidates)}. Save the one that you "
            "need as a file of its own. read_trials and read_table can also pick it with sheet=."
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
